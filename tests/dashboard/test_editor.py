"""The rule editor's routes: checking, previewing, row actions and saving."""

import codecs
import os
import shutil
from pathlib import Path

import pytest

from support.commands import warcsieve
from support.crawling import crawl, held, links
from support.dashboard import JOB, Dashboard
from support.proxy import start_proxy
from warcsieve import private
from warcsieve.archive import Archive, ArchiveWriter
from warcsieve.dashboard.preview import Previewer
from warcsieve.dashboard.tryout import RulesTrial, try_rules
from warcsieve.dashboard.wording import without_flags
from warcsieve.jobs.sites import sites_to_crawl
from warcsieve.settings import JobSource
from warcsieve.settings.edits import EDITS_FILE, RuleEdit
from warcsieve.settings.memory import Value


@pytest.fixture
def copy(site):
    """An archive whose own rules may be edited."""
    return shutil.copytree(site.archive, Path("copied"))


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


def test_the_progress_of_a_preview_only_rises(site, job_file):
    source, told = JobSource({"archive": site.archive}), []
    saved, edited = source.load(), source.load({job_file: JOB + '  - "-*/docs/*"'})

    with Archive.open(site.archive) as archive:
        Previewer().compare(archive, saved, edited, progress=lambda *step: told.append(step))

    assert told == sorted(told)
    assert told[0] == (0, 100) < (50, 100) < told[-1] < (100, 100)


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
        ("accept", "/files/charts.zip", "+whole:http://{host}/files/charts.zip*[]", "accept"),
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


def test_without_a_job_file_the_archive_keeps_the_rule(site, copy, start_dashboard):
    dashboard = start_dashboard(archive=copy, preset=["no-video"])
    described = dashboard.get("rules")
    [own] = described["files"]
    assert (own["text"], own["copied_from"]) == ("-*.zip\n-mime:video/*\n", ["warcsieve.yaml"])
    assert [fixed["source"] for fixed in described["fixed"]] == ["preset no-video"]

    dashboard.act("type", site.url("/img/logo.png"))

    assert not Path("warcsieve.yaml").exists()
    for reader in (dashboard, start_dashboard(archive=copy)):
        assert reader.get("url", url=site.url("/img/logo.png"))["verdict"] == "refuse"


@pytest.mark.parametrize(
    ("action", "path", "verdict"),
    [("accept", "/new.html", "accept"), ("folder", "/img/logo.png", "refuse")],
)
def test_an_action_outranks_the_rules_that_were_given(
    site, copy, job_file, start_dashboard, action, path, verdict
):
    dashboard = start_dashboard(archive=copy, rules=["-*/new.html +*/logo.png"])

    dashboard.act(action, site.url(path))

    assert dashboard.get("url", url=site.url(path))["verdict"] == verdict
    assert job_file.read_text() == JOB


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


def test_the_rules_from_a_pipe_can_be_added_to(site, copy, start_dashboard):
    reading, writing = os.pipe()
    with open(reading), open(writing, "w") as pipe:
        pipe.write(JOB)
        pipe.close()
        dashboard = start_dashboard(archive=copy, config=f"/dev/fd/{reading}")

        dashboard.act("type", site.url("/img/logo.png"))

        [own] = dashboard.get("rules")["files"]
    assert own["text"].split() == ["-*.zip", "-mime:video/*", "-mime:image/png"]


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


def two_sites(serve):
    routes = {"/": links("/a/1.html", "/b/1.html", "/c/1.html"), "*": "A page."}
    sites = serve(routes), serve(routes)
    Path("job.yaml").write_text('rules: ["-*/a/*"]')
    crawl(sites[0].url(), config=Path("job.yaml"))
    crawl(sites[1].url(), rules=["-*/b/*"])
    return sites


def test_each_site_has_its_rules_and_an_edit_is_what_update_and_export_use(serve, start_dashboard):
    first, second = two_sites(serve)
    dashboard = start_dashboard(archive="archive")
    texts = dashboard.get("rules")["files"]
    assert [each["text"] for each in texts] == ["-*/a/*\n", "-*/b/*\n"]

    saved = dashboard.post("rules/save", **texts[0] | {"text": "# Not C\n-*/c/*\n"})
    dashboard.act("folder", second.url("/a/1.html"))

    assert (saved["live"], saved["message"]) == (False, "The next update and export use it.")
    dashboard.post("rules/save", 409, **texts[0])
    warcsieve("export", "-o", "copy")
    copied = {(path.parts[1][-5:], path.parent.name) for path in Path("copy").rglob("1.html")}
    assert copied == {(first.authority[-5:], "b"), (second.authority[-5:], "c")}
    warcsieve("crawl")
    assert {"/a/1.html", "/b/1.html"} == {p for p in held(first, run=3) if p.endswith(".html")}
    assert {"/c/1.html"} == {p for p in held(second, run=4) if p.endswith(".html")}
    assert dashboard.get("rules")["files"][0]["text"] == "# Not C\n-*/c/*\n"


def test_an_edit_from_someone_else_lifts_no_guard_and_holds_no_secret(serve, start_dashboard):
    site = serve({"/": "Home."})
    crawl(site.url())
    dashboard = start_dashboard(archive="archive")
    [own] = dashboard.get("rules")["files"]

    dashboard.post("rules/save", **own | {"text": "+*/delete?password=hunter2"})

    def job():
        return sites_to_crawl(JobSource({}))[0].load()

    assert "hunter2" not in Path("archive", EDITS_FILE).read_text()
    assert (job().rules[0].text, job().foreign) == ("+*/delete?password=hunter2", frozenset())
    shutil.rmtree(private.data_folder("edits"))
    assert "rules" in job().foreign


@pytest.mark.parametrize(
    ("rules", "before", "text", "expected"),
    [
        ("-a -b -c", "-b -c", "-c +b", "-a -c +b"),
        ("-a", "", "-b", "-a -b"),
        ("-a -new -b", "-a -b", "-b -c", "-new -b -c"),
    ],
)
def test_an_edit_leaves_the_rules_that_it_did_not_see(rules, before, text, expected):
    edit = RuleEdit(tuple(before.split()), text, {}, None, 0)

    edited = edit.applied_to([Value("rules", rule, "job.yaml") for rule in rules.split()])

    assert [rule.value for rule in edited] == expected.split()


def test_only_what_a_running_capture_has_taken_up_is_in_use(job_file, start_dashboard):
    with start_proxy("--ui", "--rules=+*.gif", "--max-file-size=9M") as proxy:
        own = Dashboard.of(proxy)

        def add(dashboard, line, path="warcsieve.yaml"):
            [file] = [each for each in dashboard.get("rules")["files"] if each["path"] == path]
            saved = dashboard.post("rules/save", **file | {"text": f"{file['text']}{line}\n"})
            return saved["live"], " ".join([saved["message"], *saved["warnings"]]).strip()

        assert add(own, '  - "+*.png"') == (True, "It is in use now.")
        assert add(own, '  - "-*/a/*"')[1].endswith("with +*.gif, which wins where both match.")
        assert add(own, "timeout: 5") == (
            False,
            "The change to timeout takes effect in the next run.",
        )
        assert add(own, "max_file_size: 1M") == (
            False,
            "The capture was started with its own value for max_file_size, which stays in use.",
        )
        other = start_dashboard(archive="archive")
        assert add(other, "max_page_size: 1M") == (True, "It is in use now.")


@pytest.mark.parametrize(
    ("rules", "url", "verdicts", "lines"),
    [
        ("-*.zip", "/docs/a.zip", ["accept", "accept", "refuse"], []),
        ("-*\n-.gif", "other.test", ["accept", "refuse", "refuse"], [2]),
        ("-*.zip\n\n*.gif", "", [], [3]),
        ("", "ftp://h.test/", ["accept", "accept", "fail"], []),
    ],
)
def test_rules_are_tried_without_an_archive(rules, url, verdicts, lines):
    found = try_rules(RulesTrial(rules, "h.test/docs/", url, "new", traffic=True))

    assert [each["verdict"] for each in found["verdicts"]] == verdicts
    assert [problem["line"] for problem in found["problems"]] == lines


def test_rules_are_tried_on_the_traffic_in_a_folder(site):
    shutil.copytree(site.archive, "mirror/_archive")

    found = try_rules(RulesTrial("-*.png -mime:video/*", folder="mirror", traffic=True))

    assert urls_of(found["preview"]["lost"]) == {site.url("/img/logo.png")}
    assert urls_of(found["preview"]["gained"]) == {site.url("/files/charts.zip")}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("--follow-actions or +*/--depth/*", "the setting “follow_actions: true” or +*/--depth/*"),
        ("max_depth (--depth)", "max_depth (the setting “depth”)"),
        ("give --no-robots.", "give the setting “robots: false”."),
    ],
)
def test_messages_name_no_flags(message, expected):
    assert without_flags(message) == expected
