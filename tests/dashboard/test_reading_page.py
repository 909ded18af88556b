"""Archived pages as they looked then, in Chromium."""

import re
from urllib.parse import quote

from playwright.sync_api import expect

from support.archives import store
from support.dashboard import row
from support.harbour import SITE, address
from warcsieve.archive import ArchiveWriter

FIND = """<form><input name="word"></form><a href="#end">End</a>
<a href="?page=2">page=2</a> <a href="?sort=down">sort=down</a><p></p>
<script>document.querySelector("p").append(location.search + location.hash)</script>"""


def test_a_page_looks_and_works_as_it_did_then(harbour, open_reader):
    tab, page = open_reader(harbour, address("read", "/") + "&run=1")
    bar = tab.locator(".reading h1")

    expect(page.locator("h1")).to_have_css("color", "rgb(255, 0, 0)")
    expect(page.locator("#wind")).to_have_text("1 kn")
    for image in page.locator("img").all():
        expect(image).to_have_js_property("naturalWidth", 1)
    for link, text, url in [
        ("About", "About us", "cdn.test/about"),
        ("Missing", "never seen", "harbour.test/missing"),
        ("Charts", "Download it", "harbour.test/charts.zip"),
    ]:
        page.get_by_role("link", name=link).click()
        expect(page.locator("body")).to_contain_text(text)
        expect(bar).to_have_text(url)
        if link == "Charts":
            with tab.expect_download() as download:
                tab.get_by_role("link", name="Download").click()
            assert download.value.path().read_bytes() == b"PK\3\4charts"
        tab.evaluate("history.back()")
        expect(bar).to_have_text("harbour.test/")
    page.get_by_role("link", name="Tides").click()
    expect(bar).to_have_text("harbour.test/tides.html")
    tab.reload()
    expect(page.locator("body")).to_have_text("High water is at noon.")
    tab.get_by_label("Version").select_option(index=0)
    expect(page.locator("body")).to_have_text("High water is at midnight.")


def test_a_sites_own_search_works_and_a_reload_keeps_the_place(start_dashboard, open_reader):
    with ArchiveWriter.open("archive", "import") as writer:
        store(writer, f"{SITE}/find", FIND)
        store(writer, f"{SITE}/find?sort=up", "Sorted.")
    tab, page = open_reader(start_dashboard(archive="archive"), address("read", "/find"))

    page.get_by_role("textbox").fill("tide")
    page.get_by_role("textbox").press("Enter")
    expect(page.locator("p")).to_have_text("?word=tide")
    page.get_by_role("link", name="End").click()
    expect(tab).to_have_url(re.compile("tide%23end"))
    tab.reload()
    expect(page.locator("p")).to_have_text("?word=tide#end")
    for other_content in ("page=2", "sort=down"):
        tab.goto(tab.url.partition("#")[0] + address("read", "/find"))
        page.get_by_role("link", name=other_content).click()
        expect(page.locator("h1")).to_have_text("Not in the archive")
        expect(tab).to_have_url(re.compile(quote(other_content)))


def test_a_row_opens_the_page_as_its_run_saw_it(harbour, open_tab):
    tab = open_tab(harbour, "#traffic?run=1")

    row(tab, "tides.html").get_by_role("link").click()

    expect(tab.frame_locator(".archived").locator("body")).to_have_text("High water is at noon.")
