"""Hands each request to the topic that answers it, in the mirror that it names."""

import os
from functools import partial

from aiohttp import web
from msgspec import Struct

from warcsieve import dates
from warcsieve.archive import Archive, opening
from warcsieve.dashboard.access import Access
from warcsieve.dashboard.audience import Audience
from warcsieve.dashboard.mirror import Topic
from warcsieve.dashboard.mirrors import Mirrors
from warcsieve.dashboard.routes.home import HomeRoutes
from warcsieve.dashboard.routes.running import RunRoutes
from warcsieve.dashboard.routing import ApiRoute, Json, NoQuery, Text, route, routes_of
from warcsieve.dashboard.topics import TOPICS


class StatusQuery(Struct, frozen=True):
    mirror: Text | None = None
    page: Text | None = None


class Farewell(Struct, frozen=True):
    page: Text


class Api:
    def __init__(self, access: Access, mirrors: Mirrors) -> None:
        self.access = access
        self.mirrors = mirrors
        self.audience = Audience()

    def routes(self) -> list[web.RouteDef]:
        handlers = [
            (each, partial(each.respond, owner))
            for owner in (self, HomeRoutes())
            for each in routes_of(type(owner))
        ]
        handlers += [
            (each, partial(self._in_mirror, kind, each))
            for kind in TOPICS
            for each in routes_of(kind)
        ]
        return [web.route(each.method, f"/api/{each.name}", handler) for each, handler in handlers]

    async def _in_mirror(
        self, kind: type[Topic], answering: ApiRoute, request: web.Request
    ) -> web.StreamResponse:
        mirror = self.mirrors.named(request.query.get("mirror"))
        return await answering.respond(mirror.topic(kind), request)

    @route("POST", "login", redacted=False)
    async def login(self, _asked: NoQuery) -> Json:
        return {"token": self.access.token}

    @route("POST", "leave")
    async def leave(self, asked: Farewell) -> Json:
        self.audience.see_off(asked.page)
        return {}

    @route("GET", "status")
    async def status(self, asked: StatusQuery) -> Json:
        if asked.page:
            self.audience.greet(asked.page)
        # Read first, so that all the rest of a status that says `closing` is final.
        found: Json = {"closing": self.audience.is_closing, "now": dates.now(), "archive": None}
        found["home"] = os.path.expanduser("~")
        if asked.mirror is None and not self.mirrors.own:
            return found
        mirror = self.mirrors.named(asked.mirror)
        found |= {"archive": str(mirror.archive), "work": mirror.work()}
        if not opening.exists(mirror.archive):
            return found | mirror.topic(RunRoutes).status() | {"exists": False}
        topics = [mirror.topic(kind) for kind in TOPICS]
        for topic in topics:
            found |= topic.status()

        def stored(archive: Archive) -> Json:
            return {k: v for topic in topics for k, v in topic.stored_status(archive).items()}

        found |= await mirror.thread("status").read(stored)
        if found["progress"]:  # The index lags behind a crawl, and lacks a cluster's queue.
            found["queued"] = found["progress"]["queued"]
        return found | {"exists": True}
