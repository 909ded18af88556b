"""Mends the frontier and the scope of a run that is taken up again."""

from __future__ import annotations

from itertools import batched
from typing import TYPE_CHECKING

from warcsieve import limits, urls
from warcsieve.archive.frontier import FrontierEntry, UrlState
from warcsieve.crawl.claims import candidate_of
from warcsieve.crawl.following import target_of
from warcsieve.http.messages import REDIRECT_STATUSES

if TYPE_CHECKING:
    from warcsieve.crawl.context import Context, Frontier

# The depth of a URL whose way from a seed is not known yet.
_UNCLAIMED = 1 << 40
_BATCH = 500


def mend(context: Context, frontier: Frontier, *, retry_failed: bool) -> None:
    """Makes the frontier of an interrupted run fit to go on with."""
    changes = {UrlState.ACTIVE: UrlState.QUEUED}
    if retry_failed:
        changes[UrlState.FAILED] = UrlState.POSTPONED
    for before, after in changes.items():
        for entries in batched(frontier.in_state(before), _BATCH):
            for entry in entries:
                entry.state = after
            frontier.settle(entries, _leave)
    # Records reach the disk before their rows, so a crash can leave captures that were never
    # charged. They wait, charged, for the link that leads to them to be found again.
    for url in frontier.unaccounted():
        entry = frontier.get(url) or FrontierEntry(
            url,
            urls.authority(url),
            state=UrlState.DONE,
            depth=_UNCLAIMED,
            document=False,
            status=0,
        )
        entry.charged = True
        context.policy.charge(candidate_of(entry))
        frontier.settle([entry], _leave)
    for seed in frontier.seeds():
        if seed.via and _has_moved_without_redirect(frontier.get(seed.via), seed):
            context.policy.seed_redirected(seed.via, seed.url)
        _replay_redirects(context, frontier, seed)


def seeds_that_set_cookies(context: Context, frontier: Frontier) -> list[FrontierEntry]:
    """Without the run's kept cookies, as on another machine, these must be asked again."""
    writer = context.writer
    return [
        seed
        for seed in frontier.seeds()
        if seed.state is UrlState.DONE
        and (held := writer.latest(seed.url))
        and writer.response(held).headers.get("set-cookie")
    ]


def _leave(entry: FrontierEntry, rival: FrontierEntry) -> bool:
    """No crawler is at work while a frontier is mended."""
    return False


def _has_moved_without_redirect(old: FrontierEntry | None, new: FrontierEntry) -> bool:
    """To the other scheme, if it was typed without one, or by a page that is only a refresh."""
    return not new.redirects or bool(
        old and old.status not in REDIRECT_STATUSES and old.visits == 1
    )


def _replay_redirects(context: Context, frontier: Frontier, seed: FrontierEntry) -> None:
    entry: FrontierEntry | None = seed
    for _ in range(limits.REDIRECTS):
        if not entry or entry.status not in REDIRECT_STATUSES:
            return
        capture = context.writer.latest(entry.url)
        if not (target := capture and target_of(entry.url, capture)):
            return
        context.policy.seed_redirected(entry.url, target)
        entry = frontier.get(target)
