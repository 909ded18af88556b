"""Walks an HTML document as a browser's tokenizer does.

The walk stops only at the tags that need a closer look: see `plain`. The pages of a site repeat
most of those, in their head and menus, so what such an element holds is remembered by its bytes.
"""

import re

from warcsieve import limits
from warcsieve.links.collector import Collector, check_count
from warcsieve.links.guessing.data_clues import attribute_clues
from warcsieve.links.markup import elements, menus, tags, vocabulary
from warcsieve.links.markup.entities import unescape_text
from warcsieve.links.markup.foreign import ForeignContent
from warcsieve.links.markup.plain import pass_plain
from warcsieve.links.markup.tags import Tag, next_tag, pattern
from warcsieve.links.markup.xml import scan_embedded_code
from warcsieve.links.model import MarkKind
from warcsieve.links.source import SourceText
from warcsieve.patterns import lazy

_BEFORE_HEAD_CONTENT = lazy(
    pattern(
        rb"(?:\xef\xbb\xbf)?+(?:(?:[~]++|{comment}(?<=>)|(?!<!--){bogus_comment}(?<=>))*+"
        rb"(?:<html{ends}{attributes}>)?+){1,2}+(?:<head{ends}{attributes}>)?+",
        comment=tags.COMMENT,
        bogus_comment=tags.BOGUS_COMMENT,
        ends=tags.NAME_ENDS,
        attributes=tags.ATTRIBUTES,
    ),
    re.I,
)

# Its group is one byte of a link, and is empty for whatever else it passes over.
_PLAIN_LINK = pattern(
    rb"<(?:(?:a(?:rea)?{ends}{others}href|(?:img|source|embed|frame){ends}{others}src)"
    rb"""(?==["']?+(?:https?:|(?![a-z][a-z0-9+.-]*+:))[\w./?])(=){attributes_after}"""
    rb"|{raw}|[a-z][^~/>]*+{attributes}|{comment})",
    others=rb"""(?:[~]++(?!href|src)[\w-]++{value})*+[~]++""",
    attributes_after=rb"""(?:"[^"]*+"?+|'[^']*+'?+|[^~>]*+){attributes}""",
    raw=b"|".join(
        rb"%s{ends}.*?(?:</%s|\Z)" % (name, name) for name in sorted(vocabulary.RAW_TEXT)
    ),
    comment=tags.COMMENT[1:],
    ends=tags.NAME_ENDS,
    value=tags.ATTRIBUTE_VALUE,
    attributes=tags.ATTRIBUTES,
)

# These come in rows, with nothing for RE2 to pass over.
_NEVER_PLAIN = lazy(rb"[^<]*+(?:</head>[^<]*+)?+(?=<(?:link|meta|script|title|img|body))")
# An icon, which leaves no element open.
_DRAWING = lazy(
    pattern(
        rb"(?:[^<]++|</?(?:path|g|use|circle|ellipse|rect|line|polyline|polygon){ends}{attributes}>)*+"
        rb"</svg>",
        ends=tags.NAME_ENDS,
        attributes=tags.ATTRIBUTES,
    )
)

# Elements whose links depend on nothing but their own bytes: the start tag's, or all of them.
_SELF_CONTAINED_TAGS = frozenset(b"a area img source link meta input button div span li td".split())
_SELF_CONTAINED_ELEMENTS = frozenset({b"script", b"style"})
_MAX_PIECE_BYTES = 16 * limits.KIB
_KNOWN_BYTES = 4 * limits.MIB
_BYTES_OF_A_PIECE = 1500
_BYTES_OF_A_FINDING = 300


class _KnownPieces(dict[bytes, Collector]):
    """What elements hold, by their bytes. It starts afresh when it is full."""

    _size = 0

    def __missing__(self, written: bytes) -> Collector:
        piece, source = Collector("utf-8"), SourceText(written)
        _Walk(piece, source).run_element()
        scan = piece.scan
        findings = len(piece.keys) + len(scan.marks) + sum(len(clue.texts) for clue in scan.clues)
        if self._size > _KNOWN_BYTES:
            self.clear()
            self._size = 0
        self._size += _BYTES_OF_A_PIECE + 2 * len(written) + findings * _BYTES_OF_A_FINDING
        self[written] = piece
        return piece


_known_pieces = _KnownPieces()


def scan_html(found: Collector, source: SourceText) -> None:
    opening = _BEFORE_HEAD_CONTENT.match(source.text)
    assert opening
    found.mark(source, MarkKind.HEAD, (opening.end(), opening.end()))
    _refuse_early(source.text)
    _Walk(found, source).run()
    found.scan.clues += attribute_clues(source.text)


def _refuse_early(text: bytes) -> None:
    """Counts the plainest links of a huge page, which is many times quicker than reading them."""
    if len(text) > limits.LINKS_PER_PAGE and text.count(b"<") > limits.LINKS_PER_PAGE:
        check_count(sum(map(len, re.findall(_PLAIN_LINK, text, re.I | re.S))))


class _Walk:
    def __init__(self, found: Collector, source: SourceText, in_fallback: bool = False) -> None:
        self._found = found
        self._source = source
        self._in_fallback = in_fallback
        self._foreign = ForeignContent()
        self._templates = 0
        self._has_body = False

    def run(self, position: int = 0) -> None:
        text = self._source.text
        while position < len(text):
            if is_foreign := bool(self._foreign):
                position = next_tag(text, position, self._foreign.allows_cdata)
            elif ahead := _NEVER_PLAIN.match(text, position):
                position = ahead.end()
            else:
                position = next_tag(text, pass_plain(self._found, self._source, position))
            tag = tags.TAG.match(text, position)
            if not tag or not tag[4]:
                return
            if not tag[1]:
                end = None if is_foreign else self._recall(tag)
                position = end or self._start_tag(Tag.read(self._source, tag))
                continue
            position = tag.end()
            if is_foreign:
                self._foreign.close(tag[2].lower())
            elif tag[2].lower() == b"template":
                self._templates = max(0, self._templates - 1)

    def run_element(self) -> None:
        """For a text that is one element."""
        tag = tags.TAG.match(self._source.text)
        assert tag
        self.run(self._start_tag(Tag.read(self._source, tag)))

    def _recall(self, tag: re.Match[bytes]) -> int | None:
        """Adds what a self-contained element holds, and returns its end. None for any other."""
        if not self._source.is_document or self._found.scan.base:
            return None
        text, (start, end) = self._source.text, tag.span()
        if tag[2] in _SELF_CONTAINED_ELEMENTS:
            end = _element_end(text, tags.raw_text_end(text, tag[2], end))
        elif tag[2] == b"svg" and (icon := _DRAWING.match(text, end, start + _MAX_PIECE_BYTES)):
            end = icon.end()
        elif tag[2] not in _SELF_CONTAINED_TAGS:
            return None
        if end - start > _MAX_PIECE_BYTES:
            return None
        self._found.absorb(_known_pieces[text[start:end]], start)
        return end

    def _start_tag(self, tag: Tag) -> int:
        """Returns where markup goes on."""
        found = self._found
        if namespace := self._foreign.open(tag):
            if namespace == b"svg":
                target = elements.scan_svg_tag(found, tag)
                scan_embedded_code(found, tag, target)
            return tag.end
        target = elements.scan_html_tag(found, tag)
        if tag.name == b"iframe" and b"srcdoc" in tag.attributes:
            self._scan_srcdoc(tag.value(b"srcdoc"))
        if tag.name in vocabulary.RAW_TEXT:
            return self._raw_text(tag, target)
        if tag.name == b"template":
            self._templates += 1
        elif tag.name == b"form":
            menus.scan_form(found, tag)
        elif tag.name == b"select":
            menus.scan_select(found, tag)
        elif tag.name == b"base" and b"href" in tag.attributes and self._is_live:
            self._set_base(tag)
        elif tag.name == b"body" and self._is_live and not self._has_body:
            self._has_body = True
            found.mark(tag.source, MarkKind.BODY, (tag.end, tag.end))
        return tag.end

    @property
    def _is_live(self) -> bool:
        return not self._templates and not self._in_fallback

    def _set_base(self, tag: Tag) -> None:
        found, href = self._found, tag.text(b"href")
        found.mark(tag.source, MarkKind.BASE, tag.attributes[b"href"].span(), href)
        if self._source.context:
            found.inner_base = found.inner_base or href or None
        elif found.scan.base is None:
            found.set_base(href)

    def _scan_srcdoc(self, document: SourceText) -> None:
        self._found.nested_bytes += len(document.text)
        if document.depth <= limits.NESTING and self._found.nested_bytes <= limits.PARSED_BYTES:
            outer_base = self._found.inner_base
            scan_html(self._found, document)
            self._found.inner_base = outer_base

    def _raw_text(self, tag: Tag, target: int) -> int:
        found, source = self._found, self._source
        if tag.name in vocabulary.FALLBACK and self._in_fallback:
            return tag.end
        end = tags.raw_text_end(source.text, tag.name, tag.end)
        content = source.part(tag.end, end)
        element_end = _element_end(source.text, end)
        if tag.name == b"script":
            elements.scan_script_element(found, tag, target, content, (tag.end, end), element_end)
        elif tag.name == b"style":
            elements.scan_style_content(found, tag, content)
        elif tag.name in vocabulary.FALLBACK:
            _Walk(found, content, in_fallback=True).run()
        elif tag.name == b"title" and self._is_live and not source.context:
            found.scan.title = found.scan.title or " ".join(unescape_text(content.text).split())
        return element_end


def _element_end(text: bytes, content_end: int) -> int:
    closing = tags.TAG.match(text, content_end)
    return closing.end() if closing else content_end
