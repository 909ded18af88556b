"""What a page may read while its misses are repaired.

From disk a page can run any script and apply any style sheet on the machine, and the runtime's
data holds the text of every site in the folder. What it has read, it can put into a URL, which the
repair would then send. So it gets its own site's files, and those that were fetched for that site.
"""

import os
import re
from collections.abc import Callable, Set
from functools import cache, cached_property

from warcsieve import urls
from warcsieve.archive import Run
from warcsieve.check.folder import CopyFolder
from warcsieve.check.lacks import Records, is_own_site
from warcsieve.export.documents import downloads
from warcsieve.export.runtime import support
from warcsieve.export.runtime.catalog import CatalogExcerpt
from warcsieve.http.cookies import registered_name


class Fence:
    """For the pages of one host. `runs` are the crawls of their site."""

    def __init__(self, folder: CopyFolder, records: Records, home: str, runs: list[Run]) -> None:
        self._folder = folder
        self._records = records
        self._home = home
        self._runs = runs
        self._top = os.path.realpath(folder.root)
        all_runs = records.archive.runs() if records.archive else []
        seeds = {seed for run in all_runs for seed in run.seeds}
        starts = {records.end_of(seed)[0] for seed in seeds}
        self._rivals = [start for start in starts if not _are_related(start, home)]
        self._has_all_runs = len(all_runs) == len(runs)
        self._opens_host = cache(self._is_open_host)
        self._excerpt = CatalogExcerpt(self._opens_host, lambda: self._fetched)

    def shows(self, url: str) -> bool:
        return self._opens_host(urls.origin(url)) or url in self._fetched

    def admit(self, address: str, is_document: bool) -> bool | bytes:
        """Whether a file may be loaded, or what is to be loaded in its place."""
        path = self._folder.path_at(address)
        if path is None or "\0" in path:
            return False
        path = re.sub("//+", "/", path)
        if os.path.realpath(place := f"{self._top}/{path}") != place:
            return False
        line = self._folder.files.get(path)
        if line and line.url:
            # Another site's frame would read with this page's rights. It gets a look of its own.
            return self.shows(line.url) and (not is_document or _are_related(line.url, self._home))
        if path.partition("/")[0] in self._own_directories:
            return True
        if not line or is_document:
            return False
        if path in self._shared_files:
            return True
        return self._excerpt.of_file(path, lambda: self._folder.body(path))

    def _is_open_host(self, origin: str) -> bool:
        if urls.site(origin) == urls.site(self._home):
            return True
        return self._has_all_runs and not self.is_rival(origin)

    def is_rival(self, url: str) -> bool:
        """Whether it belongs to another site of the archive."""
        return urls.site(url) != urls.site(self._home) and any(
            is_own_site(url, start) for start in self._rivals
        )

    @cached_property
    def _fetched(self) -> Set[str]:
        """The URLs on other hosts for which the folder holds what this site's crawls were given."""
        if self._has_all_runs or not (archive := self._records.archive):
            return set()
        return {
            capture.url
            for run in self._runs
            for capture in archive.captures(run=run.id)
            if capture.status < 400
            and not self._opens_host(urls.origin(capture.url))
            and not self.is_rival(capture.url)
            and (archive.latest(capture.url) or capture).digest == capture.digest
        }

    @cached_property
    def _own_directories(self) -> set[str]:
        """They also hold the files of routes, and what the user has added."""
        own = (
            p for p, url in self._folder.pages.items() if urls.site(url) == urls.site(self._home)
        )
        return {path.partition("/")[0] for path in own}

    @cached_property
    def _shared_files(self) -> set[str]:
        """Those under _warcsieve/ that a page names without the catalog's help."""
        paths = {support.RUNTIME_PATH, support.HOLD_PATH, downloads.SCRIPT_PATH}
        for line in self._folder.files.values():
            if line.url and self.shows(line.url):
                paths |= {support.adapted_path(line.url), downloads.data_path(line.source)}
        return paths


def fences(folder: CopyFolder, records: Records) -> Callable[[str], Fence | None]:
    """Gives the fence for a page's URL. One that no crawl brought is not repaired, and has none."""
    archive = records.archive
    crawls = {run.id: run for run in (archive.runs() if archive else ()) if run.kind == "crawl"}

    @cache
    def fence(home: str, run: int) -> Fence:
        hosts = set(map(urls.site, crawls[run].seeds))
        own = [each for each in crawls.values() if hosts.intersection(map(urls.site, each.seeds))]
        return Fence(folder, records, home, own)

    def fence_for(page: str) -> Fence | None:
        if not (capture := archive.latest(page) if archive else None):
            return Fence(folder, records, urls.origin(page), [])
        return fence(urls.origin(page), capture.run_id) if capture.run_id in crawls else None

    return fence_for


def _are_related(url: str, other: str) -> bool:
    """One host, or two under one registered domain."""
    one, two = urls.hostname(url), urls.hostname(other)
    if one == two:
        return urls.site(url) == urls.site(other)
    return registered_name(one) == registered_name(two)
