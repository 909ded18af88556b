"""The list of URLs with their verdicts, and the charts above it."""

from typing import Annotated

from msgspec import Struct

from warcsieve.archive.queries import overview
from warcsieve.dashboard import charts
from warcsieve.dashboard.mirror import Topic
from warcsieve.dashboard.routing import Json, Number, Text, one_of, route
from warcsieve.dashboard.wording import in_page_words

_ROWS = 50


class RunQuery(Struct, frozen=True):
    run: Number | None = None


class TrafficQuery(RunQuery, frozen=True):
    outcome: Annotated[str, one_of(overview.OUTCOMES)] | None = None
    text: Text | None = None
    host: Text | None = None
    mime: Text | None = None
    stage: Text | None = None
    rule: Text | None = None
    before: Number | None = None


def _as_json(row: overview.Row) -> Json:
    reason, source = (text and in_page_words(text) for text in (row.reason, row.source))
    return row._asdict() | {"cause": charts.cause_of(row), "reason": reason, "source": source}


class TrafficRoutes(Topic):
    @route("GET", "traffic")
    async def traffic(self, asked: TrafficQuery) -> Json:
        wanted = overview.Wanted(
            asked.run, asked.outcome, asked.text, asked.host, asked.mime, asked.stage, asked.rule
        )
        rows = await self.mirror.thread("quick").read(
            lambda held: overview.rows(held, wanted, _ROWS + 1, asked.before)
        )
        return {
            "rows": [_as_json(row) for row in rows[:_ROWS]],
            "older": rows[_ROWS - 1].key if len(rows) > _ROWS else None,
        }

    @route("GET", "charts")
    async def charts(self, asked: RunQuery) -> Json:
        return await self.mirror.thread("charts").read(
            lambda held: charts.summary(overview.shares(held, asked.run))
        )
