"""Record 20 KB pages at distinct URLs through the proxy, on 16 connections."""

import re
import shutil
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import checks, nginx, programs, proxies
from benchmarks.report import MB, Failed, Target, in_every_run, print_table
from benchmarks.servers import HOST
from benchmarks.sites import Prose

RUNS = 3
_CONNECTIONS = 16
_WRK_SECONDS = 4
_CURL_REQUESTS = 3000
_WRK_SCRIPT = """
local count, base = 0
function init(arguments) base = arguments[1] end
function request()
    count = count + 1
    return wrk.format("GET", base .. count, {Host = base:match("//([^/]+)")})
end
"""


class Load(NamedTuple):
    """`client` takes the proxy's port, and gives the number of replies that it received."""

    name: str
    client: Callable[[int], int]
    distinct: bool


class Result(NamedTuple):
    rate: float
    cpu_each: float
    memory: float


def run(work: Path, runs: int) -> list[Target]:
    wrk, curl = programs.require("wrk"), programs.require("curl")
    proxies.print_versions(work)
    results: dict[tuple[str, str], list[Result]] = defaultdict(list)
    with nginx.serve(work, work, locations(), tls_for=[HOST]) as origin:
        loads = [
            Load("one body", partial(_wrk, wrk, f"{origin.url}/same/", work), False),
            Load("distinct bodies", partial(_wrk, wrk, f"{origin.url}/distinct/", work), True),
            Load(
                "distinct, HTTPS", partial(_curl, curl, f"{origin.tls_url}/distinct/", work), True
            ),
        ]
        for load in loads:
            for _ in range(runs):
                for proxy in proxies.installed():
                    result = run_and_check(proxy, load, origin, work / "proxy")
                    results[load.name, proxy.name].append(result)
    medians = {key: Result(*map(median, zip(*results[key], strict=True))) for key in results}
    print_table(
        ["Load", "Proxy", "Replies a second", "CPU for each", "Memory"],
        (
            [*key, f"{rate:,.0f}", f"{cpu_each * 1000:.2f} ms", f"{memory / MB:.0f} MB"]
            for key, (rate, cpu_each, memory) in medians.items()
        ),
    )
    return [
        in_every_run(
            f"{load}: the rate against warcprox",
            [a.rate / b.rate for a, b in zip(results[load, "warcsieve"], theirs, strict=True)],
            1.5,
        )
        for (load, name), theirs in results.items()
        if name == "warcprox"
    ]


def locations() -> str:
    """A value in nginx's configuration holds at most 4 KB, so a page is five variables."""
    prose, names = Prose(), [f"$text{number}" for number in range(5)]
    settings = "".join(f'set {name} "{prose.take(4000)}";\n' for name in names)
    return "".join(
        f'location /{path}/ {{ default_type text/html;\n{settings} return 200 "{body}"; }}\n'
        for path, body in (("same", "".join(names)), ("distinct", "".join(["$uri", *names])))
    )


def run_and_check(proxy: proxies.Proxy, load: Load, origin: nginx.Origin, folder: Path) -> Result:
    replies, usage = proxy.run(origin, folder, load.client)
    served = checks.served(origin.take_hits())
    if len(served) < replies:
        raise Failed(f"{proxy.name} gave {replies} replies, and the origin only {len(served)}")
    if proxy.records:
        # The origin may have served more: wrk hangs up on the requests that are under way.
        records = [record for record in checks.records_in(folder) if record.target in served]
        kept = {record.digest if load.distinct else record.target for record in records} - {None}
        if len(kept) < replies:
            raise Failed(f"{proxy.name} gave {replies} replies and recorded {len(kept)}")
    shutil.rmtree(folder)
    return Result(replies / usage.seconds, usage.cpu / replies, usage.memory)


def _wrk(program: str, base: str, work: Path, port: int) -> int:
    (work / "requests.lua").write_text(_WRK_SCRIPT)
    options = ["-t1", f"-c{_CONNECTIONS}", f"-d{_WRK_SECONDS}", "-s", "requests.lua"]
    output = programs.output_of([program, *options, f"http://{HOST}:{port}", "--", base], work)
    replies = re.search(r"([1-9]\d*) requests in", output)
    if "Non-2xx" in output or not replies:
        raise Failed(f"wrk got errors or no replies:\n{output}")
    return int(replies[1])


def _curl(program: str, base: str, work: Path, port: int) -> int:
    """wrk cannot tunnel through a proxy. curl does not check the certificate that each makes up."""
    options = ["--silent", "--show-error", "--fail", "--fail-early", "--insecure", "--http1.1"]
    parallel = ["--parallel", "--parallel-immediate", "--parallel-max", str(_CONNECTIONS)]
    urls = ["-x", f"http://{HOST}:{port}", "-o", "/dev/null", f"{base}[1-{_CURL_REQUESTS}]"]
    programs.output_of([program, *options, *parallel, *urls], work)
    return _CURL_REQUESTS
