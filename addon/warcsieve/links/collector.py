"""Gathers what the scanners find into a Scan."""

import re
from array import array
from collections.abc import Mapping
from functools import partial
from itertools import islice, repeat
from operator import gt

from warcsieve import limits
from warcsieve.errors import LimitExceeded
from warcsieve.links.model import Clue, ClueKind, Mark, MarkKind, Role, Scan, Target
from warcsieve.links.source import SourceText
from warcsieve.patterns import lazy

_C0_AND_SPACE = bytes(range(0x21))
_OTHER_SCHEME = lazy(rb"(?!https?:)[a-z][a-z0-9+.-]*+:", re.I)
_SURROGATE = lazy("[\ud800-\udfff]")
# Only these load further files from a data: URL. An SVG image, for one, does not.
_DOCUMENT_ROLES = (Role.STYLE, Role.FRAME, Role.OBJECT, Role.MODULE)
_COLON = ord(":")  # `in` finds a number several times as fast as it finds bytes.
NO_TARGET = -1

type TargetKey = tuple[str, Role, str, str | None]  # The fields of a Target.


class TooManyLinks(LimitExceeded):
    def __init__(self, message: str = "") -> None:
        super().__init__(message or f"the page has more than {limits.LINKS_PER_PAGE:,} links")


class Collector:
    def __init__(self, encoding: str) -> None:
        self.scan = Scan(encoding)
        self.inner_base: str | None = None
        self.nested_bytes = 0
        self.data_urls: list[bytes] = []
        self.keys: dict[TargetKey, int] = {}  # Each with its index.

    def link(self, source: SourceText, role: Role, start: int = 0, end: int | None = None) -> int:
        """Record the URL that fills a stretch of the source, and return its target's index."""
        written = source.text[start:end].rstrip(_C0_AND_SPACE)
        stop = start + len(written)
        written = written.lstrip(_C0_AND_SPACE)
        start = stop - len(written)
        reference = written.partition(b"#")[0]
        target = self.target(reference, role, source.context)
        if target != NO_TARGET:
            offsets = (start, start + len(reference), stop)
            start, end, stop = map(source.locate, offsets)
            self.occurrence(start, end, stop, target)
        return target

    def occurrence(self, start: int, end: int, stop: int, target: int) -> None:
        scan = self.scan
        scan.starts.append(start)
        scan.ends.append(end)
        scan.stops.append(stop)
        scan.target_ids.append(target)
        check_count(len(scan.starts))

    def target(self, reference: bytes, role: Role, context: str) -> int:
        reference = reference.translate(None, b"\t\n\r")
        if not reference and role != Role.BASE:
            return NO_TARGET
        if _COLON in reference and (scheme := _OTHER_SCHEME.match(reference)):
            self.scan.has_scripts |= scheme[0].lower() == b"javascript:"
            if scheme[0].lower() == b"data:" and role in _DOCUMENT_ROLES:
                self.data_urls.append(reference)
            return NO_TARGET
        text = reference.decode("utf-8", "replace").replace("\0", "\ufffd")
        if text.endswith(" "):  # It stood before a fragment, so it is part of the URL.
            text = text[:-1] + "%20"
        return self.index_of((text, role, context, self.inner_base))

    def absorb(self, piece: "Collector", at: int) -> None:
        """Add what was found in a piece of the document, which begins at that offset."""
        scan, keys, found = self.scan, self.keys, piece.scan
        scan.has_scripts |= found.has_scripts
        scan.clues += found.clues
        self.data_urls += piece.data_urls
        ids = [keys.setdefault(key, len(keys)) for key in piece.keys]
        for n, target in enumerate(found.target_ids):
            scan.starts.append(at + found.starts[n])
            scan.ends.append(at + found.ends[n])
            scan.stops.append(at + found.stops[n])
            scan.target_ids.append(ids[target])
        for kind, start, end, value, target, attributes, inner, context, text in found.marks:
            target = NO_TARGET if target == NO_TARGET else ids[target]
            inner = (at + inner[0], at + inner[1]) if inner[1] else inner
            scan.marks.append(
                Mark(kind, at + start, at + end, value, target, attributes, inner, context, text)
            )
        check_count(max(len(scan.starts), len(scan.marks)))

    def index_of(self, key: TargetKey) -> int:
        check_count(len(self.keys))
        return self.keys.setdefault(key, len(self.keys))

    def set_base(self, href: str) -> None:
        """The styles and scripts that came before it have been fetched from the page's own URL."""
        self.scan.base = href
        early = (Role.STYLE, Role.SCRIPT)
        keys = [(*key[:3], "") if key[1] in early and key[3] is None else key for key in self.keys]
        self.keys = {key: index for index, key in enumerate(keys)}

    def mark(
        self,
        source: SourceText,
        kind: MarkKind,
        span: tuple[int, int],
        value: str = "",
        target: int = NO_TARGET,
        attributes: Mapping[str, str] | None = None,
        inner: tuple[int, int] | None = None,
        text: str = "",
    ) -> None:
        start, end = map(source.locate, span)
        inner = (source.locate(inner[0]), source.locate(inner[1])) if inner else (0, 0)
        self.scan.marks.append(
            Mark(kind, start, end, value, target, attributes or {}, inner, source.context, text)
        )
        check_count(len(self.scan.marks))

    def finish(self) -> Scan:
        scan = self.scan
        check_count(max(len(scan.starts), len(self.keys)))
        scan.targets = list(map(tuple.__new__, repeat(Target), self.keys))  # `_make`, but in C.
        if scan.clues:
            scan.clues = list(map(_encodable, scan.clues))
            linked = {key[0] for key in self.keys}
            scan.clues = [clue for clue in map(partial(_without, linked), scan.clues) if clue.texts]
        scan.marks.sort(key=lambda mark: (mark.start, mark.end > mark.start))
        if any(map(gt, scan.starts, islice(scan.starts, 1, None))):
            order = sorted(range(len(scan.starts)), key=scan.starts.__getitem__)
            for column in (scan.starts, scan.ends, scan.stops, scan.target_ids):
                column[:] = array("I", map(column.__getitem__, order))
        return scan


def _encodable(clue: Clue) -> Clue:
    """JSON can spell half of a surrogate pair, which no text may hold."""
    if not _SURROGATE.search("".join([clue.where, *clue.texts])):
        return clue
    where, *texts = (_SURROGATE.sub("\ufffd", text) for text in (clue.where, *clue.texts))
    return Clue(clue.kind, texts, where)


def _without(linked: set[str], clue: Clue) -> Clue:
    """What is a link for certain needs no guessing."""
    if clue.kind not in (ClueKind.NAMES, ClueKind.PAGES):
        return clue
    return clue._replace(texts=[text for text in clue.texts if text not in linked])


def check_count(count: int) -> None:
    if count > limits.LINKS_PER_PAGE:
        raise TooManyLinks
