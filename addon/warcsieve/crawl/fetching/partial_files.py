"""Keeps what has come of a download, so that a later attempt asks only for the rest.

Bytes are joined only if a strong validator and the total size show them to be of the same file
(RFC 9110, 13.1.5). Anything else starts the download again.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from warcsieve.http.cookies import http_date
from warcsieve.http.errors import FetchError
from warcsieve.http.messages import ByteRange, Headers, Request, Response
from warcsieve.limits import KIB, MIB

FOLDER = "partial"
_KEPT_SECONDS = 30 * 86400
# Less than this is written only if the transfer is cut, so small files cost nothing.
_UNWRITTEN_BYTES = 64 * KIB
# What a 206 may leave out. No other field is kept, since it might hold a secret.
_DESCRIBING = frozenset(
    {
        *(b"content-type", b"content-length", b"content-encoding", b"content-language"),
        *(b"content-disposition", b"etag", b"last-modified"),
    }
)
_OF_THE_RANGE = ("content-range", "transfer-encoding", "content-md5", "content-digest")


class CutDownload(FetchError):
    """The first `kept` bytes are safe."""

    def __init__(self, error: FetchError, kept: int) -> None:
        super().__init__(error.reason, transient=error.transient)
        self.kept = kept


class PartialFiles:
    """The folder of unfinished downloads. Those that no run has touched for long are deleted."""

    def __init__(self, archive: Path) -> None:
        self._folder = archive / FOLDER
        self._in_use: dict[str, PartialFile] = {}
        self._may_hold_any = self._folder.exists()
        with contextlib.suppress(OSError):
            for path in self._folder.iterdir():
                if time.time() - path.lstat().st_mtime > _KEPT_SECONDS:
                    path.unlink()
            self._folder.rmdir()

    def take_up(self, request: Request) -> PartialFile:
        """For one attempt, after which it must be put down."""
        if request.url in self._in_use or "range" in request.headers.by_name:
            return PartialFile()
        part = self._in_use[request.url] = PartialFile(self._folder, request.url)
        if self._may_hold_any:
            part.load()
        return part

    def put_down(self, request: Request, part: PartialFile) -> None:
        """Keeps what has come, unless that was discarded."""
        if self._in_use.get(request.url) is part:
            del self._in_use[request.url]
            part.close()
            self._may_hold_any |= part.size > 0


class PartialFile:
    """One line of JSON for the head, then `size` bytes as they were sent.

    Without a folder it keeps nothing. `received` counts the bytes of this attempt in any case.
    """

    def __init__(self, folder: Path | None = None, url: str = "") -> None:
        self.size = 0
        self.received = 0
        self._folder = folder
        self._url = url
        self._head: Response | None = None
        self._file: BinaryIO | None = None
        self._unwritten: list[bytes] = []
        self._is_continued = False

    def load(self) -> None:
        try:
            self._file = open(self._path(), "r+b", opener=_open_private)  # noqa: SIM115
            line = self._file.readline(64 * KIB)
            fields = ((n.encode("latin-1"), v.encode("latin-1")) for n, v in json.loads(line))
            self._head = Response(200, b"OK", Headers(tuple(fields)))
            self.size = self._file.seek(0, os.SEEK_END) - len(line)
        except (OSError, ValueError, TypeError, AttributeError):
            self.discard()
        total = self._head and self._head.content_length
        if not self.size or (total and self.size >= total):
            self.discard()

    def asking_for_rest(self, request: Request) -> Request:
        if not (self._head and (validator := _validator_of(self._head))):
            return request
        self._is_continued = True
        headers = request.headers.without("if-none-match", "if-modified-since")
        headers = headers.replacing("Range", f"bytes={self.size}-").replacing("If-Range", validator)
        return replace(request, headers=headers)

    def is_answered_in_part(self, response: Response) -> bool:
        return self._is_continued and response.status in (206, 416)

    def start(self, response: Response) -> None:
        """Begins anew with a whole reply, which is kept only if it could be continued."""
        self.discard()
        if self._folder and _can_continue(response):
            headers = Headers(tuple(f for f in response.headers if f[0].lower() in _DESCRIBING))
            if response.content_length is None:
                headers = headers.without("content-length")
            self._head = Response(200, b"OK", headers)

    def whole_head(self, response: Response) -> Response:
        """The head of the joined file. Raises FetchError if the reply is not its rest."""
        assert self._head
        assert self._file
        part = ByteRange.parse(response.headers.get("content-range"))
        total = self._head.content_length or (part and part.total)
        fits = part and total and part.first <= self.size and part.total == total
        if not (part and fits and _is_same_file(self._head, response)):
            self.discard()
            raise FetchError("the rest of a cut download did not fit its start")
        self._file.truncate(self._file.seek(part.first - self.size, os.SEEK_END))
        self.size = part.first
        rest = (
            f for f in response.headers.without(*_OF_THE_RANGE) if f[0].lower() not in _DESCRIBING
        )
        headers = Headers((*rest, *self._head.headers)).replacing("Content-Length", str(total))
        return Response(200, b"OK", headers, response.protocol)

    def add(self, piece: bytes) -> None:
        self.received += len(piece)
        if self._head:
            self.size += len(piece)
            self._unwritten.append(piece)
            if self._file or self.size > _UNWRITTEN_BYTES:
                self._write()

    def chunks(self) -> Iterator[bytes]:
        if file := self._file:
            file.seek(-self.size, os.SEEK_END)
            yield from iter(lambda: file.read(MIB), b"")

    def discard(self) -> None:
        file, self._file = self._file, None
        self._head, self._unwritten, self.size = None, [], 0
        if file:
            with contextlib.suppress(OSError):
                self._path().unlink()
                self._path().parent.rmdir()
            with contextlib.suppress(OSError):
                file.close()

    def close(self) -> None:
        if self._unwritten:
            self._write()
        if self._file:
            self._file.close()

    def _write(self) -> None:
        assert self._head
        try:
            if not self._file:
                self._path().parent.mkdir(0o700, exist_ok=True)
                self._file = open(self._path(), "w+b", opener=_open_private)  # noqa: SIM115
                fields = [(n.decode("latin-1"), v.decode("latin-1")) for n, v in self._head.headers]
                self._file.write(json.dumps(fields).encode() + b"\n")
            self._file.writelines(self._unwritten)
            self._file.flush()
            self._unwritten.clear()
        except OSError:
            self.discard()  # The archive's own writes will tell of a full disk.

    def _path(self) -> Path:
        assert self._folder
        return self._folder / hashlib.sha256(self._url.encode()).hexdigest()


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)


def _strong_tag(response: Response) -> str | None:
    tag = response.headers.get("etag")
    return tag if tag and not tag.startswith("W/") else None


def _validator_of(response: Response) -> str | None:
    validator = _strong_tag(response) or response.headers.get("last-modified")
    return validator if validator and validator.isprintable() else None


def _can_continue(response: Response) -> bool:
    headers = response.headers
    if response.status != 200 or headers.get("accept-ranges") == "none":
        return False
    if headers.get("content-encoding"):
        # What is compressed on the fly may come out differently each time.
        return bool(_strong_tag(response) and response.content_length)
    if _strong_tag(response):
        return True
    # A date vouches for the bytes only if the file could not change again in that same second.
    modified = http_date(headers.get("last-modified") or "")
    return bool(modified and modified < (http_date(headers.get("date") or "") or time.time() - 60))


def _is_same_file(start: Response, rest: Response) -> bool:
    """Some servers send a range without looking at If-Range."""
    had, has = start.headers.get, rest.headers.get
    if rest.status != 206 or (_strong_tag(start) and not (has("etag") or has("last-modified"))):
        return False
    names = ("etag", "last-modified", "content-encoding")
    return all(has(name) in (None, had(name)) for name in names)
