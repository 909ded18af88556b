"""`warcsieve why`: the verdict on one URL, and the trail to it."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING

import click

from warcsieve.cli import output
from warcsieve.cli.options import job_command
from warcsieve.errors import UsageError
from warcsieve.settings import JobSource
from warcsieve.text import counted, human_size, parse_size

if TYPE_CHECKING:
    from warcsieve.analysis import Why
    from warcsieve.archive import RecordedVerdict
    from warcsieve.policy import Step

log = logging.getLogger(__name__)

_EXAMPLES = """
warcsieve why https://www.example.com/a.gif --rules '+*.gif -*.gif*[>100]' --size 200K
warcsieve why https://cdn.example.com/site.css --seed https://www.example.com/ --embedded
warcsieve why https://www.example.com/report.pdf -a site/_archive -c job.yaml
"""


@job_command("why", groups=("policy", "scope", "user_agent"), examples=_EXAMPLES)
@click.argument("typed", metavar="URL")
@click.option("--size", metavar="BYTES", help="The body's size, for size rules.")
@click.option("--mime", metavar="TYPE", help="The server's type, for mime: rules.")
@click.option("--seed", "seeds", metavar="URL", multiple=True, help="A seed, for the scope.")
@click.option("--embedded", is_flag=True, help="Judge it as a file that a page embeds.")
@click.option(
    "--at-depth", type=click.IntRange(0), metavar="N", help="Judge it as N links from a seed."
)
@click.option("--browsing", is_flag=True, help="Judge it as the proxy does, not as a crawl.")
def command(
    source: JobSource,
    typed: str,
    size: str | None,
    mime: str | None,
    embedded: bool,
    at_depth: int | None,
    browsing: bool,
) -> None:
    """Say whether a URL is kept, and which rule decides.

    Nothing is sent. If there is an archive, it also tells what happened to the URL there, and
    supplies the facts and settings that are not given.
    """
    from warcsieve.analysis import why
    from warcsieve.policy import warnings
    from warcsieve.policy.verdict import Stage

    job = source.load()
    try:
        size_in_bytes = None if size is None else parse_size(size)
    except ValueError as error:
        raise UsageError(f"--size: {error}") from None
    for warning in warnings(job):
        log.warning("%s", warning)
    archive = None
    if any((job.archive / name).exists() for name in ("warcs", "index.sqlite", "_archive")):
        from warcsieve.archive import Archive
        from warcsieve.jobs.sites import judging

        job = judging(source).load()
        archive = Archive.open(job.archive)
    elif "archive" in source.overrides:
        log.warning("there is no archive at %s, so only the job is consulted", job.archive)
    with archive or nullcontext():
        answer = why(
            job,
            typed,
            archive,
            size=size_in_bytes,
            mime=mime,
            depth=at_depth,
            embedded=embedded,
            crawling=not browsing,
        )
    if job.display.json:
        output.emit_json(answer.as_json())
        return
    output.show(f"{answer.candidate.url}: {answer.verdict.describe()}")
    for line in _trail(answer):
        output.say(line)
    if archive and answer.verdict.stage != Stage.REMOVED:
        output.say()
        for line in _record(answer):
            output.say(line)


def _trail(answer: Why) -> Iterator[str]:
    if facts := _facts(answer):
        yield f"Judged with {facts}."
    yield ""
    width = max(len(step.stage) for step in answer.steps)
    for step in answer.steps:
        yield f"  {step.stage:<{width}}  {_outcome(step)}"
        for rule in step.verdict.overrode if step.verdict else ():
            yield f"  {'':<{width}}          overrides {rule.text} ({rule.source})"
    if answer.as_requested:
        yield ""
        yield f"Spelt as it is requested, it is {answer.as_requested.describe()}"


def _facts(answer: Why) -> str:
    facts = []
    if answer.seeds:
        many = len(answer.seeds) > 1
        facts.append(counted(len(answer.seeds), "seed") if many else f"seed {answer.seeds[0]}")
    if answer.size is not None:
        facts.append(f"size {counted(answer.size, 'byte')}")
    if answer.mime:
        facts.append(f"type {answer.mime}")
    return ", ".join(facts)


def _outcome(step: Step) -> str:
    verdict = step.verdict
    if verdict is None:
        return f"?       {step.note}"
    decider = " ".join(filter(None, (verdict.rule, verdict.source and f"({verdict.source})")))
    word = "accept" if verdict.accepted else "refuse"
    return f"{word}  {decider}: {verdict.reason}" if decider else f"{word}  {verdict.reason}"


def _record(answer: Why) -> Iterator[str]:
    if not answer.history and not answer.captures:
        yield "The archive has never met this URL."
        return
    yield "In the archive:"
    for event in answer.history:
        first, last = event.first_run_id, event.run_id
        runs = f"run {last}" if first == last else f"runs {first}-{last}"
        yield f"  {event.at[:19]}Z  {runs}: {_what_happened(event)}"
        if event.via:
            yield f"    {'embedded in' if event.embedded else 'linked from'} {event.via}"
    if answer.captures:
        latest = answer.captures[-1]
        content = _content(latest.status, latest.mime, latest.size)
        held = counted(len(answer.captures), "capture")
        yield f"  {held}, the latest at {latest.captured_at[:19]}Z: {content}"
        if latest.location:
            yield f"    it redirects to {latest.location}"


def _what_happened(event: RecordedVerdict) -> str:
    from warcsieve.policy import Verdict

    if event.verdict == "fail":
        return f"failed: {event.reason}"
    content = _content(event.status, event.mime, event.size)
    if event.verdict == "accept":
        by_rule = f" by rule {event.rule}" if event.rule else " as a seed" if event.seed else ""
        return f"kept{by_rule} ({content})"
    refusal = Verdict(False, event.stage, event.rule, event.source, event.reason or "").describe()
    return f"{refusal} ({content})" if content else refusal


def _content(status: int | None, mime: str | None, size: int | None) -> str:
    facts = (status, mime, None if size is None else human_size(size))
    return ", ".join(str(fact) for fact in facts if fact)
