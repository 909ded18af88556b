"""Makes the files of a folder under temporary names, on every core when there is enough to do."""

from __future__ import annotations

import contextlib
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from warcsieve import dates, limits
from warcsieve.errors import LimitExceeded
from warcsieve.export.documents import downloads
from warcsieve.export.documents.addresses import RelativePaths
from warcsieve.export.documents.document import Document
from warcsieve.export.documents.rewriting import Rewriter
from warcsieve.export.folder.output import Staged, stage
from warcsieve.export.folder.plan import open_plan, save_plan
from warcsieve.export.site import UNREADABLE, File, Site
from warcsieve.http.cookies import http_date
from warcsieve.links import MarkKind
from warcsieve.workers import shared_pool

if TYPE_CHECKING:
    from concurrent.futures import Future

    from warcsieve.archive import Capture
    from warcsieve.export.runtime import Runtime

_log = logging.getLogger(__name__)

# Work is weighed in bytes, and a file costs as much to create as this many do to copy.
_FILE_WEIGHT = 32 * limits.KIB
_BATCH_WEIGHT = limits.MIB
_WORTH_SHARING = 12 * limits.MIB
_BATCHES_PER_WORKER = 3
_DAY = 86_400
_YEAR_1980 = 315_532_800

_in_worker = threading.local()


class Rendered(NamedTuple):
    """`staged` is None if the body is unreadable. `problem` says why links were left alone."""

    url: str
    staged: Staged | None
    wants: tuple[str, ...] = ()
    problem: str | None = None


class Renderer:
    def __init__(self, site: Site, scratch: Path, with_runtime: bool) -> None:
        self._site = site
        self._scratch = scratch
        self._with_runtime = with_runtime
        self._rewriter = Rewriter(site, RelativePaths(site))
        self._wants: list[str] = []

    def render_all(self, files: list[File]) -> Generator[Rendered]:
        pool = shared_pool()
        if not pool.size or sum(map(_weight, files)) < _WORTH_SHARING:
            yield from map(self.render, files)
            return
        pool.start()
        plan = self._scratch.absolute() / f"plan-{os.urandom(4).hex()}"
        save_plan(self._site, plan)
        sent: deque[Future[list[Rendered]]] = deque()
        try:
            for batch in _batches(files):
                if pool.ready and len(sent) < _BATCHES_PER_WORKER * pool.size:
                    urls = [file.url for file in batch]
                    sent.append(pool.submit(_render_in_worker, plan, self._with_runtime, urls))
                else:
                    yield from map(self.render, batch)
                while sent and sent[0].done():
                    yield from sent.popleft().result()
            while sent:
                yield from sent.popleft().result()
        finally:
            for future in sent:
                if not future.cancel():
                    future.exception()  # It must not write on while the scratch folder is removed.
            for _ in range(pool.size):
                pool.submit(_release_worker)

    def render(self, file: File) -> Rendered:
        place = f"{self._scratch}/{file.capture_id}"
        self._wants, problem = [], None
        try:
            try:
                chunks = self._rewriter.rewritten(file, self._extend)
            except (OSError, *UNREADABLE) as error:
                if not isinstance(error, LimitExceeded):
                    raise
                chunks, problem = self._rewriter.copied(file), str(error)
            except Exception as error:
                _log.info("could not rewrite %s", file.url, exc_info=True)
                chunks, problem = self._rewriter.copied(file), f"could not be parsed: {error!r}"
            staged = stage(place, chunks, _published_at(self._site.capture(file)))
            return Rendered(file.url, staged, tuple(sorted(self._wants)), problem)
        except UNREADABLE:
            Path(place).unlink(missing_ok=True)
            return Rendered(file.url, None)

    def support_files(
        self, wants: set[str], routes: Mapping[str, str], keep: Callable[[str], bool]
    ) -> Iterator[tuple[str, Iterable[bytes]]]:
        offered = {want for want in wants if want.startswith(downloads.WANT)}
        if offered:
            yield from downloads.support_files(self._site, offered)
        if wants - offered:
            yield from self._runtime.files(wants - offered, routes, keep)

    def _extend(self, page: Document) -> None:
        if self._with_runtime:
            self._wants += downloads.offer_downloads(page, self._site)
        if not (page.scan.has_scripts or page.marks(MarkKind.MENU)):
            return
        edits, head = len(page.edits), len(page.head)
        try:
            self._wants += self._runtime.page(page)
        except Exception as error:
            _log.warning("scripts may not work in %s: %r", page.file.url, error, exc_info=True)
            del page.edits[edits:], page.head[head:]

    @cached_property
    def _runtime(self) -> Runtime:
        from warcsieve.export.runtime import Runtime

        return Runtime(self._site, self._with_runtime)


def _published_at(capture: Capture) -> float | None:
    """The Last-Modified date, unless it is in the future or one that FAT and ZIP cannot hold."""
    date = http_date(capture.last_modified) if capture.last_modified else None
    latest = dates.moment_of(capture.captured_at).timestamp() + _DAY
    return date if date is not None and _YEAR_1980 + _DAY <= date <= latest else None


def _weight(file: File) -> int:
    return file.size + _FILE_WEIGHT


def _batches(files: list[File]) -> Iterator[list[File]]:
    batch, weight = [], 0
    for file in files:
        batch.append(file)
        weight += _weight(file)
        if weight >= _BATCH_WEIGHT:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def _render_in_worker(plan: Path, with_runtime: bool, urls: list[str]) -> list[Rendered]:
    if getattr(_in_worker, "plan", None) != plan:
        _release_worker()
        _in_worker.stack = contextlib.ExitStack()
        _in_worker.site = _in_worker.stack.enter_context(open_plan(plan))
        _in_worker.renderer = Renderer(_in_worker.site, plan.parent, with_runtime)
        _in_worker.plan = plan
    return [_in_worker.renderer.render(_in_worker.site.files[url]) for url in urls]


def _release_worker() -> None:
    if stack := vars(_in_worker).get("stack"):
        stack.close()
    vars(_in_worker).clear()
