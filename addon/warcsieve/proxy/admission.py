"""Judges the URLs that a browser asks for, which come with no crawler to say how it found them."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from mitmproxy import http

from warcsieve import urls
from warcsieve.capture import Recorder
from warcsieve.policy import Candidate, RobotsNeeded, Verdict
from warcsieve.proxy.translation import headers_of

# Given an origin, makes its robots.txt known to the policy.
type RobotsFetcher = Callable[[str], Awaitable[object]]


class Admission:
    """While `crawling`, the browser is the crawl's own and all that it adds is embedded."""

    def __init__(self, recorder: Recorder, crawling: bool, robots: RobotsFetcher | None) -> None:
        self._recorder = recorder
        self._crawling = crawling
        self._robots = robots
        self._admitted: set[str] = set()

    def candidate(self, request: http.Request, url: str) -> Candidate:
        via = None
        if referer := headers_of(request).get("referer"):
            with suppress(urls.BadUrl):
                via = urls.normalize(referer)
        embedded = self._crawling or (via is not None and not _is_navigation(request))
        return Candidate(url, embedded=embedded, via=via)

    def admit(self, candidate: Candidate) -> Verdict:
        """Raises RobotsNeeded, after which `admit_with_robots` takes over."""
        if not self._crawling:
            return self._recorder.admit(candidate)
        again = candidate.url in self._admitted
        return self._settle(candidate, self._recorder.policy.judge_url(candidate, admitted=again))

    async def admit_with_robots(self, candidate: Candidate, origin: str) -> Verdict:
        if self._robots:
            await self._robots(origin)
        try:
            return self.admit(candidate)
        except RobotsNeeded:
            return self._settle(candidate, self._recorder.policy.explain(candidate).verdict)

    def _settle(self, candidate: Candidate, verdict: Verdict) -> Verdict:
        """Every page may load the same style sheet, which is charged to the budget once."""
        if not verdict.accepted:
            self._recorder.record_refusal(candidate, verdict)
        elif candidate.url not in self._admitted:
            self._admitted.add(candidate.url)
            self._recorder.policy.charge(candidate)
        return verdict


def _is_navigation(request: http.Request) -> bool:
    # Browsers send Sec-Fetch headers only to secure origins.
    headers = headers_of(request)
    if destination := headers.get("sec-fetch-dest"):
        return destination == "document"
    return "text/html" in "".join(headers.get_all("accept"))
