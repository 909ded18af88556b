"""Checks that a tool did the work. They read its output with warcio, not with warcsieve."""

import hashlib
from collections.abc import Iterable, Iterator, Set
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from warcio.archiveiterator import ArchiveIterator

from benchmarks.nginx import Hit
from benchmarks.report import Failed

# Crawlers disagree on a few links: in scripts, in `url()` and in `<link>`.
_LEEWAY = 0.02


class Record(NamedTuple):
    """`target` is the path and query. `digest` is of the payload as read, and None in a revisit."""

    target: str
    digest: str | None


def records_in(folder: Path) -> Iterator[Record]:
    for path in sorted(folder.rglob("*.warc.gz")):
        with path.open("rb") as file:
            for record in ArchiveIterator(file):
                if record.rec_type in ("response", "revisit"):
                    url = urlsplit(record.rec_headers["WARC-Target-URI"].strip("<>"))
                    digest = hashlib.sha1()
                    while chunk := record.content_stream().read(1 << 20):
                        digest.update(chunk)
                    yield Record(
                        f"{url.path}?{url.query}" if url.query else url.path,
                        digest.hexdigest() if record.rec_type == "response" else None,
                    )


def served(hits: Iterable[Hit], status: int = 200) -> set[str]:
    """Without robots.txt, which a crawler consults and need not keep."""
    return {hit.target for hit in hits if hit.status == status} - {"/robots.txt"}


def files_of(targets: Iterable[str]) -> set[str]:
    paths = (unquote(target.partition("?")[0]) for target in targets)
    return {f"{path}index.html"[1:] if path.endswith("/") else path[1:] for path in paths}


def require_all(wanted: Set[str], found: Set[str], complaint: str) -> None:
    if not wanted:
        raise Failed(f"{complaint} everything: the origin served nothing")
    if missing := wanted - found:
        raise Failed(f"{complaint} {len(missing)} of {len(wanted)}, such as {min(missing)}")


def require_recorded(name: str, targets: Set[str], folder: Path) -> None:
    recorded = {record.target for record in records_in(folder)}
    require_all(targets, recorded, f"{name}'s WARCs lack")


def require_saved(name: str, targets: Set[str], saved: Set[str]) -> None:
    """Tools name a URL with a query or an odd type in their own ways, so those are only counted."""
    pages = files_of(target for target in targets if target.endswith(".html"))
    require_all(pages, saved, f"{name}'s folder lacks")
    if len(saved) < len(fetched := files_of(targets)):
        raise Failed(f"{name} fetched {len(fetched)} files and saved {len(saved)}")


def require_same_files(name: str, theirs: Set[str], ours: Set[str]) -> None:
    """warcsieve must have fetched all that the peer did, and hardly any more."""
    require_all(theirs, ours, f"of the files that {name} fetched, warcsieve lacks")
    if len(more := ours - theirs) > _LEEWAY * len(ours):
        raise Failed(f"{name} did not fetch {len(more)} of {len(ours)} files, such as {min(more)}")
