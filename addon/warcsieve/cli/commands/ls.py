"""`warcsieve ls`"""

import json
import re
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from warcsieve.cli import output
from warcsieve.cli.arguments import host_argument, moment_argument, text_argument
from warcsieve.cli.options import job_command
from warcsieve.errors import UsageError
from warcsieve.settings import JobSource
from warcsieve.text import counted, human_size

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture

_EXAMPLES = """
    warcsieve ls
    warcsieve ls /docs/ --mime 'image/*' --latest
    warcsieve ls --status 4xx,5xx --json
    warcsieve ls --runs
"""
_NUMBER = click.IntRange(0, 2**62)


@job_command("ls", examples=_EXAMPLES)
@click.argument("text", required=False)
@click.option("--host", metavar="HOST", help="Only this host.")
@click.option("--status", metavar="CODES", help="Only these statuses, such as 200 or 404,5xx.")
@click.option("--mime", metavar="TYPE", help="Only this type, such as text/html or image/*.")
@click.option("--method", metavar="METHOD", help="Only this method, such as POST.")
@click.option("--run", type=_NUMBER, metavar="N", help="Only the captures of this run.")
@click.option("--since", metavar="DATE", help="Only captures from this date on (UTC).")
@click.option("--until", metavar="DATE", help="Only captures up to and including this date.")
@click.option("--latest", is_flag=True, help="Only the newest capture of each URL.")
@click.option("--limit", type=_NUMBER, metavar="N", help="Stop after this many.")
@click.option("--runs", is_flag=True, help="List the runs instead.")
def command(
    source: JobSource,
    text: str | None,
    host: str | None,
    status: str | None,
    mime: str | None,
    method: str | None,
    run: int | None,
    since: str | None,
    until: str | None,
    latest: bool,
    limit: int | None,
    runs: bool,
) -> None:
    """List the captures, or those whose URL contains TEXT (* stands for anything)."""
    from warcsieve.archive import Archive
    from warcsieve.archive.queries.listing import CaptureFilter, find_captures

    job = source.load()
    wanted = CaptureFilter(
        url=text and _as_in_urls(text_argument(text)),
        host=host and host_argument(host),
        statuses=_statuses(status) if status else (),
        mime=mime and text_argument(mime if "/" in mime else f"{mime}/*"),
        method=method and text_argument(method).upper(),
        run=run,
        since=moment_argument("--since", since, end=False),
        until=moment_argument("--until", until, end=True),
        latest=latest,
    )
    with Archive.open(job.archive) as archive:
        if runs:
            _list_runs(archive, job.display.json)
            return
        for capture in find_captures(archive, wanted, limit):
            if job.display.json:
                output.emit_json(capture.as_json())
            else:
                output.show(_line(capture))


def _as_in_urls(text: str) -> str:
    from urllib.parse import quote

    return re.sub(r"[^!-~]+", lambda found: quote(found[0]), text)


def _statuses(text: str) -> tuple[range, ...]:
    spans = []
    for code in text.lower().replace(",", " ").split():
        if not re.fullmatch(r"[1-9](?:[0-9]{2}|xx)", code):
            raise UsageError(f"--status: expected a status such as 404 or 4xx, not {code!r}")
        spans.append(range(int(code.replace("x", "0")), int(code.replace("x", "9")) + 1))
    return tuple(spans)


def _line(capture: "Capture") -> str:
    method = "" if capture.method == "GET" else f"{capture.method} "
    note = f" -> {capture.location}" if capture.location else ""
    if capture.not_modified:
        note = " (not modified)"
    elif capture.truncated:
        note = " (cut short)"
    facts = f"{capture.status}  {human_size(capture.size):>9}  {capture.mime or '-':<24}"
    return f"{_short(capture.captured_at)}  {facts}  {method}{capture.url}{note}"


def _short(timestamp: str) -> str:
    return timestamp[:19].replace("T", " ")


def _list_runs(archive: "Archive", as_json: bool) -> None:
    from warcsieve.archive.queries.listing import run_totals

    totals = run_totals(archive)
    for run in archive.runs():
        captures, size = totals.get(run.id, (0, 0))
        if as_json:
            job = run.job and json.loads(run.job)
            output.emit_json({**asdict(run), "job": job, "captures": captures, "size": size})
            continue
        seeds = " ".join(run.seeds[:3]) + (" ..." if len(run.seeds) > 3 else "")
        what = f"{run.id:>3}  {_short(run.started_at)}  {run.kind:<6}  {run.state:<11}"
        output.show(f"{what}  {counted(captures, 'capture')}, {human_size(size)}  {seeds}".rstrip())
