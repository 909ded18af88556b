"""Record one incompressible file of 200 MB through the proxy."""

import hashlib
import http.client
import random
import shutil
from collections import defaultdict
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks import checks, nginx, proxies
from benchmarks.measuring import Usage, median_of
from benchmarks.report import MB, Failed, Target, at_most, print_table
from benchmarks.servers import HOST

RUNS = 3
_NAME = "noise.bin"


def run(work: Path, runs: int) -> list[Target]:
    return compare(200, work, runs)


def compare(megabytes: int, work: Path, runs: int) -> list[Target]:
    proxies.print_versions(work)
    digest, folder = _write_noise(work / _NAME, megabytes), work / "proxy"
    usages: dict[str, list[Usage]] = defaultdict(list)
    with nginx.serve(work, work) as origin:
        for _ in range(runs):
            for proxy in proxies.installed():
                received, usage = proxy.run(origin, folder, partial(_fetch, origin))
                if received != digest:
                    raise Failed(f"{proxy.name} did not deliver the file")
                if proxy.records and (f"/{_NAME}", digest) not in checks.records_in(folder):
                    raise Failed(f"{proxy.name} did not record the file")
                usages[proxy.name].append(usage)
                shutil.rmtree(folder)
    medians = {name: median_of(usages[name]) for name in usages}
    print_table(
        ["Proxy", "CPU", "Time to download", "Memory"],
        (
            [name, f"{cpu:.2f} s", f"{seconds:.2f} s", f"{memory / MB:.0f} MB"]
            for name, (seconds, cpu, memory) in medians.items()
        ),
    )
    if "warcprox" not in medians:
        return []
    share = 100 * medians["warcsieve"].cpu / medians["warcprox"].cpu
    return [at_most("the share of warcprox's CPU time", share, 100 / 3, "%")]


def _write_noise(path: Path, megabytes: int) -> str:
    chance, digest = random.Random(1), hashlib.sha1()
    with path.open("wb") as file:
        for _ in range(megabytes):
            file.write(noise := chance.randbytes(MB))
            digest.update(noise)
    return digest.hexdigest()


def _fetch(origin: nginx.Origin, port: int) -> str:
    with closing(http.client.HTTPConnection(HOST, port, timeout=120)) as connection:
        connection.request("GET", f"{origin.url}/{_NAME}")
        return hashlib.file_digest(connection.getresponse(), "sha1").hexdigest()
