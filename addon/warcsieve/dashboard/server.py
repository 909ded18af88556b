"""Serves the dashboard's page and its API on the running event loop."""

from __future__ import annotations

import contextlib
import logging
import socket
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import web
from aiohttp.typedefs import Handler

from warcsieve import limits
from warcsieve.dashboard.access import Access, refusal
from warcsieve.dashboard.api import Api
from warcsieve.dashboard.mirrors import Mirrors, UnknownMirror
from warcsieve.dashboard.reading.origin import ArchivedOrigin
from warcsieve.dashboard.rule_files import EditedElsewhere
from warcsieve.errors import UsageError, WarcsieveError

if TYPE_CHECKING:
    from warcsieve.settings import JobSource

log = logging.getLogger(__name__)

_STATIC = Path(__file__).with_name("static")
# Not the system's table, which on some machines gives scripts a type that browsers refuse.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_CLOSING_SECONDS = 0.5


@contextlib.asynccontextmanager
async def serving(listener: socket.socket, source: JobSource | None) -> AsyncIterator[Api]:
    """Without a source it has no archive of its own, and opens on the list of mirrors."""
    access = Access(listener.getsockname()[1])
    archived = ArchivedOrigin(access.authority)
    api = Api(access, Mirrors(source, access.authority, archived))
    app = web.Application(
        middlewares=[archived.take, access.guard, _errors_as_json],
        client_max_size=2 * limits.JOB_FILE_BYTES,
    )
    app.on_response_prepare.append(access.add_safety_headers)
    app.add_routes([*api.routes(), *map(_static_route, _static_files())])
    runner = web.AppRunner(app, access_log=None, logger=log, shutdown_timeout=_CLOSING_SECONDS)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        if second := archived.second_listener():
            await web.SockSite(runner, second).start()
        yield api
    finally:
        await runner.cleanup()
        archived.close()
        await api.mirrors.close()


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPClientError as error:
        return refusal(error.status, error.reason)
    except EditedElsewhere as error:
        return refusal(409, str(error))
    except UnknownMirror as error:
        return refusal(404, str(error))
    except WarcsieveError as error:
        return refusal(400 if isinstance(error, UsageError) else 500, str(error))
    except OSError as error:
        return refusal(500, str(error))


def _static_files() -> list[Path]:
    return [path for path in _STATIC.iterdir() if path.suffix in _TYPES]


def _static_route(path: Path) -> web.RouteDef:
    body = path.read_bytes()

    async def send(_request: web.Request) -> web.Response:
        return web.Response(body=body, content_type=_TYPES[path.suffix], charset="utf-8")

    return web.get("/" if path.name == "index.html" else f"/{path.name}", send)
