"""What follows when an attempt goes wrong: another attempt, another scheme, or a failure."""

from __future__ import annotations

import logging
from functools import partial
from typing import TYPE_CHECKING

from warcsieve import urls
from warcsieve.archive.frontier import Entry
from warcsieve.crawl import retries
from warcsieve.crawl.claims import Way, candidate_of
from warcsieve.crawl.reporting import is_only_seed, report_failure, status_text
from warcsieve.crawl.requests import http_advice, needs_https
from warcsieve.http.addresses import AddressRefused
from warcsieve.policy import Verdict

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.following import Follower
    from warcsieve.crawl.intake import Intake
    from warcsieve.crawl.lanes import Lanes, Visit
    from warcsieve.crawl.steps import Work
    from warcsieve.http.errors import FetchError
    from warcsieve.http.messages import Response

log = logging.getLogger(__name__)


class Setbacks:
    """A method that gives work wants it done; it follows the links of an earlier copy."""

    def __init__(self, context: Context, intake: Intake, lanes: Lanes, follower: Follower) -> None:
        self._context = context
        self._intake = intake
        self._lanes = lanes
        self._follower = follower

    def is_guess(self, entry: Entry) -> bool:
        """Whether this is a seed that was typed without a scheme, and has another to try."""
        job = self._context.job
        return entry.url in job.bare_seeds and not needs_https(job, entry.url)

    def _has_answered(self, entry: Entry) -> bool:
        robots = self._context.policy.robots and self._context.writer.robots(urls.origin(entry.url))
        return bool(robots and robots.status)

    def may_retry(self, visit: Visit) -> bool:
        return visit.attempts <= self._context.job.crawl.retries

    def error(
        self, visit: Visit, error: FetchError | AddressRefused, held: Capture | None
    ) -> Work | None:
        wrong_guess = self.is_guess(visit.entry) and not self._has_answered(visit.entry)
        if isinstance(error, AddressRefused) or wrong_guess:
            return self.unreachable(visit, error, held)
        if error.transient and self.may_retry(visit):
            self._retry(visit, error.reason, retries.backoff(visit.attempts))
            return None
        return self.fail(visit, error.reason, held)

    def unreachable(
        self, visit: Visit, error: FetchError | AddressRefused, held: Capture | None
    ) -> Work | None:
        entry = visit.entry
        if isinstance(error, AddressRefused):
            verdict = Verdict(False, "address", reason=str(error))
            self._context.recorder.record_refusal(candidate_of(entry), verdict)
            self._intake.settle(entry, "dropped", verdict.cause)
        elif self.is_guess(entry):
            self.try_other_scheme(entry, error.reason)
        else:
            return self.fail(visit, error.reason, held)
        return None

    def bad_status(self, visit: Visit, response: Response, held: Capture | None) -> Work | None:
        """For an error whose reply was not recorded."""
        wait = visit.lane.heed(response, visit.attempts)
        if wait is not None and self.may_retry(visit):
            self._retry(visit, status_text(response), wait)
            return None
        return self.fail(visit, status_text(response), held, response.status)

    def fail(
        self, visit: Visit, reason: str, held: Capture | None, status: int | None = None
    ) -> Work | None:
        entry = visit.entry
        if status is None and needs_https(self._context.job, entry.url):
            reason = f"{reason}; {http_advice(entry.url)}"
        if entry.kind != "guessed sitemap":
            report_failure(self._context, entry, reason, status)
        if held and held.status < 400 and not is_only_seed(self._context, entry):
            return partial(self._follower.follow, entry, held, None, "failed", reason)
        self._intake.settle(entry, "failed", reason)
        return None

    def try_other_scheme(self, entry: Entry, reason: str) -> None:
        scheme, _, rest = entry.url.partition(":")
        twin = f"{'https' if scheme == 'http' else 'http'}:{rest}"
        log.info("%s: %s; trying %s", entry.url, reason, twin)
        self._intake.settle(entry, "failed", reason)
        self._context.policy.seed_redirected(entry.url, twin)
        self._intake.offer([twin], Way(seed=True, via=entry.url))

    def _retry(self, visit: Visit, reason: str, wait: float) -> None:
        log.info("%s: %s; trying again", visit.entry.url, reason)
        self._lanes.put_back(visit, wait)
