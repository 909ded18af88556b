"""Text under scan, and the way from its offsets back to the document's bytes.

Scanners read UTF-8. Whatever stands between them and the document (a legacy encoding, character
references, CSS or JavaScript escapes) is undone by a layer that remembers where it changed lengths.
"""

import re
from array import array
from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple

from warcsieve.media import to_text


class Escapes(NamedTuple):
    """The escapes of one syntax, which all begin with `lead`."""

    lead: bytes
    pattern: re.Pattern[bytes]
    meaning: Callable[[re.Match[bytes]], bytes]

    def undo(self, text: bytes) -> bytes:
        return self.pattern.sub(self.meaning, text) if self.lead in text else text


class SourceText:
    __slots__ = ("_inner", "_outer", "_parent", "_shift", "_width", "context", "depth", "text")

    def __init__(
        self, text: bytes, context: str = "", parent: "SourceText | None" = None, shift: int = 0
    ) -> None:
        self.text = text
        self.context = context
        self.depth: int = parent.depth + 1 if parent else 0
        self._parent = parent
        self._shift = shift
        self._width = 1
        # Offsets that correspond, in this text and in the text that it was made from.
        self._inner: array[int] | None = None
        self._outer: array[int] | None = None

    @classmethod
    def of_document(cls, body: bytes, encoding: str) -> "SourceText":
        source = cls(body)
        wide = encoding.startswith("utf-16")
        if encoding == "utf-8" or (not wide and body.isascii() and b"\x1b" not in body):
            return source
        runs = re.compile(_NON_ASCII_RUNS.get(encoding, rb"([\x80-\xff]++)"), re.S)
        source._width = 2 if wide else 1
        source._rewrite(
            runs,
            lambda found: to_text(found[1], encoding).encode(),
            (lambda run: to_text(run, encoding).encode()) if wide else bytes,
            group=1,
        )
        return source

    @property
    def is_document(self) -> bool:
        """Whether offsets in this text are offsets in the document."""
        return self._parent is None and self._inner is None

    def part(
        self, start: int, end: int, syntax: str = "", escapes: Escapes | None = None
    ) -> "SourceText":
        """A stretch of this text, as the syntax that it is written in reads it."""
        part = SourceText(self.text[start:end], self.context + syntax, self, start)
        if escapes and escapes.lead in part.text:
            part._rewrite(escapes.pattern, escapes.meaning)
        return part

    def locate(self, offset: int) -> int:
        """The offset in the document of an offset in this text."""
        if self._inner is not None and self._outer is not None:
            index = bisect_right(self._inner, offset) - 1
            plain = (offset - self._inner[index]) * self._width if index % 2 == 0 else 0
            offset = self._outer[index] + plain
        return self._parent.locate(offset + self._shift) if self._parent else offset

    def _rewrite(
        self,
        pattern: re.Pattern[bytes],
        meaning: Callable[[re.Match[bytes]], bytes],
        plain: Callable[[bytes], bytes] = bytes,
        group: int = 0,
    ) -> None:
        """Replace each match. Even entries of the offset tables begin the plain stretches."""
        old, new, done = self.text, bytearray(), 0
        inner, outer = array("I", [0]), array("I", [0])
        for found in pattern.finditer(old):
            start, end = found.span(group)
            new += plain(old[done:start])
            inner.append(len(new))
            new += meaning(found)
            inner.append(len(new))
            outer.extend((start, end))
            done = end
        self.text, self._inner, self._outer = bytes(new), inner, outer
        self.text += plain(old[done:])


def _wide_runs(ascii_unit: bytes) -> bytes:
    return rb"(?:%s)*+((?:(?!%s)..)*+.?\Z|(?:(?!%s)..)++)" % ((ascii_unit,) * 3)


# Group 1 is a run of characters that are not ASCII, though some of their bytes may look it.
_DOUBLE_BYTE = rb"((?:[\x81-\xfe][\x40-\x7e\x80-\xfe]|[\x80-\xff])++)"
_GB18030 = rb"((?:[\x81-\xfe](?:[0-9][\x81-\xfe][0-9]|[\x40-\x7e\x80-\xfe])|[\x80-\xff])++)"
_NON_ASCII_RUNS = {
    "shift_jis": rb"((?:[\x81-\x9f\xe0-\xfc][\x40-\x7e\x80-\xfc]|[\x80-\xff])++)",
    "big5": _DOUBLE_BYTE,
    "euc-kr": _DOUBLE_BYTE,
    "gbk": _GB18030,
    "gb18030": _GB18030,
    "iso-2022-jp": rb"((?:\x1b(?:\$[@B]|\(I)[^\x1b]*+)++(?:\x1b\([BJ])?|\x1b\([BJ]|[\x80-\xff]++)",
    "utf-16le": _wide_runs(rb"[\0-\x7f]\0"),
    "utf-16be": _wide_runs(rb"\0[\0-\x7f]"),
}


def character(code: int) -> bytes:
    """A numeric escape's character. Those that cannot exist become U+FFFD."""
    possible = 0 < code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF
    return chr(code if possible else 0xFFFD).encode()


def as_text(text: bytes) -> str:
    return text.decode("utf-8", "replace")
