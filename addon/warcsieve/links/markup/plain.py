"""Passes over plain markup: text, tags that hold no URL, and links that are nothing but links.

That is nearly all of a page, and RE2 reads it several times as fast as `re` or an HTML parser.
Whatever is unusual in any way ends the stretch, and is left to the walk in `html`. Within a
stretch `f=` stands only at the end of an attribute's name, so a search for ` href=` finds links.
"""

import re
from collections.abc import Iterable
from functools import cache
from itertools import accumulate, groupby
from typing import Any

from warcsieve.links.automata import automaton
from warcsieve.links.collector import Collector, check_count
from warcsieve.links.escaping import APOSTROPHED, QUOTED, UNQUOTED
from warcsieve.links.markup import vocabulary
from warcsieve.links.markup.entities import REFERENCES
from warcsieve.links.markup.tags import pattern
from warcsieve.links.model import Role
from warcsieve.links.source import SourceText, as_text
from warcsieve.patterns import lazy

# None of these can make a link act or download.
_BESIDE_HREF = (
    rb"class|title|id|rel|target|role|name|aria-[a-z]+|accesskey|tabindex|itemprop|hreflang|lang"
)
_HREF = lazy(
    pattern(
        rb"""(href=(?<=[~]href=)["']?+)((?:[^"'>#\0- ]++|#(?<=&#))++)([^"'>\0- ]*+)""",
    )
)
_QUOTINGS = {b'href="': QUOTED, b"href='": APOSTROPHED, b"href=": UNQUOTED}


def pass_plain(found: Collector, source: SourceText, position: int) -> int:
    """Records the links of the plain markup that comes next, and returns its end.

    Most links are found here, so they are handled as columns and not one by one.
    """
    scan, keys = found.scan, found.keys
    end: int = _stretch(bool(scan.base)).match(source.text, position).end()
    # For each link: what comes before it, `href=` with its quote, its reference, its fragment.
    parts = _HREF.split(source.text[position:end])
    if len(parts) == 1:
        return end
    offsets = list(accumulate(map(len, parts), initial=position))
    if not source.is_document:
        offsets = list(map(source.locate, offsets))
    scan.starts.fromlist(offsets[2::4])
    scan.ends.fromlist(offsets[3::4])
    scan.stops.fromlist(offsets[4::4])
    texts = as_text(REFERENCES.undo(b" ".join(parts[2::4]))).split(" ")
    context, role, base = source.context, Role.PAGE, found.inner_base
    scan.target_ids.fromlist(
        [
            keys.setdefault((text, role, context + _QUOTINGS[opening], base), len(keys))
            for text, opening in zip(texts, parts[1::4], strict=True)
        ]
    )
    check_count(len(scan.starts))
    return end


@cache
def _stretch(has_base: bool) -> Any:
    style = rb'\s+style="[^"(&=]*"'
    value = rb"""(?:="%s"|='%s'|=[^\s>"'=]+)?""" % (_up_to(b'"'), _up_to(b"'"))
    element = _other_than(vocabulary.NOTABLE_ELEMENTS)
    attribute = _other_than({*vocabulary.NOTABLE_ATTRIBUTES, b"on*"})
    beside_href = rb"(?:\s+(?:%s)%s|%s)*" % (_BESIDE_HREF, value, style)
    # It has no scheme but http, and no character reference that could stand for a space or a `#`.
    early = rb"""[^"'>\x00- &:/?#]"""
    late = rb"""(?:[^"'>\x00- &]|&amp;|&[[:alnum:]]+=|&#0*(?:3[6-9]|[4-9][0-9]);)"""
    turn = rb"https?:|%s*[/?]|%s%s#" % (early, early, b"+" if has_base else b"*")
    reference = rb"(?:%s+|(?:%s)%s*)" % (early, turn, late)
    href = rb"""href=(?:"%s"|'%s'|%s)""" % (reference, reference, reference)
    markup = (
        rb"(?i:%s)(?:\s+(?i:%s)%s|%s)*\s*/?" % (element, attribute, value, style),
        rb"/(?i:%s)\s*" % _other_than([b"template"]),
        rb"a%s\s+%s%s\s*" % (beside_href, href, beside_href),
        rb"!--(?:-?[^->=])*--|!(?i:doctype)[^>=]*",
    )
    return automaton(rb"(?:%s<(?:%s)>)*" % (_up_to(b"<"), b"|".join(markup)))


def _up_to(end: bytes) -> bytes:
    """Any bytes but `end`, without `f=`."""
    return rb"(?:[^%sf]|f+[^%sf=])*f*" % (end, end)


def _other_than(names: Iterable[bytes], is_start: bool = True) -> bytes:
    """Any other name that begins with a letter; RE2 has no look-ahead. `*` is any ending."""
    names = sorted(names)
    branches, taken = [], b""
    for first, group in groupby(filter(None, names), lambda name: name[:1]):
        taken += re.escape(first)
        if (rests := [name[1:] for name in group]) != [b"*"]:
            branches.append(re.escape(first) + _other_than(rests, is_start=False))
    refused = rb"[:^alpha:]" if is_start else rb"\s/>="
    branches.append(rb"[^%s%s][^\s/>=]*" % (refused, taken))
    return b"(?:%s)%s" % (b"|".join(branches), b"" if is_start or b"" in names else b"?")
