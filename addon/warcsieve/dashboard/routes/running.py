"""The mirror's runs, the job that is at work on it, and how that ended."""

import asyncio
import os
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

from aiohttp import web
from msgspec import Struct

from warcsieve import dates
from warcsieve.archive import Archive, Run
from warcsieve.archive.queries import overview
from warcsieve.dashboard import findings
from warcsieve.dashboard.mirror import Topic
from warcsieve.dashboard.routing import Json, NoQuery, Text, one_of, route
from warcsieve.dashboard.standing import job_json, standing
from warcsieve.errors import UsageError
from warcsieve.jobs import board, supervising
from warcsieve.jobs.board import Wish
from warcsieve.jobs.supervising import JobAction, JobOrder

_QUEUES = 3


class JobRequest(Struct, frozen=True):
    action: Annotated[str, one_of([*JobAction, *Wish])]
    log_in: bool = False
    user: Text = ""
    password: Text = ""


class ScreenshotQuery(Struct, frozen=True):
    path: Text


class RunRoutes(Topic):
    def status(self) -> Json:
        hole, session = self.mirror.pigeonhole, self.mirror.session
        notice, place, folder = hole.notice(), hole.place(), self._folder()
        posted = notice.progress if notice and notice.stage is board.JobStage.CRAWLING else None
        return {
            "mirror": hole.id,
            "address": place and place.address,
            "folder": folder and str(folder),
            **standing(notice, ()),
            "progress": session.figures() if session else posted,
        }

    def stored_status(self, archive: Archive) -> Json:
        notice, place = self.mirror.pigeonhole.notice(), self.mirror.pigeonhole.place()
        queues, runs = overview.queue_lengths(archive), archive.runs()
        return {
            **standing(notice, runs),
            "revision": overview.revision(archive),
            "runs": list(map(_run_json, runs)),
            "queued": sum(queues.values()),
            "queues": list(queues.items())[:_QUEUES],
            "can_start": not self._obstacle(runs),
            "leaves_cluster": bool(place and place.shared and not self._has_cluster()),
        }

    @route("GET", "overview")
    async def overview(self, _asked: NoQuery) -> Json:
        folder = self._folder()
        return await self.mirror.thread("overview").read(
            lambda held: findings.of_crawls(held) | findings.of_copy(folder)
        )

    @route("GET", "screenshot")
    async def screenshot(self, asked: ScreenshotQuery) -> web.Response:
        picture = await asyncio.to_thread(findings.screenshot, self._folder(), asked.path)
        return web.Response(body=picture, content_type="image/jpeg")

    @route("POST", "job")
    async def job(self, asked: JobRequest) -> Json:
        hole = self.mirror.pigeonhole
        if asked.action in Wish and board.current(self.mirror.archive):
            hole.leave_wish(Wish(asked.action))
        elif asked.action in (Wish.PAUSE, Wish.STOP):
            raise UsageError("no job is at work on this mirror")
        else:
            order = self._order(asked)
            await self.mirror.thread("job").read(lambda held: self._start(held, order))
        return {"job": job_json(hole.notice())}

    def _order(self, asked: JobRequest) -> JobOrder:
        source, folder = self.mirror.lasting_source(), self._folder()
        action = JobAction.UPDATE if asked.action == Wish.RESUME else JobAction(asked.action)
        if not folder and action in (JobAction.EXPORT, JobAction.REPAIR):
            raise UsageError("this archive has no copy")
        settings: Json = {"rules_file": source.overrides.get("rules_file")}
        if asked.user:
            settings["auth"] = f"{asked.user}:{asked.password}"
        return JobOrder(
            action,
            os.path.abspath(self.mirror.archive),
            str(folder) if folder else None,
            settings,
            os.path.abspath(source.config) if source.config else None,
            asked.log_in,
        )

    def _start(self, archive: Archive, order: JobOrder) -> None:
        if obstacle := self._obstacle(archive.runs()):
            raise UsageError(obstacle)
        supervising.start(order)

    def _obstacle(self, runs: list[Run]) -> str | None:
        if board.current(self.mirror.archive) or any(run.state == "running" for run in runs):
            return "a job is at work on this mirror already"
        if not any(run.kind == "crawl" for run in runs):
            return "nothing here was crawled, so there is no crawl to go on with"
        return None

    def _has_cluster(self) -> bool:
        """Whether a job from here would be shared, as it is if its job file says so."""
        try:
            return bool(self.mirror.lasting_source().load().network.cluster)
        except UsageError:
            return False

    def _folder(self) -> Path | None:
        archive, place = self.mirror.archive.absolute(), self.mirror.pigeonhole.place()
        if archive.name == "_archive":
            return archive.parent
        return Path(place.folder) if place and place.folder else None


def _run_json(run: Run) -> Json:
    seconds = None
    if end := dates.now() if run.state == "running" else run.finished_at:
        seconds = (
            datetime.fromisoformat(end) - datetime.fromisoformat(run.started_at)
        ).total_seconds()
    return asdict(run) | {"seeds": run.seeds[:1], "job": None, "seconds": seconds}
