"""The folder export: plan every name first, then write what is not there yet."""

from __future__ import annotations

import contextlib
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve.archive.queries import exporting
from warcsieve.archive.removals import Removals
from warcsieve.archive.secrets.redaction import has_secret, redact_url
from warcsieve.archive.side_files.spilling_map import SpillingMap
from warcsieve.export.folder.dependencies import SiteKeys
from warcsieve.export.folder.drafts import Drafts, discard_drafts
from warcsieve.export.folder.front_page import front_page, host_cards, note_missing_urls
from warcsieve.export.folder.layout import Layout
from warcsieve.export.folder.naming import Namer
from warcsieve.export.folder.output import OutputFolder, Staged, open_output
from warcsieve.export.folder.rendering import Rendered, Renderer
from warcsieve.export.folder.renewal import merge_renewed
from warcsieve.export.folder.routes import place_routes, take_routes
from warcsieve.export.folder.safekeeping import FileSources, refuse_to_undo
from warcsieve.export.ledger import LedgerClosing, LedgerLine
from warcsieve.export.picking import CapturePicker, ChosenCapture, may_be_renewed
from warcsieve.export.report import ExportProgress, ExportReport, NoteKind
from warcsieve.export.runtime.misses import ScriptUses
from warcsieve.export.site import SUPPORT, File, Site, Unreadable, avoiding_damage
from warcsieve.export.start_pages import narrow_to_page

if TYPE_CHECKING:
    from warcsieve.archive import Archive
    from warcsieve.export.selection import Selection
    from warcsieve.policy.job import Job

_ARCHIVE = "_archive"
_RESERVED = (SUPPORT, _ARCHIVE)
_FRONT_PAGE = "index.html"


def write_folder(
    archive: Archive,
    root: Path,
    job: Job,
    selection: Selection,
    progress: ExportProgress | None,
    mirroring: bool,
) -> ExportReport:
    with open_output(root) as output, contextlib.ExitStack() as stack:
        stack.callback(discard_drafts, root)
        is_mirror = mirroring or output.ledger.closing.is_mirror or (root / _ARCHIVE).is_dir()

        def attempt(suspects: set[str]) -> ExportReport:
            with contextlib.closing(Site(archive, selection)) as site:
                planned = _Attempt(site, output, job, suspects, is_mirror and not mirroring)
                if unreadable := planned.write_files(progress):
                    raise Unreadable(unreadable)
                return planned.finish(is_mirror)

        return avoiding_damage(attempt, output.ledger.closing.unreadable)


class _Attempt:
    def __init__(
        self, site: Site, output: OutputFolder, job: Job, suspects: set[str], spares_mirror: bool
    ) -> None:
        self._site = site
        self._output = output
        self._ledger = output.ledger
        self._job = job
        self._suspects = suspects
        self._renderer = Renderer(site, output.scratch, job.export.runtime)
        self._drafts = Drafts(output.root)
        self._packed = SpillingMap[str, Staged](Staged)
        self._spares_mirror = spares_mirror
        self._originals = FileSources(site.archive)
        self._removals = Removals.of(site.archive.path)
        self._uses = ScriptUses.of(site.archive.path)
        self._earlier = SpillingMap[str, LedgerLine](LedgerLine)
        for entry in self._ledger.entries.values():
            if entry.url:
                self._earlier[entry.url] = entry
        self._url_now: dict[str, str] = {}  # What the site calls the ledger's URLs with a secret.
        namer = self._pick()
        self._is_up_to_date = self._holds_as_it_is()
        if not self._is_up_to_date:
            self._place(namer)
            self._keys = self._site_keys()

    def _pick(self) -> Namer:
        site, job = self._site, self._job
        picker = CapturePicker(
            site, job.assume, self._earlier_entry, self._suspects, self._drafts.type_of
        )
        namer = Namer(site, job, self._earlier_entry)
        renewable = []
        for choice in picker.choices():
            if may_be_renewed(choice.file.url):
                renewable.append(choice)
            else:
                namer.request(choice)
        self._follow_renewals(renewable)
        for choice in renewable:
            if choice.file.url in site.files:
                namer.request(choice)
        self._notes, self._period = picker.notes, picker.period
        self._start = narrow_to_page(site, job.export.url).url if job.export.url else None
        site.require_files()
        return namer

    def _site_keys(self) -> SiteKeys:
        return SiteKeys(self._site, self._job.export.runtime, self._uses.to_bytes())

    def _holds_as_it_is(self) -> bool:
        """Whether the last export finished with this very site, and its files are untouched."""
        ledger = self._ledger
        if not ledger.closing.key:
            return False
        self._keys, self._front_page = self._site_keys(), self._front_page_name()
        return self._keys.of_all == ledger.closing.key and all(
            (line.key or not line.url) and self._holds(line) for line in ledger.entries.values()
        )

    def _place(self, namer: Namer) -> None:
        site, job = self._site, self._job
        if self._spares_mirror and (
            str(site.selection) or site.selection.refused or job.export.url
        ):
            undone = filter(self._is_undone, self._ledger.entries.values())
            refuse_to_undo(self._output.root, site, undone, job.export.url)
        self._prefer_only_copies()
        routes = {url: page for url, page in self._uses.routes.items() if not self._is_removed(url)}
        routers = take_routes(site, routes if job.export.runtime else {})
        self._remove_stale()
        layout = Layout(self._output.root, self._is_planned, _RESERVED)
        self._front_page = layout.claim(self._front_page_name())
        namer.settle(layout)
        self._routes = place_routes(site, routers, layout)
        self._remove_stale()
        for url in site.only_copies:
            self._notes.add(NoteKind.ONLY_COPY, "the file is the only copy", url)

    def _earlier_entry(self, url: str) -> LedgerLine | None:
        return self._earlier.get(redact_url(url))

    def _follow_renewals(self, choices: list[ChosenCapture]) -> None:
        """A file whose URL has a new token takes over the old one's entry, and so its name."""
        successors = merge_renewed(self._site, choices)
        for url in (choice.file.url for choice in choices):
            self._url_now[redact_url(url)] = now = successors.get(url, url)
            if entry := self._earlier.get(redact_url(url)):
                self._earlier.setdefault(redact_url(now), entry)

    def _file_for(self, entry: LedgerLine) -> File | None:
        url = entry.url or ""
        return self._site.files.get(self._url_now.get(url, url))

    def _is_undone(self, entry: LedgerLine) -> bool:
        site, selection = self._site, self._site.selection
        file = self._file_for(entry)
        if not entry.url or (file and file.source == entry.source):
            return False
        if not (last := next(exporting.captures_behind(site.archive, entry.url), None)):
            return False
        if file:
            is_older = site.capture(file).captured_at < (entry.captured or last.captured_at)
            return is_older and not selection.is_in_period(last)
        is_left_out = self._job.export.url or not selection.admits(last)
        return bool(is_left_out) and self._ledger.is_intact(entry)

    def _prefer_only_copies(self) -> None:
        """An error or an older capture does not take the place of a file that has no other copy."""
        site = self._site
        for entry in self._ledger.entries.values():
            file = self._file_for(entry)
            if not file or file.source == entry.source or not self._ledger.is_intact(entry):
                continue
            if self._originals.is_better_than(entry, file, site.capture(file)):
                del site.files[file.url]

    def _is_planned(self, path: str) -> bool:
        entry = self._ledger.entries.get(path)
        return entry is not None and not self._is_stale(entry)

    def _is_stale(self, entry: LedgerLine) -> bool:
        if entry.url is None:
            return False
        file = self._file_for(entry)
        return file is None or file.path != entry.path

    def _front_page_name(self) -> str:
        return next((path for path in self._ledger.entries if "/" not in path), _FRONT_PAGE)

    def _remove_stale(self) -> None:
        stale = SpillingMap[str, LedgerLine](LedgerLine)
        stale.update((e.path, e) for e in self._ledger.entries.values() if self._is_stale(e))
        for entry in stale.values():
            if not entry.url or not self._is_only_copy(entry):
                self._output.remove(entry.path)
            elif self._file_for(entry):
                self._output.move_aside(entry.path)
                self._output.remove(entry.path)
            else:
                self._site.only_copies[entry.url] = entry.path

    def _is_only_copy(self, entry: LedgerLine) -> bool:
        if self._is_removed(entry.url or "") or not self._ledger.is_intact(entry):
            return False
        return not self._originals.can_give_back(entry)

    def _is_removed(self, url: str) -> bool:
        return bool(self._removals and self._removals.covering(url))

    def write_files(self, progress: ExportProgress | None) -> set[str]:
        """Returns the URLs whose bodies turned out to be unreadable."""
        if self._is_up_to_date:
            return set()
        files = self._site.files
        due = SpillingMap[int, File](File)
        unreadable, total, done = set(), len(files), 0
        for file in files.values():
            if self._is_current(file):
                total -= 1
                continue
            draft = self._drafts.of(file)
            if draft and draft.key == self._keys.key(file, draft.rendered.looked_up):
                self._publish(file, draft.rendered, draft.key)
                done += 1
                if progress:
                    progress(done, total)
            else:
                due[file.capture_id] = file
        with contextlib.closing(self._renderer.render_all(due)) as results:
            for rendered in results:
                file, done = files[rendered.url], done + 1
                if rendered.staged is None:
                    unreadable.add(file.url)
                elif rendered.problem:
                    self._notes.add(NoteKind.UNCHANGED_LINKS, rendered.problem, file.url)
                    # It is never up to date, so that each export reports the problem.
                    self._publish(file, rendered, 0)
                else:
                    self._publish(file, rendered, self._keys.key(file, rendered.looked_up))
                if progress:
                    progress(done, total)
        return unreadable

    def _is_current(self, file: File) -> bool:
        entry = self._ledger.entries.get(file.path)
        if entry is None or entry.key != self._keys.key(file, entry.looked_up):
            return False
        return self._holds(entry)

    def _holds(self, entry: LedgerLine) -> bool:
        file = self._file_for(entry) if entry.wants else None
        if file and not self._renderer.still_suits(file, entry.wants):
            return False
        return self._ledger.is_intact(entry)

    def _publish(self, file: File, rendered: Rendered, key: int) -> None:
        url, staged, wants, _, looked_up, captured, packed = rendered
        assert staged
        if packed:
            self._packed[packed[0]] = packed[1]
        written = (file.path, staged.size, staged.modified, staged.content, key)
        origin = (redact_url(url), file.source, "" if file.assumed else file.type, file.naming)
        entry = LedgerLine(*written, *origin, wants, captured, looked_up)
        old = self._ledger.entries.get(entry.path)
        is_new_version = old and old.source != entry.source and old.content != entry.content
        if old and old.url and is_new_version and self._is_only_copy(old):
            self._output.move_aside(old.path)
        self._output.publish(staged, entry)

    def finish(self, is_mirror: bool) -> ExportReport:
        site, output = self._site, self._output
        key, written = self._keys.of_all, len(output.written)
        if not self._is_up_to_date:
            self._write_support_files(is_unchanged=key == self._ledger.closing.key and not written)
        note_missing_urls(site, self._notes)
        report = ExportReport("folder", output.root, output.root / self._front_page)
        report.notes = self._notes
        hosts = host_cards(site, self._size_of, self._start)
        for host in hosts:
            report.files += host.files
            report.pages += host.pages
            report.size += host.size
        report.written = written
        page = front_page(site, report, hosts, self._period, self._job.collection)
        output.write(self._front_page, [page])
        report.removed = sum(path not in output.written for path in output.removed)
        for path in sorted(output.edited):
            report.notes.add(NoteKind.EDITED, "changed since it was exported", path)
        for path, place in sorted(output.set_aside.items()):
            report.notes.add(NoteKind.SET_ASIDE, "not in the archive", path, f"now {place}")
        unreadable = sorted(url for url in self._suspects if not has_secret(url))
        # A file that gave way to an edit is not in the ledger, and must be tried again.
        is_whole = not any(path not in self._ledger.entries for path in output.edited)
        output.finish(LedgerClosing(key if is_whole else 0, unreadable, is_mirror))
        return report

    def _size_of(self, file: File) -> int:
        entry = self._ledger.entries.get(file.path)
        return entry.size if entry else 0

    def _write_support_files(self, *, is_unchanged: bool) -> None:
        ledger = self._ledger
        stale, wants = SpillingMap[str, LedgerLine](LedgerLine), set[str]()
        for entry in ledger.entries.values():
            if not entry.url and "/" in entry.path:
                stale[entry.path] = entry
            elif entry.wants and not self._is_stale(entry):
                wants.update(entry.wants)
        if is_unchanged and all(map(ledger.is_intact, stale.values())):
            return

        def keep(path: str) -> bool:
            entry = stale.pop(path, None)
            if entry and ledger.is_intact(entry):
                return True
            if staged := self._packed.get(path):
                self._output.publish(staged, LedgerLine(path, *staged[1:]))
            elif entry:
                stale[path] = entry
            return staged is not None

        routes = {route.url: route.path for route in self._routes}
        route_files = ((route.path, [route.markup()]) for route in self._routes)
        for path, chunks in chain(self._renderer.support_files(wants, routes, keep), route_files):
            self._output.write(path, chunks)
            stale.pop(path, None)
        if not self._site.only_copies:
            for path in stale:
                self._output.remove(path)
