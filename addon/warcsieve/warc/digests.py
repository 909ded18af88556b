"""WARC digests: SHA-1 in Base32, the one form that every WARC tool reads."""

import base64
import hashlib
from collections.abc import Iterable


def labelled(sha1: bytes) -> str:
    return "sha1:" + base64.b32encode(sha1).decode()


def digest_of(chunks: Iterable[bytes]) -> str:
    sha1 = hashlib.sha1(usedforsecurity=False)
    for chunk in chunks:
        sha1.update(chunk)
    return labelled(sha1.digest())
