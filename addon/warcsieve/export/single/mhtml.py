"""The MHTML export (RFC 2557): every file as a part of one `multipart/related` message."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterable, Iterator
from email.utils import format_datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from warcsieve import dates
from warcsieve.errors import LimitExceeded
from warcsieve.export.documents.addresses import FinalUrls
from warcsieve.export.documents.rewriting import Rewriter
from warcsieve.export.report import ExportReport, NoteKind
from warcsieve.export.single.drafts import replacing
from warcsieve.export.site import UNREADABLE, File, Site, Unreadable
from warcsieve.export.start_pages import prominence, start_files, title_of
from warcsieve.media import encoding_named, is_page

if TYPE_CHECKING:
    from warcsieve.export.report import Notes

_SENDER = "From: <Saved by warcsieve>"
# Every part is in Base64, which has neither `-` nor `_`, so no body can hold the boundary.
_BOUNDARY = "----=_warcsieve_part"
_BYTES_PER_LINE = 57
_LONGEST_HEADER = 960
_BYTES_PER_WORD = 45
_UNSAFE_IN_URL = re.compile(r"[^!-~]+")
_MEDIA_TYPE = re.compile(r"[-\w.+]{1,127}/[-\w.+]{1,127}", re.A)


def write_mhtml(
    site: Site,
    start: File | None,
    path: Path,
    notes: Notes,
    progress: Callable[[int, int], None] | None,
) -> ExportReport:
    """A browser opens the first part: the page asked for, or else a seed or the top page."""
    pages = (file for file in start_files(site) if is_page(file.type) and not file.is_error)
    root = start or next(pages, None)
    root = root or min(site.files.values(), key=lambda file: (file.is_error, prominence(file)))
    files = chain([root], (file for file in site.files.values() if file != root))
    total = len(site.files)
    report = ExportReport("mhtml", path, path, notes=notes)
    rewriter = Rewriter(site, FinalUrls(site))
    unreadable = set()
    with replacing(path) as message:
        for done, file in enumerate(files, 1):
            try:
                if file is root:
                    message.write(_message_head(site, root))
                message.write(_part_head(file))
                message.writelines(_base64_lines(_content(rewriter, file, notes)))
            except UNREADABLE:
                unreadable.add(file.url)
            report.files += 1
            report.pages += is_page(file.type) and not file.is_error
            if progress:
                progress(done, total)
        if unreadable:
            raise Unreadable(unreadable)
        message.write(f"\r\n--{_BOUNDARY}--\r\n".encode())
        report.size, report.written = message.tell(), report.files
    return report


def _content(rewriter: Rewriter, file: File, notes: Notes) -> Iterable[bytes]:
    try:
        return rewriter.rewritten(file)
    except (LimitExceeded, RecursionError) as error:
        notes.add(NoteKind.UNCHANGED_LINKS, str(error), file.url)
        return rewriter.copied(file)


def _message_head(site: Site, root: File) -> bytes:
    captured = dates.moment_of(site.capture(root).captured_at)
    return _head(
        _SENDER,
        f"Snapshot-Content-Location: {_location(root.url)}",
        f"Subject: {_encoded_words(title_of(site, root) or root.url)}",
        f"Date: {format_datetime(captured)}",
        "MIME-Version: 1.0",
        f'Content-Type: multipart/related;\r\n\ttype="{_type(root)}";\r\n\tboundary="{_BOUNDARY}"',
    )


def _part_head(file: File) -> bytes:
    charset = encoding_named(file.charset)
    return _head(
        f"\r\n--{_BOUNDARY}",
        f"Content-Type: {_type(file)}" + (f"; charset={charset}" if charset else ""),
        "Content-Transfer-Encoding: base64",
        f"Content-Location: {_location(file.url)}",
    )


def _head(*lines: str) -> bytes:
    return "\r\n".join((*lines, "", "")).encode("ascii")


def _type(file: File) -> str:
    return file.type if _MEDIA_TYPE.fullmatch(file.type) else "application/octet-stream"


def _location(url: str) -> str:
    safe = _UNSAFE_IN_URL.sub(lambda found: quote(found[0], errors="replace"), url)
    starts = range(0, len(safe), _LONGEST_HEADER)
    return "\r\n\t".join(safe[start : start + _LONGEST_HEADER] for start in starts)


def _encoded_words(text: str) -> str:
    """RFC 2047. Encoded whatever it holds, so that a title can never begin a header."""
    words, word = [], b""
    for character in " ".join(text.split())[:300]:
        encoded = character.encode(errors="replace")
        if len(word) + len(encoded) > _BYTES_PER_WORD:
            words.append(word)
            word = b""
        word += encoded
    return "\r\n ".join(f"=?utf-8?B?{base64.b64encode(w).decode()}?=" for w in (*words, word))


def _base64_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        data = rest + chunk
        whole = len(data) - len(data) % _BYTES_PER_LINE
        rest = data[whole:]
        yield base64.encodebytes(data[:whole]).replace(b"\n", b"\r\n")
    yield base64.encodebytes(rest).replace(b"\n", b"\r\n")
