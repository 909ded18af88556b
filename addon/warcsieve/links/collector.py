"""Gathers what the scanners find into a Scan."""

import re
from array import array
from collections.abc import Mapping
from itertools import islice
from operator import gt

from warcsieve import limits
from warcsieve.errors import LimitExceeded
from warcsieve.links.model import Mark, Scan, Target
from warcsieve.links.source import Source

_C0_AND_SPACE = bytes(range(0x21))
_OTHER_SCHEME = re.compile(rb"(?!https?:)[a-z][a-z0-9+.-]*+:", re.I)
NO_TARGET = -1


class Collector:
    def __init__(self, encoding: str) -> None:
        self.scan = Scan(encoding)
        self.inner_base: str | None = None
        self.nested_bytes = 0
        self._ids: dict[tuple[str, str, str, str | None], int] = {}

    def link(self, source: Source, role: str, start: int = 0, end: int | None = None) -> int:
        """Record the URL that fills a stretch of the source, and return its target's index."""
        written = source.text[start:end].rstrip(_C0_AND_SPACE)
        stop = start + len(written)
        written = written.lstrip(_C0_AND_SPACE)
        start = stop - len(written)
        reference = written.partition(b"#")[0]
        target = self.target(reference, role, source.context)
        if target != NO_TARGET:
            scan = self.scan
            scan.starts.append(source.locate(start))
            scan.ends.append(source.locate(start + len(reference)))
            scan.stops.append(source.locate(stop))
            scan.target_ids.append(target)
            _check_count(len(scan.starts))
        return target

    def target(self, reference: bytes, role: str, context: str) -> int:
        reference = reference.translate(None, b"\t\n\r")
        if not reference and role != "base":
            return NO_TARGET
        if b":" in reference and (scheme := _OTHER_SCHEME.match(reference)):
            self.scan.has_scripts |= scheme[0].lower() == b"javascript:"
            return NO_TARGET
        text = reference.decode("utf-8", "replace").replace("\0", "\ufffd")
        if text.endswith(" "):  # It stood before a fragment, so it is part of the URL.
            text = text[:-1] + "%20"
        index = self._ids.setdefault((text, role, context, self.inner_base), len(self._ids))
        _check_count(index + 1)
        return index

    def mark(
        self,
        source: Source,
        kind: str,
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
        _check_count(len(self.scan.marks))

    def finish(self) -> Scan:
        scan = self.scan
        _check_count(len(scan.starts))
        scan.targets = list(map(Target._make, self._ids))
        scan.marks.sort(key=lambda mark: (mark.start, mark.end > mark.start))
        if any(map(gt, scan.starts, islice(scan.starts, 1, None))):
            order = sorted(range(len(scan.starts)), key=scan.starts.__getitem__)
            for column in (scan.starts, scan.ends, scan.stops, scan.target_ids):
                column[:] = array("I", map(column.__getitem__, order))
        return scan


def _check_count(count: int) -> None:
    if count > limits.LINKS_PER_PAGE:
        raise LimitExceeded(f"the page has more than {limits.LINKS_PER_PAGE:,} links")
