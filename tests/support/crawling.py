"""Crawls in this process, which is quicker than starting the command, and reads the result."""

from support.origin import Reply
from warcsieve.archive import Archive
from warcsieve.jobs import loop
from warcsieve.jobs.core import open_session
from warcsieve.jobs.crawling import crawl_with, proxied_fetcher, run_crawl
from warcsieve.settings import JobSource

PNG = Reply(b"\x89PNG\r\n\x1a\n" + bytes(40), "image/png")


def crawl(*seeds, config=None, watcher=None, **settings):
    source = JobSource({"seeds": list(seeds), "delay": 0, **settings}, config)
    return loop.run(run_crawl(source, [watcher] if watcher else []))


def crawl_through_proxy(*seeds, **settings):
    from warcsieve.jobs.proxying import running_proxy

    async def run():
        source = JobSource({"seeds": list(seeds), "delay": 0, **settings})
        async with (
            open_session(source, "crawl", crawling=True) as session,
            running_proxy(session, crawling=True) as p,
            proxied_fetcher(session, p.host, p.port, p.ca_certificate, p.tickets) as fetcher,
        ):
            return await crawl_with(session, fetcher)

    return loop.run(run())


def links(*targets):
    return "".join(f'<a href="{target}">link</a>' for target in targets)


def images(*targets):
    return "".join(f'<img src="{target}">' for target in targets)


def filters(**kinds):
    return [{"kind": kind, "params": params} for kind, params in kinds.items()]


def in_turn(*replies):
    """A route that gives each reply once, and the last one from then on."""
    waiting = list(replies)
    return lambda _: waiting.pop(0) if len(waiting) > 1 else waiting[0]


def held(origin, run=None):
    """The status of each target's last capture."""
    root = origin.url("")
    with Archive.open("archive") as archive:
        captures = archive.captures(run=run)
        return {
            c.url.removeprefix(root): c.status for c in captures if c.url.startswith(f"{root}/")
        }


def body_of(url):
    with Archive.open("archive") as archive:
        return b"".join(archive.body(archive.latest(url)))


def verdict_on(url):
    with Archive.open("archive") as archive:
        return list(archive.verdicts(url))[-1]
