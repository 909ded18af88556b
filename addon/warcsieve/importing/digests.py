"""Digests in the many spellings that writers use."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

_SIZES = {"md5": 16, "sha1": 20, "sha224": 28, "sha256": 32, "sha384": 48, "sha512": 64}


@dataclass(frozen=True, slots=True)
class Digest:
    algorithm: str
    value: bytes

    @classmethod
    def parse(cls, text: str | None) -> Digest | None:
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
