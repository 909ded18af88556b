"""Living inside mitmdump, which owns the process, the options and the listening sockets."""

from __future__ import annotations

import asyncio
import contextlib
import difflib
import logging
import re
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from mitmproxy import addonmanager, connection, ctx, http
from mitmproxy.proxy.mode_specs import ProxyMode

from warcsieve.errors import JobFailed, UsageError
from warcsieve.policy.job import Job
from warcsieve.proxy import access, internals, pages
from warcsieve.proxy.certificates import authority_in
from warcsieve.proxy.options import HTTP_PROXY_MODES, REQUIRED_OPTIONS, refuse_unfit_options
from warcsieve.proxy.origins import tls_policy, upstream_mode
from warcsieve.proxy.server import RunningProxy, shut_down
from warcsieve.proxy.sieve import Sieve

log = logging.getLogger(__name__)

type Main = Callable[[Host], Coroutine[object, object, int]]

_REMEDY = "add --set proxy_auth=USER:PASSWORD, or --set open_proxy=true to let anyone use it"


class ScriptOption(NamedTuple):
    name: str
    help: str
    many: bool = False


class Script:
    """What a script lists as its addon. A reload of the script leaves the running job alone."""

    def __init__(self, options: Iterable[ScriptOption], main: Main) -> None:
        self._options = tuple(options)
        self._main = main

    def load(self, loader: addonmanager.Loader) -> None:
        if ctx.master.addons.get(Host.name) is None:
            # Last in the chain, so that it judges and records what other addons made of a flow.
            ctx.master.addons.add(Host(self._options, self._main))

    def running(self) -> None:
        ctx.master.addons.get(Host.name).start()


class Host:
    """Runs `main` while mitmdump runs, and ends mitmdump with its exit status."""

    name = "warcsieve_host"

    def __init__(self, options: Sequence[ScriptOption], main: Main) -> None:
        self.stopping = asyncio.Event()
        self.addons: list[Sieve] = []
        self._options = options
        self._own: list[ScriptOption] = []
        self._main = main
        self._task: asyncio.Task[int] | None = None
        self._ready = asyncio.Event()
        self._open_to_network = False

    def load(self, loader: addonmanager.Loader) -> None:
        self._own = [option for option in self._options if option.name not in ctx.options]
        for name, text, many in self._own:
            kind = Sequence[str] if many else str | None
            loader.add_option(name, kind, [] if many else None, text)  # type: ignore[arg-type]
        # Before any client can connect. A failure is reported when `serving` tries again.
        with contextlib.suppress(JobFailed):
            internals.install()
        if not any(_hosts("")):
            internals.cancel_pending_bind()

    def start(self) -> None:
        if self._task is None:
            self._task = asyncio.create_task(self._main(self))
            self._task.add_done_callback(lambda _: ctx.master.shutdown())

    async def done(self) -> None:
        self.stopping.set()
        if self._task and (status := await self._task):
            sys.exit(status)

    async def client_connected(self, client: connection.Client) -> None:
        await self._ready.wait()
        if client.transport_protocol != "tcp":
            client.error = "warcsieve does not record HTTP/3"
        elif not self._open_to_network and not access.is_loopback(client.peername[0]):
            client.error = "warcsieve is not open to the network"

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if not self.addons:
            flow.response = pages.problem(flow.request, 503, "warcsieve is not running")

    @property
    def is_http_proxy(self) -> bool:
        """Whether a browser is to be given its address as that of an HTTP proxy."""
        return ProxyMode.parse(ctx.options.mode[0]).type_name in HTTP_PROXY_MODES

    def given(self) -> dict[str, str | list[str]]:
        """The options that were set. mitmdump would ignore a misspelt one, so that is refused."""
        names = [option.name for option in self._own]
        for unknown in internals.unknown_options():
            if near := difflib.get_close_matches(unknown.replace("-", "_"), names, 1, 0.75):
                raise UsageError(f"unknown option {unknown!r}; did you mean {near[0]!r}?")
            log.warning("no addon has an option %r", unknown)
        given = {name: getattr(ctx.options, name) for name in names}
        if re.fullmatch(r"(?!@|ldaps?:)[^:]*:[^:]*", ctx.options.proxyauth or ""):
            given["proxy_auth"] = ctx.options.proxyauth  # A crawl must log in like any client.
        return {name: value for name, value in given.items() if value not in (None, [])}

    def check_address(self, job: Job, *, crawling: bool) -> None:
        """Refuses what would keep the proxy from doing its job, before anything is written."""
        own_login = bool(job.proxy.proxy_auth) and not _mitmproxy_asks_for_login()
        refuse_unfit_options(job, crawling=crawling, own_login=own_login)
        tls_policy(job).check_files()
        self._open_to_network = bool(
            job.proxy.proxy_auth or job.proxy.open_proxy or _mitmproxy_asks_for_login()
        )
        for host in _hosts(job.proxy.listen_host):
            access.require_safe_address(host, self._open_to_network, _REMEDY)
        if not internals.listening_at() and ctx.options.mode == ["regular"]:
            port = ctx.options.listen_port
            access.require_free_port(
                _hosts(job.proxy.listen_host)[0], job.proxy.port if port is None else port
            )

    @contextlib.asynccontextmanager
    async def serving(self, sieve: Sieve, job: Job) -> AsyncIterator[RunningProxy]:
        """mitmdump's own options win over the job's where both say something."""
        internals.install()
        if not job.display.verbose and not ctx.options.has_changed("termlog_verbosity"):
            logging.getLogger("mitmproxy.proxy.server").setLevel(logging.WARNING)  # Each connect.
        if job.proxy.proxy_auth and not _mitmproxy_asks_for_login():
            sieve.login = access.Login(job.proxy.proxy_auth)
        wanted: dict[str, object] = {"http2": job.proxy.http2, "flow_detail": 0}
        if job.proxy.ca_dir:
            authority_in(job.proxy.ca_dir)
            wanted["confdir"] = str(job.proxy.ca_dir)
        ctx.options.update(**_unless_set(wanted), **REQUIRED_OPTIONS)
        ca = authority_in(Path(ctx.options.confdir).expanduser())
        self.addons = [sieve]
        try:
            await _listen_as_the_job_says(job)
            self._ready.set()
            yield RunningProxy.of(sieve, internals.listening_at()[0], ca)
        finally:
            await shut_down(sieve)
            self.addons = []


def _mitmproxy_asks_for_login() -> bool:
    return ctx.options.proxyauth not in (None, "", "any")


def _hosts(default: str) -> list[str]:
    """Where each mode listens. A mode or --listen-host that names no address gets `default`."""
    modes = [ProxyMode.parse(mode) for mode in ctx.options.mode]
    return [mode.listen_host(ctx.options.listen_host or default) for mode in modes]


def _unless_set(wanted: dict[str, object]) -> dict[str, object]:
    return {
        name: value
        for name, value in wanted.items()
        if name in ctx.options and not ctx.options.has_changed(name)
    }


async def _listen_as_the_job_says(job: Job) -> None:
    wanted: dict[str, object] = {"listen_host": job.proxy.listen_host}
    if job.proxy.port != Job().proxy.port:
        wanted["listen_port"] = job.proxy.port
    if upstream := upstream_mode(job):
        wanted["mode"] = [upstream]
    if changes := _unless_set(wanted):
        await internals.stop_listening()
        ctx.options.update(**changes)
    await internals.listen()
