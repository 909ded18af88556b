"""How a crawl ended."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warcsieve.archive.frontier import Entry
    from warcsieve.capture import Tally
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.frontier import Frontier
    from warcsieve.policy.job import Job

_SEEDS_NAMED = 3


@dataclass(frozen=True, slots=True)
class CrawlSummary:
    """The counts are of this sitting alone, also when it `resumed` a run.

    `job` is as it stood at the end, after any edits.
    `stopped_by` is "signal", "max_time", "max_bytes" or "max_urls" if `left` URLs still wait.
    `problem` says why the job failed, if it did. `errors` counts the kept 4xx and 5xx replies.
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
            **self.tally.as_json(),
        }


def seed_problem(context: Context, frontier: Frontier) -> str | None:
    """Why no seed was captured, or None if one was."""
    troubled = []
    for seed in frontier.seeds():
        # A seed that the recrawl filter spares does its job if it leads to something new.
        spared = seed.state == "refused" and context.recorder.tally.kept
        if 200 <= (seed.status or 0) < 300 and (spared or seed.state not in ("refused", "failed")):
            return None
        if seed.note:
            troubled.append(seed)
    reasons = [f"{seed.url}: {_trouble(context, seed)}" for seed in troubled[:_SEEDS_NAMED]]
    if len(troubled) > _SEEDS_NAMED:
        reasons.append(f"and {len(troubled) - _SEEDS_NAMED:,} more")
    return "no seed was captured" + (f": {'; '.join(reasons)}" if reasons else "")


def _trouble(context: Context, seed: Entry) -> str:
    verdicts = list(context.writer.verdicts(seed.url))
    if seed.state not in ("refused", "dropped") or not verdicts:
        return seed.note or ""
    last = verdicts[-1]
    if last.stage in ("url", "size", "mime"):
        decider = f"the rule {last.rule}" if last.rule else "the scope"
    else:
        decider = f"the {last.stage} {'guard' if seed.state == 'dropped' else 'filter'}"
        decider += f" ({last.rule})" if last.rule else ""
    return f"refused by {decider}{f' at {last.source}' if last.source else ''}: {last.reason}"
