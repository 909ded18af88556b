"""The Traffic and Rules views, in Chromium."""

from pathlib import Path

from playwright.sync_api import expect

from support.dashboard import JOB, go_to, row
from warcsieve.archive import ArchiveWriter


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


def test_a_view_that_cannot_be_loaded_says_so(dashboard, open_tab):
    tab = open_tab(dashboard)
    expect(row(tab, "charts.zip")).to_be_visible()

    tab.get_by_role("searchbox").fill("\0")

    expect(tab.locator(".notice.error")).to_have_text("text: expected text")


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
