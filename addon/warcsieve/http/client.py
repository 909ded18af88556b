"""Sends requests over a small pool of kept-alive connections."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from warcsieve import urls
from warcsieve.http.connection import Connection
from warcsieve.http.dialer import Dialer, HttpProxy, Route, head_for
from warcsieve.http.errors import FetchError
from warcsieve.http.messages import Reply, Request
from warcsieve.http.parser import keeps_alive
from warcsieve.http.replies import OpenReply, read_head

log = logging.getLogger(__name__)

# Enough for a crawl that goes round a hundred hosts, within the usual limit of open files.
_IDLE_CONNECTIONS = 128


class Client:
    def __init__(self, dialer: Dialer, proxy: HttpProxy | None = None) -> None:
        self._proxy = proxy
        self._dialer = dialer
        self._idle: list[tuple[str, Connection]] = []

    @asynccontextmanager
    async def open(self, request: Request) -> AsyncIterator[OpenReply]:
        """Yields the reply once its head is here. Leaving before its end stops the transfer."""
        reply = await self.ask(request)
        try:
            yield reply
        finally:
            self.release(request, reply)

    async def ask(self, request: Request) -> OpenReply:
        """The reply, once its head is here. It holds a connection until it is released."""
        origin = urls.origin(request.url)
        if connection := self._reuse(origin):
            try:
                return await self._send(connection, origin, request)
            except FetchError as error:
                # The server may have given the connection up, or left the last reply's tail in it.
                if error.transient and not connection.ended:
                    raise
        connection = await self._dialer.dial(Route.to(request.url, self._proxy))
        return await self._send(connection, origin, request)

    def release(self, request: Request, reply: OpenReply) -> None:
        connection = reply.connection
        if reply.whole and connection.reusable and keeps_alive(reply.response):
            self._keep(urls.origin(request.url), connection)
            return
        if reply.whole and request.method == "GET" and connection.buffer.strip():
            log.warning("%s: the server sent more than it declared", request.url)
        connection.close()

    async def read(self, request: Request, limit: int) -> Reply:
        """A reply with at most `limit` bytes of its body, in memory."""
        async with self.open(request) as reply:
            return await reply.read(limit)

    def close(self) -> None:
        for _, connection in self._idle:
            connection.close()
        self._idle.clear()

    async def _send(self, connection: Connection, origin: str, request: Request) -> OpenReply:
        head = head_for(request.method, request.url, request.headers, self._proxy)
        try:
            connection.send(head + request.body)
            response = await read_head(connection)
            if response.status == 407 and self._proxy and origin.startswith("http:"):
                raise FetchError("the proxy wants a user name and password", transient=False)
            return OpenReply(connection, request.method, response, self._dialer.timeout)
        except BaseException:
            connection.close()
            raise

    def _reuse(self, origin: str) -> Connection | None:
        for place in reversed(range(len(self._idle))):
            if self._idle[place][0] == origin:
                _, connection = self._idle.pop(place)
                if connection.reusable:
                    return connection
                connection.close()
        return None

    def _keep(self, origin: str, connection: Connection) -> None:
        self._idle.append((origin, connection))
        if len(self._idle) > _IDLE_CONNECTIONS:
            self._idle.pop(0)[1].close()
