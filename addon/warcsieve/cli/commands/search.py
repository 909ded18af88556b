import logging

import click

from warcsieve.cli import output
from warcsieve.cli.options import job_command
from warcsieve.errors import UsageError
from warcsieve.logs import NOTICE
from warcsieve.settings import JobSource

_log = logging.getLogger(__name__)


@job_command(
    "search",
    examples=[
        "warcsieve search annual report",
        """warcsieve search '"annual report"' 2025""",
        "warcsieve search -a site/_archive --history --json café",
        "warcsieve search -- --dry-run",
    ],
)
@click.argument("words", nargs=-1, required=True, metavar="WORDS...")
@click.option(
    "-n", "--limit", type=click.IntRange(1), default=20, metavar="N", show_default=True,
    help="Show at most N pages.",
)  # fmt: skip
@click.option("--history", is_flag=True, help="Search the earlier versions of pages too.")
def command(source: JobSource, words: tuple[str, ...], limit: int, history: bool) -> None:
    """Find the captured pages that have all of the words, best first.

    Titles, text, PDFs and URLs are searched. Case and accents are ignored, and words in quotes
    must stand side by side. The first search builds an index; later ones add only what is new.
    """
    from warcsieve.archive import Archive
    from warcsieve.search import search

    job = source.load()
    if not (typed := " ".join(words).strip()):
        raise UsageError("expected words to search for")
    with Archive.open(job.archive) as archive, output.progress_bar("Indexing") as progress:
        quoted = " ".join(map(_requoted, words))
        hits = search(archive, quoted, limit + 1, progress, history=history)
        # A script that passes all its words as one argument does not mean a phrase.
        if not hits and quoted.strip() != typed:
            hits = search(archive, typed, limit + 1, progress, history=history)
            if hits:
                _log.log(NOTICE, "No page has that phrase. These have its words.")
    for hit in hits[:limit]:
        if job.display.json:
            output.emit_json(hit.as_json())
            continue
        output.show(hit.title or hit.readable_url)
        output.show(f"  {hit.readable_url}  {hit.captured_at[:16].replace('T', ' ')}")
        if hit.snippet:
            output.show(f"  {hit.snippet}")
        output.show()
    if len(hits) > limit:
        _log.log(NOTICE, "More pages match; --limit shows more than %d.", limit)
    elif not hits and not job.display.json:
        _log.log(NOTICE, "No page has all of these words%s.", ", as quoted" * ('"' in typed))


def _requoted(argument: str) -> str:
    """An argument with a space was typed in quotes, which the shell took away."""
    return f'"{argument}"' if len(argument.split()) > 1 and '"' not in argument else argument
