"""WACZ 1.1.1: one ZIP file with a WARC, its index, a list of pages and a manifest."""

from __future__ import annotations

import hashlib
import json
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve import dates, limits
from warcsieve.archive.secrets.redaction import request_digest
from warcsieve.archive.side_files.scratch_map import ScratchMap
from warcsieve.export.single.cdxj import ExportTotals, index_line, sorted_lines
from warcsieve.export.single.drafts import replacing
from warcsieve.search.pages import read_page
from warcsieve.version import VERSION
from warcsieve.warc.record_reader import open_record
from warcsieve.warc.record_writer import RecordWriter, new_mark
from warcsieve.warc.records import Exchange
from warcsieve.warc.spool import Spool

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture

_WARC = "data.warc.gz"
_PAGES_HEADER = {"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}
_TITLE_WITHIN = 32 * limits.KIB

type _Append = Callable[[bytes], None]


def write_wacz(archive: Archive, path: Path, captures: Iterable[Capture]) -> ExportTotals:
    with ExitStack() as stack:
        file = stack.enter_context(replacing(path))
        maps = [stack.enter_context(closing(ScratchMap())) for _ in range(3)]
        contents = _Contents(archive, *maps)
        with zipfile.ZipFile(file, "w") as package:
            resources = [
                _add_written(package, f"archive/{_WARC}", partial(contents.write_warc, captures)),
                _add(package, "indexes/index.cdxj", contents.index()),
                _add(package, "pages/pages.jsonl", contents.pages()),
            ]
            manifest = {
                "profile": "data-package",
                "wacz_version": "1.1.1",
                "title": path.stem,
                "created": dates.now(),
                "software": f"warcsieve {VERSION}",
                "resources": resources,
            }
            added = _add(package, "datapackage.json", [json.dumps(manifest, indent=2).encode()])
            digest = {"path": added["path"], "hash": added["hash"]}
            _add(package, "datapackage-digest.json", [json.dumps(digest, indent=2).encode()])
        return ExportTotals(contents.capture_count, contents.page_count, file.tell())


def _add(package: zipfile.ZipFile, name: str, chunks: Iterable[bytes]) -> dict[str, object]:
    def write(append: _Append) -> None:
        for chunk in chunks:
            append(chunk)

    return _add_written(package, name, write)


def _add_written(
    package: zipfile.ZipFile, name: str, write: Callable[[_Append], None]
) -> dict[str, object]:
    member = zipfile.ZipInfo(name, time.gmtime()[:6])
    member.external_attr = 0o100644 << 16
    # Readers fetch single records by range, so the WARC must be stored as it is.
    is_warc = name.endswith(_WARC)
    member.compress_type = zipfile.ZIP_STORED if is_warc else zipfile.ZIP_DEFLATED
    sha256 = hashlib.sha256()
    with package.open(member, "w", force_zip64=is_warc) as content:

        def append(chunk: bytes) -> None:
            sha256.update(chunk)
            content.write(chunk)

        write(append)
    facts = {"hash": f"sha256:{sha256.hexdigest()}", "bytes": member.file_size}
    return {"name": name.rpartition("/")[2], "path": name, "type": "file", **facts}


class _Contents:
    """Records are written anew, since a selection may hold a revisit without its original."""

    def __init__(
        self, archive: Archive, originals: ScratchMap, lines: ScratchMap, pages: ScratchMap
    ) -> None:
        self._archive = archive
        self._originals = originals
        self._lines = lines
        self._pages = pages
        self.capture_count = self.page_count = 0

    def write_warc(self, captures: Iterable[Capture], append: _Append) -> None:
        records = RecordWriter(append, new_mark())
        records.warcinfo(_WARC, {})
        for capture in captures:
            original, exchange = self._original_of(capture), self._exchange(capture)
            answer = records.exchange(exchange, request_digest(exchange.request), original)
            if capture.size and not original and not capture.truncated:
                record_id = answer.fields["WARC-Record-ID"]
                self._originals.add(capture.digest, f"{capture.id} {record_id}")
            kind = answer.fields["WARC-Type"]
            moved = capture._replace(record_type=kind, offset=answer.offset, length=answer.length)
            self._lines.add(index_line(self._archive, moved, _WARC))
            self._note_page(capture)
            self.capture_count += 1

    def index(self) -> Iterator[bytes]:
        return sorted_lines(self._lines)

    def pages(self) -> Iterator[bytes]:
        for line in chain([json.dumps(_PAGES_HEADER)], (line for _, line in self._pages.items())):
            yield f"{line}\n".encode()

    def _original_of(self, capture: Capture) -> Capture | None:
        if capture.truncated or not (noted := self._originals.get(capture.digest)):
            return None
        number, record_id = noted.split()
        original = self._archive.capture(int(number))
        return original and original._replace(record_id=record_id)

    def _exchange(self, capture: Capture) -> Exchange:
        archive = self._archive
        request = replace(archive.request(capture), url=capture.url)
        body = _HeldBody(archive, capture)
        with open_record(archive.warc_path(capture.warc_id), capture.offset) as record:
            address = record.get("warc-ip-address")
        response = archive.response(capture)
        return Exchange(request, response, body, capture.captured_at, address, capture.truncated)

    def _note_page(self, capture: Capture) -> None:
        """One entry for each version of each page."""
        key = f"{capture.url} {capture.digest}"
        if self._pages.get(key) is not None:
            return
        if (page := read_page(self._archive, capture, _TITLE_WITHIN)) and page.is_html:
            when = f"{capture.captured_at[:23]}Z"
            entry = {"url": capture.url, "ts": when, "title": page.title or capture.url}
            self.page_count += self._pages.add(key, json.dumps({"id": str(capture.id), **entry}))


class _HeldBody(Spool):
    """A body that is read from the archive, and only if its record needs it."""

    __slots__ = ("_archive", "_capture")

    def __init__(self, archive: Archive, capture: Capture) -> None:
        super().__init__(archive.path)
        self._archive, self._capture = archive, capture
        self.size = capture.size

    @property
    def digest(self) -> str:
        return self._capture.digest

    def chunks(self) -> Iterator[bytes]:
        return self._archive.raw_body(self._capture)
