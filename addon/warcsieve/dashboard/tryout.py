"""Tries the rules of a mirror that is yet to be made."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import Struct

from warcsieve import urls
from warcsieve.analysis import why
from warcsieve.archive import Archive, opening
from warcsieve.dashboard.editor import problem_at
from warcsieve.dashboard.new_mirror import typed_folder
from warcsieve.dashboard.preview import Previewer
from warcsieve.dashboard.routing import Json, Text
from warcsieve.dashboard.wording import without_flags
from warcsieve.errors import UsageError
from warcsieve.jobs.sites import judging
from warcsieve.policy import parse_rules, warnings
from warcsieve.policy.job import Job
from warcsieve.settings import JobSource, load_job

_NAME = "your rules"
_NEIGHBOUR = "any-page.html"


class RulesTrial(Struct, frozen=True):
    """`url` is one to try. With `traffic`, the answer has the effect on the folder's archive."""

    rules: Text = ""
    address: Text = ""
    url: Text = ""
    folder: Text = ""
    preset: tuple[Text, ...] = ()
    traffic: bool = False


def try_rules(asked: RulesTrial) -> Json:
    """An address or folder that is no good is passed over, since the form reports it."""
    try:
        seeds = [urls.parse_seed(asked.address)[0]]
    except urls.BadUrl:
        seeds = []
    try:
        job = load_job({"seeds": seeds, "preset": list(asked.preset)})
        job = replace(job, rules=(*job.rules, *parse_rules(asked.rules, _NAME)))
    except UsageError as error:
        return {"problems": [problem_at("error", str(error), _NAME)], "verdicts": []}
    tried = {"address": seeds[0], "neighbour": urls.resolve(seeds[0], _NEIGHBOUR)} if seeds else {}
    if typed := asked.url.strip():
        tried["url"] = urls.resolve(seeds[0], typed) if seeds and typed[0] == "/" else typed
    archive = _archive_in(asked.folder)
    return {
        "problems": [problem_at("warning", warning, _NAME) for warning in warnings(job)],
        "verdicts": [_verdict(job, role, url) for role, url in tried.items() if url],
        "has_traffic": bool(archive),
        "preview": _on_traffic(archive, asked) if archive and asked.traffic else None,
    }


def _verdict(job: Job, role: str, url: str) -> dict[str, Any]:
    try:
        found = why(job, url)
    except UsageError as error:
        return {"role": role, "url": url, "verdict": "fail", "reason": str(error)}
    verdict = found.verdict
    open_ends = [step.note for step in found.steps if step.stage in ("size", "mime") and step.note]
    return {
        "role": role,
        "url": found.candidate.url,
        "verdict": "accept" if verdict.accepted else "refuse",
        "rule": verdict.rule,
        "reason": without_flags("; ".join([verdict.reason, *open_ends])),
    }


def _archive_in(folder: str) -> Path | None:
    archive = typed_folder(folder) / "_archive"
    return archive if folder and opening.exists(archive) else None


def _on_traffic(path: Path, asked: RulesTrial) -> Json:
    """As on the command line, what is left empty stays as it is remembered."""
    given = {"rules": asked.rules.strip() or None, "preset": list(asked.preset) or None}
    saved, edited = (
        judging(JobSource({"archive": path, **settings}, default_job_file=False)).load()
        for settings in ({}, given)
    )
    with Archive.open(path) as archive:
        return Previewer().compare(archive, saved, edited)
