"""How a crawl ended."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from warcsieve import urls
from warcsieve.archive.frontier import UrlState
from warcsieve.archive.learning import rested_shapes
from warcsieve.archive.stand_ins.table import kind_of, standing
from warcsieve.http.messages import REDIRECT_STATUSES
from warcsieve.policy.gates import OUT_OF_SCOPE
from warcsieve.policy.verdict import GATES

if TYPE_CHECKING:
    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.archive.learning import RestedShape
    from warcsieve.archive.stand_ins.table import StandInKind
    from warcsieve.capture import Tally
    from warcsieve.crawl.context import Context, Frontier
    from warcsieve.policy.job import Job

_SEEDS_NAMED = 3
_STAND_INS_NAMED = 20
_FOLDERS_NAMED = 3
_PLAIN_FOLDER = re.compile(r"/[\w.~-]+/", re.A)


class Spent(NamedTuple):
    """What counts towards the limits of one command."""

    downloads: int = 0
    bytes: int = 0
    seconds: float = 0


class OutOfScope(NamedTuple):
    """How many URLs the scope has left out of a run. `rules` would add those on its own sites."""

    own_site: int = 0
    other_sites: int = 0
    rules: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class CrawlSummary:
    """The counts are of this sitting alone, also when it `resumed` a run.

    `job` is as it stood at the end, after any edits.
    `stopped_by` is "signal", "login", "max_time", "max_bytes" or "max_urls" if `left` URLs wait.
    `problem` says why the job failed, if it did. `errors` counts the kept 4xx and 5xx replies.
    `stand_ins` has the URLs of the whole run whose earlier copies stay in use.
    """

    job: Job
    run: int
    resumed: bool
    tally: Tally
    errors: int
    left: int
    seconds: float
    stopped_by: str | None
    problem: str | None
    stand_ins: Mapping[str, StandInKind] = field(default_factory=dict)
    spent: Spent = field(default_factory=Spent)
    out_of_scope: OutOfScope = field(default_factory=OutOfScope)
    rested: Sequence[RestedShape] = ()

    @property
    def state(self) -> str:
        """Only a finished run can show that a URL is gone, and only an interrupted one resumes."""
        return "interrupted" if self.stopped_by else "failed" if self.problem else "finished"

    def as_json(self) -> dict[str, object]:
        return {
            "archive": str(self.job.archive),
            "run": self.run,
            "state": self.state,
            "resumed": self.resumed,
            "stopped_by": self.stopped_by,
            "problem": self.problem,
            "seconds": round(self.seconds, 3),
            "left": self.left,
            "errors": self.errors,
            "rested": [{**shape._asdict(), "rule": shape.rule} for shape in self.rested],
            "stand_ins": len(self.stand_ins),
            "first_stand_ins": [
                {"url": url, "kind": kind.value}
                for url, kind in islice(self.stand_ins.items(), _STAND_INS_NAMED)
            ],
            "out_of_scope": self.out_of_scope._asdict(),
            **self.tally.as_json(),
        }


def summary_of(
    context: Context,
    frontier: Frontier,
    *,
    stopped_by: str | None,
    lapsed_at: str | None,
    left: int,
    errors: int,
    seconds: float,
    spent: Spent,
) -> CrawlSummary:
    """The writer must have been flushed."""
    writer = context.writer
    problem = None if stopped_by == "signal" else seed_problem(context, frontier)
    if stopped_by == "login":
        problem = (
            f"the login for {lapsed_at} has lapsed; with a new login, the same command goes on"
        )
    return CrawlSummary(
        context.job,
        writer.run_id,
        writer.resumed,
        context.recorder.tally,
        errors,
        left,
        seconds,
        stopped_by,
        problem,
        {capture.url: kind for capture, kind in standing(writer.db, writer.run_id)},
        spent,
        out_of_scope(context, frontier),
        rested_shapes(writer.db, writer.run_id),
    )


def out_of_scope(context: Context, frontier: Frontier) -> OutOfScope:
    scope, own, others = context.policy.gates.scope, 0, 0
    folders: defaultdict[str, set[str]] = defaultdict(set)
    for entry in chain(*map(frontier.in_state, (UrlState.REFUSED, UrlState.DROPPED))):
        if entry.note != OUT_OF_SCOPE.cause:
            continue
        if not scope.has_site_of(entry.url):
            others += 1
            continue
        own += 1
        folder = _PLAIN_FOLDER.match(urls.path(entry.url))
        for url in filter(None, (entry.url, scope.at_home(entry.url))):
            folders[urls.authority(url)].add(folder[0] if folder else "/")
    rules = (
        f"+{host}{folder}*"
        for host, found in folders.items()
        for folder in (["/"] if "/" in found or len(found) > _FOLDERS_NAMED else sorted(found))
    )
    return OutOfScope(own, others, tuple(rules))


def seed_problem(context: Context, frontier: Frontier) -> str | None:
    """Why no seed was captured, or None if one was."""
    troubled = []
    for seed in frontier.seeds():
        # A seed that the recrawl filter spares does its job if it leads to something new.
        spared = seed.state is UrlState.REFUSED and context.recorder.tally.kept
        # The good copy of a seed that redirects to a stand-in has led on as usual.
        if seed.status in REDIRECT_STATUSES and _is_stand_in(context, seed.url):
            return None
        if 200 <= (seed.status or 0) < 300 and (
            spared or seed.state not in (UrlState.REFUSED, UrlState.FAILED)
        ):
            return None
        if seed.note:
            troubled.append(seed)
    reasons = [f"{seed.url}: {_trouble(context, seed)}" for seed in troubled[:_SEEDS_NAMED]]
    if len(troubled) > _SEEDS_NAMED:
        reasons.append(f"and {len(troubled) - _SEEDS_NAMED:,} more")
    return "no seed was captured" + (f": {'; '.join(reasons)}" if reasons else "")


def _is_stand_in(context: Context, url: str) -> bool:
    last = context.writer.last_answer(url)
    return bool(last and kind_of(context.writer.db, last))


def _trouble(context: Context, seed: FrontierEntry) -> str:
    verdicts = list(context.writer.verdicts(seed.url))
    if seed.state not in (UrlState.REFUSED, UrlState.DROPPED) or not verdicts:
        return seed.note or ""
    last = verdicts[-1]
    if last.stage in GATES:
        decider = f"the rule {last.rule}" if last.rule else "the scope"
    else:
        decider = f"the {last.stage} {'guard' if seed.state is UrlState.DROPPED else 'filter'}"
        decider += f" ({last.rule})" if last.rule else ""
    return f"refused by {decider}{f' at {last.source}' if last.source else ''}: {last.reason}"
