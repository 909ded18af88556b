"""The exported view of an archive: one file or one redirect for each URL."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING
from urllib.parse import quote

import msgspec

from warcsieve import limits, urls
from warcsieve.archive.learning import idle_parameters
from warcsieve.archive.secrets.redaction import REDACTED, has_secret
from warcsieve.archive.secrets.spellings import spellings
from warcsieve.archive.side_files.spilling_map import SpillingMap
from warcsieve.errors import ArchiveError, JobFailed, LimitExceeded
from warcsieve.export.ledger import Naming
from warcsieve.export.selection import Selection
from warcsieve.http.parser import parse_request
from warcsieve.links import Role
from warcsieve.media import DecodeError, declared_encoding, decode_chunks, first_bytes, is_page
from warcsieve.media.charsets import HEAD_BYTES
from warcsieve.text import human_size
from warcsieve.warc.payload_reader import PayloadReader

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture
    from warcsieve.http.messages import Request
    from warcsieve.links import Scan
    from warcsieve.scanning import Scanner
    from warcsieve.shapes import IdleParameters

SUPPORT = "_warcsieve"
DRAFTS = f"{SUPPORT}/drafts.tmp"
# What reading a body can raise. Each spoils one file, never the export.
UNREADABLE = (ArchiveError, DecodeError, LimitExceeded)
# Among the URLs that a file has looked up, this says that any change to the site may change it.
WHOLE_SITE = "*"
_READ_AT_ONCE = 4 * limits.MIB
_NEEDS_NO_QUOTING = re.compile(r"[-\w.]*", re.A)


class File(msgspec.Struct, array_like=True, gc=False):
    """`source` stands for all that the capture gives the file; `path` is from the folder's top."""

    url: str
    capture_id: int
    status: int
    type: str
    charset: str | None
    attachment: bool
    size: int
    source: int
    assumed: bool
    path: str = ""
    naming: Naming | None = None

    def __hash__(self) -> int:
        return hash(self.url)

    @property
    def is_error(self) -> bool:
        return self.status >= 300

    @property
    def is_download(self) -> bool:
        """A browser loads styles and scripts whatever their Content-Disposition says."""
        return self.attachment and self.type not in ("text/css", "text/javascript")


class Site:
    """`looked_up` collects the URLs that are asked for, while it is not None."""

    def __init__(self, archive: Archive, selection: Selection) -> None:
        self.archive = archive
        self.selection = selection
        self.files: MutableMapping[str, File] = SpillingMap(File)
        self.redirects: MutableMapping[str, str] = SpillingMap(str)
        # The paths of files in the folder that the archive cannot give back, by redacted URL.
        self.only_copies: dict[str, str] = {}
        self.looked_up: set[str] | None = None
        self._last_capture: Capture | None = None
        self._payloads = PayloadReader(archive.warc_path)

    @cached_property
    def every_page_is_utf8(self) -> bool:
        return all(file.charset == "utf-8" for file in self.files.values() if is_page(file.type))

    @cached_property
    def has_attachments(self) -> bool:
        return any(file.attachment for file in self.files.values())

    @cached_property
    def idle(self) -> IdleParameters:
        return idle_parameters(self.archive.db)

    @cached_property
    def idle_names(self) -> frozenset[str]:
        return frozenset(name for _, name, _ in self.idle.rows)

    def change_idle(self, idle: IdleParameters) -> None:
        self.idle = idle
        vars(self).pop("idle_names", None)

    def note_look_up(self, url: str) -> None:
        if self.looked_up is not None:
            self.looked_up.add(url)

    def require_files(self) -> None:
        if not self.files:
            raise self.nothing_to_export()

    def nothing_to_export(self) -> JobFailed:
        if str(self.selection):
            return JobFailed(f"nothing to export: no whole capture matches {self.selection}")
        return JobFailed("nothing to export: the archive holds no whole capture")

    def find(self, url: str) -> tuple[File, str | None] | None:
        """The file that a URL ends at, and the fragment that the redirects on the way impose."""
        self.note_look_up(url)
        fragment = None
        for _ in range(limits.REDIRECTS + 1):
            plain = self.idle.plain(url)
            if file := (plain != url and self.files.get(plain)) or self.files.get(url):
                return file, fragment
            held = self._as_held(url)
            if held != url and (file := self.files.get(held)):
                return file, fragment
            if location := self.redirects.get(held):
                url = location.partition("#")[0]
                fragment = urls.fragment_of(location) if "#" in location else fragment
            elif plain != url:
                url = plain
            elif twin := self._held_twin(url):
                url = twin
            elif url.startswith("http:"):
                url = "https" + url[4:]  # Browsers upgrade some requests before any is sent.
            else:
                break
        return None

    def _held_twin(self, url: str) -> str | None:
        """A crawl fetches a page under one of the site's two names, with `www.` or without."""
        if url.startswith("http:") and f"https{url[4:]}" in self.files:
            return None
        twins = map(self._as_held, urls.www_twins(url))
        return next((twin for twin in twins if twin in self.files or twin in self.redirects), None)

    def _as_held(self, url: str) -> str:
        if not (has_secret(url) or REDACTED in url):
            return url
        forms = spellings(self.archive.db, url)
        return next((form for form in forms if form in self.files or form in self.redirects), url)

    def capture(self, file: File) -> Capture:
        if self._last_capture is None or self._last_capture.id != file.capture_id:
            self._last_capture = self.archive.capture(file.capture_id)
        if self._last_capture is None:
            raise ArchiveError(f"the index no longer has the capture of {file.url}")
        return self._last_capture

    def expect(self, capture: Capture) -> None:
        """Spares `capture` its look into the index."""
        self._last_capture = capture

    def chunks(self, file: File) -> Iterator[bytes]:
        """The body as the server meant it: joined and decoded, and not rewritten."""
        return self.chunks_of(self.capture(file))

    def chunks_of(self, capture: Capture) -> Iterator[bytes]:
        coding = capture.content_encoding
        if capture.status == 206:
            return decode_chunks(self.archive.whole(capture, at=self.selection.at).chunks(), coding)
        if capture.size <= _READ_AT_ONCE and (
            payload := self._payloads.whole(
                capture.payload_warc_id, capture.payload_offset, capture.size
            )
        ):
            return decode_chunks([payload], coding) if coding else iter([payload])
        return self.archive.body(capture)

    def start_of(self, capture: Capture, count: int) -> bytes:
        if capture.status != 206 and not capture.content_encoding:
            place = (capture.payload_warc_id, capture.payload_offset, capture.size)
            if (start := self._payloads.start(*place, count)) is not None:
                return start
        return first_bytes(self.chunks_of(capture), count)

    def request_head(self, file: File) -> Request:
        """The request that a file's capture answered, perhaps without its body."""
        capture = self.capture(file)
        offset = None if capture.not_modified else capture.request_offset
        if offset is not None and (head := self._payloads.head(capture.warc_id, offset)):
            return parse_request(head, capture.url, b"")
        return self.archive.request(capture)

    def read(self, file: File, limit: int = limits.PARSED_BYTES) -> bytes:
        body = first_bytes(self.chunks(file), limit + 1)
        if len(body) > limit:
            raise LimitExceeded(f"larger than {human_size(limit)}")
        return body

    def scan(self, file: File, body: bytes | None = None, kind: str | None = None) -> Scan:
        scan = self._scan(file, file.charset, body, kind)
        if scan.encoding != "utf-8" and (inherited := self.inherited_encoding(file)):
            return self._scan(file, inherited, body, kind)
        return scan

    def inherited_encoding(self, file: File, guessed: bool = True) -> str | None:
        """A style sheet or a frame that names no encoding is in that of the page that loads it."""
        encoding = None
        for _ in range(limits.NESTING):
            if not self.names_no_encoding(file) or not (loader := self._loader_of(file)):
                break
            file = loader
            self.note_look_up(WHOLE_SITE)  # A page's own URL does not stand for its content.
            if guessed or not self.names_no_encoding(file):
                own = self._scan(file, file.charset).encoding
                encoding = encoding if own.startswith("utf") else own
        return encoding

    def names_no_encoding(self, file: File) -> bool:
        if file.charset or file.type not in ("text/css", "text/html"):
            return False
        return declared_encoding(self.start_of(self.capture(file), HEAD_BYTES), file.type) is None

    def _loader_of(self, file: File) -> File | None:
        via = next((verdict.via for verdict in self.archive.verdicts(file.url) if verdict.via), "")
        self.note_look_up(via)
        if not (page := self.files.get(via)):
            return None
        with contextlib.suppress(*UNREADABLE):
            scan = self._scan(page, page.charset)
            base = urls.resolve(page.url, scan.base or "") or page.url
            roles = (
                (Role.STYLE, Role.FRAME)
                if urls.origin(via) == urls.origin(file.url)
                else (Role.STYLE,)
            )
            loaded = (target.text for target in scan.targets if target.role in roles)
            resolved = (urls.resolve(base, text, scan.encoding) for text in loaded)
            if any(url and self._as_held(url) == file.url for url in resolved):
                return page
        return None

    def _scan(
        self, file: File, charset: str | None, body: bytes | None = None, kind: str | None = None
    ) -> Scan:
        capture = self.capture(file)
        digest = f"{file.source:x}" if capture.status == 206 else capture.digest
        return self.scanner.scan_now(
            digest, kind or file.type, charset, lambda: self.read(file) if body is None else body
        )

    def close(self) -> None:
        self._payloads.close()
        if "scanner" in vars(self):
            self.scanner.close()

    @cached_property
    def scanner(self) -> Scanner:
        from warcsieve.scanning import Scanner

        return Scanner(self.archive.path)


def relative(from_path: str, to_path: str) -> str:
    """The link from one file of the folder to another."""
    directory, _, name = to_path.rpartition("/")
    return way_between(from_path.rpartition("/")[0], directory) + quoted_name(name)


def quoted_name(name: str) -> str:
    return name if _NEEDS_NO_QUOTING.fullmatch(name) else quote(name)


@lru_cache(maxsize=16_384)
def way_between(start: str, end: str) -> str:
    here, there = start.split("/") if start else [], end.split("/") if end else []
    while here and there and here[0] == there[0]:
        del here[0], there[0]
    return "../" * len(here) + "".join([f"{quoted_name(name)}/" for name in there])


class Unreadable(Exception):
    """Ends an attempt. Damage deep in a body shows only when others link to it already."""

    def __init__(self, urls: set[str]) -> None:
        self.urls = urls


def avoiding_damage[T](attempt: Callable[[set[str]], T], known: Iterable[str] = ()) -> T:
    """Tries until one attempt ends. Each is told the URLs whose bodies to test before choosing."""
    suspects = set(known)
    while True:
        try:
            return attempt(suspects)
        except Unreadable as unreadable:
            if again := unreadable.urls & suspects:
                message = f"cannot read {min(again)} reliably; run `warcsieve verify`"
                raise ArchiveError(message) from None
            suspects |= unreadable.urls
