"""`warcsieve reindex`"""

from warcsieve.cli import output
from warcsieve.cli.options import job_command
from warcsieve.errors import JobFailed
from warcsieve.settings import JobSource
from warcsieve.text import counted


@job_command("reindex", examples=["warcsieve reindex", "warcsieve reindex -a site/_archive"])
def command(source: JobSource) -> None:
    """Rebuild the index from the WARC files, also when it is gone or corrupt.

    Labels and verdicts are kept as far as the old index can be read.
    """
    from warcsieve.archive.upkeep.reindexing import DAMAGED_INDEX, reindex

    job = source.load()
    report = reindex(job.archive)
    if job.display.json:
        output.emit_json(report.as_json())
    else:
        for problem in report.problems:
            output.show(str(problem))
        captures, files = counted(report.captures, "capture"), counted(report.files, "WARC file")
        labels, verdicts = counted(report.labels, "label"), counted(report.verdicts, "verdict")
        output.say(f"Indexed {captures} from {files}. Kept {labels} and {verdicts}.")
        if report.old_index == "damaged":
            output.say(f"The old index was damaged. It is now {job.archive / DAMAGED_INDEX}.")
    if report.problems:
        problems = counted(len(report.problems), "problem")
        raise JobFailed(f"found {problems}; the new index holds everything else")
