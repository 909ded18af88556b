"""Finds the links of a capture: in its stored body, and in its Refresh and Link headers."""

from __future__ import annotations

import logging
import re
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING

from warcsieve import links, urls
from warcsieve.archive.frontier import UrlKind
from warcsieve.archive.secrets.redaction import has_secret
from warcsieve.crawl.clues import ClueFollower
from warcsieve.errors import ArchiveError, LimitExceeded
from warcsieve.links.documents import DATA
from warcsieve.links.guessing.data_clues import DATA_BYTES, is_data
from warcsieve.media import (
    SNIFF_BYTES,
    DecodeError,
    declared_encoding,
    extension_of,
    first_bytes,
    is_page,
    real_type,
)
from warcsieve.media.charsets import HEAD_BYTES
from warcsieve.scanning import Findings, read_body

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.intake import Intake
    from warcsieve.http.messages import Response
    from warcsieve.links.gist import Gist
    from warcsieve.scanning import Scanner

log = logging.getLogger(__name__)

_IMPORT_MAPS_KEPT = 5000
_RECALLS_KEPT = 100_000
_AT_ONCE = re.compile(r"\s*+0*+[.\s;,]")
_LINK_VALUE = re.compile(r'<([^<>]*+)>((?:"(?:[^"\\]|\\.)*+"|[^",<])*+)')
_RELATION = re.compile(r';\s*+rel\s*+=\s*+(?:"([^"]*+)"|([^\s;]++))', re.I)
_EMBEDDING_RELATIONS = frozenset({"stylesheet", "preload", "modulepreload", "icon"})


@dataclass(slots=True)
class Found:
    """The leads of a body, and those of its headers."""

    pages: list[str] = field(default_factory=list)
    frames: list[str] = field(default_factory=list)
    assets: list[str] = field(default_factory=list)
    actions: dict[str, str] = field(default_factory=dict)
    gist: Gist | None = None
    moved_to: str | None = None  # Of a seed that is only a refresh.


def embedded_by_header(value: str) -> list[str]:
    """The references in a Link header (RFC 8288) that a browser loads along with the page."""
    return [
        found[1].strip()
        for found in _LINK_VALUE.finditer(value)
        if (relation := _RELATION.search(found[2]))
        and _EMBEDDING_RELATIONS.intersection((relation[1] or relation[2] or "").lower().split())
    ]


def _embedded_by(response: Response, url: str) -> list[str]:
    values = response.headers.get_all("link")
    references = (text for value in values for text in embedded_by_header(value))
    return [link for text in references if (link := urls.resolve(url, text))] if values else []


def _head_id(capture: Capture) -> int:
    return capture.held_id or capture.id


def _is_enough(kept: Findings, capture: Capture, fresh: Response | None, with_gist: bool) -> bool:
    if not (kept.leads and is_page(kept.kind)):
        return True
    knows_head = fresh is not None or kept.head_id == _head_id(capture)
    return knows_head and not (with_gist and kept.leads.gist is None)


class Discovery:
    def __init__(self, context: Context, scanner: Scanner, intake: Intake) -> None:
        self._context = context
        self._intake = intake
        self._clues = ClueFollower(context, intake)
        self._recalled: set[str] = set()
        self._scanner = scanner
        # By URL: the import map of a page, which the modules that it leads to inherit.
        self._import_maps: dict[str, links.ImportMap] = {}
        # By URL: the legacy encoding of the page that loads a style sheet or a frame.
        self._inherited_encodings: dict[str, str] = {}

    async def links_of(
        self,
        entry: FrontierEntry,
        capture: Capture,
        response: Response | None,
        with_gist: bool = False,
    ) -> Found:
        """`response` saves reading the stored head. A body that cannot be read has no links."""
        found = Found()
        try:
            is_well = capture.status < 300 or capture.not_modified
            if is_well and self._context.writer.resumed:
                await self._recall_way_to(entry)
            leads = await self._scan(entry, capture, response, found, with_gist)
            if is_well:
                self._clues.follow(entry, leads)
        except (DecodeError, LimitExceeded, ArchiveError) as error:
            log.warning("%s: kept, but its links cannot be read: %s", entry.url, error)
        return found

    async def _scan(
        self,
        entry: FrontierEntry,
        capture: Capture,
        response: Response | None,
        found: Found,
        with_gist: bool,
    ) -> links.Leads | None:
        archive, url = self._context.writer, entry.url
        if entry.document and capture.refresh and (target := links.parse_refresh(capture.refresh)):
            found.pages += filter(None, [urls.resolve(url, target)])
        fresh = None if capture.not_modified else response
        grounds = (
            f"{capture.digest} {capture.mime!a} {capture.charset!a} {capture.content_encoding!a} "
            f"{self._context.job.assume.forced(url)} {entry.document} {entry.embedded}"
        )
        findings = self._scanner.findings(url, grounds)
        if not findings or not _is_enough(findings, capture, fresh, with_gist):
            findings = await self._read(entry, capture, fresh, grounds, with_gist)
            # The cache must not hold a secret that the record has redacted.
            if url == capture.url and not any(map(has_secret, findings.embedded_by_head)):
                self._scanner.keep(url, findings)
        kind, leads = findings.kind, findings.leads
        if not leads:
            return None
        if is_page(kind):
            found.assets += _embedded_by(fresh, url) if fresh else findings.embedded_by_head
        found.gist = leads.gist if with_gist else None
        inherited = self._inherited_encodings.pop(url, None)
        is_guess = leads.encoding not in ("utf-8", inherited) and not capture.charset
        if inherited and is_guess and not self._names_its_encoding(capture, kind):
            leads = await self._scanner.leads(
                url, capture.digest, kind, inherited, lambda: read_body(archive.body(capture))
            )
        self._take(leads, entry, found)
        if entry.seed and is_page(kind):
            found.moved_to = self._moved_to(url, capture, kind, found.pages)
        return leads

    async def _read(
        self,
        entry: FrontierEntry,
        capture: Capture,
        response: Response | None,
        grounds: str,
        with_gist: bool,
    ) -> Findings:
        archive, url = self._context.writer, entry.url
        if response is None:
            response, chunks = archive.response_and_body(capture)
        else:
            chunks = archive.body(capture)
        head = b""
        while len(head) < SNIFF_BYTES and (chunk := next(chunks, None)) is not None:
            head += chunk
        kind = real_type(url, capture.mime, head, self._context.job.assume)
        if kind == "application/json" and entry.document and entry.embedded:
            kind = "application/manifest+json"
        if is_page(kind):
            # Sites that answer every URL with a page would lead on for ever by relative links.
            if not entry.document:
                return Findings(grounds, kind)
        elif not links.has_links(kind):
            if not (entry.embedded and is_data(kind) and capture.size < DATA_BYTES):
                return Findings(grounds, kind)
            kind = DATA
        leads = await self._scanner.leads(
            url,
            capture.digest,
            kind,
            capture.charset,
            lambda: read_body(chain([head], chunks)),
            with_gist and is_page(kind),
        )
        return Findings(grounds, kind, leads, _embedded_by(response, url), _head_id(capture))

    def _moved_to(self, url: str, capture: Capture, kind: str, pages: list[str]) -> str | None:
        """Where a page's refresh leads, if that comes at once or is all that the page offers."""
        body = self._context.writer.body
        scan = self._scanner.scan_now(
            capture.digest, kind, capture.charset, lambda: read_body(body(capture))
        )
        in_markup = (mark.value for mark in scan.marks if mark.kind == links.MarkKind.REFRESH)
        refresh = capture.refresh or next(in_markup, "")
        base = url if capture.refresh else links.Resolver().base_of(scan, url)
        reference = links.parse_refresh(refresh)
        target = reference and urls.resolve(base, reference, scan.encoding)
        is_all = _AT_ONCE.match(refresh) or {url, target}.issuperset(pages)
        return target if target and target != url and is_all else None

    async def _recall_way_to(self, entry: FrontierEntry) -> None:
        """A resumed run reads again what led to a file, for its clues, import map and encoding."""
        if not (entry.embedded or self._intake.get(entry.url, UrlKind.GUESS)):
            return
        if found := await self._recall(entry.via or ""):
            for script in found.assets:
                if extension_of(script) in ("js", "mjs"):
                    await self._recall(script)

    async def _recall(self, url: str) -> Found | None:
        if url in self._recalled:
            return None
        if len(self._recalled) >= _RECALLS_KEPT:
            self._recalled.clear()
        self._recalled.add(url)
        entry, capture = self._intake.get(url), self._context.writer.latest(url)
        return await self.links_of(entry, capture, None) if entry and capture else None

    def _names_its_encoding(self, capture: Capture, kind: str) -> bool:
        head = first_bytes(self._context.writer.body(capture), HEAD_BYTES)
        return declared_encoding(head, kind) is not None

    def _take(self, leads: links.Leads, entry: FrontierEntry, found: Found) -> None:
        found.pages += leads.pages
        found.actions |= leads.actions
        found.frames += leads.frames
        found.assets += leads.assets
        if imports := self._import_map(leads, entry):
            modules = (imports.resolve(name, entry.url) for name in leads.specifiers)
            found.assets += filter(None, modules)
        self._inherited_encodings.update(dict.fromkeys(leads.heirs, leads.encoding))

    def _import_map(self, leads: links.Leads, entry: FrontierEntry) -> links.ImportMap | None:
        imports = None if entry.document else self._import_maps.get(entry.referer or "")
        for text in leads.import_maps:
            imports = imports or links.ImportMap()
            imports.add(text, leads.base)
        if imports:
            if len(self._import_maps) >= _IMPORT_MAPS_KEPT:
                del self._import_maps[next(iter(self._import_maps))]
            self._import_maps[entry.url] = imports
        return imports
