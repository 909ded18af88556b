"""Puts our subclasses in place, after checking that mitmproxy still is what they were made for."""

import inspect
from collections.abc import Callable, Iterator
from types import ModuleType

from mitmproxy import version
from mitmproxy.proxy import layers, mode_servers
from mitmproxy.proxy.layers import http

from warcsieve.errors import JobFailed
from warcsieve.proxy.internals.handler import Handler
from warcsieve.proxy.internals.http1 import Http1FromClient, Http1ToOrigin
from warcsieve.proxy.internals.http2 import Http2FromClient, Http2ToOrigin
from warcsieve.proxy.internals.layers import PacedLayer
from warcsieve.proxy.internals.shortcuts import SHORTCUTS
from warcsieve.proxy.internals.streams import Stream

SUPPORTED_VERSION = "12.3."

_REPLACEMENTS: tuple[tuple[ModuleType, str, type], ...] = (
    (mode_servers, "ProxyConnectionHandler", Handler),
    (layers, "HttpLayer", PacedLayer),
    (http, "HttpStream", Stream),
    (http, "Http1Server", Http1FromClient),
    (http, "Http1Client", Http1ToOrigin),
    (http, "Http2Server", Http2FromClient),
    (http, "Http2Client", Http2ToOrigin),
)


def install() -> None:
    """Safe to repeat. Raises JobFailed rather than let traffic pass a proxy that may not hold."""
    if problem := next(_mismatches(), None):
        raise JobFailed(
            f"mitmproxy {version.VERSION} does not fit ({problem}); "
            f"install mitmproxy {SUPPORTED_VERSION}x"
        )
    for owner, name, replacement in (*_REPLACEMENTS, *SHORTCUTS):
        setattr(owner, name, replacement)


def _mismatches() -> Iterator[str]:
    if not version.VERSION.startswith(SUPPORTED_VERSION):
        yield "its private API is not the tested one"
    for module, name, replacement in _REPLACEMENTS:
        if getattr(module, name, None) not in replacement.__mro__:
            yield f"{module.__name__}.{name} is gone or replaced"
        for ours in filter(_is_ours, replacement.__mro__):
            yield from _broken_overrides(ours)
    for owner, name, shortcut in SHORTCUTS:
        if not _fits(shortcut, getattr(owner, name, None)):
            yield f"{owner.__name__}.{name} has changed"


def _broken_overrides(ours: type) -> Iterator[str]:
    """Each method marked @override must still exist in mitmproxy, with the same parameters."""
    theirs = next(base for base in ours.__mro__ if not _is_ours(base))
    for name, method in vars(ours).items():
        if getattr(method, "__override__", False) and not _fits(
            method, getattr(theirs, name, None)
        ):
            yield f"{theirs.__name__}.{name} has changed"


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("warcsieve.")


def _fits(ours: Callable[..., object], theirs: object) -> bool:
    return callable(theirs) and _parameters(theirs) == _parameters(ours)


def _parameters(function: Callable[..., object]) -> list[str]:
    return list(inspect.signature(function).parameters)
