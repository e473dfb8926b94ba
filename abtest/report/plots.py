"""The page's figures, as SVG that needs no script."""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from statistics import median

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from abtest.model import Effect, Trial
from abtest.report import words
from abtest.result import Probe, ScenarioResult
from abtest.stats import latency

# Narrow, so that its text can still be read when a phone shrinks it.
_INCHES = 5.2
_COLOURS = {"slower": "#c0392b", "faster": "#1e8449"}
_GREY, _BLUE = "#566573", "#2471a3"
_MOST_POINTS = 1500
_LONGEST_NAME = 28
_PURPOSES = {"halve": "half:", "weigh": "suspect:", "confirm": "confirming:", "remainder": "the others:"}


def _drawn(height: float, label: str, draw: Callable[[Axes], None]) -> str:
    with rc_context({"text.parse_math": False, "font.size": 10.5, "svg.hashsalt": label, "svg.fonttype": "none"}):
        figure = Figure(figsize=(_INCHES, height), layout="constrained")
        axes = figure.add_subplot(xlabel=label)
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes)
        out = io.StringIO()
        figure.savefig(out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + out.getvalue().partition("<svg")[2]


def _rows(axes: Axes, names: Sequence[str]) -> None:
    shown = [
        words.printable(name if len(name) <= _LONGEST_NAME else "..." + name[3 - _LONGEST_NAME :]) for name in names
    ]
    axes.set_yticks(range(len(names)), shown)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.axvline(0, color="black", linewidth=0.8)


def effects(named: Sequence[tuple[str, Effect]], threshold: float) -> str:
    shown = [(name, effect) for name, effect in named if effect.bounded]

    def draw(axes: Axes) -> None:
        axes.axvspan(-threshold, threshold, color="#eaecee")
        for row, (_, effect) in enumerate(shown):
            colour = _COLOURS.get(effect.verdict, _GREY)
            axes.plot([effect.low, effect.high], [row, row], "|-", color=colour, linewidth=2, markersize=9)
            axes.plot(effect.percent, row, "o", color=colour)
        _rows(axes, [name for name, _ in shown])

    return _drawn(0.8 + 0.35 * len(shown), "cost, % (grey: threshold)", draw) if shown else ""


def path(probes: Sequence[Probe]) -> str:
    def draw(axes: Axes) -> None:
        colours = [_COLOURS["slower"] if probe.purpose == "confirm" else _BLUE for probe in probes]
        axes.barh(range(len(probes)), [probe.percent for probe in probes], color=colours, height=0.6)
        _rows(axes, [f"{_PURPOSES[probe.purpose]} {words.probed(probe)}" for probe in probes])

    return _drawn(0.8 + 0.24 * len(probes), "estimated change, %", draw) if probes else ""


def runs(scenario: ScenarioResult, trials: Sequence[Trial], labels: Mapping[str, str]) -> str:
    """Of the base and the last patch."""
    points: dict[str, list[tuple[float, float]]] = {build: [] for build in scenario.ends}
    clock = 0.0
    for trial in (
        trial for trial in trials if (trial.scenario, trial.machine) == (scenario.label, scenario.machine or "")
    ):
        first = min((start for row in trial.starts for start in row), default=0)
        for build, starts, values in zip(
            trial.builds, trial.starts, trial.values.get(scenario.metric.name, []), strict=False
        ):
            points.get(build, []).extend(
                (clock + start - first, value) for start, value in zip(starts, values, strict=False)
            )
        clock += trial.seconds
    values = sorted(value for series in points.values() for _, value in series)

    def draw(axes: Axes) -> None:
        for (build, series), colour in zip(points.items(), (_BLUE, "#e67e22"), strict=False):
            if some := series[:: 1 + len(series) // _MOST_POINTS]:
                axes.plot(*zip(*some, strict=True), ".", color=colour, markersize=3, alpha=0.6, label=labels.get(build))
        margin = 0.02 * median(values)
        axes.set_ylim(values[len(values) // 100] - margin, values[-1 - len(values) // 100] + margin)
        axes.set_ylabel(words.printable(scenario.metric.unit or scenario.metric.name)[:30])
        axes.legend(markerscale=3, ncols=2, frameon=False, loc="lower left", bbox_to_anchor=(0, 1))

    return _drawn(2.8, "seconds of measuring", draw) if values else ""


def latencies(scenario: ScenarioResult, trials: Sequence[Trial], labels: Mapping[str, str]) -> str:
    """Of the base and the last patch, in the trials that had both. Each nine of the percentile gets the same width."""
    own = [each for each in trials if (each.scenario, each.machine) == (scenario.label, scenario.machine or "")]
    own = [each for each in own if each.latencies and set(scenario.ends) <= set(each.builds)]
    ends = {end: latency.Histogram(each.latencies[each.builds.index(end)] for each in own) for end in scenario.ends}
    count = min(map(len, ends.values()), default=0)

    def draw(axes: Axes) -> None:
        nines = [step / 20 for step in range(1, int(20 * math.log10(count / 3)))]
        for (end, histogram), colour in zip(ends.items(), (_BLUE, "#e67e22"), strict=False):
            seconds = histogram.at_each([100 - 100 / 10**each for each in nines])
            axes.plot(
                nines, [1e3 * each for each in seconds], color=colour, label=words.printable(labels.get(end, ""))[:30]
            )
        marks = [mark for mark in (math.log10(2), *range(1, 8)) if mark <= nines[-1]]
        axes.set_xticks(marks, [f"{100 - 100 / 10**mark:.7g}" for mark in marks])
        axes.set(yscale="log", ylabel="latency, ms")
        axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.grid(color="#eaecee")
        axes.legend(ncols=2, frameon=False, loc="lower left", bbox_to_anchor=(0, 1))

    return _drawn(3.2, "percentile", draw) if count >= latency.fewest(50) else ""


def layouts(scenario: ScenarioResult) -> str:
    shown = [patch for patch in scenario.patches if patch.step.as_built and patch.by_trial][:12]

    def draw(axes: Axes) -> None:
        for row, patch in enumerate(shown):
            assert patch.step.as_built is not None
            heights = [row + (index % 7 - 3) / 15 for index in range(len(patch.by_trial))]
            axes.plot(
                patch.by_trial, heights, ".", color=_BLUE, alpha=0.6, label=None if row else "one pair of layouts"
            )
            axes.plot(patch.step.as_built.percent, row, "D", color="#e67e22", label=None if row else "as built")
        _rows(axes, [words.span(patch) for patch in shown])
        axes.legend(ncols=2, frameon=False, loc="lower left", bbox_to_anchor=(0, 1))

    return _drawn(1.1 + 0.5 * len(shown), "change in cost, %", draw) if shown else ""


def sweep(scenarios: Sequence[ScenarioResult], threshold: float) -> str:
    """Of one metric, at each setting in turn."""
    shown = [(place, scenario.overall) for place, scenario in enumerate(scenarios) if scenario.overall.bounded]

    def draw(axes: Axes) -> None:
        _intervals(axes, shown, threshold)
        axes.plot([place for place, _ in shown], [effect.percent for _, effect in shown], color=_GREY, zorder=1)
        settings = [words.printable(", ".join(scenario.params.values()))[:20] for scenario in scenarios]
        axes.set_xticks(range(len(scenarios)), settings, rotation=90 if len("".join(settings)) > 40 else 0)
        axes.set_ylabel("change in cost, %")

    return _drawn(2.8, words.printable(", ".join(scenarios[0].params)), draw) if shown else ""


def history(scenario: ScenarioResult, threshold: float) -> str:
    steps = [step for step in scenario.patches if step.cumulative.bounded or step.cumulative.basis == "identical"]
    moved = sorted((s for s in steps if s.step.verdict in _COLOURS), key=lambda s: -abs(s.step.percent))

    def draw(axes: Axes) -> None:
        _intervals(axes, [(step.number, step.cumulative) for step in steps], threshold, coloured=False)
        levels = {0: 0.0} | {step.number: step.cumulative.percent for step in steps}
        axes.plot(list(levels), list(levels.values()), color=_GREY, linewidth=1, zorder=1)
        for rank, step in enumerate(step for step in moved if step.since in levels):
            ends, colour = [levels[step.since], levels[step.number]], _COLOURS[step.step.verdict]
            axes.plot([step.since, step.number], ends, color=colour, linewidth=3)
            if rank < 5 and step.commit and step.number - step.since == 1:
                is_late = step.number > steps[-1].number / 2
                place = {"xytext": (-6 if is_late else 6, 0), "textcoords": "offset points"}
                side = "right" if is_late else "left"
                axes.annotate(step.commit[:8], (step.number, sum(ends) / 2), color=colour, ha=side, **place)  # type: ignore[arg-type]
        axes.set_ylabel("cost against the base, %")

    return _drawn(3.2, "commits after the base", draw) if steps else ""


def _intervals(axes: Axes, points: Sequence[tuple[int, Effect]], threshold: float, coloured: bool = True) -> None:
    axes.axhspan(-threshold, threshold, color="#eaecee", zorder=0)
    axes.axhline(0, color="black", linewidth=0.8)
    for place, effect in points:
        colour = _COLOURS.get(effect.verdict, _GREY) if coloured else _BLUE
        axes.plot([place, place], [effect.low, effect.high], "_-", color=colour, linewidth=1.2)
        axes.plot(place, effect.percent, "o", color=colour, markersize=4)
