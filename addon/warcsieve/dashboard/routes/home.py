"""The list of the user's mirrors, and new ones. These routes are about no single mirror."""

import asyncio
import os
from pathlib import Path

from msgspec import Struct

from warcsieve.archive import Archive, opening
from warcsieve.dashboard import new_mirror
from warcsieve.dashboard.advice import without_advice
from warcsieve.dashboard.new_mirror import FieldError, MirrorForm
from warcsieve.dashboard.routing import Json, NoQuery, Text, route
from warcsieve.dashboard.standing import of_real_sites, standing
from warcsieve.dashboard.tryout import RulesTrial, try_rules
from warcsieve.errors import UsageError, WarcsieveError
from warcsieve.jobs import board, supervising
from warcsieve.jobs.board import JobNotice, MirrorPlace, Pigeonhole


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
        if not asked.folder.strip():
            raise UsageError("give the folder of a mirror or an archive")
        folder = new_mirror.typed_folder(asked.folder)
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


def _listed() -> list[Json]:
    """The latest first. One whose archive is gone, or on a disk that is not here, is left out."""
    rows = []
    for hole in board.pigeonholes():
        if not (place := hole.place()):
            continue
        row: Json = {"id": hole.id} | _described(place, hole.notice())
        if opening.exists(Path(place.archive)) or (row["job"] and row["job"]["running"]):
            rows.append(row)
    return sorted(rows, key=_last_active, reverse=True)


def _described(place: MirrorPlace, notice: JobNotice | None) -> Json:
    archive = Path(place.archive)
    found: Json = {
        "folder": place.folder or str(archive.parent if archive.name == "_archive" else archive)
    }
    runs = []
    if opening.exists(archive):
        try:
            with Archive.open(archive) as held:
                runs = held.runs()
        except WarcsieveError as error:
            found["problem"] = without_advice(str(error))
    seeds = list(dict.fromkeys(seed for run in of_real_sites(runs) for seed in run.seeds[:3]))
    keys = ("kind", "state", "started_at", "finished_at")
    return {
        **found,
        **standing(notice, runs),
        "run": {key: getattr(runs[-1], key) for key in keys} if runs else None,
        "addresses": seeds or ([place.address] if place.address else []),
    }


def _last_active(row: Json) -> str:
    return max(str((row[part] or {}).get("started_at", "")) for part in ("job", "run"))
