"""What a build is keyed on before it runs. The agent adds the files outside the tree that it turns out to use."""

import hashlib
import json
import re
from dataclasses import dataclass

from abtest import places
from abtest.agent.protocol import DescribeHost, ListTools
from abtest.model import Recipe
from abtest.runners.session import Runner, Session

# Raise this when the agent would build or store the same recipe differently.
_CACHE_FORMAT = 4

# A build on the host sees only these variables, and those that its recipe names. They are part of its
# key, so that no variable can make a cached build stale.
_AFFECTING = (
    r"PATH|HOME|LANG|LC_\w+|CC|CXX|AR|LD|FC|\w*(C|CXX|CPP|LD|RUST|GO|F)FLAGS|LDLIBS|CPATH|\w+_INCLUDE_PATH|"
    r"(LD_)?LIBRARY_PATH|PKG_CONFIG\w*|(CMAKE|CARGO|RUSTUP|RUSTC|PYENV|NIX)_\w+|GO(ROOT|PATH|PROXY|TOOLCHAIN)|"
    r"JAVA_HOME|VIRTUAL_ENV|CONDA_PREFIX|SDKROOT|DEVELOPER_DIR|MACOSX_DEPLOYMENT_TARGET"
)
# These say only how to reach a package index, or who builds.
_HARMLESS = r"USER|LOGNAME|(?i:(https?|all|no)_proxy)|SSL_CERT_\w+|\w+_CA_BUNDLE|(PIP|UV)_\w+"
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
    key = digest(_CACHE_FORMAT, str(places.cache()), env, *cpu)
    packages = {name: version for name, version in found["packages"].items() if _NOTABLE.fullmatch(name)}
    return Toolchain(key, found["versions"], packages, found["present"], sorted(found["env"]))
