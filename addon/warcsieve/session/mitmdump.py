"""warcsieve as a mitmdump addon: a recording proxy, a crawl of the job's seeds, or a replay."""

import asyncio
import contextlib
from collections.abc import Iterator
from pathlib import Path

from warcsieve import dashboard, values
from warcsieve.cli import output
from warcsieve.cli.main import INTERRUPTED
from warcsieve.cli.proxy_reports import announce, report_recording, report_replay
from warcsieve.errors import JobFailed, UsageError, WarcsieveError
from warcsieve.jobs.core import Watcher, open_session
from warcsieve.jobs.kept_cookies import kept_cookies
from warcsieve.jobs.proxying import recording_sieve
from warcsieve.jobs.sites import sites_to_crawl
from warcsieve.jobs.traffic_log import log_outcome
from warcsieve.policy.job import Job
from warcsieve.proxy.hosting import Host, Script, ScriptOption
from warcsieve.settings import JobSource
from warcsieve.settings.table import SETTINGS

_GROUPS_OF_OTHER_COMMANDS = ("output", "export", "open", "chromium", "check")
_KEYS_OF_OTHER_COMMANDS = ("filters", "labels", "browser", "tabs", "settle")


class Warcsieve(Script):
    def __init__(self) -> None:
        options = [
            ScriptOption("job", "warcsieve: the job file; warcsieve.yaml by default."),
            ScriptOption("replay", "warcsieve: answer from the archive instead of recording."),
        ]
        options += [
            ScriptOption(setting.key, f"warcsieve: {setting.help}", setting.many)
            for setting in SETTINGS.values()
            if setting.group not in _GROUPS_OF_OTHER_COMMANDS
            and setting.key not in _KEYS_OF_OTHER_COMMANDS
        ]
        super().__init__(options, _main)


async def _main(host: Host) -> int:
    output.set_up()
    try:
        given = host.given()
        replaying = _is_on("replay", given.pop("replay", "false"))
        job_file = given.pop("job", None)
        source = JobSource(given, Path(str(job_file)).expanduser() if job_file else None)
        job = source.load()
        output.set_up(job.display.quiet, job.display.verbose)
        host.check_address(job, crawling=bool(job.seeds) and not replaying)
        work = _replay if replaying else _crawl if job.seeds else _record
        with dashboard.watchers(job) as watchers:
            return await work(host, source, job, watchers)
    except WarcsieveError as error:
        output.complain(str(error))
        return error.exit_status
    except OSError as error:
        output.complain(str(error))
        return 1


async def _record(host: Host, source: JobSource, job: Job, watchers: list[Watcher]) -> int:
    async with open_session(
        source, "proxy", crawling=False, signals=False, watchers=watchers
    ) as session:
        session.recorder.observe(log_outcome)
        async with host.serving(recording_sieve(session), job) as proxy:
            with _stopping_with(host, session.stop):
                announce(job, "recording to", proxy, steps=host.is_http_proxy)
                await session.stop.wait()
    report_recording(job, session.recorder.tally)
    return 0


async def _replay(host: Host, source: JobSource, job: Job, watchers: list[Watcher]) -> int:
    from warcsieve.jobs.replaying import open_replay

    async with (
        open_replay(source, signals=False, watchers=watchers) as replay,
        host.serving(replay.sieve, job) as proxy,
    ):
        with _stopping_with(host, replay.stop):
            announce(job, "replaying", proxy, steps=host.is_http_proxy)
            await replay.stop.wait()
    report_replay(job, replay.tally)
    return 0


async def _crawl(host: Host, source: JobSource, job: Job, watchers: list[Watcher]) -> int:
    from warcsieve.cli.progress import watch_crawl
    from warcsieve.cli.summary import say_summary
    from warcsieve.jobs.crawling import crawl_with, prepare_crawl, proxied_fetcher

    if job.browsing.browser:
        raise UsageError("browser does not work under mitmdump; use `warcsieve crawl --browser`")
    if job.network.cluster:
        raise UsageError("cluster does not work under mitmdump; use `warcsieve crawl --cluster`")
    source.overrides["browser"] = False  # Whatever is remembered.
    problems = []
    for site in sites_to_crawl(source):
        cookies = prepare_crawl(site)
        showing = [*watchers, watch_crawl]
        async with (
            open_session(
                site, "crawl", True, resume=True, signals=False, watchers=showing
            ) as session,
            kept_cookies(session, cookies),
            host.serving(recording_sieve(session, crawling=True), session.job) as proxy,
            proxied_fetcher(
                session,
                proxy.reachable_host,
                proxy.port,
                proxy.ca_certificate,
                proxy.tickets,
                job.proxy.proxy_auth,
            ) as fetcher,
        ):
            with _stopping_with(host, session.stop):
                summary = await crawl_with(session, fetcher, cookies)
        if job.display.json:
            output.emit_json(summary.as_json())
        else:
            say_summary(summary)
        if summary.stopped_by == "signal":
            return INTERRUPTED
        problems += [summary.problem] if summary.problem else []
    if problems:
        raise JobFailed("; ".join(problems))
    return 0


@contextlib.contextmanager
def _stopping_with(host: Host, stop: asyncio.Event) -> Iterator[None]:
    waiting = asyncio.create_task(host.stopping.wait())
    waiting.add_done_callback(lambda _: stop.set())
    try:
        yield
    finally:
        waiting.cancel()


def _is_on(name: str, value: object) -> bool:
    try:
        return bool(values.read(value, bool))
    except ValueError as error:
        raise UsageError(f"{name}: {error}") from None
