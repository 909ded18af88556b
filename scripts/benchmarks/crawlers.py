"""Each crawler's command line for the same job: the seeds' hosts only, and no delay."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks import programs
from benchmarks.measuring import Usage, measure

MANUAL = Path("/usr/share/doc/python3.11/html")


class Crawl(NamedTuple):
    """`connections` counts over all hosts. `certificate` is the one that the hosts show."""

    seeds: Sequence[str]
    connections: int = 8
    certificate: Path | None = None

    @property
    def rules(self) -> list[str]:
        return ["-*", *(f"+{urlsplit(seed).netloc}/*" for seed in self.seeds)]


class Crawler(NamedTuple):
    """Every one saves a site in `site/HOST` or `site/HOST_PORT`, under its working folder."""

    name: str
    program: str
    arguments: Callable[[Crawl], list[str]]
    writes_warc: bool = False
    statuses: tuple[int, ...] = (0,)

    def run(self, crawl: Crawl, folder: Path, *more: str) -> Usage:
        folder.mkdir(exist_ok=True)
        command = [programs.require(self.program), *self.arguments(crawl), *more]
        return measure(command, folder, self.statuses)


def require_manual() -> Path:
    if not MANUAL.is_dir():
        raise programs.Missing("Debian's python3.11-doc is not installed")
    return MANUAL


def saved_files(folder: Path) -> set[str]:
    return {
        str((parent / name).relative_to(top))
        for top in (folder / "site").glob("127.*")
        for parent, _, names in top.walk()
        for name in names
    }


def _by_default(crawl: Crawl) -> list[str]:
    trust = [f"--trust-ca={crawl.certificate}"] if crawl.certificate else []
    return ["mirror", *crawl.seeds, "-o", "site", f"--rules={' '.join(crawl.rules)}", *trust]


def _at_full_speed(crawl: Crawl) -> list[str]:
    limits = [f"--{name}={crawl.connections}" for name in ("concurrency", "connections")]
    return [*_by_default(crawl), *limits, "--delay=0"]


def _httrack(crawl: Crawl) -> list[str]:
    """It checks no certificates."""
    unthrottled = [f"-c{crawl.connections}", "--disable-security-limits", "-A0", "-%c0"]
    return [*crawl.seeds, "-O", "site", "-q", *unthrottled, *crawl.rules]


def _wget(crawl: Crawl) -> list[str]:
    # Without --span-hosts it stays on the host. It has one connection, and no option for more.
    trust = [f"--ca-certificate={crawl.certificate}"] if crawl.certificate else []
    options = ["-P", "site", "-q", "--recursive", "--level=1000", "--convert-links"]
    return [*crawl.seeds, *options, *trust]


def _wget2(crawl: Crawl) -> list[str]:
    return [*_wget(crawl), f"--max-threads={crawl.connections}"]


# No peer checks its copy.
WARCSIEVE = Crawler("warcsieve", "warcsieve", lambda c: [*_at_full_speed(c), "--no-check"], True)
CHECKING = Crawler("warcsieve with its check", "warcsieve", _at_full_speed, True)
POLITE = Crawler(
    "warcsieve with its delay", "warcsieve", lambda c: [*_by_default(c), "--no-check"], True
)
HTTRACK = Crawler("HTTrack", "httrack", _httrack)
# wget exits with 8 if any link is dead.
WGET = Crawler("wget", "wget", _wget, statuses=(0, 8))
WGET_WARC = Crawler(
    "wget with WARC", "wget", lambda c: [*_wget(c), "--warc-file=all"], True, (0, 8)
)
WGET2 = Crawler("wget2", "wget2", _wget2, statuses=(0, 8))
PEERS = (HTTRACK, WGET, WGET_WARC, WGET2)
