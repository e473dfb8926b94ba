"""Where abtest keeps things, and where its bundled files are."""

import os
from pathlib import Path

import platformdirs

_PORTABLE, _PORTABLE_LENGTH = "worker", 160


def cache() -> Path:
    """Builds: anything here can be made again."""
    home = os.environ.get("ABTEST_HOME")
    return _made(Path(home).expanduser() / "cache" if home else platformdirs.user_cache_path("abtest"))


def portable_cache() -> Path:
    """A worker's builds. A build's path is written over inside its files, so it has one length on every host."""
    room = _PORTABLE_LENGTH - len(os.fsencode(cache())) - 1
    if room < len(_PORTABLE):
        raise OSError(f"The path {cache()} is too long for a worker's cache. Set ABTEST_HOME to a shorter one.")
    return _made(cache() / _PORTABLE.ljust(room, "_"))


def has_portable_cache() -> bool:
    return any(cache().glob(_PORTABLE + "*"))


def certificates() -> Path:
    """Where `cluster init` writes them, and the other commands look, unless they are told another folder."""
    return data() / "certificates"


def data() -> Path:
    """Experiments and their raw samples."""
    home = os.environ.get("ABTEST_HOME")
    return _made(Path(home).expanduser() / "data" if home else platformdirs.user_data_path("abtest"))


def bundled(name: str) -> Path:
    """`demo`, `dockerfiles` or `scenarios`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / "data" / name if (package / "data" / name).is_dir() else package.parent / name


def bundled_images() -> list[str]:
    return sorted(path.parent.name for path in bundled("dockerfiles").glob("*/Dockerfile"))


def _made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()
