"""What a hook can ask of a flow, and learn of it, beyond mitmproxy's public API."""

from collections.abc import Awaitable, Iterator
from dataclasses import dataclass

from mitmproxy import http
from mitmproxy.proxy.commands import StartHook


@dataclass(slots=True)
class Controls:
    # Set at the headers: the origin is cut off, and the client gets this instead.
    replacement: http.Response | None = None
    # Set mid-body: both sides are cut off. After either, no further hook fires.
    cut: bool = False
    # The body of a response that the addon made, sent as fast as the client reads.
    body: Iterator[bytes] | None = None
    # The origin may stay silent for as long as it likes, as in an event stream.
    patient: bool = False
    # The request's body was too large to hold, so `request.raw_content` is not it.
    large_upload: bool = False
    # The response is the origin's, and not an addon's.
    from_origin: bool = False
    # The error is the client's doing.
    client_left: bool = False


def controls_of(flow: http.HTTPFlow) -> Controls:
    # Not in `flow.metadata`, which mitmdump serialises when it saves flows.
    controls: Controls | None = flow.__dict__.get("warcsieve")
    if controls is None:
        controls = flow.__dict__["warcsieve"] = Controls()
    return controls


@dataclass
class LargeUploadHook(StartHook):
    """A request is about to be streamed to its origin. Setting a response discards it instead."""

    name = "large_upload"
    flow: http.HTTPFlow


@dataclass
class Pause(StartHook):
    """Holds a stream, and no other, until something has been awaited. No addon sees it."""

    name = "warcsieve_pause"
    until: Awaitable[object]
