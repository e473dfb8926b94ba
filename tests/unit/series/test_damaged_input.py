"""Any input gives a series or a clean error."""

import gzip
import io
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings

from abtest.commands.hunks import list_hunks
from abtest.errors import AbtestError
from abtest.planning.request import Request
from abtest.series.input.reading import Reader
from tests.damage import damaged

DIFF = b"diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"


PATCHES = [
    DIFF,
    b"From 0 Mon Sep 17 00:00:00 2001\nFrom: a@b\nSubject: [PATCH v2 1/1] =?utf-8?q?T?=\n\n---\n"
    + DIFF
    + b"base-commit: 0123456\n",
    b'Subject: x\nContent-Type: multipart/mixed; boundary="B"\n\n--B\n'
    b'Content-Type: text/x-patch; name="1.patch"\n\n' + DIFF + b"--B--\n",
    b"*** a\n--- a\n***************\n*** 1,2 ****\n  one\n! two\n--- 1,2 ----\n  one\n! 2\n",
    b'--- "a/\\141"\n+++ "b/\\141"\n@@ -2 +2 @@\n-two\n+2\n',
    gzip.compress(DIFF, mtime=0),
]


@settings(max_examples=100)
@given(damaged(PATCHES, [b"\n", b"\r\n", b"@@ ", b"../", b"/", b'"', b"\0", b"\xff", b"9" * 30, b"\\", b"--- ", b" "]))
def test_the_series_reader(project, data):
    if not (project.top / "a").exists():
        project.commit({"a": "one\ntwo\n"})
    project.write({"../input": data})
    with suppress(AbtestError):
        assert all(len(patch.tree) == 40 for patch in list_hunks(Request("../input")).patches)


def test_a_zip_whose_member_has_no_name():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("NAME", "words")
    with pytest.raises(AbtestError):
        Reader().file("input", packed.getvalue().replace(b"NAME", b"\0AME"))
