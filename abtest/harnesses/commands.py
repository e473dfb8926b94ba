"""The user's `run`, with a harness's own options added: for a short run, and for some of its benchmarks."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

# Where a harness that prints no JSON is told to write it.
FILE = '"$ABTEST_STATE/harness.json"'
ARGUMENTS = '"$@"'
_CLOSING_WORDS = ("done", "fi", "esac", "}")


def with_room_for_arguments(run: str) -> str | None:
    """They go where it says "$@", or else after its last command. None if that is part of a pipeline or a block."""
    if ARGUMENTS in run:
        return run
    lexer = shlex.shlex(run.strip(), posix=True, punctuation_chars=True)
    lexer.commenters = ""
    try:
        words = list(lexer)
    except ValueError:
        return None
    if not words or words[-1] in (";", "&", ")", *_CLOSING_WORDS) or {"|", "#", "<<"} & set(words):
        return None
    return f"{run.strip()} {ARGUMENTS}"


def given(run: str, arguments: Iterable[str], before: str = "", through_a_file: bool = False) -> list[str]:
    """The line, or none. `arguments` are shell words, and `before` is a shell line."""
    line = with_room_for_arguments(run)
    if line is None:
        return []
    if through_a_file:
        line = f"rm -f {FILE}; (\n{line}\n) >&2; cat {FILE}"
    return ["\n".join(filter(None, [before, f"set -- {' '.join(arguments)}", line]))]


def has_option(run: str, *names: str) -> bool:
    """In any spelling: with one dash or two, or with a number joined to it, as in `-f1`."""
    patterns = (rf"(?<![\w-])--?(test\.)?{re.escape(name.lstrip('-'))}(?![A-Za-z_-])" for name in names)
    return any(re.search(pattern, run) for pattern in patterns)


def unless_given(run: str, options: Mapping[str, str]) -> list[str]:
    """An option that the user has chosen stays as it is. After its name, a key may list others that rule it out."""
    return [f"{key.split()[0]} {value}".strip() for key, value in options.items() if not has_option(run, *key.split())]


def loosely(name: str) -> str:
    """A pattern that matches it in every dialect of regular expressions. To match a little more costs only time."""
    return re.sub(r"[\^$*+?()\[\]{}|\\]", ".", name)


def any_of(names: Sequence[str]) -> str:
    """As one shell word."""
    return shlex.quote(f"^({'|'.join(map(loosely, names))})$")
