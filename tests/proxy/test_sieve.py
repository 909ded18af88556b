"""The proxy in this process, where a test can break our code and hold the writer back."""

import asyncio
import contextlib
import http.client
from functools import partial

import pytest

from support.origin import Reply
from support.proxy import Client
from warcsieve.capture import TICKET_HEADER, Recording
from warcsieve.jobs import loop
from warcsieve.jobs.core import open_session
from warcsieve.jobs.proxying import running_proxy
from warcsieve.limits import MIB
from warcsieve.policy import Candidate, Policy
from warcsieve.settings import JobSource


@pytest.fixture(scope="module")
def ca_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("ca")


@pytest.fixture
def proxied(ca_dir):
    """Runs `scenario(session, proxy, fetch)`, and gives the session."""

    def run(scenario, job=None, **options):
        async def whole():
            source = JobSource({"ca_dir": ca_dir, **(job or {})})
            crawling = options.get("crawling", False)
            async with (
                open_session(source, "proxy", crawling=crawling, signals=False) as session,
                running_proxy(session, **options) as proxy,
            ):
                fetch = partial(asyncio.to_thread, Client(proxy.port, proxy.ca_certificate).fetch)
                await scenario(session, proxy, fetch)
            return session

        return loop.run(whole())

    return run


def fault(*_, **__):
    raise RuntimeError("<boom>")


@pytest.mark.parametrize(
    ("broken", "contacted"),
    [((Policy, "judge_url"), 0), ((Policy, "judge_headers"), 1), ((Recording, "chunk"), 1)],
    ids=["request", "headers", "body"],
)
def test_an_error_in_our_code_blocks_the_request(proxied, serve, monkeypatch, broken, contacted):
    origin, reported = serve({"*": "secret"}), []
    monkeypatch.setattr(*broken, fault)
    monkeypatch.setattr("warcsieve.proxy.transfer.log.error", lambda *a, **_: reported.append(a))

    async def scenario(session, proxy, fetch):
        with contextlib.suppress(http.client.IncompleteRead):
            answer = await fetch(origin.url())
            assert (answer.status, "internal error" in answer.text) == (500, True)

    tally = proxied(scenario, {"refused": "pass"}).recorder.tally
    assert (origin.connections, tally.kept, len(reported)) == (contacted, 0, 1)


def test_new_requests_wait_while_the_writer_is_behind(proxied, serve, monkeypatch):
    origin = serve({"*": lambda _: Reply([b"x" * MIB])})
    monkeypatch.setattr("warcsieve.proxy.pending._MOST_PENDING_BYTES", 2 * MIB)

    async def scenario(session, proxy, fetch):
        disk, store = asyncio.Event(), session.writer.store

        async def slow_store(*arguments):
            await disk.wait()
            return await store(*arguments)

        session.writer.store = slow_store
        await fetch(origin.url("/1"))
        await fetch(origin.url("/2"))
        third = asyncio.create_task(fetch(origin.url("/3")))
        await asyncio.wait([third], timeout=0.3)
        assert origin.targets == ["/1", "/2"]
        disk.set()
        await third

    assert proxied(scenario).recorder.tally.kept == 3


def test_a_crowd_is_offered_to_a_worker_and_stored_even_if_that_fails(proxied, serve):
    origin, offered, stored = serve({"*": "page"}), [], []
    urls = [origin.url(f"/{number}") for number in range(6)]

    async def failing_build(exchanges):
        offered.extend(exchange.request.url for exchange in exchanges)
        fault()

    async def scenario(session, proxy, fetch):
        disk, store = asyncio.Event(), session.writer.store

        async def slow_store(*arguments):
            await disk.wait()
            return await store(*arguments)

        session.writer.store, session.writer.build_ahead = slow_store, failing_build
        session.recorder.observe(lambda _, capture: stored.append(capture.url))
        for url in urls:
            await fetch(url)
        disk.set()

    proxied(scenario)
    assert stored == urls
    assert offered[:4] == urls[1:5]


def test_the_dashboard_and_the_browsers_own_requests_leave_no_trace(proxied, serve):
    dashboard, vendor = serve({"*": "dashboard"}), serve({"*": "update"}, tls=True)

    async def scenario(session, proxy, fetch):
        session.ui_authority = dashboard.authority
        for host in ("127.0.0.1", "localhost"):
            assert (await fetch(f"http://{host}:{dashboard.port}/")).text == "dashboard"
        assert (await fetch(vendor.url("/update"))).status == 403
        assert list(session.writer.verdicts()) == []

    job = {"rules": ["-*"], "upstream_proxy": vendor.url().replace("https", "http")}
    proxied(scenario, job, ignore=lambda request: request.url.endswith("/update"))
    assert vendor.connections == 0


def test_a_ticket_brings_back_what_became_of_its_request(proxied, serve):
    origin = serve({"/busy": Reply(status=503), "/film": Reply("x", "video/mp4"), "*": "page"})

    async def scenario(session, proxy, fetch):
        async def outcome(path, **options):
            with proxy.tickets.issue(Candidate(origin.url(path), depth=3), **options) as ticket:
                await fetch(origin.url(path), headers={TICKET_HEADER: ticket.code})
                return await ticket.outcome

        assert (await outcome("/page")).size == 4
        assert (await outcome("/film")).rule == "-mime:video/*"
        assert await outcome("/busy", unwanted=lambda head: head.status == 503) is None
        assert await outcome("/film", record=False) is None
        assert [verdict.depth for verdict in session.writer.verdicts()] == [3, 3]

    proxied(scenario, {"rules": ["-mime:video/*"], "refused": "pass"})
    assert not [seen for seen in origin.requests if TICKET_HEADER in seen.headers]


def test_a_crawl_that_has_no_seed_on_loopback_is_kept_out_of_it(proxied, serve):
    origin = serve({"*": "inside"})

    async def scenario(session, proxy, fetch):
        url = f"http://inner.localhost:{origin.port}/"
        with proxy.tickets.issue(Candidate(url)) as ticket:
            await fetch(url, headers={TICKET_HEADER: ticket.code})
            assert (await ticket.outcome).stage == "address"
        await fetch(origin.url())

    tally = proxied(scenario, crawling=True).recorder.tally
    assert (origin.connections, tally.refused_by) == (0, {"address": 2})


def test_a_crawls_browser_is_charged_once_a_file_and_obeys_robots(proxied, serve):
    origin, sessions = serve({"*": "file"}), []

    async def robots(name):
        sessions[0].state.set_robots(name, 200, b"User-agent: *\nDisallow: /no")

    async def scenario(session, proxy, fetch):
        sessions.append(session)
        paths = ("/a.css", "/no", "/a.css", "/b.css")
        assert [(await fetch(origin.url(path))).status for path in paths] == [200, 403, 200, 403]

    budget = {"kind": "budget", "params": {"by": "host", "limit": 1}}
    job = {"seeds": [origin.url("/docs/")], "filters": [budget]}
    proxied(scenario, job, crawling=True, robots=robots)
