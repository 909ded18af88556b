"""The JSON routes that the page calls. Each hands its work to a thread."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from aiohttp import web

from warcsieve import dates
from warcsieve.archive import overview
from warcsieve.archive.redaction import redact_values
from warcsieve.dashboard import charts, history, proposals
from warcsieve.dashboard.editor import Editor
from warcsieve.dashboard.exporter import Exporter, usual_output
from warcsieve.dashboard.fields import Fields
from warcsieve.dashboard.lanes import Lane
from warcsieve.dashboard.preview import Previewer
from warcsieve.export_formats import EXPORT_FORMATS
from warcsieve.search import search

if TYPE_CHECKING:
    from warcsieve.archive import Archive
    from warcsieve.jobs.core import Session
    from warcsieve.settings import JobSource

type Json = dict[str, Any]

_ROWS = 50
_HITS = 50
_QUEUES = 3
_WITH_FILES = ("rules", "rules/propose", "rules/save")


class Api:
    def __init__(self, source: JobSource, session: Session | None, token: str) -> None:
        self._session = session
        self._token = token
        self._editor = Editor(source, session)
        self._archive = self._editor.job_in_use().archive
        self._lanes: list[Lane] = []
        self._quick = self._new_lane()
        self._files = self._new_lane()
        self._charts = self._new_lane()
        self._previews = self._new_lane()
        self._searches = self._new_lane()
        self._comparisons = self._new_lane()
        self.exporter = Exporter(self._new_lane())
        self._previewer = Previewer()
        self._changes = history.Changes()

    def _new_lane(self) -> Lane:
        self._lanes.append(Lane(self._archive))
        return self._lanes[-1]

    def routes(self) -> list[web.RouteDef]:
        reading = {
            "status": self.status,
            "traffic": self.traffic,
            "charts": self.charts,
            "url": self.url,
            "capture": self.capture,
            "search": self.search,
            "changes": self.changes,
            "rules": self.rules,
        }
        acting = {
            "login": self.login,
            "rules/check": self.check,
            "rules/preview": self.preview,
            "rules/propose": self.propose,
            "rules/save": self.save,
            "export": self.export,
        }
        return [
            # The user's own files come back as they are, since they are saved from there.
            route(f"/api/{name}", partial(_respond, answer, redacted=name not in _WITH_FILES))
            for route, answers in ((web.get, reading), (web.post, acting))
            for name, answer in answers.items()
        ]

    async def close(self) -> None:
        for lane in self._lanes:
            lane.close()
        await self.exporter.ended()

    async def login(self, _fields: Fields) -> Json:
        return {"token": self._token}

    async def status(self, _fields: Fields) -> Json:
        session = self._session
        return await self._quick.read(self._stored_status) | {
            "archive": str(self._archive),
            "now": dates.now(),
            "progress": session.progress() if session and session.progress else None,
            "reload_error": session and session.reload_error,
            "indexing": self._searches.progress,
            "export": self.exporter.as_json(),
            "formats": [[f.name, f.label, f.summary, f.suffixes] for f in EXPORT_FORMATS.values()],
        }

    def _stored_status(self, archive: Archive) -> Json:
        queues = overview.queue_lengths(archive)
        return {
            "revision": overview.revision(archive),
            "runs": history.runs(archive),
            "queued": sum(queues.values()),
            "queues": list(queues.items())[:_QUEUES],
            "rules_stamp": self._editor.stamp(),
            "output": str(usual_output(self._editor.job_in_use())),
        }

    async def traffic(self, fields: Fields) -> Json:
        wanted = overview.Wanted(
            fields.optional_number("run"),
            fields.optional("outcome", overview.OUTCOMES),
            *map(fields.optional, ("text", "host", "mime", "stage", "rule")),
        )
        before = fields.optional_number("before")
        rows = await self._quick.read(lambda held: overview.rows(held, wanted, _ROWS + 1, before))
        return {
            "rows": [row._asdict() | {"cause": charts.cause_of(row)} for row in rows[:_ROWS]],
            "older": rows[_ROWS - 1].key if len(rows) > _ROWS else None,
        }

    async def charts(self, fields: Fields) -> Json:
        run = fields.optional_number("run")
        return await self._charts.read(lambda held: charts.summary(overview.shares(held, run)))

    async def url(self, fields: Fields) -> Json:
        url, job = fields.text("url"), self._editor.job_in_use
        return await self._quick.read(lambda held: history.of_url(held, job(), url))

    async def capture(self, fields: Fields) -> Json:
        number = fields.number("id")
        return await self._quick.read(lambda held: history.of_capture(held, number))

    async def search(self, fields: Fields) -> Json:
        words, lane = fields.text("words"), self._searches
        hits = await lane.read(lambda held: search(held, words, _HITS + 1, lane.report))
        return {"hits": [hit.as_json() for hit in hits[:_HITS]], "more": len(hits) > _HITS}

    async def changes(self, fields: Fields) -> Json:
        old, new, skip = map(fields.optional_number, ("old", "new", "skip"))
        kind = fields.optional("kind", history.CHANGE_KINDS)
        return await self._comparisons.read(
            lambda held: self._changes.page(held, old, new, kind, max(skip or 0, 0), _ROWS)
        )

    async def rules(self, _fields: Fields) -> Json:
        return await self._files.run(self._editor.describe)

    async def check(self, fields: Fields) -> Json:
        path, text = fields.text("path"), fields.text("text")
        return {"problems": await self._files.run(partial(self._editor.problems, path, text))}

    async def preview(self, fields: Fields) -> Json:
        editor, path, text = self._editor, fields.text("path"), fields.text("text")
        return await self._previews.read(
            lambda held: self._previewer.compare(
                held, editor.job_in_use(), editor.job_with(path, text)
            )
        )

    async def propose(self, fields: Fields) -> Json:
        action, url = fields.text("action", proposals.ACTIONS), fields.text("url")
        return await self._files.read(
            lambda held: proposals.propose(held, self._editor, action, url)
        )

    async def save(self, fields: Fields) -> Json:
        path, text, version = fields.text("path"), fields.text("text"), fields.optional("version")
        saved = await self._files.run(partial(self._editor.save, path, text, version))
        self._editor.take_up(saved)
        return {"file": saved.as_json(), "created": version is None, "live": bool(self._session)}

    async def export(self, fields: Fields) -> Json:
        job = await self._files.run(self._editor.job_for_export)
        self.exporter.start(
            job,
            fields.text("format", EXPORT_FORMATS),
            fields.text("output"),
            fields.optional_number("run"),
            with_rules=fields.switch("with_rules"),
        )
        return {"export": self.exporter.as_json()}


async def _respond(
    answer: Callable[[Fields], Awaitable[Json]], request: web.Request, *, redacted: bool
) -> web.Response:
    found = await answer(await Fields.of(request))
    return web.json_response(redact_values(found) if redacted else found)
