"""What a mount answers: an archive as one visit saw it, or the files of an exported copy."""

from __future__ import annotations

import html
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol
from urllib.parse import quote, unquote

from warcsieve import limits, media, urls
from warcsieve.archive import Archive, Capture
from warcsieve.dashboard.reading.mounts import Mount
from warcsieve.dashboard.wording import in_page_words
from warcsieve.errors import UsageError
from warcsieve.export.alone import rewritten_alone
from warcsieve.export.disposition import Disposition
from warcsieve.export.folder.erasing import ExportedFolder
from warcsieve.export.site import SUPPORT
from warcsieve.http.messages import REDIRECT_STATUSES, Request
from warcsieve.media.types import file_name_of
from warcsieve.replay import Answer, Replayer, ReplayMiss
from warcsieve.text import human_size, printable

HELPER = "helper.js"
DOWNLOAD = "download"
_FRAMES = ("iframe", "frame")
# All others could store something in the browser, or send it somewhere.
_PASSED_ON = ("Content-Type", "Content-Encoding", "Content-Range", "Accept-Ranges")
_SHOWABLE = re.compile(r"(image|audio|video)/.*|text/(?!csv|calendar|vcard).*|.*(xml|json|script)")
# What must stay first in a page. One in UTF-16 does not match.
_PROLOGUE = re.compile(
    rb"(?![\xfe\xff])(\xef\xbb\xbf)?((\s|<!--.*?-->|<\?.*?>)*+<!doctype[^>]*>)?", re.I | re.S
)
_NOTE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{title}</title>
{helper}
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 34rem; margin: 15vh auto; padding: 0 20px;
  color: #182126; overflow-wrap: anywhere; text-align: center }}
h1 {{ font-size: 19px }}
p {{ color: #5b6770 }}
</style>
<h1>{title}</h1>
<p>{text}</p>
"""


@dataclass(frozen=True)
class Served:
    """Any thread may read the body."""

    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: Iterable[bytes] = ()


class Readable(Protocol):
    def answer(self, mount: Mount, asked: Request) -> Served:
        """`asked.url` is the request's target. Called in a thread."""

    def view_of(self, mount: Mount, target: str) -> dict[str, object]:
        """The values with which the dashboard's Read view shows this. Called in a thread."""


def note(status: int, title: str, text: str, mount: Mount | None = None) -> Served:
    texts = {"title": html.escape(printable(title)), "text": html.escape(printable(text))}
    page = _NOTE.format(helper=_helper(mount) if mount else "", **texts)
    return Served(status, {"Content-Type": "text/html; charset=utf-8"}, [page.encode()])


def _helper(mount: Mount, *, in_copy: bool = False) -> str:
    data = "data-copy" if in_copy else f'data-home="{html.escape(mount.home or "")}"'
    return f'<script src="{mount.prefix}{HELPER}" nonce="{mount.key}" {data}></script>'


def _redirect(address: str, status: int = 307) -> Served:
    return Served(status, {"Location": quote(address, safe="".join(map(chr, range(33, 127))))})


@dataclass(frozen=True)
class ArchivedPages:
    path: Path

    def answer(self, mount: Mount, asked: Request) -> Served:
        with Archive.open(self.path) as archive:
            if not (visit := archive.capture(mount.visit)):
                return note(404, "Not in the archive", "This capture has been removed.")
            mount = mount.at_home_of(visit.url)
            if not (wanted := mount.wanted(asked.url)).partition("?")[0]:
                return _redirect(mount.link(visit.url) + wanted)
            if wanted == DOWNLOAD:
                return _download(archive, visit)
            if not (url := urls.resolve(visit.url, wanted)):
                return note(404, "Not in the archive", "This is no address of a page.")
            return _answer(archive, visit, mount, replace(asked, url=url))

    def view_of(self, mount: Mount, target: str) -> dict[str, object]:
        with Archive.open(self.path) as archive:
            visit = archive.capture(mount.visit)
        url = visit and (mount.at_home_of(visit.url).wanted(target) or visit.url)
        return {"url": url or "", "at": mount.visit}


def _answer(archive: Archive, visit: Capture, mount: Mount, asked: Request) -> Served:
    replayer, use = Replayer(archive, visit), asked.headers.get("sec-fetch-dest")
    answer = replayer.answer(asked)
    if isinstance(answer, ReplayMiss):
        return note(404, "Not in the archive", in_page_words(answer.reason), mount)
    if not (capture := answer.capture):
        return _as_captured(answer)
    if capture.location and capture.status in REDIRECT_STATUSES:
        return _redirect(mount.link(capture.location), capture.status)
    if use in _FRAMES and mount.home not in (None, urls.origin(asked.url)):
        # Another site's page gets a name of its own, under which its paths are as they were.
        there = replace(mount, visit=capture.id).at_home_of(capture.url)
        return _redirect(there.origin + there.link(capture.url))
    # What a script reads stays as it was.
    if use != "empty" and capture.status != 204:
        page = rewritten_alone(archive, capture, replayer.capture_of, mount.link, _helper(mount))
        if page and (use not in _FRAMES or _SHOWABLE.fullmatch(page.type)):
            charset = media.encoding_named(capture.charset)
            kind = f"{page.type}; charset={charset}" if charset else page.type
            status = 200 if capture.status == 206 else capture.status
            return Served(status, {"Content-Type": kind}, [page.body])
    if use in _FRAMES and not (capture.size and _SHOWABLE.fullmatch(capture.mime or "")):
        facts = f"{capture.mime or 'A file of no type'}, {human_size(capture.size)}"
        if not capture.size:
            return note(200, "Nothing to show", f"It answered with status {capture.status}.", mount)
        return note(200, _name_of(capture), f"{facts}. Download it to open it.", mount)
    return _as_captured(answer)


def _as_captured(answer: Answer) -> Served:
    head = answer.response
    passed = ((name, head.headers.get(name)) for name in (*_PASSED_ON, "Content-Length"))
    return Served(head.status, {k: printable(v) for k, v in passed if v}, answer.chunks)


def _name_of(capture: Capture) -> str:
    return Disposition.parse(capture.disposition).name or file_name_of(capture.url) or "index.html"


def _download(archive: Archive, capture: Capture) -> Served:
    headers = {
        "Content-Type": "application/octet-stream",
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(_name_of(capture), safe='')}",
    }
    chunks = archive.whole(capture).chunks()
    is_packed_file = _name_of(capture).lower().endswith((".gz", ".tgz", ".zst"))
    coding = None if is_packed_file else capture.content_encoding
    return Served(200, headers, media.decode_chunks(chunks, coding))


@dataclass(frozen=True)
class CopiedPages:
    """`root` is a real path. Its files are served as from the disk, but a page tells its place.

    `parts` names what the export put into it. All else there is the user's, and no page's to read.
    """

    root: Path
    front_page: str
    parts: frozenset[str]

    @classmethod
    def at(cls, folder: str) -> CopiedPages:
        copy = ExportedFolder.at(Path(os.path.realpath(folder)))
        if not (copy and copy.front_page):
            raise UsageError(f"there is no exported copy in {folder}")
        hosts = {path.partition("/")[0] for path in copy.paths.values()}
        return cls(copy.root, copy.front_page, frozenset({*hosts, SUPPORT, copy.front_page}))

    def answer(self, mount: Mount, asked: Request) -> Served:
        if not (path := unquote(mount.wanted(asked.url).partition("?")[0], errors="replace")):
            return _redirect(("/" if mount.is_named else mount.prefix) + self.front_page)
        file = Path(os.path.realpath(self.root / path.replace("\0", "")))
        is_inside = self.root in file.parents and file.relative_to(self.root).parts[0] in self.parts
        if not (is_inside and os.path.isfile(file)):
            return note(404, "Not in the copy", f"The copy has no file {path}.")
        kind = media.type_for_extension(file.suffix[1:].lower()) or "application/octet-stream"
        is_shown = asked.headers.get("sec-fetch-dest") in _FRAMES
        if is_shown and not _SHOWABLE.fullmatch(kind):
            return note(200, file.name, f"Open it from the copy's folder: {file}")
        opening = _helper(mount, in_copy=True) if is_shown and kind == "text/html" else ""
        return Served(200, {"Content-Type": kind}, _chunks_of(file, opening))

    def view_of(self, mount: Mount, target: str) -> dict[str, object]:
        return {"copy": self.root, "file": mount.wanted(target)}


def _chunks_of(file: Path, opening: str) -> Iterator[bytes]:
    """`opening` goes before a page's own policy and scripts."""
    with file.open("rb") as opened:
        if opening and (prologue := _PROLOGUE.match(opened.peek())):
            yield opened.read(prologue.end()) + opening.encode()
        yield from iter(lambda: opened.read(limits.MIB), b"")
