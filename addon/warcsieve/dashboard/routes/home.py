"""The list of the user's mirrors, and new ones. These routes are about no single mirror."""

import asyncio
import os
from pathlib import Path

import msgspec
from msgspec import Struct

from warcsieve.archive import Archive, opening
from warcsieve.dashboard import new_mirror
from warcsieve.dashboard.advice import without_advice
from warcsieve.dashboard.new_mirror import FieldError, MirrorForm
from warcsieve.dashboard.routing import Json, NoQuery, Text, route
from warcsieve.dashboard.tryout import RulesTrial, try_rules
from warcsieve.errors import UsageError, WarcsieveError
from warcsieve.jobs import board, supervising
from warcsieve.jobs.board import JobNotice, JobStage, MirrorPlace, Pigeonhole


class FolderChoice(Struct, frozen=True):
    folder: Text


class MirrorChoice(Struct, frozen=True):
    id: Text


class HomeRoutes:
    @route("GET", "mirrors")
    async def mirrors(self, _asked: NoQuery) -> Json:
        return {"mirrors": await asyncio.to_thread(_listed), "presets": new_mirror.preset_choices()}

    @route("POST", "mirrors/plan")
    async def plan(self, asked: MirrorForm) -> Json:
        try:
            plan = await asyncio.to_thread(new_mirror.plan, asked)
        except FieldError as error:
            return {"problem": {"field": error.field, "message": str(error)}}
        return {"folder": plan.order.folder, "commands": plan.commands, "note": plan.note}

    @route("POST", "rules/try", redacted=False)
    async def try_rules(self, asked: RulesTrial) -> Json:
        return await asyncio.to_thread(try_rules, asked)

    @route("POST", "mirrors/new")
    async def new(self, asked: MirrorForm) -> Json:
        plan = await asyncio.to_thread(new_mirror.plan, asked)
        return {"id": (await asyncio.to_thread(supervising.start, plan.order, plan.address)).id}

    @route("POST", "mirrors/add")
    async def add(self, asked: FolderChoice) -> Json:
        folder = Path(os.path.expanduser(asked.folder.strip()))
        archive = next(filter(opening.exists, (folder / "_archive", folder)), None)
        if not archive:
            raise UsageError(f"{os.path.abspath(folder)} holds no mirror or archive")
        (hole := Pigeonhole.of(archive)).enter(archive)
        return {"id": hole.id}

    @route("POST", "mirrors/forget")
    async def forget(self, asked: MirrorChoice) -> Json:
        if place := (hole := Pigeonhole(asked.id)).place():
            if board.current(Path(place.archive)):
                raise UsageError("a job is at work on this mirror; stop it first")
            hole.forget()
        return {}


def job_json(notice: JobNotice | None) -> Json | None:
    if not notice:
        return None
    found: Json = msgspec.to_builtins(notice)
    return found | {
        "running": notice.stage is not JobStage.ENDED,
        "problem": notice.problem and without_advice(notice.problem),
    }


def _listed() -> list[Json]:
    """The latest first. One whose archive is gone, or on a disk that is not here, is left out."""
    rows = []
    for hole in board.pigeonholes():
        if not (place := hole.place()):
            continue
        job = job_json(hole.notice())
        if opening.exists(Path(place.archive)) or (job and job["running"]):
            rows.append({"id": hole.id, "job": job} | _described(place))
    return sorted(rows, key=_last_active, reverse=True)


def _described(place: MirrorPlace) -> Json:
    archive = Path(place.archive)
    folder = place.folder or str(archive.parent if archive.name == "_archive" else archive)
    found: Json = {"folder": folder, "addresses": [place.address] if place.address else []}
    if not opening.exists(archive):
        return found | {"run": None}
    try:
        with Archive.open(archive) as held:
            runs = held.runs()
    except WarcsieveError as error:
        return found | {"run": None, "problem": without_advice(str(error))}
    seeds = list(dict.fromkeys(seed for run in runs for seed in run.seeds[:3]))
    keys = ("kind", "state", "started_at", "finished_at")
    last = {key: getattr(runs[-1], key) for key in keys} if runs else None
    return found | {"run": last, "addresses": seeds or found["addresses"]}


def _last_active(row: Json) -> str:
    return max(str((row[part] or {}).get("started_at", "")) for part in ("job", "run"))
