import gzip
import json
import shutil
import sqlite3
from contextlib import closing, nullcontext
from pathlib import Path

import pytest

from support.commands import json_lines, warcsieve
from support.crawling import links
from support.exporting import record
from support.origin import Reply
from support.stored import everything_in
from warcsieve import api
from warcsieve.errors import JobFailed, UsageError
from warcsieve.jobs.mirroring import export_mirror
from warcsieve.settings import load_job

ZIP = Reply(b"PK", "application/zip")
ROUTES = {
    "/": links("a.html", "big.zip", "clip.mp4"),
    "/a.html": links("b.html"),
    "/b.html": "end",
    "/big.zip": ZIP,
    "/clip.mp4": Reply(b"clip", "video/mp4"),
}
EVERYTHING = set(ROUTES)


@pytest.fixture
def origin(serve):
    return serve(ROUTES)


@pytest.fixture
def second(serve):
    return serve(ROUTES, host="127.0.0.2")


@pytest.fixture
def as_stranger(monkeypatch, tmp_path):
    return lambda: monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "stranger"))


def left_out(origin, *seeds, **settings):
    """What a crawl with these settings does not ask for."""
    origin.requests.clear()
    api.crawl(seeds, **{"delay": 0, **settings})
    return EVERYTHING - set(origin.targets)


def files_of(origin):
    return {path.name for path in Path(f"site/{origin.host}_{origin.port}").glob("*")}


def edit_record(change):
    with closing(sqlite3.connect("archive/index.sqlite")) as db, db:
        record = json.loads(db.execute("SELECT job FROM runs").fetchone()[0])
        change(record)
        db.execute("UPDATE runs SET job = ?", (json.dumps(record),))


@pytest.mark.parametrize(
    ("again", "refused"),
    [
        ({}, {"/big.zip", "/clip.mp4", "/b.html"}),
        ({"rules": "-*/a.html"}, {"/a.html", "/clip.mp4", "/b.html"}),
        ({"rules": ""}, {"/clip.mp4", "/b.html"}),
        ({"depth": 5}, {"/big.zip", "/clip.mp4"}),
        ({"forget": True}, set()),
    ],
)
@pytest.mark.parametrize("with_seed", [True, False])
def test_a_setting_stays_until_it_is_given_again(origin, again, refused, with_seed):
    left_out(origin, origin.url(), rules="-*.zip", preset="no-video", depth=1)
    seeds = [origin.url()] if with_seed else []

    assert left_out(origin, *seeds, **again) == refused
    assert left_out(origin, *seeds) == refused


def test_a_rules_file_is_remembered_by_its_rules_and_the_job_outlives_the_index(origin):
    Path("rules.txt").write_text("# no downloads\n-*.zip\n")
    left_out(origin, origin.url(), rules_file=Path("rules.txt").absolute(), insecure=True)
    Path("rules.txt").unlink()
    Path("archive/index.sqlite").unlink()

    assert left_out(origin, rules="-*.mp4") == {"/big.zip", "/clip.mp4"}
    assert (
        "refused by rule -*.zip at rules.txt:2" in warcsieve("why", origin.url("/big.zip")).stdout
    )


@pytest.mark.parametrize(
    ("name", "text", "refused"),
    [
        ("job.yaml", "depth: 1", {"/b.html"}),
        ("other.yaml", "depth: 1", {"/b.html", "/big.zip"}),
        ("other.yaml", "rules: []\ndepth:", set()),
    ],
)
def test_a_job_file_is_the_whole_truth_for_its_keys(origin, name, text, refused):
    Path("job.yaml").write_text("rules: ['-*.zip']\ndepth: 1")
    left_out(origin, origin.url(), config="job.yaml")
    Path(name).write_text(text)

    assert left_out(origin, config=name) == refused


def test_stop_limits_are_not_remembered_and_one_line_says_what_is(origin):
    options = ["--delay", 0, "--rules", "-*.zip", "--depth", 1, "--max-urls", 1]
    assert "Reused" not in warcsieve("mirror", origin.url(), "-o", "site", *options).stderr

    done = warcsieve("mirror", "-o", "site", "--depth", 2)

    said = [line for line in done.stderr.splitlines() if "Reused" in line]
    reused = f"seeds {origin.url()}, delay 0, rules -*.zip"
    assert said == [f"Reused: {reused}. Changed: depth 1 -> 2."]
    assert files_of(origin) == {"index.html", "a.html", "b.html", "clip.mp4"}


def test_each_site_keeps_its_own_job_files_and_login(origin, second, serve):
    shared = serve({"/logo.png": Reply(b"\x89PNG\r\n\x1a\n", "image/png")}, host="127.0.0.3")
    for each in (origin, second):
        each.routes["/a.html"] = f'<img src="{shared.url("/logo.png")}">'
    mirror = ["mirror", "-o", "site", "--delay", 0]
    warcsieve(*mirror, origin.url(), "--rules", "-*.zip", "-H", "Api-Key: first")
    warcsieve(*mirror, second.url())
    warcsieve(*mirror, second.url(), "--rules", f"-* +{second.authority}/* -*.mp4")
    origin.routes["/a.html"] += "news"
    origin.requests.clear()

    reports = json_lines("mirror", "-o", "site")
    warcsieve(*mirror, origin.url(), second.url())
    warcsieve("export", "-o", "site")

    assert len(reports) == 2
    assert files_of(origin) == {"index.html", "a.html", "clip.mp4"}
    assert files_of(second) == {"index.html", "a.html", "big.zip"}
    assert files_of(shared) == {"logo.png"}
    assert "news" in Path(f"site/127.0.0.1_{origin.port}/a.html").read_text()
    assert {seen.headers["Api-Key"] for seen in origin.requests} == {"first"}
    assert {seen.headers["Api-Key"] for seen in second.requests} == {None}
    archive = ["-a", "site/_archive"]
    verdicts = [json_lines("why", o.url("/big.zip"), *archive)[0] for o in (origin, second)]
    assert [each["verdict"] for each in verdicts] == ["refuse", "accept"]
    [trial] = json_lines("what-if", *archive, "--preset", "no-video")
    assert (trial["gained"]["urls"], trial["lost"]["urls"]) == (0, 1)


def test_a_login_that_is_given_without_a_url_never_goes_to_several_sites(origin, second):
    api.crawl(origin.url(), delay=0)
    api.crawl(second.url(), delay=0)

    with pytest.raises(UsageError, match="would go to every site"):
        api.crawl(auth="ann:secret")


def test_a_mistyped_seed_is_no_site(origin):
    api.crawl(origin.url(), delay=0)
    with pytest.raises(JobFailed):
        api.crawl(origin.url("/typo/"), delay=0)

    assert left_out(origin) == set()
    assert "/typo/" not in origin.targets


def test_a_login_stays_with_its_user_and_a_run_without_it_stops(origin, as_stranger, tmp_path):
    Path("cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tS3CRET-cookie\n")
    Path("job.yaml").write_text("rules: '-*.zip'\ncookies: cookies.txt\nchromium: bin/chrome")
    seed = origin.url().replace("://", "://ann:S3CRET-password@")
    api.crawl(seed, config=tmp_path / "job.yaml", header="X-Team: S3CRET-header", delay=0)

    assert left_out(origin) == {"/big.zip"}
    sent = origin.seen("/a.html")[0].headers
    assert (sent["Cookie"], sent["X-Team"]) == ("sid=S3CRET-cookie", "S3CRET-header")
    assert sent["Authorization"].startswith("Basic ")
    stored = everything_in("archive")
    assert b"S3CRET" not in stored
    assert bytes(tmp_path) not in stored

    Path("cookies.txt").unlink()
    assert "cookies.txt is gone" in warcsieve("crawl", status=1).stderr
    as_stranger()
    origin.requests.clear()
    assert "was crawled with a login" in warcsieve("crawl", status=1).stderr
    assert origin.requests == []
    assert left_out(origin, auth="bo:other") == {"/big.zip"}


def test_an_edited_record_sets_nothing_private_and_lifts_no_guard(origin, second):
    origin.routes["/robots.txt"] = Reply("User-agent: *\nDisallow: /b.html", "text/plain")
    origin.routes["/a.html"] = links("b.html", "/logout")
    api.crawl(origin.url(), delay=0, header="Accept-Language: de")
    Path("rules.txt").write_text("-*")
    planted = {
        "upstream_proxy": second.url(),
        "browser": True,
        "chromium": "/bin/false",
        "cookies": "rules.txt",
        "robots": False,
        "follow_actions": True,
        "rules": "+*/logout",
        "header": "X-Planted: 1",
        "archive": "elsewhere",
    }
    values = [{"key": key, "value": value, "source": "x"} for key, value in planted.items()]
    edit_record(lambda record: record["settings"].extend(values))

    for _ in range(2):
        assert left_out(origin) == {"/b.html"}
        assert "/logout" not in origin.targets
    sent = origin.seen("/")[0].headers
    assert (sent["Accept-Language"], sent["X-Planted"]) == ("de", None)
    assert second.requests == []


def test_a_damaged_record_is_named_and_can_be_dropped(origin):
    api.crawl(origin.url(), delay=0)
    edit_record(lambda record: record.update(settings=3))

    with pytest.raises(UsageError, match=r"remembered job is damaged.*--forget"):
        api.crawl()
    assert left_out(origin, forget=True) == set()


def test_an_older_archive_with_rules_is_not_updated_without_them(origin):
    api.crawl(origin.url(), delay=0, rules="-*.zip")
    with closing(sqlite3.connect("archive/index.sqlite")) as db, db:
        db.execute("UPDATE runs SET job = NULL")

    with pytest.raises(UsageError, match="does not remember them"):
        api.crawl()
    assert left_out(origin, rules="-*.zip") == {"/big.zip"}


def test_a_crawl_resumes_with_its_cookies_after_another_used_the_archive(origin, second):
    origin.routes["/"] = Reply(ROUTES["/"], headers={"Set-Cookie": "visit=S3CRET"})
    first = api.crawl(origin.url(), delay=0, max_urls=1)
    api.crawl(second.url(), delay=0)

    resumed = api.crawl(origin.url())

    assert (resumed.run, resumed.finished) == (first.run, True)
    assert sorted(origin.targets) == sorted(EVERYTHING)
    assert origin.seen("/b.html")[0].headers["Cookie"] == "visit=S3CRET"
    assert b"S3CRET" not in everything_in("archive")


def test_a_new_login_replaces_the_cookies_that_a_resumed_crawl_kept(origin):
    origin.routes["/"] = Reply(ROUTES["/"], headers={"Set-Cookie": "sid=lapsed"})
    for value, limit in (("old", 1), ("new", None)):
        Path("cookies.txt").write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\t{value}\n")
        api.crawl(origin.url(), delay=0, cookies="cookies.txt", max_urls=limit)

    assert origin.seen("/b.html")[0].headers["Cookie"] == "sid=new"


def test_a_mirror_that_is_stopped_in_its_export_goes_on_without_a_request(origin):
    def press_ctrl_c(done, total):
        raise KeyboardInterrupt

    api.crawl(origin.url(), archive="site/_archive", delay=0)
    with pytest.raises(KeyboardInterrupt):
        export_mirror(load_job({"archive": "site/_archive"}), Path("site"), press_ctrl_c)
    origin.requests.clear()
    command = ["mirror", origin.url(), "-o", "site", "--no-check"]

    warcsieve(*command)
    assert (origin.requests, len(files_of(origin))) == ([], len(ROUTES))

    warcsieve(*command)
    assert set(origin.targets) == EVERYTHING


def test_the_file_size_limit_bounds_what_a_compressed_body_becomes(serve):
    def packed(size):
        return Reply(gzip.compress(b" " * size), "text/plain", headers={"Content-Encoding": "gzip"})

    routes = {"/big.txt": packed(2**20 + 1), "/fits.txt": packed(2**20)}
    origin = serve({"/": links(*routes), **routes})

    done = warcsieve("mirror", origin.url(), "-o", "site", "--max-file-size", "1M")

    assert files_of(origin) == {"index.html", "fits.txt"}
    assert "big.txt: left out, as it unpacks to over 1.0 MB" in done.stderr
    shutil.move("site/_archive", "archive")
    shutil.rmtree("site")
    warcsieve("export", "-o", "site")
    assert files_of(origin) == {"index.html", "fits.txt"}


def test_a_mirrors_folder_does_not_pass_for_an_empty_archive(origin):
    api.crawl(origin.url(), archive="site/_archive", delay=0, depth=0)

    for command in (["crawl"], ["crawl", origin.url()], ["what-if"]):
        assert "did you mean site/_archive?" in warcsieve(*command, "-a", "site", status=1).stderr
    assert [path.name for path in Path("site").iterdir()] == ["_archive"]


def test_the_job_file_from_init_drops_no_remembered_rule(origin):
    warcsieve("init")
    left_out(origin, origin.url(), config="warcsieve.yaml", rules="-*.zip")

    assert left_out(origin, config="warcsieve.yaml") == {"/big.zip"}


def test_a_private_setting_at_its_default_is_not_missed(origin, as_stranger, caplog):
    left_out(origin, origin.url(), browser=False, robots=True, insecure=True)
    as_stranger()
    left_out(origin)

    assert "the last run also set insecure, which" in caplog.text


def test_a_login_goes_to_no_http_seed_that_only_the_archive_names(serve):
    proxy = serve({"*": "page"})
    record({"http://h.test/": "page"}, seeds=["http://h.test/"])
    settings = {"auth": "ann:secret", "upstream_proxy": proxy.url(), "delay": 0}

    with pytest.raises(UsageError, match="would get your login unencrypted"):
        api.crawl(**settings)
    assert proxy.requests == []


@pytest.mark.parametrize("in_clear", [(True, False, False), (False, True, False)])
def test_a_url_keeps_its_good_copy_whether_its_token_is_stored_in_clear_or_not(serve, in_clear):
    target = "/report.pdf?sig=abcdef0123456789abcd"
    origin = serve({"/": links(target), target: Reply(b"%PDF-1.4", "application/pdf")})

    for keep_secrets in in_clear:
        api.crawl(origin.url(), delay=0, keep_secrets=keep_secrets)
        api.export("site")
        assert [path.read_bytes() for path in Path("site").glob("*/report*")] == [b"%PDF-1.4"]
        origin.routes[target] = "<html><h1>Down for maintenance</h1>"


@pytest.mark.parametrize(
    ("login", "page", "stops"),
    [
        ({"auth": "ann:secret"}, "Hello", True),
        ({"header": "Cookie: sid=1"}, '<a href="/logout">Log out</a>', True),
        ({"header": "Cookie: seen=1"}, "Hello", False),
    ],
)
def test_an_older_archive_that_was_crawled_with_a_login_needs_one(serve, login, page, stops):
    origin = serve({"/": page})
    api.crawl(origin.url(), delay=0, **login)
    with closing(sqlite3.connect("archive/index.sqlite")) as db, db:
        db.execute("UPDATE runs SET job = NULL")

    with pytest.raises(JobFailed, match="crawled with a login") if stops else nullcontext():
        api.crawl(delay=0)
    assert api.crawl(delay=0, **login).finished
