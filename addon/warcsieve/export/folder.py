"""The folder export: plan every name first, then write what is not there yet."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve.archive import exporting
from warcsieve.export.catalog import Catalog
from warcsieve.export.closure import narrow_to_page
from warcsieve.export.damage import Unreadable, avoiding_damage
from warcsieve.export.front_page import front_page, note_setbacks
from warcsieve.export.layout import Layout
from warcsieve.export.ledger import Closing, Entry, key_of
from warcsieve.export.naming import Namer
from warcsieve.export.output import SUPPORT, Output, open_output
from warcsieve.export.rendering import Renderer
from warcsieve.export.report import ExportReport, Kind
from warcsieve.export.rewriting import may_change
from warcsieve.export.site import File, Site
from warcsieve.media import is_page
from warcsieve.version import VERSION

if TYPE_CHECKING:
    from warcsieve.archive import Archive
    from warcsieve.export.selection import Selection
    from warcsieve.policy.job import Job

_RESERVED = (SUPPORT, "_archive")
_FRONT_PAGE = "index.html"

type Progress = Callable[[int, int], None]


def write_folder(
    archive: Archive, root: Path, job: Job, selection: Selection, progress: Progress | None
) -> ExportReport:
    with open_output(root) as output:

        def attempt(suspects: set[str]) -> ExportReport:
            with contextlib.closing(Site(archive, selection)) as site:
                planned = _Attempt(site, output, job, suspects)
                if unreadable := planned.write_files(progress):
                    raise Unreadable(unreadable)
                return planned.finish()

        return avoiding_damage(attempt, output.ledger.closing.unreadable)


class _Attempt:
    def __init__(self, site: Site, output: Output, job: Job, suspects: set[str]) -> None:
        self._site = site
        self._output = output
        self._ledger = output.ledger
        self._job = job
        self._suspects = suspects
        self._renderer = Renderer(site, output.scratch, job.runtime)
        self._has_other_files = False
        self._plan()
        self._site_key = self._key_of_site()

    def _plan(self) -> None:
        site, job = self._site, self._job
        earlier = {entry.url: entry for entry in self._ledger.entries.values() if entry.url}
        catalog = Catalog(site, job.assume, earlier.get, self._suspects)
        namer = Namer(site, job, earlier.get)
        for choice in catalog.choices():
            namer.request(choice)
        self._notes, self._period = catalog.notes, catalog.period
        self._start = None
        if job.url:
            self._start = narrow_to_page(site, job.url)
        site.require_files()
        self._remove_stale()
        layout = Layout(self._output.root, self._is_planned, _RESERVED)
        self._front_page = layout.claim(self._front_page_name())
        namer.settle(layout)
        self._remove_stale()

    def _is_planned(self, path: str) -> bool:
        entry = self._ledger.entries.get(path)
        if entry is None or entry.url is None:
            return entry is not None
        file = self._site.files.get(entry.url)
        return file is not None and file.path == path

    def _front_page_name(self) -> str:
        return next((path for path in self._ledger.entries if "/" not in path), _FRONT_PAGE)

    def _remove_stale(self) -> None:
        """Files that came from another archive stay: this one could not give them back."""
        stale = [
            entry for path, entry in self._ledger.entries.items() if not self._is_planned(path)
        ]
        for entry in stale:
            if entry.url and exporting.holds(self._site.archive, entry.url):
                self._output.remove(entry.path)
            else:
                self._has_other_files = True

    def _key_of_site(self) -> int:
        """Stands for all that a rewritten file can take from the others."""
        site, digest = self._site, hashlib.sha1(usedforsecurity=False)
        for file in site.files.values():
            content = file.attachment and file.source if is_page(file.type) else file.source
            digest.update(f"{file.url} {file.path} {file.type} {content}\n".encode())
        for url, location in site.redirects.items():
            digest.update(f"{url} {location!a}\n".encode())
        others = exporting.other_methods(site.archive), site.selection.run, site.selection.at
        others_key = others if others[0][0] else None
        return key_of(
            VERSION, self._job.runtime, site.every_page_is_utf8, others_key, digest.digest()
        )

    def _key_of(self, file: File) -> int:
        return file.source ^ self._site_key if may_change(file) else file.source

    def write_files(self, progress: Progress | None) -> set[str]:
        """Returns the URLs whose bodies turned out to be unreadable."""
        files, output = self._site.files, self._output
        due = [f for f in files.values() if not output.is_current(f.path, self._key_of(f))]
        unreadable = set()
        with contextlib.closing(self._renderer.render_all(due)) as results:
            for done, (url, staged, wants, problem) in enumerate(results, 1):
                file = files[url]
                if staged is None:
                    unreadable.add(url)
                    continue
                if problem:
                    self._notes.add(Kind.UNCHANGED_LINKS, problem, url)
                # A file with a problem is never up to date, so that each export reports it.
                key = 0 if problem else self._key_of(file)
                kind = "" if file.assumed else file.type
                facts = (key, file.url, file.source, kind, file.naming, wants)
                entry = Entry(file.path, staged.size, staged.modified, staged.content, *facts)
                output.publish(staged, entry)
                if progress:
                    progress(done, len(due))
        return unreadable

    def finish(self) -> ExportReport:
        site, output = self._site, self._output
        key = self._site_key
        for file in site.files.values():
            key = hash((key, file.source))
        self._write_support_files(is_unchanged=key == self._ledger.closing.key)
        note_setbacks(site, self._notes)
        report = ExportReport("folder", output.root, output.root / self._front_page)
        report.notes = self._notes
        for file in site.files.values():
            report.files += 1
            report.pages += is_page(file.type) and not file.is_error
            report.size += self._size_of(file)
            report.written += file.path in output.written
        start = self._start
        output.write(
            self._front_page, [front_page(site, report, self._size_of, self._period, start)]
        )
        report.removed = len(output.removed - output.written)
        for path in sorted(output.edited):
            report.notes.add(Kind.EDITED, "changed since it was exported", path)
        output.finish(Closing(key, sorted(self._suspects)))
        return report

    def _size_of(self, file: File) -> int:
        entry = self._ledger.entries.get(file.path)
        return entry.size if entry else 0

    def _write_support_files(self, *, is_unchanged: bool) -> None:
        ledger = self._ledger
        stale = {path for path in ledger.entries if path.startswith(f"{SUPPORT}/")}
        if is_unchanged and all(ledger.is_intact(ledger.entries[path]) for path in stale):
            return
        entries = (ledger.entries.get(file.path) for file in self._site.files.values())
        wants = {want for entry in entries if entry for want in entry.wants}
        for path, chunks in self._renderer.support_files(wants):
            self._output.write(path, chunks)
            stale.discard(path)
        if not self._has_other_files:
            for path in stale:
                self._output.remove(path)
