"""Calls the addons' flow hooks in place, which spares each a task and a trip through the layers.

All else is as in mitmproxy: the order, halting, logged errors, `update` and interception.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from inspect import isawaitable
from typing import Any

from mitmproxy import addonmanager, ctx, exceptions
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http import _hooks

from warcsieve.proxy.internals.controls import LargeUploadHook, Pause

_FLOW_HOOKS = frozenset(
    {
        _hooks.HttpRequestHeadersHook,
        _hooks.HttpRequestHook,
        LargeUploadHook,
        _hooks.HttpResponseHeadersHook,
        _hooks.HttpResponseHook,
        _hooks.HttpErrorHook,
    }
)


def with_direct_hooks(commands: CommandGenerator[None]) -> CommandGenerator[None]:
    reply = None
    while True:
        try:
            command: Any = commands.send(reply)
        except StopIteration:
            return
        # mitmproxy's client replay has a handler of its own, which must see the hooks.
        if type(command) not in _FLOW_HOOKS or command.flow.is_replay:
            reply = yield command
            continue
        reply, flow = None, command.flow
        addons = _flattened(ctx.master.addons.chain)
        yield from _call(addons, command.name, flow)
        yield from _call(addons, "update", [flow])
        if flow.intercepted:
            yield Pause(flow.wait_for_resume())


def _flattened(chain: Iterable[Any]) -> list[object]:
    addons = []
    for addon in chain:
        addons.append(addon)
        if inner := getattr(addon, "addons", None):
            addons += _flattened(inner)
    return addons


def _call(addons: list[object], name: str, argument: object) -> CommandGenerator[None]:
    hooks: list[Callable[[object], object]]
    hooks = [hook for addon in addons if (hook := getattr(addon, name, None)) and callable(hook)]
    for hook in hooks:
        try:
            result = hook(argument)
            if result is not None and isawaitable(result):
                yield from _wait_for(result)
        except exceptions.AddonHalt:
            return
        except Exception:
            with addonmanager.safecall():
                raise


def _wait_for(result: Awaitable[object]) -> CommandGenerator[None]:
    async def awaited() -> None:
        await result

    task = asyncio.Task(awaited(), loop=asyncio.get_running_loop(), eager_start=True)
    if not task.done():
        yield Pause(asyncio.wait([task]))
    task.result()
