import click

from warcsieve.cli import output
from warcsieve.cli.options import job_command
from warcsieve.policy.job import Job
from warcsieve.settings import JobSource


@job_command(
    "ui",
    groups=("policy", "scope"),
    examples=["warcsieve ui --open", "warcsieve ui -a site/_archive -c job.yaml -p 8090"],
)
@click.option(
    "-p", "--port", "--ui-port", "ui_port", metavar="PORT", help="By default, a free one."
)
@click.option("--open", "open_it", is_flag=True, help="Open it in your browser.")
def command(source: JobSource, open_it: bool) -> None:
    """Do the whole job in your browser, until Ctrl-C.

    The dashboard starts, pauses and updates mirrors, edits their rules, and shows their pages and
    changes. It opens on the archive, if there is one, and otherwise on the list of your mirrors.
    The jobs that it starts go on without it.
    """
    from warcsieve.archive import Archive, opening
    from warcsieve.jobs import loop

    job, own = source.load(), None
    if "archive" in source.given or opening.exists(job.archive):
        Archive.open(job.archive).close()
        own = source
    loop.run(_serve(job, own, open_it))


async def _serve(job: Job, source: JobSource | None, open_it: bool) -> None:
    import asyncio
    import threading

    from warcsieve.dashboard.server import serving
    from warcsieve.jobs.core import stopped_by_signals
    from warcsieve.jobs.own_ports import listen

    stop = asyncio.Event()
    with stopped_by_signals(stop), listen(job.display.ui_port) as listener:
        async with serving(listener, source) as api:
            (access := api.access).announce()
            if job.display.json:
                output.emit_json({"url": access.url}, flush=True)
            if open_it:
                # Some browsers do not return until their window is closed.
                url = access.single_use_url()
                threading.Thread(target=_open, args=(url,), daemon=True).start()
            await stop.wait()


def _open(url: str) -> None:
    import logging
    import webbrowser

    if not webbrowser.open(url):
        logging.getLogger(__name__).warning("found no browser to start; open the address yourself")
