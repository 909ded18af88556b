"""Splices new links and other edits into a document. All other bytes stay as they were."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from warcsieve.links.escaping import APOSTROPHED, QUOTED, SPECIFIER, UNQUOTED, escape
from warcsieve.links.model import Edit, Role, Scan
from warcsieve.media import to_bytes
from warcsieve.patterns import lazy

_SAFE_ANYWHERE = lazy(r"[-\w./%?=#:+~@]*+", re.A)
_CLOSERS = {QUOTED: '"', APOSTROPHED: "'", UNQUOTED: ""}
_NOT_IN_URLS = lazy(r"[^!-~]++")


def rewrite(
    body: bytes, scan: Scan, replacements: Sequence[str | None], edits: Iterable[Edit] = ()
) -> bytes:
    """Put `replacements[n]`, unless it is None, wherever `scan.targets[n]` occurs.

    A link keeps its fragment unless its replacement brings one. An edit swallows the links and the
    later edits that begin inside it.
    """
    texts, drops_fragment = _spellings(scan, replacements)
    ends: Iterable[int] = scan.ends
    if drops_fragment:
        choices = zip(scan.ends, scan.stops, scan.target_ids, strict=True)
        ends = [stop if index in drops_fragment else end for end, stop, index in choices]
    links = zip(scan.starts, ends, map(texts.__getitem__, scan.target_ids), strict=True)

    pieces: list[bytes] = []
    done = passed = 0
    in_order = sorted(edits, key=lambda edit: (edit.start, edit.end > edit.start, -edit.end))
    for edit in (*in_order, Edit(len(body), len(body), b"")):
        before_edit = bisect_left(scan.starts, edit.start)
        for start, end, text in islice(links, before_edit - passed):
            if text is not None and start >= done:
                pieces.append(body[done:start])
                pieces.append(text)
                done = end
        passed = before_edit
        if edit.start >= done:
            new = edit.text
            pieces.append(body[done : edit.start])
            pieces.append(to_bytes(new, scan.encoding) if isinstance(new, str) else new)
            done = edit.end
    return b"".join(pieces)


def add_attributes(body: bytes, scan: Scan, attributes: Mapping[int, str]) -> Iterator[Edit]:
    """Edits that put `attributes[n]`, as markup, after each attribute that links to target `n`."""
    width = len(to_bytes(" ", scan.encoding))
    for stop, index in zip(scan.stops, scan.target_ids, strict=True) if attributes else ():
        if index in attributes and (context := scan.targets[index].context) in _CLOSERS:
            closer = to_bytes(_CLOSERS[context], scan.encoding)
            end = body.find(closer, stop)
            while end >= 0 and (end - stop) % width:
                end = body.find(closer, end + 1)
            if end >= 0:
                yield Edit(end + len(closer), end + len(closer), f" {attributes[index]} ")


def _spellings(
    scan: Scan, replacements: Sequence[str | None]
) -> tuple[list[bytes | None], set[int]]:
    """The bytes for each target, and the targets that lose their fragments."""
    codec = scan.encoding if scan.encoding.startswith("utf-16") else "ascii"
    joined = "".join(filter(None, replacements))
    is_plain = _SAFE_ANYWHERE.fullmatch(joined) and not ("#" in joined or "data:" in joined)
    if is_plain and SPECIFIER not in "".join([target.context for target in scan.targets]):
        return [None if url is None else url.encode(codec) for url in replacements], set()
    texts: list[bytes | None] = []
    drops_fragment: set[int] = set()
    for target, url in zip(scan.targets, replacements, strict=True):
        if url is None:
            texts.append(None)
            continue
        # `font.eot?#iefix` leaves a fragment that means nothing on embedded data.
        if "#" in url or (target.role in (Role.FONT, Role.TRACK) and url.startswith("data:")):
            drops_fragment.add(len(texts))
        texts.append(_spelling(url, target.context).encode(codec))
    return texts, drops_fragment


def _spelling(url: str, context: str) -> str:
    """ASCII, so that it reads the same in every encoding."""
    if _SAFE_ANYWHERE.fullmatch(url) and SPECIFIER not in context:
        return url
    return escape(_NOT_IN_URLS.sub(_percent_encoded, url), context)


def _percent_encoded(found: re.Match[str]) -> str:
    return "%" + found[0].encode("utf-8", "replace").hex("%").upper()
