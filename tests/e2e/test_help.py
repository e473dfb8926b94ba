"""--help is read before any manual."""

import re

import pytest
import typer

from abtest.cli.main import app

COMMANDS = typer.main.get_command(app).commands


def test_options_stand_under_their_headings(project):
    _, *parts = re.split(r"(?m)^(\w[\w ,]+):$", project.run("bisect", "--help").stdout)
    options = {
        heading: re.findall(r"(?m)^  (--[\w-]+)", text) for heading, text in zip(parts[::2], parts[1::2], strict=True)
    }
    assert options["What to decide, and when to stop"] == ["--threshold", "--precision", "--budget", "--time", "--gate"]
    assert "--base" in options["Which patches to measure"] and options["Options"] == []
    assert sum(map(len, options.values())) == len(COMMANDS["bisect"].params) - 1  # the series is no option


def test_the_list_of_commands_cuts_no_summary_short(project):
    listed = project.run("--help").stdout.partition("Commands:")[2]
    assert len(listed.strip().splitlines()) == len(COMMANDS) and "..." not in listed


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(project, command):
    done = project.run(command, "--help")
    assert done.returncode == 0 and done.stdout.startswith(f"Usage: abtest {command} ")
