"""Each option once, for all the commands that take it."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

from abtest.cli import headings
from abtest.errors import AbtestError

Declaration = tuple[Any, Any]  # an annotated type, and the default
_ONE, _MANY = str | None, list[str] | None


def _option(heading: str, metavar: str, text: str, *names: str, kind: Any = _ONE, default: Any = None) -> Declaration:
    option = Option(*names, help=text, metavar=metavar or None, rich_help_panel=heading, show_default=False)
    return Annotated[kind, option], default


def _flag(heading: str, name: str, text: str) -> Declaration:
    return _option(heading, "", text, name, kind=bool, default=False)


def _argument(metavar: str, text: str, kind: Any = _ONE, default: Any = None) -> Declaration:
    return Annotated[kind, Argument(metavar=metavar, help=text, show_default=False)], default


_EXPERIMENT_ID = "Experiment id or name. Default: the latest in this repository."
_OPTIONS: dict[str, Declaration] = {
    "series": _argument(
        "SERIES",
        "The patches: a folder, patch or mail files, a commit, a range A..B, or - for standard input. "
        "Default: the uncommitted change.",
        _MANY,
    ),
    "id": _argument("ID", _EXPERIMENT_ID),
    "ids": _argument("ID", _EXPERIMENT_ID, _MANY),
    "bundle": _argument("BUNDLE", "A file that `abtest export` wrote.", str, ...),
    "address": _argument("ADDRESS", "The address of the cluster's scheduler.", str, ...),
    "listen": _argument("ADDRESS", "The address to listen on. Default: 127.0.0.1:8786.", str, "127.0.0.1:8786"),
    # Which patches to measure.
    "repo": _option(headings.SERIES, "DIR", "The project's git repository. Default: the current one."),
    "base": _option(
        headings.SERIES,
        "REV",
        "The commit to apply the patches to, or to hold the work tree against. "
        "Default: the one that they name, or else HEAD.",
    ),
    "on": _option(
        headings.SERIES, "SERIES", "Apply these patches first, in every build, and do not judge them.", kind=_MANY
    ),
    "vs": _option(headings.SERIES, "SERIES", "Also measure this rival series against the same base.", kind=_MANY),
    "only": _option(
        headings.SERIES, "IDS", "Measure only these hunks, such as 0001#3,0002#1, and those that they need.", kind=_MANY
    ),
    "without": _option(headings.SERIES, "IDS", "Leave out these hunks, and those that need them.", kind=_MANY),
    "from_": _option(
        headings.SERIES, "ID", "Take over the series, the config and the options of this experiment.", "--from"
    ),
    "alone": _flag(headings.SERIES, "--alone", "Also measure each patch on the base, without the patches before it."),
    "squash": _flag(headings.SERIES, "--squash", "Treat the whole series as one patch."),
    "series_version": _option(
        headings.SERIES,
        "N",
        "If the input holds v1, v2 and so on, take this one. Default: the latest.",
        kind=float | None,
    ),
    # Rivals with another setting.
    "vs_env": _option(headings.SETTINGS, "NAME=VALUE", "A rival that is built and run with this variable.", kind=_MANY),
    "vs_set": _option(headings.SETTINGS, "NAME=VALUE", "A rival with this value of a parameter.", kind=_MANY),
    "vs_image": _option(headings.SETTINGS, "NAME", "A rival that is built and run in this image.", kind=_MANY),
    "vs_build": _option(headings.SETTINGS, "CMD", "A rival that is built by this command.", kind=_MANY),
    "vs_run": _option(
        headings.SETTINGS, "CMD", "A rival that runs this command. Beside --run, it needs no repository.", kind=_MANY
    ),
    # What to build and run.
    "config": _option(
        headings.WORKLOAD,
        "FILE",
        "The config file. Default: abtest.yaml, or else the bundled suite that has the scenario.",
    ),
    "scenario": _option(
        headings.WORKLOAD,
        "NAME",
        "The workload: a name from `abtest scenarios`, or the path of a script. Default: all in the config.",
        kind=_MANY,
    ),
    "setup_script": _option(headings.WORKLOAD, "FILE", "Run this untimed, before the script that --scenario names."),
    "build": _option(headings.WORKLOAD, "CMD", "The shell command that builds the project."),
    "run": _option(headings.WORKLOAD, "CMD", "The shell command to measure. With this, you need no config file."),
    "metric": _option(
        headings.WORKLOAD,
        "METRIC",
        "What to measure: wall, cpu, rss, instructions, p50, p99, p99.9, the name of a harness, of a load tool or of a "
        "metric in the config, or a regex for a number that the command prints.",
    ),
    "set": _option(headings.WORKLOAD, "NAME=VALUE", "Set one of the scenario's parameters.", kind=_MANY),
    "sweep": _option(headings.WORKLOAD, "NAME=A,B,C", "Measure at each of these values of a parameter.", kind=_MANY),
    "bench_from_tip": _option(
        headings.WORKLOAD,
        "PATH",
        "Use the patched version of PATH in every build, so that a new benchmark also runs on the old code.",
        kind=_MANY,
    ),
    "no_same_benchmarks": _flag(
        headings.WORKLOAD,
        "--no-same-benchmarks",
        "Judge changes to benchmark files like any others. By default, every build gets their patched version.",
    ),
    "no_try": _flag(headings.WORKLOAD, "--no-try", "Write the config without building or running anything."),
    # What to decide, and when to stop.
    "claim": _option(
        headings.STOPPING,
        "TEXT",
        'The claim to check: "5% faster", "2x faster" or "no slowdown".',
        kind=str,
        default=...,
    ),
    "optional_claim": _option(
        headings.STOPPING, "TEXT", 'Also check this claim against the best case, such as "5% faster".', "--claim"
    ),
    "time": _option(
        headings.STOPPING,
        "TIME",
        "End the whole command after this long, builds included. Default for review: 10m once both ends are built.",
    ),
    "threshold": _option(headings.STOPPING, "PCT", "The smallest change that matters, in percent. Default: 1."),
    "precision": _option(
        headings.STOPPING, "PCT", "Keep measuring until each change is known to within this many percent."
    ),
    "budget": _option(
        headings.STOPPING,
        "TIME",
        "Stop measuring after this long. Builds do not count. Default: --time, or else 10m, or 60m for bisect.",
    ),
    "gate": _flag(
        headings.STOPPING, "--gate", "Stop as soon as the exit status is certain, even if the numbers are rough."
    ),
    # What to search for and explain.
    "find": _option(
        headings.SEARCH,
        "slower|faster|both|hidden",
        "Which hunks to look for. `hidden` also finds a slowdown that a speedup in the same patch covers up. "
        "Default: slower.",
    ),
    "until": _option(
        headings.SEARCH,
        "decided|found",
        "`found` stops once the hunks are named. `decided`, the default, goes on until the whole series has a verdict.",
    ),
    "explain": _flag(
        headings.SEARCH, "--explain", "Also say why the blamed hunks, or else the series, changed the speed."
    ),
    "no_explain": _flag(headings.SEARCH, "--no-explain", "Name the slow hunks, but do not profile them."),
    "profile": _flag(headings.SEARCH, "--profile", "Like --explain, and also show the processor's counters."),
    # Where to run.
    "runner": _option(
        headings.PLACE,
        "docker|local",
        "Build and run in Docker, or on this host. Default: docker for replay and when an image is named.",
    ),
    "image": _option(headings.PLACE, "NAME", "The Docker image: a bundled one, a folder with a Dockerfile, or a tag."),
    "cpus": _option(headings.PLACE, "LIST", "The cores to measure on, such as 2,3. Default: the least busy."),
    "lanes": _option(
        headings.PLACE,
        "N|auto",
        "Take N measurements at once, each on its own cores. Default: 1, or auto for a worker.",
    ),
    "cluster": _option(headings.PLACE, "ADDRESS", "Build and measure on the workers of this Dask scheduler."),
    "tls": _option(
        headings.PLACE,
        "DIR",
        "The folder with the cluster's certificates. Default: where `abtest cluster init` puts them.",
    ),
    "insecure": _flag(
        headings.PLACE,
        "--let-anyone-run-code",
        "Allow a cluster with no TLS. Whoever can reach it can run code on its hosts.",
    ),
    "label": _option(
        headings.PLACE,
        "KIND",
        "Pool the results of all workers with this label. Default: those with the same CPU and tools.",
    ),
    # How to measure.
    "seed": _option(headings.METHOD, "N", "Seed the random choices, so that they can be repeated.", kind=int | None),
    "no_layouts": _flag(
        headings.METHOD,
        "--no-layouts",
        "Do not relink the program with its code at different addresses. An accident of placement can then pass for a "
        "real change.",
    ),
    "no_together": _flag(
        headings.METHOD,
        "--no-together",
        "With --metric cpu, run the builds one after another instead of at the same time.",
    ),
    # What to watch.
    "refs": _option(
        headings.WATCH, "GLOB", "The remote's refs to review, such as 'refs/pull/*/head'.", kind=list[str], default=...
    ),
    "site": _option(headings.WATCH, "DIR", "The folder to write the site to.", kind=str, default=...),
    "remote": _option(headings.WATCH, "NAME", "A remote of this repository, a folder or an address. Default: origin."),
    "branch": _option(
        headings.WATCH, "NAME", "The main branch, which is then plotted too. Default base: the remote's HEAD."
    ),
    "once": _flag(headings.WATCH, "--once", "Empty the queue and end."),
    "every": _option(headings.WATCH, "TIME", "Fetch this often. Default: 5m."),
    "time_each": _option(
        headings.WATCH,
        "TIME",
        "The limit on a long look at one series. A quick one gets a quarter. Default: 20m.",
        "--time",
    ),
    "notify": _option(headings.WATCH, "CMD", "Run this for each new result, with its JSON on standard input."),
    "max_size": _option(headings.WATCH, "SIZE", "Hold the builds, experiments and site to this size. Default: 20g."),
    "allow_fetch": _flag(headings.WATCH, "--allow-fetch", "Give a series that changes its dependencies a network."),
    # Output.
    "name": _option(headings.OUTPUT, "NAME", "Name the experiment. Later commands take the name in place of its id."),
    "format": _option(
        headings.OUTPUT,
        "FORMAT",
        "What to print: text (the default), json, markdown, junit, csv, html, bencher, bencher1 or go.",
        kind=str,
        default="text",
    ),
    "output": _option(
        headings.OUTPUT,
        "FILE",
        "Also write the report to FILE, in the format of its extension. FORMAT=FILE names another format.",
        kind=_MANY,
    ),
    "brief": _flag(headings.OUTPUT, "--brief", "Print at most 30 lines, to paste into a reply. For text and markdown."),
    "git_bisect": _flag(
        headings.OUTPUT, "--git-bisect", "Exit as `git bisect run` expects. Implies --squash and --gate."
    ),
    "merge": _flag(headings.OUTPUT, "--merge", "Join several experiments or bundles in one table, by machine."),
    "bundle_output": _option(headings.OUTPUT, "FILE", "The file to write. Default: abtest-ID.zip.", "--output", "-o"),
    "with_secrets": _flag(
        headings.OUTPUT, "--with-secrets", "Include the values in the config's `env` that look secret."
    ),
}

OUTPUT = ("format", "output")
REPORT = (*OUTPUT, "brief")
SERIES = ("series", "repo", "base", "on", "squash", "series_version")
PLACE = ("runner", "image", "cpus")
SECURITY = ("tls", "insecure")
CLUSTER = ("cluster", *SECURITY)
# Of the commands that answer one question about one series.
FOLLOW_UPS = ("only", "without", "from_", "vs_env", "vs_set", "vs_image", "vs_build", "vs_run")
WATCH = ("refs", "site", "remote", "branch", "once", "every", "notify", "max_size", "allow_fetch")
EXPERIMENT = (
    *SERIES,
    *("vs", "alone", "config", "scenario", "setup_script", "build", "run", "metric", "set", "sweep", "bench_from_tip"),
    *PLACE,
    "lanes",
    *CLUSTER,
    *("threshold", "precision", "budget", "time", "seed", "no_layouts", "no_together", "no_same_benchmarks"),
    *("gate", "name"),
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
