"""A mirror whose files were drafted during its crawl is just what a plain export gives."""

import os
import signal
import subprocess
import threading
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from support.commands import WARCSIEVE, wait_until, warcsieve
from support.exporting import SITE, contents, export, record
from support.origin import Reply, redirect
from warcsieve.archive import Archive
from warcsieve.export import destinations
from warcsieve.export.folder import drafter, rendering
from warcsieve.export.site import DRAFTS
from warcsieve.scanning import Scanner
from warcsieve.workers import shared_pool

STYLE = Reply("p { background: url(dot.png) }", "text/css")
PICTURE = Reply(b"\x89PNG\r\n\x1a\n", "image/png")
# Each is taken for a plain page at /next until it has come.
SURPRISES = {
    "a redirect": {"/next": redirect("/other#part")},
    "an error": {"/next": Reply("gone", status=404)},
    "a picture": {"/next": PICTURE},
    "a download": {"/next": Reply("<p>", headers={"Content-Disposition": "attachment"})},
    "cut short": {"/next": Reply("<p>", headers={"Truncated": "length"})},
    "never fetched": {},
    "a name that another takes": {"/next": "<p>one", "/next.html": "<p>two"},
    "a name that differs in case": {"/next": "<p>one", "/Next.html": "<p>two"},
    "a page that came twice": {"/next": "<p>", "/": "<p>new"},
    "a page in another encoding": {"/next": Reply(b"caf\xe9", "text/html; charset=latin1")},
}


def page(*targets):
    links = "".join(f'<a href="{target}">go</a>' for target in targets)
    script = "<script>fetch('/other')</script>"
    return Reply(
        f'<link rel=stylesheet href="/style.css">{links}{script}', "text/html; charset=utf-8"
    )


FIRST = {"/": page("/next"), "/other": page("/"), "/style.css": STYLE, "/dot.png": PICTURE}


def copy_in(folder):
    """Every file, hidden ones too. The ledger and the archive hold dates, and so differ."""
    dated = ("_archive/", "_warcsieve/state.jsonl")
    return {path: body for path, body in contents(folder).items() if not path.startswith(dated)}


def draft(root="out"):
    """Gives the drafts' files."""
    with Archive.open("archive") as archive:
        with Scanner(archive.path) as scanner:
            for capture in archive.captures():
                if (kind := capture.mime).startswith("text/"):
                    load = partial(b"".join, archive.body(capture))
                    scanner.scan_now(capture.digest, kind, capture.charset, load)
        with closing(drafter.Drafter(archive, 1, Path(root), True)) as working:
            while working.step():
                pass
    return sorted(Path(root, DRAFTS).glob("*/[0-9]*"))


@pytest.fixture
def rewritten(monkeypatch):
    """The targets of the files that are made from now on."""
    targets, render = [], rendering.Renderer.render

    def noting(renderer, file, *more):
        targets.append(file.url.removeprefix(SITE))
        return render(renderer, file, *more)

    monkeypatch.setattr(rendering.Renderer, "render", noting)
    return targets


def assert_is_plain_export():
    export("plain")
    assert copy_in("out") == copy_in("plain")
    assert not Path("out", DRAFTS).exists()


def test_a_right_guess_spares_the_export_its_work(rewritten):
    record(FIRST)
    draft()
    record({"/next": page()})
    rewritten.clear()
    export()
    assert rewritten == ["/next"]
    assert_is_plain_export()


@pytest.mark.parametrize("surprise", SURPRISES)
def test_a_wrong_guess_leaves_no_trace(surprise):
    record(FIRST)
    assert any(b'href="next.html"' in path.read_bytes() for path in draft())
    record(SURPRISES[surprise])
    export()
    assert_is_plain_export()


@pytest.mark.parametrize("harm", ["lost", "emptied"])
def test_drafts_that_a_power_cut_has_spoilt_are_made_again(harm):
    record(FIRST | {"/next": page()})
    for path in draft():
        path.unlink() if harm == "lost" else path.write_bytes(b"")
    [journal] = Path("out", DRAFTS).glob("*/*.jsonl")
    journal.write_bytes(journal.read_bytes()[:-9])
    export()
    assert_is_plain_export()


def test_drafts_made_with_the_runtime_are_not_used_without_it():
    record(FIRST | {"/next": page()})
    assert draft()
    export(runtime=False)
    export("plain", runtime=False)
    assert copy_in("out") == copy_in("plain")


@pytest.mark.parametrize("root", [".", "elsewhere"])
def test_a_removal_deletes_the_drafts_that_a_power_cut_has_left(root):
    record(FIRST | {"/next": page()})
    assert draft(root)
    if root != ".":
        destinations.note(Path("archive"), Path(root))
    warcsieve("remove", f"{SITE}/other", "--yes")
    assert not Path(root, DRAFTS).exists()


@pytest.mark.skipif(not shared_pool().size, reason="one core drafts nothing")
@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGKILL], ids=str)
def test_a_mirror_is_drafted_during_its_crawl_however_that_ends(serve, ending):
    may_end = threading.Event()

    def last(_):
        may_end.wait()
        return redirect("/1")

    routes = {f"/{number}": page("/", f"/{number + 1}") for number in range(120)}
    routes |= {"/": page(*routes, "/last"), "/last": last}
    origin = serve(routes | {"/style.css": STYLE, "/dot.png": PICTURE})
    command = ("mirror", origin.url(), "-o", "out", "--delay=0", "--no-check")
    with subprocess.Popen([WARCSIEVE, *command], stderr=subprocess.PIPE) as mirror:
        try:
            wait_until(lambda: any(Path("out", DRAFTS).glob("*/[0-9]*")), "a draft", 240)
            assert destinations.destinations_of(Path("out/_archive")) == [Path("out").resolve()]
            if ending:
                os.kill(mirror.pid, ending)
                mirror.wait()
        finally:
            may_end.set()
        # This also waits for its children, which hold the pipe open.
        assert b"Traceback" not in mirror.stderr.read()
    assert mirror.returncode == {None: 0, signal.SIGINT: 130, signal.SIGKILL: -9}[ending]
    assert not Path("out", DRAFTS).exists()
    if ending:
        warcsieve(*command)
    warcsieve("export", "-a", "out/_archive", "-o", "plain")
    assert copy_in("out") == copy_in("plain")
