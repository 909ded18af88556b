"""warcsieve demo"""

import os
import shlex
from pathlib import Path

import click

from warcsieve.cli import output
from warcsieve.cli.crawling import run_mirror
from warcsieve.cli.options import examples_text
from warcsieve.demo import RULES, served_site
from warcsieve.settings import JobSource


@click.command("demo", epilog=examples_text(["warcsieve demo", "warcsieve demo -o trial"]))
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(path_type=Path),
    default="warcsieve-demo",
    show_default=True,
    metavar="DIR",
    help="Where the mirror goes.",
)
def command(folder: Path) -> None:
    """Serve a small bundled site on loopback, and mirror it with a few rules."""
    program = shlex.quote(_program())
    rules, archive = " ".join(RULES), folder / "_archive"
    with served_site(_earlier_port(folder)) as url:
        output.say(f"A small site is being served at {url}. Mirroring it, as this would:")
        output.say()
        output.say(f"  {program} mirror {url} -o {shlex.quote(str(folder))} --rules '{rules}'")
        output.say()
        settings = {"seeds": url, "rules": rules, "output": folder, "delay": 0}
        run_mirror(JobSource(settings, default_job_file=False))
    in_archive = f"-a {shlex.quote(str(archive))}"
    output.say()
    output.say("The server has stopped, and the copy works without it. Next, try:")
    output.say()
    output.say(f"  {program} why {url}media/tour.mp4 {in_archive}")
    output.say(f"  {program} what-if {in_archive} --rules '{rules} -*/docs/*'")
    output.say(f"  {program} ui {in_archive}")


def _program() -> str:
    """What to type: a checkout's environment is not on PATH, but its script can be named."""
    return os.environ.get("WARCSIEVE_PROGRAM", "warcsieve")


def _earlier_port(folder: Path) -> int:
    """A second demo updates the first, in place of adding a site on another port."""
    ports = (path.name.rpartition("_")[2] for path in folder.glob("127.0.0.1_*"))
    return next((int(port) for port in ports if port.isdecimal()), 0)
