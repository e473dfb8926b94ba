"""Files, folders, archives and mail become a list of patch texts."""

import codecs
import re
from dataclasses import replace
from itertools import count
from pathlib import Path, PurePosixPath

from abtest.errors import AbtestError
from abtest.series.input import difftext, mail
from abtest.series.input.patch_text import COVER, PACKED, PatchText, described
from abtest.series.input.subjects import SubjectLine
from abtest.series.input.unpack import Unpacker

_PATCH_NAME = re.compile(rf"\.(patch|diff|eml|mbox|mbx){PACKED}$", re.IGNORECASE)
_MAIL_NAME = re.compile(r"\.(eml|mbox|mbx)|(^|/)(cur|new)/|^\d+\.?$", re.IGNORECASE)
_ARCHIVE_NAME = re.compile(r"\.(tar|tgz|tbz2?|txz|zip|gz|bz2|xz)$", re.IGNORECASE)
_LITTER = re.compile(r"(^|/)(\.|__MACOSX/|#[^/]*#$)|(~|\.(orig|rej|bak|swp))$")
_SCRUBBED = b"attachment was scrubbed"  # by pipermail
_ADVICE = "Write it with `git format-patch` or `git diff --output=FILE`."


class Reader:
    def __init__(self) -> None:
        self.unpacker = Unpacker()
        self.left_out: list[str] = []  # diffs that were seen, and are not among what it returns
        self._replies = count(1)

    def path(self, path: Path) -> list[PatchText]:
        try:
            if path.is_dir():
                return self._folder(path)
            with path.open("rb") as file:
                data = self.unpacker.read(str(path), file)
            if path.name == "series" and not difftext.has_diff(data):
                return self._folder(path.parent)
        except OSError as error:
            raise AbtestError(f"{error.filename} could not be read: {error.strerror}.") from None
        return self.file(path.name, data)

    def file(self, name: str, data: bytes) -> list[PatchText]:
        """A file that is meant to hold patches, whatever its name."""
        found = self._content(name, data)
        if not found and not (re.search(r"(^|\D)0000\D", name) or COVER.search(name)):
            but = "".join(f" but {each}" for each in self.left_out[-1:] if name in each)
            raise AbtestError(f"{name} holds no diff{but}.", _ADVICE)
        return found

    def _folder(self, folder: Path) -> list[PatchText]:
        def contents(pattern: str) -> dict[str, bytes]:
            found = {}
            for path in folder.glob(pattern):
                name = path.relative_to(folder).as_posix()
                if path.is_file() and not _LITTER.search(name):
                    with path.open("rb") as file:
                        found[name] = self.unpacker.read(name, file)
            return found

        files = contents("*")
        found = [] if "series" in files else self._members(files)
        if not found:
            return self._members(contents("**/*"))
        below = sorted(path.relative_to(folder).as_posix() for path in folder.glob("*/*"))
        self.left_out += [f"{name}, in a folder below" for name in below if _is_named_as_patch(name)]
        return found

    def _members(self, files: dict[str, bytes]) -> list[PatchText]:
        """Of a folder, an archive or a mail: notes and other files may lie among the patches."""
        names = sorted((name for name in files if not _LITTER.search(name)), key=natural)
        lists = [name for name in names if PurePosixPath(name).name == "series"]
        if lists:
            return self._quilt(min(lists, key=len), files)
        found = []
        for name in (name for name in names if _PATCH_NAME.search(name)):
            # A reply in a saved thread need not hold a patch.
            found += (self._content if _MAIL_NAME.search(name) else self.file)(name, files[name])
        others = [name for name in names if not _PATCH_NAME.search(name)]
        unnamed = []
        for name in others:
            if mail.is_mail(files[name]) or re.match(rb"diff |Index: |--- |\*\*\* ", files[name]):
                unnamed += self._content(name, files[name])
            elif difftext.has_diff(files[name]):
                self.left_out.append(f"the diff within {name}")
        is_numbered = any(patch.number is not None and not patch.reply for patch in found + unnamed)
        for patch in unnamed:
            if is_numbered and patch.number is None:
                self.left_out.append(f"{patch.name}, which has no number")
            else:
                found.append(patch)
        archives = [name for name in others if _ARCHIVE_NAME.search(name)]
        if found:  # then an archive is the one that these patches came in, or a benchmark's data
            self.left_out += [f"the archive {name}" for name in archives]
        return found or [patch for name in archives for patch in self._content(name, files[name])]

    def _quilt(self, listing: str, files: dict[str, bytes]) -> list[PatchText]:
        found, unlisted = [], set(filter(_is_named_as_patch, files))
        for line in files[listing].decode("utf-8-sig", "surrogateescape").splitlines():
            entry = re.fullmatch(r"\s*(.+?)(?:\s+-p\s*(\d+))?\s*", re.sub(r"(^|\s)#.*", "", line).strip())
            if entry:
                name = str(PurePosixPath(listing).parent / entry[1])
                if name not in files:
                    raise AbtestError(f"{listing} lists {entry[1]}, which is not there.", "Add it, or drop the line.")
                level = int(entry[2]) if entry[2] else None
                found += [replace(patch, level=level, listed=True) for patch in self.file(name, files[name])]
                unlisted.discard(name)
        self.left_out += [f"{name}, which {listing} does not list" for name in sorted(unlisted)]
        return found

    def _content(self, name: str, data: bytes, subject: SubjectLine | None = None) -> list[PatchText]:
        """`subject` is that of the mail to which it is attached."""
        opened = self.unpacker.opened(name, data)
        if isinstance(opened, dict):
            return self._members(opened)
        if opened[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) and b"\n+" in opened.replace(b"\0", b""):
            raise AbtestError(f"{name} is saved as UTF-16.", _ADVICE)
        opened = opened.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
        if b"\n" not in opened.rstrip():  # its lines end in a carriage return alone, as old Macs wrote them
            opened = opened.replace(b"\r", b"\n")
        if not mail.is_mail(opened):
            return [described(name, subject or SubjectLine(), opened)] if difftext.has_diff(opened) else []
        messages = mail.messages(name, opened)
        # A saved mail's file is named by the mail program, which may well count them.
        named = len(messages) == 1 and not _MAIL_NAME.search(name)
        return [patch for message in messages for patch in self._message(name, message, named)]

    def _message(self, name: str, message: mail.Message, named: bool) -> list[PatchText]:
        subject, shown = message.subject, f"{name} ({message.subject.title!r})"
        reply = next(self._replies) if subject.is_reply else None
        found = [
            patch if patch.number is not None or patch.version else replace(patch, reply=reply or patch.reply)
            for patch in self._attached(message)
        ]
        remarks, body = difftext.at_the_separator(message.body)
        if difftext.has_diff(remarks):
            self.left_out.append(f"a diff in the commit message of {shown}")
        if message.has_diff_as_html:
            self.left_out.append(f"the diff in {shown}, which is HTML")
        inline = replace(described(name, subject, body, named), reply=reply)
        if difftext.has_diff(body) and (found or not inline.text):
            self.left_out.append(f"the diff in the text of {shown}")
        if not found and not inline.text and _has_lost_its_diff(message):
            self.left_out.append(f"v{subject.version or 1} of {shown}, whose mail has no diff")
            return []
        if not found and (inline.text or (subject.number is not None and not subject.is_reply)):
            found = [inline]
        return [
            replace(patch, sent=patch.sent or message.sent, sender=patch.sender or message.sender) for patch in found
        ]

    def _attached(self, message: mail.Message) -> list[PatchText]:
        """They take the mail's version, and a lone one its title and number; not those of a patch that it answers."""
        subject, found = SubjectLine() if message.subject.is_reply else message.subject, []
        for name, data in message.attachments:
            patches = self._content(name, data, subject if len(message.attachments) == 1 else None)
            if not patches and re.search(r"(?i)\.(patch|diff)\b", name) and not COVER.search(name):
                self.left_out.append(f"the attachment {name}, in which no diff can be read")
            found += [replace(patch, version=patch.version or subject.version) for patch in patches]
        return found


def _has_lost_its_diff(message: mail.Message) -> bool:
    """Of one that has none. With a number, it may be a cover letter or an empty commit."""
    subject = message.subject
    if not subject.is_tagged or subject.is_reply or subject.number == 0 or message.has_diff_as_html:
        return False
    return _SCRUBBED in message.body or (subject.number is None and message.sent is not None)


def _is_named_as_patch(name: str) -> bool:
    return bool(_PATCH_NAME.search(name)) and not _LITTER.search(name)


def natural(name: str) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,9})", name.lower()))]
