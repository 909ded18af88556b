"""Walks an HTML document as a browser's tokenizer does.

Most of a page holds no URL. One regular expression passes over all of that, and stops only at a
plain `<a href="...">`, which is recorded at once, or at a tag that needs a closer look.
"""

import re
from collections.abc import Iterable
from functools import cache
from itertools import groupby

from warcsieve import limits
from warcsieve.links.collector import NO_TARGET, Collector, TargetKey, check_count
from warcsieve.links.escaping import QUOTED
from warcsieve.links.guessing.data_clues import attribute_clues
from warcsieve.links.markup import elements, menus, tags, vocabulary
from warcsieve.links.markup.entities import REFERENCES, unescape_text
from warcsieve.links.markup.foreign import ForeignContent
from warcsieve.links.markup.tags import Tag, next_tag, pattern
from warcsieve.links.markup.xml import scan_embedded_code
from warcsieve.links.model import MarkKind, Role
from warcsieve.links.source import SourceText


def _any_of(words: Iterable[bytes]) -> bytes:
    """An alternation in any case, grouped by first letter so that most words fail at once."""
    branches = (
        b"[%s%s](?i:%s)" % (first, first.upper(), b"|".join(word[1:] for word in group))
        for first, group in groupby(sorted(words), lambda word: word[:1])
    )
    return b"(?:%s)" % b"|".join(branches)


_DULL_PAIRS = (
    rb'(?: class="[^"]*+"|[~]++(?:title|id|rel|target|role|class|name|aria-[a-z]++|accesskey'
    rb'|tabindex|itemprop|hreflang|lang)="[^"]*+")*+'
)
_DULL_META = (
    rb'meta name="(?:viewport|description|keywords|generator|robots)" content="[^"]*+" ?/?>'
)
_DULL_TAG = pattern(
    rb"(?!{elements}{ends})[a-zA-Z][^~/>]*+"
    rb"""(?:[~/]++|style="[^"(&]*+"|(?!{attributes}[~/>=]|[oO][nN]){name}{value})*+>""",
    elements=_any_of(vocabulary.NOTABLE_ELEMENTS),
    attributes=_any_of(vocabulary.NOTABLE_ATTRIBUTES),
    ends=tags.NAME_ENDS,
    name=tags.ATTRIBUTE_NAME,
    value=tags.ATTRIBUTE_VALUE,
)


@cache
def _skipper(has_base: bool) -> re.Pattern[bytes]:
    """Matches up to the next notable tag, or through the next plain link, which it captures.

    Without a <base>, a link to a fragment stays on its page and needs no look.
    """
    # The first branches are the commonest spellings of what the later ones accept in general.
    branches = (
        rb'span class="[^"]*+">[^<]*+(?:</span>[^<]*+<span class="[^"]*+">[^<]*+)*+(?:</span>|)',
        rb"/(?:span|a|li|p|code|div|td|em|dt|dd|tr|ul)>",
        rb"(?:p|li|td|em|code|div|tr|ul|dd|dt)(?:>|{pairs}>)",
        *(() if has_base else (rb'a{pairs} href="#[^"]*+"{pairs}>',)),
        rb"/(?!(?i:template){ends})[a-zA-Z][^~/>]*+{attributes}>",
        _DULL_META,
        rb"(?!a{pairs} href=){dull_tag}|{comment}|{bogus_comment}|(?![a-zA-Z/])",
    )
    return re.compile(
        pattern(
            rb"[^<]*+(?:<(?:{branches})[^<]*+)*+"
            rb'(?:<a{pairs} href="(?![jJ](?i:avascript:))([^"#\0- ]++)([^"\0- ]*+)"{pairs}[~]*+>|)',
            branches=b"|".join(branches),
            pairs=_DULL_PAIRS,
            dull_tag=_DULL_TAG,
            ends=tags.NAME_ENDS,
            attributes=tags.ATTRIBUTES,
            comment=tags.COMMENT[1:],
            bogus_comment=tags.BOGUS_COMMENT[1:],
        )
    )


_BEFORE_HEAD_CONTENT = re.compile(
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

# Elements whose links depend on nothing but the tag itself.
_REPEATABLE = frozenset(b"a area img source link meta input button div span li td".split())
_MAX_KNOWN_TAGS = 4096
_MAX_TAG_BYTES = 512

# By the tag's bytes: whether it has a script, and its links, at offsets from the tag's start.
_known_tags: dict[bytes, tuple[bool, list[tuple[int, int, int, TargetKey]]]] = {}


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
        self._anchor_targets: dict[bytes, int] = {}

    def run(self) -> None:
        text, position = self._source.text, 0
        while position < len(text):
            if self._foreign:
                position = next_tag(text, position, self._foreign.allows_cdata)
            else:
                position = self._record_anchors(position)
            tag = tags.TAG.match(text, position)
            if not tag or not tag[4]:
                return
            position = tag.end()
            if not tag[1] and tag[2] in _REPEATABLE and self._is_ordinary:
                _scan_repeatable_tag(self._found, self._source, tag)
            elif not tag[1]:
                position = self._start_tag(Tag.read(self._source, tag))
            elif self._foreign:
                self._foreign.close(tag[2].lower())
            elif tag[2].lower() == b"template":
                self._templates = max(0, self._templates - 1)

    def _record_anchors(self, position: int) -> int:
        """The hot loop. Returns the offset of the next tag that is not a plain link."""
        found, source, known = self._found, self._source, self._anchor_targets
        scan, context = found.scan, source.context + QUOTED
        starts, ends, stops, ids = scan.starts, scan.ends, scan.stops, scan.target_ids
        first = len(starts)
        for match in _skipper(bool(scan.base)).finditer(source.text, position):
            written = match[1]
            target = known.get(written)
            if target is None:
                if written is None:
                    position = match.end()
                    break
                if b"&" in written and b"&" in written.replace(b"&amp;", b""):
                    self._relocate(first)
                    found.link(
                        source.part(match.start(1), match.end(2), QUOTED, REFERENCES), Role.PAGE
                    )
                    first = len(starts)
                    continue
                reference = written.replace(b"&amp;", b"&")
                target = known[written] = found.target(reference, Role.PAGE, context)
            if target != NO_TARGET:
                end, stop = match.span(2)
                starts.append(end - len(written))
                ends.append(end)
                stops.append(stop)
                ids.append(target)
        self._relocate(first)
        return position

    def _relocate(self, first: int) -> None:
        """Turn the offsets that the hot loop has recorded into offsets in the document."""
        if not self._source.is_document:
            scan = self._found.scan
            for column in (scan.starts, scan.ends, scan.stops):
                for index in range(first, len(column)):
                    column[index] = self._source.locate(column[index])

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
    def _is_ordinary(self) -> bool:
        return self._source.is_document and not self._foreign and not self._found.scan.base

    @property
    def _is_live(self) -> bool:
        return not self._templates and not self._in_fallback

    def _set_base(self, tag: Tag) -> None:
        found, href = self._found, tag.text(b"href")
        found.mark(tag.source, MarkKind.BASE, tag.attributes[b"href"].span(), href)
        if self._source.context:
            found.inner_base = found.inner_base or href or None
            self._anchor_targets.clear()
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
        closing = tags.TAG.match(source.text, end)
        element_end = closing.end() if closing else end
        if tag.name == b"script":
            elements.scan_script_element(found, tag, target, content, (tag.end, end), element_end)
        elif tag.name == b"style":
            elements.scan_style_content(found, tag, content)
        elif tag.name in vocabulary.FALLBACK:
            _Walk(found, content, in_fallback=True).run()
        elif tag.name == b"title" and self._is_live and not source.context:
            found.scan.title = found.scan.title or " ".join(unescape_text(content.text).split())
        return element_end


def _scan_repeatable_tag(found: Collector, source: SourceText, written: re.Match[bytes]) -> None:
    """Remembers a tag's links, since the pages of a site repeat their head and menus.

    The source must be the document itself, and have no <base>.
    """
    scan, at = found.scan, written.start()
    if known := _known_tags.get(written[0]):
        scan.has_scripts |= known[0]
        for start, end, stop, key in known[1]:
            found.occurrence(at + start, at + end, at + stop, found.index_of(key))
        return
    first, marks, had_scripts = len(scan.starts), len(scan.marks), scan.has_scripts
    clues, scan.has_scripts = len(scan.clues), False
    elements.scan_html_tag(found, Tag.read(source, written))
    if (len(scan.marks), len(scan.clues)) == (marks, clues) and len(written[0]) <= _MAX_TAG_BYTES:
        if len(_known_tags) >= _MAX_KNOWN_TAGS:
            _known_tags.clear()
        links = [
            (
                scan.starts[n] - at,
                scan.ends[n] - at,
                scan.stops[n] - at,
                found.keys[scan.target_ids[n]],
            )
            for n in range(first, len(scan.starts))
        ]
        _known_tags[written[0]] = scan.has_scripts, links
    scan.has_scripts |= had_scripts
