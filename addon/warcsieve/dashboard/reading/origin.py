"""Takes the requests for archived pages before the dashboard sees them."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import secrets
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.typedefs import Handler

from warcsieve.dashboard.reading.mounts import PREFIX, Mount
from warcsieve.dashboard.reading.pages import DOWNLOAD, HELPER, Readable, Served, note
from warcsieve.errors import WarcsieveError
from warcsieve.http.messages import Headers, Request
from warcsieve.media import DecodeError

_PROBE_HOST = "probe.localhost"
_PROBE = b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'
_TRIAL = f"{PREFIX}trial"
# Says whether the browser obeys Connection-Allowlist: one request must pass, and the other fail.
_TRIAL_PAGE = b"""<!doctype html><script>
const passes = (query) => fetch(query, { mode: "no-cors" }).then(() => true, () => false);
Promise.all([passes("trial-in"), passes("trial-out")])
  .then(([inside, outside]) => parent.postMessage(inside && !outside, "*"));
</script>"""
_THREADS = 3


class _Offer(NamedTuple):
    """`query` names the mirror in the dashboard's address."""

    pages: Readable
    runs_scripts: bool
    query: str


class ArchivedResponse(web.StreamResponse):
    """Has headers of its own, and must not get the dashboard's."""


class ArchivedOrigin:
    def __init__(self, authority: str) -> None:
        self._authority = authority
        self._port = int(authority.rpartition(":")[2])
        self._keys: dict[_Offer, str] = {}
        self._offers: dict[str, _Offer] = {}
        self._has_names = False
        self._helper = Path(__file__).with_name(HELPER).read_bytes()
        self._threads = ThreadPoolExecutor(_THREADS, "reading")

    def second_listener(self) -> socket.socket | None:
        """Browsers try ::1 first for a name under localhost, and would tell the key to another."""
        try:
            listener = socket.create_server(("::1", self._port), family=socket.AF_INET6)
        except OSError as error:
            self._has_names = error.errno in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT)
            return None
        self._has_names = True
        return listener

    def offer(self, pages: Readable, visit: int, mirror: str | None) -> dict[str, object]:
        """The entries of the mounts, with and without the pages' scripts.

        `probe` is an image that loads if the named ones can be reached. `trial` is a frame that
        tells whether the browser can keep scripts off the network.
        """
        query = f"?{urlencode({'mirror': mirror})}" if mirror else ""

        def entries(offer: _Offer) -> dict[str, str]:
            key = self._keys.setdefault(offer, secrets.token_hex(16))
            self._offers[key] = offer
            named, plain = (Mount(self._authority, key, visit, each) for each in (True, False))
            return {"named": named.entry, "plain": plain.prefix}

        return {
            "scripted": entries(_Offer(pages, True, query)),
            "still": entries(_Offer(pages, False, query)),
            "probe": f"http://{_PROBE_HOST}:{self._port}/" if self._has_names else None,
            "trial": _TRIAL,
        }

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    @web.middleware
    async def take(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host, target = request.headers.get("Host", ""), request.raw_path
        if host.partition(":")[0] == _PROBE_HOST:
            return await self._send(
                request, Served(200, {"Content-Type": "image/svg+xml"}, [_PROBE])
            )
        own_hosts = (self._authority, f"localhost:{self._port}")
        if target.startswith(_TRIAL) and host in own_hosts:
            return await self._send(request, _trial(host))
        mount = Mount.asked_for(host, target, self._authority)
        if not (mount and mount.key in self._offers and mount.authority in own_hosts):
            return await handler(request)
        mount = replace(mount, runs_scripts=self._offers[mount.key].runs_scripts)
        try:
            served = await self._answer(request, mount)
        except (WarcsieveError, DecodeError) as error:
            served = note(500, "This cannot be shown", str(error))
        return await self._send(request, served, mount.headers() | _sharing(request, mount))

    async def _answer(self, request: web.Request, mount: Mount) -> Served:
        (pages, _, query), target = self._offers[mount.key], request.raw_path
        use = request.headers.get("Sec-Fetch-Dest")
        if use == "serviceworker" or "Service-Worker" in request.headers:
            return Served(403)  # It would outlive the page, and answer without our headers.
        if target == mount.prefix + HELPER:
            return Served(200, {"Content-Type": "text/javascript; charset=utf-8"}, [self._helper])
        if use in ("document", None) and target != mount.prefix + DOWNLOAD:
            # Only the page around a frame can keep it from going to another site.
            values = await self._in_thread(lambda: pages.view_of(mount, target))
            view = f"http://{mount.authority}/{query}#read?{urlencode(values)}"
            return Served(303, {"Location": view})
        if "Access-Control-Request-Method" in request.headers:
            return Served(204)
        asked = Request(request.method, target, Headers(request.raw_headers), await request.read())
        return await self._in_thread(lambda: pages.answer(mount, asked))

    async def _send(
        self, request: web.Request, served: Served, headers: dict[str, str] | None = None
    ) -> web.StreamResponse:
        response = ArchivedResponse(status=served.status, headers=served.headers | (headers or {}))
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            chunks = iter(() if request.method == "HEAD" else served.body)
            try:
                while (chunk := await self._in_thread(lambda: next(chunks, None))) is not None:
                    await response.write(chunk)
            except (WarcsieveError, DecodeError, OSError):
                if request.transport:
                    request.transport.close()
        # A body that was cut short shows as that only once the connection ends.
        if "Content-Length" in served.headers:
            response.force_close()
        return response

    async def _in_thread[T](self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)


def _trial(host: str) -> Served:
    policy = "default-src 'none'; script-src 'unsafe-inline'; sandbox allow-scripts"
    headers = {
        "Connection-Allowlist": f'("http://{host}{_TRIAL}-in")',
        "Content-Security-Policy": f"{policy}; connect-src http://{host}{PREFIX}",
        "Content-Type": "text/html",
    }
    return Served(200, headers, [_TRIAL_PAGE])


def _sharing(request: web.Request, mount: Mount) -> dict[str, str]:
    """A page without an origin of its own needs leave even for its own files."""
    if mount.is_named or request.headers.get("Origin") != "null":
        return {}
    asked = request.headers.get
    return {
        "Access-Control-Allow-Origin": "null",
        "Access-Control-Allow-Credentials": "true",
        "Access-Control-Allow-Methods": asked("Access-Control-Request-Method", "GET"),
        "Access-Control-Allow-Headers": asked("Access-Control-Request-Headers", "range"),
    }


def dashboard_sources(authority: str) -> tuple[str, str]:
    """Of frames and of images. It is the dashboard's policy that keeps a frame from leaving."""
    port = authority.rpartition(":")[2]
    plain = f"http://{authority}{PREFIX} http://localhost:{port}{PREFIX}"
    return f"http://*.localhost:{port} {plain}", f"http://{_PROBE_HOST}:{port}"
