"""`warcsieve label`"""

import logging
from typing import TYPE_CHECKING

import click

from warcsieve.cli import output
from warcsieve.cli.arguments import host_argument, text_argument, url_argument
from warcsieve.cli.options import job_command
from warcsieve.errors import JobFailed, UsageError
from warcsieve.logs import NOTICE
from warcsieve.policy.job import Job
from warcsieve.settings import JobSource

if TYPE_CHECKING:
    from warcsieve.archive.labels import Label

log = logging.getLogger(__name__)

_EXAMPLES = """
    warcsieve label set https://www.example.com/old/ skip=true
    warcsieve label set --host ads.example.com kind=ads skip=true
    warcsieve label ls
    warcsieve label rm --host ads.example.com skip
"""


@job_command("label", examples=_EXAMPLES)
@click.argument("action", type=click.Choice(["set", "ls", "rm"]))
@click.argument("words", nargs=-1, metavar="[URL] [KEY=VALUE]...")
@click.option("--host", metavar="HOST", help="The labels of a host, instead of a URL's.")
def command(source: JobSource, action: str, words: tuple[str, ...], host: str | None) -> None:
    """Set, list and remove the labels that the url_labels and host_labels filters read.

    \b
    set URL KEY=VALUE...   adds labels or changes them, also during a crawl
    ls [URL] [KEY]...      lists them
    rm URL [KEY]...        removes those keys, or all
    """
    job = source.load()
    scope = subject = None
    if host is not None:
        scope, subject = "host", host_argument(host)
    elif words and not _is_pair(words[0]):
        scope, subject, words = "url", url_argument(words[0]), words[1:]
    elif action != "ls":
        raise UsageError(f"label {action} needs a URL or --host HOST")
    pairs = [text_argument(word) for word in words]
    if scope and subject and action == "set":
        _set(job, scope, subject, pairs)
    else:
        _list(job, scope, subject, pairs, remove=action == "rm")


def _is_pair(word: str) -> bool:
    key, equals, _ = word.partition("=")
    return bool(equals) and not {"/", "?"} & set(key)


def _set(job: Job, scope: str, subject: str, pairs: list[str]) -> None:
    from warcsieve.archive import Archive, labels, opening

    values = {}
    for pair in pairs or [""]:
        key, equals, value = pair.partition("=")
        if not (key.strip() and equals):
            raise UsageError(f"expected a label such as skip=true, not {pair!r}")
        values[key.strip()] = value.strip()
    # Labels steer a crawl, so they may come before the first one.
    if not opening.exists(job.archive):
        opening.create(job.archive)
        log.log(NOTICE, "Started a new archive at %s", job.archive)
    with Archive.open(job.archive) as archive:
        labels.set_labels(archive, scope, subject, values)
    for key, value in values.items():
        _report(job, labels.Label(scope, subject, key, value), "Set")


def _list(job: Job, scope: str | None, subject: str | None, keys: list[str], remove: bool) -> None:
    from warcsieve.archive import Archive, labels

    with Archive.open(job.archive) as archive:
        found = [
            label
            for label in labels.list_labels(archive, scope, subject)
            if not keys or label.key in keys or f"{label.key}={label.value}" in keys
        ]
        if remove and not found:
            raise JobFailed(f"{subject} has no label {' or '.join(keys)}".rstrip())
        if remove:
            labels.remove_labels(archive, found)
    for label in found:
        _report(job, label, "Removed" if remove else None)


def _report(job: Job, label: "Label", deed: str | None) -> None:
    if job.display.json:
        output.emit_json(label._asdict())
    elif deed:
        output.say(f"{deed} {label.key}={label.value} for {label.subject}")
    else:
        output.show(f"{label.scope:<4}  {label.subject}  {label.key}={label.value}")
