"""Decides who gets which path.

Names handed out by the last export come first. The rest go by the run that first captured the
URL and then by the URL itself, so neither download order nor later runs can move a name.
"""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING
from urllib.parse import unquote

from warcsieve import urls
from warcsieve.export.disposition import Disposition
from warcsieve.export.folder.layout import Layout
from warcsieve.export.folder.names import wanted_path
from warcsieve.export.ledger import LedgerLine, Naming
from warcsieve.export.picking import ChosenCapture, has_content, sniffed_type
from warcsieve.export.site import UNREADABLE, File, Site
from warcsieve.media import extension_of, type_for_extension

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.policy.job import Job

_KEPT = 0


class Namer:
    def __init__(self, site: Site, job: Job, earlier: Callable[[str], LedgerLine | None]) -> None:
        self._site = site
        self._trusts_extensions = job.crawl.type_check == 1
        self._keeps_types = job.crawl.cached_type_check == 1
        self._earlier = earlier
        self._requests: dict[int, list[File]] = {}

    def request(self, choice: ChosenCapture) -> None:
        """Sets the file's path to the one that it asks for."""
        file = choice.file
        earlier = self._earlier(file.url)
        recorded = earlier.naming if earlier else None
        if recorded and recorded.is_error != file.is_error:
            recorded = None
        if earlier and recorded and self._keeps_types and not _is_newly_assumed(file, recorded):
            if recorded.assumed:
                file.type, file.assumed = recorded.assumed, True
            file.path, file.naming = earlier.path, recorded
            precedence = _KEPT
        else:
            first = _first_copy(choice)
            file.path = self._wanted(choice, first if self._keeps_types else choice.capture)
            assumed = file.type if file.assumed else None
            file.naming = Naming(zlib.crc32(file.path.encode()), file.is_error, assumed)
            precedence = _precedence(file, first.run_id)
            if earlier and recorded and recorded.wanted == file.naming.wanted:
                file.path, precedence = earlier.path, _KEPT
        self._requests.setdefault(precedence, []).append(file)

    def settle(self, layout: Layout) -> None:
        """Replaces each path asked for with the one granted."""
        twins = []
        for precedence in sorted(self._requests):
            files = [f for f in self._requests.pop(precedence) if f.url in self._site.files]
            # Descending, so that lower case goes before upper.
            files.sort(key=attrgetter("url"), reverse=True)
            for file in files:
                layout.make_room(file.path)
            for file in files:
                if twin := self._secure_twin(file):
                    twins.append((file, twin))
                else:
                    file.path = layout.claim(file.path)
        for file, twin in twins:
            del self._site.files[file.url]
            self._site.redirects[file.url] = twin.url

    def _secure_twin(self, file: File) -> File | None:
        """The same content at the same address over HTTPS, which then stands for both."""
        if not file.url.startswith("http:"):
            return None
        twin = self._site.files.get("https" + file.url[4:])
        is_same = twin and twin.source == file.source
        return twin if is_same and not self._earlier(file.url) else None

    def _wanted(self, choice: ChosenCapture, deciding: Capture) -> str:
        file, kind = choice.file, choice.file.type
        if file.is_error:
            return wanted_path(file.url, kind)
        trusted = self._trusts_extensions and type_for_extension(extension_of(file.url))
        if trusted and not file.assumed:
            return wanted_path(file.url, trusted)
        current = choice.capture
        if not file.assumed and (deciding.digest, deciding.mime) != (current.digest, current.mime):
            with contextlib.suppress(*UNREADABLE):
                kind = sniffed_type(self._site, deciding)
        disposition = Disposition.parse(deciding.disposition)
        return wanted_path(file.url, kind, disposition, assumed=file.assumed)


def _is_newly_assumed(file: File, recorded: Naming) -> bool:
    return file.assumed and file.type != recorded.assumed


def _first_copy(choice: ChosenCapture) -> Capture:
    """The copy that the URL's first successful run ended with."""
    if choice.file.is_error or len(choice.history) == 1:
        return choice.capture
    copies = [c for c in choice.history if has_content(c) and c.status != 206 and not c.truncated]
    copies = copies or [c for c in choice.history if has_content(c)]
    return next(copy for copy in reversed(copies) if copy.run_id == copies[0].run_id)


def _precedence(file: File, first_run: int) -> int:
    """Lower goes first: content before errors, older runs first, then the more literal name."""
    name = unquote(urls.path(file.url)).rpartition("/")[2]
    literalness = 0 if not name else 1 if file.path.endswith(f"/{name}") else 2
    return file.is_error << 48 | first_run << 2 | literalness
