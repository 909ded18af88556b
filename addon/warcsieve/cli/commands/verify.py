"""`warcsieve verify`"""

from warcsieve.cli import output
from warcsieve.cli.options import job_command
from warcsieve.errors import JobFailed
from warcsieve.settings import JobSource
from warcsieve.text import counted


@job_command("verify", examples=["warcsieve verify", "warcsieve verify -a site/_archive --json"])
def command(source: JobSource) -> None:
    """Check every checksum, digest, offset and revisit, and name what is damaged."""
    from warcsieve.archive import Archive
    from warcsieve.archive.upkeep.verification import verify

    job = source.load()
    with Archive.open(job.archive) as archive, output.progress_bar("Verifying") as progress:
        report = verify(archive, progress)
    if job.display.json:
        output.emit_json(report.as_json())
    else:
        for problem in report.problems:
            output.show(str(problem))
        for file in report.unchecked:
            output.say(f"Only the records were checked in {file}")
    if report.problems:
        raise JobFailed(
            f"found {counted(len(report.problems), 'problem')} in {job.archive}; restore the files "
            "from a copy, or run `warcsieve reindex` to go on with what is sound"
        )
    if not job.display.json:
        captures, records = counted(report.captures, "capture"), counted(report.records, "record")
        output.say(f"No damage: {captures} in {records}, {counted(report.files, 'WARC file')}.")
        if report.checksums:
            output.say(f"The stored SHA-256 is right for {counted(report.checksums, 'file')}.")
