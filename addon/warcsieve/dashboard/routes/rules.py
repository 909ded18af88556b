"""The rule editor. The user's own files come back unredacted, since they are saved from there."""

from functools import partial
from typing import Annotated

from msgspec import Struct

from warcsieve.archive import Archive
from warcsieve.dashboard import proposals
from warcsieve.dashboard.mirror import Mirror, Topic
from warcsieve.dashboard.preview import Previewer
from warcsieve.dashboard.routing import Json, NoQuery, Text, one_of, route


class FileEdit(Struct, frozen=True):
    path: Text
    text: Text
    version: Text | None = None


class RowAction(Struct, frozen=True):
    action: Annotated[str, one_of(proposals.ACTIONS)]
    url: Text


class RuleRoutes(Topic):
    def __init__(self, mirror: Mirror) -> None:
        super().__init__(mirror)
        self._files = mirror.thread("files")
        self._previewer = Previewer()

    def status(self) -> Json:
        session = self.mirror.session
        return {"reload_error": session and session.reload_error}

    def stored_status(self, archive: Archive) -> Json:
        return {"rules_stamp": self.mirror.editor.stamp()}

    @route("GET", "rules", redacted=False)
    async def rules(self, _asked: NoQuery) -> Json:
        return await self._files.run(self.mirror.editor.describe)

    @route("POST", "rules/check")
    async def check(self, asked: FileEdit) -> Json:
        problems = partial(self.mirror.editor.problems, asked.path, asked.text)
        return {"problems": await self._files.run(problems)}

    @route("POST", "rules/preview")
    async def preview(self, asked: FileEdit) -> Json:
        editor = self.mirror.editor
        return await self.mirror.thread("preview").read(
            lambda held: self._previewer.compare(
                held, editor.job_in_use(), editor.job_with(asked.path, asked.text)
            )
        )

    @route("POST", "rules/propose", redacted=False)
    async def propose(self, asked: RowAction) -> Json:
        return await self._files.read(
            lambda held: proposals.propose(held, self.mirror.editor, asked.action, asked.url)
        )

    @route("POST", "rules/save", redacted=False)
    async def save(self, asked: FileEdit) -> Json:
        editor = self.mirror.editor
        saved = await self._files.run(partial(editor.save, asked.path, asked.text, asked.version))
        await self.mirror.in_capture(partial(self.mirror.editor.take_up, saved))
        live = bool(self.mirror.session)
        return {"file": saved.as_json(), "created": asked.version is None, "live": live}
