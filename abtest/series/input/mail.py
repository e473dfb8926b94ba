"""Take mailboxes and messages apart."""

import email
import email.policy
import re
from dataclasses import dataclass
from email.parser import BytesHeaderParser

from abtest.errors import AbtestError

# git does not escape "From " in a commit message, so only a whole postmark starts a message.
_POSTMARK = re.compile(rb"^From \S+ +\w{3} \w{3} [ \d]\d \d\d:\d\d.*\n(?=[\w-]+:)", re.MULTILINE)
_HEADERS = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*)+")


@dataclass(frozen=True)
class Message:
    subject: str
    body: bytes
    attachments: list[tuple[str, bytes]]


def is_mail(data: bytes) -> bool:
    headers = _HEADERS.match(data)
    named = headers and re.search(rb"(?im)^(subject|mime-version):", headers[0])
    return bool(_POSTMARK.match(data) or named)


def messages(name: str, data: bytes) -> list[Message]:
    try:
        return [_message(text) for text in _split(data)]
    except (ValueError, LookupError, AttributeError, TypeError) as error:  # the header parser's, on garbage
        raise AbtestError(f"{name} is a damaged mail: {error}", "Save the patches from it by hand.") from None


def _split(data: bytes) -> list[bytes]:
    """An attached format-patch file has a postmark too, and must be decoded with the mail that holds it."""
    if not _POSTMARK.match(data):
        return [data]
    starts = [found.start() for found in _POSTMARK.finditer(data)]
    texts: list[bytes] = []
    for start, end in zip(starts, [*starts[1:], len(data)], strict=True):
        boundary = texts and BytesHeaderParser().parsebytes(texts[-1]).get_boundary()
        if boundary and f"--{boundary}--".encode(errors="replace") not in texts[-1]:
            texts[-1] += data[start:end]
        else:
            texts.append(data[start:end])
    return texts


def _message(text: bytes) -> Message:
    message = email.message_from_bytes(text, policy=email.policy.default)
    body, attachments = b"", []
    for part in message.walk():
        content = part.get_payload(decode=True)
        if not isinstance(content, bytes) or part.get_content_type() == "text/html":
            continue
        if part.get_filename() or part.get_content_type() != "text/plain":
            attachments.append((part.get_filename() or "attachment", content))
        elif pasted := _POSTMARK.search(content):
            attachments.append(("pasted", content[pasted.start() :]))
        else:
            body += content
    return Message(" ".join(str(message.get("Subject", "")).split()), body, attachments)
