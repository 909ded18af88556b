"""The page itself, in Chromium."""

import contextlib
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.archives import store
from support.dashboard import HOSTILE, JOB, Dashboard, dashboard_in_thread
from support.proxy import PATIENCE, start_proxy
from warcsieve.archive import ArchiveWriter


@pytest.fixture(autouse=True)
def _patient_expectations():
    expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture
def open_tab(chromium):
    """Opens a dashboard. In the end it must have had no script error, nor asked anyone else."""
    errors, strays = [], []
    with contextlib.ExitStack() as stack:

        def open_(dashboard, **options):
            context = stack.enter_context(contextlib.closing(chromium.new_context(**options)))
            context.set_default_timeout(1000 * PATIENCE)
            tab = context.new_page()
            own = f"{dashboard.origin}/"
            tab.on("pageerror", lambda error: errors.append(error))
            tab.on("request", lambda asked: asked.url.startswith(own) or strays.append(asked.url))
            tab.goto(dashboard.url)
            return tab

        yield open_
    assert (errors, strays) == ([], [])


def row(tab, text):
    return tab.locator("tbody tr:visible", has=tab.locator("td.address", has_text=text))


def go_to(tab, view):
    tab.get_by_role("link", name=view).click()


def test_traffic_is_filtered_by_verdict_chart_and_run(dashboard, open_tab):
    tab = open_tab(dashboard)
    listed = tab.locator("td.address")
    expect(row(tab, "charts.zip").locator(".verdict, .cause")).to_have_text(["Refused", "-*.zip"])
    expect(tab.locator(".tile.refuse strong")).to_have_text("4")

    tab.get_by_role("radio", name="Errors").check()
    expect(listed).to_have_count(3)
    tab.get_by_label("Run", exact=True).select_option("1")
    expect(listed).to_have_count(2)
    tab.get_by_role("region", name="By type").get_by_text("video/mp4").click()
    expect(listed).to_have_count(1)
    expect(listed).to_contain_text(["/media/clip"])

    assert dashboard.token not in tab.url
    tab.reload()
    expect(row(tab, "charts.zip")).to_be_visible()


def test_a_rule_is_added_by_keyboard_alone(site, dashboard, open_tab, job_file):
    tab = open_tab(dashboard)
    keys = tab.keyboard
    expect(row(tab, "charts.zip")).to_be_visible()

    keys.press("/")
    keys.insert_text("/docs/")
    expect(tab.locator("td.address")).to_have_count(2)
    for key in ("Tab", "Tab", "Tab", "ArrowDown", "Enter"):
        keys.press(key)
    expect(tab.get_by_role("menuitem", name="Refuse this host")).to_be_focused()
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(tab.locator("dialog .total.refuse")).to_contain_text("2 URLs")
    assert job_file.read_text() == JOB
    keys.press("Enter")

    expect(tab.locator(".toast")).to_contain_text("Saved warcsieve.yaml")
    assert job_file.read_text() == f'{JOB}  - "-{site.authority}/docs/*"\n'
    expect(tab.locator("td.actions button").last).to_be_focused()


def test_the_editor_checks_previews_and_saves(dashboard, open_tab, job_file):
    tab = open_tab(dashboard)
    go_to(tab, "Rules")
    editor, save = tab.get_by_role("textbox", name="Rules"), tab.get_by_role("button", name="Save")
    expect(editor).to_have_value(JOB)

    editor.fill(JOB + '  - "-*[0-9"\n')
    expect(tab.locator(".problems")).to_contain_text("Line 5 bad rule")
    expect(tab.locator(".line.error")).to_have_text('- "-*[0-9"')
    expect(save).to_be_disabled()

    edited = JOB + '  - "-.gif"\n  - "-*.png"\n'
    editor.fill(edited)
    expect(tab.locator(".line.warning")).to_have_text('- "-.gif"')
    expect(tab.locator(".group.refuse")).to_contain_text("/img/logo.png")

    Path("theirs").write_text("# Theirs\n")
    Path("theirs").replace(job_file)
    tab.get_by_role("button", name="Keep my text").click()
    editor.press("Control+s")
    expect(tab.locator(".toast")).to_contain_text("Saved")
    assert job_file.read_text() == edited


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


def test_a_view_that_cannot_be_loaded_says_so(dashboard, open_tab):
    tab = open_tab(dashboard)
    expect(row(tab, "charts.zip")).to_be_visible()

    tab.get_by_role("searchbox").fill("\0")

    expect(tab.locator(".notice.error")).to_have_text("text: expected text")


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


def test_a_click_on_a_chart_survives_the_next_figures(start_dashboard, open_tab):
    def refuse(url):
        with ArchiveWriter.open("archive", "proxy") as writer:
            writer.record_verdict(url, "refuse", stage="url", rule="-*")

    refuse("http://a.test/")
    tab = open_tab(start_dashboard(archive="archive"))
    tab.get_by_role("region", name="By host").get_by_text("a.test").hover()

    tab.mouse.down()
    with tab.expect_response("**/api/charts?run=2") as news:
        refuse("http://b.test/")
    news.value.finished()
    expect(row(tab, "b.test")).to_be_visible()
    tab.mouse.up()

    expect(tab.locator(".chip")).to_have_text("a.test")
