"""Asks a file's type and size with HEAD, so that rules can refuse it without a download."""

from __future__ import annotations

from typing import TYPE_CHECKING

from warcsieve.crawl.claims import candidate_of
from warcsieve.http.addresses import AddressRefused
from warcsieve.http.errors import FetchError
from warcsieve.policy.verdict import Stage

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.archive.frontier import Entry
    from warcsieve.crawl.consulting import Consultant
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.intake import Intake
    from warcsieve.crawl.lanes import Lanes, Visit
    from warcsieve.http.messages import Response


class Prober:
    def __init__(
        self, context: Context, consultant: Consultant, lanes: Lanes, intake: Intake
    ) -> None:
        self._context = context
        self._consultant = consultant
        self._lanes = lanes
        self._intake = intake

    def is_due(self, visit: Visit, held: Capture | None) -> bool:
        job = self._context.job
        type_is_known = held and job.crawl.cached_type_check
        no_use = visit.probed or visit.lane.rejects_head
        return job.crawl.type_check == 0 and not (type_is_known or no_use)

    async def probe(self, visit: Visit) -> None:
        """Only a clear answer can refuse. Anything else is left to the GET, which is judged too."""
        visit.probed = True
        try:
            response = await self._consultant.head(visit.entry)
        except (FetchError, AddressRefused):
            visit.lane.rejects_head = True
        else:
            visit.lane.heed(response, 1)
            visit.lane.rejects_head |= response.status in (405, 501)
            if response.status == 200 and self._refuses(visit.entry, response):
                return
        self._lanes.put_back(visit)

    def _refuses(self, entry: Entry, response: Response) -> bool:
        # Scripts often answer HEAD with a length of 0, or without a type, whatever they would send.
        size = response.content_length or None
        mime = response.media_type
        candidate = candidate_of(entry)
        verdict = self._context.policy.judge_headers(candidate, 200, size, mime)
        if verdict.accepted or (verdict.stage == Stage.MIME and not mime):
            return False
        self._context.recorder.record_refusal(candidate, verdict, status=200, size=size, mime=mime)
        self._intake.settle(entry, "dropped", verdict.cause)
        return True
