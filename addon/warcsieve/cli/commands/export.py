"""`warcsieve export`: an archive, or other tools' WARC files, as a folder or as one file."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import click

from warcsieve.cli import output
from warcsieve.cli.options import job_command
from warcsieve.config import JobSource
from warcsieve.errors import UsageError

_FORMATS_BY_SUFFIX = {".mht": "mhtml", ".mhtml": "mhtml", ".wacz": "wacz", ".cdxj": "cdxj"}


@job_command(
    "export",
    groups=("policy", "export"),
    examples=[
        "warcsieve export -o site",
        "warcsieve export crawl.warc.gz -o site",
        "warcsieve export -o docs --at 2026-03 --rules '-* +www.example.com/docs/*'",
        "warcsieve export -o page.mht --format mhtml --url https://www.example.com/",
        "warcsieve export -o site.wacz --format wacz",
    ],
)
@click.argument("files", nargs=-1, metavar="[WARC]...", type=click.Path(path_type=Path))
def command(source: JobSource, files: tuple[Path, ...]) -> None:
    """Write the archive as a folder that opens in any browser, or as one file.

    Given WARC, ARC or WACZ files, it exports those instead. It never uses the network.
    """
    from dataclasses import replace

    from warcsieve.archive import Archive
    from warcsieve.export import check_output, export_archive

    job = source.load()
    if job.output is None:
        raise UsageError("expected -o PATH: the folder or file to write")
    if "format" not in source.given and not job.output.is_dir():
        job = replace(job, format=_FORMATS_BY_SUFFIX.get(job.output.suffix.lower(), job.format))
    target = Path(job.output or "")
    check_output(target, job.format)
    if files and job.format == "cdxj":
        raise UsageError("a CDXJ index points into an archive: `warcsieve import` the files first")
    imported = None
    with contextlib.ExitStack() as stack:
        path = job.archive
        if files:
            from warcsieve.cli.importing import import_with_progress

            path = stack.enter_context(_temporary_archive(target))
            imported = import_with_progress(replace(job, rules=(), filters=()), path, files)
        elif "archive" not in source.given and not path.exists():
            path = next(filter(Path.is_dir, (target / "_archive", Path("_archive"))), path)
        archive = stack.enter_context(Archive.open(path))
        progress = stack.enter_context(output.progress_bar("Exporting"))
        report = export_archive(archive, target, job, progress)
    if job.json:
        output.emit_json(report.as_json() | ({"import": imported.as_json()} if imported else {}))
    else:
        for line in report.lines():
            output.say(line)
    if imported and imported.damage:
        for damage in imported.damage:
            output.complain(str(damage))
        raise click.exceptions.Exit(1)


@contextlib.contextmanager
def _temporary_archive(target: Path) -> Iterator[Path]:
    """Beside the output, since the system's temporary folder is often small, or in memory."""
    import os
    import tempfile

    nearest = next(filter(Path.is_dir, (target, *target.absolute().parents)))
    beside = nearest if os.access(nearest, os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix=".warcsieve-import-", dir=beside) as folder:
        yield Path(folder, "archive")
