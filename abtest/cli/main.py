"""The commands, and the one handler that turns errors into exit codes."""

import io
import signal
import sqlite3
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Annotated, Any

import typer

import abtest
from abtest.cli.options import EXPERIMENT, OUTPUT, PLACE, SERIES, keywords, taking
from abtest.errors import AbtestError
from abtest.experiments.request import Request

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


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

    deliver(options, lambda say: function(**keywords(options), progress=say))


def _chore(function: Any, options: dict[str, Any]) -> None:
    from abtest.cli.delivery import deliver

    deliver(options, lambda say: function(Request(**keywords(options), progress=say)), judge=False)


@app.command()
@taking(*EXPERIMENT, "find", "profile")
def bisect(**options: Any) -> None:
    """Find the hunks that moved the number."""
    _experiment(abtest.bisect, options)


@app.command()
@taking(*EXPERIMENT, "profile")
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

    deliver(options, lambda say: history.result_of(history.find(options["id"], Path(options["repo"] or "."))))


@app.command()
@taking("id", "repo", *OUTPUT)
def resume(**options: Any) -> None:
    """Go on with an experiment that was cut short."""
    from abtest.cli.delivery import deliver
    from abtest.experiments import history

    deliver(options, lambda say: history.resume(history.find(options["id"], Path(options["repo"] or ".")), say))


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

    _chore(run, options)


def main() -> None:
    for ending in (signal.SIGINT, signal.SIGTERM):  # a shell starts background jobs with SIGINT ignored
        signal.signal(ending, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="abtest")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        from abtest.report.words import printable

        print(printable(f"abtest: {_explained(error)}"), file=sys.stderr)
        sys.exit(2)


def _explained(error: Exception) -> str:
    if isinstance(error, AbtestError):
        return str(error)
    if isinstance(error, OSError | sqlite3.Error):
        return f"{error}\nCheck the disk, its permissions and the engine. `abtest resume` goes on from the last trial."
    with tempfile.NamedTemporaryFile("w", prefix="abtest-bug-", suffix=".log", delete=False, errors="replace") as log:
        traceback.print_exception(error, file=log)
    return f"This is a bug in abtest: {error!r}\nPlease report it, with {log.name}."
