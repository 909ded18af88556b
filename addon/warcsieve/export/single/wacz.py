"""WACZ 1.1.1: one ZIP file with a WARC, its index, a list of pages and a manifest."""

from __future__ import annotations

import hashlib
import json
import sys
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve import dates, limits
from warcsieve.archive import runs
from warcsieve.archive.side_files.scratch_map import ScratchMap
from warcsieve.archive.stand_ins import table
from warcsieve.export.single.cdxj import ExportTotals, index_line, sorted_lines
from warcsieve.export.single.drafts import replacing
from warcsieve.export.single.warc import RecordCopier, description_of
from warcsieve.search.pages import read_page
from warcsieve.version import VERSION
from warcsieve.warc.record_writer import RecordWriter, new_mark

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture
    from warcsieve.policy.job import Job

_WARC = "data.warc.gz"
_PAGES_HEADER = {"format": "json-pages-1.0", "id": "pages", "title": "All Pages", "hasText": True}
_TEXT_WITHIN = 4 * limits.MIB

type _Append = Callable[[bytes], None]


def write_wacz(
    archive: Archive, path: Path, captures: Iterable[Capture], job: Job | None = None
) -> ExportTotals:
    description, count = description_of(job), 0
    with ExitStack() as stack:
        file = stack.enter_context(replacing(path))
        copier = stack.enter_context(closing(RecordCopier(archive)))
        lines = stack.enter_context(closing(ScratchMap()))
        pages = stack.enter_context(closing(_PageList(archive, job.export.url if job else None)))

        def write_records(append: _Append) -> None:
            nonlocal count
            records = RecordWriter(append, new_mark())
            records.warcinfo(_WARC, description.warcinfo_fields())
            for capture in captures:
                lines.add(index_line(archive, copier.copy(capture, records), _WARC))
                pages.note(capture)
                count += 1

        with zipfile.ZipFile(file, "w") as package:
            resources = [
                _add_written(package, f"archive/{_WARC}", write_records),
                _add(package, "indexes/index.cdxj", sorted_lines(lines)),
                # pywb unpacks no index under the name that the specification gives it.
                _add(package, "indexes/index.cdx.gz", _gzipped(sorted_lines(lines))),
                _add(package, "pages/pages.jsonl", pages.lines()),
            ]
            manifest = {
                "profile": "data-package",
                "wacz_version": "1.1.1",
                # Before the description, whose length must not hide whose file this is.
                "software": f"warcsieve {VERSION}",
                "title": path.stem,
                **description.given(),
                "created": dates.now(),
                **pages.main_page(),
                "resources": resources,
            }
            added = _add(package, "datapackage.json", [json.dumps(manifest, indent=2).encode()])
            digest = {"path": added["path"], "hash": added["hash"]}
            _add(package, "datapackage-digest.json", [json.dumps(digest, indent=2).encode()])
        return ExportTotals(count, pages.count, file.tell())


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
    member.compress_type = zipfile.ZIP_STORED if name.endswith(".gz") else zipfile.ZIP_DEFLATED
    sha256 = hashlib.sha256()
    with package.open(member, "w", force_zip64=not name.endswith(".json")) as content:

        def append(chunk: bytes) -> None:
            sha256.update(chunk)
            content.write(chunk)

        write(append)
    facts = {"hash": f"sha256:{sha256.hexdigest()}", "bytes": member.file_size}
    return {"name": name.rpartition("/")[2], "path": name, "type": "file", **facts}


def _gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    deflater = zlib.compressobj(wbits=16 + zlib.MAX_WBITS)
    yield from map(deflater.compress, chunks)
    yield deflater.flush()


class _PageList:
    """One entry for each version of each page, those of the seeds first."""

    def __init__(self, archive: Archive, main_url: str | None) -> None:
        self._archive = archive
        self._entries = ScratchMap()
        seeds = [seed for run in runs.by_precedence(archive.runs())[::-1] for seed in run.seeds]
        self._seed_ranks = self._with_redirects([main_url, *seeds] if main_url else seeds)
        self._main: tuple[int, Capture] | None = None
        self.count = 0

    def close(self) -> None:
        self._entries.close()

    def _with_redirects(self, seeds: Iterable[str]) -> dict[str, int]:
        ranks: dict[str, int] = {}
        for rank, seed in enumerate(dict.fromkeys(seeds)):
            # A seed that was typed without a scheme may have answered under the other.
            waiting = [f"{scheme}:{seed.partition(':')[2]}" for scheme in ("http", "https")]
            for url in waiting:
                for capture in self._archive.captures(url):
                    ranks.setdefault(capture.url, rank)
                    target = (capture.location or "").partition("#")[0]
                    if target and target not in waiting and len(waiting) <= limits.REDIRECTS:
                        waiting.append(target)
        return ranks

    def note(self, capture: Capture) -> None:
        is_seed = capture.url in self._seed_ranks
        if (capture.method, capture.status) not in (("GET", 200), ("GET", 203)):
            return
        if table.kind_of(self._archive.db, capture):
            return
        key = f"{int(not is_seed)} {capture.url} {capture.digest}"
        if self._entries.get(key) is None:
            if not (entry := self._entry(capture, is_seed)):
                return
            self.count += self._entries.add(key, json.dumps(entry))
        rank = self._seed_ranks.get(capture.url, sys.maxsize)
        if not self._main or rank < self._main[0] or capture.url == self._main[1].url:
            self._main = rank, capture

    def _entry(self, capture: Capture, is_seed: bool) -> dict[str, object] | None:
        if not is_seed and capture.mime == "application/pdf":
            return None
        page = read_page(self._archive, capture, _TEXT_WITHIN)
        if not (is_seed or (page and page.is_html)):
            return None
        page = page and page.collapsed()
        return {
            "id": str(capture.id),
            "url": capture.url,
            "ts": _timestamp(capture),
            "title": (page and page.title) or capture.url,
            **({"seed": True} if is_seed else {}),
            "text": page.text if page else "",
        }

    def lines(self) -> Iterator[bytes]:
        for line in chain([json.dumps(_PAGES_HEADER)], (line for _, line in self._entries.items())):
            yield f"{line}\n".encode()

    def main_page(self) -> dict[str, str]:
        if not self._main:
            return {}
        url, date = self._main[1].url, _timestamp(self._main[1])
        # The specification has the first spelling, and py-wacz the second.
        return {"mainPageUrl": url, "mainPageURL": url, "mainPageDate": date}


def _timestamp(capture: Capture) -> str:
    return f"{capture.captured_at[:23]}Z"
