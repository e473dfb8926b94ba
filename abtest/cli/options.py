"""Each option once, for all the commands that take it."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

from abtest.errors import AbtestError

_SERIES, _WHAT, _WHERE, _HOW, _OUT = "Series", "What to run", "Where", "Measuring", "Output"


def _option(kind: Any, default: Any, panel: str, metavar: str | None, text: str, *names: str) -> tuple[Any, Any]:
    option = Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)
    return Annotated[kind, option], default


def _flag(name: str, panel: str, text: str) -> tuple[Any, Any]:
    return _option(bool, False, panel, None, text, name)


_ONE, _MANY = str | None, list[str] | None
_OPTIONS: dict[str, tuple[Any, Any]] = {
    "series": (
        Annotated[
            _MANY,
            Argument(
                help="A folder, files, a commit, a range A..B, or - for stdin. Default: the uncommitted change.",
                show_default=False,
            ),
        ],
        None,
    ),
    "id": (Annotated[_ONE, Argument(help="Or a name. Default: this repository's latest.", show_default=False)], None),
    "bundle": (Annotated[str, Argument(help="A file from `abtest export`.", show_default=False)], ...),
    "bundle_output": _option(_ONE, None, _OUT, "FILE", "Default: abtest-ID.zip.", "--output", "-o"),
    "with_secrets": _flag("--with-secrets", _OUT, "Include the values in `env` that look secret."),
    "repo": _option(_ONE, None, _SERIES, "DIR", "The repository. Default: the current one."),
    "base": _option(_ONE, None, _SERIES, "REV", "Default: the series' base-commit, else HEAD."),
    "on": _option(_MANY, None, _SERIES, "SERIES", "A prerequisite, applied under every arm."),
    "vs": _option(_MANY, None, _SERIES, "SERIES", "A rival, measured against the same base."),
    "alone": _flag("--alone", _SERIES, "Also measure each patch on the base by itself."),
    "squash": _flag("--squash", _SERIES, "Treat the series as one patch."),
    "series_version": _option(float | None, None, _SERIES, "N", "Which of several versions. Default: the highest."),
    "bench_from_tip": _option(_MANY, None, _WHAT, "PATH", "Put this, as the series leaves it, under every arm."),
    "name": _option(_ONE, None, _OUT, "NAME", "Stands for the experiment's id in later commands."),
    "config": _option(_ONE, None, _WHAT, "FILE", "Default: abtest.yaml, else the bundled suite with the scenario."),
    "scenario": _option(_MANY, None, _WHAT, "NAME", "A scenario or a script's path. Default: all in the config."),
    "setup_script": _option(_ONE, None, _WHAT, "FILE", "Sets up for the script given as --scenario."),
    "build": _option(_ONE, None, _WHAT, "CMD", "The build command."),
    "run": _option(_ONE, None, _WHAT, "CMD", "The command to measure; needs no config."),
    "metric": _option(_ONE, None, _WHAT, "M", "wall, cpu, rss, instructions, a metric's name, or a regex."),
    "set": _option(_MANY, None, _WHAT, "NAME=VALUE", "Override one of a scenario's params."),
    "sweep": _option(_MANY, None, _WHAT, "NAME=A,B,C", "Measure at each of these values of a parameter."),
    "brief": _flag("--brief", _OUT, "A reply of at most 30 lines, as text or markdown."),
    "no_try": _flag("--no-try", _WHAT, "Write the config without building or running anything."),
    "runner": _option(_ONE, None, _WHERE, "docker|local", "Default: docker when an image is named, and for replay."),
    "image": _option(_ONE, None, _WHERE, "NAME", "A bundled image, a folder with a Dockerfile, or a reference."),
    "cpus": _option(_ONE, None, _WHERE, "LIST", "Cores to pin to, such as 2,3. Default: the quietest."),
    "lanes": _option(
        _ONE, None, _WHERE, "N|auto", "Trials side by side, on cores of their own. Default: 1; auto for a worker."
    ),
    "cluster": _option(_ONE, None, _WHERE, "ADDRESS", "A Dask scheduler, whose workers do the building and measuring."),
    "tls": _option(_ONE, None, _WHERE, "DIR", "A cluster's certificates. Default: where `cluster init` writes them."),
    "insecure": _flag(
        "--let-anyone-run-code",
        _WHERE,
        "Allow a cluster with no TLS. Whoever reaches it can run code on its hosts.",
    ),
    "address": (Annotated[str, Argument(help="The scheduler's.", show_default=False)], ...),
    "listen": (Annotated[str, Argument(metavar="[ADDRESS]", help="To listen at.")], "127.0.0.1:8786"),
    "label": _option(_ONE, None, _WHERE, "KIND", "Hosts of one label are pooled. Default: by processor and tools."),
    "ids": (
        Annotated[
            _MANY, Argument(metavar="[ID]", help="Or a name. Default: this repository's latest.", show_default=False)
        ],
        None,
    ),
    "merge": _flag("--merge", _OUT, "One table by machine, of several bundles or experiments."),
    "threshold": _option(_ONE, None, _HOW, "PCT", "The smallest change that matters. Default: 1."),
    "precision": _option(_ONE, None, _HOW, "PCT", "Go on until intervals are within this many points."),
    "budget": _option(_ONE, None, _HOW, "TIME", "A limit on measuring time. Default: 10m; 60m for bisect."),
    "seed": _option(int | None, None, _HOW, "N", "Makes the schedule repeatable."),
    "no_layouts": _flag("--no-layouts", _HOW, "Measure native code only as built."),
    "no_same_benchmarks": _flag(
        "--no-same-benchmarks", _HOW, "Leave each variant its own benchmark code, not the series' last version."
    ),
    "no_together": _flag("--no-together", _HOW, "For --metric cpu, run arms in turn, not at once."),
    "gate": _flag("--gate", _HOW, "Stop as soon as the exit status is decided."),
    "git_bisect": _flag("--git-bisect", _OUT, "Exit as `git bisect run` expects; implies --squash --gate."),
    "profile": _flag("--profile", _HOW, "Also profile the series, or the culprit."),
    "explain": _flag("--explain", _HOW, "Also say why: of each finding, or else of the series."),
    "find": _option(_ONE, None, _HOW, "slower|faster|both|hidden", "Which changes to seek. Default: slower."),
    "until": _option(_ONE, None, _HOW, "decided|found", "found: stop at the findings, whatever the status is then."),
    "claim": _option(str, ..., _HOW, "TEXT", '"5% faster", "2x faster" or "no slowdown".'),
    "format": _option(
        str, "text", _OUT, "F", "For stdout: text, json, markdown, junit, csv, html, bencher, bencher1 or go."
    ),
    "output": _option(_MANY, None, _OUT, "FILE", "Also write this file; its extension or FORMAT= names the format."),
}

OUTPUT = ("format", "output")
REPORT = (*OUTPUT, "brief")
SERIES = ("series", "repo", "base", "on", "squash", "series_version")
PLACE = ("runner", "image", "cpus")
SECURITY = ("tls", "insecure")
CLUSTER = ("cluster", *SECURITY)
EXPERIMENT = (
    *SERIES,
    *("vs", "alone", "config", "scenario", "setup_script", "build", "run", "metric", "set", "sweep", "bench_from_tip"),
    *PLACE,
    "lanes",
    *CLUSTER,
    *("threshold", "precision", "budget", "seed", "no_layouts", "no_together", "no_same_benchmarks", "gate"),
    "name",
    *REPORT,
)


def taking(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a function of `**options` the signature from which typer makes these options."""

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        kind = inspect.Parameter.KEYWORD_ONLY
        parameters = [inspect.Parameter(n, kind, annotation=_OPTIONS[n][0], default=_OPTIONS[n][1]) for n in names]
        function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        function.__annotations__ = {name: _OPTIONS[name][0] for name in names}
        return function

    return decorate


def keywords(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as the Python API takes them."""
    given = {name: value for name, value in options.items() if value is not None and name not in (*REPORT, "no_try")}
    if given.pop("git_bisect", False):
        given.update(squash=True, gate=True)
    for name in ("layouts", "together", "same_benchmarks"):
        given[name] = not given.pop("no_" + name, False)
    for name in given.keys() & {"threshold", "precision"}:
        given[name] = percent(name, given[name])
    settings, sweeps = _by_name("set", given, "NAME=VALUE"), _by_name("sweep", given, "NAME=A,B,C")
    given["set"] = {name: values[-1] for name, values in settings.items()}
    given["set_twice"] = {name: values for name, values in settings.items() if len(set(values)) > 1}
    given["sweep"] = {name: [each.strip() for each in ",".join(lists).split(",")] for name, lists in sweeps.items()}
    return given


def percent(option: str, text: str) -> float:
    try:
        return float(text.removesuffix("%"))
    except ValueError:
        raise AbtestError(f"--{option} {text!r} is not a number.", "Write it as 2 or 0.5.") from None


def _by_name(option: str, given: dict[str, Any], form: str) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for setting in given.get(option, []):
        name, equals, value = setting.partition("=")
        if not equals:
            raise AbtestError(f"--{option} {setting!r} has no value.", f"Write it as {form}.")
        values.setdefault(name, []).append(value)
    return values
