"""A request in, an answer out: from a capture, or a page that says why there is none."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from warcsieve import limits
from warcsieve.archive import Capture
from warcsieve.archive.secrets.spellings import stored_spelling
from warcsieve.http.messages import REDIRECT_STATUSES, Request
from warcsieve.replay.answers import Answer, miss, preflight_approval, preflight_method
from warcsieve.replay.choosing import Chooser, VisitChooser
from warcsieve.replay.serving import answer_from

if TYPE_CHECKING:
    from warcsieve.archive import Archive, RecordedVerdict


class Replayer:
    """`at` is a date as typed, or a capture whose visit to show; by default the latest answers.

    `explain` may say why the present rules would refuse a URL that was never seen.
    With `whole_only`, a truncated capture is a miss, for a caller that can fetch a better one.
    """

    def __init__(
        self,
        archive: Archive,
        at: str | Capture | None = None,
        *,
        explain: Callable[[str], str | None] | None = None,
        whole_only: bool = False,
    ) -> None:
        self._archive = archive
        self._chooser = (
            VisitChooser(archive, at) if isinstance(at, Capture) else Chooser(archive, at)
        )
        self._explain = explain
        self._whole_only = whole_only

    def answer(self, request: Request) -> Answer:
        if (method := preflight_method(request)) and self._holds(request.url, method):
            return preflight_approval(request)
        for capture in self._chooser.candidates(request):
            if capture.truncated and self._whole_only:
                continue
            if answer := answer_from(self._archive, capture, request):
                return answer
        return miss(request, self._why_missing(request))

    def capture_of(self, url: str) -> Capture | None:
        """What a GET ends at, after its redirects."""
        for _ in range(limits.REDIRECTS):
            capture = next(self._chooser.candidates(Request("GET", url)), None)
            if not (capture and capture.location and capture.status in REDIRECT_STATUSES):
                return capture
            url = capture.location.partition("#")[0]
        return None

    def _holds(self, url: str, method: str) -> bool:
        index = self._chooser.index
        return any(method in index.methods_of(other) for other in index.urls_like(url))

    def _why_missing(self, request: Request) -> str:
        url = stored_spelling(self._archive.db, request.url)
        index = self._chooser.index
        method = "GET" if request.method == "HEAD" else request.method
        methods = sorted({*index.methods_of(url), *index.methods_of(request.url)})
        last = next(iter(deque(self._archive.verdicts(request.url), maxlen=1)), None)
        if method in methods:
            if method != "GET":
                return f"The archive holds {method} requests for this URL, but none with this body."
            statuses = {capture.status for capture in index.of_url(url, method)}
            if 206 in statuses:
                return "The archive holds only parts of this file, and not what was asked for."
            if statuses & {304, 412, 416}:
                return "The archive holds only an answer without content for this URL."
            return "The archive holds only redirects that lead back to this URL."
        if last and last.verdict != "accept":
            return _described(last)
        if methods:
            return f"This URL was captured only with {' and '.join(methods)}."
        refusal = self._explain and self._explain(request.url)
        never_seen = "This URL was never seen while the archive was made."
        return f"{never_seen} The rules would refuse it: {refusal}" if refusal else never_seen


def _described(verdict: RecordedVerdict) -> str:
    when = f"{verdict.at[:19].replace('T', ' ')} UTC"
    if verdict.verdict == "fail":
        return f"Fetching it failed on {when}: {verdict.reason}"
    if verdict.rule:
        source = f" ({verdict.source})" if verdict.source else ""
        return f"It was refused by the rule {verdict.rule}{source} on {when}."
    return f"It was refused on {when}: {verdict.reason or verdict.stage}"
