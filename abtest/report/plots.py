"""The page's figures, as SVG that needs no script."""

import io
from collections.abc import Callable, Mapping, Sequence
from statistics import median

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from abtest.model import Effect, Trial
from abtest.report import words
from abtest.result import Probe, ScenarioResult

# Narrow, so that its text can still be read when a phone shrinks it.
_INCHES = 5.2
_COLOURS = {"slower": "#c0392b", "faster": "#1e8449"}
_GREY, _BLUE = "#566573", "#2471a3"
_MOST_POINTS = 1500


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
    axes.set_yticks(range(len(names)), names)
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

    return _drawn(0.8 + 0.35 * len(shown), "change in cost, % (grey: within the threshold)", draw) if shown else ""


def path(probes: Sequence[Probe]) -> str:
    def draw(axes: Axes) -> None:
        colours = [_COLOURS["slower"] if probe.purpose == "confirm" else _BLUE for probe in probes]
        axes.barh(range(len(probes)), [probe.percent for probe in probes], color=colours, height=0.6)
        _rows(axes, [f"{probe.purpose} {words.probed(probe)}" for probe in probes])

    return _drawn(0.8 + 0.24 * len(probes), "estimated change, %", draw) if probes else ""


def runs(scenario: ScenarioResult, trials: Sequence[Trial], labels: Mapping[str, str]) -> str:
    """Of the base and the last patch."""
    points: dict[str, list[tuple[float, float]]] = {build: [] for build in scenario.ends}
    clock = 0.0
    for trial in (trial for trial in trials if trial.scenario == scenario.name):
        first = min((start for row in trial.starts for start in row), default=0)
        for build, starts, values in zip(
            trial.builds, trial.starts, trial.values.get(scenario.metric.name, []), strict=False
        ):
            points.get(build, []).extend(
                (clock + start - first, value) for start, value in zip(starts, values, strict=True)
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


def layouts(scenario: ScenarioResult) -> str:
    shown = [patch for patch in scenario.patches if patch.step.as_built and patch.by_trial]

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
