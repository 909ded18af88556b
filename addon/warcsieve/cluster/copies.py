"""The copies that a crawler may need of a URL: their facts in the database, their records in the
store. Workers add theirs, and the submitter those of its archive."""

from __future__ import annotations

import itertools
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from warcsieve import links, urls
from warcsieve.archive import Archive, ArchiveWriter, Capture
from warcsieve.archive.borrowing import (
    EARLIER_RUN,
    EARLIER_RUN_WITH_LOGIN,
    THIS_RUN,
    BorrowingWriter,
    LentCopy,
    Stretch,
)
from warcsieve.archive.queries.lending import copies_in_use, run_of
from warcsieve.archive.secrets.redaction import redact_url
from warcsieve.archive.stand_ins import table
from warcsieve.archive.stand_ins.judge import runs_with_login
from warcsieve.archive.stored_exchanges import stored_exchange
from warcsieve.cluster.database import Database, decode, encode, key_of
from warcsieve.cluster.store import Store, new_names
from warcsieve.errors import ArchiveError
from warcsieve.limits import KIB, MIB
from warcsieve.media import is_page
from warcsieve.policy.job import Job
from warcsieve.warc.spool import Spool

_COPIES_IN_A_FILE = 500
_SAMPLE = 3
_SMALL = 16 * KIB
_LINKLESS = ("image/", "video/", "audio/", "font/", "application/pdf", "application/zip")
_PIECE = 8 * MIB


class SharedCopies:
    """A Lender."""

    def __init__(self, db: Database, job: int, store: Store) -> None:
        self._db = db
        self._job = job
        self._store = store

    def copies_of(self, urls: Sequence[str]) -> list[LentCopy]:
        sql = "SELECT copy FROM copies WHERE key = ANY(%b) ORDER BY id"
        rows = self._db.rows(sql, ([self._key(url) for url in urls if url],))
        return [decode(text, LentCopy) for (text,) in rows]

    def sample_of(self, host: str) -> list[str]:
        """A few pages of earlier runs, since a tiny site needs less proof of a stand-in."""
        text = self._db.value("SELECT urls FROM samples WHERE key = %s", (key_of(self._job, host),))
        return decode(text, list[str]) if text else []

    def download(self, stretch: Stretch, file: Path) -> None:
        with file.open("wb") as output:
            for start in range(stretch.start, stretch.end, _PIECE):
                output.write(
                    self._store.read(stretch.file, start, min(start + _PIECE, stretch.end))
                )

    def add(self, copies: Iterable[LentCopy]) -> None:
        self._db.with_columns(
            "INSERT INTO copies (key, copy) SELECT * FROM unnest(%b::bytea[], %b::text[])",
            [(self._key(copy.capture.url), encode(copy)) for copy in copies],
        )

    def lend(self, archive: ArchiveWriter, job: Job) -> Iterator[None]:
        """Shares the archive's good copies, and yields now and then.

        They are written anew, since an earlier run may have kept its secrets.
        """
        run = replace(run_of(archive), seeds=())
        runs = dict.fromkeys(runs_with_login(archive), EARLIER_RUN_WITH_LOGIN) | {run.id: THIS_RUN}
        stand_ins = table.kinds(archive.db)
        samples: defaultdict[str, list[str]] = defaultdict(list)
        for captures in itertools.batched(copies_in_use(archive, run.id), _COPIES_IN_A_FILE):
            for page in (each for each in captures if each.status == 200 and is_page(each.mime)):
                if len(sample := samples[urls.authority(page.url)]) < _SAMPLE:
                    sample.append(page.url)
            with (
                tempfile.TemporaryDirectory(prefix="warcsieve-") as folder,
                BorrowingWriter.in_folder(Path(folder), run, _NoLender(), ()) as scratch,
            ):
                scratch.redactor.add_headers(job.secret_headers)
                originals, bare = {}, []
                for capture in captures:
                    if archive.removals.covering(capture.url) or not _is_redacted(capture.url):
                        continue
                    if not job.browsing.browser and _has_no_links(capture):
                        bare.append((capture, LentCopy(capture, None, None)))
                    elif written := _rewritten(archive, capture, scratch):
                        originals[written.id] = capture
                files, copies = scratch.close_files(new_names("held"))
                for file in files:
                    self._store.put(file)
            self.add(
                copy._replace(
                    capture=copy.capture._replace(run_id=runs.get(capture.run_id, EARLIER_RUN)),
                    stand_in=stand_ins.get(capture.id),
                )
                for capture, copy in (*bare, *((originals[n], copies[n]) for n in originals))
            )
            yield
        self._db.with_columns(
            "INSERT INTO samples SELECT * FROM unnest(%b::bytea[], %b::text[])",
            [(key_of(self._job, host), encode(sample)) for host, sample in samples.items()],
        )

    def _key(self, url: str) -> bytes:
        return key_of(self._job, urls.authority(url), url)


class _NoLender:
    def copies_of(self, urls: Sequence[str]) -> list[LentCopy]:
        return []

    def download(self, stretch: Stretch, file: Path) -> None:
        raise AssertionError("nothing was lent")


def _is_redacted(url: str) -> bool:
    return url in (redact_url(url), redact_url(url, shown=True))


def _has_no_links(capture: Capture) -> bool:
    """A conditional request needs only its facts, so a large file stays where it is."""
    mime = capture.mime or ""
    return capture.size > _SMALL and mime.startswith(_LINKLESS) and not links.has_links(mime)


def _rewritten(archive: Archive, capture: Capture, scratch: ArchiveWriter) -> Capture | None:
    """None for a damaged copy, whose URL is then fetched as a new one."""
    body = Spool(scratch.path)
    try:
        try:
            exchange = stored_exchange(archive, capture)
            for chunk in exchange.body.chunks():
                body.write(chunk)
        except ArchiveError:
            return None
        return scratch.append(replace(exchange, body=body))
    finally:
        body.discard()
