"""Dashboards on free ports, and a client for their routes."""

import asyncio
import contextlib
import http.client
import json
import re
import subprocess
import tempfile
import threading
from concurrent.futures import Future
from pathlib import Path
from urllib.parse import urlencode

from support.commands import WARCSIEVE, wait_until
from support.proxy import PATIENCE, Answer
from warcsieve.dashboard.server import serving
from warcsieve.jobs.own_ports import listen
from warcsieve.settings import JobSource

ADDRESS = r"http://127\.0\.0\.1:(\d+)/#token=([\w-]+)"
JOB = """\
# What we keep
rules:
  - "-*.zip"  # too large
  - "-mime:video/*"
"""
HOSTILE = "<svg onload=window.ran=1><script>window.ran=1</script>"


class Dashboard:
    def __init__(self, url):
        self.url = url
        port, self.token = re.fullmatch(ADDRESS, url).groups()
        self.port = int(port)
        self.origin = f"http://127.0.0.1:{port}"
        self.login = {"Authorization": f"Bearer {self.token}"}

    @classmethod
    def of(cls, proxy):
        """The one that a proxy from `support.proxy` announced."""
        return cls(proxy.wait_for_output(rf"Dashboard: ({ADDRESS})\n")[1])

    def request(self, method, target, headers=(), body=None):
        """Sends no token, unless `headers` has one."""
        client = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        with contextlib.closing(client):
            client.request(method, target, body, dict(headers))
            response = client.getresponse()
            return Answer(response.status, response.headers, response.read())

    def get(self, route, expect=200, **values):
        return _json(self.request("GET", f"/api/{route}?{urlencode(values)}", self.login), expect)

    def post(self, route, expect=200, **values):
        return _json(self.request("POST", f"/api/{route}", self.login, json.dumps(values)), expect)

    def rows(self, **filters):
        """The first page of the traffic, by URL."""
        return {row["url"]: row for row in self.get("traffic", **filters)["rows"]}

    def act(self, action, url):
        """Saves what a row's action proposes, and gives the rules that it added."""
        proposal = self.post("rules/propose", action=action, url=url)
        assert "problem" not in proposal, proposal
        self.post("rules/save", **proposal["file"] | {"text": proposal["text"]})
        return proposal["rules"]

    def export(self, **values):
        self.post("export", **values)

        def ended():
            state = self.get("status")["export"]
            return state["state"] != "running" and state

        return wait_until(ended, "the export's end")


def _json(answer, status):
    assert answer.status == status, answer.text
    return json.loads(answer.body)


@contextlib.contextmanager
def dashboard_in_thread(config=None, **settings):
    """What `warcsieve ui` serves, without the time that a process takes to start.

    Without any setting it has no archive of its own.
    """
    source = JobSource(settings, config and Path(config)) if settings or config else None
    started = Future()

    async def serve():
        stop = asyncio.Event()
        with listen(0) as listener:
            async with serving(listener, source) as api:
                started.set_result((api.access, asyncio.get_running_loop(), stop))
                await stop.wait()

    def run():
        try:
            asyncio.run(serve())
        except Exception as error:
            started.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    access, loop, stop = started.result(PATIENCE)
    try:
        yield Dashboard(access.url)
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join(PATIENCE)


@contextlib.contextmanager
def dashboard_of_command(*arguments, **options):
    """Runs `warcsieve` with these arguments. The dashboard has its `process` and `output()`."""
    options.setdefault("stdin", subprocess.DEVNULL)
    with tempfile.NamedTemporaryFile("ab") as log:
        command = [WARCSIEVE, *map(str, arguments)]
        process = subprocess.Popen(command, stdout=log, stderr=log, **options)

        def output():
            return Path(log.name).read_text()

        def announced():
            ended = process.poll() is not None
            found = re.search(rf"Dashboard: ({ADDRESS})\n", output())
            assert found or not ended, output()
            return found

        try:
            dashboard = Dashboard(wait_until(announced, "the dashboard's address")[1])
            dashboard.process, dashboard.output = process, output
            yield dashboard
            assert "Traceback" not in output(), output()
        finally:
            process.kill()
            process.wait()


def row(tab, text):
    return tab.locator("tbody tr:visible", has=tab.locator("td.address", has_text=text))


def go_to(tab, view):
    tab.get_by_role("navigation").get_by_role("link", name=view).click()


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def headline(tab):
    return tab.locator(".job h1")


def start_mirror(tab, address):
    tab.get_by_role("link", name="New mirror").click()
    tab.get_by_label("Address", exact=True).fill(address)
    tab.keyboard.press("Enter")
