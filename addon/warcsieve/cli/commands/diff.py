"""`warcsieve diff`"""

import os
import sys
from typing import TYPE_CHECKING

import click

from warcsieve.cli import output
from warcsieve.cli.arguments import url_guesses
from warcsieve.cli.commands.changes import exit_by_outcome, exit_code_option
from warcsieve.cli.options import job_command
from warcsieve.settings import JobSource
from warcsieve.text import printable

if TYPE_CHECKING:
    from warcsieve.analysis.changes.versions import Diff
    from warcsieve.analysis.changes.words import Words
    from warcsieve.archive import Capture

_EXAMPLES = """
    warcsieve diff https://www.example.com/
    warcsieve diff https://www.example.com/ 1 3 --source
    warcsieve diff https://www.example.com/ 2026-03
"""
_BRACKETS = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
_COLOURS = {"removed": "red", "added": "green"}


@job_command("diff", ["compare"], examples=_EXAMPLES)
@click.argument("url")
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option("--source", "of_source", is_flag=True, help="Compare the source, ignoring nothing.")
@click.option(
    "--color", type=click.Choice(["auto", "always", "never"]), default="auto",
    help="Colour the words; auto does so on a terminal.",
)  # fmt: skip
@exit_code_option
def command(
    source: JobSource,
    url: str,
    old: str | None,
    new: str | None,
    of_source: bool,
    color: str,
    exit_code: bool,
) -> None:
    """Show the words, links and embedded files that changed at URL.

    OLD and NEW are numbers from `warcsieve ls --runs`, or dates. They default to the last capture
    and the one before it. [-This-] was removed, and {+this+} was added.
    """
    from warcsieve.analysis.changes.choosing import versions_to_compare
    from warcsieve.analysis.changes.versions import Comparer
    from warcsieve.archive import Archive
    from warcsieve.jobs.sites import judging

    guesses, job = url_guesses(url), judging(source).load()
    with Archive.open(job.archive) as archive:
        comparer = Comparer(archive, job)
        before, after, caveats = versions_to_compare(comparer, guesses, old, new)
        diff = comparer.diff(before, after, source=of_source)
    if job.display.json:
        output.emit_json({"url": after.url, **diff.as_json(), "caveats": caveats})
    else:
        output.say(f"--- {_version(before) if before else 'no earlier copy'}")
        output.say(f"+++ {_version(after)}")
        _show(diff, color == "always" or (color == "auto" and _takes_colour()))
        if not diff.differs and before != after:
            hint = "; --source shows the other bytes" if diff.bytes_differ else ""
            output.say(f"A reader sees no difference{hint}." if hint else "They are the same.")
        for caveat in caveats:
            output.show(caveat)
    if exit_code:
        exit_by_outcome(diff.differs, complete=not caveats)


def _version(capture: "Capture") -> str:
    return f"run {capture.run_id}, {capture.captured_at[:16].replace('T', ' ')}  {capture.url}"


def _takes_colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def _show(diff: "Diff", coloured: bool) -> None:
    for note in diff.notes:
        output.show(note)
    for passage in diff.passages:
        print("\n" + "".join(_marked(words, coloured) for words in passage).strip("\n"))
    for heading, urls in (("Links", diff.links), ("Embedded files", diff.files)):
        if any(urls):
            print(f"\n{heading}:")
        for sign, colour, group in (("-", "red", urls.removed), ("+", "green", urls.added)):
            for url in group:
                line = printable(f"{sign} {url}")
                print(click.style(line, fg=colour) if coloured else line)


def _marked(words: "Words", coloured: bool) -> str:
    lines = words.text.replace("\r\n", "\n").split("\n")
    text = "\n".join(printable(line.expandtabs(4)) for line in lines)
    marked = _BRACKETS[words.fate].format(text)
    if coloured and words.fate in _COLOURS:
        marked = click.style(marked, fg=_COLOURS[words.fate], bold=True)
    return marked
