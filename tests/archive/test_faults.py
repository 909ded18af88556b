"""Writes that fail in real processes. A limit on file size stands in for a full disk."""

import contextlib
import http.client
import os
import random
import resource
import subprocess
import sys
import threading

import pytest

from support import foreign
from support.archives import warc_paths
from support.commands import WARCSIEVE, json_lines, wait_until, warcsieve
from support.origin import Reply
from support.proxy import Proxy
from warcsieve.archive import Archive

LIMIT = 400_000


def limited(*arguments, limit=LIMIT):
    # Under the limit, Python could leave a bytecode file cut short.
    script = (
        f"import os, resource, sys; resource.setrlimit({resource.RLIMIT_FSIZE}, [{limit}] * 2); "
        "os.environ['PYTHONDONTWRITEBYTECODE'] = '1'; os.execv(sys.argv[1], sys.argv[1:])"
    )
    return [sys.executable, "-B", "-c", script, WARCSIEVE, *map(str, arguments)]


def assert_stopped_clearly(status, output):
    assert status == 1, output
    assert output.count("warcsieve: error: cannot write to archive: ") == 1, output
    assert "Traceback" not in output and "never retrieved" not in output, output
    warcsieve("verify")


def run_limited(*arguments, **options):
    done = subprocess.run(limited(*arguments, **options), capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def noise(seed, size):
    return Reply(random.Random(seed).randbytes(size), "application/octet-stream")


@pytest.mark.parametrize(
    ("sizes", "outside_links"),
    [([30_000] * 20, 0), ([100, 3_000_000], 0), ([100], 3000)],
    ids=["warc", "spool", "index"],
)
def test_a_crawl_stops_with_the_archive_intact_and_goes_on_later(serve, sizes, outside_links):
    routes = {f"/{number}": noise(number, size) for number, size in enumerate(sizes)}
    links = [*routes, *(f"/refused/{number}" for number in range(outside_links))]
    origin = serve({**routes, "/": "".join(f'<a href="{link}">link</a>' for link in links)})
    crawl = ["crawl", origin.url(), "--delay", 0, "--rules=-*/refused/*"]
    assert_stopped_clearly(*run_limited(*crawl))
    warcsieve(*crawl)
    urls = [capture["url"] for capture in json_lines("ls")]
    assert sorted(urls) == sorted(map(origin.url, ["/", *routes]))


def test_the_proxy_never_goes_on_without_recording(serve):
    origin = serve({"*": lambda seen: noise(seen.target, 100_000)})
    with Proxy(limited("proxy", "-p", 0, "--ca-dir", "ca"), "archive", "ca") as proxy:
        with contextlib.suppress(OSError, http.client.HTTPException):
            for number in range(5):
                proxy.fetch(origin.url(f"/{number}"))
        assert_stopped_clearly(1, proxy.wait(status=1))


def test_an_import_stops_and_goes_on_later(tmp_path):
    records = (foreign.response(f"http://site.test/{n}", noise(n, 50_000).body) for n in range(20))
    (tmp_path / "in.warc").write_bytes(b"".join(records))
    assert_stopped_clearly(*run_limited("import", "in.warc"))
    assert run_limited("ls", limit=0)[1].count("http://site.test/") > 1
    warcsieve("import", "in.warc")
    assert len(json_lines("ls")) == 20


@pytest.mark.parametrize("loss", ["records", "index"])
def test_a_resumed_crawl_fetches_just_what_the_disk_lost(serve, loss):
    pages = {f"/{number}": f'<a href="/{number + 1}">next</a>' for number in range(5)}
    origin = serve({**pages, "/5": "the end"})
    crawl = ["crawl", origin.url("/0"), "--delay", 0]
    warcsieve(*crawl, "--max-urls", 4)
    with Archive.open("archive") as archive:
        last = archive.latest(origin.url("/3"))
    (file,) = warc_paths("archive")
    os.truncate(file, last.offset + 10)
    file.rename(f"{file}.open")
    if loss == "index":
        os.remove("archive/index.sqlite")
    warcsieve(*crawl)
    assert origin.targets == ["/0", "/1", "/2", "/3", "/3", "/4", "/5"]


def test_readers_and_labels_get_their_turn_during_a_busy_crawl(serve):
    enough = threading.Event()

    def endless(seen):
        link = "" if enough.is_set() else f'<a href="/?page={len(origin.requests)}">next</a>'
        return f"<p>page</p>{link}"

    origin = serve({"/": endless})
    command = [WARCSIEVE, "crawl", origin.url(), "--delay", "0.01", "--quiet", "--exhaustive"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as crawl:
        try:
            wait_until(lambda: warcsieve("ls", status=None).stdout, "the first capture")
            warcsieve("label", "set", origin.url(), "seen=yes")
            assert warcsieve("cat", origin.url()).stdout.startswith("<p>page</p>")
            warcsieve("verify")
            assert "another warcsieve" in warcsieve("crawl", origin.url(), status=1).stderr
            assert crawl.poll() is None
        finally:
            enough.set()
    assert crawl.returncode == 0
    assert [label["value"] for label in json_lines("label", "ls")] == ["yes"]
