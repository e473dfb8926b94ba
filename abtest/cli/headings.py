"""Plain-text --help with the options under headings. typer groups them only in its boxed style, which loads slowly."""

from collections import defaultdict
from typing import Any

from typer.core import TyperArgument, TyperCommand

WATCH = "What to watch"
SERIES = "Which patches to measure"
SETTINGS = "Rivals that differ in one setting, with or without a series"
WORKLOAD = "What to build and run"
STOPPING = "What to decide, and when to stop"
SEARCH = "What to search for and explain"
PLACE = "Where to run"
METHOD = "How to measure"
OUTPUT = "Output"
_ARGUMENTS, _OTHER = "Arguments", "Options"
_ORDER = (_ARGUMENTS, WATCH, SERIES, SETTINGS, WORKLOAD, STOPPING, SEARCH, PLACE, METHOD, OUTPUT, _OTHER)


class GroupedHelp(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        rows = defaultdict(list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, TyperArgument):
                rows[_ARGUMENTS].append((parameter.metavar or "", parameter.help or ""))
            elif row := parameter.get_help_record(ctx):
                rows[getattr(parameter, "rich_help_panel", None) or _OTHER].append(row)
        for heading in sorted(rows, key=_ORDER.index):
            with formatter.section(heading):
                formatter.write_dl(rows[heading])
