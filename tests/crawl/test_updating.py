"""A second sitting: resuming, updating, and edits of the policy."""

import contextlib
import math
import random
import signal
import subprocess
import threading
from collections import Counter
from pathlib import Path

from support.commands import WARCSIEVE, wait_until, warcsieve
from support.crawling import PNG, body_of, crawl, filters, held, images, links, verdict_on
from support.origin import Reply, redirect
from warcsieve.archive import Archive


def tagged(body, type="text/html", **headers):
    tag = f'"{len(body)}"'

    def answer(seen):
        if seen.headers["If-None-Match"] == tag:
            return Reply(status=304, type=None)
        return Reply(body, type, headers={"ETag": tag, **headers})

    return answer


def test_an_update_asks_conditionally_and_follows_the_stored_copy(serve):
    date = "Sun, 06 Nov 1994 08:49:37 GMT"
    site = serve(
        {
            "/": tagged(links("/changes", "/dated", "/a.zip"), Link="</s.css>; rel=stylesheet"),
            "/changes": tagged("old"),
            "/dated": Reply("dated", headers={"Last-Modified": date}),
            "*": "other",
        }
    )
    crawl(site.url(), rules=["-*.zip"])
    site.routes["/changes"] = tagged(links("/new"))
    site.requests.clear()
    summary = crawl(site.url())
    assert sorted(site.targets) == ["/", "/a.zip", "/changes", "/dated", "/new", "/s.css"]
    assert site.seen("/dated")[0].headers["If-Modified-Since"] == date
    assert (summary.run, summary.tally.unchanged, summary.problem) == (2, 1, None)
    assert set(held(site, run=2).values()) == {200}


def test_a_new_type_rule_also_refuses_what_has_not_changed(serve):
    site = serve({"/": links("/film"), "/film": tagged("film", "video/mp4")})
    crawl(site.url())
    crawl(site.url(), rules=["-mime:video/*"])
    assert held(site, run=2) == {"/": 200}


def test_a_fault_in_an_update_neither_hides_the_copy_nor_what_lies_behind_it(serve):
    site = serve({"/": links("/hub"), "/hub": links("/leaf"), "/leaf": "leaf"})
    crawl(site.url())
    site.routes["/hub"] = Reply("sorry", status=500)
    crawl(site.url(), retries=0)
    assert held(site, run=2) == {"/": 200, "/leaf": 200}
    assert body_of(site.url("/hub")) == links("/leaf").encode()
    assert verdict_on(site.url("/hub")).verdict == "fail"


def test_a_failed_run_is_begun_afresh(serve):
    site = serve({})
    assert crawl(site.url()).problem
    site.routes["/"] = "page"
    assert crawl(site.url()).problem is None


def test_a_resumed_run_keeps_its_budget_and_the_scope_of_its_redirect(serve):
    site = serve({"/docs": redirect("/docs/"), "*": links("/outside", *range(20))})
    settings = {"filters": filters(budget={"by": "host", "limit": 10}), "concurrency": 8}
    states = [crawl(site.url("/docs"), max_urls=4, **settings).state for _ in range(3)]
    assert states == ["interrupted", "interrupted", "finished"]
    assert len(site.targets) == len(set(site.targets)) == 10
    assert "/outside" not in site.targets


def test_a_resumed_run_takes_what_failed_and_what_looser_rules_allow(serve):
    site = serve({"/": links("/a.zip", "/film", "/flaky", "/1", "/2"), "*": "page"})
    site.routes["/film"] = Reply("film", "video/mp4")
    site.routes["/flaky"] = Reply("cut", headers={"Content-Length": "9", "Connection": "close"})
    strict = {"rules": ["-*.zip -mime:video/*"], "concurrency": 1, "retries": 0}
    crawl(site.url(), max_urls=3, **strict)
    crawl(site.url(), max_urls=1, **strict)
    assert site.targets == ["/", "/film", "/flaky", "/1"]
    site.routes["/flaky"] = "whole"
    assert crawl(site.url()).resumed
    assert sorted(site.targets[4:]) == ["/2", "/a.zip", "/film", "/flaky"]


def test_a_saved_edit_applies_to_what_is_queued_and_to_what_was_refused(serve):
    rules, reloaded = Path("rules.txt"), threading.Event()
    rules.write_text("-*/later")

    def edit(_):
        rules.write_text("-*/queued-already")
        return str(reloaded.wait(120))

    @contextlib.asynccontextmanager
    async def watcher(session):
        session.on_reload(lambda: session.job.rules and reloaded.set())
        yield

    site = serve({"/": links("/later", "/edit", "/queued-already"), "/edit": edit, "*": "page"})
    crawl(site.url(), rules_file=[rules], concurrency=1, timeout=200, watcher=watcher)
    assert site.targets == ["/", "/edit", "/later"]


def start(*arguments):
    command = [WARCSIEVE, "crawl", "--delay", "0", "--timeout", "200", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_ctrl_c_stops_cleanly_and_the_same_command_resumes(serve):
    release = threading.Event()
    site = serve({"/": links("/a", "/slow", "/b"), "/slow": lambda _: str(release.wait(120))})
    arguments = [site.url(), "--concurrency", "1"]
    with start(*arguments) as process:
        try:
            wait_until(lambda: site.seen("/slow"))
            process.send_signal(signal.SIGINT)
            said, errors = process.communicate()
        finally:
            release.set()
    assert process.returncode == 130
    assert "2 URLs left. The same command resumes." in said
    assert "Traceback" not in errors
    assert not list(Path("archive/warcs").glob("*.open"))
    assert "Resuming run 1" in warcsieve("crawl", "--delay", "0", *arguments).stderr
    assert site.targets == ["/", "/a", "/slow", "/slow", "/b"]


def test_kills_lose_no_url_overspend_no_budget_and_repeat_no_capture(serve):
    pages, kill_at, process = 300, math.inf, None

    def page(seen):
        if len(site.targets) >= kill_at:
            wait_until(lambda: process).kill()
        number = int(seen.target[1:] or 0)
        children = [n for n in (2 * number + 1, 2 * number + 2) if n < pages]
        return links(*children) + images(cdn.url(f"/{number}.png"))

    cdn = serve({"*": PNG, "/robots.txt": ""})
    site = serve({"*": page, "/robots.txt": ""})
    Path("warcsieve.yaml").write_text(
        f"filters: [{{kind: budget, params: {{by: host, limit: {pages}}}}}]"
    )
    chance = random.Random(7)
    for _ in range(4):
        process, kill_at = None, len(site.targets) + chance.randrange(20, 60)
        process = start(site.url())
        process.communicate()
    kill_at = math.inf
    warcsieve("crawl", site.url(), "--delay", "0")
    with Archive.open("archive") as archive:
        counts = Counter(capture.url for capture in archive.captures(run=1))
        assert [used for (used,) in archive.db.execute("SELECT used FROM budgets")] == [pages] * 2
    assert (len(counts), set(counts.values())) == (2 * pages, {1})
