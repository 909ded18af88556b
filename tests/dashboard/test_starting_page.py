"""The list of mirrors and "New mirror", in Chromium, and the way to a copy in Firefox too."""

import os
import re
import shlex
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.commands import wait_until, warcsieve
from support.dashboard import button, headline, start_mirror
from support.firefox import launched_firefox
from support.origin import Reply
from warcsieve.jobs.board import Pigeonhole

SITE = {
    "/": '<title>Harbour</title><a id=tides href="/tides.html">Tides</a>'
    '<a href="/charts.zip">.</a> <a href="/clip.mp4">.</a>',
    "/tides.html": "<p>High water is at noon.",
    "/charts.zip": Reply(b"PK", "application/zip"),
    "/clip.mp4": Reply(bytes(50), "video/mp4"),
}


def files_of(folder):
    return sorted(path.name for path in Path(folder).glob("127*/*"))


def test_a_new_mirror_is_made_as_its_command_would_and_its_copy_opens(home, serve, open_tab):
    origin = serve(SITE)
    folder = Path.home() / "Websites" / origin.authority.replace(":", "_")
    tab = open_tab(home, None)
    tab.get_by_role("link", name="New mirror").click()
    tab.get_by_label("Address", exact=True).fill(origin.url())
    tab.get_by_role("checkbox", name="Video").check()
    tab.get_by_text("Rules of your own").click()
    tab.get_by_role("textbox", name="Rules").fill("-*.zip")
    tab.get_by_label("Try a URL").fill("/charts.zip")
    expect(tab.locator(".tried li").last).to_contain_text("Refused")
    command = f"warcsieve mirror {origin.url()} -o {folder} --preset no-video --rules '-*.zip'"
    expect(tab.locator(".command pre")).to_have_text(command)
    tab.reload()
    expect(tab.locator(".command pre")).to_have_text(command)
    assert not folder.exists()

    button(tab, "Start").dblclick()
    expect(headline(tab)).to_have_text("Finished")
    expect(tab.locator(".job .tile.refuse strong")).to_have_text("2")
    expect(tab.locator(".findings h2")).to_have_text("The check found nothing broken")
    assert len(origin.seen("/")) == 1
    tab.get_by_role("link", name="Open the copy").click()
    copy = tab.frame_locator("iframe.archived")
    copy.get_by_role("link", name="Harbour").click()
    copy.locator("#tides").click()
    expect(copy.locator("body")).to_contain_text("High water is at noon.")
    expect(tab).to_have_url(re.compile("tides.html"))
    tab.reload()
    expect(copy.locator("body")).to_have_text("High water is at noon.")

    warcsieve(*shlex.split(command.replace(str(folder), "typed"))[1:])
    assert files_of(folder) == files_of("typed") == ["index.html", "tides.html"]
    tab.get_by_role("link", name="Mirrors").click()
    expect(tab.locator(".mirrors li small")).to_have_text(["~/typed", f"~/Websites/{folder.name}"])
    expect(tab.locator(".mirrors .state")).to_have_text(["Finished", "Finished"])


def test_firefox_goes_from_a_new_mirror_to_reading_its_copy(home, serve, tmp_path_factory):
    origin = serve(SITE)
    with launched_firefox(tmp_path_factory.mktemp("firefox")) as firefox:
        firefox.open(home.url)
        firefox.click(".welcome a")
        firefox.type("input.large", origin.url())
        firefox.see("warcsieve mirror")
        firefox.click(".new-mirror button.primary")
        firefox.see("Finished")
        firefox.see("The check found nothing broken")
        firefox.reload()
        firefox.click(".job a.primary")
        firefox.enter("iframe.archived")
        firefox.click("h3 a")
        firefox.click("#tides")
        firefox.see("High water is at noon.")


def test_the_form_names_what_is_wrong_and_starts_nothing(home, open_tab):
    Path("file").touch()
    tab = open_tab(home, "#new")
    expect(tab.get_by_role("radio", name="Everything")).to_be_checked()
    button(tab, "Start").click()
    expect(tab.get_by_label("Address", exact=True)).to_have_accessible_description(
        "Give the address of a site."
    )
    expect(tab.get_by_label("Address", exact=True)).to_be_focused()

    tab.get_by_label("Address", exact=True).fill("http://ann:sesame@127.0.0.1:9/")
    expect(tab.locator(".command pre")).to_contain_text("--auth USER:PASSWORD")
    assert "sesame" not in tab.url + tab.locator("main").inner_text()
    tab.get_by_label("Folder", exact=True).fill("file/site")
    button(tab, "Start").click()
    expect(tab.locator("small.bad:visible")).to_have_text(
        f"{os.path.abspath('file')} is a file, not a folder."
    )
    assert home.get("mirrors")["mirrors"] == []


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({"address": "ftp://127.0.0.1/"}, "address"),
        ({"address": "http//127.0.0.1/"}, "address"),
        ({"folder": "n" * 300}, "folder"),
        ({"rules": "zip"}, "rules"),
        ({"preset": ["unheard-of"]}, "preset"),
        ({"depth": -1}, "depth"),
    ],
)
def test_a_bad_value_is_named_without_flags(home, values, field):
    form = {"address": "127.0.0.1:9"} | values
    problem = home.post("mirrors/plan", **form)["problem"]
    assert (problem["field"], "--" in problem["message"]) == (field, False)
    assert home.post("mirrors/new", 400, **form) == {"error": problem["message"]}


@pytest.mark.parametrize(
    ("typed", "is_spelled_out"),
    [("~/a b", False), ('"HOME/a b"', False), ("file://HOME/a%20b", False), ("a b", True)],
)
def test_a_folder_may_be_pasted_and_a_bare_name_is_spelled_out(home, typed, is_spelled_out):
    typed, folder = typed.replace("HOME", str(Path.home())), Path.home() / "a b"

    plan = home.post("mirrors/plan", address="127.0.0.1:9", folder=typed)

    assert plan["folder"] == str(folder)
    assert plan["note"] == (f"That is {folder}." if is_spelled_out else None)
    assert home.post("mirrors/add", 400, folder=typed)["error"].startswith(f"{folder} holds no")


def test_the_list_loses_only_archives_that_have_long_been_gone(own_home):
    Path("old").mkdir()
    holes = {name: Pigeonhole.of(Path(name)) for name in ("old", "gone", "unplugged")}
    for name, hole in holes.items():
        hole.enter(Path(name))
    for name in ("old", "gone"):
        os.utime(holes[name].log.parent, (0, 0))

    Pigeonhole.of(Path("new")).enter(Path("new"))

    assert [name for name, hole in holes.items() if hole.log.parent.exists()] == [
        "old",
        "unplugged",
    ]


def test_a_failed_start_says_why_and_leads_back_to_the_form(home, serve, open_tab):
    origin = serve({"/": Reply(status=404), "/right/": "Here."})
    tab = open_tab(home, None)
    start_mirror(tab, origin.url())
    expect(headline(tab)).to_have_text("Failed")
    expect(tab.locator(".job .notice")).to_contain_text("404")

    tab.get_by_role("link", name="Change the address").click()
    expect(tab.get_by_label("Address", exact=True)).to_have_value(origin.url())
    tab.get_by_label("Address", exact=True).fill(origin.url("/right/"))
    tab.keyboard.press("Enter")
    expect(headline(tab)).to_have_text("Finished")
    expect(tab.locator(".job .notice")).to_have_count(0)
    expect(tab.locator(".job .tile:visible strong")).to_have_text(["1", "0", "0", "0"])
    assert home.get("mirrors")["mirrors"][0]["addresses"] == [origin.url("/right/")]

    button(tab, "Update").click()
    wait_until(lambda: len(origin.seen("/right/")) == 2, "the update")
    wait_until(lambda: not home.get("mirrors")["mirrors"][0]["job"]["running"], "its end")
    assert home.get("mirrors")["mirrors"][0]["state"] == "finished"


def test_a_folder_is_put_on_the_list_and_taken_off_it(home, site, open_tab):
    tab = open_tab(home, None)
    button(tab, "Open a folder").click()
    tab.keyboard.type("nowhere\n")
    expect(tab.get_by_role("dialog")).to_contain_text("holds no mirror or archive")
    tab.get_by_role("dialog").get_by_role("textbox").fill(str(site.archive))
    button(tab, "Open").click()
    expect(headline(tab)).to_have_text("Finished")

    tab.go_back()
    button(tab, f"Actions for {site.authority}").click()
    tab.get_by_role("menuitem", name="Take off this list").click()
    expect(tab.locator(".welcome")).to_be_visible()
    assert (site.archive / "index.sqlite").exists()
