import click

from warcsieve.cli import output
from warcsieve.cli.options import job_command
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
    """Show an archive in the dashboard, until Ctrl-C.

    It shows the traffic with its verdicts, edits the rules, searches, compares runs and exports.
    Another warcsieve may be writing to the archive meanwhile.
    """
    from warcsieve.archive import Archive
    from warcsieve.jobs import loop
    from warcsieve.jobs.sites import judging

    Archive.open(source.load().archive).close()
    loop.run(_serve(judging(source), open_it))


async def _serve(source: JobSource, open_it: bool) -> None:
    import asyncio
    import threading

    from warcsieve.dashboard.server import serving
    from warcsieve.jobs.core import stopped_by_signals
    from warcsieve.jobs.own_ports import listen

    job, stop = source.load(), asyncio.Event()
    with stopped_by_signals(stop), listen(job.display.ui_port) as listener:
        async with serving(listener, source) as access:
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
