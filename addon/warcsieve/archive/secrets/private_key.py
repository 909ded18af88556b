"""The user's own key. It lets an archive tell secrets apart, or carry one, and not give it away."""

import base64
import contextlib
import hashlib
import hmac
import os
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from warcsieve import private

_FILE = "secrets.key"
_KEY_BYTES = 32

# Set where a worker crawls for someone else, whose archive must spell each secret in one way.
borrowed: ContextVar[bytes | None] = ContextVar("borrowed_key", default=None)


def signature(value: bytes) -> str:
    return hmac.new(current(), value, hashlib.sha256).hexdigest()


def seal(text: str) -> str:
    """Encrypts. The same text always gives the same result, so that it can be looked up."""
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

    sealed = AESSIV(_cipher_key()).encrypt(text.encode(errors="surrogatepass"), None)
    return base64.urlsafe_b64encode(sealed).decode()


def unseal(sealed: str) -> str | None:
    """None for what another key sealed."""
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

    try:
        plain = AESSIV(_cipher_key()).decrypt(base64.urlsafe_b64decode(sealed), None)
    except (InvalidTag, ValueError):
        return None
    return plain.decode(errors="surrogatepass")


def _cipher_key() -> bytes:
    return hashlib.sha512(current()).digest()


def current() -> bytes:
    return borrowed.get() or _key_at(private.data_folder(_FILE))


@cache
def _key_at(path: Path) -> bytes:
    """Without a folder to keep it in, the key lasts as long as the process."""
    fresh = os.urandom(_KEY_BYTES)
    with contextlib.suppress(OSError):
        if not path.exists():
            import tempfile

            with tempfile.NamedTemporaryFile(dir=private.make_folder(), buffering=0) as draft:
                draft.write(fresh)
                os.fsync(draft.fileno())
                os.link(draft.name, path)  # Of two processes, the first one wins.
    with contextlib.suppress(OSError):
        if len(kept := path.read_bytes()) == _KEY_BYTES:
            return kept
    return fresh
