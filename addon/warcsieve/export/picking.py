"""Chooses the capture that stands for each URL: its last good one."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Container, Iterable
from typing import TYPE_CHECKING, NamedTuple

from warcsieve import urls
from warcsieve.archive.queries import exporting
from warcsieve.archive.secrets.redaction import REDACTED, has_secret
from warcsieve.archive.stand_ins import table
from warcsieve.export.compressed import compressed_type
from warcsieve.export.disposition import Disposition
from warcsieve.export.ledger import LedgerLine, source_of
from warcsieve.export.report import NoteKind, Notes
from warcsieve.export.site import UNREADABLE, File, Site
from warcsieve.http.messages import REDIRECT_STATUSES, has_body
from warcsieve.media import SNIFF_BYTES, Assumptions, is_page, real_type

if TYPE_CHECKING:
    from warcsieve.archive import Capture

_NOTHING_ASSUMED = Assumptions()


class ChosenCapture(NamedTuple):
    file: File
    capture: Capture
    earlier: LedgerLine | None
    history: Callable[[], list[Capture]]


class _Unusable(Exception):
    def __init__(self, kind: NoteKind, reason: str, detail: str = "") -> None:
        self.kind, self.reason, self.detail = kind, reason, detail


def may_be_renewed(url: str) -> bool:
    """Whether a URL has a secret, which may be another on each visit."""
    return REDACTED in url or has_secret(url)


def has_content(capture: Capture) -> bool:
    return 200 <= capture.status < 300 and has_body(capture.method, capture.status)


def sniffed_type(site: Site, capture: Capture) -> str:
    if compressed := compressed_type(site, capture):
        return compressed
    head = site.start_of(capture, SNIFF_BYTES)
    return sys.intern(real_type(capture.url, capture.mime, head, _NOTHING_ASSUMED))


def _without_script_replies(site: Site, history: list[Capture]) -> list[Capture]:
    """A script may get JSON or a fragment from a page's own URL, which is no new copy of it."""
    kept: list[Capture] = []
    page: Capture | None = None
    for capture in history:
        is_rival = page is not None and page.run_id == capture.run_id
        if page and is_rival and _is_for_script(site, capture) and not _is_for_script(site, page):
            continue
        kept.append(capture)
        if is_page(capture.mime) and has_content(capture) and not capture.truncated:
            page = capture
    return kept


def _is_for_script(site: Site, capture: Capture) -> bool:
    from warcsieve.export.runtime.traffic import is_read_by_script

    try:
        return is_read_by_script(site.archive.request(capture), capture)
    except UNREADABLE:
        return False


class CapturePicker:
    """Fills a site with files and redirects.

    `earlier` gives the last export's entry for a URL, which spares reading its body again, and
    `sniffed` the type that a draft has found.
    `suspects` are URLs whose bodies have failed before, and are read to the end before use.
    """

    def __init__(
        self,
        site: Site,
        assume: Assumptions,
        earlier: Callable[[str], LedgerLine | None] = lambda url: None,
        suspects: Container[str] = (),
        sniffed: Callable[[int, int], str | None] = lambda capture_id, source: None,
    ) -> None:
        self.notes = Notes()
        self.period = ("", "")
        self._site = site
        self._assume = assume
        self._earlier = earlier
        self._suspects = suspects
        self._sniffed = sniffed
        self._stand_ins = table.kinds(site.archive.db)

    def choices(self) -> Iterable[ChosenCapture]:
        site = self._site
        once_content = []
        for last in exporting.last_captures(site.archive):
            if choice := self._plain_choice(last):
                yield choice
                continue
            if not (whole := exporting.history(site.archive, last.capture.url)):
                continue
            history, stand_in = self._without_stand_ins(_without_script_replies(site, whole))
            noted = self.notes.count(NoteKind.OLDER) if stand_in else 0
            if choice := self._choose(history, follow_redirects=True):
                if stand_in and self.notes.count(NoteKind.OLDER) == noted:
                    reason = f"got {stand_in.description}"
                    detail = f"{reason}; kept the copy of {choice.capture.captured_at[:10]}"
                    self.notes.add(NoteKind.OLDER, reason, choice.file.url, detail)
                yield choice
            elif history[0].url in site.redirects and any(map(has_content, history)):
                once_content.append(history[0].url)
        # A redirect that leads nowhere is one more error that must not hide a good copy.
        for url in once_content:
            found = site.find(url)
            if found is None or found[0].is_error:
                history = [c for c in site.archive.captures(url=url) if c.method == "GET"]
                history.sort(key=lambda capture: capture.captured_at)
                history, _ = self._without_stand_ins(history)
                if choice := self._choose(history, follow_redirects=False):
                    del site.redirects[url]
                    yield choice

    def _plain_choice(self, last: exporting.LastCapture) -> ChosenCapture | None:
        """The usual case, which needs no look at the URL's history: its last capture is good."""
        capture, site = last.capture, self._site
        if last.has_rival or capture.status != 200 or capture.id in self._stand_ins:
            return None
        if may_be_renewed(capture.url) or not site.selection.admits(capture):
            return None

        def history() -> list[Capture]:
            whole = exporting.history(site.archive, capture.url) if last.has_past else [capture]
            return self._without_stand_ins(_without_script_replies(site, whole))[0]

        try:
            return self._add(capture, history)
        except _Unusable:
            return None

    def _without_stand_ins(
        self, history: list[Capture]
    ) -> tuple[list[Capture], table.StandInKind | None]:
        """Also the kind of the last answer, if that was one. A run alone shows what it got."""
        if not self._stand_ins:
            return history, None
        in_period = list(filter(self._site.selection.is_in_period, history))
        if all(capture.id in self._stand_ins for capture in in_period):
            return history, None
        genuine = [capture for capture in history if capture.id not in self._stand_ins]
        return genuine, self._stand_ins.get(in_period[-1].id)

    def _choose(self, history: list[Capture], *, follow_redirects: bool) -> ChosenCapture | None:
        selection, url = self._site.selection, history[0].url
        error: Capture | None = None
        setback: _Unusable | None = None
        versions_in_parts = set()
        for capture in filter(selection.is_in_period, reversed(history)):
            if rule := selection.refusing_rule(capture):
                self.notes.add(NoteKind.DESELECTED, rule, url)
                return None
            if capture.status in REDIRECT_STATUSES and capture.location:
                if follow_redirects:
                    self._site.redirects[url] = capture.location
                    return None
                setback = setback or _Unusable(NoteKind.ERROR, "redirects to what is not here")
            elif has_content(capture):
                version = (capture.etag, capture.last_modified)
                is_same_version = version in versions_in_parts
                if capture.status == 206:
                    if is_same_version:
                        continue
                    versions_in_parts.add(version)
                try:
                    choice = self._add(capture, history.copy)
                except _Unusable as unusable:
                    setback = setback or unusable
                    continue
                if setback and not (is_same_version and any(version)):
                    detail = f"{setback.reason}; kept the copy of {capture.captured_at[:10]}"
                    self.notes.add(NoteKind.OLDER, setback.reason, url, detail)
                return choice
            elif capture.status >= 300 and capture.status != 304:
                error = error or capture
                setback = setback or _Unusable(NoteKind.ERROR, f"HTTP {capture.status}")
        if setback is None or not follow_redirects or urls.path(url) == "/robots.txt":
            return None
        self.notes.add(setback.kind, setback.reason, url, setback.detail)
        try:
            # The server's own error page is what a visitor saw there.
            shown = error and error.size and setback.kind is NoteKind.ERROR
            return self._add(error, history.copy) if error and shown else None
        except _Unusable:
            return None

    def _add(self, capture: Capture, history: Callable[[], list[Capture]]) -> ChosenCapture:
        if capture.truncated and capture.status != 206:
            raise _Unusable(NoteKind.PARTIAL, f"cut short ({capture.truncated})")
        earlier = self._earlier(capture.url)
        is_error = not has_content(capture)
        assumed = None if is_error else self._assume.forced(capture.url)
        source = source_of(capture, self._digests(capture))
        try:
            if capture.url in self._suspects:
                deque(self._site.chunks_of(capture), maxlen=0)
            if assumed:
                kind = real_type(capture.url, None, b"", self._assume)
            elif compressed := compressed_type(self._site, capture):
                kind = compressed
            elif earlier and earlier.source == source and earlier.type:
                kind = earlier.type
            else:
                kind = self._sniffed(capture.id, source) or sniffed_type(self._site, capture)
        except UNREADABLE as error:
            raise _Unusable(NoteKind.UNREADABLE, "damaged body", str(error)) from None
        file = File(
            url=capture.url,
            capture_id=capture.id,
            status=capture.status,
            type=kind,
            charset=capture.charset and sys.intern(capture.charset),
            attachment=bool(
                capture.disposition and Disposition.parse(capture.disposition).attachment
            ),
            size=capture.size,
            source=source,
            assumed=bool(assumed),
        )
        self._site.files[file.url] = file
        first, last = self.period
        if not first <= capture.captured_at <= last:
            self.period = min(first or "~", capture.captured_at), max(last, capture.captured_at)
        return ChosenCapture(file, capture, earlier, history)

    def _digests(self, capture: Capture) -> list[str]:
        if capture.status != 206:
            return [capture.digest]
        whole = self._site.archive.whole(capture, at=self._site.selection.at)
        if not whole.complete:
            gaps = (f"{first}-{'' if last is None else last}" for first, last in whole.missing[:5])
            raise _Unusable(NoteKind.PARTIAL, "some ranges only", f"lacks bytes {', '.join(gaps)}")
        return [part.digest for part in whole.parts]
