"""The rule editor. The user's own texts come back unredacted, since they are saved from there."""

from functools import partial
from typing import Annotated

from msgspec import Struct

from warcsieve.archive import Archive
from warcsieve.dashboard import proposals
from warcsieve.dashboard.drafts import keep_draft
from warcsieve.dashboard.mirror import Mirror, Topic
from warcsieve.dashboard.preview import Previewer
from warcsieve.dashboard.routing import Json, NoQuery, Text, one_of, route
from warcsieve.dashboard.uptake import running_run, uptake
from warcsieve.dashboard.wording import without_flags


class FileEdit(Struct, frozen=True):
    path: Text
    text: Text
    version: Text | None = None


class CheckedEdit(FileEdit, frozen=True):
    keep: bool = False


class PreviewedEdit(FileEdit, frozen=True):
    thorough: bool = False


class RowAction(Struct, frozen=True):
    action: Annotated[str, one_of(proposals.ACTIONS)]
    url: Text
    rule: Text = ""


class _Superseded(Exception):
    """A later preview is waiting."""


class RuleRoutes(Topic):
    def __init__(self, mirror: Mirror) -> None:
        super().__init__(mirror)
        self._files = mirror.thread("files")
        self._previewer = Previewer()
        self._last_previewed: PreviewedEdit | None = None

    def status(self) -> Json:
        error = self.mirror.session and self.mirror.session.reload_error
        return {"reload_error": without_flags(error) if error else None}

    def stored_status(self, archive: Archive) -> Json:
        return {"rules_stamp": self.mirror.editor.stamp(archive.runs())}

    @route("GET", "rules", redacted=False)
    async def rules(self, _asked: NoQuery) -> Json:
        return await self._files.run(self.mirror.editor.describe)

    @route("POST", "rules/check")
    async def check(self, asked: CheckedEdit) -> Json:
        def check() -> Json:
            edited = self.mirror.editor.named(asked.path)
            draft = None if asked.text == edited.text else asked.text
            kept = asked.keep and keep_draft(self.mirror.archive, edited.key, draft, asked.version)
            return {"problems": self.mirror.editor.problems(edited, asked.text), "kept": kept}

        return await self._files.run(check)

    @route("POST", "rules/preview")
    async def preview(self, asked: PreviewedEdit) -> Json:
        editor, thread = self.mirror.editor, self.mirror.thread("preview")
        self._last_previewed = asked

        def compare(archive: Archive) -> Json:
            edited, saved = editor.named(asked.path), editor.job_for_export()
            job = saved if asked.text == edited.text else editor.job_with(edited, asked.text)

            def report(done: int, total: int) -> None:
                # Every preview needs the saved job's outcome, so that is never called off.
                if job is not saved and self._last_previewed != asked:
                    raise _Superseded
                thread.report(done, total)

            return self._previewer.compare(archive, saved, job, asked.thorough, report)

        try:
            return await thread.read(compare)
        except _Superseded:
            return {"superseded": True}

    @route("POST", "rules/propose", redacted=False)
    async def propose(self, asked: RowAction) -> Json:
        editor = self.mirror.editor
        return await self._files.read(
            lambda held: proposals.propose(held, editor, asked.action, asked.url, asked.rule)
        )

    @route("POST", "rules/save", redacted=False)
    async def save(self, asked: FileEdit) -> Json:
        editor, files = self.mirror.editor, self._files
        run = await files.read(running_run)
        old = await files.run(partial(editor.named, asked.path))
        saved = await files.run(partial(editor.save, old, asked.text, asked.version))
        await self.mirror.in_capture(partial(self.mirror.editor.take_up, saved))
        effect = await files.read(lambda held: uptake(held, run, old, saved))
        return {"file": saved.as_json(), "created": asked.version is None, **effect._asdict()}
