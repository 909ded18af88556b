"""The process that drafts a folder's files while they are being crawled, when a core is idle.

Most pages link to pages that are still to come, so it guesses that those will be plain pages under
the names that they ask for. For any other file it waits until the crawl has fetched or refused it.
"""

from __future__ import annotations

import contextlib
import logging
import os
import pickle
import select
import time
from collections import defaultdict, deque
from functools import lru_cache
from pathlib import Path
from typing import IO, NoReturn

import msgspec

from warcsieve import dates, limits, urls
from warcsieve.archive import Archive, Capture
from warcsieve.archive.learning import idle_parameters
from warcsieve.archive.queries import exporting
from warcsieve.archive.side_files.spilling_map import SpillingMap
from warcsieve.export.disposition import Disposition
from warcsieve.export.folder.dependencies import (
    FileKeys,
    share_of,
    share_of_redirect,
)
from warcsieve.export.folder.drafts import JOURNAL, Draft, discard_drafts
from warcsieve.export.folder.names import wanted_path
from warcsieve.export.folder.rendering import Renderer, Writing
from warcsieve.export.ledger import source_of
from warcsieve.export.picking import sniffed_type
from warcsieve.export.selection import Selection
from warcsieve.export.site import DRAFTS, SUPPORT, UNREADABLE, WHOLE_SITE, File, Site
from warcsieve.http.messages import REDIRECT_STATUSES
from warcsieve.links import Scan
from warcsieve.media import extension_of, is_page, type_for_extension
from warcsieve.media.table import PAGE_SCRIPTS

_PAGE = "text/html"
_GUESSED = -1
_REMEMBERED = 20_000
_MOST_WAITING = 50_000
_CAPTURES_AT_ONCE = 200
_WRITTEN_AT_ONCE = 50
_PAUSE_SECONDS = 0.05
# Behind the crawl, yet not so far that a busy machine leaves it no time to end when it is killed.
_NICENESS = 10
# The crawl has scanned a page by this time, unless it never will.
_SCAN_SECONDS = 2


class _Unsettled(BaseException):
    """Gives a file up, past the handlers that would copy it as it is. `url` is worth a wait."""

    def __init__(self, url: str = "") -> None:
        self.url = url


class _Unscanned(_Unsettled):
    pass


class _GuessedSite(Site):
    """Holds only what a guess would get wrong. Answers change only in `learn` and `rule_out`."""

    def __init__(self, archive: Archive) -> None:
        super().__init__(archive, Selection())
        self.every_page_is_utf8, self.has_attachments = True, False
        self._absent = SpillingMap[str, bool](bool)
        self._origins: set[str] = set()
        self._found = lru_cache(_REMEMBERED)(self._find)
        self.share = lru_cache(_REMEMBERED)(self._share)

    def learn(self, capture: Capture, file: File | None) -> bool:
        """Says whether any answer may have changed. If so, `forget` must follow."""
        url = capture.url
        if file is None:
            if capture.status not in REDIRECT_STATUSES or not capture.location:
                return self.rule_out(url)
            self.redirects[url] = capture.location
            return True
        self.has_attachments |= file.attachment
        if is_page(file.type):
            self.every_page_is_utf8 &= file.charset == "utf-8"
        is_plain = file.type == _PAGE and not (file.is_error or capture.disposition)
        if not (is_plain and _looks_like_page(url)):
            self.files[url] = file
            return True
        is_new = urls.origin(url) not in self._origins
        self._origins.add(urls.origin(url))
        return is_new

    def rule_out(self, url: str) -> bool:
        if _looks_like_page(url) and urls.origin(url) not in self._origins:
            return False
        self._absent[url] = True
        return True

    def forget(self) -> None:
        self._found.cache_clear()
        self.share.cache_clear()

    def find(self, url: str) -> tuple[File, str | None] | None:
        self.note_look_up(url)
        return self._found(url)

    def _find(self, url: str) -> tuple[File, str | None] | None:
        """It tries no other spelling, so that an answer rests on one share alone."""
        fragment = None
        for _ in range(limits.REDIRECTS):
            url = self.idle.plain(url)
            if location := self.redirects.get(url):
                url = location.partition("#")[0]
                fragment = urls.fragment_of(location) if "#" in location else fragment
            elif file := self.files.get(url):
                return file, fragment
            elif url in self._absent:
                return None
            elif not _looks_like_page(url):
                raise _Unsettled(url)
            elif urls.origin(url) in self._origins:
                facts = (_GUESSED, 200, _PAGE, None, False, 0, 0, False)
                return File(url, *facts, wanted_path(url, _PAGE)), fragment
            else:
                return None
        raise _Unsettled

    def _share(self, url: str) -> int:
        """What the finished site should hold under a URL's number."""
        if url == WHOLE_SITE:
            raise _Unsettled
        plain = self.idle.plain(url)
        if location := self.redirects.get(plain):
            return share_of_redirect(self, plain, location)
        found = self._found(url)
        return share_of(found[0]) if found else 0

    def capture(self, file: File) -> Capture:
        if file.capture_id == _GUESSED:
            raise _Unsettled
        return super().capture(file)

    def scan(self, file: File, body: bytes | None = None, kind: str | None = None) -> Scan:
        """To make a scan would be to do the crawl's work again, and to write to its cache."""

        def unscanned() -> NoReturn:
            raise _Unscanned

        digest = self.capture(file).digest
        scan = self.scanner.scan_now(digest, kind or file.type, file.charset, unscanned)
        if scan.encoding != "utf-8":
            self.inherited_encoding(file)
        return scan

    def inherited_encoding(self, file: File, guessed: bool = True) -> None:
        if self.names_no_encoding(file):
            raise _Unsettled


def _looks_like_page(url: str) -> bool:
    extension = extension_of(url).lower()
    return not extension or extension in PAGE_SCRIPTS or type_for_extension(extension) == _PAGE


class Drafter:
    def __init__(self, archive: Archive, run: int, root: Path, with_runtime: bool) -> None:
        self._folder = root / DRAFTS / os.urandom(4).hex()
        if (root / SUPPORT).is_symlink() or (root / DRAFTS).is_symlink():
            raise NotADirectoryError(self._folder)
        self._folder.mkdir(parents=True)
        self._journal = (self._folder / JOURNAL).open("xb", buffering=0)
        self._with_runtime = with_runtime
        self._site = _GuessedSite(archive)
        self._renderer = Renderer(self._site, self._folder, with_runtime)
        self._keys = FileKeys(self._site, with_runtime)
        self._news = exporting.RunFollower(archive, run)
        self._due: deque[tuple[File, Capture | None]] = deque()
        self._waiting: dict[str, list[File]] = defaultdict(list)
        self._waiting_count = 0
        self._unwritten: list[tuple[File, int, Writing]] = []  # With their keys.

    def step(self) -> bool:
        """Drafts some files. Says whether there may be more to do at once."""
        has_news = len(self._due) < _CAPTURES_AT_ONCE and self._catch_up()
        while self._due:
            file, capture = self._due[0]
            try:
                self._draft(file, capture)
            except _Unscanned:
                if capture and is_page(file.type) and _age(capture) < _SCAN_SECONDS:
                    has_news = False
                    break
            except _Unsettled as unsettled:
                if unsettled.url and self._waiting_count < _MOST_WAITING:
                    self._waiting[unsettled.url].append(file)
                    self._waiting_count += 1
            self._due.popleft()
            if len(self._unwritten) == _WRITTEN_AT_ONCE:
                self._write()
        self._write()
        return has_news

    def close(self) -> None:
        self._journal.close()
        self._site.close()

    def _catch_up(self) -> bool:
        site, has_changed = self._site, False
        captures = self._news.captures(_CAPTURES_AT_ONCE)
        for capture in captures:
            file = self._file_of(capture)
            has_changed |= site.learn(capture, file)
            self._wake(capture.url)
            if file and not file.is_error:
                self._due.append((file, capture))
        for url in self._news.missing_urls():
            has_changed |= site.rule_out(url)
            self._wake(url)
        if (idle := idle_parameters(site.archive.db)).rows != site.idle.rows:
            site.change_idle(idle)
            self._keys, has_changed = FileKeys(site, self._with_runtime), True
        if has_changed:
            site.forget()
            self._renderer.forget_links()
        return len(captures) == _CAPTURES_AT_ONCE

    def _wake(self, url: str) -> None:
        for file in self._waiting.pop(url, ()):
            self._due.append((file, None))
            self._waiting_count -= 1

    def _file_of(self, capture: Capture) -> File | None:
        is_error = capture.status >= 400
        if capture.truncated or not (capture.status == 200 or (is_error and capture.size)):
            return None
        try:
            kind = sniffed_type(self._site, capture)
        except UNREADABLE:
            return None
        disposition = Disposition.parse(capture.disposition)
        facts = (capture.status, kind, capture.charset, disposition.attachment, capture.size)
        path = wanted_path(capture.url, kind, None if is_error else disposition)
        return File(
            capture.url, capture.id, *facts, source_of(capture, [capture.digest]), False, path
        )

    def _draft(self, file: File, capture: Capture | None) -> None:
        if capture:
            self._site.expect(capture)
        looked_up: set[str] = set()
        write = self._renderer.render(file, looked_up)
        # The file's own path went into its links, whatever was guessed for it before.
        shares = {(self._renderer.number_of(file.url), share_of(file))}
        numbers = map(self._renderer.number_of, looked_up)
        shares.update(zip(numbers, map(self._site.share, looked_up), strict=True))
        by_number = dict(shares)
        if len(by_number) == len(shares):
            self._unwritten.append((file, self._keys.key(file, sum(by_number.values())), write))

    def _write(self) -> None:
        drafts = [
            Draft(file.capture_id, file.source, file.type, key, rendered)
            for file, key, write in self._unwritten
            if (rendered := write()).staged and not rendered.problem
        ]
        self._unwritten.clear()
        self._journal.write(msgspec.json.Encoder().encode_lines(drafts))


def _age(capture: Capture) -> float:
    return time.time() - dates.moment_of(capture.captured_at).timestamp()


def serve(from_parent: IO[bytes], _: IO[bytes]) -> None:
    """Works until it is killed. If its parent dies first, no export will follow."""
    path, run, root, with_runtime = pickle.load(from_parent)
    os.nice(_NICENESS)
    logging.disable()
    # Whatever goes wrong here, the export meets it again and reports it.
    with contextlib.suppress(Exception):
        drafter = Drafter(exporting.open_beside_writer(path), run, root, with_runtime)
        while not select.select([from_parent], [], [], 0 if drafter.step() else _PAUSE_SECONDS)[0]:
            pass
    discard_drafts(root)
