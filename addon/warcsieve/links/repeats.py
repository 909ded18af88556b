"""Remembers the links of start tags, since the pages of a site repeat their head and menus."""

import re

from warcsieve.links import elements
from warcsieve.links.collector import Collector, TargetKey
from warcsieve.links.source import Source
from warcsieve.links.tags import Tag

# Elements whose links depend on nothing but the tag itself.
ELEMENTS = frozenset(b"a area img source link meta form input button div span li td".split())
_MAX_TAGS = 4096
_MAX_TAG_BYTES = 512

# By the tag's bytes: whether it has a script, and its links, at offsets from the tag's start.
_known: dict[bytes, tuple[bool, list[tuple[int, int, int, TargetKey]]]] = {}


def scan_repeatable_tag(found: Collector, source: Source, written: re.Match[bytes]) -> None:
    """The source must be the document itself, and have no <base>."""
    scan, at = found.scan, written.start()
    if known := _known.get(written[0]):
        scan.has_scripts |= known[0]
        for start, end, stop, key in known[1]:
            found.occurrence(at + start, at + end, at + stop, found.index_of(key))
        return
    first, marks, had_scripts = len(scan.starts), len(scan.marks), scan.has_scripts
    scan.has_scripts = False
    elements.scan_html_tag(found, Tag.read(source, written))
    if len(scan.marks) == marks and len(written[0]) <= _MAX_TAG_BYTES:
        if len(_known) >= _MAX_TAGS:
            _known.clear()
        links = [
            (
                scan.starts[n] - at,
                scan.ends[n] - at,
                scan.stops[n] - at,
                found.keys[scan.target_ids[n]],
            )
            for n in range(first, len(scan.starts))
        ]
        _known[written[0]] = scan.has_scripts, links
    scan.has_scripts |= had_scripts
