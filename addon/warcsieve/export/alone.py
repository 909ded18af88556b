"""One capture rewritten as an export would, with no plan of its site."""

from __future__ import annotations

import contextlib
import html
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from warcsieve.export.documents.addresses import Addresses
from warcsieve.export.documents.rewriting import Rewriter, may_change
from warcsieve.export.ledger import source_of
from warcsieve.export.picking import sniffed_type
from warcsieve.export.selection import Selection
from warcsieve.export.site import UNREADABLE, File, Site

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture
    from warcsieve.export.documents.document import Document


class Rewritten(NamedTuple):
    type: str
    body: bytes


def rewritten_alone(
    archive: Archive,
    capture: Capture,
    capture_of: Callable[[str], Capture | None],
    link: Callable[[str], str],
    head: str,
) -> Rewritten | None:
    """None if it has no links, or cannot be parsed.

    `link` gives what to write for a URL, and must not be relative to the document's folder.
    `head` is markup that goes before a page's scripts.
    """

    def extend(page: Document) -> None:
        page.add_to_head(head)
        if page.scan.base is not None:  # The page's scripts may resolve URLs against it.
            page.add_to_head(f'<base href="{html.escape(link(page.base))}"/>')

    with (
        contextlib.closing(_SiteOnDemand(archive, capture_of)) as site,
        contextlib.suppress(*UNREADABLE),
    ):
        if may_change(file := site.file_of(capture)):
            chunks = Rewriter(site, _GivenLinks(link)).rewritten(file, extend)
            return Rewritten(file.type, b"".join(chunks))
    return None


class _GivenLinks(Addresses):
    def __init__(self, link: Callable[[str], str]) -> None:
        self._link = link

    def link(self, origin: File, url: str) -> str:
        return self._link(url)


class _SiteOnDemand(Site):
    def __init__(self, archive: Archive, capture_of: Callable[[str], Capture | None]) -> None:
        super().__init__(archive, Selection())
        self._capture_of = capture_of

    def find(self, url: str) -> tuple[File, str | None] | None:
        if url not in self.files and (capture := self._capture_of(url)):
            with contextlib.suppress(*UNREADABLE):
                self.files[url] = self.file_of(capture)
        return (self.files[url], None) if url in self.files else None

    def file_of(self, capture: Capture) -> File:
        return File(
            url=capture.url,
            capture_id=capture.id,
            status=capture.status,
            type=sniffed_type(self, capture),
            charset=capture.charset,
            attachment=False,
            size=capture.size,
            source=source_of(capture, [capture.digest]),
            assumed=False,
        )
