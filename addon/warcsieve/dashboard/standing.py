"""How a mirror stands, in one word, from its last job and its runs."""

from collections.abc import Sequence

import msgspec

from warcsieve.archive import Run
from warcsieve.dashboard.advice import without_advice
from warcsieve.dashboard.routing import Json
from warcsieve.jobs.board import JobEnding, JobNotice, JobStage


def standing(notice: JobNotice | None, runs: Sequence[Run]) -> Json:
    """Read the notice first: the runs are final once that says that the job has ended."""
    if notice and runs and notice.ended_at and notice.ended_at < runs[-1].started_at:
        notice = None  # A proxy, an import or a script has been at work since.
    return {"state": _state(notice, runs), "job": job_json(notice)}


def job_json(notice: JobNotice | None) -> Json | None:
    if not notice:
        return None
    found: Json = msgspec.to_builtins(notice)
    return found | {
        "running": notice.stage is not JobStage.ENDED,
        "problem": notice.problem and without_advice(notice.problem),
    }


def _state(notice: JobNotice | None, runs: Sequence[Run]) -> str:
    if notice and notice.stage is not JobStage.ENDED:
        return notice.stage
    if running := next((run for run in runs if run.state == "running"), None):
        return JobStage.CRAWLING if running.kind == "crawl" else "recording"
    if not (ending := (notice and notice.ending) or (runs and runs[-1].state)):
        return "empty"
    crawls = [run for run in runs if run.kind == "crawl"]
    # An export, a repair or a recording can finish while the crawl has not.
    if ending == JobEnding.FINISHED and crawls and crawls[-1].state == "interrupted":
        return JobEnding.STOPPED
    return ending


def of_real_sites(runs: Sequence[Run]) -> list[Run]:
    """Without those of an address that never worked, such as a mistyped one, if any other did."""
    reached = {seed for run in runs if run.state != "failed" for seed in run.seeds}
    return [run for run in runs if not reached or not reached.isdisjoint(run.seeds)]
