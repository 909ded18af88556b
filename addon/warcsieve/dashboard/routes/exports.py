"""Writes the archive in another form."""

import asyncio
from typing import Annotated

from msgspec import Struct

from warcsieve.archive import Archive
from warcsieve.dashboard.exporter import Exporter, usual_output
from warcsieve.dashboard.mirror import Mirror, Topic
from warcsieve.dashboard.routing import Json, Number, Text, one_of, route
from warcsieve.export_formats import EXPORT_FORMATS


class ExportOrder(Struct, frozen=True):
    format: Annotated[str, one_of(EXPORT_FORMATS)]
    output: Text
    run: Number | None = None
    with_rules: bool = False


class ExportRoutes(Topic):
    def __init__(self, mirror: Mirror) -> None:
        super().__init__(mirror)
        self._exporter = Exporter(mirror.thread("export"))

    def status(self) -> Json:
        return {
            "export": self._exporter.as_json(),
            "formats": [[f.name, f.label, f.summary, f.suffixes] for f in EXPORT_FORMATS.values()],
        }

    def stored_status(self, archive: Archive) -> Json:
        return {"output": str(usual_output(self.mirror.editor.job_in_use()))}

    async def finish(self, unless: asyncio.Event) -> None:
        await self._exporter.finish(unless)

    async def close(self) -> None:
        await self._exporter.ended()

    @route("POST", "export")
    async def export(self, asked: ExportOrder) -> Json:
        job = await self.mirror.thread("files").run(self.mirror.editor.job_for_export)
        self._exporter.start(
            job, asked.format, asked.output, asked.run, with_rules=asked.with_rules
        )
        return {"export": self._exporter.as_json()}
