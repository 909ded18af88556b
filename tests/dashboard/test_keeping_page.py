"""Exports, removal and pruning, in Chromium."""

import re
import shutil
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.archives import snapshot
from support.commands import warcsieve
from support.dashboard import button
from support.harbour import NARROW, SITE, address
from support.histories import files_holding
from support.proxy import PATIENCE
from warcsieve.archive import Archive
from warcsieve.dashboard.threads import WorkThread
from warcsieve.export_formats import EXPORT_FORMATS


@pytest.fixture
def own_harbour(harbour, start_dashboard):
    """A mirror in `mirror`, to change."""
    shutil.copytree(harbour.archive, "mirror/_archive")
    dashboard = start_dashboard(archive="mirror/_archive")
    assert dashboard.export(format="folder", output="mirror")["state"] == "done"
    return dashboard


def test_one_run_goes_to_a_fresh_folder_and_never_over_the_mirror(own_harbour, open_tab):
    mirror, tab = snapshot("mirror/harbour.test"), open_tab(own_harbour, "#keep", **NARROW)
    output, results = tab.get_by_label("Write to"), tab.locator("form:visible .notice")

    tab.get_by_label("From").select_option("1")
    expect(output).to_have_value(str(Path("mirror-run-1").absolute()))
    expect(tab.locator(".preview strong")).to_have_text("13 files")
    button(tab, "Export").dblclick()
    expect(output).to_have_value(str(Path("mirror-run-1-2").absolute()))
    expect(results).to_have_text([re.compile("Exported 13 files")])
    assert sorted(path.name for path in Path().glob("mirror*")) == ["mirror", "mirror-run-1"]

    tab.get_by_role("link", name="Open the copy").click()
    copy = tab.frame_locator("iframe.archived")
    copy.locator("a[href$='harbour.test/index.html']").first.click()
    expect(copy.locator("h1")).to_have_css("color", "rgb(255, 0, 0)")

    tab.goto(f"{own_harbour.origin}/#keep?run=1")
    output.fill("mirror")
    expect(results).to_have_text([re.compile("This is a mirror, and would lose")])
    expect(button(tab, "Export")).to_be_disabled()
    output.fill("mirror/index.html/inside")
    button(tab, "Export").click()
    expect(results).to_have_text([re.compile("cannot write")])
    assert snapshot("mirror/harbour.test") == mirror


def test_each_format_has_a_preview_and_is_written(own_harbour, open_tab):
    tab = open_tab(own_harbour, "#keep?run=1")

    for form in EXPORT_FORMATS.values():
        tab.locator(f"[value={form.name}]").check()
        expect(tab.locator(".preview strong")).to_have_text(re.compile(r"1\d (file|capture)s"))
        button(tab, "Export").click()
        entry = Path(tab.locator(".entry").inner_text())
        assert entry.exists()
        assert entry.name.endswith(form.suffixes or "")
        expect(tab.locator("form:visible .notice")).not_to_contain_text(re.compile("--|`"))
    assert len(list(Path().glob("mirror-run-1*"))) == len(EXPORT_FORMATS)


@pytest.mark.parametrize("given", ["--rules", "-c"])
def test_a_default_export_keeps_what_the_captures_rules_kept(
    given, serve, start_dashboard, open_tab
):
    site = serve({"/": '<a href="a/1">.</a><a href="a/2">.</a><a href="b/1">.</a>', "*": "Text"})
    Path("job.yaml").write_text(f'rules: ["-*", "+{site.authority}/a/*"]')
    rules = (given, "job.yaml" if given == "-c" else f"-* +{site.authority}/a/*")
    warcsieve("mirror", site.url(), "-o", "mirror", "--delay", 0, "--no-check", *rules)
    tab = open_tab(start_dashboard(archive="mirror/_archive"), "#keep")

    button(tab, "Export").click()

    expect(tab.locator(".entry")).to_have_text(str(Path("mirror-copy/index.html").absolute()))
    pages = [sorted(p.name for p in Path(top).rglob("*.html")) for top in ("mirror", "mirror-copy")]
    assert pages == [["1.html", "2.html", "index.html", "index.html"]] * 2
    view = tab.locator(".view:visible").first
    tab.evaluate("(hash) => location.hash = hash", f"#url?url={site.url('/b/1')}")
    expect(view.locator(".badge")).to_have_text(["Refused", "Refused"])
    expect(view).not_to_contain_text("--")


def test_a_cancelled_export_leaves_everything_as_it_was(own_harbour, open_tab, monkeypatch):
    own_harbour.export(format="folder", output="old", run=1)
    before, gate, report = snapshot("old"), threading.Semaphore(0), WorkThread.report

    def held_halfway(thread, done, total):
        report(thread, done, total)
        if done == 30 and own_harbour.get("status")["export"]["state"] == "running":
            assert gate.acquire(timeout=PATIENCE)

    monkeypatch.setattr(WorkThread, "report", held_halfway)
    tab = open_tab(own_harbour)
    for form, output in (("folder", "old"), ("folder", "new/copy"), ("wacz", "site.wacz")):
        tab.goto(f"{own_harbour.origin}/#keep?format={form}&output={output}")
        button(tab, "Export").click()
        expect(tab.locator(".meter")).to_contain_text([f"{output}: 30 of"])
        with tab.expect_response("**/export/cancel*"):
            button(tab, "Cancel the export").click()
        gate.release()
        expect(tab.get_by_text("The export was cancelled")).to_be_visible()

    assert snapshot("old") == before
    assert sorted(path.name for path in Path().iterdir()) == ["mirror", "old"]


def test_removing_and_pruning_do_what_their_previews_showed(own_harbour, open_tab):
    tab = open_tab(own_harbour, address("url", "/tides.html"), **NARROW)
    form = tab.locator("form:visible")

    tab.get_by_role("link", name="Remove").click()
    button(tab, "Preview").click()
    expect(form.locator(".folded")).to_contain_text([f"{SITE}/tides.html", "Files deleted"])
    assert files_holding("mirror", "High water")
    button(tab, "Erase 2 captures for good").dblclick()
    expect(form.locator(".notice")).to_have_text(["Removed 2 captures."])
    assert files_holding("mirror", "High water") == []
    tab.get_by_label("Addresses, or").fill(f"{SITE}/nothing")
    button(tab, "Preview").click()
    expect(form.locator(".notice")).to_have_text([re.compile("holds no .* Search finds")])
    tab.get_by_label("Addresses, or").fill("harbour.test/gallery/*")
    button(tab, "Preview").click()
    expect(form.locator(".notice")).to_contain_text("write -harbour.test/gallery/*")
    button(tab, "Let in again").click()
    expect(tab.get_by_text("Kept out of later runs", exact=True)).to_be_hidden()

    tab.get_by_role("radio", name="Prune").check()
    tab.get_by_label("Runs to keep whole").fill("1")
    button(tab, "Preview").click()
    expect(form.locator(".folds li")).to_contain_text(["Run 1"])
    button(tab, "Drop 10 captures for good").click()
    expect(form.locator(".notice")).to_contain_text("Dropped 10 captures")
    with Archive.open("mirror/_archive") as archive:
        left = [each.url.removeprefix(SITE) for each in archive.captures(run=1)]
    assert left == ["/closed", "/unlinked", "/image.html"]
