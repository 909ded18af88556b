"""Workers look the site up on disk, and must make the same files as the export's own process."""

import resource
import tracemalloc
from contextlib import closing
from pathlib import Path

import pytest

from support.commands import wait_until, warcsieve
from support.exporting import SITE, contents, export, record
from support.origin import Reply, redirect
from warcsieve import limits
from warcsieve.archive import Archive
from warcsieve.archive.side_files import spilling_map
from warcsieve.export.folder import plan, rendering
from warcsieve.export.selection import Selection
from warcsieve.export.site import File, Site
from warcsieve.settings import load_job
from warcsieve.workers import WorkerPool

PAGES = {
    "/": '<a href="/moved">m</a> <a href="/report">r</a> <a href="/absent">a</a> <a href="/safe">s'
    '</a><svg><path id="own"/><use href="/#own"/><use href="/icons.svg#star"/></svg>'
    "<link rel=stylesheet href=/style.css><script>fetch('/report')</script>",
    "/moved": redirect("/deep/page?a=1#part"),
    "/deep/page?a=1": Reply(b"<a href=/>caf\xe9</a>", "text/html; charset=latin1"),
    "https://h.test/safe": "<p>",
    "/report": Reply("a,b", "text/csv", headers={"Content-Disposition": "attachment"}),
    "/icons.svg": Reply('<svg><path id="star"/></svg>', "image/svg+xml"),
    "/style.css": Reply("a::after { content: 'é' }", "text/css; charset=utf-8"),
}


def test_a_worker_makes_the_same_files(monkeypatch):
    record(PAGES)
    export("alone")
    with closing(WorkerPool(1)) as pool:
        pool.start()
        wait_until(lambda: pool.ready)
        monkeypatch.setattr(rendering, "shared_pool", lambda: pool)
        monkeypatch.setattr(rendering, "_WORTH_SHARING", 0)
        monkeypatch.delattr(rendering.Renderer, "render")  # So none is made in this process.
        export("shared")
    assert contents("shared/h.test") == contents("alone/h.test")
    assert b'href="deep/page' in contents("shared/h.test")["index.html"]


def test_a_site_too_large_for_memory_gives_the_same_files(monkeypatch):
    def export_twice(name):
        record(PAGES | more, f"{name}-archive", at="2020-01-01")
        export(name, f"{name}-archive")
        record({"/deep/page?a=1": "<p>new", "/safe": "<p>"}, f"{name}-archive", at="2020-01-02")
        report = export(name, f"{name}-archive")
        return contents(name) | {"_warcsieve/state.jsonl": b""}, report.written

    more = {f"/data?page={n}": Reply(f"[{n}]", "application/json") for n in range(40)}
    more |= {f"/{n}.js": Reply("new Worker(location.href)", "text/javascript") for n in range(3)}
    held = export_twice("held")
    assert any("variants" in path for path in held[0])
    monkeypatch.setattr(spilling_map, "_HELD", 1)
    assert export_twice("spilt") == held


@pytest.fixture
def saved(monkeypatch):
    """The URLs of a plan with many more files than a worker remembers."""
    monkeypatch.setattr(plan, "_REMEMBERED", 100)
    record({"/": "<p>"})
    urls = [f"{SITE}/{number}" for number in range(10_000)]
    with Archive.open("archive") as archive:
        site = Site(archive, Selection.of(load_job({}), archive))
        site.files = {url: File(url, 1, 200, "text/html", None, False, 3, 7, False) for url in urls}
        plan.save_plan(site, Path("plan"))
    return urls


def test_a_worker_does_not_hold_the_whole_site(saved):
    tracemalloc.start()
    try:
        with plan.open_plan(Path("plan")) as site:
            assert all(site.files[url].url == url for url in saved)
            assert tracemalloc.get_traced_memory()[1] < limits.MIB
    finally:
        tracemalloc.stop()


def test_a_file_stays_the_same_when_it_is_read_again(saved):
    with plan.open_plan(Path("plan")) as site:
        held = site.files[saved[0]]
        assert sorted(file.url for file in site.files.values()) == sorted(saved)
        assert site.find(saved[0])[0] in {held}


@pytest.mark.skipif(not rendering.shared_pool().size, reason="one core gives no workers")
def test_no_room_for_the_plan_gets_one_line():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100 * limits.KIB, 100 * limits.KIB))

    record({f"/{number}?{'q' * 200}": "<p>" for number in range(500)})
    done = warcsieve("export", "-o", "out", status=1, preexec_fn=limit_files)
    assert done.stderr == "warcsieve: error: cannot write out: disk I/O error\n"
    assert export().files == 500
