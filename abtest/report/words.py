"""Numbers and verdicts in words, the same in every format."""

import re

from abtest.model import NO_HIGH, Effect, Hunk, Metric
from abtest.result import Conditions, Finding, ScenarioResult

# Control characters, the marks that reverse text, and bytes that were no text to begin with.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Titles, paths, diffs and logs are strangers' text, and must not drive a terminal."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def signed(percent: float) -> str:
    return f"{percent:+.{0 if abs(percent) >= 100 else 1}f}".replace("-0.0", "+0.0")


def change(effect: Effect) -> str:
    if effect.basis in ("identical", "unmeasured"):
        return "identical" if effect.basis == "identical" else "not measured"
    if effect.high >= NO_HIGH:
        return f"{signed(effect.percent)}% [too few trials]"
    if effect.basis == "timeout":
        return f"{signed(effect.percent)}% or more (timeout)"
    return f"{signed(effect.percent)}% [{signed(effect.low)}, {signed(effect.high)}]"


def judged(effect: Effect) -> str:
    return change(effect) if effect.basis == "unmeasured" else f"{change(effect)} {effect.verdict}"


def amount(value: float | None, metric: Metric) -> str:
    if value is None:
        return ""
    scales = {"s": ((1, "s"), (1e-3, "ms")), "bytes": ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"))}
    choices = ((1, metric.unit),) if metric.regex else scales.get(metric.unit, ((1, ""),))
    scale, unit = next((choice for choice in choices if value >= choice[0]), choices[-1])
    return f"{number(value / scale)} {unit}".strip()


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.4g}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.0f} h"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def place(hunk: Hunk) -> str:
    if hunk.kind != "text":
        return f"{hunk.id} {hunk.file} ({hunk.kind})"
    return f"{hunk.id} {hunk.file}:{hunk.line}" + (f" in {hunk.function}()" if hunk.function else "")


def answer(result: ScenarioResult, threshold: float) -> str:
    """The series as a whole, in a sentence or three."""
    effect = result.overall
    if effect.basis == "identical":
        return "The series changes no artifact, so there was nothing to measure."
    opening = {
        "slower": "The series is slower",
        "faster": "The series is faster",
        "same": f"The series as a whole is the same, within {threshold:g}%",
        "not-slower": f"The series is not slower by {threshold:g}% or more",
        "inconclusive": "The result is inconclusive",
    }[effect.verdict]
    sentences = [f"{opening}: {change(effect)}."]
    if effect.verdict in ("inconclusive", "not-slower"):
        sentences.append(doubt(effect))
    elif result.status == 3 and not result.claim:
        sentences.append(f"Whether that is beyond the {threshold:g}% threshold is undecided. {outlook(effect)}")
    return " ".join(sentences)


def doubt(effect: Effect) -> str:
    if effect.high >= NO_HIGH:
        return f"That rules nothing out yet. {outlook(effect)}"
    bounds = [f"a slowdown of more than {effect.high:.1f}%" if effect.high > 0 else "any slowdown"]
    bounds.append(f"a speedup of more than {-effect.low:.1f}%" if effect.low < 0 else "any speedup")
    return f"That rules out {' and '.join(bounds)}. {outlook(effect)}"


def outlook(effect: Effect) -> str:
    if effect.more_seconds is None:
        return "It is too near the threshold to say how long settling it would take." if effect.trials else ""
    return f"About {duration(effect.more_seconds)} more would settle it."


def placement(subject: str, effect: Effect) -> str:
    assert effect.as_built is not None
    return (
        f"{subject} differs as built, {change(effect.as_built)}, but not across layouts, {change(effect)}. "
        "That is placement, not code: an accident of where functions land, which any edit can make or undo."
    )


def charge(finding: Finding) -> str:
    verb = "Slower" if finding.effect.percent > 0 else "Faster"
    who = {
        "single": "by one hunk",
        "interaction": "only by these hunks together",
        "inseparable": "by these hunks, of which no smaller set builds and runs",
    }[finding.kind]
    return f"{verb} {who}: {change(finding.effect)}, confirmed on {finding.effect.trials} fresh trials."


def setting(conditions: Conditions) -> list[tuple[str, str]]:
    """What a reader needs in order to weigh the result, or to repeat it."""
    host = conditions.host
    where = f"{conditions.image} {(conditions.image_id or '')[:19]}, Docker {conditions.engine}"
    state = [
        f"{host['cpu']}, {counted(len(host['cores']), 'core')}",
        host["system"],
        f"turbo {host['turbo']}",
        f"governor {'/'.join(host['governors']) or 'unknown'}",
        f"SMT {'on' if host['siblings'] else 'off'}",
        f"load {host['load']:.1f}",
    ]
    if "Desktop" in (conditions.engine or ""):
        state.append("pinned to a virtual core only")
    return [
        ("Base", conditions.base[:12] + "".join(f" + {name}" for name in conditions.on)),
        ("Image", where if conditions.image else "none (local runner)"),
        (
            "Tools",
            "; ".join(conditions.tools[tool] for tool in ("cc", "python3") if tool in conditions.tools),
        ),
        ("Host", ", ".join(state)),
    ]
