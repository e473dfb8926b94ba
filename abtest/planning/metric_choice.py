"""A scenario's metrics, from its config and from --metric."""

import re
from collections.abc import Sequence
from dataclasses import replace

from abtest.errors import AbtestError
from abtest.harnesses import commands, directions, loads, regex, units
from abtest.model import BUILT_IN_METRICS, PERCENTILES, Harness, Metric
from abtest.planning import config
from abtest.planning.config import MetricSettings


def chosen(
    scenario: str, given: Sequence[MetricSettings], typed: str | None, run: str
) -> tuple[tuple[Metric, ...], str]:
    """And the command, made to print the files that they are in."""
    harnesses = [settings for settings in given if settings.format]
    if len({_metric(settings).name for settings in given}) < len(given) or len({h.format for h in harnesses}) > 1:
        raise AbtestError(
            f"The scenario {scenario!r} has two metrics of one name, or two formats.", "Give each a `name`."
        )
    if typed is not None:
        named = [settings for settings in given if _metric(settings).name == typed]
        is_benchmark = harnesses and typed not in config.METRIC_WORDS and not typed.startswith("{")
        file = next((settings.file for settings in harnesses if settings.file), None)
        named = [settings.model_copy(update={"file": file}) if settings.format else settings for settings in named]
        given = named or ([harnesses[0].model_copy(update={"name": typed})] if is_benchmark else _parsed(typed))
    files = " ".join(f'"{file}"' for file in dict.fromkeys(settings.file for settings in given) if file)
    if files and harnesses:
        run = commands.with_room_for_arguments(run) or run
    metrics = [_metric(settings) for settings in given]
    if any(metric.percentile for metric in metrics):
        tool = _load_tool([*(settings.format for settings in (*harnesses, *given))], run)
        metrics = [replace(metric, format=tool) if metric.percentile else metric for metric in metrics]
    return tuple(metrics), f"rm -f {files}; (\n{run}\n) >&2; cat {files}" if files else run


def _load_tool(named: list[Harness | None], run: str) -> Harness | None:
    """The one whose latencies a percentile is of. With none, the scenario gives them itself."""
    tool = next((name for name in named if name in loads.TOOLS), None) or loads.tool_in(run)
    if tool == "memtier" and commands.has_option(run, "--rate-limiting"):
        raise AbtestError(
            "Under --rate-limiting, memtier does not time a request from when it was due, "
            "so its percentiles hide stalls.",
            "Drop that option.",
        )
    return tool


def _metric(settings: MetricSettings) -> Metric:
    if settings.name in PERCENTILES and settings.regex is None and settings.format in (None, *loads.TOOLS):
        return PERCENTILES[settings.name]
    if settings.format:
        better, exact = settings.better, settings.exact
        return Metric(settings.name or "", "", better or "lower", None, settings.format, not better, exact)
    if settings.regex is None:
        return BUILT_IN_METRICS[settings.name or "wall"]
    name = settings.name or settings.unit or "printed"
    better = settings.better or regex.direction(settings.regex, settings.unit) or directions.of(settings.name or "")
    metric = Metric(name, settings.unit, better or "lower", settings.regex, assumed=not better, exact=settings.exact)
    words = f"{name} {settings.unit} {settings.regex}"
    metric = replace(
        metric,
        counts_work=settings.exact is not False and units.names_work(words),
        is_count=units.names_a_count(words) and not units.parse(settings.unit).is_timed,
        by_a_word=not (settings.better or settings.unit),
    )
    return replace(metric, name="printed " + name) if name in (*BUILT_IN_METRICS, "start") else metric


def _parsed(text: str) -> list[MetricSettings]:
    """`cpu` or `cpu,rss`, a regex with a group, or the config's form: `{regex: ..., better: higher}`."""
    if re.match(r"\[?\{\s*[\"']?\w+[\"']?:", text):
        written = text
    elif "(" in text:
        written = "{regex: '" + text.replace("'", "''") + "'}"
    elif re.fullmatch(r"\[?\w([\w, -]|\.(?=\d))*\]?", text):
        written = f"[{text.strip('[]')}]"
    else:
        raise AbtestError(f"--metric {text}: a regex needs a group around the number.", "For example: 'cost (\\d+)'.")
    try:
        parsed = config.parse(f"scenarios: {{run: {{metric: {written}}}}}".encode(errors="replace"), "--metric")
    except AbtestError as error:
        raise AbtestError(re.sub(r", line 1(: scenarios\.run\.metric)?", "", error.cause)) from None
    return parsed.scenarios["run"].metric
