"""Pages by their words, and URLs by any part."""

from msgspec import Struct

from warcsieve.archive.queries.finding import urls_with
from warcsieve.dashboard.mirror import Topic
from warcsieve.dashboard.routing import Json, Number, Text, route
from warcsieve.search import search

_PAGE_SIZE = 50


class SearchQuery(Struct, frozen=True):
    words: Text
    skip: Number = 0
    history: bool = False


class SearchRoutes(Topic):
    @route("GET", "search")
    async def search(self, asked: SearchQuery) -> Json:
        thread, skip = self.mirror.thread("search"), max(asked.skip, 0)
        end = skip + _PAGE_SIZE
        hits = await thread.read(
            lambda held: search(held, asked.words, end + 1, thread.report, history=asked.history)
        )
        shown = [hit.as_json() for hit in hits[skip:end]]
        return {"hits": shown, "more": len(hits) > end, "page_size": _PAGE_SIZE}

    @route("GET", "search/urls")
    async def urls(self, asked: SearchQuery) -> Json:
        found, total = await self.mirror.thread("urls").read(
            lambda held: urls_with(held, asked.words, max(asked.skip, 0), _PAGE_SIZE)
        )
        return {"rows": [row._asdict() for row in found], "total": total, "page_size": _PAGE_SIZE}
