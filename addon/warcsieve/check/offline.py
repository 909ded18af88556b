"""Chromium without a network, and a tab in it that notes what goes wrong."""

import asyncio
import base64
import contextlib
import json
import math
import re
import tempfile
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from warcsieve.browser import devtools
from warcsieve.browser.chromium import QUIET_FLAGS, can_sandbox, find_chromium, injected_script
from warcsieve.errors import UsageError

_FLAGS = (
    # No name or address resolves, so nothing connects. The rest closes the ways around that.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--block-new-web-contents",
    *QUIET_FLAGS,
    "--disable-extensions",
    "--password-store=basic",
    "--use-mock-keychain",
    "--enable-automation",  # Only then does it tell its command line.
    # These save time. Pages are told that the scale is 1.
    "--headless",
    "--no-startup-window",
    "--mute-audio",
    "--disable-gpu",
    "--in-process-gpu",
    "--force-device-scale-factor=0.5",
    "--force-prefers-reduced-motion",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    # One session then hears from all of a page's frames.
    "--disable-site-isolation-trials",
    "--disable-features=WebRtcHideLocalIpsWithMdns,MediaRouter,OptimizationHints,Translate,"
    "InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,PaintHolding,"
    "SpareRendererForSitePerProcess,BackForwardCache,RenderDocument,IsolateSandboxedIframes",
)
# A wrapper may add these. A page's workers then read any file, and pass no gate.
_UNSAFE_FLAGS = re.compile(r"--?(?:allow-file-access-from-files|disable-web-security)")
_SCREEN = {"width": 1280, "height": 900}
_TABS = 2
_START_SECONDS = 60
_LOAD_SECONDS = 40
_SETTLE_SECONDS = 8
_PULSE_SECONDS = 2
_ANSWER_SECONDS = 15
_NOTED = 10_000  # events of each kind from one page
# Chromium words an error so when it withholds the object, as for a promise in a script from disk.
_UNCAUGHT = re.compile(r"^Uncaught (?:\(in promise\) )?")
_NO_ANSWER_NEEDED = ("Media", "EventSource", "Ping", "Prefetch", "Other")

# Gives the status, the headers and the body for a method and a URL.
type Answerer = Callable[[str, str], tuple[int, list[tuple[str, str]], bytes] | None]
# Is told an address on disk, and whether it is to be a document. Bytes take the file's place.
type Gate = Callable[[str, bool], bool | bytes]


class FailedLoad(NamedTuple):
    url: str
    kind: str  # as DevTools names it: Document, Script, Image and so on
    is_top: bool


class Thrown(NamedTuple):
    message: str
    script: str


@dataclass(slots=True)
class Happenings:
    """Each comes with the address of the document that the tab showed at the time."""

    lines: list[tuple[str, str]] = field(default_factory=list)
    failed: list[tuple[str, FailedLoad]] = field(default_factory=list)
    thrown: list[tuple[str, Thrown]] = field(default_factory=list)
    loaded: set[str] = field(default_factory=set)


class NoChromium(Exception):
    """It is not there, or does not start."""


class Frozen(Exception):
    """The page does not answer, or its process has ended."""


@contextlib.asynccontextmanager
async def _offline_chromium(setting: str | None) -> AsyncIterator[devtools.DevTools]:
    try:
        program = find_chromium(setting)
    except UsageError as error:
        raise NoChromium(str(error)) from None
    with (
        tempfile.TemporaryDirectory(prefix="warcsieve-", ignore_cleanup_errors=True) as profile,
        tempfile.TemporaryFile() as log,
    ):
        command = [program, *_FLAGS, f"--user-data-dir={profile}"]
        command += [] if can_sandbox() else ["--no-sandbox"]
        async with devtools.started(command, log) as browser:
            try:
                await asyncio.wait_for(browser.call("Browser.getVersion"), _START_SECONDS)
            except (devtools.Closed, TimeoutError):
                log.seek(0)
                last_words = log.read().decode(errors="replace").strip().splitlines()
                fatal = [line for line in last_words if "FATAL" in line or "sandbox" in line]
                cause = "".join(f": {line[:300]}" for line in (fatal or last_words)[-1:])
                raise NoChromium(f"Chromium did not start{cause}") from None
            flags = (await browser.call("Browser.getBrowserCommandLine")).get("arguments", ())
            if unsafe := next(filter(_UNSAFE_FLAGS.match, flags), None):
                advice = "name one without it with --chromium PROGRAM"
                raise NoChromium(f"With {unsafe}, Chromium lets pages read any file; {advice}")
            yield browser


class OfflineTab:
    """It has storage of its own, and is used for one page after another, which is far quicker."""

    def __init__(self, browser: devtools.DevTools) -> None:
        self.happenings = Happenings()
        self.document = ""
        self.shows_error = False  # Chromium's own page, for an address that did not load.
        self._browser = browser
        self._context = self._session = self._frame = ""
        self._answerer: Answerer | None = None
        self._gate: Gate | None = None
        self._requests: dict[str, FailedLoad] = {}
        self._awaited: set[str] = set()
        self._is_loading = self._has_crashed = False
        self._activity = 0
        self._changed = asyncio.Event()

    def confine(self, gate: Gate | None) -> None:
        """Has the next pages' files pass a gate. Nothing that earlier pages stored comes along."""
        if gate != self._gate and self._session:
            self.discard()
        self._gate = gate

    async def open(self, url: str, answerer: Answerer | None = None) -> None:
        """Shows a page as to a new visitor. `answerer` stands in for the web."""
        try:
            await (self._clear() if self._session else self._create())
        except Frozen:  # The page before is to blame.
            self.discard()
            await self._create()
        self.happenings, self.document = Happenings(), url
        if answerer or self._answerer:
            await self._call("Fetch.enable" if answerer else "Fetch.disable")
        self._answerer = answerer
        await self._call("Page.navigate", url=url)
        await self.settle()

    async def reload(self) -> None:
        self._is_loading = True  # The event may come after the answer.
        await self._call("Page.reload")
        await self.settle()

    async def settle(self, files: float = math.inf) -> None:
        """Waits until no file is on its way and no timer is about to fire, if that time comes.

        It is enough if the page has asked for so many `files`.
        """
        clock, start = asyncio.get_running_loop().time, self._activity
        latest = clock() + _LOAD_SECONDS
        deadline = clock() + _SETTLE_SECONDS

        def is_waiting() -> bool:
            return bool(self._is_loading or self._awaited) and self._activity - start < files

        while clock() < deadline and self._activity - start < files:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_PULSE_SECONDS):
                    while is_waiting():
                        await self._next_event()
            before = self._activity
            if not (await self.do("isBusy") or is_waiting() or before != self._activity):
                return
            if self._is_loading:
                deadline = min(latest, clock() + _SETTLE_SECONDS)

    async def do(self, act: str, *arguments: object) -> object:
        """Calls reader.js. The result is None if the page has gone or has thrown."""
        expression = f"__warcsieveReader.{act}(...{json.dumps(arguments)})"
        reply = await self._call(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )
        value = json.dumps(reply.get("result", {}).get("value"), ensure_ascii=False)
        return json.loads(_well_formed(value))

    async def press_key(self, key: str) -> None:
        code = 13 if key == "Enter" else ord(key.upper()[0])
        fields = {"key": key, "windowsVirtualKeyCode": code}
        text = "\r" if key == "Enter" else key
        await self._call("Input.dispatchKeyEvent", type="keyDown", text=text, **fields)
        await self._call("Input.dispatchKeyEvent", type="keyUp", **fields)

    async def touch(self) -> None:
        """Has the page believe that a person is there."""
        for kind in ("rawKeyDown", "keyUp"):
            await self._call("Input.dispatchKeyEvent", type=kind, key="Shift")

    async def type(self, word: str) -> None:
        """Some boxes listen for input, and some for keys."""
        await self._call("Input.insertText", text=word[:-1])
        await self.press_key(word[-1])

    async def screenshot(self) -> bytes:
        reply = await self._call("Page.captureScreenshot", format="jpeg", quality=70)
        return base64.b64decode(reply.get("data", ""))

    def discard(self) -> None:
        """Ends a page that no longer answers. The next one gets a new tab."""
        self._browser.listeners.pop(self._session, None)
        self._browser.send("Target.disposeBrowserContext", browserContextId=self._context)
        self._session, self._answerer = "", None
        self._is_loading = self._has_crashed = False
        self._awaited.clear()

    async def _create(self) -> None:
        call = self._browser.call
        self._context = (await call("Target.createBrowserContext")).get("browserContextId", "")
        await call("Browser.setDownloadBehavior", behavior="deny", browserContextId=self._context)
        target = await call(
            "Target.createTarget", url="about:blank", browserContextId=self._context
        )
        attached = await call("Target.attachToTarget", flatten=True, **target)
        if "sessionId" not in attached:
            raise devtools.Closed
        self._frame, self._session = target["targetId"], attached["sessionId"]
        self._browser.listeners[self._session] = self._on_event
        source = injected_script(__package__, "reader.js")
        for domain in ("Page", "Runtime", "Inspector"):
            self._send(f"{domain}.enable")
        self._send("Network.enable", maxTotalBufferSize=0, maxResourceBufferSize=0)
        self._send("Network.setBypassServiceWorker", bypass=True)
        self._send("Emulation.setFocusEmulationEnabled", enabled=True)
        self._send(
            "Emulation.setDeviceMetricsOverride", deviceScaleFactor=1, mobile=False, **_SCREEN
        )
        if self._gate:
            self._send("Fetch.enable", patterns=[{"urlPattern": "file:*"}])
        await self._call("Page.addScriptToEvaluateOnNewDocument", source=source)

    async def _clear(self) -> None:
        await self.do("forget")
        origin = "/".join(self.document.split("/")[:3])
        await self._call("Page.navigate", url="about:blank")
        await self._call("Storage.clearDataForOrigin", origin=origin, storageTypes="all")
        self._requests.clear()
        self._awaited.clear()

    def _send(self, method: str, **params: object) -> None:
        self._browser.send(method, self._session, **params)

    async def _call(self, method: str, **params: object) -> dict[str, Any]:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                reply = await self._browser.call(method, self._session, **params)
        except TimeoutError:
            raise Frozen from None
        if self._has_crashed:
            raise Frozen
        return reply

    async def _next_event(self) -> None:
        self._changed.clear()
        await self._changed.wait()
        if self._has_crashed:
            raise Frozen

    def _on_event(self, method: str, event: dict[str, Any]) -> None:
        match method:
            case "Network.requestWillBeSent":
                self._on_request(event)
            case "Network.loadingFinished" | "Network.loadingFailed":
                self._on_request_end(event)
            case "Page.frameStartedLoading" | "Page.frameStoppedLoading":
                if event["frameId"] == self._frame:
                    self._is_loading = method == "Page.frameStartedLoading"
                    self._activity += 1
            case "Page.frameNavigated" if event["frame"]["id"] == self._frame:
                self._awaited.clear()
                self.shows_error = "unreachableUrl" in event["frame"]
                if not self.shows_error:
                    self.document = event["frame"]["url"]
            case "Runtime.consoleAPICalled" if event["type"] == "info" and event["args"]:
                self._note(self.happenings.lines, _well_formed(event["args"][0].get("value")))
            case "Runtime.exceptionThrown":
                self._note(self.happenings.thrown, _thrown(event["exceptionDetails"]))
            case "Page.javascriptDialogOpening":
                self._send("Page.handleJavaScriptDialog", accept=event["type"] == "beforeunload")
            case "Fetch.requestPaused" if self._gate:
                self._pass(self._gate, event)
            case "Fetch.requestPaused":
                self._answer(event["requestId"], event["request"])
            case "Inspector.targetCrashed":
                self._has_crashed = True
        self._changed.set()

    def _on_request(self, event: dict[str, Any]) -> None:
        request, kind = event["request"], event.get("type", "Other")
        if request["method"] == "GET" and request["url"].startswith(("file:", "http")):
            is_top = kind == "Document" and event.get("frameId") == self._frame
            self._requests[event["requestId"]] = FailedLoad(request["url"], kind, is_top)
        # The end of a worker's own script is told to the worker.
        is_awaited = kind not in _NO_ANSWER_NEEDED and event.get("loaderId")
        if is_awaited and not request["url"].startswith("data:"):
            self._awaited.add(event["requestId"])
            self._activity += 1

    def _on_request_end(self, event: dict[str, Any]) -> None:
        self._awaited.discard(event["requestId"])
        if not (load := self._requests.pop(event["requestId"], None)) or event.get("canceled"):
            return
        if "errorText" in event:
            self._note(self.happenings.failed, load)
        elif len(self.happenings.loaded) < _NOTED:
            self.happenings.loaded.add(load.url.partition("?")[0])

    def _note[T](self, notes: list[tuple[str, T]], note: T) -> None:
        if len(notes) < _NOTED:
            notes.append((self.document, note))

    def _pass(self, gate: Gate, event: dict[str, Any]) -> None:
        number, is_document = event["requestId"], event["resourceType"] == "Document"
        verdict = gate(event["request"]["url"], is_document)
        if isinstance(verdict, bytes):
            self._fulfil(number, 200, [("Content-Type", "text/javascript")], verdict)
        elif verdict:
            self._send("Fetch.continueRequest", requestId=number)
        else:
            self._send("Fetch.failRequest", requestId=number, errorReason="Failed")

    def _answer(self, number: str, request: dict[str, Any]) -> None:
        if not (answer := self._answerer and self._answerer(request["method"], request["url"])):
            self._send("Fetch.failRequest", requestId=number, errorReason="Failed")
            return
        self._fulfil(number, *answer)

    def _fulfil(
        self, number: str, status: int, headers: list[tuple[str, str]], body: bytes
    ) -> None:
        self._send(
            "Fetch.fulfillRequest",
            requestId=number,
            responseCode=status,
            responsePhrase="Stored",
            responseHeaders=[{"name": name, "value": value} for name, value in headers],
            body=base64.b64encode(body).decode(),
        )


class Tabs:
    """Chromium starts when the first page needs it."""

    def __init__(self, program: str | None) -> None:
        self._program = program
        self._exits = contextlib.AsyncExitStack()
        self._browser: devtools.DevTools | None = None
        self._tabs: list[OfflineTab] = []

    async def each[T](
        self, items: Iterable[T], work: Callable[[OfflineTab, T], Awaitable[None]]
    ) -> None:
        if not (waiting := deque(items)):
            return
        if not self._browser:
            self._browser = await self._exits.enter_async_context(_offline_chromium(self._program))
            self._tabs = [OfflineTab(self._browser) for _ in range(_TABS)]

        async def take_turns(tab: OfflineTab) -> None:
            while waiting:
                await work(tab, waiting.popleft())

        workers = [asyncio.create_task(take_turns(tab)) for tab in self._tabs]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)

    def release(self) -> None:
        for tab in self._tabs:
            tab.confine(None)

    async def close(self) -> None:
        await self._exits.aclose()


def _well_formed(value: object) -> str:
    """JavaScript's strings may hold half a character, which no file can."""
    return str(value).encode(errors="replace").decode()


def _thrown(details: dict[str, Any]) -> Thrown:
    error = details.get("exception", {})
    message = _well_formed(error.get("description") or error.get("value") or details.get("text"))
    return Thrown(_UNCAUGHT.sub("", message).partition("\n")[0][:300], details.get("url", ""))
