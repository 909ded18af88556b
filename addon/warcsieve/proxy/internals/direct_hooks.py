"""A short cut for a proxy that runs no addon but ours."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from mitmproxy import http
from mitmproxy.proxy.commands import StartHook
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http import _hooks

from warcsieve.proxy.internals.controls import LargeUploadHook, Pause

type Hook = Callable[[http.HTTPFlow], Awaitable[object] | None]

_FLOW_HOOKS: tuple[type[StartHook], ...] = (
    _hooks.HttpRequestHeadersHook,
    _hooks.HttpRequestHook,
    LargeUploadHook,
    _hooks.HttpResponseHeadersHook,
    _hooks.HttpResponseHook,
    _hooks.HttpErrorHook,
)
_direct_hooks: dict[type, Hook | None] = {}


@contextlib.contextmanager
def hooks_called_directly(addon: object) -> Iterator[None]:
    """Calls one addon's flow hooks in place, sparing each a task and a trip through the layers.

    No other addon sees flows meanwhile, and these hooks must not raise.
    """
    _direct_hooks.update({hook: getattr(addon, hook.name, None) for hook in _FLOW_HOOKS})
    try:
        yield
    finally:
        _direct_hooks.clear()


def with_direct_hooks(commands: CommandGenerator[None]) -> CommandGenerator[None]:
    return _calling_hooks(commands) if _direct_hooks else commands


def _calling_hooks(commands: CommandGenerator[None]) -> CommandGenerator[None]:
    reply = None
    while True:
        try:
            command: Any = commands.send(reply)
        except StopIteration:
            return
        reply = None
        if type(command) not in _direct_hooks:
            reply = yield command
        elif (hook := _direct_hooks[type(command)]) and (waiting := hook(command.flow)):
            yield Pause(waiting)
