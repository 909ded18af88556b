"""CDXJ, the sorted index by which pywb and ReplayWeb.page find records."""

from __future__ import annotations

import base64
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote_from_bytes, unquote_plus, unquote_to_bytes, urlencode

from warcsieve import limits, urls
from warcsieve.archive.appender import lends_its_head
from warcsieve.archive.side_files.scratch_map import ScratchMap
from warcsieve.export.single.drafts import replacing
from warcsieve.http.messages import Request
from warcsieve.media import media_type

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture
    from warcsieve.policy.job import Job

_UNESCAPED = bytes(set(range(0x21, 0x7F)) - set(b"#%"))
_WWW = re.compile(r"^www\d*\.")
_SESSION_PARAMETERS = [
    re.compile(f"{parameter}(&|$)")
    for parameter in (
        *(f"{name}=[0-9a-z]{{32}}" for name in ("jsessionid", "phpsessid", "sid")),
        "aspsessionid[a-z]{8}=[a-z]{24}",
        "cfid=[^&]+&cftoken=[^&]+",
    )
]
_ID = "[0-9a-z]{24}"
# ASP.NET without cookies: `(S(id)F(id))` since its version 2, and `(id)` before.
_SESSION_SEGMENTS = [re.compile(rf"\({ids}\)") for ids in (rf"([a-z]\({_ID}\))+", _ID)]
_BODY_IN_KEY = 4096


class ExportTotals(NamedTuple):
    captures: int
    pages: int
    size: int


def write_cdxj(
    archive: Archive, path: Path, captures: Iterable[Capture], job: Job | None = None
) -> ExportTotals:
    """The lines point into the archive's own WARC files."""
    count = 0
    with closing(ScratchMap()) as lines, closing(ScratchMap()) as listed, replacing(path) as file:
        for capture in captures:
            place = f"{capture.payload_warc_id} {capture.payload_offset}"
            if capture.record_type == "response" and capture.method == "GET":
                listed.add(place)
            count += lines.add(_line_into_archive(archive, capture, listed.get(place) is not None))
        file.writelines(sorted_lines(lines))
        return ExportTotals(count, 0, file.tell())


def _line_into_archive(archive: Archive, capture: Capture, lists_original: bool) -> str:
    """A revisit that pywb could not resolve by itself is told where its head and payload are."""
    held = capture.held_id is not None and archive.capture(capture.held_id)
    if held and not (lists_original and lends_its_head(held)):
        capture = held._replace(captured_at=capture.captured_at)
    filename = archive.warc_path(capture.warc_id).name
    original = capture.record_type == "revisit" and archive.with_digest(capture.digest)
    if lists_original or not original:
        return index_line(archive, capture, filename)
    resolved = {
        "mime": capture.mime or "unk",
        "orig.length": str(original.length),
        "orig.offset": str(original.offset),
        "orig.filename": archive.warc_path(original.warc_id).name,
    }
    return index_line(archive, capture, filename, **resolved)


def sorted_lines(lines: ScratchMap) -> Iterator[bytes]:
    return (f"{line}\n".encode() for line, _ in lines.items())


def index_line(archive: Archive, capture: Capture, filename: str, **more: str) -> str:
    facts = {
        "url": capture.url,
        "mime": "warc/revisit" if capture.record_type == "revisit" else capture.mime or "unk",
        "status": str(capture.status),
        "digest": capture.digest,
        "length": str(capture.length),
        "offset": str(capture.offset),
        "filename": filename,
        **more,
    }
    url = capture.url
    if capture.method != "GET":
        # Replay tools tell such requests apart by moving the method and body into the query.
        body = _as_query(archive.request(capture))[:_BODY_IN_KEY]
        facts |= {"method": capture.method, "requestBody": body}
        url += f"{'&' if '?' in url else '?'}__wb_method={capture.method}{body and '&'}{body}"
    timestamp = re.sub(r"\D", "", capture.captured_at)[:14]
    return f"{sort_key(url)} {timestamp} {json.dumps(facts)}"


def sort_key(url: str) -> str:
    """The SURT form as replay tools compute it for a look-up, which goes beyond the standard."""
    host, port = urls.hostname(url), urls.authority(url).removeprefix(urls.hostname(url))
    labels = _WWW.sub("", host.strip("[]").strip(".")).split(".")
    segments: list[str] = []
    for segment in _respelled(urls.path(url)).split("/"):
        if segment == "..":
            del segments[-1:]
        elif segment not in ("", "."):
            segments.append(segment)
    # Of each kind of session ID, the tools drop only the last.
    for pattern in _SESSION_SEGMENTS:
        page = max((n for n, each in enumerate(segments) if ".aspx" in each), default=0)
        if sessions := [n for n in range(page) if pattern.fullmatch(segments[n])]:
            del segments[sessions[-1]]
    query = _respelled(urls.query(url) or "")
    for pattern in _SESSION_PARAMETERS:
        if found := list(pattern.finditer(query)):
            query = query[: found[-1].start()] + query[found[-1].end() :]
    query = "&".join(sorted(query.split("&"), key=lambda pair: pair.split("=", 1)))
    return f"{','.join(reversed(labels))}{port})/{'/'.join(segments)}{query and '?'}{query}"


def _respelled(text: str) -> str:
    data = text.encode(errors="replace")
    for _ in range(limits.NESTING):
        if data == (data := unquote_to_bytes(data)):
            break
    return quote_from_bytes(data, _UNESCAPED).lower()


def _as_query(request: Request) -> str:
    if not request.body:
        return ""
    kind = media_type(request.headers.content_type)
    try:
        if kind == "application/x-www-form-urlencoded":
            return unquote_plus(request.body.decode())
        if kind in ("application/json", "text/plain"):
            return urlencode(
                list(_leaves("", json.loads(request.body), Counter())), errors="replace"
            )
    except (ValueError, RecursionError):
        if kind == "application/json":
            return ""
    return "__wb_post_data=" + base64.b64encode(request.body[:_BODY_IN_KEY]).decode()


def _leaves(name: str, value: object, seen: Counter[str]) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _leaves(key, member, seen)
    elif isinstance(value, list):
        for member in value:
            yield from _leaves(name, member, seen)
    elif name:
        seen[name] += 1
        text = value if isinstance(value, str) else json.dumps(value)
        yield name if seen[name] == 1 else f"{name}.{seen[name]}_", text
