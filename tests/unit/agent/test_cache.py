"""Folders that are made equal to a list of files."""

import os

from abtest.agent.cache.blobs import Blobs
from abtest.agent.cache.folders import FileEntry, Folder


def test_a_file_that_differs_only_in_time_is_dated_and_not_written_again(tmp_path):
    blobs, file = Blobs(str(tmp_path / "blobs")), tmp_path / "arm" / "data"
    folder, blob = Folder(str(file.parent), blobs, "/build"), blobs.put(b"same")
    folder.become({"data": FileEntry(0o100644, blob, 10**9)})
    with file.open() as held:
        folder.become({"data": FileEntry(0o100644, blob, 2 * 10**9)})
        assert (os.fstat(held.fileno()).st_nlink, file.stat().st_mtime) == (1, 2)
    file.write_text("spoilt by a run")
    folder.become({"data": FileEntry(0o100644, blob, 3 * 10**9)})
    assert file.read_text() == "same"
