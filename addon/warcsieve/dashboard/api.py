"""The JSON routes that the page calls. Each hands its work to a thread."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, get_type_hints

from aiohttp import web
from msgspec import Struct

from warcsieve import dates
from warcsieve.archive.queries import overview
from warcsieve.archive.secrets.redaction import redact_values
from warcsieve.dashboard import charts, history, proposals
from warcsieve.dashboard.editor import Editor
from warcsieve.dashboard.exporter import Exporter, usual_output
from warcsieve.dashboard.preview import Previewer
from warcsieve.dashboard.requests import (
    CaptureQuery,
    ChangesQuery,
    DiffQuery,
    ExportOrder,
    FileEdit,
    NoQuery,
    RowAction,
    RunQuery,
    SearchQuery,
    TrafficQuery,
    UrlQuery,
    read_request,
)
from warcsieve.dashboard.threads import WorkThread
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
        self._threads: list[WorkThread] = []
        self._quick = self._new_thread()
        self._files = self._new_thread()
        self._charts = self._new_thread()
        self._previews = self._new_thread()
        self._searches = self._new_thread()
        self._comparisons = self._new_thread()
        self._timelines = self._new_thread()
        self.exporter = Exporter(self._new_thread())
        self._previewer = Previewer()
        self._changes = history.Changes(self._comparisons.report)

    def _new_thread(self) -> WorkThread:
        self._threads.append(WorkThread(self._archive))
        return self._threads[-1]

    def routes(self) -> list[web.RouteDef]:
        reading: dict[str, Callable[[Any], Awaitable[Json]]] = {
            "status": self.status,
            "traffic": self.traffic,
            "charts": self.charts,
            "url": self.url,
            "capture": self.capture,
            "search": self.search,
            "changes": self.changes,
            "diff": self.diff,
            "rules": self.rules,
        }
        acting: dict[str, Callable[[Any], Awaitable[Json]]] = {
            "login": self.login,
            "rules/check": self.check,
            "rules/preview": self.preview,
            "rules/propose": self.propose,
            "rules/save": self.save,
            "export": self.export,
        }
        return [
            # The user's own files come back as they are, since they are saved from there.
            route(
                f"/api/{name}",
                partial(_respond, answer, _model_of(answer), redacted=name not in _WITH_FILES),
            )
            for route, answers in ((web.get, reading), (web.post, acting))
            for name, answer in answers.items()
        ]

    async def close(self) -> None:
        for thread in self._threads:
            thread.close()
        await self.exporter.ended()

    async def login(self, _asked: NoQuery) -> Json:
        return {"token": self._token}

    async def status(self, _asked: NoQuery) -> Json:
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

    async def traffic(self, asked: TrafficQuery) -> Json:
        wanted = overview.Wanted(
            asked.run,
            asked.outcome,
            asked.text,
            asked.host,
            asked.mime,
            asked.stage,
            asked.rule,
        )
        before = asked.before
        rows = await self._quick.read(lambda held: overview.rows(held, wanted, _ROWS + 1, before))
        return {
            "rows": [row._asdict() | {"cause": charts.cause_of(row)} for row in rows[:_ROWS]],
            "older": rows[_ROWS - 1].key if len(rows) > _ROWS else None,
        }

    async def charts(self, asked: RunQuery) -> Json:
        run = asked.run
        return await self._charts.read(lambda held: charts.summary(overview.shares(held, run)))

    async def url(self, asked: UrlQuery) -> Json:
        url, job = asked.url, self._editor.job_in_use
        return await self._timelines.read(lambda held: history.of_url(held, job(), url))

    async def capture(self, asked: CaptureQuery) -> Json:
        number = asked.id
        return await self._quick.read(lambda held: history.of_capture(held, number))

    async def search(self, asked: SearchQuery) -> Json:
        words, thread = asked.words, self._searches
        hits = await thread.read(lambda held: search(held, words, _HITS + 1, thread.report))
        return {"hits": [hit.as_json() for hit in hits[:_HITS]], "more": len(hits) > _HITS}

    async def changes(self, asked: ChangesQuery) -> Json:
        runs, skip, job = (asked.old, asked.new), max(asked.skip, 0), self._editor.job_for_export
        return await self._comparisons.read(
            lambda held: self._changes.page(held, job(), runs, asked.kind, skip, _ROWS)
        )

    async def diff(self, asked: DiffQuery) -> Json:
        job = self._editor.job_for_export
        return await self._timelines.read(
            lambda held: history.difference(held, job(), asked.before, asked.after, asked.source)
        )

    async def rules(self, _asked: NoQuery) -> Json:
        return await self._files.run(self._editor.describe)

    async def check(self, asked: FileEdit) -> Json:
        path, text = asked.path, asked.text
        return {"problems": await self._files.run(partial(self._editor.problems, path, text))}

    async def preview(self, asked: FileEdit) -> Json:
        editor, path, text = self._editor, asked.path, asked.text
        return await self._previews.read(
            lambda held: self._previewer.compare(
                held, editor.job_in_use(), editor.job_with(path, text)
            )
        )

    async def propose(self, asked: RowAction) -> Json:
        action, url = asked.action, asked.url
        return await self._files.read(
            lambda held: proposals.propose(held, self._editor, action, url)
        )

    async def save(self, asked: FileEdit) -> Json:
        path, text, version = asked.path, asked.text, asked.version
        saved = await self._files.run(partial(self._editor.save, path, text, version))
        self._editor.take_up(saved)
        return {"file": saved.as_json(), "created": version is None, "live": bool(self._session)}

    async def export(self, asked: ExportOrder) -> Json:
        job = await self._files.run(self._editor.job_for_export)
        self.exporter.start(
            job,
            asked.format,
            asked.output,
            asked.run,
            with_rules=asked.with_rules,
        )
        return {"export": self.exporter.as_json()}


def _model_of(answer: Callable[..., object]) -> type[Struct]:
    """That of a route's one parameter."""
    model: type[Struct] = next(iter(get_type_hints(answer).values()))
    return model


async def _respond(
    answer: Callable[[Any], Awaitable[Json]],
    model: type[Struct],
    request: web.Request,
    *,
    redacted: bool,
) -> web.Response:
    found = await answer(await read_request(request, model))
    return web.json_response(redact_values(found) if redacted else found)
