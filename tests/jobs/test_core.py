import asyncio
import logging
from pathlib import Path

from warcsieve.jobs.core import open_session
from warcsieve.settings import JobSource


def test_an_edit_that_must_wait_for_the_next_run_says_so(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("warcsieve"), "handlers", [caplog.handler])
    job = Path("job.yaml")
    job.write_text("max_urls: 5\ndelay: 1\n")

    async def scenario():
        async with open_session(JobSource({}, job), "proxy", False) as session:
            job.write_text("max_urls: 6\ndelay: 2\n")
            session.reload()
            return session.job

    running = asyncio.run(scenario())

    assert (running.crawl.max_urls, running.crawl.delay) == (5, 2)
    assert "the change to max_urls takes effect in the next run" in caplog.messages
