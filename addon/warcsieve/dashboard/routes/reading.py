"""Which capture to show for a URL, and where a frame finds it."""

from msgspec import Struct

from warcsieve import urls
from warcsieve.archive import Archive, Capture
from warcsieve.dashboard.mirror import Topic
from warcsieve.dashboard.reading.pages import ArchivedPages, CopiedPages
from warcsieve.dashboard.routing import Json, Number, Text, route
from warcsieve.errors import UsageError
from warcsieve.replay import Replayer

_VERSIONS = 200


class PageQuery(Struct, frozen=True):
    url: Text | None = None
    at: Number | None = None
    run: Number | None = None
    date: Text | None = None
    mirror: Text | None = None


class CopyQuery(Struct, frozen=True):
    folder: Text
    mirror: Text | None = None


class ReadingRoutes(Topic):
    @route("GET", "page")
    async def page(self, asked: PageQuery) -> Json:
        def look_up(archive: Archive) -> tuple[Capture | None, list[Capture]]:
            capture = _chosen(archive, asked)
            return capture, _versions(archive, capture.url) if capture else []

        capture, versions = await self.mirror.thread("quick").read(look_up)
        pages = ArchivedPages(self.mirror.archive)
        return {
            "capture": capture and capture.as_json(),
            "versions": [each.as_json() for each in versions[-_VERSIONS:]],
            "mounts": capture and self.mirror.archived.offer(pages, capture.id, asked.mirror),
        }

    @route("GET", "copy")
    async def copy(self, asked: CopyQuery) -> Json:
        pages = await self.mirror.thread("copy").run(lambda: CopiedPages.at(asked.folder))
        return {"mounts": self.mirror.archived.offer(pages, 0, asked.mirror)}


def _versions(archive: Archive, url: str) -> list[Capture]:
    return [each for each in archive.captures(url) if each.method == "GET" and each.status != 304]


def _chosen(archive: Archive, asked: PageQuery) -> Capture | None:
    """With `at`, what that capture's visit has for the URL. By default the last good copy."""
    visit = None if asked.at is None else archive.capture(asked.at)
    if asked.url is None:
        return visit
    try:
        url = urls.normalize(asked.url)
    except urls.BadUrl as error:
        raise UsageError(str(error)) from None
    if visit:
        is_own = visit.url in archive.spellings(url)
        return visit if is_own else Replayer(archive, visit).capture_of(url)
    versions = _versions(archive, url)
    named = [
        each for each in versions if asked.run == each.run_id or asked.date == each.captured_at
    ]
    good = [each for each in versions if each.status < 400 and not each.truncated]
    return next(reversed(named or good or versions), None)
