"""Starts Chromium with its DevTools pipe, which unlike a port is open to no other program.

`browse` and `check` need too little of the protocol to make Playwright a must.
"""

import asyncio
import contextlib
import json
import socket
import subprocess
from collections.abc import AsyncIterator, Callable, Sequence
from typing import IO, Any

# Chromium reads commands from descriptor 3 and answers on 4. The shell moves our socket there.
_WITH_PIPE = 'exec "$@" 3<&0 4>&0 </dev/null'
_MESSAGE_BYTES = 64 << 20
_EXIT_SECONDS = 15

# Is told an event's method and parameters.
type EventListener = Callable[[str, dict[str, Any]], None]


class Closed(Exception):
    """The browser has gone."""


class DevTools:
    """`listeners` get the events of the sessions that they are filed under."""

    def __init__(
        self,
        process: asyncio.subprocess.Process,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self.process = process
        self.listeners: dict[str, EventListener] = {}
        self._writer = writer
        self._sent = 0
        self._answers: dict[int, asyncio.Future[dict[str, Any] | None]] = {}
        self._reading = asyncio.create_task(self._read(reader))

    async def call(self, method: str, session: str = "", /, **params: object) -> dict[str, Any]:
        """The result is empty if the browser refuses."""
        if self._reading.done():
            raise Closed
        number = self.send(method, session, **params)
        self._answers[number] = asyncio.get_running_loop().create_future()
        try:
            if (result := await self._answers[number]) is None:
                raise Closed
            return result
        finally:
            del self._answers[number]

    def send(self, method: str, session: str = "", /, **params: object) -> int:
        """For a command whose result is of no interest. A session takes its commands in order."""
        self._sent += 1
        if not self._writer.is_closing():
            message = {"id": self._sent, "method": method, "params": params}
            message |= {"sessionId": session} if session else {}
            self._writer.write(json.dumps(message).encode() + b"\0")
        return self._sent

    async def close(self) -> None:
        """Lets the browser write its profile out, and insists only if that takes too long."""
        self.send("Browser.close")
        try:
            await asyncio.wait_for(self.process.wait(), _EXIT_SECONDS)
        except TimeoutError:
            with contextlib.suppress(ProcessLookupError):
                self.process.kill()
            await self.process.wait()
        finally:
            self._writer.close()
            self._reading.cancel()

    async def _read(self, reader: asyncio.StreamReader) -> None:
        try:
            while True:
                try:
                    text = (await reader.readuntil(b"\0"))[:-1]
                    self._take(json.loads(text.decode(errors="replace")))
                except asyncio.LimitOverrunError as overrun:  # A page can log any amount.
                    await reader.readexactly(overrun.consumed)
                except json.JSONDecodeError:
                    continue  # The end of such a message.
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            for answer in self._answers.values():
                if not answer.done():
                    answer.set_result(None)

    def _take(self, message: dict[str, Any]) -> None:
        if "method" in message:
            if listener := self.listeners.get(message.get("sessionId", "")):
                listener(message["method"], message.get("params", {}))
        elif (answer := self._answers.get(message.get("id", 0))) and not answer.done():
            answer.set_result(message.get("result", {}))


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
