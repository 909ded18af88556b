"""The proxy's own certificate authority."""

import base64
import hashlib
import math
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from mitmproxy import certs, options

from warcsieve import locking, private
from warcsieve.errors import UsageError

_NAME = options.CONF_BASENAME
_KEY_BITS = 2048


@dataclass(frozen=True, slots=True)
class Authority:
    """`spki` is the base64 SHA-256 of the public key, by which Chromium can be told to trust it."""

    certificate: Path
    spki: str


def default_folder() -> Path:
    return private.data_folder("ca")


def authority_in(folder: Path) -> Authority:
    """Loads the folder's CA or makes one, in mitmproxy's layout, its key readable by no other."""
    key_file, certificate = folder / f"{_NAME}-ca.pem", folder / f"{_NAME}-ca-cert.pem"
    try:
        if folder == default_folder():
            private.make_folder("ca")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locking.opened(folder) as descriptor:
            locking.lock_if_supported(descriptor, math.inf)  # Two proxies may start at once.
            if not key_file.exists():
                certs.CertStore.create_store(folder, _NAME, _KEY_BITS, "warcsieve", "warcsieve CA")
            for secret in (key_file, key_file.with_suffix(".p12")):
                if secret.exists() and secret.stat().st_mode & 0o077:
                    secret.chmod(0o600)
            pem = key_file.read_bytes()
            if b"PRIVATE KEY" not in pem:
                raise ValueError("no key")
            ca = x509.load_pem_x509_certificates(pem)[0]
            if not certificate.exists():
                certificate.write_bytes(ca.public_bytes(Encoding.PEM))
    except OSError as error:
        raise UsageError(f"cannot keep the proxy's CA in {folder}: {error.strerror}") from None
    except ValueError:
        raise UsageError(f"{key_file}: expected a CA's key and certificate in PEM") from None
    key = ca.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return Authority(certificate.resolve(), base64.b64encode(hashlib.sha256(key).digest()).decode())
