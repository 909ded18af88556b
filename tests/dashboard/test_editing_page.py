"""The Rules view and a row's actions, in Chromium."""

import contextlib
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.commands import wait_until, warcsieve
from support.crawling import PNG, crawl, held, images, links
from support.dashboard import JOB, Dashboard, button, dashboard_of_command, go_to, row
from support.origin import Reply, redirect
from support.proxy import PATIENCE, start_proxy
from warcsieve.analysis import trial
from warcsieve.dashboard.companion import accompanying


def editor_in(tab):
    return tab.get_by_role("textbox", name="Rules")


def act_on(tab, text, action):
    row(tab, text).get_by_role("button").click()
    tab.get_by_role("menuitem", name=action).click()


def type_and_wait(tab, text):
    """Until the server has the draft."""
    with tab.expect_response(
        lambda answer: "rules/check" in answer.url and answer.request.post_data_json["text"] == text
    ) as checked:
        editor_in(tab).fill(text)
    checked.value.finished()
    expect(tab.locator(".outlook .totals")).to_be_visible()


@contextlib.contextmanager
def crawl_held_at_slow(serve, routes, *arguments):
    """A mirror with `--ui` that waits at /slow until the dashboard's `release()`."""
    released = threading.Event()
    site = serve(routes | {"/slow": lambda _: released.wait(PATIENCE) and "At last."})
    pace = ("--concurrency", 1, "--delay", 0, "--timeout", PATIENCE, "--no-robots", "--no-check")
    command = ("mirror", site.url(), "-o", "copy", "--ui", *pace, *arguments)
    with dashboard_of_command(*command) as dashboard:
        wait_until(lambda: site.seen("/slow"), "the slow page")
        dashboard.release = released.set
        yield site, dashboard


def test_a_rule_is_added_by_keyboard_alone(site, dashboard, open_tab, job_file):
    tab = open_tab(dashboard, "#traffic")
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


@pytest.mark.parametrize("given", [("-c", "job.yaml"), ("--rules=-*.zip",)])
def test_a_reopened_archive_has_its_captures_rules(serve, start_dashboard, open_tab, given):
    site = serve({"/": links("a.zip", "b.html"), "*": "A page."})
    Path("job.yaml").write_text('rules: ["-*.zip"]')
    warcsieve("crawl", site.url(), "--delay", 0, *given)
    tab = open_tab(start_dashboard(archive="archive"), "#traffic")

    row(tab, "a.zip").get_by_role("link").click()
    expect(tab.locator(".toolbar", has_text="as they are now")).to_contain_text("Refused")
    go_to(tab, "Rules")
    expect(editor_in(tab)).to_have_value("-*.zip\n")
    editor_in(tab).fill("-*/b.html\n")
    expect(tab.locator(".group.accept")).to_contain_text("/a.zip")
    button(tab, "Save").dblclick()

    expect(tab.locator(".toast")).to_contain_text("The next update and export use it.")
    expect(tab.locator(".notice.error")).to_have_count(0)
    reopened = start_dashboard(archive="archive")
    assert reopened.get("url", url=site.url("/b.html"))["rule"] == "-*/b.html"


def test_refusing_a_folder_during_a_crawl_shows_the_true_loss(serve, open_tab):
    kept, queued = ["/old/1.html", "/old/2.html"], ["/old/3.html", "/old/4.html", "/old/5.html"]
    routes = {"/": links(*kept, "/slow", *queued, "/z.html"), "/old/1.html": links("/only.html")}
    routes["*"] = "A page."
    with crawl_held_at_slow(serve, routes, "--rules=+*.html") as (site, dashboard):
        wait_until(lambda: dashboard.get("status")["progress"]["queued"] == 5, "the whole queue")
        tab = open_tab(dashboard, "#traffic")

        act_on(tab, "/old/2.html", "Refuse this folder")

        expect(tab.locator("dialog .total.refuse")).to_contain_text("6 URLs2 kept, 4 queued")
        button(tab, "Save rule").click()
        expect(tab.locator(".toast")).to_contain_text("It is in use now.")
        dashboard.release()
        assert dashboard.process.wait(PATIENCE) == 0

    assert not set(queued) & set(site.targets)
    assert [path.name for path in Path("copy").rglob("?.html")] == ["z.html"]


def test_a_loss_that_is_only_a_limit_can_be_made_exact(
    serve, start_dashboard, open_tab, monkeypatch
):
    monkeypatch.setattr(trial, "PAGES_SEARCHED", 0)
    routes = {"/": links("/a.html", "/b.html"), "/a.html": links("/far.html"), "*": "A page."}
    site = serve(routes | {"/b.html": links("/c.html"), "/c.html": links("/far.html")})
    warcsieve("crawl", site.url(), "--delay=0", "--concurrency=1", "--rules=-*.zip")
    tab = open_tab(start_dashboard(archive="archive"), "#rules")
    expect(editor_in(tab)).to_have_value("-*.zip\n")

    editor_in(tab).fill("-*/a.html\n")
    expect(tab.locator(".total.refuse")).to_contain_text("Loses at most\N{MINUS SIGN}2 URLs")
    button(tab, "Search them all").click()

    expect(tab.locator(".total.refuse")).to_contain_text("Loses\N{MINUS SIGN}1 URL")
    expect(button(tab, "Search them all")).to_have_count(0)


def test_the_editor_says_in_use_now_only_of_what_is(job_file, open_tab):
    with start_proxy("--ui", "--rules=+*.gif") as proxy:
        tab = open_tab(Dashboard.of(proxy), "#rules")
        tab.get_by_label("File").select_option("warcsieve.yaml")
        tab.reload()
        expect(editor_in(tab)).to_have_value(JOB)
        text, toast = JOB, tab.locator(".toast")

        for line, warning in (
            ('  - "-*/a/*"', "started with +*.gif, which wins where both match."),
            ("timeout: 5", "The change to timeout takes effect in the next run."),
        ):
            editor_in(tab).fill(text := f"{text}{line}\n")
            button(tab, "Save").click()
            expect(tab.locator("[role=status] .notice.warning")).to_contain_text(warning)
            expect(toast).not_to_contain_text("It is in use now")

        editor_in(tab).fill(f"{text}max_page_size: 1M\n")
        button(tab, "Save").click()
        expect(toast).to_contain_text("It is in use now.")


def test_an_accepted_page_arrives_whole_also_from_a_second_host(serve, start_dashboard, open_tab):
    def pages(folder):
        return {
            f"{folder}/go": redirect(f"{folder}/page.html"),
            f"{folder}/page.html": '<link rel="stylesheet" href="a.css">'
            + images("a.png")
            + links("next.html"),
            f"{folder}/a.css": Reply("body { background: url(b.png) }", "text/css"),
            f"{folder}/a.png": PNG,
            f"{folder}/b.png": PNG,
        }

    other = serve(pages("/far"), host="127.0.0.2")
    site = serve({"/": links("/old/go", other.url("/far/go"))} | pages("/old"))
    rules = "--rules=-*/old/* -*.png"
    warcsieve("mirror", site.url(), "-o", "copy", "-a", "archive", "--delay=0", "--no-check", rules)
    dashboard = start_dashboard(archive="archive")
    tab = open_tab(dashboard, "#traffic")

    for origin, folder in ((site, "/old"), (other, "/far")):
        act_on(tab, f"{folder}/go", "Accept this URL")
        button(tab, "Save and fetch").click()
        expect(tab.locator("dialog")).to_have_count(0)
        wait_until(lambda: dashboard.get("status")["can_start"], "the end of the fetch")

        tab.goto(f"{dashboard.origin}/#traffic")
        tab.reload()
        expect(row(tab, f"{folder}/b.png").locator(".verdict")).to_have_text("Kept")
        assert {path for path in held(origin) if folder in path} == set(pages(folder))
    assert len(list(Path("copy").rglob("b.png"))) == 2


def test_a_refusal_is_explained_in_the_words_of_the_page(serve, start_dashboard, open_tab):
    site = serve({"/": links("/a.html"), "/a.html": links("/deep.html")})
    warcsieve("crawl", site.url(), "--delay=0", "--depth=1")
    tab = open_tab(start_dashboard(archive="archive"))

    expect(row(tab, "/deep.html").locator(".cause")).to_contain_text("depth")
    act_on(tab, "/deep.html", "Accept this URL")

    expect(tab.locator("dialog .notice.warning")).to_contain_text("the setting “depth”")
    assert "--" not in tab.locator("body").inner_text()


def test_an_omission_in_yaml_is_named_at_its_line(dashboard, open_tab):
    tab = open_tab(dashboard, "#rules")
    expect(editor_in(tab)).to_have_value(JOB)

    for line, cause in (
        ('user_agent: "me', "a closing quote"),
        ("preset: [no-video", "add ]"),
        ("depth 3", "a colon is missing"),
    ):
        editor_in(tab).fill(f"delay: 1\n{line}\n{JOB}")
        expect(tab.locator(".problems")).to_contain_text(cause)
        expect(tab.locator(".problems")).to_contain_text("Line 2")
        expect(tab.locator(".line.error")).to_have_text(line)


def test_a_failed_save_keeps_its_error_and_the_draft(start_dashboard, open_tab):
    Path("jobs").mkdir()
    # The name leaves no room for that of the file which is written beside it.
    job = Path("jobs", f"{'n' * 245}.yaml")
    job.write_text(JOB)
    tab = open_tab(start_dashboard(config=job), "#rules")
    expect(editor_in(tab)).to_have_value(JOB)
    edited, error = JOB + '  - "-*.png"\n', tab.locator("[role=alert] .notice.error")

    editor_in(tab).fill(edited)
    button(tab, "Save").click()

    expect(error).to_contain_text("Cannot save")
    type_and_wait(tab, edited := f"{edited}# Later\n")
    expect(error).to_be_visible()
    expect(button(tab, "Save")).to_be_enabled()
    tab.reload()
    expect(editor_in(tab)).to_have_value(edited)
    assert job.read_text() == JOB


@pytest.mark.parametrize(
    ("name", "text", "settings"),
    [
        ("more.txt", "-*/slow\n", {"rules_file": ["more.txt"]}),
        ("warcsieve.yaml", 'rules: ["-*/slow"]\n', {}),
    ],
    ids=["rules file", "new job file"],
)
def test_a_draft_can_be_saved_after_its_capture_has_ended(serve, open_tab, name, text, settings):
    released = threading.Event()
    site = serve({"/": links("/slow"), "/slow": lambda _: released.wait(PATIENCE) and "At last."})
    Path("more.txt").write_text("-*.zip\n")
    with accompanying(0) as companion, ThreadPoolExecutor(1) as beside:
        crawled = beside.submit(
            crawl, site.url(), watcher=companion.watch, timeout=PATIENCE, **settings
        )
        wait_until(lambda: site.seen("/slow"), "the slow page")
        tab = open_tab(Dashboard(companion.url), f"#rules?file={name}")
        type_and_wait(tab, text)
        with tab.expect_response("**/api/rules?*"):
            released.set()
            crawled.result()

        tab.get_by_role("button", name=re.compile("Save|Create")).click()

        expect(tab.locator(".toast")).to_contain_text("The next update and export use it.")
    assert Path(name).read_text() == text


def test_a_draft_outlives_the_capture_and_its_dashboard(serve, start_dashboard, open_tab):
    edited, routes = "-*.zip\n-*/slow\n", {"/": links("/slow")}
    with crawl_held_at_slow(serve, routes, "--rules=-*.zip") as (site, dashboard):
        tab = open_tab(dashboard, "#rules")
        expect(editor_in(tab)).to_have_value("-*.zip\n")
        type_and_wait(tab, edited)
        dashboard.release()
        expect(tab.get_by_text("Your edit is kept.")).to_be_visible()

    with tab.expect_download() as download:
        button(tab, "Download the text").click()
    assert download.value.path().read_text() == edited
    reopened = start_dashboard(archive="copy/_archive")
    tab = open_tab(reopened, "#rules")
    expect(editor_in(tab)).to_have_value(edited)
    button(tab, "Save").click()
    expect(tab.locator(".toast")).to_contain_text("Saved the rules of")
    assert reopened.get("url", url=site.url("/slow"))["rule"] == "-*/slow"


def test_discarding_a_draft_can_be_undone(site, start_dashboard, open_tab):
    tab = open_tab(start_dashboard(archive=shutil.copytree(site.archive, "copied")), "#rules")
    saved = "-*.zip\n-mime:video/*\n"
    expect(editor_in(tab)).to_have_value(saved)
    editor_in(tab).fill("-*.png\n")

    button(tab, "Discard").click()
    expect(editor_in(tab)).to_have_value(saved)
    button(tab, "Undo").click()

    expect(editor_in(tab)).to_have_value("-*.png\n")
    expect(tab.locator(".group.refuse")).to_contain_text("/img/logo.png")
