"""A cluster's certificates: an authority of its own, and one that every member shows to every other."""

import datetime
import os
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from abtest.cluster.access import AUTHORITY, CERTIFICATE, KEY
from abtest.errors import AbtestError

_LIFE = datetime.timedelta(days=10 * 365)
_USES = (
    "digital_signature content_commitment key_encipherment data_encipherment key_agreement key_cert_sign crl_sign "
    "encipher_only decipher_only"
)


def write(folder: Path) -> None:
    """The authority's key is not kept, so nobody can be let in later but by a copy of this folder."""
    if any((folder / name).exists() for name in (AUTHORITY, CERTIFICATE, KEY)):
        raise AbtestError(
            f"{folder} has certificates already.", "Remove it first, which shuts out all who have a copy."
        )
    authority, member = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    pem = serialization.Encoding.PEM
    contents = {
        AUTHORITY: _signed(authority, authority).public_bytes(pem),
        CERTIFICATE: _signed(member, authority).public_bytes(pem),
        KEY: member.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
    }
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, content in contents.items():
        with open(os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content)


def _signed(key: ec.EllipticCurvePrivateKey, authority: ec.EllipticCurvePrivateKey) -> x509.Certificate:
    is_authority, now = key is authority, datetime.datetime.now(datetime.UTC)
    uses = dict.fromkeys(_USES.split(), False) | {"digital_signature": True, "key_cert_sign": is_authority}
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string("CN=abtest authority" if is_authority else "CN=abtest member"))
        .issuer_name(x509.Name.from_rfc4514_string("CN=abtest authority"))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))  # hosts' clocks differ
        .not_valid_after(now + _LIFE)
        .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
        .add_extension(x509.KeyUsage(**uses), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.public_key()), critical=False)
        .sign(authority, hashes.SHA256())
    )
