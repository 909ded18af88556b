import gzip
import stat
from pathlib import Path

import pytest

from support.archives import store
from support.crawling import crawl, links
from support.exporting import export, file_behind, links_of
from support.origin import Reply
from warcsieve.archive import Archive, ArchiveWriter
from warcsieve.crawl.fetching.requests import Requests, kept_off_http
from warcsieve.http.cookies import Cookie, CookieJar
from warcsieve.http.messages import Headers, Response
from warcsieve.settings import load_job

TOKEN = "Zq7hunter2Zq7hunter2"


def stored():
    files = [path for path in Path("archive").rglob("*") if path.is_file()]
    return b"".join(
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for path in files
    )


def move_to_another_machine(monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(Path("elsewhere").absolute()))


@pytest.mark.parametrize("moves", [False, True])
def test_an_unfinished_crawl_holds_no_secret_and_resumes(serve, monkeypatch, moves):
    seed, target = f"/?access_token={TOKEN}", f"/in?sig={TOKEN}"
    origin = serve(
        {seed: links("/go"), "/go": Reply(status=302, headers={"Location": target}), target: "in"}
    )
    options = {"header": [f"X-Tenant: {TOKEN}", "Accept-Language: cy-GB"]}
    assert crawl(origin.url(seed), max_urls=2, **options).stopped_by
    assert TOKEN.encode() not in stored() and b"cy-GB" in stored()
    if moves:
        move_to_another_machine(monkeypatch)
    crawl(origin.url(seed), **options)
    assert TOKEN.encode() not in stored()
    with Archive.open("archive") as archive:
        assert len(archive.runs()) == 1
        assert b"".join(archive.body(archive.latest(origin.url(target)))) == b"in"


def test_a_secret_in_a_link_header_is_in_no_side_file(serve):
    style = f"/style.css?access_token={TOKEN}"
    page = Reply("<p>hello", headers={"Link": f"<{style}>; rel=stylesheet"})
    origin = serve({"/": page, style: Reply("p {}", "text/css")})
    crawl(origin.url("/"))
    assert TOKEN.encode() not in stored()
    with Archive.open("archive") as archive:
        assert archive.latest(origin.url(style)).status == 200


def test_links_to_short_secrets_work_on_another_machine(serve, monkeypatch):
    pages = {f"/board?user=ann&pin={pin}": f"board {pin}" for pin in (101, 102, 103)}
    origin = serve({"/": links(*pages)} | pages)
    crawl(origin.url("/"))
    move_to_another_machine(monkeypatch)
    export()
    (home,) = Path("out").glob("*/index.html")
    assert [file_behind(home, link).read_text() for link in links_of(home)] == [*pages.values()]


def test_a_password_that_no_page_shows_cannot_be_guessed_from_its_tag(monkeypatch):
    url, spelt = "http://site.test/in?user=ann&password=1234", []
    for name in ("one", "other"):
        with ArchiveWriter.open(name) as writer:
            store(writer, url, "in")
            spelt.append(writer.latest(url).url)
        move_to_another_machine(monkeypatch)
    assert spelt[0] != spelt[1]
    with Archive.open("one") as archive:
        assert archive.latest(url).url == spelt[0]


def test_a_url_that_format_1_redacted_is_found():
    with ArchiveWriter.open("archive", keep_secrets=True) as writer:
        store(writer, f"http://site.test/?password=REDACTED&token={TOKEN}", "in")
        assert writer.latest(f"http://site.test/?password=1234&token={TOKEN}")


@pytest.mark.parametrize("scheme", ["", "https://", "http://"])
def test_credentials_go_over_http_only_if_it_was_typed(scheme):
    job = load_job({"seeds": [f"{scheme}site.test"], "auth": "a:b", "header": ["X-Tenant: c"]})
    requests = Requests(job, CookieJar(kept_off_http(job, [Cookie("given", "1", "site.test")])))
    renewal = Response(200, b"OK", Headers.of([("Set-Cookie", "renewed=2")]))
    requests.learn("https://site.test/", renewal)
    for url, is_due in (("http://site.test/", scheme == "http://"), ("https://site.test/", True)):
        sent = [
            requests.build(url).headers.get(name)
            for name in ("Authorization", "X-Tenant", "Cookie")
        ]
        assert sent == (["Basic YTpi", "c", "given=1; renewed=2"] if is_due else [None] * 3)


def test_a_seed_without_a_scheme_says_what_to_type_if_only_http_answers(serve):
    origin = serve({"/": "members"})
    summary = crawl(origin.url("/").removeprefix("http://"), auth="a:b", retries=0)
    assert f"type {origin.url('/')}" in summary.problem
    assert not origin.requests


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def test_an_archive_is_private_but_a_shared_folder_stays_as_it_is():
    ArchiveWriter.open("archive").close()
    assert mode("archive") == 0o700
    Path("archive").chmod(0o755)
    ArchiveWriter.open("archive").close()
    assert mode("archive") == 0o700
    Path("archive").chmod(0o755)
    Path("archive/notes.txt").touch()
    ArchiveWriter.open("archive").close()
    modes = [mode(f"archive/{name}") for name in ("", "warcs", "index.sqlite", "cache.sqlite")]
    assert modes == [0o755, 0o700, 0o600, 0o600]


def test_a_verdict_names_its_rules_file_without_the_path():
    with ArchiveWriter.open("archive") as writer:
        writer.record_verdict("http://site.test/", "refuse", source="/home/ann/rules.txt:3")
        assert [verdict.source for verdict in writer.verdicts()] == ["rules.txt:3"]
