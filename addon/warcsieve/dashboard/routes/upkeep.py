"""Removes URLs and prunes old captures. Each does what its preview showed, or nothing."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Annotated

from msgspec import Struct

from warcsieve import dates, urls
from warcsieve.archive import Archive
from warcsieve.archive.removals import Removals
from warcsieve.archive.upkeep.pruning import PruningPlan, plan_pruning, prune
from warcsieve.dashboard.chores import ChoreProgress, Chores
from warcsieve.dashboard.mirror import Mirror, Topic
from warcsieve.dashboard.routing import Json, NoQuery, Number, Text, one_of, route
from warcsieve.dashboard.wording import in_page_words
from warcsieve.errors import UsageError, WarcsieveError
from warcsieve.jobs import removing
from warcsieve.jobs.removing import Extent, RemovalPlan, Takedown
from warcsieve.policy.rules import parse_rules

_LISTED = 50
_EXTENTS = {each.name.lower(): each for each in Extent}


class RemovalOrder(Struct, frozen=True):
    what: Text
    extent: Annotated[str, one_of(_EXTENTS)] = "views"


class PruningOrder(Struct, frozen=True):
    keep_runs: Number | None = None
    before: Text | None = None


class Numbered(Struct, frozen=True):
    number: Number


class UpkeepRoutes(Topic):
    def __init__(self, mirror: Mirror) -> None:
        super().__init__(mirror)
        self._chores = mirror.topic(Chores)
        self._removal: dict[int, RemovalPlan] = {}
        self._pruning: dict[int, PruningPlan] = {}

    # Not a GET, so that what is to be taken down is in no address that a proxy might log.
    @route("POST", "remove/preview")
    async def preview_removal(self, asked: RemovalOrder) -> Json:
        def foresee(progress: ChoreProgress) -> RemovalPlan:
            return removing.plan_removal(self.mirror.archive, _takedown(asked), progress)

        try:
            number, plan = await self._chores.preview("removal", foresee)
        except UsageError as error:
            if not (unsigned := re.search(r"(?<!\S)(?![+-])\S*\*\S*", asked.what)):
                raise
            raise UsageError(f"{error}. For all that match, write -{unsigned[0]}") from None
        self._removal = {number: plan}
        return {"number": number, **_described(plan)}

    @route("POST", "remove")
    async def remove(self, asked: Numbered) -> Json:
        plan = _previewed(self._removal, asked.number)

        def work(progress: ChoreProgress) -> Json:
            report = removing.apply_removal(plan, progress)
            staying = [*map(str, plan.other_files), *report.untouched]
            return asdict(report.cut) | {"staying": _listed(staying)}

        started = self._chores.start("removal", work)
        self._removal = {}
        return started

    @route("GET", "removals")
    async def removals(self, _asked: NoQuery) -> Json:
        found = await self.mirror.thread("quick").run(lambda: Removals.of(self.mirror.archive))
        return {
            "removals": [
                {"number": each.number, "at": each.at, "rules": each.rules, "note": each.note}
                for each in found.all
            ]
        }

    @route("POST", "removals/lift")
    async def lift(self, asked: Numbered) -> Json:
        try:
            await self.mirror.thread("chore").run(
                lambda: removing.undo_removals(self.mirror.archive, [asked.number], [])
            )
        except WarcsieveError as error:
            raise UsageError(in_page_words(str(error))) from None
        return await self.removals(NoQuery())

    @route("GET", "prune/preview")
    async def preview_pruning(self, asked: PruningOrder) -> Json:
        if asked.keep_runs is None and asked.before is None:
            raise UsageError("say what is old, with a number of runs or a date")
        try:
            before = None if asked.before is None else dates.parse_date(asked.before)
        except ValueError as error:
            raise UsageError(str(error)) from None

        def foresee(progress: ChoreProgress) -> tuple[PruningPlan, list[Json]]:
            plan = plan_pruning(self.mirror.archive, asked.keep_runs, before, progress)
            with Archive.open(plan.archive) as archive:
                going = (each for each in archive.captures() if each.id in plan.cut.captures)
                losses = Counter(each.run_id for each in going)
            whole = plan.cut.whole_runs
            runs = sorted({*losses, *whole})
            return plan, [{"id": n, "captures": losses[n], "is_whole": n in whole} for n in runs]

        number, (plan, runs) = await self._chores.preview("pruning", foresee)
        self._pruning = {number: plan}
        facts = {"captures": len(plan.cut.captures), "freed": plan.freed, "spared": plan.spared}
        return {"number": number, "runs": runs, **facts}

    @route("POST", "prune")
    async def prune(self, asked: Numbered) -> Json:
        plan = _previewed(self._pruning, asked.number)
        started = self._chores.start("pruning", lambda progress: asdict(prune(plan, progress)))
        self._pruning = {}
        return started


def _previewed[T](plans: dict[int, T], number: int) -> T:
    if number not in plans:
        raise UsageError("this preview is out of date; preview it again")
    return plans[number]


def _takedown(asked: RemovalOrder) -> Takedown:
    """A word with a sign is a rule, and any other an address."""
    words = asked.what.split()
    if not words:
        raise UsageError("name an address to remove, or a rule such as -example.com/people/*")
    rules = parse_rules(" ".join(word for word in words if word[0] in "+-"), "--rules", None)
    try:
        named = [urls.parse_seed(word)[0] for word in words if word[0] not in "+-"]
    except urls.BadUrl as error:
        raise UsageError(str(error)) from None
    return Takedown(named, rules, _EXTENTS[asked.extent])


def _listed(items: Iterable[object]) -> Json:
    every = sorted(map(str, items))
    return {"count": len(every), "items": every[:_LISTED]}


def _described(plan: RemovalPlan) -> Json:
    lists: dict[str, Iterable[object]] = {
        "urls": {capture.url for capture in plan.captures},
        "files": plan.files,
        "folders": (folder.root for folder in plan.folders),
        "not_held": plan.not_held,
        "copies": (each.url for each in plan.copies),
        "redirect_targets": plan.redirect_targets,
        "embedded": plan.linkage.orphans,
        "linking": plan.linkage.linking,
        "other_files": plan.other_files,
    }
    facts = {"captures": len(plan.captures), "compared_all": plan.compared_all}
    return facts | {name: _listed(items) for name, items in lists.items()}
