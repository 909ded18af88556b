"""The page's frame, in Chromium."""

import contextlib

from playwright.sync_api import expect

from support.dashboard import JOB, Dashboard, dashboard_in_thread, go_to, row
from support.proxy import PATIENCE, start_proxy


def test_another_site_can_neither_read_nor_drive_it(dashboard, chromium, serve, job_file):
    edit = dashboard.get("rules")["files"][0] | {"text": "rules: []"}
    other = serve({"/": "Another site."})
    attempts = """([origin, headers, edit]) => Promise.allSettled([
        fetch(`${origin}/api/status`, {headers}),
        fetch(`${origin}/api/rules/save`, {method: "POST", headers, body: JSON.stringify(edit)}),
        fetch(`${origin}/main.js`, {mode: "no-cors"}),
    ]).then((results) => results.map((result) => result.status))"""

    with contextlib.closing(chromium.new_context()) as context:
        context.set_default_timeout(1000 * PATIENCE)
        tab = context.new_page()
        tab.goto(other.url())
        outcomes = tab.evaluate(attempts, [dashboard.origin, dashboard.login, edit])

        tab.goto(dashboard.origin)
        expect(tab.locator("main")).to_contain_text("This page needs its token")

    assert outcomes == ["rejected"] * 3
    assert job_file.read_text() == JOB


def test_a_proxy_shows_its_traffic_live_and_records_no_dashboard(site, serve, open_tab):
    origin = serve({"*": "A page."})
    with (
        start_proxy("--ui", "--rules=-* +127.0.0.1*") as proxy,
        dashboard_in_thread(archive=site.archive) as other,
    ):
        own = Dashboard.of(proxy)
        tab = open_tab(own, proxy={"server": proxy.url, "bypass": "<-loopback>"})
        expect(tab.locator(".tile.accept strong")).to_have_text("0")
        assert proxy.fetch(f"{other.origin}/api/status", headers=other.login).status == 200
        assert proxy.fetch(f"http://localhost:{own.port}/").status == 200

        proxy.fetch(origin.url("/first"))
        expect(row(tab, "/first").locator(".verdict")).to_have_text("Kept")
        expect(tab.locator(".tile.accept strong")).to_have_text("1")
        proxy.stop()
        expect(tab.locator("#alerts")).to_contain_text("warcsieve has stopped")

    assert [capture.url for capture in proxy.captures()] == [origin.url("/first")]


def test_the_view_its_filter_and_the_token_outlast_a_reload_back_and_a_new_tab(shared, open_tab):
    tab = open_tab(shared, None)
    assert tab.url == f"{shared.origin}/#overview"
    tab.get_by_role("link", name="Refused").click()
    tab.get_by_role("searchbox").fill("charts")
    rows = "tbody:visible td.address"
    expect(tab.locator(rows)).to_contain_text(["charts.zip"])
    expect(tab.locator(rows)).to_have_count(1)
    go_to(tab, "Rules")
    tab.go_back()
    tab.reload()
    second = tab.context.new_page()
    second.goto(tab.url)

    assert shared.token not in tab.url
    assert tab.context.cookies() == []
    for each in (tab, second):
        expect(each.get_by_role("searchbox")).to_have_value("charts")
        expect(each.get_by_role("radio", name="Refused")).to_be_checked()
        expect(each.locator(rows)).to_contain_text(["charts.zip"])


def test_a_mirror_that_is_not_on_the_list_says_so_and_leads_home(home, open_tab):
    tab = open_tab(home, "?mirror=0123456789abcdef#traffic")
    expect(tab.locator("#alerts")).to_have_text("This mirror is not on your list.")
    tab.get_by_role("link", name="warcsieve").click()
    expect(tab.locator(".welcome")).to_be_visible()
