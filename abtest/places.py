"""Where abtest keeps things, and where its bundled files are."""

import os
from pathlib import Path

import platformdirs

_PORTABLE, _PORTABLE_LENGTH = "worker", 160


def cache() -> Path:
    """Builds: anything here can be made again."""
    home = os.environ.get("ABTEST_HOME")
    folder = _made(Path(home).expanduser() / "cache" if home else platformdirs.user_cache_path("abtest"))
    if not (folder / "CACHEDIR.TAG").exists():  # by which backups, and abtest in a checkout, know to leave it out
        (folder / "CACHEDIR.TAG").write_text("Signature: 8a477f597d28d172789f06886806bc55\n")
    return folder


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


def loopback_certificates() -> Path:
    """They stand for this account, whatever its ABTEST_HOME, so that its own workers can join each other."""
    return _made(platformdirs.user_data_path("abtest")) / "loopback-certificates"


def data() -> Path:
    """Experiments and their raw samples."""
    home = os.environ.get("ABTEST_HOME")
    return _made(Path(home).expanduser() / "data" if home else platformdirs.user_data_path("abtest"))


def stand_in_repository() -> Path:
    return data() / "no-repository"


def bundled(name: str) -> Path:
    """`demo`, `dockerfiles` or `scenarios`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / "data" / name if (package / "data" / name).is_dir() else package.parent / name


def bundled_images() -> list[str]:
    return sorted(path.parent.name for path in bundled("dockerfiles").glob("*/Dockerfile"))


def _made(folder: Path) -> Path:
    """They hold the source of private repositories, and whatever is in `env`. So no other account may enter."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_uid == os.geteuid() and folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder.resolve()
