"""Finds the capture that a revisit stands for, and gives the revisit its body."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from warcsieve.archive import Archive, Capture
from warcsieve.archive.queries.import_history import ImportHistory, Revisit
from warcsieve.archive.side_files.import_scratch import Content, ImportScratch
from warcsieve.http.messages import Headers, Response, has_body
from warcsieve.importing.mending import is_short_of_its_length

_VERSIONS_TRIED = 8
_SECOND = len("2000-01-01T00:00:00")


class Originals:
    def __init__(self, archive: Archive, history: ImportHistory, scratch: ImportScratch) -> None:
        self._archive = archive
        self._history = history
        self._scratch = scratch

    def content_of(self, revisit: Revisit) -> Content | None:
        """None as long as the original is not at hand. It is never guessed against a clue."""
        own, digest = revisit.response, revisit.clues.digest
        original: Content | None
        if own and digest and digest.of_nothing:
            original = Content(own, 0, None, lambda: iter(()))
        else:
            original = self._by_digest(revisit) or self._by_id(revisit) or self._by_url(revisit)
        if not original or not own or own.status == 304:
            return original
        return _under_own_head(own, revisit.provenance.request.method, original)

    def _by_digest(self, revisit: Revisit) -> Content | None:
        if not (digest := revisit.clues.digest):
            return None
        if capture := self._history.capture_with_digest(digest, revisit.clues.url):
            return self._held(capture)
        return self._refused(str(digest))

    def _by_id(self, revisit: Revisit) -> Content | None:
        if not (record_id := revisit.clues.record_id):
            return None
        if capture := self._history.capture_of_record(record_id):
            return self._held(capture)
        return self._refused(record_id)

    def _by_url(self, revisit: Revisit) -> Content | None:
        clues = revisit.clues
        if clues.record_id and not (clues.date or clues.digest):
            return None
        # Some writers cut the date that they refer to down to seconds.
        second = (clues.date or revisit.provenance.date)[:_SECOND]
        for date, content in islice(self._versions(revisit, until=second + "~"), _VERSIONS_TRIED):
            if clues.digest:
                fits = clues.digest.matches(content.chunks())
            elif clues.date:
                fits = date.startswith(second)
            else:
                fits = _confirms(revisit, content) and content.response.status == 200
            if fits:
                return content
        return None

    def _versions(self, revisit: Revisit, until: str) -> Iterator[tuple[str, Content]]:
        url = revisit.clues.url
        captures = self._history.versions(url, until)
        held = ((capture.captured_at, self._held(capture)) for capture in captures)
        refused = self._scratch.refused(url, until)
        return heapq.merge(held, refused, key=lambda version: version[0], reverse=True)

    def _held(self, capture: Capture) -> Content:
        chunks = partial(self._archive.raw_body, capture)
        return Content(self._archive.response(capture), capture.size, capture.truncated, chunks)

    def _refused(self, key: str) -> Content | None:
        return next((content for _, content in self._scratch.refused(key)), None)


def _confirms(revisit: Revisit, content: Content) -> bool:
    """Whether the validators of the revisit, if it has any, are those of this version."""
    own = revisit.response.headers if revisit.response else Headers()
    asked, held = revisit.provenance.request.headers, content.response.headers
    if (tag := own.get("etag") or asked.get("if-none-match")) and (held_tag := held.get("etag")):
        # Servers weaken a tag, or add "-gzip" to it, in one answer and not in the other.
        return _bare(held_tag) in map(_bare, tag.split(","))
    changed, held_changed = own.get("last-modified"), held.get("last-modified")
    return not changed or not held_changed or changed == held_changed


def _bare(tag: str) -> str:
    return tag.strip().removeprefix("W/").strip('"').removesuffix("-gzip").removesuffix("-br")


def _under_own_head(own: Response, method: str, original: Content) -> Content:
    """The same bytes have the same coding, whatever the revisit's headers kept."""
    coding = original.response.headers.get("content-encoding")
    if coding != own.headers.get("content-encoding"):
        headers = own.headers.without("content-encoding", "content-length")
        headers = headers.replacing("Content-Encoding", coding) if coding else headers
        own = replace(own, headers=headers)
    is_short = has_body(method, own.status) and is_short_of_its_length(own, original.size)
    truncated = original.truncated or ("unspecified" if is_short else None)
    return replace(original, response=own, truncated=truncated)
