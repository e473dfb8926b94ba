"""Coverage-guided fuzzing of abtest's own parsers. It needs `pip install atheris`.

Any input must give a value, or an error that is meant for the user. What follows the parser's name goes to libFuzzer.
"""

import bz2
import gzip
import io
import json
import lzma
import math
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import get_args

import atheris

import abtest  # noqa: F401  # what this imports is no parser

with atheris.instrument_imports(include=["abtest"]):
    from abtest.agent.layout import elf, padding
    from abtest.errors import AbtestError
    from abtest.harnesses import formats
    from abtest.harnesses.reading import Unreadable
    from abtest.model import Harness, Metric
    from abtest.series.input import difftext, ordering, selection, subjects
    from abtest.series.input.reading import Reader
    from abtest.store import bundle
from tests.unit.harnesses.test_damaged_output import OUTPUTS

_DIFF = b"diff --git a/a b/a\nindex 1234567..89abcde 100644\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
_MAIL = b"From 0 Mon Sep 17 00:00:00 2001\nFrom: a@b\nSubject: %s\n\nWhy.\n---\n 1 file changed\n\n" + _DIFF
_C = "int table[9]; int f(int n) { return table[n]; } int main(int n) { return f(n); }"


def diffs(data: bytes) -> None:
    text = difftext.with_blank_lines_at_its_end(difftext.normalised(data))
    assert b"".join(line for each in difftext.sections(text) for line in each.head + each.body) == text
    assert text.endswith(difftext.at_the_separator(text)[1])
    for question in (difftext.overrun, difftext.files_counted, difftext.has_context, difftext.is_context):
        question(text)
    difftext.with_endings_of_targets(text, difftext.strip_level(text, {"a", "d/b"}), lambda _: b"one\r\ntwo\r\n")


def _diffs() -> Iterator[bytes]:
    yield from (_DIFF, _DIFF.replace(b"\n", b"\r\n"), _DIFF + b"---\n 2 files changed\n" + _DIFF)
    yield b"*** a\n--- a\n***************\n*** 1,2 ****\n  one\n! two\n--- 1,2 ----\n  one\n! 2\n"
    yield b'--- "a/\\141\\t"\t2026\n+++ "b/\\141"\n@@ -2 +2 @@\n-two\n\\ No newline at end of file\n+2\n'


def mail(data: bytes) -> None:
    subjects.parse(data.decode(errors="surrogateescape"))
    with suppress(AbtestError):
        ordering.arranged("input", selection.chosen("input", Reader().file("input", data), None, [], []), whole=True)


def _mail() -> Iterator[bytes]:
    tags = [b"[net,v2,1/2] a", b"[l] [PATCH 2 of 2] =?utf-8?q?b?=", b"Re: [RFC PATCHv3 0/2] c", b"Fwd: [PATCH 1/2] d"]
    yield from tags
    yield b"".join(_MAIL % tag for tag in tags)
    yield _MAIL % tags[0] + b"base-commit: 0123456\nprerequisite-patch-id: " + b"1" * 40 + b"\n"
    yield (
        b'Subject: x\nDate: Fri, 2 Jan 2026 10:00:00 +0000\nContent-Type: multipart/mixed; boundary="B"\n\n--B\n'
        b'Content-Type: text/x-patch; name="v2-0001-a.patch"\n\n' + _DIFF + b"--B\nContent-Type: message/rfc822\n\n"
    ) + (_MAIL % tags[1] + b"--B--\n")


def harnesses(data: bytes) -> None:
    output = data.decode(errors="replace")
    for regex in (r"cost (\S+)", r"([\d.]+) ops"):
        with suppress(Unreadable):
            assert 0 <= formats.read(Metric("printed", "", regex=regex), output, "").value < math.inf
    for harness in get_args(Harness):
        with suppress(Unreadable):
            for source, reading in formats.offered(harness, output, "").items():
                assert isinstance(reading.name, str) and isinstance(reading.unit, str)
                metric = Metric("", "", format=harness, source=source)
                assert 0 <= formats.read(metric, output, "").value < math.inf


def _harnesses() -> Iterator[bytes]:
    yield from OUTPUTS


def binaries(data: bytes) -> None:
    """ELF files, and `ar` archives of them."""
    for question in (elf.is_native, elf.identity, elf.functions_by_offset, elf.search_path):
        question(data)
    for each in padding.objects(data):
        padding.functions(each)
    members = padding.members(data, "")
    longer = {m.offset + s.header: padding.Padding(s.size % 999 + 999, 16) for m in members for s in m.sections}
    padding.write_padded(io.BytesIO(), data, members, longer)


def _binaries() -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.c").write_text(_C)
        small = "-shared -nostdlib -Wl,-rpath,lib,-z,noseparate-code,-z,norelro,-z,max-page-size=16"
        line = f"cc -w -fPIC -ffunction-sections -c a.c && ar rcs a.a a.o && cc {small} a.o -o a.so"
        subprocess.run(line, shell=True, cwd=folder, check=True)
        yield from (Path(folder, name).read_bytes() for name in ("a.o", "a.a", "a.so"))


def archives(data: bytes) -> None:
    """Those that hold a series, and bundles."""
    with suppress(AbtestError):
        Reader().file("input", data)
    with suppress(AbtestError), tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(data)
        bundle.read(Path(file.name))


def _archives() -> Iterator[bytes]:
    manifest = json.dumps({"format": 1, "plan": {}, "result": {}, "trials": []}).encode()
    files = {"series": b"0001-a.patch -p1\n", "0001-a.patch": _DIFF, "experiment.json": manifest}
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        yield packed.getvalue()
    for form in (tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w", format=form) as tar:
            member = tarfile.TarInfo("é/0001-a.patch")
            member.size = len(_DIFF)
            tar.addfile(member, io.BytesIO(_DIFF))
        yield from (pack(packed.getvalue()[:3072]) for pack in (bytes, gzip.compress, bz2.compress, lzma.compress))


_PARSERS = {
    "diffs": (diffs, _diffs),
    "mail": (mail, _mail),
    "harnesses": (harnesses, _harnesses),
    "binaries": (binaries, _binaries),
    "archives": (archives, _archives),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in _PARSERS:
        sys.exit(f"{__doc__}\nName one of: {', '.join(_PARSERS)}")
    parse, seeds = _PARSERS[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds()):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([sys.argv[0], "-max_total_time=600", "-timeout=10", "-seed=1", *sys.argv[2:], corpus], parse)
        atheris.Fuzz()
