"""What the routes that read say about an archive."""

import gzip
from pathlib import Path

import pytest

from support.archives import store
from support.dashboard import HOSTILE
from warcsieve.archive import ArchiveWriter


def test_a_url_has_its_captures_over_time(site, dashboard):
    found = dashboard.get("url", url=site.url("/docs/tides.html"))

    texts = [dashboard.get("capture", id=each["id"])["text"] for each in found["captures"]]
    assert (found["verdict"], found["via"]) == ("accept", site.url())
    assert [text.split()[-1] for text in texts] == ["noon.", "midnight."]


def test_a_capture_is_data_in_json_and_only_its_start(start_dashboard):
    packed = {"Content-Type": "text/html; charset=iso-8859-1", "Content-Encoding": "gzip"}
    with ArchiveWriter.open("archive", "import") as writer:
        store(writer, "http://h.test/page", HOSTILE)
        store(writer, "http://h.test/long", gzip.compress(b"\xe9" * 100_000), headers=packed)
        store(writer, "http://h.test/image", b"\x89PNG\0", headers={"Content-Type": "image/png"})
    dashboard = start_dashboard(archive="archive")

    page, long, image = (dashboard.get("capture", id=number) for number in (1, 2, 3))

    assert (page["text"], page["cut"]) == (HOSTILE, False)
    assert (long["text"], long["cut"]) == ("é" * 32 * 1024, True)
    assert image["text"] is None
    assert ["Content-Type", "image/png"] in image["headers"]
    answer = dashboard.request("GET", "/api/capture?id=1", dashboard.login)
    assert answer.headers.get_content_type() == "application/json"


def test_search_finds_the_latest_words(site, dashboard):
    [hit] = dashboard.get("search", words="midnight water")["hits"]

    assert (hit["url"], hit["title"]) == (site.url("/docs/tides.html"), "Tides")
    assert dashboard.get("search", words='absent "(*')["hits"] == []


def test_changes_are_those_of_the_last_two_runs(site, dashboard):
    found = dashboard.get("changes")

    assert (found["old"], found["new"]) == (1, 2)
    assert {(row["kind"], row["url"]) for row in found["rows"]} == {
        ("changed", site.url("/")),
        ("changed", site.url("/docs/tides.html")),
        ("gone", site.url("/old.html")),
        ("new", site.url("/new.html")),
    }
    rest = dashboard.get("changes", kind="changed", skip=1)
    assert (rest["total"], len(rest["rows"])) == (2, 1)
    assert rest["counts"] == {"new": 1, "changed": 2, "gone": 1}
    assert found["caveats"] == []


def test_a_timeline_agrees_with_the_changes(start_dashboard):
    url = "http://h.test/caf%C3%A9%20noir"
    answers = [("Tea<!--1-->", 200), ("Tea<!--2-->", 200), ("", 503), ("Cake", 200), ("", 404)]
    for body, status in answers:
        with ArchiveWriter.open("archive", "crawl", [url]) as writer:
            store(writer, url, body, status=status)
    dashboard = start_dashboard(archive="archive")

    timeline = dashboard.get("url", url=url)["captures"]
    kinds = [capture["change"] for capture in timeline]
    assert kinds == ["first", "bytes", "unchecked", "changed", "gone"]
    for run, kind in enumerate(kinds[1:], 2):
        found = dashboard.get("changes", new=run)
        assert (found["counts"], bool(found["caveats"])) == ({kind: 1}, kind == "unchecked")
    diff = dashboard.get("diff", before=timeline[3]["before"], after=timeline[3]["id"])
    assert diff["passages"][0][:2] == [["removed", "Tea"], ["added", "Cake"]]
    assert [row["url"] for row in dashboard.get("traffic", text="CAFÉ noir")["rows"]] == [url]


@pytest.mark.parametrize(("with_rules", "has_logo"), [(True, False), (False, True)])
def test_a_folder_is_exported_with_or_without_the_rules(start_dashboard, with_rules, has_logo):
    dashboard = start_dashboard(rules=["-*.png"])

    state = dashboard.export(format="folder", output="site", with_rules=with_rules)

    assert state["entry"] == str(Path("site/index.html").absolute())
    assert "midnight" in next(Path("site").rglob("tides.html")).read_text()
    assert any(Path("site").rglob("logo.png")) == has_logo


def test_a_copy_opens_at_its_own_front_page_and_shows_no_other_files(dashboard):
    theirs = ("index.html", "letters/bank.txt")
    Path("site/letters").mkdir(parents=True)
    for name in theirs:
        Path("site", name).write_text("Private")
    dashboard.export(format="folder", output="site")
    mount = dashboard.get("copy", folder="site")["mounts"]["scripted"]["plain"]

    def framed(path):
        return dashboard.request("GET", mount + path, {"Sec-Fetch-Dest": "iframe"})

    assert framed("").headers["Location"] == f"{mount}index-2.html"
    page = next(Path("site").rglob("tides.html")).relative_to("site")
    assert (framed("index-2.html").status, "midnight" in framed(str(page)).text) == (200, True)
    for name in (*theirs, f"{page.parts[0]}/%2E%2E/index.html"):
        assert framed(name).status == 404


def test_an_earlier_run_can_be_exported(dashboard):
    dashboard.export(format="folder", output="site", run=1)

    assert "noon" in next(Path("site").rglob("tides.html")).read_text()


@pytest.mark.parametrize("name", ["mhtml", "wacz", "cdxj"])
def test_a_file_is_exported_but_never_over_one_of_another_kind(dashboard, job_file, name):
    assert dashboard.export(format=name, output=f"site.{name}")["state"] == "done"
    assert Path(f"site.{name}").stat().st_size

    refusal = dashboard.post("export", 400, format=name, output=job_file.name)
    assert "warcsieve.yaml is in the way" in refusal["error"]


def test_the_index_is_not_taken_for_an_earlier_export(dashboard, site):
    refusal = dashboard.post("export", 400, format="cdxj", output=f"{site.archive}/index.sqlite")

    assert "belongs to the archive" in refusal["error"]


def test_an_export_that_fails_says_why(dashboard, job_file):
    state = dashboard.export(format="folder", output=f"{job_file}/site")

    assert state["state"] == "failed"
    assert "cannot write warcsieve.yaml/site" in state["error"]
