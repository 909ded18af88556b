"""The Traffic view, in Chromium."""

from playwright.sync_api import expect

from support.dashboard import go_to, row
from warcsieve.archive import ArchiveWriter


def refuse(writer, *paths):
    for path in paths:
        writer.record_verdict(f"http://h.test/{path}", "refuse", stage="url", rule="-*.zip")
    writer.commit()


def test_traffic_is_filtered_by_verdict_chart_and_run(dashboard, open_tab):
    tab = open_tab(dashboard)
    listed = tab.locator("td.address")
    expect(row(tab, "charts.zip").locator(".verdict, .cause")).to_have_text(["Refused", "-*.zip"])
    expect(tab.locator(".tile.refuse strong")).to_have_text("4")
    expect(tab.locator(".tile.accept")).to_contain_text("with 2 error pages")

    tab.get_by_role("radio", name="Errors").check()
    expect(listed).to_have_count(3)
    tab.get_by_label("Run", exact=True).select_option("1")
    expect(listed).to_have_count(2)
    tab.get_by_role("region", name="By type").get_by_text("video/mp4").click()
    expect(listed).to_have_count(1)
    expect(listed).to_contain_text(["/media/clip"])

    assert dashboard.token not in tab.url
    tab.reload()
    expect(listed).to_contain_text(["/media/clip"])
    tab.get_by_role("button", name="Remove the filter video/mp4").click()
    expect(row(tab, "charts.zip")).to_be_visible()


def test_a_view_that_cannot_be_loaded_says_so(dashboard, open_tab):
    tab = open_tab(dashboard)
    expect(row(tab, "charts.zip")).to_be_visible()

    tab.get_by_role("searchbox").fill("\0")

    expect(tab.locator(".notice.error")).to_have_text("text: expected text")


def test_a_click_on_a_chart_survives_the_next_figures(start_dashboard, open_tab):
    def run_with(url):
        with ArchiveWriter.open("archive", "proxy") as writer:
            writer.record_verdict(url, "refuse", stage="url", rule="-*")

    run_with("http://a.test/")
    tab = open_tab(start_dashboard(archive="archive"))
    tab.get_by_role("region", name="By host").get_by_text("a.test").hover()

    tab.mouse.down()
    with tab.expect_response("**/api/charts?run=2") as news:
        run_with("http://b.test/")
    news.value.finished()
    expect(row(tab, "b.test")).to_be_visible()
    tab.mouse.up()

    expect(tab.locator(".chip")).to_have_text("a.test")


def test_reload_back_and_a_new_tab_keep_all_that_was_chosen(shared, open_tab):
    tab = open_tab(shared, "#traffic")
    tab.get_by_label("Run", exact=True).select_option("1")
    tab.get_by_role("radio", name="URLs").check()
    tab.get_by_role("region", name="By type").get_by_text("type unknown").click()
    tab.get_by_role("radio", name="Refused").check()
    expect(tab.locator("td.address")).to_have_count(3)
    tab.get_by_role("searchbox").fill("zip")

    def expect_the_choice(tab):
        expect(tab.locator("td.address")).to_have_count(1)
        expect(tab.locator(".chip")).to_have_text("type unknown")
        expect(tab.get_by_role("searchbox")).to_have_value("zip")
        expect(tab.get_by_label("Run", exact=True)).to_have_value("1")
        for name in ("Refused", "URLs"):
            expect(tab.get_by_role("radio", name=name)).to_be_checked()

    expect_the_choice(tab)
    other = tab.context.new_page()
    other.goto(tab.url)
    expect_the_choice(other)
    tab.reload()
    expect_the_choice(tab)
    go_to(tab, "Rules")
    tab.go_back()
    expect_the_choice(tab)
    tab.go_back()
    expect(tab.get_by_role("searchbox")).to_have_value("")
    expect(tab.locator("td.address")).to_have_count(3)


def test_an_older_run_has_its_own_times_and_pages(shared, open_tab):
    tab = open_tab(shared, "#traffic?text=logo.png", timezone_id="UTC", locale="en-GB")
    times = {}
    for run in (2, 1):
        [logo] = shared.rows(run=run, text="logo.png").values()
        times[run] = logo["at"]
        tab.get_by_label("Run", exact=True).select_option(str(run))
        expect(tab.locator(f"td.address a[href$='run={run}']")).to_be_visible()
        expect(tab.locator("td.time")).to_have_text(logo["at"][11:19])
    assert times[1] <= shared.get("status")["runs"][0]["finished_at"] < times[2]

    tab.get_by_role("searchbox").fill("tides")
    row(tab, "tides.html").get_by_role("link").click()

    expect(tab.frame_locator("iframe").locator("body")).to_contain_text("High water is at noon.")


def test_the_focus_stays_on_its_url_while_traffic_arrives(start_dashboard, open_tab):
    with ArchiveWriter.open("archive", "proxy") as writer:
        refuse(writer, "first", "second")
        tab = open_tab(start_dashboard(archive="archive"), "#traffic")
        refused, link = tab.locator(".tile.refuse strong"), row(tab, "first").get_by_role("link")
        row(tab, "second").get_by_role("link").focus()
        tab.keyboard.press("ArrowDown")

        refuse(writer, *range(60))

        expect(refused).to_have_text("62")
        expect(tab.get_by_text("Holding still for the keyboard")).to_be_visible()
        expect(tab.locator("td.address")).to_have_count(2)
        expect(link).to_be_focused()

    # The list catches up once the run is over, and even then keeps the row.
    expect(row(tab, "/59")).to_be_visible()
    expect(link).to_be_focused()


def test_a_double_click_turns_one_page_and_none_lies_beyond_the_end(start_dashboard, open_tab):
    with ArchiveWriter.open("archive", "proxy") as writer:
        refuse(writer, *range(136))
    tab = open_tab(start_dashboard(archive="archive"), "#traffic")
    older, listed = tab.get_by_role("button", name="Older"), tab.locator("td.address")

    older.dblclick()
    expect(listed.first).to_have_text("h.test/85")
    expect(tab.locator(".pager")).to_contain_text("Page 2")
    older.evaluate("(button) => [1, 2, 3].forEach(() => button.click())")
    expect(listed).to_have_count(36)
    expect(older).to_be_disabled()

    tab.reload()
    expect(tab.locator(".pager")).to_contain_text("Page 3")
    tab.get_by_role("button", name="Newer").click()
    expect(listed.first).to_have_text("h.test/85")


def test_a_narrow_window_shows_the_rule_the_status_and_the_end_of_the_url(
    start_dashboard, open_tab
):
    folder = "a-long-way-down/" * 9
    with ArchiveWriter.open("archive", "proxy") as writer:
        refuse(writer, f"{folder}charts.zip")
        writer.record_verdict(f"http://h.test/{folder}gone.html", "accept", status=404)
    size = {"width": 400, "height": 2000}
    tab = open_tab(start_dashboard(archive="archive"), "#traffic", viewport=size)
    refused, missing = row(tab, "charts.zip"), row(tab, "gone.html")

    for part in (
        refused.get_by_text("-*.zip"),
        refused.get_by_text("charts.zip"),
        missing.get_by_text("404"),
    ):
        expect(part).to_be_in_viewport(ratio=0.99)
        assert part.evaluate("(part) => part.scrollWidth <= part.clientWidth")
    expect(missing.locator(".badge.fail")).to_have_text("Error page")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 400
