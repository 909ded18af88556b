"""A host and its www twin are one site, so a page is fetched under the seeds' name alone.

The link's own spelling is asked for only if the seeds' host turns out not to have that page.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from warcsieve.archive.frontier import UrlState
from warcsieve.crawl.claims import Referral
from warcsieve.crawl.following import target_of

if TYPE_CHECKING:
    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.intake import Intake

_UNANSWERED = (UrlState.QUEUED, UrlState.ACTIVE, UrlState.POSTPONED)


def defer_to_home(context: Context, intake: Intake, entry: FrontierEntry) -> bool:
    """Settles or postpones a link to the twin. False if the entry needs a request of its own."""
    # Files are left as they are named, since a twin may be a server for static files.
    if entry.seed or entry.redirects or entry.embedded or entry.charged:
        return False
    if not (url := context.policy.gates.scope.at_home(entry.url)):
        return False
    intake.offer([url], Referral.of(entry))
    if not (home := intake.get(url)):
        return False
    if home.state not in _UNANSWERED and _lacks_page(context, home, entry.url):
        return False
    entry.status = 0  # With a status, it passes a better claim on when it gets one.
    intake.settle(entry, UrlState.POSTPONED if home.state in _UNANSWERED else UrlState.DONE)
    return True


def _lacks_page(context: Context, home: FrontierEntry, twin: str) -> bool:
    if home.state in (UrlState.REFUSED, UrlState.DROPPED):
        return False
    held = context.writer.latest(home.url)
    if not held or held.status >= 400:
        return True
    return (target_of(home.url, held) or "").partition(":")[2] == twin.partition(":")[2]
