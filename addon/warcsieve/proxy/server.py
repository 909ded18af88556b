"""mitmproxy inside our own process and event loop, with no addon that the job does not need."""

import contextlib
import logging
import tempfile
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path

from mitmproxy import master, options
from mitmproxy.addons import next_layer, proxyserver, tlsconfig

from warcsieve.capture import Tickets
from warcsieve.policy.job import Job
from warcsieve.proxy import internals
from warcsieve.proxy.certificates import Authority, authority_in
from warcsieve.proxy.options import REQUIRED_OPTIONS
from warcsieve.proxy.origins import upstream_mode
from warcsieve.proxy.sieve import Sieve

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class RunningProxy:
    host: str
    port: int
    ca_certificate: Path
    spki: str
    tickets: Tickets

    @classmethod
    def of(cls, sieve: Sieve, address: tuple[str, int], ca: Authority) -> "RunningProxy":
        tickets = sieve.recording.tickets if sieve.recording else Tickets()
        return cls(*address, ca.certificate, ca.spki, tickets)

    @property
    def reachable_host(self) -> str:
        """Where a client on this machine finds it, also if it listens on all interfaces."""
        return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)

    @property
    def authority(self) -> str:
        return _authority(self.host, self.port)

    @property
    def url(self) -> str:
        return f"http://{_authority(self.reachable_host, self.port)}"


def _authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@contextlib.asynccontextmanager
async def serving(
    sieve: Sieve, job: Job, host: str, port: int, ca_dir: Path | None
) -> AsyncIterator[RunningProxy]:
    """With no `ca_dir`, the CA lasts for this run only."""
    internals.install()
    with tempfile.TemporaryDirectory(prefix="warcsieve-") as scratch, _logging_as_ours():
        ca_dir = ca_dir or Path(scratch)
        ca = authority_in(ca_dir)
        settings = options.Options(confdir=str(ca_dir), listen_host=host, listen_port=port)
        mitm = master.Master(settings)
        try:
            mitm.addons.add(
                proxyserver.Proxyserver(), next_layer.NextLayer(), tlsconfig.TlsConfig(), sieve
            )
            settings.update(
                mode=[upstream_mode(job) or "regular"],
                http2=job.proxy.http2,
                **REQUIRED_OPTIONS,
            )
            await mitm.running()
            try:
                await internals.listen()
                yield RunningProxy.of(sieve, internals.listening_at()[0], ca)
            finally:
                await shut_down(sieve)
        finally:
            await mitm.done()


async def shut_down(sieve: Sieve) -> None:
    """No client is left with a transfer that looks whole, and no whole one goes unstored."""
    await internals.stop_listening()
    if sieve.recording:
        sieve.recording.stop()
    await internals.drop_connections()
    if sieve.recording:
        await sieve.recording.stored()


class _Relay(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = logging.ERROR if record.levelno >= logging.ERROR else logging.INFO
        log.log(level, "%s", record.getMessage(), exc_info=record.exc_info)


@contextlib.contextmanager
def _logging_as_ours() -> Iterator[None]:
    """mitmproxy's messages quote the web, so they take the way that makes text safe to print."""
    theirs, relay = logging.getLogger("mitmproxy"), _Relay(logging.WARNING)
    theirs.addHandler(relay)
    theirs.propagate = False
    try:
        yield
    finally:
        theirs.removeHandler(relay)
        theirs.propagate = True
