"""A shared crawl keeps and refuses what one process does, and its archive is an ordinary one."""

import gzip
import json
import re
import shutil
import threading
import time
from pathlib import Path

import pytest

pytest.importorskip("procrastinate", reason="the cluster's tests need the cluster extra")

import itertools

from support.cluster import captures_in, kept_in, links, verdicts_in
from support.commands import json_lines, wait_until, warcsieve
from support.origin import Reply, bound_to_new_port, redirect

PICTURE = Reply(b"\x89PNG\r\n\x1a\n" + bytes(40_000), "image/png")


def both_ways(cluster, *arguments):
    """Gives the summary, after comparing the archives `alone` and `shared`."""
    alone = json.loads(warcsieve("crawl", *arguments, "-a", "alone", "--json").stdout)
    shared = json.loads(cluster.run(*arguments, "-a", "shared", "--json").stdout)
    assert kept_in("shared") == kept_in("alone")
    assert verdicts_in("shared") == verdicts_in("alone")
    for summary in (alone, shared):
        del summary["archive"], summary["seconds"]
        summary["failures"].sort(key=str)
    assert shared == alone
    return shared


def test_rules_filters_and_guards_give_the_same_verdicts(staffed, serve, request):
    unlistening = bound_to_new_port()  # Held, or another test's server might take the port.
    request.addfinalizer(unlistening.close)
    dead = f"http://127.0.0.1:{unlistening.getsockname()[1]}/gone.png"
    fonts = serve({"/f.woff": Reply(b"wOFF", "font/woff")})
    cdn = serve(
        {
            "/whole.css": Reply(f"@font-face {{ src: url({fonts.url('/f.woff')}) }}", "text/css"),
            "/app.js": Reply('import "mapped";', "text/javascript"),
            "/mapped.js": Reply("export {};", "text/javascript"),
            "/big.png": PICTURE,
            "/film": Reply(b"film", "video/mp4"),
        }
    )
    home = serve({"/new/": links("one", "/outside"), "/new/one": "one", "/new/two": "two"})
    moved = serve({"/old/": lambda _: time.sleep(0.5) or redirect(home.url("/new/"))})
    many = serve({"/": links(*(f"p{n}" for n in range(30))), "*": lambda seen: seen.target})
    imports = json.dumps({"imports": {"mapped": cdn.url("/mapped.js")}})
    embeds = [cdn.url("/big.png"), cdn.url("/film"), dead]
    site = serve(
        {
            "/robots.txt": Reply("User-agent: *\nDisallow: /private", "text/plain"),
            "/sitemap.xml": Reply("<urlset><url><loc>/listed</loc></url></urlset>", "text/xml"),
            "/": Reply(
                links("private", "a.zip", "logout", "d1", "whole", "member", "missing")
                + links(
                    "x/x/x/x/x/x/x/x/x/x/x/x/x/x/x/x/", home.url("/new/two"), "http://x.invalid/"
                )
                + "".join(f'<img src="{url}">' for url in embeds)
                + f'<script type="importmap">{imports}</script>'
                + f'<script type="module" src="{cdn.url("/app.js")}"></script>',
                headers={"Set-Cookie": "visit=1"},
            ),
            "/d1": links("d2"),
            "/d2": links("d3"),
            "/listed": "listed",
            "/whole": f'<link rel="stylesheet" href="{cdn.url("/whole.css")}">',
            "/member": lambda seen: f"with {seen.headers['Cookie']}",
        }
    )
    Path("job.yaml").write_text("filters:\n  - {kind: budget, params: {by: host, limit: 12}}\n")
    rules = f"-*.zip -*.css -*.woff -*.png*[>20] -mime:video/* +whole:{site.authority}/whole"
    seeds = site.url(), moved.url("/old/"), many.url()
    options = "--rules", rules, "--depth", 2, "--sitemaps", "--retries", 0, "-c", "job.yaml"

    summary = both_ways(staffed, *seeds, *options)

    kept = {url for url, *_ in kept_in("shared")}
    wanted = fonts.url("/f.woff"), cdn.url("/mapped.js"), home.url("/new/two"), site.url("/listed")
    assert kept.issuperset(wanted)
    assert sum(url.startswith(many.url()) for url in kept) == 12
    assert summary["failed"] == 1
    stages = {stage for _, stage, *_ in verdicts_in("shared").values()}
    assert stages >= {"url", "size", "mime", "budget", "robots_txt", "max_depth", "logout", "trap"}
    assert len(site.seen("/robots.txt")) == 2  # Once for each crawl.
    assert staffed.rows("SELECT count(*) FROM urls") == [(0,)]


def test_what_is_learnt_about_traps_goes_from_batch_to_batch(staffed, serve):
    topics = ["apples", "bridges", "comets", "dunes", "engines", "forests", "glaciers", "harbours"]

    def month(seen):
        number = int(seen.target.rpartition("=")[2])
        year, within = divmod(number + 1, 12)
        return "<p>No events.</p>" + links(
            f"/calendar?date={2000 + year}-{within + 1:02}&n={number + 1}"
        )

    tagged = (f"/{topic}?ref={way}" for topic in topics for way in ("top", "side"))
    site = serve(
        {
            "/": links(*tagged, "/calendar?date=2000-01&n=0"),
            "/calendar": month,
            **{
                f"/{topic}": f"<p>{f'All about {topic} and more {topic}. ' * 9}</p>"
                for topic in topics
            },
        }
    )

    options = site.url(), "--concurrency", 1, "--delay", 0.02, "--json"
    alone = json.loads(warcsieve("crawl", *options, "-a", "alone").stdout)
    shared = json.loads(staffed.run(*options, "-a", "shared").stdout)

    # Which spellings are fetched before the proof is a matter of timing, on one machine too.
    def pages(archive):
        return {re.sub(r"\?ref=.*", "", url) for url, *_ in kept_in(archive)}

    assert pages("shared") == pages("alone")
    assert shared["rested"] == alone["rested"] != []
    assert "idle parameter" in shared["refused_by"]


def test_an_update_asks_conditionally_and_the_archive_serves_every_command(staffed, serve):
    pages = {
        "/": Reply(links("a", "b", "twin") + '<img src="p.png">'),
        "/a": Reply("<p>the first words</p>"),
        "/b": Reply(links("deep")),
        "/twin": Reply(links("deep")),
        "/deep": Reply("<p>deep</p>"),
        "/p.png": PICTURE,
    }

    def answer(seen):
        if not (page := pages.get(seen.target)):
            return None
        tag = f'"{hash(page.body)}"'
        status = 304 if seen.headers["If-None-Match"] == tag else 200
        return Reply(page.body, page.type, status, {"ETag": tag})

    site = serve({"*": answer})
    options = "-o", "site", "--no-check", "--rules", "-*.zip"
    staffed.run(site.url(), *options, command="mirror")
    pages["/a"] = Reply("<p>some other words</p>" + links("new", "x.zip"))
    pages["/new"] = Reply("<p>new</p>")

    summary = json.loads(staffed.run(*options, "--json", command="mirror").stdout)

    archive = "-a", "site/_archive"
    assert (summary["run"], summary["kept"], summary["unchanged"]) == (2, 7, 5)
    assert sum(each.not_modified for each in captures_in("site/_archive", run=2)) == 5
    changed = warcsieve("changes", *archive).stdout
    assert site.url("/a") in changed and site.url("/new") in changed and "/deep" not in changed
    assert "-*.zip" in warcsieve("why", site.url("/x.zip"), *archive, status=None).stdout
    assert "No damage: 13 captures" in (lambda done: done.stdout + done.stderr)(
        warcsieve("verify", *archive)
    )
    assert next(Path("site").glob("*/p.png")).read_bytes() == PICTURE.body
    assert "some other words" in next(Path("site").glob("*/a.html")).read_text()
    assert not list(staffed.store.glob("*/held-*"))


def test_the_files_in_the_store_stand_alone_and_hold_no_login(staffed, serve):
    def page(seen):
        is_in = "cookie-hunter2" in seen.headers["Cookie"] and seen.headers["Authorization"]
        return Reply(
            links("a", "b", "c?api_key=tokenhunter2tokenhunter2") if seen.target == "/" else "same",
            status=200 if is_in and seen.headers["X-Key"] == "header-hunter2" else 403,
            headers={"Set-Cookie": "session=set-hunter2"},
        )

    site = serve({"*": page})
    Path("cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tlogin\tcookie-hunter2\n")
    login = "--cookies", "cookies.txt", "--auth", "me:auth-hunter2", "-H", "X-Key: header-hunter2"
    before = set(staffed.store.glob("*/*"))

    summary = both_ways(staffed, site.url(), *login)

    assert (summary["kept"], summary["errors"]) == (4, 0)
    files = list(set(staffed.store.glob("*/*.warc.gz")) - before)
    stored = b"".join(gzip.decompress(file.read_bytes()) for file in files)
    assert b"-hunter2" not in stored and b"bWU6YXV0aC1odW50ZXIy" not in stored
    assert stored.count(b"tokenhunter2tokenhunter2") == 2  # The link and its text.
    warcsieve("import", *files, "-a", "imported")
    assert kept_in("imported") == kept_in("shared")


def test_a_limit_holds_over_all_workers_and_the_same_command_goes_on(staffed, serve):
    sites = [serve({"/": links(*"abcde"), "*": lambda seen: seen.target}) for _ in range(3)]
    seeds = [site.url() for site in sites]

    first = json.loads(staffed.run(*seeds, "--max-urls", 7, "--json").stdout)

    assert (first["kept"], first["stopped_by"], first["state"]) == (7, "max_urls", "interrupted")
    assert sum(len(site.targets) for site in sites) == 7
    [rest] = json_lines("crawl", *seeds, "--max-urls", 4)  # On this machine, for a change.
    last = json.loads(staffed.run(*seeds, "--json").stdout)
    assert (rest["kept"], last["kept"], last["run"], last["state"]) == (4, 7, 1, "finished")
    assert [sorted(site.targets) for site in sites] == [["/", "/a", "/b", "/c", "/d", "/e"]] * 3


def test_retry_after_holds_for_another_job_on_another_worker(staffed, serve):
    asked = []

    def answer(seen):
        asked.append(time.monotonic())
        is_busy = seen.target.startswith("/one/") and not busy and site.seen("/two/")
        if is_busy:
            busy.append(len(asked))
            return Reply(status=429, headers={"Retry-After": "2"})
        number = int(seen.target.rpartition("/")[2] or 0)
        return f"page {seen.target} " + (
            links(number + 1) if not busy or len(asked) < busy[0] + 4 else ""
        )

    busy = []
    site = serve({"*": answer})
    options = "--no-robots", "--exhaustive", "--concurrency", 1, "--delay", 0.2
    jobs = [
        staffed.submit(site.url(f"/{n}/"), *options, "-a", Path(n).absolute())
        for n in ("one", "two")
    ]

    for job in jobs:
        job.ends()

    gaps = [later - earlier for earlier, later in itertools.pairwise(asked)]
    assert min(gaps) >= 0.2
    assert gaps[busy[0] - 1] >= 2


def test_a_lapsed_login_stops_the_job_and_a_new_one_resumes_it(staffed, serve):
    valid = {"first"}

    def page(seen):
        if seen.headers["X-Key"] not in valid:
            return redirect("/login")
        if seen.target == "/p5":
            valid.discard("first")
        onward = links(*(f"p{n}" for n in range(8))) if seen.target == "/" else ""
        return f'<p>For members: {seen.target}</p><a href="/logout">Log out</a>{onward}'

    site = serve({"*": page, "/robots.txt": None, "/login": '<input type="password">'})
    options = site.url(), "--concurrency", 1, "--delay", 0.25  # A batch for each page.

    assert "has lapsed" in staffed.run(*options, "-H", "X-Key: first", status=1).stderr
    valid.add("second")
    staffed.run(*options, "-H", "X-Key: second")

    last = {each.url: each.status for each in captures_in("archive", run=1)}
    assert [last[site.url(f"/p{n}")] for n in range(8)] == [200] * 8


def test_stand_ins_are_told_across_batches_and_the_good_copies_lead_on(staffed, serve):
    names = [f"p{n}" for n in range(5)]

    def real(seen):
        words = f"<p>{f'The long story of {seen.target}, told in full. ' * 20}</p>"
        return words + ("" if "deep" in seen.target else links(f"{seen.target}-deep"))

    site = serve({"/": links(*names), "/robots.txt": None, "*": real})
    options = site.url(), "--concurrency", 1, "--delay", 0.2
    warcsieve("crawl", site.url(), "--delay", 0, "-a", "alone")
    shutil.copytree("alone", "shared")
    site.routes |= {f"/{name}": "<p>Nothing here just now.</p>" for name in names}

    summary = both_ways(staffed, *options)

    assert (summary["stand_ins"], summary["kept"]) == (5, 11)


def test_a_saved_rule_reaches_the_workers_and_a_terminal_shows_each_of_them(staffed, serve):
    def last(_):
        is_edited.wait(120)
        return "last"

    is_edited = threading.Event()
    site = serve({"/": links("a.zip", "last"), "/last": last, "/a.zip": Reply("z", "text/plain")})
    (rules := Path("rules.txt").absolute()).write_text("-*.zip")
    options = "--rules-file", rules, "--timeout", 300, "-a", Path("archive").absolute()
    crawl = staffed.submit(site.url(), *options, terminal=True)

    crawl.says("working").says(site.authority).says("idle")
    rules.write_text("-*.other")
    wait_until(lambda: site.seen("/a.zip") or len(site.seen("/last")) > 1, "the new rules")
    is_edited.set()

    shown = crawl.ends()
    assert all(f":{worker.process.pid} " in shown for worker in staffed.workers)
    assert [url for url, *_ in kept_in("archive")] == list(map(site.url, ("/", "/a.zip", "/last")))


def test_a_crawl_delay_holds_from_batch_to_batch_even_for_a_sitemap(staffed, serve):
    asked = []

    def answer(seen):
        asked.append(time.monotonic())
        if seen.target == "/robots.txt":
            return Reply("User-agent: *\nCrawl-delay: 0.6", "text/plain")
        return None if seen.target == "/sitemap.xml" else "a page"

    site = serve({"*": answer})

    staffed.run(site.url(), "--sitemaps", "--concurrency", 1)

    assert site.targets == ["/", "/sitemap.xml"]
    assert min(later - earlier for earlier, later in itertools.pairwise(asked)) >= 0.6


def test_pages_that_an_update_finds_barred_are_no_lapse(staffed, serve):
    pages = [f"/p{n}" for n in range(7)]
    out = '<a href="/logout">Log out</a>'
    site = serve({"/": out + links(*pages), **{page: f"{out} Minutes {page}" for page in pages}})
    options = site.url(), "-H", "X-Key: good", "--concurrency", 1, "--delay", 0
    warcsieve("crawl", *options)
    site.routes |= dict.fromkeys(pages[4:], redirect("/login"))
    site.routes["/login"] = '<input type="password">'

    summary = json.loads(staffed.run(*options, "--json").stdout)

    assert (summary["state"], summary["stand_ins"]) == ("finished", 3)
