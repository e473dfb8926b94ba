"""How to reach a scheduler, and whether that is safe. Whoever reaches one can run code on its workers."""

import ipaddress
import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from abtest import places
from abtest.errors import AbtestError
from abtest.planning.request import Request

AUTHORITY, CERTIFICATE, KEY = "authority.pem", "member.pem", "member.key"
RISKY_FLAG = "--let-anyone-run-code"
_ADDRESS = re.compile(r"(?:(tcp|tls)://)?(\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::(\d{1,5}))?/?")
_USUAL_PORT = 8786


@dataclass(frozen=True)
class Access:
    protocol: str
    host: str
    port: int
    certificates: Path | None = None
    client: Any = None  # the user's own, which is connected already
    may_be_plain: bool = False  # if the scheduler has no TLS, it is reached without

    @property
    def address(self) -> str:
        """By which it can be reached again."""
        protocol = "tcp" if self.may_be_plain else self.protocol
        return str(self.client.scheduler.address) if self.client else f"{protocol}://{self.host}:{self.port}"

    def ways(self) -> list["Access"]:
        """To try in turn."""
        plain = replace(self, protocol="tcp", certificates=None, may_be_plain=False)
        return [replace(self, may_be_plain=False), plain] if self.may_be_plain else [self]

    @property
    def is_loopback(self) -> bool:
        """By its text. What a name stands for can change."""
        try:
            return ipaddress.ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return self.host == "localhost"

    def security(self) -> Any:
        if self.certificates is None:
            return None
        from distributed import Security

        own = {"cert": str(self.certificates / CERTIFICATE), "key": str(self.certificates / KEY)}
        files = {f"tls_{role}_{part}": own[part] for role in ("client", "scheduler", "worker") for part in own}
        return Security(require_encryption=True, tls_ca_file=str(self.certificates / AUTHORITY), **files)


def require_dask() -> None:
    if not (find_spec("distributed") and find_spec("cryptography")):
        raise AbtestError(
            "A cluster needs Dask, which is not installed.", "In abtest's clone: pip install '.[cluster]'."
        )


def of(request: Request, stored: str | None = None, serves: bool = False) -> Access | None:
    """`stored` is the address with which an experiment began. A scheduler or a worker `serves`."""
    cluster = stored if request.cluster is None else request.cluster
    if cluster is None:
        return None
    require_dask()
    client = None if isinstance(cluster, str) else cluster
    text = str(client.scheduler.address if client else cluster).strip()
    if client and text.startswith("inproc://"):
        return Access("inproc", "localhost", 0, client=client)
    found = _ADDRESS.fullmatch(text)
    if found is None or int(found[3] or 0) > 65535:
        raise AbtestError(
            f"{text!r} is not a scheduler's address.", "Write it as tcp://127.0.0.1:8786 or tls://HOST:8786."
        )
    protocol = found[1] or ("tls" if request.tls else "tcp")
    access = Access(protocol, found[2], int(found[3] or _USUAL_PORT), None, client)
    if access.is_loopback and not (client or request.tls or (request.insecure and protocol == "tcp")):
        # Every account of a host can reach loopback. A client may still find a plain `dask scheduler` there.
        may_be_plain = protocol == "tcp" and not serves
        return replace(access, protocol="tls", certificates=_own_certificates(), may_be_plain=may_be_plain)
    access = replace(access, certificates=None if client else _certificates(request, protocol))
    if protocol != "tls" and not access.is_loopback and not request.insecure:
        raise AbtestError(
            f"{access.address} is not on loopback and has no TLS, so whoever reaches it can run code on its workers.",
            f"Run `abtest cluster init`, and write the address with tls://. Or accept that with {RISKY_FLAG}.",
        )
    return access


def _own_certificates() -> Path:
    """Those of `cluster init`, or else this account's own, which are made when they are first needed."""
    from abtest.cluster import certificates

    if (places.certificates() / KEY).is_file():
        return places.certificates()
    folder = places.loopback_certificates()
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as passing, suppress(OSError):
            certificates.write(Path(passing, "new"))
            Path(passing, "new").rename(folder)  # of several that start at once, only one succeeds
    return folder


def _certificates(request: Request, protocol: str) -> Path | None:
    if protocol != "tls":
        if request.tls:
            raise AbtestError("--tls was given with an address that has no TLS.", "Write the address with tls://.")
        return None
    folder = Path(request.tls or places.certificates())
    for name in (name for name in (AUTHORITY, CERTIFICATE, KEY) if not (folder / name).is_file()):
        raise AbtestError(
            f"{folder} has no {name}, and a tls:// address needs the cluster's certificates.",
            "Copy the folder that `abtest cluster init` wrote to there, or name it with --tls.",
        )
    return folder
