"""One zip file that holds an experiment: `experiment.json`, and each tree as a patch on the one before."""

import json
import lzma
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from abtest.errors import AbtestError

FORMAT = 1
_LIMIT = 1 << 30
_MANIFEST_LIMIT = 128 << 20
_MANIFEST = "experiment.json"


@dataclass(frozen=True)
class Bundle:
    plan: Any
    result: Any
    trials: Any
    patches: dict[str, bytes]


def write(path: Path, bundle: Bundle) -> None:
    manifest = {"format": FORMAT, "plan": bundle.plan, "result": bundle.result, "trials": bundle.trials}
    private = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)  # it holds the series' source
    with open(private, "wb") as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest))
        for name, text in bundle.patches.items():
            archive.writestr(name, text)


def read(path: Path) -> Bundle:
    """Into memory, so that no name in it reaches the disk."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _LIMIT:
                raise AbtestError(f"{path} unpacks to more than {_LIMIT >> 30} GB, the limit.")
            if archive.getinfo(_MANIFEST).file_size > _MANIFEST_LIMIT:
                raise AbtestError(f"{path} holds more than {_MANIFEST_LIMIT >> 20} MB of JSON, the limit.")
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] > FORMAT:
                raise AbtestError(
                    f"{path} has format {manifest['format']}; this abtest reads up to {FORMAT}.", "Upgrade abtest."
                )
            # The first release did not note the kinds of core. This is what the store's migration does for it.
            manifest["result"]["conditions"]["host"].setdefault("core_kinds", [])
            patches = {name: archive.read(name) for name in archive.namelist() if name != _MANIFEST}
            return Bundle(manifest["plan"], manifest["result"], manifest["trials"], patches)
    except (
        OSError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        LookupError,
        ValueError,
        TypeError,
        RuntimeError,
    ) as error:
        raise AbtestError(f"{path} is not a readable bundle: {error}", "`abtest export` writes one.") from None
