"""Steers a tab's requests: answered from this run's captures, held back, or sent to the proxy."""

from __future__ import annotations

import asyncio
import base64
import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from playwright.async_api import CDPSession, Error

from warcsieve import limits, urls
from warcsieve.archive import Capture
from warcsieve.browser.cache import RunCache, is_settled
from warcsieve.crawl.fetching.fetcher import Link
from warcsieve.crawl.fetching.politeness import BUSY_STATUSES
from warcsieve.crawl.fetching.requests import private_headers
from warcsieve.errors import ArchiveError, LimitExceeded
from warcsieve.http.messages import Headers, header_text
from warcsieve.media import DecodeError, is_page
from warcsieve.policy import Candidate, RobotsNeeded
from warcsieve.policy.actions import request_acts
from warcsieve.scanning import read_body

if TYPE_CHECKING:
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.fetching.robots import RobotsKeeper
    from warcsieve.crawl.fetching.user_agent import UserAgent

# A script may get a new answer each time, so its requests always go out.
_SCRIPTED = frozenset({"XHR", "Fetch"})
_NOT_REPEATED = ("content-encoding", "content-length", "set-cookie", "refresh", "link")
_REUSED_BYTES = 16 * limits.MIB
# A long poll must not keep the host's other requests waiting.
_TURN_SECONDS = 5
_STORE_SECONDS = 30
# A page that hangs does not answer.
_CLOSE_SECONDS = 3
# The page's clock stops while this many of its first requests wait for their turn. Past that,
# a page that polls faster than the delay allows would stop it for ever.
_EXCUSED_FILES, _EXCUSED_CALLS = 300, 30


@dataclass(frozen=True, slots=True)
class StoredPage:
    """A page that is downloaded already, as the tab is to get it."""

    url: str
    status: int
    headers: Headers
    body: bytes
    referer: str | None
    actions: dict[str, str]  # By URL, the sign of each link in it that acts.


class Interceptor:
    """`links` is what the crawler has to fetch for the page, and `captures` what it need not."""

    def __init__(
        self,
        source: StoredPage,
        context: Context,
        cache: RunCache,
        agent: UserAgent,
        robots: RobotsKeeper,
    ) -> None:
        self.links: dict[Link, None] = {}
        self.captures: list[Capture] = []
        self.wants_reload = False
        self.waiting = 0
        self._source = source
        self._context = context
        self._job = context.job
        self._actions = dict(source.actions)
        self._cache = cache
        self._agent = agent
        self._robots = robots
        self._closed = False
        self._main_frame: str | None = None
        self._excuses = {False: _EXCUSED_FILES, True: _EXCUSED_CALLS}
        self._paused: dict[str, dict[str, Any]] = {}
        self._tasks: dict[asyncio.Task[None], str] = {}

    async def attach(self, session: CDPSession) -> None:
        self._session = session
        session.on("Fetch.requestPaused", self._on_paused)
        # With the cache off, each request that is let go reaches the proxy and has an outcome.
        await asyncio.gather(
            session.send("Network.enable", {"maxTotalBufferSize": 0}),
            session.send("Network.setCacheDisabled", {"cacheDisabled": True}),
            session.send("Fetch.enable"),
        )

    async def stored(self, answered: set[str]) -> None:
        """The browser has a reply before the archive does. This waits for the archive."""
        if tasks := [task for task, url in self._tasks.items() if url in answered]:
            await asyncio.wait(tasks, timeout=_STORE_SECONDS)

    def heed(self, links: Iterable[Link]) -> None:
        """Notes which links of the live DOM act, since scripts prefetch links and click them."""
        self._actions.update((link.url, link.action) for link in links if link.action)

    def may_enter(self, route: str) -> bool:
        """A route behind `#` is judged as the path that it stands for."""
        url = urls.resolve(self._source.url, "/" + route.lstrip("!/\\"))
        return url is not None and not self._context.policy.action_guard.judge(Candidate(url))

    async def close(self) -> None:
        """Chromium sends whatever is still paused when a tab closes, so nothing may be."""
        self._closed = True
        for task in self._tasks:
            task.cancel()
        with contextlib.suppress(Error, TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await self._session.send("Network.setBlockedURLs", {"urls": ["*"]})
                await self._session.send("Emulation.setScriptExecutionDisabled", {"value": True})
                while self._paused:
                    paused, self._paused = self._paused.values(), {}
                    await asyncio.gather(*map(self._fail, paused), return_exceptions=True)

    def _on_paused(self, event: dict[str, Any]) -> None:
        self._paused[event["requestId"]] = event
        if self._closed:
            return
        task = asyncio.create_task(self._steer(event))
        self._tasks[task] = event["request"]["url"]
        task.add_done_callback(self._tasks.pop)

    async def _steer(self, event: dict[str, Any]) -> None:
        request, kind = event["request"], event["resourceType"]
        url, is_get = urls.resolve(self._source.url, request["url"]), request["method"] == "GET"
        with contextlib.suppress(Error):  # The page has dropped the request, or is gone.
            if kind == "Document" and self._main_frame in (None, event["frameId"]):
                await self._navigate(event, url if is_get else None)
            elif (
                url is None
                or _is_needless(event)
                or self._cache.was_refused(url)
                or self._refuses_as_action(request, url)
            ):
                await self._fail(event)
            elif kind == "Media":
                # A player asks for ranges. The crawler gets the whole file in one go.
                self.links[Link(url, embedded=True)] = None
                await self._fail(event)
            elif not is_get or kind in _SCRIPTED or not await self._reuse(event, url):
                await self._send(event, url)
        self._paused.pop(event["requestId"], None)

    def _refuses_as_action(self, request: dict[str, Any], url: str) -> bool:
        """The proxy judges the URL. Only here are the markup and the request's body known."""
        method, sign = request["method"], self._actions.get(url)
        if request_acts(method, url, request.get("postData", ""), has_login=self._job.has_login):
            sign = f"{method} request"
        if not sign:
            return False
        candidate = Candidate(url, embedded=True, via=self._source.url, action=sign)
        refusal = self._context.policy.action_guard.judge(candidate)
        # The verdict on a URL that is also read must stay that of its capture.
        if refusal and not self._cache.writer.latest(url):
            self._context.recorder.record_refusal(candidate, refusal)
        return refusal is not None

    async def _navigate(self, event: dict[str, Any], url: str | None) -> None:
        """The tab gets its page, and stays on it: wherever it wants to go next is a link."""
        source = self._source
        if self._main_frame is None:
            self._main_frame = event["frameId"]
            await self._fulfil(event, source.status, source.headers, source.body)
            return
        if url == source.url:
            self.wants_reload = True
        elif url:
            self.links[Link(url, False, self._actions.get(url))] = None
        await self._fulfil(event, 204, Headers(), b"")

    async def _reuse(self, event: dict[str, Any], url: str) -> bool:
        self.waiting += 1
        try:
            async with asyncio.timeout(self._job.network.timeout):
                capture = await self._cache.take(url)
        except TimeoutError:
            return False
        finally:
            self.waiting -= 1
        if not capture or capture.size > _REUSED_BYTES:
            return False
        try:
            headers = self._cache.writer.response(capture).headers
            body = read_body(self._cache.writer.body(capture))
        except (ArchiveError, DecodeError, LimitExceeded):
            return False
        # Many servers grant CORS only when asked, and the crawler does not ask.
        origin = event["request"]["headers"].get("Origin", urls.origin(url))
        if origin != urls.origin(url) and headers.get("access-control-allow-origin") not in (
            "*",
            origin,
        ):
            return False
        self.links[Link(url, embedded=True)] = None
        await self._fulfil(event, capture.status, headers, body)
        return True

    async def _send(self, event: dict[str, Any], url: str) -> None:
        request, kind = event["request"], event["resourceType"]
        link = Link(url, embedded=True)
        if request["method"] == "GET" and kind not in _SCRIPTED:
            self.links[link] = None  # Until it is captured.
        with self._cache.expecting(url) as coming:
            async with contextlib.AsyncExitStack() as stack:
                await self._wait_for_turn(stack, url, kind in _SCRIPTED)
                await self._session.send("Fetch.continueRequest", self._continuation(event, url))
                self._paused.pop(event["requestId"], None)
                await asyncio.wait([coming], timeout=_TURN_SECONDS)
            outcome = await coming
        if not isinstance(outcome, Capture):
            if self._cache.was_refused(url):
                self.links.pop(link, None)
            return
        if outcome.status in BUSY_STATUSES:
            self._agent.host_of(url).heed(self._cache.writer.response(outcome), 1)
        if outcome.method == "GET" and not is_settled(outcome):
            self.links[link] = None
        # A page that a script only fetched must still be open to a visit of its own.
        elif kind == "Document" or not is_page(outcome.mime or ""):
            if outcome.url == url:  # Or else it is redacted, and only the link can lead to it.
                self.links.pop(link, None)
            self.captures.append(outcome)

    async def _wait_for_turn(
        self, stack: contextlib.AsyncExitStack, url: str, scripted: bool
    ) -> None:
        self._excuses[scripted] -= 1
        excused = self._excuses[scripted] >= 0
        self.waiting += excused
        try:
            await self._read_robots(url)
            await stack.enter_async_context(self._agent.host_of(url).turn())
        finally:
            self.waiting -= excused

    async def _read_robots(self, url: str) -> None:
        """Before the request takes a turn, since robots.txt needs one too and may set the delay."""
        try:
            self._context.policy.judge_url(Candidate(url, embedded=True))
        except RobotsNeeded as needed:
            await self._robots.require(needed.origin)

    def _continuation(self, event: dict[str, Any], url: str) -> dict[str, Any]:
        """Each hop of a redirect pauses again, so a credential never rides to another host."""
        own = [pair for pair in private_headers(self._job, url) if pair[0].lower() != "cookie"]
        if not own:
            return {"requestId": event["requestId"]}
        replaced = {name.lower() for name, _ in own}
        kept = [p for p in event["request"]["headers"].items() if p[0].lower() not in replaced]
        headers = [{"name": name, "value": value} for name, value in kept + own]
        return {"requestId": event["requestId"], "headers": headers}

    async def _fail(self, event: dict[str, Any]) -> None:
        failure = {"requestId": event["requestId"], "errorReason": "BlockedByClient"}
        await self._session.send("Fetch.failRequest", failure)

    async def _fulfil(
        self, event: dict[str, Any], status: int, headers: Headers, body: bytes
    ) -> None:
        fields = [
            {"name": name.decode("latin-1"), "value": header_text(value)}
            for name, value in headers.without(*_NOT_REPEATED)
            if name.replace(b"-", b"").isalnum() and header_text(value).isprintable()
        ]
        reply = {
            "requestId": event["requestId"],
            "responseCode": status,
            "responsePhrase": "OK",
            "responseHeaders": fields,
            "body": base64.b64encode(body).decode(),
        }
        await self._session.send("Fetch.fulfillRequest", reply)


def _is_needless(event: dict[str, Any]) -> bool:
    """A stream never ends, a ping has no answer worth keeping, and the rest are only guesses."""
    request, kind = event["request"], event["resourceType"]
    return bool(
        kind in ("Ping", "CSPViolationReport", "Prefetch")
        or any(
            "prefetch" in request["headers"].get(name, "") for name in ("Sec-Purpose", "Purpose")
        )
        or (request["method"], request["headers"].get("Accept")) == ("GET", "text/event-stream")
        or (kind == "Other" and request["url"].endswith("/favicon.ico"))
    )
