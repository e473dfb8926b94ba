"""What is known of a scenario, in a few words for the progress line."""

from collections import Counter
from collections.abc import Mapping, Sequence

from abtest.model import NO_HIGH, Effect, Metric


def purpose(metrics: Sequence[Metric], is_brief: bool) -> str:
    """Of a trial that has only these of a harness's metrics."""
    if not (count := len({metric.benchmark for metric in metrics})):
        return ""
    return f"{'a first look at' if is_brief else 'measuring'} {count} {'benchmark' if count == 1 else 'benchmarks'}"


def so_far(overall: Mapping[Metric, Effect], comparisons: int, moved: Sequence[tuple[int, int]], found: str) -> str:
    """`comparisons` are still being measured, `moved` are steps, and `found` names the culprits."""
    parts = [f"found {found} (Ctrl-C reports)"] if found else []
    if moved and not found:
        parts.append("the change is in " + ", ".join(f"{a + 1:04}" + f"-{b:04}" * (a + 1 < b) for a, b in moved[:3]))
    metric, worst = max(overall.items(), key=lambda pair: (pair[1].verdict == "slower", pair[1].percent))
    if worst.trials:
        bounds = f" [{worst.low:+.1f}, {worst.high:+.1f}]" if worst.high < NO_HIGH else ""
        parts.append(f"{'overall' if len(overall) == 1 else 'worst ' + metric.name} {worst.percent:+.1f}%{bounds}")
    if len(overall) > 1:
        counts = Counter(effect.verdict for effect in overall.values())
        settled = [f"{counts[verdict]} {verdict}" for verdict in ("slower", "faster", "same") if counts[verdict]]
        parts.append(f"of {len(overall)}: {', '.join(settled) or 'none settled yet'}")
    elif comparisons > 1:
        parts.append(f"{comparisons} comparisons to settle")
    return "; ".join(parts)
