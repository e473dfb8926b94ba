from hypothesis import given
from hypothesis import strategies as st

from abtest.agent.layout.pairing import Pairing
from abtest.agent.layout.survey import Piece, Region

LAYOUT = {"files": [], "seed": 1, "widest": 64, "cycle": 1, "phase": 0, "draws_addresses": False}


def survey(functions):
    pieces = [Piece(("a.o", name), b"%d" % name, 16 * size, align, 0) for name, size, align in [(0, 1, 16), *functions]]
    return [Region("code", pieces, 4096, 8192)]


def addresses(regions, paddings):
    """As a linker would place them."""
    found, end = {}, regions[0].start
    for piece in regions[0].pieces:
        length, align, _ = paddings[piece.id]
        assert length >= piece.length
        found[piece.id[1]] = end + -end % align
        end = found[piece.id[1]] + length
    return found


def laid_out(surveys, **layout):
    drawn = Pairing(surveys).draw({**LAYOUT, **layout})
    return [addresses(regions, drawn[name]) for name, regions in surveys.items()]


FUNCTION = st.tuples(st.integers(1, 12), st.integers(1, 9), st.sampled_from([16, 16, 32, 64]))


@given(st.lists(st.lists(FUNCTION, unique_by=lambda function: function[0]), min_size=2, max_size=4))
def test_shared_functions_start_at_one_address(arms):
    found = laid_out({str(number): survey(sorted(functions)) for number, functions in enumerate(arms)})
    for name in set.intersection(*map(set, found)):
        assert len({each[name] for each in found}) == 1


def test_one_function_that_has_moved_does_not_unpair_the_others():
    functions = [(name, 2, 16) for name in range(1, 9)]
    first, second = laid_out({"a": survey(functions), "b": survey([functions[-1], *functions[:-1]])})
    assert [name for name in first if first[name] != second[name]] == [8]


def test_a_cycle_puts_each_function_at_each_offset_of_a_cache_line():
    surveys = {"a": survey([(name, name, 16) for name in range(1, 9)])}
    trials = [laid_out(surveys, seed=phase, phase=phase)[0] for phase in range(4)]
    assert all({trial[name] % 64 for trial in trials} == {0, 16, 32, 48} for name in range(1, 9))
