"""Decides who gets which path.

Names handed out by the last export come first. The rest go by the run that first captured the
URL and then by the URL itself, so neither download order nor later runs can move a name.
"""

from __future__ import annotations

import contextlib
import sys
import zlib
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING
from urllib.parse import unquote

from warcsieve import urls
from warcsieve.archive.side_files.spilling_map import SpillingMap
from warcsieve.errors import JobFailed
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
_LAST = (1 << 52) - 1
_RANK_LENGTH = 13


class Namer:
    def __init__(self, site: Site, job: Job, earlier: Callable[[str], LedgerLine | None]) -> None:
        self._site = site
        self._trusts_extensions = job.crawl.type_check == 1
        self._keeps_types = job.crawl.cached_type_check == 1
        self._earlier = earlier
        self._has_secure_urls = False
        # The paths asked for, by a rank that is highest for the first in turn, and the URL.
        self._requests = SpillingMap[str, str](str)

    def request(self, choice: ChosenCapture) -> None:
        """Sets the file's path to the one that it asks for."""
        file = choice.file
        earlier = choice.earlier or self._earlier(file.url)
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
        if not file.path.isascii() and (encoding := sys.getfilesystemencoding()) != "utf-8":
            raise JobFailed(
                f"the name for {file.url} needs UTF-8, and this locale writes names in {encoding}; "
                "run it again with PYTHONUTF8=1"
            )
        self._site.files[file.url] = file
        self._has_secure_urls |= file.url.startswith("https:")
        self._requests[f"{_LAST - precedence:013x}{file.url}"] = file.path

    def settle(self, layout: Layout) -> None:
        """Replaces each path asked for with the one granted."""
        files, twins = self._site.files, SpillingMap[str, str](str)
        for ahead, requests in zip(self._by_rank(), self._by_rank(), strict=True):
            for _, wanted in ahead:
                layout.make_room(wanted)
            for url, wanted in requests:
                if url.startswith("http:") and (twin := self._secure_twin(url)):
                    twins[url] = twin.url
                elif (path := layout.claim(wanted)) != wanted:
                    file = files[url]
                    file.path = path
                    files[url] = file
        for url, secure in twins.items():
            del files[url]
            self._site.redirects[url] = secure

    def _by_rank(self) -> Iterator[Iterator[tuple[str, str]]]:
        """Within a rank URLs descend, so that lower case goes before upper."""
        files = self._site.files
        is_whole = len(files) == len(self._requests)
        ranked = self._requests.by_key(descending=True)
        for _, group in groupby(ranked, lambda item: item[0][:_RANK_LENGTH]):
            requests = ((key[_RANK_LENGTH:], wanted) for key, wanted in group)
            yield (each for each in requests if is_whole or each[0] in files)

    def _secure_twin(self, url: str) -> File | None:
        """The same content at the same address over HTTPS, which then stands for both."""
        twin = self._site.files.get("https" + url[4:]) if self._has_secure_urls else None
        is_same = twin and twin.source == self._site.files[url].source
        return twin if is_same and not self._earlier(url) else None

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
    if choice.file.is_error or len(history := choice.history()) == 1:
        return choice.capture
    copies = [c for c in history if has_content(c) and c.status != 206 and not c.truncated]
    copies = copies or [c for c in history if has_content(c)]
    return next(copy for copy in reversed(copies) if copy.run_id == copies[0].run_id)


def _precedence(file: File, first_run: int) -> int:
    """Lower goes first: content before errors, older runs first, then the more literal name."""
    name = unquote(urls.path(file.url)).rpartition("/")[2]
    literalness = 0 if not name else 1 if file.path.endswith(f"/{name}") else 2
    return file.is_error << 48 | first_run << 2 | literalness
