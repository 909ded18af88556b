"""Joins a resource that was fetched in ranges, as browsers fetch audio and video."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from warcsieve.archive.model import Capture
from warcsieve.http.messages import ByteRange


class _Piece(NamedTuple):
    first: int
    end: int
    capture: Capture


@dataclass(frozen=True, slots=True)
class Whole:
    """A resource, and what is held of it."""

    size: int | None
    missing: list[tuple[int, int | None]]  # first and last byte; None for an unknown end
    _pieces: list[_Piece]
    _read: Callable[[Capture, int], Iterator[bytes]]

    @property
    def complete(self) -> bool:
        return not self.missing

    @property
    def parts(self) -> list[Capture]:
        return [piece.capture for piece in self._pieces]

    def chunks(self, start: int = 0) -> Iterator[bytes]:
        """The bytes as stored, from `start` to the end or to the first byte that is missing."""
        position = start
        for first, end, capture in self._pieces:
            if first > position:
                return
            if end > position:
                for chunk in self._read(capture, position - first):
                    wanted = chunk[: end - position]
                    position += len(wanted)
                    yield wanted


def join(
    capture: Capture, others: Iterable[Capture], read: Callable[[Capture, int], Iterator[bytes]]
) -> Whole:
    """The version of the resource that `capture` is a part of. `others` share its URL."""
    if capture.status != 206:
        return Whole(capture.size, [], [_Piece(0, capture.size, capture)], read)
    if not (own := ByteRange.parse(capture.content_range)):
        return Whole(None, [(0, None)], [], read)
    found = (_piece(other, own.total) for other in others if _same_version(capture, other))
    pieces: list[_Piece] = []
    missing: list[tuple[int, int | None]] = []
    covered = 0
    for piece in sorted(filter(None, found), key=lambda piece: (piece.first, -piece.end)):
        if piece.end > covered:
            if piece.first > covered:
                missing.append((covered, piece.first - 1))
            pieces.append(piece)
            covered = piece.end
    if own.total is None or covered < own.total:
        missing.append((covered, None if own.total is None else own.total - 1))
    return Whole(own.total, missing, pieces, read)


def _same_version(one: Capture, other: Capture) -> bool:
    if (one.method, one.content_encoding) != (other.method, other.content_encoding):
        return False
    if one.etag and other.etag:
        return one.etag == other.etag
    return one.last_modified == other.last_modified


def _piece(capture: Capture, total: int | None) -> _Piece | None:
    if capture.status == 200 and capture.size == total:
        return _Piece(0, capture.size, capture)
    part = ByteRange.parse(capture.content_range) if capture.status == 206 else None
    if not part or part.total != total:
        return None
    end = min(part.last + 1, part.first + capture.size, part.last + 1 if total is None else total)
    return _Piece(part.first, end, capture) if end > part.first else None
