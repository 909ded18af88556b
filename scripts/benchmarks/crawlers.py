"""Each crawler's command line for the same job: one host, 8 connections, no delay."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks import programs
from benchmarks.measuring import Usage, measure
from benchmarks.servers import HOST

MANUAL = Path("/usr/share/doc/python3.11/html")


class Crawler(NamedTuple):
    """Every one saves the site in `site/HOST` or `site/HOST_PORT`, under its working folder."""

    name: str
    program: str
    arguments: Callable[[str], list[str]]
    writes_warc: bool = False
    statuses: tuple[int, ...] = (0,)

    def run(self, seed: str, folder: Path, *more: str) -> Usage:
        folder.mkdir(exist_ok=True)
        command = [programs.require(self.program), *self.arguments(seed), *more]
        return measure(command, folder, self.statuses)


def require_manual() -> Path:
    if not MANUAL.is_dir():
        raise programs.Missing("Debian's python3.11-doc is not installed")
    return MANUAL


def saved_files(folder: Path) -> set[str]:
    return {
        str(path.relative_to(top))
        for top in (folder / "site").glob(f"{HOST}*")
        for path in top.rglob("*")
        if path.is_file()
    }


def _only_host_of(seed: str) -> list[str]:
    return ["-*", f"+{urlsplit(seed).netloc}/*"]


def _warcsieve(seed: str) -> list[str]:
    rules = " ".join(_only_host_of(seed))
    like_the_others = ["--concurrency=8", "--delay=0", "--no-check"]
    return ["mirror", seed, "-o", "site", *like_the_others, f"--rules={rules}"]


def _httrack(seed: str) -> list[str]:
    unthrottled = ["-c8", "--disable-security-limits", "-A0", "-%c0"]
    return [seed, "-O", "site", "-q", *unthrottled, *_only_host_of(seed)]


def _wget(seed: str) -> list[str]:
    # Without --span-hosts it stays on the host. It has one connection, and no option for more.
    return [seed, "-P", "site", "-q", "--recursive", "--level=1000", "--convert-links"]


# wget exits with 8 if any link is dead.
WARCSIEVE = Crawler("warcsieve", "warcsieve", _warcsieve, writes_warc=True)
PEERS = (
    Crawler("HTTrack", "httrack", _httrack),
    Crawler("wget", "wget", _wget, statuses=(0, 8)),
    Crawler("wget with WARC", "wget", lambda seed: [*_wget(seed), "--warc-file=all"], True, (0, 8)),
    Crawler("wget2", "wget2", lambda seed: [*_wget(seed), "--max-threads=8"], statuses=(0, 8)),
)
