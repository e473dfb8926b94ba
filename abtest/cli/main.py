"""The commands, and the one handler that turns errors into exit codes."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import abtest
from abtest.cli import exits
from abtest.cli.options import EXPERIMENT, OUTPUT, PLACE, SERIES, keywords, taking
from abtest.experiments.request import Request

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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


def _experiment(function: Any, options: dict[str, Any]) -> None:
    from abtest.cli.delivery import deliver

    result = deliver(options, lambda say: function(**keywords(options), progress=say))
    errors = [scenario.untestable for scenario in result.scenarios if scenario.error]
    sys.exit(exits.SKIP if options.get("git_bisect") and errors and all(errors) else result.status)


def _chore(function: Any, options: dict[str, Any], every_format: bool = False) -> None:
    from abtest.cli.delivery import deliver

    deliver(options, lambda say: function(Request(**keywords(options), progress=say)), every_format)


def _stored(options: dict[str, Any]) -> Any:
    from abtest.experiments import history

    return history.find(options["id"], Path(options["repo"] or "."))


@app.command()
@taking(*EXPERIMENT, "find", "profile")
def bisect(**options: Any) -> None:
    """Find the hunks that moved the number."""
    _experiment(abtest.bisect, options)


@app.command()
@taking(*EXPERIMENT, "profile", "git_bisect")
def compare(**options: Any) -> None:
    """Measure each patch's step, and the series as a whole."""
    _experiment(abtest.compare, options)


@app.command()
@taking(*EXPERIMENT, "claim", "profile")
def verify(**options: Any) -> None:
    """Check a claim such as "5% faster". Exits 0 if it is confirmed."""
    _experiment(abtest.verify, options)


@app.command()
@taking(*EXPERIMENT)
def profile(**options: Any) -> None:
    """Compare, then show functions and counters side by side."""
    _experiment(abtest.profile, options)


@app.command()
@taking(*SERIES, *OUTPUT)
def hunks(**options: Any) -> None:
    """List what would be searched. Builds nothing."""
    from abtest.experiments.listing import list_hunks

    _chore(list_hunks, options)


@app.command()
@taking("id", "repo", *OUTPUT)
def report(**options: Any) -> None:
    """Show an experiment's report again."""
    from abtest.cli.delivery import deliver
    from abtest.experiments import history

    sys.exit(deliver(options, lambda say: history.result_of(_stored(options))).status)


@app.command()
@taking("id", "repo", "budget", *OUTPUT)
def resume(**options: Any) -> None:
    """Go on with an experiment that was cut short, or with a larger --budget in all."""
    from abtest.cli.delivery import deliver
    from abtest.experiments import history

    sys.exit(deliver(options, lambda say: history.resume(_stored(options), say, options["budget"])).status)


@app.command()
@taking("id", "repo", "bundle_output")
def export(**options: Any) -> None:
    """Write an experiment to one file, for `replay`."""
    from abtest.experiments import bundles

    stored = _stored(options)
    path = Path(options["bundle_output"] or f"abtest-{stored.id}.zip")
    bundles.export(stored, path)
    print(path)


@app.command()
@taking("bundle", "repo", *PLACE, "budget", *OUTPUT)
def replay(bundle: str, **options: Any) -> None:
    """Repeat an exported experiment here, in Docker unless told otherwise."""
    from abtest.cli.delivery import deliver
    from abtest.experiments import bundles

    sys.exit(
        deliver(options, lambda say: bundles.replay(Path(bundle), Request(**keywords(options), progress=say))).status
    )


@app.command()
def gc(max_size: Annotated[str, typer.Option(metavar="SIZE", help="Of each cache; 0 empties it.")] = "10g") -> None:
    """Drop the builds that were used longest ago. Experiments stay."""
    from abtest.cli import progress
    from abtest.experiments import cleaning

    with progress.shown() as say:
        caches = list(cleaning.collect(max_size, say))
    for place, before, after in caches:
        print(f"The build cache on {place}: {before / 2**20:,.1f} MB, now {after / 2**20:,.1f} MB.")


@app.command()
def schema(of: Annotated[str, typer.Argument(metavar="result|config")]) -> None:
    """Print the JSON Schema of the report or of abtest.yaml."""
    import json

    from abtest.experiments import schemas

    print(json.dumps(schemas.of(of), indent=2))


@app.command("list")
def list_experiments(
    repo: Annotated[Path, typer.Option(metavar="DIR", help="The repository.")] = Path(),
    everywhere: Annotated[bool, typer.Option("--all", help="Those of every repository.")] = False,
) -> None:
    """List this repository's experiments, newest first."""
    from abtest.experiments import history
    from abtest.report import lists

    print(
        lists.experiments([(s.id, s.created, s.plan, s.result) for s in history.listed(None if everywhere else repo)])
    )


@app.command()
@taking("repo", "config")
def scenarios(**options: Any) -> None:
    """List the config's scenarios and the bundled ones."""
    from abtest.experiments import suite
    from abtest.report import lists

    print(lists.scenarios(suite.catalogue(Request(**keywords(options)))))


@app.command()
@taking("repo", "build", "run", "image")
def init(**options: Any) -> None:
    """Write a commented abtest.yaml for this project."""
    from abtest.experiments import starter
    from abtest.report.words import printable

    print(printable(starter.write(Request(**keywords(options)))))


@app.command()
@taking(*PLACE, *OUTPUT)
def doctor(**options: Any) -> None:
    """Check this machine, and say what it can resolve."""
    from abtest.experiments.doctor import diagnose

    _chore(diagnose, options)


@app.command()
@taking(*PLACE, "seed", "budget", "find", "no_layouts", "profile", *OUTPUT)
def demo(**options: Any) -> None:
    """Bisect a small bundled C program, in under a minute."""
    from abtest.experiments.demo import run

    _chore(run, options, every_format=True)


def main() -> None:
    exits.guarded(lambda: app(prog_name="abtest"))
