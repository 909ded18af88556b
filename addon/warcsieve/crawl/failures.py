"""What follows when an attempt goes wrong: another attempt, another scheme, or a failure."""

from __future__ import annotations

import logging
from functools import partial
from typing import TYPE_CHECKING

from warcsieve import urls
from warcsieve.archive.frontier import FrontierEntry, UrlKind, UrlState
from warcsieve.crawl.claims import Referral, candidate_of
from warcsieve.crawl.fetching.partial_files import CutDownload
from warcsieve.crawl.fetching.politeness import backoff
from warcsieve.crawl.fetching.requests import http_advice, needs_https
from warcsieve.crawl.following import is_only_seed, report_failure
from warcsieve.http.addresses import AddressRefused
from warcsieve.policy import Verdict
from warcsieve.policy.verdict import Stage

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.following import Follower
    from warcsieve.crawl.intake import Intake
    from warcsieve.crawl.scheduler import Lease, Scheduler, Work
    from warcsieve.http.errors import FetchError
    from warcsieve.http.messages import Response

log = logging.getLogger(__name__)

# So many attempts that got further than those before them do not count as retries.
_CONTINUATIONS = 100


def status_text(response: Response) -> str:
    return f"HTTP {response.status} {response.reason[:60].decode('latin-1')}".strip()


class FailureHandler:
    """A method that gives work wants it done; it follows the links of an earlier copy."""

    def __init__(
        self, context: Context, intake: Intake, scheduler: Scheduler, follower: Follower
    ) -> None:
        self._context = context
        self._intake = intake
        self._scheduler = scheduler
        self._follower = follower

    def has_other_scheme(self, entry: FrontierEntry) -> bool:
        """Whether this is a seed that was typed without a scheme, and has another to try."""
        job = self._context.job
        return entry.url in job.bare_seeds and not needs_https(job, entry.url)

    def _has_answered(self, entry: FrontierEntry) -> bool:
        robots = self._context.policy.robots and self._context.writer.robots(urls.origin(entry.url))
        return bool(robots and robots.status)

    def may_retry(self, lease: Lease) -> bool:
        return lease.attempts - lease.excused <= self._context.job.crawl.retries

    def error(
        self, lease: Lease, error: FetchError | AddressRefused, held: Capture | None
    ) -> Work | None:
        wrong_guess = self.has_other_scheme(lease.entry) and not self._has_answered(lease.entry)
        if isinstance(error, AddressRefused) or wrong_guess:
            return self.unreachable(lease, error, held)
        if error.transient and lease.queue.host.is_resting and lease.entry.kind is UrlKind.FILE:
            # Other URLs get their turn. This one fails if the host is given up by then.
            self._intake.settle(lease.entry, UrlState.POSTPONED)
            return None
        if isinstance(error, CutDownload) and error.kept > lease.kept_bytes:
            lease.kept_bytes = error.kept
            lease.excused += self._context.job.crawl.retries > 0 and lease.excused < _CONTINUATIONS
        if error.transient and self.may_retry(lease):
            self._retry(lease, error.reason, backoff(lease.attempts - lease.excused))
            return None
        return self.fail(lease, error.reason, held)

    def unreachable(
        self, lease: Lease, error: FetchError | AddressRefused, held: Capture | None
    ) -> Work | None:
        entry = lease.entry
        if isinstance(error, AddressRefused):
            verdict = Verdict(False, Stage.ADDRESS, reason=str(error))
            self._context.recorder.record_refusal(candidate_of(entry), verdict)
            self._intake.settle(entry, UrlState.DROPPED, verdict.cause)
        elif self.has_other_scheme(entry):
            self.try_other_scheme(entry, error.reason)
        else:
            return self.fail(lease, error.reason, held)
        return None

    def bad_status(self, lease: Lease, response: Response, held: Capture | None) -> Work | None:
        """For an error whose reply was not recorded."""
        wait = lease.queue.host.heed(response, lease.attempts)
        if wait is not None and self.may_retry(lease):
            self._retry(lease, status_text(response), wait)
            return None
        return self.fail(lease, status_text(response), held, response.status)

    def fail(
        self, lease: Lease, reason: str, held: Capture | None, status: int | None = None
    ) -> Work | None:
        entry = lease.entry
        if status is None and needs_https(self._context.job, entry.url):
            reason = f"{reason}; {http_advice(entry.url)}"
        if reason == lease.queue.host.given_up and lease.queue.host.is_resting:
            if lease.queue.host.passes_over(entry.url):
                self._intake.settle(entry, UrlState.POSTPONED)
                return None
            self._context.recorder.record_failure(candidate_of(entry), reason)  # It is said once.
        elif entry.kind not in (UrlKind.GUESSED_SITEMAP, UrlKind.GUESS):
            report_failure(self._context, entry, reason, status)
        if held and held.status < 400 and not is_only_seed(self._context, entry):
            return partial(self._follower.follow, entry, held, None, UrlState.FAILED, reason)
        self._intake.settle(entry, UrlState.FAILED, reason)
        return None

    def try_other_scheme(self, entry: FrontierEntry, reason: str) -> None:
        scheme, _, rest = entry.url.partition(":")
        twin = f"{'https' if scheme == 'http' else 'http'}:{rest}"
        log.info("%s: %s; trying %s", entry.url, reason, twin)
        self._intake.settle(entry, UrlState.FAILED, reason)
        self._context.policy.seed_redirected(entry.url, twin)
        self._intake.offer([twin], Referral(seed=True, via=entry.url))

    def _retry(self, lease: Lease, reason: str, wait: float) -> None:
        log.info("%s: %s; trying again", lease.entry.url, reason)
        self._scheduler.put_back(lease, wait)
