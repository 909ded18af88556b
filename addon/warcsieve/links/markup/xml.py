"""The URLs in XML: SVG, XHTML, feeds, and any document's `xml-stylesheet`."""

from warcsieve import limits
from warcsieve.links.collector import Collector
from warcsieve.links.escaping import QUOTED
from warcsieve.links.markup import elements, tags, vocabulary
from warcsieve.links.markup.entities import REFERENCES
from warcsieve.links.markup.tags import Tag
from warcsieve.links.model import MarkKind, Role
from warcsieve.links.source import SourceText, as_text
from warcsieve.patterns import lazy

_SVG = "http://www.w3.org/2000/svg"
_XHTML = "http://www.w3.org/1999/xhtml"
_XSLT = "http://www.w3.org/1999/XSL/Transform"
_DEFAULT_NAMESPACES = {b"svg": _SVG, b"html": _XHTML}
_FEED_ROOTS = (b"rss", b"feed", b"rdf")

_DOCTYPE = rb"""<!DOCTYPE(?:[^\["'>]++|"[^"]*+"?+|'[^']*+'?+)*+"""
_DECLARATION = rb"""<![A-Z](?:[^"'>]++|"[^"]*+"?+|'[^']*+'?+)*+>?+"""
_SKIPPED = lazy(
    rb"(?:[^<]++|%s|%s|%s|%s|<(?![\w/?:\x80-\xff]))*+"
    % (tags.COMMENT, tags.CDATA, _DOCTYPE, _DECLARATION)
)
_INSTRUCTION = lazy(rb"<\?()([^\s?]*+)((?:[^?]++|\?(?!>))*+)(?:\?>)?")
_CHARACTER_DATA = lazy(rb"(?:[^<]++|%s|%s)*+" % (tags.CDATA, tags.COMMENT))
_CDATA_OPENER = b"<![CDATA["

type _Namespaces = dict[bytes, str]


def scan_xml(found: Collector, source: SourceText) -> None:
    text, position = source.text, 0
    # The prefixes in force, for each open element that declares some, with its depth.
    scopes: list[tuple[int, _Namespaces]] = [(0, {})]
    depth, is_feed, is_transform = 0, False, False
    while (skipped := _SKIPPED.match(text, position)) and (position := skipped.end()) < len(text):
        if instruction := _INSTRUCTION.match(text, position):
            _scan_instruction(found, Tag.read(source, instruction))
            position = instruction.end()
            continue
        written = tags.TAG.match(text, position)
        if not written or not written[4]:
            return
        position = written.end()
        if not written[1]:
            tag = Tag.read(source, written)
            prefix, _, name = tag.name.rpartition(b":")
            depth += 1
            is_feed = is_feed or (depth == 1 and name in _FEED_ROOTS)
            if (declared := _declarations(tag, depth)) and len(scopes) <= limits.NESTING:
                scopes.append((depth, declared))
            namespace = next((each[prefix] for _, each in reversed(scopes) if prefix in each), "")
            is_transform = is_transform or namespace == _XSLT
            if is_transform and not namespace and b"{" not in written[3]:
                namespace = _XHTML  # The page that a transform writes, where `{` is a template.
            _scan_element(found, tag._replace(name=name), namespace, is_feed)
        if depth and (written[1] or written[3].endswith(b"/")):
            if scopes[-1][0] == depth:
                scopes.pop()
            depth -= 1


def _declarations(tag: Tag, depth: int) -> _Namespaces:
    declared = {
        name.partition(b":")[2]: tag.text(name)
        for name in tag.attributes
        if name.partition(b":")[0] == b"xmlns"
    }
    # Some drawing programs name the namespace through an entity of their own.
    if tag.name in _DEFAULT_NAMESPACES and "/" not in declared.get(b"", "" if depth == 1 else "/"):
        declared[b""] = _DEFAULT_NAMESPACES[tag.name]
    return declared


def _scan_instruction(found: Collector, instruction: Tag) -> None:
    if instruction.name == b"xml":
        found.mark(
            instruction.source, MarkKind.CHARSET, instruction.span, instruction.text(b"encoding")
        )
    elif instruction.name == b"xml-stylesheet" and b"href" in instruction.attributes:
        is_css = instruction.keyword(b"type") in ("", "text/css")
        found.link(instruction.value(b"href"), Role.STYLE if is_css else Role.TRANSFORM)


def _scan_element(found: Collector, tag: Tag, namespace: str, is_feed: bool) -> None:
    if namespace == _SVG:
        scan_embedded_code(found, tag, elements.scan_svg_tag(found, tag))
    elif namespace == _XHTML:
        scan_embedded_code(found, tag, elements.scan_html_tag(found, tag))
        if tag.name == b"base" and b"href" in tag.attributes:
            found.mark(tag.source, MarkKind.BASE, tag.attributes[b"href"].span(), tag.text(b"href"))
            found.scan.base = found.scan.base or tag.text(b"href")
        elif tag.name in (b"head", b"body") and not tag.self_closing:
            found.mark(tag.source, MarkKind(tag.name.decode()), (tag.end, tag.end))
    elif namespace == _XSLT:
        if tag.name in (b"import", b"include") and b"href" in tag.attributes:
            found.link(tag.value(b"href"), Role.TRANSFORM)
    elif is_feed:
        for name in tag.attributes:
            if role := vocabulary.FEED_URLS.get((tag.name, name)):
                found.link(tag.value(name), role)
        if role := vocabulary.FEED_URLS.get((tag.name, None)):
            found.link(_content(tag)[0], role)
    if tag.name == b"title" and found.scan.title is None:
        found.scan.title = " ".join(as_text(_content(tag)[0].text).split())


def scan_embedded_code(found: Collector, tag: Tag, target: int) -> None:
    """The content of a <style> or <script> that is markup rather than raw text."""
    if tag.name == b"style":
        elements.scan_style_content(found, tag, _content(tag)[0])
    elif tag.name == b"script":
        content, end = _content(tag)
        closing = None if tag.self_closing else tags.TAG.match(tag.source.text, end)
        element_end = closing.end() if closing and closing[1] else end
        elements.scan_script_element(found, tag, target, content, (tag.end, end), element_end)


def _content(tag: Tag) -> tuple[SourceText, int]:
    """An element's text up to its first child, and where that ends."""
    data = _CHARACTER_DATA.match(tag.source.text, tag.end)
    end = data.end() if data and not tag.self_closing else tag.end
    text = tag.source.text
    opener = text.find(_CDATA_OPENER, tag.end, end)
    if opener < 0:
        return tag.source.part(tag.end, end, QUOTED, REFERENCES), end
    # Around a CDATA section there is only space, or a comment that hides its markers from HTML.
    start = tag.end if text[tag.end : opener].strip() else opener + len(_CDATA_OPENER)
    closer = text.rfind(b"]]>", opener, end)
    return tag.source.part(start, closer if start > opener and closer > 0 else end), end
