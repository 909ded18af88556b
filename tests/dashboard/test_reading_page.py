"""Search, changes, archived pages and exports, in Chromium."""

from pathlib import Path

from playwright.sync_api import expect

from support.archives import store
from support.dashboard import HOSTILE, go_to, row
from warcsieve.archive import ArchiveWriter


def test_changes_lead_to_a_history_and_the_button_exports(dashboard, open_tab):
    tab = open_tab(dashboard, viewport={"width": 390, "height": 800})
    go_to(tab, "Changes")
    changes = tab.get_by_role("table", name="Changes")
    expect(changes.locator("td.verdict")).to_have_text(["Changed", "Changed", "New", "Gone"])
    assert changes.locator("td.address").first.bounding_box()["width"] > 200

    changes.get_by_text("tides.html").click()
    expect(tab.locator(".diff :is(del, ins)")).to_have_text(["noon.", "midnight."])
    expect(tab.locator(".timeline .badge")).to_have_text(["Changed", "First"])
    tab.locator(".timeline summary").last.click()
    expect(tab.locator(".timeline")).to_contain_text("High water is at noon.")
    tab.keyboard.press("Escape")

    tab.get_by_role("button", name="Export").click()
    tab.get_by_role("radio", name="MHTML").check()
    tab.get_by_role("button", name="Start export").click()
    expect(tab.locator(".entry")).to_have_text(str(Path("site.mht").absolute()))
    assert b"/docs/tides.html" in Path("site.mht").read_bytes()


def test_hostile_titles_urls_headers_and_bodies_stay_text(start_dashboard, open_tab):
    url, escaped = "http://h.test/?kraken='><b>", HOSTILE.replace("<", "&lt;")
    with ArchiveWriter.open("archive", "proxy") as writer:
        page = f"<title>{escaped}</title>😀 kraken {escaped}{HOSTILE}"
        headers = {"Content-Type": "text/html; charset=utf-8", "X-Note": HOSTILE}
        store(writer, "http://h.test/", page, headers=headers)
        writer.record_verdict(url, "fail", reason=HOSTILE)
    tab = open_tab(start_dashboard(archive="archive"))

    expect(row(tab, "?kraken='><b>").locator(".cause")).to_have_text(HOSTILE)
    go_to(tab, "Search")
    tab.get_by_role("searchbox", name="Search").fill("kraken")
    expect(tab.locator(".hits mark")).to_have_text("kraken")
    tab.get_by_role("button", name=HOSTILE).click()
    tab.locator(".timeline summary").click()

    expect(tab.locator("dialog pre")).to_contain_text([f"X-Note: {HOSTILE}", page])
    assert tab.locator("[onload], script:not([src]), b").count() == 0
    assert tab.evaluate("window.ran") is None
