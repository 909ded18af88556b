"""Keeps an unfinished crawl's cookies in the user's private data folder, for when it resumes."""

import asyncio
import contextlib
import hashlib
import logging
from collections.abc import AsyncIterator
from dataclasses import astuple

from warcsieve import private
from warcsieve.http.cookies import CookieJar
from warcsieve.jobs.core import Session, in_background

log = logging.getLogger(__name__)

_FOLDER = "cookies"
_SAVE_SECONDS = 0.2


@contextlib.asynccontextmanager
async def kept_cookies(session: Session, jar: CookieJar) -> AsyncIterator[None]:
    """Those that were set under another login are dropped, or they would undo a new one."""
    job = session.job
    run = next(run for run in session.writer.runs() if run.id == session.writer.run_id)
    path = private.data_folder(_FOLDER, _digest(run.started_at, sorted(run.seeds)))
    login = _digest(
        [(c.domain, c.name, c.value) for c in jar],
        job.requests.header,
        [astuple(each) for each in job.auth],
    )
    with contextlib.suppress(OSError, ValueError):
        earlier_login, _, text = path.read_text(encoding="utf-8").partition("\n")
        if earlier_login == login and job.requests.cookie_jar:
            for cookie in CookieJar.from_text(text):
                jar.add(cookie)
    saved = jar.revision

    def save() -> None:
        nonlocal saved
        if jar.revision != saved:
            saved = jar.revision
            try:
                private.make_folder(_FOLDER)
                private.write_file(path, f"{login}\n{jar.to_text()}")
            except OSError as error:
                log.info("a resumed run will lack this one's cookies: %s", error)

    async def keep_saving() -> None:
        while True:
            await asyncio.sleep(_SAVE_SECONDS)
            save()

    try:
        async with in_background(keep_saving()):
            yield
    finally:
        if session.outcome == "interrupted":
            save()
        else:
            with contextlib.suppress(OSError):
                path.unlink()


def _digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
