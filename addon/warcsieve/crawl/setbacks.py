"""What follows when an attempt goes wrong: another attempt, another scheme, or a failure."""

from __future__ import annotations

import logging
from functools import partial
from typing import TYPE_CHECKING

from warcsieve.archive.frontier import Entry
from warcsieve.capture.addresses import AddressRefused
from warcsieve.crawl import retries
from warcsieve.crawl.intake import candidate_of

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.fetcher import FetchError
    from warcsieve.crawl.following import Follower
    from warcsieve.crawl.intake import Intake
    from warcsieve.crawl.lanes import Lanes, Visit
    from warcsieve.crawl.steps import Work
    from warcsieve.messages import Response

log = logging.getLogger(__name__)


def status_text(response: Response) -> str:
    return f"HTTP {response.status} {response.reason[:60].decode('latin-1')}".strip()


def warn_of(entry: Entry, reason: str) -> None:
    source = f" (from {entry.via})" if entry.via else ""
    log.warning("%s: %s%s", entry.url, reason, source)


def report_failure(context: Context, entry: Entry, reason: str, status: int | None = None) -> None:
    if not is_only_seed(context, entry):
        warn_of(entry, reason)
    context.recorder.record_failure(candidate_of(entry), reason, status=status)


def is_only_seed(context: Context, entry: Entry) -> bool:
    """Whether the job fails with this entry, and will say why in its last line."""
    return entry.seed and len(context.job.seeds) == 1


class Setbacks:
    """A method that gives work wants it done; it follows the links of an earlier copy."""

    def __init__(self, context: Context, intake: Intake, lanes: Lanes, follower: Follower) -> None:
        self._context = context
        self._intake = intake
        self._lanes = lanes
        self._follower = follower

    def is_guess(self, entry: Entry) -> bool:
        """Whether this is a seed that was typed without a scheme, and has another to try."""
        return entry.url in self._context.job.bare_seeds

    def may_retry(self, visit: Visit) -> bool:
        return visit.attempts <= self._context.job.retries

    def error(
        self, visit: Visit, error: FetchError | AddressRefused, held: Capture | None
    ) -> Work | None:
        if isinstance(error, AddressRefused) or self.is_guess(visit.entry):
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
            self._context.recorder.record_refusal(candidate_of(entry), error.verdict)
            self._intake.settle(entry, "dropped", error.verdict.cause)
        elif self.is_guess(entry):
            self.try_other_scheme(entry, error.reason)
        else:
            return self.fail(visit, error.reason, held)
        return None

    def bad_status(self, visit: Visit, response: Response, held: Capture | None) -> Work | None:
        """For a status that may pass, whose reply was not recorded."""
        wait = self.heed(visit, response)
        if wait is not None and self.may_retry(visit):
            self._retry(visit, status_text(response), wait)
            return None
        return self.fail(visit, status_text(response), held, response.status)

    def heed(self, visit: Visit, response: Response) -> float | None:
        """Leaves a busy host alone. Gives the URL's own wait, or None if that would be too long."""
        lane = visit.lane
        if response.status not in retries.BUSY_STATUSES:
            lane.long_refusals = 0
            return retries.backoff(visit.attempts)
        wait = retries.busy_wait(response, visit.attempts)
        if wait > retries.LONGEST_WAIT:
            lane.long_refusals += 1
            lane.back_off(retries.backoff(1))
            return None
        lane.back_off(wait)
        return 0

    def fail(
        self, visit: Visit, reason: str, held: Capture | None, status: int | None = None
    ) -> Work | None:
        entry = visit.entry
        if entry.kind == "file" or entry.document:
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
        self._intake.offer([twin], Entry("", "", seed=True, via=entry.url))

    def _retry(self, visit: Visit, reason: str, wait: float) -> None:
        log.info("%s: %s; trying again", visit.entry.url, reason)
        self._lanes.put_back(visit, wait)
