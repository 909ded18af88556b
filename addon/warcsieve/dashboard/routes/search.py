"""Pages by their words."""

from msgspec import Struct

from warcsieve.dashboard.mirror import Topic
from warcsieve.dashboard.routing import Json, Text, route
from warcsieve.search import search

_HITS = 50


class SearchQuery(Struct, frozen=True):
    words: Text


class SearchRoutes(Topic):
    def status(self) -> Json:
        return {"indexing": self.mirror.thread("search").progress}

    @route("GET", "search")
    async def search(self, asked: SearchQuery) -> Json:
        thread = self.mirror.thread("search")
        hits = await thread.read(lambda held: search(held, asked.words, _HITS + 1, thread.report))
        return {"hits": [hit.as_json() for hit in hits[:_HITS]], "more": len(hits) > _HITS}
