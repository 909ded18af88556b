"""Archived pages as they looked then, in Chromium."""

from playwright.sync_api import expect

from support.harbour import address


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
