"""Queues the guesses that the clues in pages, scripts and data give rise to."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from warcsieve import limits, urls
from warcsieve.archive.frontier import UrlKind
from warcsieve.crawl.claims import Referral
from warcsieve.links.guessing.guesses import ClueSource, Guess, GuessMaker
from warcsieve.media import extension_of, is_page, type_for_extension
from warcsieve.policy.guards import may_act

if TYPE_CHECKING:
    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.intake import Intake
    from warcsieve.links import Leads

_BASES_KEPT = 5000
_NEVER_ACTING = ("image/", "font/", "audio/", "video/", "text/css", "text/javascript")
_LOADED_APPLICATION_TYPES = ("json", "yaml", "xml", "wasm", "mpegurl", "subrip", "fontobject")


class ClueFollower:
    def __init__(self, context: Context, intake: Intake) -> None:
        self._context = context
        self._intake = intake
        self._makers: dict[str, GuessMaker] = defaultdict(lambda: GuessMaker(self._exists))
        # By URL: the <base> of a page, against which its scripts resolve names too.
        self._bases: dict[str, str] = {}

    def follow(self, entry: FrontierEntry, leads: Leads | None) -> None:
        """For every file that was fetched well, since other guesses may be waiting for it."""
        guesses = [guess for maker in self._makers.values() for guess in maker.found(entry.url)]
        if leads and leads.base != entry.url:
            if len(self._bases) >= _BASES_KEPT:
                del self._bases[next(iter(self._bases))]
            self._bases[entry.url] = leads.base
        if leads and leads.clues and (source := self._source(entry, leads)):
            guesses += self._makers[urls.origin(source.page)].guesses(source, leads.clues)
        groups: dict[tuple[str, bool], list[str]] = defaultdict(list)
        for guess in guesses:
            if not _may_act(guess.url) and len(guess.url) <= limits.URL_LENGTH:
                groups[guess.via, _is_linked(guess)].append(guess.url)
        for (via, is_linked), group in groups.items():
            parent = self._intake.get(via) or entry
            if is_linked:
                referral = Referral.linked_from(parent)
            elif parent.nesting < limits.NESTING:
                referral = Referral.embedded_in(parent, document=False)
            else:
                continue
            self._intake.offer(group, referral._replace(kind=UrlKind.GUESS))

    def _exists(self, url: str) -> bool:
        """A stand-in page for a script or an image is no proof."""
        held = self._context.writer.latest(url)
        if not held or held.status not in (200, 304):
            return False
        return not is_page(held.mime) or _is_linked(Guess(url, url))

    def _source(self, entry: FrontierEntry, leads: Leads) -> ClueSource | None:
        """None within a frame from another site, and for a script that is only linked to."""
        step: FrontierEntry | None = entry
        page = None
        for _ in range(8 * limits.NESTING):
            if not step:
                break
            if step.document and not page:
                page = step
            if page and not step.embedded:
                break
            step = self._intake.get(step.referer or "")
        if not page or (step and urls.origin(step.url) != urls.origin(page.url)):
            return None
        if page is entry and extension_of(entry.url) in ("js", "mjs"):
            return None
        base = self._bases.get(page.url, page.url)
        scripts = [url for url in leads.assets if extension_of(url) in ("js", "mjs")]
        encoding = leads.encoding if page is entry else "utf-8"
        return ClueSource(
            entry.url, base, page is entry, encoding, scripts if page is entry else ()
        )


def _may_act(url: str) -> bool:
    """Stricter than for a link, which an author has chosen: `/5/delete.xml` counts too."""
    extension = extension_of(url)
    if may_act(url):
        return True
    if not extension or (type_for_extension(extension) or "").startswith(_NEVER_ACTING):
        return False
    return may_act(url.partition("?")[0].rpartition(".")[0])


def _is_linked(guess: Guess) -> bool:
    """Pages and downloads are held to the scope and the depth, as links to them are."""
    kind = type_for_extension(extension_of(guess.url)) or ""
    is_download = kind.startswith("application/") and not kind.endswith(_LOADED_APPLICATION_TYPES)
    is_packed_data = extension_of(guess.url) == "gz" and ".tar." not in guess.url
    return guess.is_link or is_page(kind) or (is_download and not is_packed_data)
