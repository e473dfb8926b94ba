"""Each command's name, options and help. Its work is in `abtest.commands`, which it imports only when it runs."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from abtest.cli import exits, progress
from abtest.cli.delivery import deliver
from abtest.cli.headings import GroupedHelp
from abtest.cli.options import (
    CLUSTER,
    EXPERIMENT,
    FOLLOW_UPS,
    OUTPUT,
    PLACE,
    REPORT,
    SECURITY,
    SERIES,
    WATCH,
    keywords,
    percent,
    taking,
)
from abtest.errors import AbtestError
from abtest.planning.request import Request
from abtest.status import Status

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_command = partial(app.command, cls=GroupedHelp)
_NOT_IN_A_REVIEW = ("vs", "alone", "gate", "sweep")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("abtest", version("abtest-bisect"))
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Did this patch series make the program slower or faster, and which hunk did it?

    Exit status: 0 not slower than the threshold, 1 slower, 2 error, 3 undecided, 130 interrupted.
    """


def _measure(command: str, options: dict[str, Any]) -> None:
    progress.first_words("reading the series")  # before the libraries are imported, which takes a while
    from abtest.commands import measure

    result = deliver(options, lambda listener: measure.run(command, _request(options), listener))
    errors = [scenario.untestable for scenario in result.scenarios if scenario.error]
    sys.exit(Status.GIT_SKIP if options.get("git_bisect") and errors and all(errors) else result.status)


def _request(options: dict[str, Any]) -> Request:
    return Request(**keywords(options))


def _where(options: dict[str, Any]) -> Request:
    return _request({name: options.get(name) for name in (*CLUSTER, "time")})


def _stored(options: dict[str, Any]) -> Any:
    from abtest.experiments import lookup

    return lookup.find(options["id"], Path(options["repo"] or "."))


@_command()
@taking(*(name for name in EXPERIMENT if name not in _NOT_IN_A_REVIEW), "optional_claim", "no_explain")
def review(**options: Any) -> None:
    """Find the workloads that a patch affects, and judge it.

    The exit status is 1 if one is slower, and 3 if some changed code was not run or has no verdict.
    """
    progress.first_words("reading the series")
    from abtest.commands.review import run

    options["claim"] = options.pop("optional_claim")
    sys.exit(deliver(options, lambda listener: run(_request(options), listener)).status)


@_command()
@taking(*EXPERIMENT, *FOLLOW_UPS, "find", "until", "profile", "explain")
def bisect(**options: Any) -> None:
    """Find the hunks that made the program slower."""
    _measure("bisect", options)


@_command()
@taking(*EXPERIMENT, *FOLLOW_UPS, "profile", "explain", "git_bisect")
def compare(**options: Any) -> None:
    """Measure a series' patches, or another setting."""
    _measure("compare", options)


@_command()
@taking(*EXPERIMENT, *FOLLOW_UPS, "claim", "profile", "explain")
def verify(**options: Any) -> None:
    """Check a claim such as "5% faster".

    The exit status is 0 if the claim is confirmed.
    """
    _measure("verify", options)


@_command()
@taking(*EXPERIMENT, *FOLLOW_UPS)
def profile(**options: Any) -> None:
    """Compare and explain, and show the processor's counters."""
    _measure("profile", options)


@_command()
@taking(*(name for name in EXPERIMENT if name not in ("vs", "alone", "squash", "gate")))
def history(**options: Any) -> None:
    """Plot the speed along a range of commits.

    It finds the commits where the speed changes. A later call on a longer range extends the plot.
    """
    _measure("history", options)


@_command()
@taking("id", "repo", "threshold", "budget", "time", "cpus", "lanes", *CLUSTER, "seed", "name", *REPORT)
def recheck(**options: Any) -> None:
    """Say how much of a slowdown a fix wins back.

    It holds the work tree against the base and the slow end of an earlier experiment. The exit status is 0 if the work
    tree is not slower than the base.
    """
    progress.first_words("reading the work tree")
    from abtest.commands.recheck import run

    name = options.pop("id")
    sys.exit(deliver(options, lambda listener: run(name, _request(options), listener)).status)


@_command()
@taking(
    *WATCH,
    "time_each",
    "repo",
    "config",
    "scenario",
    "build",
    "run",
    "metric",
    "set",
    "threshold",
    *PLACE,
    "lanes",
    *CLUSTER,
)
def watch(**options: Any) -> None:
    """Review every open patch, and write a site."""
    from abtest.watching.watch import Settings, run

    given = {name: value for name in WATCH if (value := options.pop(name)) is not None}
    options["time"] = options.pop("time_each")
    run(Settings(**given), _request(options), progress.logged())


@_command()
@taking(*SERIES, *OUTPUT)
def hunks(**options: Any) -> None:
    """List the hunks of a series, without building it."""
    from abtest.commands.hunks import list_hunks

    deliver(options, lambda listener: list_hunks(_request(options)), every_format=False)


@_command()
@taking("ids", "merge", "repo", *REPORT)
def report(**options: Any) -> None:
    """Show an experiment's report again."""
    from abtest.experiments import lookup

    ids = options["ids"] or []
    if options["merge"]:
        from abtest.commands import merge

        sys.exit(deliver(options, lambda listener: merge.run(ids, Path(options["repo"] or "."))).status)
    if len(ids) > 1:
        raise AbtestError("A report is of one experiment.", "--merge joins several.")
    sys.exit(
        deliver(options, lambda listener: lookup.result_of(_stored({**options, "id": next(iter(ids), None)}))).status
    )


@_command()
@taking("id", "repo", "time", *CLUSTER, *REPORT)
def explain(**options: Any) -> None:
    """Say why the speed changed in an earlier experiment."""
    from abtest.commands.explain import run

    sys.exit(deliver(options, lambda listener: run(_stored(options), _where(options), listener)).status)


@_command()
@taking("id", "repo", "budget", "time", "threshold", *CLUSTER, *REPORT)
def resume(**options: Any) -> None:
    """Continue an interrupted or undecided experiment.

    --budget is the new total, and includes the time that is already spent.
    """
    from abtest.commands.resume import run

    threshold = None if options["threshold"] is None else percent("threshold", options["threshold"])
    sys.exit(
        deliver(
            options, lambda listener: run(_stored(options), _where(options), listener, options["budget"], threshold)
        ).status
    )


@_command()
@taking("id", "repo", "bundle_output", "with_secrets")
def export(**options: Any) -> None:
    """Write an experiment to one file, for `replay`."""
    from abtest.commands.export import run
    from abtest.report.words import printable

    stored = _stored(options)
    path = Path(options["bundle_output"] or f"abtest-{stored.id}.zip")
    for line in run(stored, path, bool(options["with_secrets"])):
        print(printable(line), file=sys.stderr)
    print(path)


@_command()
@taking("bundle", "repo", *PLACE, "lanes", *CLUSTER, "budget", "time", *REPORT)
def replay(bundle: str, **options: Any) -> None:
    """Repeat an exported experiment on this machine.

    It runs in Docker, unless you give --runner local.
    """
    from abtest.commands.replay import run

    sys.exit(deliver(options, lambda listener: run(Path(bundle), _request(options), listener)).status)


@_command()
def rm(experiment: Annotated[str, typer.Argument(metavar="ID", help="Experiment id or name.")]) -> None:
    """Remove an experiment and its samples. Its builds stay in the cache."""
    from abtest.commands.rm import run

    with progress.shown() as listener:
        removed = run(experiment, listener)
    print(f"Removed {removed}.")


@_command()
def gc(
    max_size: Annotated[
        str, typer.Option(metavar="SIZE", help="The size to shrink each cache to. 0 empties it.")
    ] = "10g",
) -> None:
    """Shrink the cache of builds.

    The builds that were used longest ago go first. Experiments are kept.
    """
    from abtest.commands.gc import run

    with progress.shown() as listener:
        caches = list(run(max_size, listener))
    for place, before, after in caches:
        print(f"The build cache on {place}: {before / 2**20:,.1f} MB, now {after / 2**20:,.1f} MB.")


@_command()
def schema(of: Annotated[str, typer.Argument(metavar="result|config")]) -> None:
    """Print the JSON Schema of the report or of abtest.yaml."""
    import json

    from abtest.commands.schema import of as schema_of

    print(json.dumps(schema_of(of), indent=2))


@_command("list")
def list_experiments(
    repo: Annotated[Path, typer.Option(metavar="DIR", help="The repository.")] = Path(),
    everywhere: Annotated[bool, typer.Option("--all", help="List the experiments of every repository.")] = False,
) -> None:
    """List this repository's experiments, newest first."""
    from abtest.experiments import lookup
    from abtest.report import lists

    print(
        lists.experiments(
            [
                lists.Listed(s.id, s.created, s.plan, s.result, s.error, s.name)
                for s in lookup.listed(None if everywhere else repo)
            ]
        )
    )


@_command()
@taking("repo", "config")
def scenarios(**options: Any) -> None:
    """List the config's scenarios and the bundled ones."""
    from abtest.planning import suite
    from abtest.report import lists

    print(lists.scenarios(suite.catalogue(_request(options))))


@_command()
@taking("repo", "build", "run", "image", "no_try")
def init(**options: Any) -> None:
    """Write abtest.yaml for this project, and try it."""
    from abtest.commands.init import write
    from abtest.report.words import printable

    with progress.shown() as listener:
        said = write(_request(options), listener, tries=not options["no_try"])
    print(printable(said))


@_command()
@taking(*PLACE, *CLUSTER, *OUTPUT)
def doctor(**options: Any) -> None:
    """Say how small a change this machine can measure."""
    from abtest.commands.doctor import run

    deliver(options, lambda listener: run(_request(options), listener), every_format=False)


@_command()
@taking(*PLACE, "seed", "budget", "find", "no_layouts", "profile", "explain", *REPORT)
def demo(**options: Any) -> None:
    """Try abtest on a small bundled C program."""
    from abtest.commands.demo import run

    deliver(options, lambda listener: run(_request(options), listener))


@_command()
@taking("address", "label", "lanes", "cpus", "runner", *SECURITY)
def worker(address: str, label: str | None, **options: Any) -> None:
    """Build and measure for a cluster, until interrupted."""
    from abtest.commands import cluster

    cluster.worker(_request({**options, "cluster": address, "lanes": options["lanes"] or "auto"}), label, _say)


_cluster = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Set up a cluster.")
app.add_typer(_cluster, name="cluster")


@_cluster.command("init")
def cluster_init(folder: Annotated[str | None, typer.Argument(metavar="DIR", show_default=False)] = None) -> None:
    """Write the certificates that every host of a cluster needs."""
    from abtest.commands import cluster

    print(cluster.init(folder))


@_cluster.command("start", cls=GroupedHelp)
@taking("listen", *SECURITY)
def cluster_start(listen: str, **options: Any) -> None:
    """Run a Dask scheduler, until interrupted."""
    from abtest.commands import cluster

    cluster.start(_request({**options, "cluster": listen}), _say)


def _say(line: str) -> None:
    print(line, flush=True)


def main() -> None:
    exits.guarded(lambda: app(prog_name="abtest"))
