"""Inputs with a few bytes changed, for Hypothesis."""

from hypothesis import strategies as st


@st.composite
def damaged(draw, samples, pieces):
    data = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(0, 4))):
        at, piece = draw(st.integers(0, len(data))), draw(st.sampled_from(pieces) | st.binary(max_size=4))
        data = data[:at] + piece + data[at + draw(st.sampled_from([0, 0, 1, 9, 9999])) :]
    return data
