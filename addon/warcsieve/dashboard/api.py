"""Hands each request to the topic that answers it, in the mirror that it names."""

from functools import partial

from aiohttp import web

from warcsieve import dates
from warcsieve.archive import Archive
from warcsieve.archive.secrets.redaction import redact_values
from warcsieve.dashboard.mirror import Mirror, Topic
from warcsieve.dashboard.routing import ApiRoute, Json, routes_of
from warcsieve.dashboard.topics import TOPICS


class Api:
    def __init__(self, own: Mirror, token: str) -> None:
        self._own = own
        self._token = token

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/login", self._login),
            web.get("/api/status", self._status),
            *(
                web.route(each.method, f"/api/{each.name}", partial(self._respond, kind, each))
                for kind in TOPICS
                for each in routes_of(kind)
            ),
        ]

    async def _respond(
        self, kind: type[Topic], route: ApiRoute, request: web.Request
    ) -> web.StreamResponse:
        return await route.respond(self._own.topic(kind), request)

    async def _login(self, _request: web.Request) -> web.Response:
        return web.json_response({"token": self._token})

    async def _status(self, _request: web.Request) -> web.Response:
        mirror = self._own
        topics = [mirror.topic(kind) for kind in TOPICS]

        def stored(archive: Archive) -> list[Json]:
            return [topic.stored_status(archive) for topic in topics]

        parts = await mirror.thread("status").read(stored) + [topic.status() for topic in topics]
        found = {"archive": str(mirror.archive), "now": dates.now(), "work": mirror.work()}
        return web.json_response(redact_values(found | {k: v for p in parts for k, v in p.items()}))
