"""Take mailboxes and messages apart."""

import email
import email.policy
import re
import tempfile
from dataclasses import dataclass
from email.message import Message as Part
from email.parser import BytesHeaderParser
from email.utils import mktime_tz, parseaddr, parsedate_tz
from pathlib import Path

from abtest.errors import AbtestError
from abtest.series.git.calls import Git, GitFailed
from abtest.series.input import difftext, subjects
from abtest.series.input.subjects import SubjectLine

# git does not escape "From " in a commit message, so only a whole postmark starts a message. `git mailsplit` would also
# cut a mail at the postmark of an attached patch, and misses Gmail's, which have a zone before the year. Some
# mail programs write the word alone.
_POSTMARK = re.compile(
    rb"^From (\S+( at \S+)? +\w{3} \w{3} [ \d]?\d \d\d:\d\d.*|\r?)\n(?=[\w-]+:)",
    re.MULTILINE,
)
_OF_FORMAT_PATCH = b" Mon Sep 17 00:00:00 2001"
_ESCAPED = re.compile(rb"^>(>*From )", re.MULTILINE)
_HEADERS = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*)+")


@dataclass(frozen=True)
class Message:
    subject: SubjectLine
    body: bytes
    attachments: list[tuple[str, bytes]]
    sent: int | None  # None for what git has written, whose date is its author's
    sender: str | None  # likewise
    has_diff_as_html: bool


def is_mail(data: bytes) -> bool:
    headers = _HEADERS.match(data)
    named = headers and re.search(rb"(?im)^(subject|mime-version):", headers[0])
    return bool(_POSTMARK.match(data) or named)


def messages(name: str, data: bytes) -> list[Message]:
    try:
        return [_message(text) for text in _split(data)]
    # The parser raises these on garbage.
    except (ValueError, LookupError, AttributeError, TypeError, OverflowError, RecursionError, GitFailed) as error:
        raise AbtestError(f"{name} is a damaged mail: {error}", "Save the patches from it by hand.") from None


def _split(data: bytes) -> list[bytes]:
    """An attached format-patch file has a postmark too, and must be decoded with the mail that holds it."""
    if not _POSTMARK.match(data):
        return [data]
    starts = [found.start() for found in _POSTMARK.finditer(data)]
    texts: list[bytes] = []
    for start, end in zip(starts, [*starts[1:], len(data)], strict=True):
        boundary = texts and BytesHeaderParser().parsebytes(texts[-1]).get_boundary()
        closing = f"--{boundary}--".encode(errors="replace")
        if boundary and closing not in texts[-1] and data.find(closing, start) >= 0:  # else that mail was cut short
            texts[-1] += data[start:end]
        else:
            texts.append(data[start:end])
    return [_ESCAPED.sub(rb"\1", text) for text in texts]


def _message(text: bytes) -> Message:
    message = email.message_from_bytes(text, policy=email.policy.default)
    subject, body, attachments, html = subjects.parse(str(message.get("Subject", ""))), b"", [], b""
    for part in _parts(message):
        content = part.get_payload(decode=True)
        if part.get_content_type() == "message/rfc822":
            attachments.append((part.get_filename() or "forwarded", _forwarded(part)))
        elif not isinstance(content, bytes):
            continue
        elif part.get_content_type() == "text/html":
            html += content
        elif part.get_filename() or part.get_content_type() != "text/plain":
            attachments.append((part.get_filename() or "attachment", content))
        elif pasted := _POSTMARK.search(content):
            attachments.append(("pasted", _as_sent(part, content[pasted.start() :])))
            body += content[: pasted.start()]
        else:
            is_remark = subject.is_reply and not re.search(rb"(?m)^Subject:", content)  # it may begin with "[PATCH]"
            inner, content = _as_git_reads(part, content)
            subject, body = inner if inner.is_tagged and not is_remark else subject, body + content
    date = None if _OF_FORMAT_PATCH in text.partition(b"\n")[0] else parsedate_tz(str(message.get("Date", "")))
    is_only_html = b"@@ -" in html and not difftext.has_diff(body)
    sender = parseaddr(dict(message.raw_items()).get("From", "").replace(" at ", "@"))[1].lower() if date else None
    return Message(subject, body, attachments, mktime_tz(date) if date else None, sender, is_only_html)


def _parts(part: Part) -> list[Part]:
    inner = part.get_payload()
    if part.get_content_maintype() != "multipart" or not isinstance(inner, list):
        return [part]
    return [leaf for each in inner if isinstance(each, Part) for leaf in _parts(each)]


def _forwarded(part: Part) -> bytes:
    inner = part.get_payload(0)
    assert isinstance(inner, Part)
    return inner.as_bytes()


def _as_sent(part: Part, pasted: bytes) -> bytes:
    """A pasted patch was wrapped with the mail around it, so its own headers must say so."""
    flowed = _flowed(part)
    return re.sub(rb"(?m)^(?=From:|Subject:)", flowed, pasted, count=1) if flowed else pasted


def _flowed(part: Part) -> bytes:
    """The header for wrapped text, or nothing."""
    if str(part.get_param("format")).lower() != "flowed":
        return b""
    deletes_space = str(part.get_param("delsp")).lower() == "yes"
    return b"Content-Type: text/plain; format=flowed" + b"; delsp=yes" * deletes_space + b"\n"


def _as_git_reads(part: Part, content: bytes) -> tuple[SubjectLine, bytes]:
    """With wrapped lines joined; and the subject that the body gives itself, at its top or below a scissors line."""
    if not (_flowed(part) or re.search(rb"(?m)^(Subject:|\[PATCH)", content)):
        return SubjectLine(), content
    with tempfile.TemporaryDirectory() as folder:
        options = ("-k", "-n", "--scissors", "--quoted-cr=nowarn", "message", "patch")
        about = Git(Path(folder))("mailinfo", *options, stdin=b"Subject: \n" + _flowed(part) + b"\n" + content)
        body = Path(folder, "message").read_bytes() + Path(folder, "patch").read_bytes()
    return subjects.parse(" ".join(re.findall("(?m)^Subject: (.*)", about.decode(errors="replace")))), body
