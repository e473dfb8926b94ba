"""The values in a config's `env` that should not be passed on in a bundle."""

import re
from collections.abc import Mapping

_NAME = re.compile(r"(?i)secret|token|passw(or)?d|passphrase|credential|(^|_)(key|apikey|pass|pwd|auth|pat|dsn)s?($|_)")
# A password in an address or a connection string, a private key, and tokens that announce themselves.
_VALUE = re.compile(
    r"://[^/\s:@]*:[^/\s@$]+@|(?i:password=[^\s$])|PRIVATE KEY-----|(?i:\bbearer [\w.-]{8})"
    r"|\b(gh[pousr]_|github_pat_|glpat-|xox[abp]-|sk[-_]|pypi-|hf_|AKIA|eyJ)[\w-]{12}"
)
_ONLY_A_VARIABLE = re.compile(r"\$\{?\w+\}?")


def among(env: Mapping[str, str]) -> list[str]:
    """The names of those that look secret. One that only names another variable gives nothing away."""
    literal = {name: value for name, value in env.items() if value and not _ONLY_A_VARIABLE.fullmatch(value)}
    return [name for name, value in literal.items() if _NAME.search(name) or _VALUE.search(value)]


def withheld_from(env: Mapping[str, str]) -> dict[str, str]:
    """Each secret becomes the variable of the same name, which whoever replays the bundle can set."""
    return {**env, **{name: f"${name}" for name in among(env)}}
