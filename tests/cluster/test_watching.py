"""A shared crawl in the dashboard."""

import contextlib
import threading

from playwright.sync_api import expect

from support.commands import wait_until
from support.dashboard import button, dashboard_in_thread, headline
from support.proxy import PATIENCE
from warcsieve.archive import opening


def test_the_overview_shows_the_workers(cluster, serve, chromium, tmp_path):
    released = threading.Event()
    origin = serve({"/": lambda _: released.wait(PATIENCE) and "At last."})
    archive = tmp_path / "archive"
    crawl = cluster.submit(origin.url(), "-a", archive, "--timeout", PATIENCE)
    wait_until(lambda: opening.exists(archive), "the archive")
    expect.set_options(timeout=1000 * PATIENCE)
    with (
        dashboard_in_thread(archive=archive) as dashboard,
        contextlib.closing(chromium.new_context()) as context,
    ):
        tab = context.new_page()
        tab.goto(dashboard.url)
        workers = tab.get_by_role("region", name="Workers")
        expect(workers).to_contain_text("waiting for a worker")
        worker = cluster.worker()
        expect(workers.locator("li strong")).to_contain_text(f":{worker.process.pid}")
        expect(workers.locator("li small")).to_have_text(origin.authority)
        expect(workers.locator("li .state")).to_have_text("Working")
        released.set()
        crawl.ends()
        expect(headline(tab)).to_have_text("Finished")
        expect(button(tab, "Update here alone")).to_be_visible()
        expect(tab.locator(".job .notice")).to_contain_text("Workers shared this crawl")
