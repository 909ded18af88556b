"""Makes the files of a folder under temporary names, on every core when there is enough to do."""

from __future__ import annotations

import contextlib
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache, partial
from itertools import accumulate, chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from warcsieve import dates, limits
from warcsieve.errors import LimitExceeded
from warcsieve.export.documents import downloads
from warcsieve.export.documents.addresses import RelativePaths
from warcsieve.export.documents.document import Document
from warcsieve.export.documents.rewriting import Rewriter, may_change
from warcsieve.export.folder.dependencies import number_of_url, packed
from warcsieve.export.folder.output import Staged, stage
from warcsieve.export.folder.plan import open_plan, save_plan
from warcsieve.export.site import UNREADABLE, File, Site
from warcsieve.http.cookies import http_date
from warcsieve.links import MarkKind
from warcsieve.workers import shared_pool

if TYPE_CHECKING:
    from concurrent.futures import Future

    from warcsieve.archive import Capture
    from warcsieve.archive.side_files.spilling_map import SpillingMap
    from warcsieve.export.runtime.catalog import SupportFile
    from warcsieve.export.runtime.hook import Runtime

_log = logging.getLogger(__name__)

PACKED_ENDING = ".packed"
# Work is weighed in bytes, and a file costs as much to create as this many do to copy.
_FILE_WEIGHT = 32 * limits.KIB
_BATCH_WEIGHT = limits.MIB
_WORTH_SHARING = 12 * limits.MIB
_BATCHES_PER_WORKER = 3
_SMALL_BYTES = 64 * limits.KIB
_REMEMBERED = 20_000
_DAY = 86_400
_YEAR_1980 = 315_532_800

_http_date = lru_cache(256)(http_date)
_in_worker = threading.local()


class Rendered(NamedTuple):
    """`staged` is None if the body is unreadable. `problem` says why links were left alone.

    `packed` is a page's second copy for scripts, with the path that it may be wanted under.
    """

    url: str
    staged: Staged | None
    wants: tuple[str, ...] = ()
    problem: str | None = None
    looked_up: str = ""
    captured: str = ""
    packed: tuple[str, Staged] | None = None


# Writes a small file, or tells of one that is written already. To rewrite many and then write them
# all is a fifth quicker, since making a file drives our own code from the processor's caches.
type Writing = Callable[[], Rendered]


class Renderer:
    def __init__(self, site: Site, scratch: Path, with_runtime: bool) -> None:
        self._site = site
        self._scratch = scratch
        self._with_runtime = with_runtime
        self._paths = RelativePaths(site)
        self._rewriter = Rewriter(site, self._paths)
        self._wants: list[str] = []
        self._packed: SupportFile | None = None
        self.number_of = lru_cache(_REMEMBERED)(partial(number_of_url, site))

    def render_all(self, files: SpillingMap[int, File]) -> Generator[Rendered]:
        """They go by capture, as the archive and its scans are read fastest in that order."""
        pool, in_turn = shared_pool(), (file for _, file in files.by_key())
        weights = accumulate(map(_weight, files.values()))
        if not pool.size or all(weight < _WORTH_SHARING for weight in weights):
            yield from chain.from_iterable(map(self.render_batch, _batches(in_turn)))
            return
        pool.start()
        plan = self._scratch.absolute() / f"plan-{os.urandom(4).hex()}"
        save_plan(self._site, plan)
        sent: deque[Future[list[Rendered]]] = deque()
        try:
            for batch in _batches(in_turn):
                if pool.ready and len(sent) < _BATCHES_PER_WORKER * pool.size:
                    sent.append(pool.submit(_render_in_worker, plan, self._with_runtime, batch))
                else:
                    yield from self.render_batch(batch)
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

    def forget_links(self) -> None:
        """For a site that has changed."""
        self._paths.forget()
        self.number_of.cache_clear()

    def render_batch(self, files: list[File]) -> list[Rendered]:
        writes = [self.render(file) for file in files]
        return [write() for write in writes]

    def render(self, file: File, looked_up: set[str] | None = None) -> Writing:
        """Adds to `looked_up` the URLs that the result depends on."""
        place = f"{self._scratch}/{file.capture_id}"
        self._wants, self._packed, problem = [], None, None
        self._site.looked_up = looked_up = set() if looked_up is None else looked_up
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
            capture = self._site.capture(file)
            numbers = (
                packed(map(self.number_of, (file.url, *looked_up))) if may_change(file) else ""
            )
            facts = (tuple(sorted(self._wants)), problem, numbers, capture.captured_at)
            date = _published_at(capture)
            copy: SupportFile | None = self._packed

            def write() -> Rendered:
                staged = stage(place, chunks, date)
                second = copy and (copy[0], stage(place + PACKED_ENDING, copy[1]))
                return Rendered(file.url, staged, *facts, second)

            if isinstance(chunks, list) and sum(map(len, chunks)) <= _SMALL_BYTES:
                return write
            rendered = write()
        except UNREADABLE:
            Path(place).unlink(missing_ok=True)
            rendered = Rendered(file.url, None)
        finally:
            self._site.looked_up = None
        return lambda: rendered

    def still_suits(self, file: File, wants: tuple[str, ...]) -> bool:
        """Whether a file whose key is unchanged would be given the same support."""
        return not wants or self._runtime.still_suits(file, wants)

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
            self._packed = self._runtime.packed_ahead(page, self._wants)
        except Exception as error:
            _log.warning("scripts may not work in %s: %r", page.file.url, error, exc_info=True)
            del page.edits[edits:], page.head[head:]

    @cached_property
    def _runtime(self) -> Runtime:
        from warcsieve.export.runtime.hook import Runtime

        return Runtime(self._site, self._with_runtime)


def _published_at(capture: Capture) -> float | None:
    """The Last-Modified date, unless it is in the future or one that FAT and ZIP cannot hold."""
    if not capture.last_modified:
        return None
    date = _http_date(capture.last_modified)
    latest = dates.moment_of(capture.captured_at).timestamp() + _DAY
    return date if date is not None and _YEAR_1980 + _DAY <= date <= latest else None


def _weight(file: File) -> int:
    return file.size + _FILE_WEIGHT


def _batches(files: Iterable[File]) -> Iterator[list[File]]:
    batch, weight = [], 0
    for file in files:
        batch.append(file)
        weight += _weight(file)
        if weight >= _BATCH_WEIGHT:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def _render_in_worker(plan: Path, with_runtime: bool, files: list[File]) -> list[Rendered]:
    if getattr(_in_worker, "plan", None) != plan:
        _release_worker()
        _in_worker.stack = contextlib.ExitStack()
        site = _in_worker.stack.enter_context(open_plan(plan))
        # Processes that create files in one directory wait for each other.
        (plan / str(os.getpid())).mkdir(exist_ok=True)
        _in_worker.renderer = Renderer(site, plan / str(os.getpid()), with_runtime)
        _in_worker.plan = plan
    renderer: Renderer = _in_worker.renderer
    return renderer.render_batch(files)


def _release_worker() -> None:
    if stack := vars(_in_worker).get("stack"):
        stack.close()
    vars(_in_worker).clear()
