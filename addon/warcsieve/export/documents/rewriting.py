"""Turns a capture into the bytes that work without a server. Only what has to change does."""

import html
import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from warcsieve import links, urls
from warcsieve.export.compressed import published_chunks
from warcsieve.export.documents import text_encoding
from warcsieve.export.documents.addresses import Addresses
from warcsieve.export.documents.document import Document
from warcsieve.export.documents.inlining import Inliner
from warcsieve.export.site import File, Site
from warcsieve.links import MarkKind, Role
from warcsieve.media import SNIFF_BYTES, extension_of, first_bytes, is_page

_CHECKED_ROLES = (Role.SCRIPT, Role.MODULE, Role.STYLE)
_OWN_ORIGIN = "allow-same-origin"
_MANIFEST = "application/manifest+json"
_MANIFEST_KEYS = re.compile(rb'"(start_url|short_name|icons|theme_color|display)"\s*:')
_ABSOLUTE = ("http://", "https://")
_DELAY = re.compile(r"\s*([0-9.]*)")


def may_change(file: File) -> bool:
    """Whether the exported bytes can depend on other files."""
    return _may_have_links(file.type) and not (file.attachment and file.is_download)


@lru_cache(256)
def _may_have_links(kind: str) -> bool:
    return links.can_scan(kind) or links.is_playlist(kind) or kind == "application/json"


class Rewriter:
    def __init__(self, site: Site, addresses: Addresses) -> None:
        self._site = site
        self._addresses = addresses
        self._resolver = links.Resolver()

    def rewritten(
        self, file: File, extend: Callable[[Document], None] | None = None
    ) -> Iterable[bytes]:
        """`extend` may add edits to a page. Raises LimitExceeded for what is too big to parse."""
        if links.is_playlist(file.type) and may_change(file):
            return [self._playlist(file)]
        kind = self._parsed_as(file)
        # A transform's links are relative to its document, where a copy of it is inlined.
        if kind is None or kind == "application/xslt+xml" or extension_of(file.url) == "xsl":
            return self.copied(file)
        body = self._site.read(file)
        document = self._document(file, body, self._site.scan(file, body, kind))
        Inliner(self._site, self._addresses, document).inline()
        self._drop_obstacles(document)
        if is_page(kind):
            self._add_refresh(document)
            if extend:
                extend(document)
        _place_head(document)
        lost = text_encoding.lost_encoding(self._site, file, body)
        lost = text_encoding.restate(document, lost or text_encoding.of_frame(self._site, document))
        if document.edits or document.replacements.count(None) < len(document.replacements):
            body = links.rewrite(body, document.scan, document.replacements, document.edits)
        return text_encoding.with_bom(iter([body]), lost) if lost else [body]

    def copied(self, file: File) -> Iterable[bytes]:
        lost = text_encoding.lost_encoding(self._site, file)
        return text_encoding.with_bom(published_chunks(self._site, file), lost)

    def embedded_files(self, file: File) -> list[File]:
        kind = self._parsed_as(file)
        if kind is None:
            return []
        scan = self._site.scan(file, kind=kind)
        linked = zip(scan.targets, self._resolver.resolve(scan, file.url), strict=True)
        found = (self._site.find(url) for target, url in linked if url and target.embedded)
        return [place[0] for place in found if place]

    def _playlist(self, file: File) -> bytes:
        def address(reference: str) -> str | None:
            url = urls.resolve(file.url, reference)
            if not (url and (found := self._site.find(url))) or found[0].is_error:
                return None
            link = self._addresses.link(file, url)
            # To a media player, a query is part of a local file's name.
            return link if "://" in link else link.partition("?")[0]

        return links.local_playlist(self._site.read(file), file.type, address)

    def _parsed_as(self, file: File) -> str | None:
        if not may_change(file) or links.is_playlist(file.type):
            return None
        if file.type != "application/json":
            return file.type
        # Web manifests are commonly served as plain JSON.
        keys = set(_MANIFEST_KEYS.findall(first_bytes(self._site.chunks(file), SNIFF_BYTES)))
        is_manifest = len(keys) + ("manifest" in file.url) + (b"start_url" in keys) >= 2
        return _MANIFEST if is_manifest else None

    def _document(self, file: File, body: bytes, scan: links.Scan) -> Document:
        resolved = self._resolver.resolve(scan, file.url)
        addresses = self._addresses.links(file, resolved)
        replacements = [
            None if link == text or (link == url and text.startswith(_ABSOLUTE)) else link
            for (text, _, _, _), url, link in zip(scan.targets, resolved, addresses, strict=True)
        ]
        base = self._resolver.base_of(scan, file.url)
        return Document(file, body, scan, base, resolved, replacements)

    def _drop_obstacles(self, document: Document) -> None:
        uses = []
        for mark in document.scan.marks:
            if mark.kind in (MarkKind.BASE, MarkKind.CSP, MarkKind.HOST_HINT):
                document.edits.append(mark.replace(""))
            elif mark.kind in (MarkKind.INTEGRITY, MarkKind.CROSSORIGIN):
                if not self._guards_live_code(document, mark):
                    document.edits.append(mark.replace(""))
            elif mark.kind == MarkKind.SANDBOX:
                if not self._is_live(document, mark):
                    document.edits += _opened_sandbox(mark)
            elif mark.kind == MarkKind.USE:
                uses.append(mark)
        if uses:
            from warcsieve.export.documents.sprites import inline_sprites

            inline_sprites(document, uses, self._site, self._addresses)

    def _guards_live_code(self, document: Document, mark: links.Mark) -> bool:
        if mark.target < 0 or document.scan.targets[mark.target].role not in _CHECKED_ROLES:
            return False
        return self._is_live(document, mark)

    def _is_live(self, document: Document, mark: links.Mark) -> bool:
        url = document.urls[mark.target] if mark.target >= 0 else None
        return url is not None and self._site.find(url) is None

    def _add_refresh(self, document: Document) -> None:
        file = document.file
        header = self._site.capture(file).refresh
        reference = links.parse_refresh(header) if header else None
        if not (header and reference and (url := urls.resolve(file.url, reference))):
            return
        link, fragment = self._addresses.link(file, url), urls.fragment_of(reference)
        if fragment is not None and "#" not in link:
            link += f"#{fragment}"
        delay = (found[1] if (found := _DELAY.match(header)) else "") or "0"
        content = html.escape(f"{delay}; url={link}")
        document.add_to_head(f'<meta http-equiv="refresh" content="{content}"/>')


def _opened_sandbox(mark: links.Mark) -> list[links.Edit]:
    """A frame without an origin of its own may load no file from the folder."""
    allowed = mark.value.lower().split()
    if _OWN_ORIGIN in allowed:
        return []
    return [mark.replace(f'sandbox="{html.escape(" ".join([*allowed, _OWN_ORIGIN]))}"')]


def _place_head(document: Document) -> None:
    if not document.head or not (heads := document.marks(MarkKind.HEAD)):
        return
    place = heads[0].end
    # A browser looks for the encoding only near the start, so its tag stays in front if it can.
    charsets, scripts = document.marks(MarkKind.CHARSET), document.marks(MarkKind.SCRIPT)
    if charsets and not (scripts and scripts[0].start < charsets[0].start):
        place = max(place, charsets[0].end)
    document.edits.insert(0, links.Edit(place, place, "".join(document.head)))
