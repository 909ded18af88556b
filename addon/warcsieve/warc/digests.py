"""WARC digests: written as SHA-1 in Base32, which every tool reads, and read in any spelling."""

import base64
import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

_SIZES = {"md5": 16, "sha1": 20, "sha224": 28, "sha256": 32, "sha384": 48, "sha512": 64}


def labelled(sha1: bytes) -> str:
    return "sha1:" + base64.b32encode(sha1).decode()


def digest_of(chunks: Iterable[bytes]) -> str:
    return labelled(_hash("sha1", chunks))


def _hash(algorithm: str, chunks: Iterable[bytes]) -> bytes:
    state = hashlib.new(algorithm, usedforsecurity=False)
    for chunk in chunks:
        state.update(chunk)
    return state.digest()


@dataclass(frozen=True, slots=True)
class Digest:
    algorithm: str
    value: bytes

    @classmethod
    def parse(cls, text: str | None) -> Self | None:
        """Reads hex, Base32 or Base64. None if the text is absent or means nothing to us."""
        label, _, code = (text or "").strip().rpartition(":")
        algorithm = label.lower().replace("-", "") or "sha1"
        code = code.rstrip("=")
        for decode in (bytes.fromhex, _from_base32, _from_base64):
            with suppress(ValueError):
                if len(value := decode(code)) == _SIZES.get(algorithm):
                    return cls(algorithm, value)
        return None

    def __str__(self) -> str:
        """The spelling of our own index, for SHA-1."""
        return f"{self.algorithm}:{base64.b32encode(self.value).decode()}"

    def matches(self, chunks: Iterable[bytes]) -> bool:
        return _hash(self.algorithm, chunks) == self.value

    @property
    def of_nothing(self) -> bool:
        return self.matches(())


def _from_base32(code: str) -> bytes:
    return base64.b32decode(code + "=" * (-len(code) % 8), casefold=True)


def _from_base64(code: str) -> bytes:
    return base64.urlsafe_b64decode(code + "=" * (-len(code) % 4))
