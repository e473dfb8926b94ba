"""Take mailboxes and messages apart."""

import email
import email.policy
import re
from dataclasses import dataclass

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
        return [_message(text) for text in _POSTMARK.split(data) if text.strip()]
    except (ValueError, LookupError, AttributeError, TypeError) as error:  # the header parser's, on garbage
        raise AbtestError(f"{name} is a damaged mail: {error}", "Save the patches from it by hand.") from None


def _message(text: bytes) -> Message:
    message = email.message_from_bytes(text, policy=email.policy.default)
    body, attachments = b"", []
    for part in message.walk():
        content = part.get_payload(decode=True)
        if not isinstance(content, bytes) or part.get_content_type() == "text/html":
            continue
        if part.get_filename() or part.get_content_type() != "text/plain":
            attachments.append((part.get_filename() or "attachment", content))
        else:
            body += content
    return Message(" ".join(str(message.get("Subject", "")).split()), body, attachments)
