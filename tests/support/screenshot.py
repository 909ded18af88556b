"""Pictures the dashboard's first screen. One local server is the proxy to every made-up site."""

import os
import subprocess
import sys
import tempfile
import threading
from urllib.parse import urlsplit

from support.browsing import launched_chromium
from support.commands import WARCSIEVE, wait_until, warcsieve
from support.dashboard import dashboard_in_thread
from support.origin import Origin, Reply

# Each site's pages, and how many of them answer. The others keep its crawl waiting.
SITES = {
    "parish-history.example": (12, 12),
    "harbour-museum.example": (30, 30),
    "council.example": (207, 134),
    "gazette.example": (640, 411),
}
_over = threading.Event()


def _page(seen):
    pages, answering = SITES[seen.headers["Host"]]
    name = urlsplit(seen.target).path.strip("/").removesuffix(".html")
    if not name:
        return "".join(f'<a href="/{number}.html">.</a>' for number in range(pages))
    if not name.isdigit():
        return Reply(status=404)
    if int(name) >= answering:
        _over.wait()
    return f"<p>Page {name}"


def _mirror(host, proxy):
    folder = os.path.expanduser(f"~/Websites/{host}")
    options = ("--upstream-proxy", proxy.url(), "--delay", "0", "--exhaustive", "--quiet")
    return ["mirror", f"http://{host}/", "-o", folder, "--timeout", "600", *options]


def _take(picture, proxy, dashboard, running):
    def latest():
        return dashboard.get("mirrors")["mirrors"][0]

    for host, (pages, answering) in SITES.items():
        if pages == answering:
            warcsieve(*_mirror(host, proxy))
            continue
        running.append(subprocess.Popen([WARCSIEVE, *_mirror(host, proxy)]))
        wait_until(lambda n=answering: (latest()["job"]["progress"] or {}).get("done") == n + 1)
        if len(running) == 1:
            dashboard.post(f"job?mirror={latest()['id']}", action="pause")
            wait_until(lambda: latest()["state"] == "paused")
    with launched_chromium() as browser:
        tab = browser.new_page(viewport={"width": 1040, "height": 460}, device_scale_factor=2)
        tab.goto(dashboard.url)
        tab.wait_for_selector(".mirrors")
        tab.screenshot(path=picture)


def main(picture):
    running = []
    with tempfile.TemporaryDirectory() as home, Origin({"*": _page}) as proxy:
        os.environ |= {"HOME": home, "XDG_DATA_HOME": f"{home}/data"}
        try:
            with dashboard_in_thread() as dashboard:
                _take(picture, proxy, dashboard, running)
        finally:
            for process in running:
                process.kill()
                process.wait()
            _over.set()


if __name__ == "__main__":
    main(sys.argv[1])
