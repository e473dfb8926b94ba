"""Everything besides the tree that a build can depend on."""

import hashlib
import json
import re
from dataclasses import dataclass

from abtest import places
from abtest.agent.protocol import DescribeHost, DigestInstalled, ListTools
from abtest.model import Recipe
from abtest.runners.session import Runner, Session

# Raise this when the agent would build or store the same recipe differently.
_CACHE_FORMAT = 2

# A build on the host sees only these variables, and those that its recipe names. They are part of its
# key, so that no variable can make a cached build stale.
_AFFECTING = (
    r"PATH|HOME|LANG|LC_\w+|CC|CXX|AR|LD|FC|\w*(C|CXX|CPP|LD|RUST|GO|F)FLAGS|LDLIBS|CPATH|\w+_INCLUDE_PATH|"
    r"(LD_)?LIBRARY_PATH|PKG_CONFIG\w*|(CMAKE|CARGO|RUSTUP|RUSTC|PYENV|NIX)_\w+|GO(ROOT|PATH|PROXY|TOOLCHAIN)|"
    r"JAVA_HOME|VIRTUAL_ENV|CONDA_PREFIX|SDKROOT|DEVELOPER_DIR|MACOSX_DEPLOYMENT_TARGET"
)
# These say only how to reach a package index, or who builds.
_HARMLESS = r"USER|LOGNAME|(?i:(https?|all|no)_proxy)|SSL_CERT_\w+|\w+_CA_BUNDLE|(PIP|UV)_\w+"
_COMPILERS = r"CC|CXX|FC|LD|RUSTC|PYTHON|CYTHON"
_NOTABLE = re.compile(r"(gcc|g\+\+|clang|binutils|libc6|libstdc\+\+6|make|cmake|meson|python3|rustc)(-[\d.]+)?")


@dataclass(frozen=True)
class Toolchain:
    key: str
    versions: dict[str, str]
    packages: dict[str, str]
    present: list[str]  # of the tools for profiles
    inherit: list[str]  # names of environment variables


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def inspect(runner: Runner, session: Session, recipe: Recipe) -> Toolchain:
    cpu = [session.call(DescribeHost())["cpu"]] if recipe.is_native else []
    names = ["cc", "ccache", "python3"]
    if recipe.build or recipe.fetch:
        names += ["c++", "clang", "ld", "make", "rustc", "go"]
        names += [name for name in ("cmake", "meson") if name in (recipe.build or "")]  # slow to ask
    if runner.image_id:
        found = session.call(ListTools(names, ".*"))
        key = digest(_CACHE_FORMAT, runner.image_id, *cpu)
        return Toolchain(key, found["versions"], found["packages"], found["present"], sorted(found["env"]))
    text = " ".join([recipe.build or "", recipe.fetch or "", *recipe.env.values()])
    named = set(re.findall(r"\$[{(]?(\w+)", text)) - {"PWD"}
    affecting = "|".join([_AFFECTING, *sorted(named)])
    found = session.call(ListTools(names, f"{affecting}|{_HARMLESS}"))
    env = {name: value for name, value in found["env"].items() if re.fullmatch(affecting, name)}
    installed = session.call(DigestInstalled(_programs(recipe, env))) if recipe.build or recipe.fetch else None
    key = digest(_CACHE_FORMAT, str(places.cache()), found["versions"], found["packages_digest"], installed, env, *cpu)
    packages = {name: version for name, version in found["packages"].items() if _NOTABLE.fullmatch(name)}
    return Toolchain(key, found["versions"], packages, found["present"], sorted(found["env"]))


def _programs(recipe: Recipe, env: dict[str, str]) -> list[str]:
    """The compilers and Pythons that the recipe or the environment names."""
    line = f"{recipe.build or ''} {recipe.fetch or ''}"
    settings = [(name, value) for name, value in {**env, **recipe.env}.items() if re.fullmatch(_COMPILERS, name)]
    settings += re.findall(rf"\b({_COMPILERS})=['\"]?([\w./+-]+)", line)
    named = [word for _, value in settings for word in value.split() if not word.startswith("-")]
    named += re.findall(
        r"(?<![^\s;&|(=])(?:/[\w./+-]*/)?(?:python[\d.]*|g?cc|[gc]\+\+|clang\+*)(?:-[\d.]+)?(?!\S)", line
    )
    return sorted({"python3", *named})
