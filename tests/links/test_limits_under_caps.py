"""Bodies past the real limits, given to a real process that has little memory and CPU time."""

import gzip
import resource
import subprocess
import sys
from pathlib import Path

import brotli

from support.commands import WARCSIEVE, json_lines, warcsieve
from support.exporting import SITE, record
from support.origin import Reply
from warcsieve import limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PIECE = b"<p>" + b" " * (16 * limits.MIB - 3)


def cap_memory_and_time():
    resource.setrlimit(resource.RLIMIT_DATA, (400 * limits.MIB, 400 * limits.MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def coded(body, coding):
    return Reply(body, headers={"Content-Encoding": coding})


def test_a_crawl_goes_on_past_pages_that_are_too_much_to_parse(serve):
    gigabyte = gzip.compress(PIECE) * 64
    pages = {
        "/gzip": coded(gigabyte, "gzip"),
        "/stacked": coded(brotli.compress(gigabyte, quality=1), "gzip, br"),
        "/links": '<a href="never">' * (limits.LINKS_PER_PAGE + 1),
        "/fine": '<a href="last">',
    }
    origin = serve(pages | {"/": "".join(f"<a href={path}>" for path in pages), "/last": "<p>"})
    done = warcsieve("crawl", origin.url(), "--delay", "0", preexec_fn=cap_memory_and_time)
    assert done.stderr.count("too large to parse: over 64") == 2
    assert "more than 500,000 links" in done.stderr
    assert {row["url"] for row in json_lines("ls")} >= set(map(origin.url, [*pages, "/last"]))
    assert "/never" not in [seen.target for seen in origin.requests]


def test_an_export_copies_a_page_of_too_many_links_and_says_so():
    page = '<a href="/a">' * (limits.LINKS_PER_PAGE + 1)
    record({"/": page, "/a": '<a href="/">'})
    (report,) = json_lines("export", "-o", "out", preexec_fn=cap_memory_and_time)
    assert [note["reason"] for note in report["notes"]] == ["the page has more than 500,000 links"]
    assert Path("out/h.test/index.html").stat().st_size == len(page)
    assert Path("out/h.test/a.html").read_text() == '<a href="index.html">'


def test_decoding_stops_at_its_limit():
    record({"/": coded(zstd.compress(PIECE) * (100 * limits.DECODED_BYTES // len(PIECE)), "zstd")})
    done = subprocess.run(
        [WARCSIEVE, "cat", f"{SITE}/"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=cap_memory_and_time,
    )
    assert done.returncode == 1
    assert b"decompresses to more than 4" in done.stderr
