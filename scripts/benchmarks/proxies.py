"""Each proxy's command line, and a run of one from its first connection to its exit."""

import os
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks import programs
from benchmarks.measuring import Usage, cpu_so_far, peak_memory, wait_for_cpu
from benchmarks.nginx import Origin
from benchmarks.servers import HOST, free_port, serving

# warcprox refuses loopback origins unless told otherwise. To fill in its warcinfo record and file
# names, it would also ask the network for the machine's address and name.
_WARCPROX = f"""
import socket, warcprox.main, warcprox.warc, warcprox.warcproxy
warcprox.warcproxy.WarcProxyHandler.allow_localhost = True
warcprox.warc.WarcRecordBuilder._local_address = lambda self: "{HOST}"
socket.getfqdn = lambda name="": "localhost"
warcprox.main.main()
"""


class Proxy(NamedTuple):
    name: str
    command: Callable[[str, Origin], list[str]]
    records: bool = True

    def run[T](self, origin: Origin, folder: Path, client: Callable[[int], T]) -> tuple[T, Usage]:
        """The CPU time leaves out start-up, and includes writing out what is left at the end."""
        folder.mkdir()
        port = free_port()
        command = self.command(str(port), origin)
        os.sync()
        with serving(command, port, folder) as process:
            start_up = _cpu_once_idle(process.pid)
            began = time.perf_counter()
            result = client(port)
            seconds = time.perf_counter() - began
            memory = peak_memory(process.pid)
            process.terminate()
            cpu = wait_for_cpu(process) - start_up
        if process.returncode not in (0, 128 + signal.SIGTERM):
            output = (folder / "output.log").read_text()
            raise programs.exit_failure([self.name], process.returncode, output)
        return result, Usage(seconds, cpu, memory)


def installed() -> list[Proxy]:
    return [proxy for proxy in _ALL if programs.find(proxy.name)]


def print_versions(folder: Path) -> None:
    programs.print_versions([proxy.name for proxy in _ALL], folder)


def _cpu_once_idle(pid: int) -> float:
    before = -1.0
    while (now := cpu_so_far(pid)) != before:
        before = now
        time.sleep(0.15)
    return now


def _warcsieve(port: str, origin: Origin) -> list[str]:
    trust = [f"--trust-ca={origin.certificate}"] if origin.tls_port else []
    return [programs.WARCSIEVE, "proxy", "-q", "-p", port, "--ca-dir=ca", *trust]


def _warcprox(port: str, origin: Origin) -> list[str]:
    python = Path(programs.require("warcprox")).with_name("python")
    return [str(python), "-c", _WARCPROX, "-q", "--gzip", "-b", HOST, "-p", port]


def _mitmdump(port: str, origin: Origin) -> list[str]:
    settings = ["confdir=ca", "stream_large_bodies=1m"]
    if origin.tls_port:
        settings.append(f"ssl_verify_upstream_trusted_ca={origin.certificate}")
    options = [f"--listen-host={HOST}", *(f"--set={setting}" for setting in settings)]
    return [programs.require("mitmdump"), "-q", "-p", port, *options]


_ALL = (
    Proxy("warcsieve", _warcsieve),
    Proxy("warcprox", _warcprox),
    Proxy("mitmdump", _mitmdump, records=False),
)
