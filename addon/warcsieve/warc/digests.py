"""WARC digests: written as SHA-1 in Base32, which every tool reads, and read in any spelling."""

import base64
import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

_SIZES = {"md5": 16, "sha1": 20, "sha224": 28, "sha256": 32, "sha384": 48, "sha512": 64}
_BASE32 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".ljust(256)
# Each step halves the runs of digits and moves them apart, until every five bits have a byte.
_SPREADING = [
    (sum((2 ** (5 * digits) - 1) << at for at in range(0, 256, 16 * digits)), 3 * digits)
    for digits in (16, 8, 4, 2, 1)
]


def labelled(sha1: bytes) -> str:
    """`base64` works in a Python loop, and takes longer than hashing a small page does."""
    number = int.from_bytes(sha1)
    for lower_halves, gap in _SPREADING:
        lower = number & lower_halves
        number = (number ^ lower) << gap | lower
    return "sha1:" + number.to_bytes(32).translate(_BASE32).decode()


def digest_of(chunks: Iterable[bytes]) -> str:
    state = hashlib.sha1(usedforsecurity=False)
    for chunk in chunks:
        state.update(chunk)
    return labelled(state.digest())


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
        state = hashlib.new(self.algorithm, usedforsecurity=False)
        for chunk in chunks:
            state.update(chunk)
        return state.digest() == self.value

    @property
    def of_nothing(self) -> bool:
        return self.matches(())


def _from_base32(code: str) -> bytes:
    return base64.b32decode(code + "=" * (-len(code) % 8), casefold=True)


def _from_base64(code: str) -> bytes:
    return base64.urlsafe_b64decode(code + "=" * (-len(code) % 4))
