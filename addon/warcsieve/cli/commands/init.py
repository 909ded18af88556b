import shlex
import shutil
import sys
from pathlib import Path

import click

from warcsieve.cli import output
from warcsieve.cli.options import examples_text
from warcsieve.errors import UsageError
from warcsieve.settings.source import DEFAULT_JOB_FILE

_SCRIPT = """\
from warcsieve.session.mitmdump import Warcsieve
addons = [Warcsieve()]
"""

_JOB_FILE = """\
# The job file. Every warcsieve command that runs in this folder reads it, and so does
# `mitmdump -s addon`. Any command-line option can be a key; `warcsieve schema` lists them.

archive: archive

# With seeds, mitmdump crawls them and exits. Without, it stays up as a recording proxy.
# seeds: [https://www.example.com/docs/]

# Ready-made rules, which come before those below.
# preset: [no-video, no-trackers]

# Scan rules, in quotes. The last one that matches wins. Saving takes effect at once.
# rules:
#   - "-*.zip"
#   - "-*.gif*[>100]"
#   - "-mime:video/*"

# filters:
#   - kind: budget
#     params: {by: host, limit: 1000}
"""


@click.command("init", epilog=examples_text(["warcsieve init my-archive"]))
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(path_type=Path))
def command(folder: Path) -> None:
    """Write a job file, and the script that `mitmdump -s addon` runs.

    A file that is already there is kept.
    """
    script, job_file = folder / "addon", folder / DEFAULT_JOB_FILE
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    if script.exists() and not (script.is_file() and b"warcsieve" in script.read_bytes()):
        raise UsageError(f"{script} is in the way of the script of that name; use another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in ((job_file, _JOB_FILE), (script, _SCRIPT)):
        if path.exists():
            output.say(f"Kept {path}")
        else:
            path.write_text(text)
            output.say(f"Wrote {path}")
    output.say(f"Next: cd {shlex.quote(str(folder))} && {_mitmdump()} -s addon")


def _mitmdump() -> str:
    """The script imports warcsieve, so it needs the mitmdump that was installed along with it."""
    ours = Path(sys.executable).with_name("mitmdump")
    found = shutil.which("mitmdump")
    return (
        "mitmdump"
        if not ours.exists() or (found and ours.samefile(found))
        else shlex.quote(str(ours))
    )
