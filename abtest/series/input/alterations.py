"""A patch from git says what it should give. If it gives something else, it was edited, or mangled on its way."""

import re
from collections.abc import Iterator

from abtest.model import Notice
from abtest.series.git.private import Private
from abtest.series.input import difftext
from abtest.series.input.patch_text import PatchText

_INDEX = re.compile(rb"^index ([0-9a-f]{7,64})\.\.([0-9a-f]{7,64})", re.MULTILINE)
_MOVES = re.compile(rb"^(rename|copy) to ", re.MULTILINE)


def notices(repo: Private, before: str, after: str, patch: PatchText) -> Iterator[Notice]:
    promised = [(old.decode(), new.decode()) for old, new in _INDEX.findall(patch.text)]
    fields = repo.git.text("diff-tree", "-r", "-z", "--no-abbrev", before, after).split("\0")[:-1]
    altered = []
    for about, path in zip(fields[::2], fields[1::2], strict=True):
        old_blob, new_blob = about.split()[2:4]
        is_as_promised = new_blob.startswith(tuple(new for _, new in promised))
        is_moved = not new_blob.strip("0") or (not old_blob.strip("0") and _MOVES.search(patch.text))
        is_changed = old_blob != new_blob and old_blob.startswith(tuple(old for old, _ in promised))
        if is_changed and not (is_as_promised or is_moved):
            altered.append(path)
    if altered:
        text = f"{patch.name} does not give the {', '.join(altered[:5])} that its `index` line names."
        yield Notice("altered", f"{text} It was edited, or changed by a mail program.")
    has, counted = len(re.findall(rb"(?m)^diff --git ", patch.text)), difftext.files_counted(patch.text)
    if 0 < has < counted:
        yield Notice("altered", f"{patch.name} has {has} of the {counted} files of its diffstat. It may be cut short.")
