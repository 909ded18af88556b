"""The rule editor's routes: checking, previewing, row actions and saving."""

import codecs
import os
from pathlib import Path

import pytest

from support.dashboard import JOB
from warcsieve.archive import ArchiveWriter


def preview(dashboard, text):
    return dashboard.post("rules/preview", path="warcsieve.yaml", text=text)


def urls_of(side):
    return {change["url"] for group in side["by_rule"] for change in group["examples"]}


def save(dashboard, text, expect=200):
    return dashboard.post(
        "rules/save", expect, **dashboard.get("rules")["files"][-1] | {"text": text}
    )


@pytest.mark.parametrize(
    ("added", "level", "words"),
    [
        ('  - "-*[0-9"', "error", "unclosed *["),
        ("rulez: []", "error", "rules"),
        ("filters: [{kind: budgie}]", "error", "budget"),
        ("depth: @", "error", "@"),
        ('  - "-.gif"', "warning", "-*.gif"),
    ],
)
def test_a_problem_is_reported_at_its_line(dashboard, added, level, words):
    [problem] = dashboard.post("rules/check", path="warcsieve.yaml", text=JOB + added)["problems"]

    assert (problem["level"], problem["line"]) == (level, 5)
    assert words in problem["message"]


def test_the_preview_shows_gains_and_losses_and_saves_nothing(site, dashboard, job_file):
    found = preview(dashboard, JOB.replace("-*.zip", "-*.png"))

    assert urls_of(found["lost"]) == {site.url("/img/logo.png")}
    assert urls_of(found["gained"]) == {site.url("/files/charts.zip")}
    assert found["lost"]["bytes"] == 3000
    assert job_file.read_text() == JOB


def test_the_preview_leaves_out_what_earlier_edits_did(site, dashboard):
    saved = JOB + '  - "-*.png"\n'
    save(dashboard, saved)

    further, undone = preview(dashboard, saved + '  - "-*/new.html"'), preview(dashboard, JOB)

    assert urls_of(further["lost"]) == {site.url("/new.html")}
    assert (urls_of(undone["gained"]), undone["lost"]["urls"]) == ({site.url("/img/logo.png")}, 0)
    assert undone["keeps"] == further["keeps"] + 2


@pytest.mark.parametrize(
    ("action", "path", "rule", "verdict"),
    [
        ("host", "/docs/tides.html", "-{host}/*", "refuse"),
        ("folder", "/docs/tides.html", "-{host}/docs/*", "refuse"),
        ("type", "/img/logo.png", "-mime:image/png", "refuse"),
        ("accept", "/files/charts.zip", "+http://{host}/files/charts.zip*[]", "accept"),
        ("accept", "/media/clip", "+mime:video/mp4", "accept"),
    ],
)
def test_a_row_action_adds_a_rule_that_does_it(
    site, dashboard, job_file, action, path, rule, verdict
):
    url, rule = site.url(path), rule.format(host=site.authority)
    assert dashboard.get("url", url=url)["verdict"] != verdict

    dashboard.act(action, url)

    assert job_file.read_text() == f'{JOB}  - "{rule}"\n'
    assert dashboard.get("url", url=url)["verdict"] == verdict


@pytest.mark.parametrize(
    ("action", "url", "bystander"),
    [
        ("folder", "http://h.test/a*/x", "http://h.test/ab/x"),
        ("folder", "http://h.test/*[a]/x", "http://h.test/a/x"),
        ("folder", "http://h.test/mime:a/x", "http://h.test/mime/x"),
        ("folder", "http://h.test/caf%C3%A9%20'1'/x?to=/a/", "http://h.test/cafe/x"),
        ("host", "http://h.test/", "http://h.test.example/"),
        ("host", "http://h.test:81/", "http://h.test:8181/"),
        ("host", "http://[::1]:81/", "http://[::2]:81/"),
        ("accept", "http://h.test/a.zip?x=*&y=\\", "http://h.test/a.zip?x=1&y=\\"),
        ("accept", "http://h.test/a.zip", "http://h.test/a.zip?page=2"),
    ],
)
def test_a_row_action_takes_odd_urls_literally(job_file, start_dashboard, action, url, bystander):
    ArchiveWriter.open("archive", "proxy").close()
    dashboard = start_dashboard(archive="archive")
    before = dashboard.get("url", url=url)["verdict"]

    dashboard.act(action, url)

    assert dashboard.get("url", url=url)["verdict"] != before
    assert dashboard.get("url", url=bystander)["verdict"] == before


@pytest.mark.parametrize(
    ("action", "path", "words"),
    [
        ("accept", "/private/log.html", "robots.txt"),
        ("accept", "/docs/tides.html", "as they are now accept"),
        ("accept", "/new.html", "-*/new.html from --rules comes after"),
        ("folder", "/img/logo.png", "+*/logo.png from --rules comes after"),
        ("type", "/files/charts.zip", "No type is on record"),
    ],
)
def test_an_action_that_would_not_work_says_why(
    site, job_file, start_dashboard, action, path, words
):
    dashboard = start_dashboard(rules=["-*/new.html +*/logo.png"])

    assert words in dashboard.post("rules/propose", action=action, url=site.url(path))["problem"]


def test_the_same_rule_is_not_added_twice(site, dashboard):
    dashboard.act("host", site.url())

    again = dashboard.post("rules/propose", action="host", url=site.url())

    assert again == {"problem": f"-{site.authority}/* is already in use, at warcsieve.yaml:5."}


def test_without_a_job_file_saving_creates_one(site, start_dashboard):
    dashboard = start_dashboard(preset=["no-video"])
    described = dashboard.get("rules")
    assert [(file["path"], file["version"]) for file in described["files"]] == [
        ("warcsieve.yaml", None)
    ]
    assert [fixed["source"] for fixed in described["fixed"]] == ["preset no-video"]

    dashboard.act("type", site.url("/img/logo.png"))

    assert Path("warcsieve.yaml").read_text() == 'rules:\n  - "-mime:image/png"\n'
    assert dashboard.get("url", url=site.url("/img/logo.png"))["verdict"] == "refuse"


def test_a_job_file_that_appears_later_is_followed(site, start_dashboard):
    dashboard = start_dashboard()

    Path("warcsieve.yaml").write_text('rules: ["-*.png"]')

    assert dashboard.get("url", url=site.url("/img/logo.png"))["rule"] == "-*.png"


def test_an_action_goes_into_the_file_whose_rules_come_last(site, job_file, start_dashboard):
    Path("more.txt").write_text("# Ours\n+mime:image/*  # logos")
    dashboard = start_dashboard(rules_file=["more.txt"])

    dashboard.act("type", site.url("/img/logo.png"))

    assert Path("more.txt").read_text() == "# Ours\n+mime:image/*  # logos\n-mime:image/png\n"
    assert job_file.read_text() == JOB


def test_a_job_from_a_pipe_is_shown_but_cannot_be_edited(site, start_dashboard):
    reading, writing = os.pipe()
    with open(reading), open(writing, "w") as pipe:
        pipe.write(JOB)
        pipe.close()
        dashboard = start_dashboard(config=f"/dev/fd/{reading}")

        described = dashboard.get("rules")
        proposal = dashboard.post("rules/propose", action="host", url=site.url())

    assert described["files"] == []
    assert described["fixed"][0]["rules"] == ["-*.zip", "-mime:video/*"]
    assert "no file" in proposal["problem"]


@pytest.mark.parametrize(
    ("mark", "encoding", "end"),
    [
        (b"", "utf-8", "\r\n"),
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\n"),
    ],
)
def test_saving_keeps_the_encoding_and_line_ends(
    site, job_file, start_dashboard, mark, encoding, end
):
    def encoded(text):
        return mark + f"# Café\n{text}".replace("\n", end).encode(encoding)

    job_file.write_bytes(encoded(JOB))

    start_dashboard().act("type", site.url("/img/logo.png"))

    assert job_file.read_bytes() == encoded(JOB + '  - "-mime:image/png"\n')


def test_saving_keeps_a_link_and_the_permissions(job_file, start_dashboard):
    real = job_file.rename("real.yaml")
    real.chmod(0o600)
    job_file.symlink_to(real)

    save(start_dashboard(), "rules: []\n")

    assert job_file.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("rules: []\n", 0o600)
    assert sorted(os.listdir()) == ["real.yaml", "warcsieve.yaml"]


def test_an_invalid_edit_is_not_saved(dashboard, job_file):
    assert "warcsieve.yaml:1: bad rule" in save(dashboard, 'rules: ["*.zip"]', 400)["error"]
    assert job_file.read_text() == JOB


@pytest.mark.parametrize("version", [{}, {"version": None}], ids=["edited", "created"])
def test_an_edit_made_elsewhere_is_not_overwritten(dashboard, job_file, version):
    file = dashboard.get("rules")["files"][0]
    job_file.write_text("# Theirs\n")

    dashboard.post("rules/save", 409, **file | version | {"text": "# Mine\n"})

    assert job_file.read_text() == "# Theirs\n"


def test_a_file_that_was_broken_elsewhere_can_be_mended(site, dashboard, job_file):
    job_file.write_text("rules: [")
    url = site.url("/files/charts.zip")
    assert dashboard.get("url", url=url)["rule"] == "-*.zip"
    assert "Mend the saved" in dashboard.post("rules/propose", action="host", url=url)["problem"]

    save(dashboard, "rules: []")

    assert dashboard.get("url", url=url)["verdict"] == "accept"
