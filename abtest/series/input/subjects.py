"""What a mail's subject says: `[list] Re: [PATCH net v2 1/3] Title`."""

import re
from dataclasses import dataclass

_BRACKETS = re.compile(r"\[([^][]*)\]\s*")
# Not a list's name, such as `proj-patches`.
_PATCH = re.compile(r"(?i)(?<![a-z])(?<!\w-)(patch|rfc)(?![a-uw-z])|rfc[-_]?patch|patchset")
_COUNT = re.compile(r"(?i)(?<![\d./])(\d{1,5})(?:\s?/\s?| of )(\d{1,5})(?![\d/])")
_VERSION = re.compile(r"(?i)(?:^|[^a-z0-9]|patch)v([0-9]{1,9})(?![a-z0-9]|\.\d)")
# Beside a whole version, this is a release that the patch is for, as in `[PATCH v2 v5.15]`.
_MINOR_VERSION = re.compile(r"(?i)(?:^|[^a-z0-9]|patch)v([0-9]{1,9}\.[0-9])(?![a-z0-9]|\.\d)")
_REPLY = re.compile(r"(?i)(?<![a-z])(re|aw|sv|antw|odp|ynt|rif|was|回复|答复|回覆|返信|답장)(\[\d+\])? ?[:\uff1a]")
_FORWARD = re.compile(r"(?i)(?<![a-z])(fwd?|wg):")


@dataclass(frozen=True)
class SubjectLine:
    title: str = ""
    is_reply: bool = False
    is_tagged: bool = False  # as a patch
    number: int | None = None
    total: int | None = None
    version: float | None = None


def parse(text: str) -> SubjectLine:
    text = " ".join(text.split())
    tags = _tags(text)
    if not tags:
        return SubjectLine(text, is_reply=bool(_REPLY.match(_FORWARD.sub("", _BRACKETS.sub("", text)).lstrip())))
    words = " ".join(tag[1] for tag in tags)
    count = _COUNT.search(words)
    number, total = map(int, count.groups()) if count else (None, None)
    is_reply = bool(_REPLY.search(text, 0, tags[0].start()))
    return SubjectLine(text[tags[-1].end() :], is_reply, True, number, total, version_in(words))


def version_in(text: str) -> float | None:
    if found := _VERSION.search(text):
        return int(found[1])
    return float(found[1]) if (found := _MINOR_VERSION.search(text)) else None


def _tags(text: str) -> list[re.Match[str]]:
    """The brackets that speak of the patch. Those after its number belong to the title."""
    tags: list[re.Match[str]] = []
    position, is_leading = 0, True
    for found in _BRACKETS.finditer(text):
        gap, position = text[position : found.start()], found.end()
        if tags and gap:
            break
        is_leading = is_leading and not _FORWARD.sub("", _REPLY.sub("", gap)).strip()
        is_counted = _COUNT.search(found[1])
        if _PATCH.search(found[1]) or ((tags or is_leading) and (is_counted or version_in(found[1]))):
            tags.append(found)
            if is_counted:
                break
    return tags
