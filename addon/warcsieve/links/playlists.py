"""HLS, `.m3u` and DASH playlists: the files of one rendition, and the playlist for a copy."""

import re
from collections.abc import Iterator
from typing import Any

from warcsieve import limits
from warcsieve.errors import LimitExceeded
from warcsieve.links import dash
from warcsieve.links.dash import Address, rank
from warcsieve.links.model import Role
from warcsieve.media import canonical_type, decode_text
from warcsieve.patterns import lazy

_M3U = "application/vnd.apple.mpegurl"
_DASH = "application/dash+xml"
_VARIANT = "#EXT-X-STREAM-INF"
_ALTERNATIVE = "#EXT-X-MEDIA:"
_RENDITIONS = (_ALTERNATIVE, "#EXT-X-I-FRAME-STREAM-INF", "#EXT-X-IMAGE-STREAM-INF")
_NEEDED_TO_PLAY = ("#EXT-X-MAP:", "#EXT-X-KEY:", "#EXT-X-SESSION-KEY:")
_URI = lazy(r'(?<=[:,]URI=")[^"]*+')
_GROUP = lazy(r'[:,](AUDIO|VIDEO|SUBTITLES)="([^"]*+)"')
_LINE = lazy(r"[^\r\n]++")
_MASTER_LINE = 4096


def is_playlist(kind: str | None) -> bool:
    return kind is not None and canonical_type(kind) in (_M3U, _DASH)


def playlist_links(body: bytes, kind: str) -> Iterator[tuple[str, Role]]:
    if canonical_type(kind) == _DASH:
        yield from ((reference, Role.MEDIA) for reference in dash.segments(body))
        return
    lines = _lines(decode_text(body, None, "text/plain"))
    if _is_master(lines):
        yield from ((reference, Role.MEDIA) for reference in _one_rendition(lines))
        return
    # A plain list may name anything, such as a radio station. So scope and depth apply to it.
    role = Role.MEDIA if any(line.startswith("#EXT-X-") for line in lines) else Role.PAGE
    for line in lines:
        if not line.startswith("#"):
            yield line, role
        elif line.startswith(_NEEDED_TO_PLAY):
            yield from ((reference, role) for reference in _URI.findall(line))


def local_playlist(body: bytes, kind: str, address: Address) -> bytes:
    """The playlist with each reference's `address`, and without the renditions that have none.

    If no rendition has an address, all stay.
    """
    if canonical_type(kind) == _DASH:
        return dash.local_manifest(body, address)
    lines = _lines(body.decode("utf-8", "surrogateescape"))
    if _is_master(lines):
        lines = _held_renditions(lines, address)

    def moved(reference: str) -> str:
        return (
            address(reference.encode("utf-8", "surrogateescape").decode(errors="replace"))
            or reference
        )

    written = (
        _URI.sub(lambda uri: moved(uri[0]), line) if line.startswith("#") else moved(line)
        for line in lines
    )
    return "".join(f"{line}\n" for line in written).encode("utf-8", "surrogateescape")


def _lines(text: str) -> list[str]:
    if text.count("\n") + text.count("\r") > 8 * limits.LINKS_PER_PAGE:
        raise LimitExceeded("the playlist has too many lines")
    return list(filter(None, map(str.strip, _LINE.findall(text.removeprefix("\ufeff")))))


def _is_master(lines: list[str]) -> bool:
    return any(line.startswith(_VARIANT) for line in lines)


def _parsed(*lines: str) -> dict[str, Any]:
    """One tag at a time, so that a bad one spoils no other."""
    import m3u8

    try:
        parsed: dict[str, Any] = m3u8.parse("\n".join(line[:_MASTER_LINE] for line in lines))
    except (ValueError, LookupError, TypeError, OverflowError):
        return {}
    return parsed


def _variants(lines: list[str]) -> Iterator[tuple[int, int]]:
    """The line of each variant's tag, and that of its reference."""
    tag = None
    for number, line in enumerate(lines):
        if line.startswith(_VARIANT):
            tag = number
        elif tag is not None and not line.startswith("#"):
            yield tag, number
            tag = None


def _rank_of(tag: str) -> tuple[int, ...]:
    stream: dict[str, Any] = next(
        (each["stream_info"] for each in _parsed(tag, "x").get("playlists", ())), {}
    )
    sides = map(int, re.findall(r"\d{1,6}", stream.get("resolution", "")))
    return rank(min(sides, default=0), stream.get("bandwidth", 0))


def _one_rendition(lines: list[str]) -> Iterator[str]:
    """The best variant, with its default sound and all its subtitles."""
    best = max(_variants(lines), key=lambda variant: _rank_of(lines[variant[0]]), default=None)
    if not best:
        return
    yield lines[best[1]]
    tags = (line for line in lines if line.startswith(_ALTERNATIVE))
    alternatives = [each for tag in tags for each in _parsed(tag).get("media", ())]
    for kind, name in dict(_GROUP.findall(lines[best[0]])).items():
        group = [a for a in alternatives if (a.get("type"), a.get("group_id")) == (kind, name)]
        if kind != "SUBTITLES":
            group = sorted(group, key=lambda each: each.get("default") != "YES")[:1]
        yield from (each["uri"] for each in group if "uri" in each)


def _held_renditions(lines: list[str], address: Address) -> list[str]:
    variants = list(_variants(lines))
    absent = [variant for variant in variants if not address(lines[variant[1]])]
    if len(absent) == len(variants):
        return lines
    dropped = {number for variant in absent for number in variant}
    return [
        line
        for number, line in enumerate(lines)
        if number not in dropped
        and not (line.startswith(_RENDITIONS) and not all(map(address, _URI.findall(line))))
    ]
