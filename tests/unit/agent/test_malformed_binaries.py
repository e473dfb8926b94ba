"""A build may leave test data that only looks like an object, an archive or a program."""

import io
import subprocess

import pytest

from abtest.agent.cache import content, pieces
from abtest.agent.layout import elf, padding


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("binaries")
    (made / "a.c").write_text("int f(int n) { return n + 1; }")
    line = "cc -fPIC -c a.c && ar rcs a.a a.o && cc -shared -Wl,-rpath,lib a.o -o a.so"
    subprocess.run(line, shell=True, cwd=made, check=True)
    return made


@pytest.mark.parametrize(("at", "put"), [(56, b"-60       "), (56, b"x"), (68, b"\xff" * 4), (72, b"\0\0\0\1")])
def test_an_archive_with_a_wrong_size_or_index_is_left_as_it_is(folder, at, put):
    sound = (folder / "a.a").read_bytes()
    data = sound[:at] + put + sound[at + len(put) :]
    assert any(member.sections for member in padding.members(sound, ""))
    padding.write_padded(written := io.BytesIO(), data, padding.members(data, ""), {})
    assert list(padding.objects(data)) == [data] and written.getvalue() == data


def test_a_library_whose_tables_point_nowhere(folder):
    data = bytearray((folder / "a.so").read_bytes())
    assert elf.search_path(bytes(data))[1] == b"lib" and elf.functions_by_offset(bytes(data))
    for section in elf.sections(bytes(data))[1:]:
        data[section.header + 40 : section.header + 44] = b"\xff" * 4  # its link
    assert elf.search_path(bytes(data)) == (0, b"") and elf.functions_by_offset(bytes(data)) == []


@pytest.mark.parametrize("name", ["a.o", "a.a", "a.so"])
def test_a_file_that_stays_on_the_disk_reads_as_one_in_memory(folder, name, monkeypatch):
    def all_about(data):
        members = padding.members(data, "")
        longer = {m.offset + s.header: padding.Padding(s.size + 99, 16, b"end") for m in members for s in m.sections}
        padding.write_padded(written := io.BytesIO(), data, members, longer)
        return members, written.getvalue(), elf.identity(data), elf.functions_by_offset(data), elf.search_path(data)

    in_memory = all_about((folder / name).read_bytes())
    monkeypatch.setattr(pieces, "SIZE", 7)
    on_disk = content.of(str(folder / name))
    assert isinstance(on_disk, content.OnDisk) and all_about(on_disk) == in_memory
