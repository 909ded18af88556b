"""Search, Changes and a URL's timeline, in Chromium."""

from playwright.sync_api import expect

from support.archives import store
from support.commands import warcsieve
from support.dashboard import HOSTILE, button, go_to
from support.harbour import NARROW, SITE, address
from warcsieve.archive import ArchiveWriter


def test_a_hit_and_a_date_open_the_page_and_urls_come_best_first(harbour, open_tab):
    tab = open_tab(harbour, "#search", **NARROW)
    box, urls = tab.get_by_role("searchbox", name="Search"), tab.locator(".matches .address")

    box.fill("image")
    expect(tab.get_by_role("heading", name="61 URLs")).to_be_visible()
    expect(urls.first).to_have_text("harbour.test/image.html")
    button(tab, "Show all").click()
    button(tab, "Next").first.dblclick()
    tab.reload()
    expect(urls).to_have_count(11)
    expect(tab.locator(".pager").first).to_contain_text("51–61 of 61")

    box.fill("water noon")
    tab.get_by_label("Earlier versions too").check()
    tab.get_by_role("link", name="Tides", exact=True).click()
    expect(tab.frame_locator("iframe.archived").locator("body")).to_contain_text("noon")
    tab.get_by_role("link", name="History").click()
    tab.locator(".timeline .when").first.click()
    expect(tab.frame_locator("iframe.archived").locator("body")).to_contain_text("midnight")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 400
    tab.evaluate("history.go(-3)")
    expect(box).to_have_value("water noon")


def test_changes_say_why_and_agree_with_the_timelines(harbour, open_tab):
    tab = open_tab(harbour, "#changes", **NARROW)
    rows, card = tab.locator(".changes > li"), tab.locator(".view:visible")
    expect(card).to_contain_text("Run 3 failed and did not finish")
    expect(card).not_to_contain_text("No changes")

    tab.get_by_label("Later run").select_option("2")
    button(tab, "Next").dblclick()
    expect(tab.locator(".pager:visible")).to_contain_text("51–67 of 67")
    tab.get_by_role("radio", name="Gone").check()
    tab.reload()
    unlinked = f"found no link to it; it was linked from {SITE}/"
    expect(rows).to_contain_text(["answered 410 (Gone)", unlinked, unlinked])
    rows.last.get_by_role("link").click()
    expect(tab.locator(".notice:visible")).to_contain_text(f"It is gone. Run 2 {unlinked}")

    tab.go_back()
    tab.get_by_role("radio", name="Changed").check()
    expect(rows).to_contain_text(["look.css", "/movedRedirects to", "tides.html", "wind"])
    rows.get_by_role("link", name="tides.html").click()
    expect(tab.locator(".diff :is(del, ins)")).to_have_text(["noon.", "midnight."])
    for side, water in (("Before", "noon"), ("After", "midnight")):
        expect(tab.frame_locator(f"[title={side}]").locator("body")).to_contain_text(water)
    for url, change in (("/moved", "Changed"), ("/packed", "Unchanged")):
        tab.goto(f"{harbour.origin}/{address('url', url)}")
        expect(tab.locator(".timeline .badge")).to_have_text([change, "First"])


def test_hostile_titles_urls_headers_and_bodies_stay_text(start_dashboard, open_tab):
    url, escaped = "http://h.test/?kraken='><b>", HOSTILE.replace("<", "&lt;")
    with ArchiveWriter.open("archive", "proxy") as writer:
        page = f"<title>{escaped}</title>😀 kraken {escaped}{HOSTILE}"
        headers = {"Content-Type": "text/html; charset=utf-8", "X-Note": HOSTILE}
        store(writer, "http://h.test/", page, headers=headers)
        writer.record_verdict(url, "fail", reason=HOSTILE)
    tab = open_tab(start_dashboard(archive="archive"), "#traffic")

    expect(tab.locator("td.cause", has_text=HOSTILE)).to_be_visible()
    go_to(tab, "Search")
    tab.get_by_role("searchbox", name="Search").fill("kraken")
    expect(tab.locator(".hits mark")).to_have_text("kraken")
    expect(tab.locator(".matches .address")).to_have_text("h.test/?kraken='><b>")
    tab.get_by_role("link", name=HOSTILE).click()
    tab.get_by_role("link", name="History").click()
    tab.locator(".timeline summary").click()

    expect(tab.locator(".timeline pre")).to_contain_text([f"X-Note: {HOSTILE}", page])
    assert tab.locator("[onload], script:not([src]), b").count() == 0
    assert tab.evaluate("window.ran") is None


def test_a_new_tab_shows_the_same(harbour, open_tab):
    tab = open_tab(harbour, "#changes?new=2", **NARROW)
    tab.get_by_role("radio", name="Gone").check()
    expect(tab.locator(".changes > li")).to_have_count(3)

    with tab.context.expect_page() as opened:
        tab.get_by_role("link", name="closed").click(modifiers=["ControlOrMeta"])
    other = opened.value
    other.set_viewport_size(NARROW["viewport"])
    expect(other.locator(".view h1")).to_have_text("harbour.test/closed")
    expect(other.locator(".notice")).to_contain_text("It is gone. In run 2 the server answered 410")
    expect(other.locator(".steps .badge").first).to_have_text("Error 410")
    assert other.evaluate("document.documentElement.scrollWidth") <= 400
    other.goto(tab.url)
    expect(other.get_by_role("radio", name="Gone")).to_be_checked()
    expect(other.locator(".changes > li")).to_have_count(3)


def test_a_crawl_that_a_limit_ended_is_no_proof_that_nothing_changed(
    serve, start_dashboard, open_tab
):
    site = serve({"/": '<a href="1">.</a><a href="2">.</a><a href="3">.</a>', "*": "Text"})
    warcsieve("crawl", site.url(), "--delay", 0)
    warcsieve("crawl", site.url(), "--delay", 0, "--max-urls", 1)
    view = open_tab(start_dashboard(archive="archive"), "#changes").locator(".view:visible")

    expect(view).to_contain_text("Run 2 did not finish")
    expect(view).to_contain_text("The comparison is incomplete")
