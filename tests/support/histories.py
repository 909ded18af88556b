"""Archives of many runs, and what a reader gets from them, for `remove` and `prune`."""

import base64
import gzip
import re
from pathlib import Path

from support.archives import store
from warcsieve.archive import Archive, ArchiveWriter
from warcsieve.archive.upkeep.verification import verify

SITE = "http://site.test"


def write_history(archive, rng, runs=6, pages=8, size=200):
    """Each run meets changes, 304s, empty files, errors, and bodies that other URLs have."""
    bodies = [b"", *(b"<p>%s</p>" % rng.randbytes(size).hex().encode() for _ in range(pages * 2))]
    held = {}
    for run in range(1, runs + 1):
        with ArchiveWriter.open(archive, seeds=[f"{SITE}/0"]) as writer:
            for page in range(pages):
                url, luck = f"{SITE}/{page}", rng.random()
                details = {"at": f"{2000 + run}-01-01T00:00:{page % 60:02}"}
                details["asked"] = {"Referer": f"{SITE}/{page // 2}"}
                if url in held and luck < 0.5:
                    details["asked"]["If-None-Match"] = held[url]
                    store(writer, url, status=304, headers={}, **details)
                elif luck < 0.85 or not page:
                    held[url] = f'"{page}-{run}"'
                    headers = {"Content-Type": "text/html", "ETag": held[url]}
                    store(writer, url, rng.choice(bodies), headers=headers, **details)
                elif luck < 0.93:
                    store(writer, url, "Not here", status=404, **details)


def contents(archive):
    """By URL and date, each capture's run, status, headers and body. The archive must be sound."""
    with Archive.open(archive) as opened:
        assert verify(opened).problems == []
        return {
            (each.url, each.captured_at): (
                each.run_id,
                each.status,
                opened.response(each).headers.fields,
                b"".join(opened.raw_body(each)),
            )
            for each in opened.captures()
        }


def without_index(archive):
    for file in Path(archive).glob("index.sqlite*"):
        file.unlink()
    return archive


def files_holding(folder, text):
    """Looks inside gzip too, also that in the runtime's data, and at either case."""
    found = []
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        content = path.read_bytes()
        content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
        for packed in re.findall(rb'"gzip": ?"([^"]+)"', content):
            content += gzip.decompress(base64.b64decode(packed))
        if text.lower().encode() in content.lower():
            found.append(str(path.relative_to(folder)))
    return sorted(found)
