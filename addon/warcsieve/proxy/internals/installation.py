"""Puts our subclasses in place, after checking that mitmproxy still has what they use."""

import inspect
from collections.abc import Callable, Iterator
from types import ModuleType

from mitmproxy import version
from mitmproxy.addons import next_layer
from mitmproxy.net.http import url
from mitmproxy.proxy import layers, mode_servers
from mitmproxy.proxy.layers import http

from warcsieve.errors import JobFailed
from warcsieve.proxy.internals.handler import Handler
from warcsieve.proxy.internals.http1 import Http1FromClient, Http1ToOrigin
from warcsieve.proxy.internals.http2 import Http2FromClient, Http2ToOrigin
from warcsieve.proxy.internals.layers import PacedLayer
from warcsieve.proxy.internals.streams import Stream

_SUBCLASSES: tuple[tuple[ModuleType, str, type], ...] = (
    (mode_servers, "ProxyConnectionHandler", Handler),
    (layers, "HttpLayer", PacedLayer),
    (next_layer, "HttpLayer", PacedLayer),
    (http, "HttpStream", Stream),
    (http, "Http1Server", Http1FromClient),
    (http, "Http1Client", Http1ToOrigin),
    (http, "Http2Server", Http2FromClient),
    (http, "Http2Client", Http2ToOrigin),
)
# What the subclasses use without overriding it.
_INHERITED: dict[type, tuple[str, ...]] = {
    Handler: ("transports", "max_conns", "timeout_watchdog"),
    PacedLayer: ("streams", "connections", "waiting_for_establishment", "event_to_child"),
    Stream: ("_paused", "_paused_event_queue", "request_body_buf", "state_errored", "passthrough"),
    Http1ToOrigin: ("buf", "body_reader", "state", "done", "ReceiveProtocolError"),
    Http2ToOrigin: ("h2_conn", "h2_conf", "is_closed", "our_stream_id", "stream_queue"),
}

_their_parse_authority = url.parse_authority


def _parse_authority[T: (str, bytes)](authority: T, check: bool) -> tuple[str, int | None]:
    """Python's codec knows only IDNA 2003, and refuses `xn--fa-hia`, which is faß."""
    try:
        return _their_parse_authority(authority, check)
    except ValueError:
        text = authority.decode("ascii") if isinstance(authority, bytes) else authority
        host, port = _their_parse_authority(text.lower().replace("xn--", "xn-_"), check)
        return host.replace("xn-_", "xn--"), port


def install() -> None:
    """Safe to repeat. Raises JobFailed rather than let traffic pass a proxy that may not hold."""
    if problem := next(_mismatches(), None):
        raise JobFailed(
            f"mitmproxy {version.VERSION} does not fit ({problem}); "
            "upgrade warcsieve, or install an earlier mitmproxy"
        )
    for module, name, subclass in _SUBCLASSES:
        setattr(module, name, subclass)
    url.parse_authority = _parse_authority


def _mismatches() -> Iterator[str]:
    for module, name, subclass in _SUBCLASSES:
        if getattr(module, name, None) not in subclass.__mro__:
            yield f"{module.__name__}.{name} is gone or replaced"
        for ours in filter(_is_ours, subclass.__mro__):
            yield from _broken_overrides(ours)
    for subclass, names in _INHERITED.items():
        declared = {name for base in subclass.__mro__ for name in inspect.get_annotations(base)}
        for name in names:
            if name not in declared and not hasattr(subclass, name):
                yield f"{_base_of(subclass).__name__}.{name} is gone"
    if not _fits(_parse_authority, url.parse_authority):
        yield "parse_authority has changed"


def _broken_overrides(ours: type) -> Iterator[str]:
    """Each method marked @override must still exist in mitmproxy, with the same parameters."""
    theirs = _base_of(ours)
    for name, method in vars(ours).items():
        if getattr(method, "__override__", False) and not _fits(
            method, getattr(theirs, name, None)
        ):
            yield f"{theirs.__name__}.{name} has changed"


def _base_of(ours: type) -> type:
    return next(base for base in ours.__mro__ if not _is_ours(base))


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("warcsieve.")


def _fits(ours: Callable[..., object], theirs: object) -> bool:
    return callable(theirs) and _parameters(theirs) == _parameters(ours)


def _parameters(function: Callable[..., object]) -> list[str]:
    return list(inspect.signature(function).parameters)
