"""One patch as it arrived, and what its file's name and its subject say of its place in a series."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from abtest.series.input import difftext, subjects
from abtest.series.input.subjects import SubjectLine

PACKED = r"(\.(gz|bz2|xz|txt))*"
COVER = re.compile(r"(?i)(?<![a-z])cover(letter)?(?![a-z])")
# Six digits or more are a date or a commit.
_LEADING_NUMBER = re.compile(r"(?i)(?:v\d+[-_. ]+|.*?[-_ ](?=0\d{3}[-_ ]))?(\d{1,4})(?![\da-z]|-\d\d-\d\d)")


@dataclass(frozen=True)
class PatchText:
    name: str
    title: str
    text: bytes  # empty for a cover letter or an empty commit
    number: int | None = None
    total: int | None = None
    version: float | None = None
    base: str | None = None
    level: int | None = None  # quilt's -p
    listed: bool = False  # its place was given by a quilt series file
    prerequisites: tuple[str, ...] = ()  # patch ids
    sent: int | None = None  # the time of its mail
    sender: str | None = None  # of its mail
    reply: int | None = None  # which reply it is a remark in, having no place of its own in a series

    @property
    def shown(self) -> str:
        return f"{self.name} ({self.title!r})"


def described(name: str, subject: SubjectLine, text: bytes, named: bool = True) -> PatchText:
    """`named`: the file's name speaks of this patch alone."""
    path = PurePosixPath(name)
    stem = re.sub(rf"(?i)(\.(patch|diff))?{PACKED}$", "", path.name)
    leading = _LEADING_NUMBER.match(stem) if named else None
    prefix = re.match(r"(?i)v\d+[-_. ]", stem)
    versions = [
        subjects.version_in(prefix[0]) if prefix and named else None,
        subject.version,
        # Further on in the name of a numbered patch, "v2" is a word of its title.
        subjects.version_in(stem[: leading.start(1)] if leading else stem) if named else None,
        subjects.version_in(path.parent.name) if named else None,
    ]
    base = re.search(rb"^base-commit: ([0-9a-f]{7,64})\s*$", text, re.MULTILINE)
    prerequisites = re.findall(rb"^prerequisite-patch-id: ([0-9a-f]{40,64})\s*$", text, re.MULTILINE)
    number = subject.number if subject.number is not None else int(leading[1]) if leading else None
    is_cover = number == 0 and (subject.number == 0 or COVER.search(stem))  # its interdiff is no patch
    return PatchText(
        name=name,
        title=subject.title or stem,
        text=difftext.normalised(text) if difftext.has_diff(text) and not is_cover else b"",
        number=number,
        total=subject.total,
        version=next((version for version in versions if version is not None), None),
        base=base[1].decode() if base else None,
        prerequisites=tuple(each.decode() for each in prerequisites),
    )
