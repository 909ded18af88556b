"""The proxy's own certificate authority, and the authorities that it trusts at origins."""

import base64
import fcntl
import hashlib
import os
import ssl
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from mitmproxy import certs, options

from warcsieve.errors import UsageError

_NAME = options.CONF_BASENAME
_KEY_BITS = 2048


@dataclass(frozen=True, slots=True)
class Authority:
    """`spki` is the base64 SHA-256 of the public key, by which Chromium can be told to trust it."""

    certificate: Path
    spki: str


def default_folder() -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME", ""))
    return (data if data.is_absolute() else Path.home() / ".local/share") / "warcsieve/ca"


def authority_in(folder: Path) -> Authority:
    """Loads the folder's CA or makes one, in mitmproxy's layout, its key readable by no other."""
    key_file, certificate = folder / f"{_NAME}-ca.pem", folder / f"{_NAME}-ca-cert.pem"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Two proxies may start at once.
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
        finally:
            os.close(lock)
    except OSError as error:
        raise UsageError(f"cannot keep the proxy's CA in {folder}: {error.strerror}") from None
    except ValueError:
        raise UsageError(f"{key_file}: expected a CA's key and certificate in PEM") from None
    key = ca.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return Authority(certificate.resolve(), base64.b64encode(hashlib.sha256(key).digest()).decode())


def trusted_certificates(extra: Path | None) -> bytes | None:
    """The system's authorities and `extra`, as in a direct crawl. None if there are neither."""
    system = ssl.get_default_verify_paths().cafile
    files = [Path(system)] if system else []
    if extra:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(extra)
        except ssl.SSLError:
            raise UsageError(f"{extra}: expected certificates in PEM") from None
        except OSError as error:
            raise UsageError(f"cannot read {extra}: {error.strerror}") from None
        files.append(extra)
    return b"\n".join(file.read_bytes() for file in files) or None
