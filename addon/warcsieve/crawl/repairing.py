"""Takes in the files that a copy turned out to lack, as if their pages had named them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from warcsieve.archive.frontier import UrlKind, UrlState
from warcsieve.crawl.claims import Referral

if TYPE_CHECKING:
    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.intake import Intake


class WantedUrl(NamedTuple):
    """A URL that `page` wants. A frame is both `embedded` and a `document`."""

    url: str
    page: str
    embedded: bool
    document: bool
    action: str | None = None  # The sign, other than in the URL, that asking for it acts.


class Misses:
    """No link leads to them, so the frontier keeps a note of each for the runs to come."""

    def __init__(self, context: Context, intake: Intake) -> None:
        self._context = context
        self._intake = intake
        self._by_page: defaultdict[str, dict[str, WantedUrl]] = defaultdict(dict)
        for note in intake.misses():
            self._keep(WantedUrl(note.url, note.via or "", note.embedded, bool(note.document)))

    def add(self, misses: Iterable[WantedUrl]) -> None:
        """The pages must have their entries by now. A miss of a page that has none is left out."""
        for miss in misses:
            if not (page := self._intake.get(miss.page)):
                continue
            referral = _referral(miss, page)
            self._intake.offer([miss.url], referral)
            if not miss.action and miss.url not in self._by_page[page.url]:
                self._keep(miss._replace(page=page.url))
                note = referral._replace(kind=UrlKind.MISS).entry_for(miss.url)
                self._intake.settle(note, UrlState.DONE)

    def ask_again_for(self, page: FrontierEntry) -> None:
        """Keeps what was repaired up to date, for as long as the site has it."""
        for miss in self._by_page.get(page.url, {}).values():
            if (held := self._context.writer.latest(miss.url)) and held.status < 400:
                self._intake.offer([miss.url], _referral(miss, page))

    def _keep(self, miss: WantedUrl) -> None:
        self._by_page[miss.page][miss.url] = miss


def _referral(miss: WantedUrl, page: FrontierEntry) -> Referral:
    if miss.embedded:
        return Referral.embedded_in(page, document=miss.document)._replace(action=miss.action)
    return Referral.linked_from(page, miss.action)
