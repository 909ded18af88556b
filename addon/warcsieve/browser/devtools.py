"""Starts Chromium with its DevTools pipe, which unlike a port is open to no other program.

`browse` needs three commands of the protocol, which is too little to make Playwright a must.
"""

import asyncio
import contextlib
import json
import socket
import subprocess
from collections.abc import AsyncIterator, Sequence
from typing import IO, Any

# Chromium reads commands from descriptor 3 and answers on 4. The shell moves our socket there.
_WITH_PIPE = 'exec "$@" 3<&0 4>&0 </dev/null'
_MESSAGE_BYTES = 64 << 20
_EXIT_SECONDS = 15


class Closed(Exception):
    """The browser has gone."""


class DevTools:
    def __init__(
        self,
        process: asyncio.subprocess.Process,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self.process = process
        self._reader = reader
        self._writer = writer
        self._sent = 0

    async def call(self, method: str, **params: object) -> dict[str, Any]:
        """One call at a time. The result is empty if the browser refuses."""
        self._send(method, params)
        try:
            while True:
                message = json.loads((await self._reader.readuntil(b"\0"))[:-1])
                if message.get("id") == self._sent:
                    return dict(message.get("result", {}))
        except (asyncio.IncompleteReadError, ConnectionError):
            raise Closed from None

    async def close(self) -> None:
        """Lets the browser write its profile out, and insists only if that takes too long."""
        self._send("Browser.close", {})
        try:
            await asyncio.wait_for(self.process.wait(), _EXIT_SECONDS)
        except TimeoutError:
            with contextlib.suppress(ProcessLookupError):
                self.process.kill()
            await self.process.wait()
        finally:
            self._writer.close()

    def _send(self, method: str, params: dict[str, object]) -> None:
        self._sent += 1
        if not self._writer.is_closing():
            message = {"id": self._sent, "method": method, "params": params}
            self._writer.write(json.dumps(message).encode() + b"\0")


@contextlib.asynccontextmanager
async def started(command: Sequence[str], log: IO[bytes]) -> AsyncIterator[DevTools]:
    """The browser gets a process group of its own, so that Ctrl-C reaches only us."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _WITH_PIPE, "sh", *command, "--remote-debugging-pipe"),
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=log,
            start_new_session=True,
        )
    devtools = DevTools(process, *await asyncio.open_connection(sock=ours, limit=_MESSAGE_BYTES))
    try:
        yield devtools
    finally:
        await devtools.close()
