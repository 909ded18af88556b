"""`warcsieve cat`"""

import logging
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

from warcsieve import limits
from warcsieve.cli import output
from warcsieve.cli.arguments import moment_argument, text_argument, url_guesses
from warcsieve.cli.options import job_command
from warcsieve.errors import JobFailed
from warcsieve.http.messages import header_text
from warcsieve.logs import NOTICE
from warcsieve.settings import JobSource
from warcsieve.text import printable

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture

log = logging.getLogger(__name__)

_EXAMPLES = """
    warcsieve cat https://www.example.com/
    warcsieve cat https://www.example.com/logo.png > logo.png
    warcsieve cat https://www.example.com/ --at 2026-03 --headers
"""


@job_command("cat", examples=_EXAMPLES)
@click.argument("url")
@click.option("--at", metavar="DATE", help="The last capture up to and including this date (UTC).")
@click.option("--method", default="GET", metavar="METHOD", help="For instance POST.")
@click.option("--follow", "-L", is_flag=True, help="Follow redirects within the archive.")
@click.option("--headers", is_flag=True, help="Print the status and headers instead of the body.")
@click.option("--raw", is_flag=True, help="Leave the body in its Content-Encoding.")
def command(
    source: JobSource, url: str, at: str | None, method: str, follow: bool, headers: bool, raw: bool
) -> None:
    """Print the decoded body of the latest capture of URL."""
    from warcsieve.archive import Archive

    job = source.load()
    guesses, until = url_guesses(url), moment_argument("--at", at, end=True)
    with Archive.open(job.archive) as archive:
        capture = _find(archive, guesses, text_argument(method).upper(), until)
        for _ in range(limits.REDIRECTS if follow else 0):
            if capture.location:
                capture = _find(archive, [capture.location.partition("#")[0]], "GET", until)
        _tell_of_stand_in(archive, capture, until)
        if job.display.json or headers:
            _show_head(archive, capture, job.display.json)
            return
        if capture.location:
            hint = "" if follow else "; --follow goes there"
            log.log(NOTICE, "%s redirects to %s%s", capture.url, capture.location, hint)
        if capture.truncated:
            log.warning("the capture of %s is cut short", capture.url)
        _write(_body(archive, capture, until, raw), capture.charset)


def _find(archive: "Archive", guesses: list[str], method: str, until: str | None) -> "Capture":
    for url in guesses:
        if capture := archive.latest(url, method, until):
            return capture
    reasons = (f"{url} {reason}" for url in guesses if (reason := _why_not(archive, url, method)))
    raise JobFailed(next(reasons, f"{guesses[0]} is not in the archive"))


def _tell_of_stand_in(archive: "Archive", shown: "Capture", until: str | None) -> None:
    from warcsieve.archive.stand_ins.table import kind_of

    last = archive.last_answer(shown.url, until) if shown.method == "GET" else None
    if last and (kind := kind_of(archive.db, last)):
        text = "this is the copy of %s; on %s the site gave %s"
        log.log(NOTICE, text, shown.captured_at[:10], last.captured_at[:10], kind.description)


def _why_not(archive: "Archive", url: str, method: str) -> str | None:
    held = [capture for capture in archive.captures(url) if capture.status != 304]
    if later := next((capture for capture in held if capture.method == method), None):
        return f"was first captured at {later.captured_at}"
    if held:
        return f"was not captured with {method}; try --method {held[-1].method}"
    for verdict in list(archive.verdicts(url))[-1:]:
        if verdict.verdict == "refuse":
            return f"was refused: {verdict.rule or verdict.reason}"
        if verdict.verdict == "fail":
            return f"could not be fetched: {verdict.reason}"
    return None


def _show_head(archive: "Archive", capture: "Capture", as_json: bool) -> None:
    response = archive.response(capture)
    fields = [(header_text(name), header_text(value)) for name, value in response.headers]
    if as_json:
        output.emit_json({**capture.as_json(), "headers": fields})
        return
    output.show(f"{response.protocol} {response.status} {header_text(response.reason)}")
    for name, value in fields:
        output.show(f"{name}: {value}")


def _body(archive: "Archive", capture: "Capture", until: str | None, raw: bool) -> Iterator[bytes]:
    from warcsieve.media import decode_chunks

    whole = archive.whole(capture, until)
    if not whole.complete:
        first, last = whole.missing[0]
        lacking = f"{first} to {'the end' if last is None else last}"
        raise JobFailed(f"only parts of {capture.url} are held: it lacks bytes {lacking}")
    return whole.chunks() if raw else decode_chunks(whole.chunks(), capture.content_encoding)


def _write(chunks: Iterable[bytes], charset: str | None) -> None:
    """A pipe or file gets the exact bytes. A terminal gets text that cannot steer it."""
    if not sys.stdout.isatty():
        sys.stdout.buffer.writelines(chunks)
        return
    from warcsieve.media import encoding_named, to_text_pieces

    for text in to_text_pieces(chunks, encoding_named(charset) or "utf-8"):
        lines = text.replace("\r\n", "\n").split("\n")
        sys.stdout.write("\n".join(printable(line.expandtabs()) for line in lines))
