"""What one start tag refers to, in HTML and in SVG."""

import re
from collections.abc import Iterator

from warcsieve.links.collector import NO_TARGET, Collector
from warcsieve.links.css import scan_css
from warcsieve.links.escaping import LIST_ITEM, REFRESH
from warcsieve.links.guessing.data_clues import inline_data_clues
from warcsieve.links.json_documents import scan_import_map
from warcsieve.links.markup import vocabulary
from warcsieve.links.markup.handlers import scan_handlers, sign_of_action
from warcsieve.links.markup.tags import Tag
from warcsieve.links.model import MarkKind, Role
from warcsieve.links.scripts import scan_script
from warcsieve.links.source import SourceText, as_text
from warcsieve.media import canonical_type, charset_of, extension_of, is_page, type_for_extension
from warcsieve.patterns import lazy

# data- attributes hold anything: ids, selectors, colours, JSON, templates.
_NO_URL = lazy(rb"[{}<>\"]|\A\s*+[\[#]|\A[\d.\s]*+\Z")
_SOURCE_NAME = lazy(rb"src|url|lazy|retina|2x")
_FILE_NAME = lazy(rb"\w\.[a-zA-Z]\w{1,4}+(?:[?#]|\s*+\Z)")
_CANDIDATE = lazy(rb"[ \t\n\f\r,]*+([^ \t\n\f\r]*+)")
_DESCRIPTORS = lazy(rb"(?:[^,(]++|\([^)]*+\)?)*+")
_REFRESH = lazy(
    rb"""\s*+[0-9.]++(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+(?:"([^"]*+)|'([^']*+)|(.*))""",
    re.I | re.S,
)


def scan_html_tag(found: Collector, tag: Tag) -> int:
    """Record the tag's links and marks, and return the target of its src or href."""
    main = NO_TARGET
    for name in tag.attributes:
        if role := vocabulary.HTML_URLS.get(name, {}).get(tag.name):
            if name == b"href":
                role = _anchor_role(found, tag)
            target = found.link(tag.value(name), role)
            main = target if name == b"src" else main
            if name == b"href" and target != NO_TARGET and (sign := sign_of_action(tag)):
                found.mark(tag.source, MarkKind.ACTION, tag.span, sign, target)
        elif name == b"style":
            scan_css(found, tag.value(name))
        elif name == b"srcset" and tag.name in vocabulary.SRCSET_ELEMENTS:
            _scan_srcset(found, tag, name)
        elif name.startswith(b"on"):
            found.scan.has_scripts = True
        elif name.startswith(b"data-"):
            _scan_lazy(found, tag, name)
        elif (tag.name, name) in (
            (b"a", b"ping"),
            (b"object", b"archive"),
            (b"applet", b"archive"),
        ):
            value = tag.value(name, LIST_ITEM)
            for span in _list_spans(value.text):
                found.link(value, Role.REFERENCE if name == b"ping" else Role.OBJECT, *span)
    if found.scan.has_scripts:
        scan_handlers(found, tag)
    if special := _SPECIAL.get(tag.name):
        main = special(found, tag)
    if tag.name == b"track":
        found.mark(tag.source, MarkKind.TRACK, tag.span, target=main, attributes=tag.texts())
    _mark_checks(found, tag, main)
    return main


def scan_svg_tag(found: Collector, tag: Tag) -> int:
    main = NO_TARGET
    for name in tag.attributes:
        if name == b"style":
            scan_css(found, tag.value(name))
        elif name in vocabulary.SVG_PRESENTATION:
            if b"(" in tag.attributes[name][0]:
                scan_css(found, tag.value(name), name)
        elif name.rpartition(b":")[2] == b"href" and (role := vocabulary.SVG_HREFS.get(tag.name)):
            main = found.link(tag.value(name), role)
            if role == Role.USE and main != NO_TARGET:
                fragment = tag.text(name).strip().partition("#")[2]
                found.mark(tag.source, MarkKind.USE, tag.value_span(name), fragment, main)
    _mark_checks(found, tag, main)
    return main


def scan_style_content(found: Collector, tag: Tag, content: SourceText) -> None:
    if tag.keyword(b"type") in ("", "text/css"):
        scan_css(found, content)


def scan_script_element(
    found: Collector, tag: Tag, target: int, content: SourceText, inner: tuple[int, int], end: int
) -> None:
    kind = script_kind(tag)
    if kind is None:
        if "json" in tag.keyword(b"type"):
            found.scan.clues += inline_data_clues(content.text)
        return
    found.scan.has_scripts = True
    text = as_text(content.text) if kind != "classic" else ""
    found.mark(
        tag.source, MarkKind.SCRIPT, (tag.start, end), kind, target, tag.texts(), inner, text
    )
    if kind == "importmap":
        scan_import_map(found, content)
    elif b"src" not in tag.attributes:
        scan_script(found, content)


def script_kind(tag: Tag) -> str | None:
    """None for a data block, which a browser does not run."""
    kind = tag.keyword(b"type")
    if kind in ("module", "importmap"):
        return kind
    return "classic" if not kind or canonical_type(kind) == "text/javascript" else None


def _anchor_role(found: Collector, tag: Tag) -> Role:
    if b"download" in tag.attributes:
        return Role.DOWNLOAD
    if not found.scan.base or not re.match(r"\s*+(?:#\S|\Z)", tag.text(b"href")):
        return Role.PAGE
    # Such a link leads to the base's document, unless a script takes it for a selector.
    is_scripted = any(name.startswith((b"on", b"data-", b"aria-c")) for name in tag.attributes)
    return Role.PAGE if is_scripted else Role.BASE


def _mark_checks(found: Collector, tag: Tag, target: int) -> None:
    for name in (b"integrity", b"crossorigin", b"sandbox"):
        if attribute := tag.attributes.get(name):
            found.mark(
                tag.source, MarkKind(name.decode()), attribute.span(), tag.text(name), target
            )


def _scan_srcset(found: Collector, tag: Tag, name: bytes) -> None:
    value = tag.value(name, LIST_ITEM)
    for start, end in _srcset_spans(value.text):
        if not name.startswith(b"data-") or not _NO_URL.search(value.text[start:end]):
            found.link(value, Role.IMAGE, start, end)


def _scan_lazy(found: Collector, tag: Tag, name: bytes) -> None:
    # Each loader has names of its own. On an image, any that speaks of a source counts.
    is_source = tag.name in vocabulary.SRCSET_ELEMENTS and _SOURCE_NAME.search(name)
    if name in vocabulary.LAZY_SRCSETS or (is_source and name.endswith(b"srcset")):
        _scan_srcset(found, tag, name)
    elif name in vocabulary.LAZY_URLS or (is_source and _is_image(tag.text(name))):
        value = tag.value(name)
        stands_for_src = name in (b"data-src", b"data-lazy-src")
        role = vocabulary.HTML_URLS[b"src"].get(tag.name) if stands_for_src else None
        if b"url(" in value.text:
            scan_css(found, value, b"background")
        elif not _NO_URL.search(value.text) and (role or _is_path_or_file(value.text)):
            found.link(
                value, role or {b"script": Role.SCRIPT, b"a": Role.PAGE}.get(tag.name, Role.IMAGE)
            )


def _is_image(reference: str) -> bool:
    kind = type_for_extension(extension_of(reference.partition("#")[0].strip()))
    return kind is not None and kind.startswith("image/")


def _is_path_or_file(text: bytes) -> bool:
    return (b"/" in text and len(text.split()) == 1) or _FILE_NAME.search(text) is not None


def _link_element(found: Collector, tag: Tag) -> int:
    relations = tag.keyword(b"rel").split()
    if b"imagesrcset" in tag.attributes:
        _scan_srcset(found, tag, b"imagesrcset")
    role = _link_role(tag, relations) if b"href" in tag.attributes else None
    target = found.link(tag.value(b"href"), role) if role else NO_TARGET
    for relation in ("preload", "modulepreload"):
        if relation in relations and "stylesheet" not in relations:
            found.mark(tag.source, MarkKind.PRELOAD, tag.span, relation, target, tag.texts())
            break
    if role == Role.PAGE and not {"prefetch", "prerender", "preload"}.isdisjoint(relations):
        found.mark(tag.source, MarkKind.PREFETCH, tag.span, target=target)
    if not (role or vocabulary.HOST_HINTS.isdisjoint(relations)):
        found.mark(tag.source, MarkKind.HOST_HINT, tag.span)
    return target


def _link_role(tag: Tag, relations: list[str]) -> Role | None:
    for relation, role in vocabulary.LINK_ROLES.items():
        if relation in relations:
            return role
    if "preload" in relations:
        return vocabulary.PRELOAD_ROLES.get(tag.keyword(b"as"), Role.ASSET)
    if "prefetch" in relations:
        kind = type_for_extension(extension_of(tag.text(b"href")))
        by_name = Role.PAGE if kind is None or is_page(kind) else Role.ASSET
        return vocabulary.PRELOAD_ROLES.get(tag.keyword(b"as"), by_name)
    if any(relation.startswith("schema.") for relation in relations):
        return None
    if not relations:  # Microdata: a vocabulary's URL, or the item's picture.
        return vocabulary.META_ROLES.get(tag.keyword(b"itemprop"), Role.REFERENCE)
    return Role.PAGE if vocabulary.HOST_HINTS.isdisjoint(relations) else None


def _meta_element(found: Collector, tag: Tag) -> int:
    pragma = tag.keyword(b"http-equiv")
    if b"charset" in tag.attributes:
        found.mark(tag.source, MarkKind.CHARSET, tag.span, tag.keyword(b"charset"))
    elif pragma == "content-type":
        label = charset_of("text/html;" + tag.text(b"content").replace(" ", ";"))
        found.mark(tag.source, MarkKind.CHARSET, tag.span, label or "")
    elif pragma == "content-security-policy":
        found.mark(tag.source, MarkKind.CSP, tag.span, tag.text(b"content"))
    elif b"content" not in tag.attributes:
        pass
    elif pragma == Role.REFRESH:
        value = tag.value(b"content", REFRESH)
        if span := _refresh_span(value.text):
            target = found.link(value, Role.REFRESH, *span)
            if target != NO_TARGET and not tag.source.depth:  # Not in <noscript> or a frame.
                found.mark(tag.source, MarkKind.REFRESH, tag.span, as_text(value.text), target)
    else:
        key = tag.keyword(b"property") or tag.keyword(b"name") or tag.keyword(b"itemprop")
        if (role := vocabulary.META_ROLES.get(key)) and _is_path_or_file(
            (value := tag.value(b"content")).text
        ):
            found.link(value, role)
    return NO_TARGET


def _param_element(found: Collector, tag: Tag) -> int:
    is_url = tag.keyword(b"name") in vocabulary.PARAM_NAMES or tag.keyword(b"valuetype") == "ref"
    if is_url and b"value" in tag.attributes and _is_path_or_file(tag.value(b"value").text):
        found.link(tag.value(b"value"), Role.OBJECT)
    return NO_TARGET


def _script_element(found: Collector, tag: Tag) -> int:
    if b"src" not in tag.attributes:
        return NO_TARGET
    # Loaders and consent tools give a script a false type, and run it later.
    return found.link(
        tag.value(b"src"), Role.MODULE if script_kind(tag) == "module" else Role.SCRIPT
    )


def _srcset_spans(value: bytes) -> Iterator[tuple[int, int]]:
    """Where the URLs are. They may contain commas; only those at a URL's end separate."""
    position = 0
    while (candidate := _CANDIDATE.match(value, position)) and candidate[1]:
        start, position = candidate.span(1)
        end = start + len(candidate[1].rstrip(b","))
        yield start, end
        if end == position and (descriptors := _DESCRIPTORS.match(value, position)):
            position = descriptors.end()


def _list_spans(value: bytes) -> Iterator[tuple[int, int]]:
    return (item.span() for item in re.finditer(rb"[^\s,]++", value))


def _refresh_span(value: bytes) -> tuple[int, int] | None:
    found = _REFRESH.match(value)
    return found.span(found.lastindex or 0) if found else None


def parse_refresh(value: str) -> str | None:
    """The reference in a Refresh header, or None if the page only reloads itself."""
    encoded = value.encode("utf-8", "surrogatepass")
    start, end = _refresh_span(encoded) or (0, 0)
    return encoded[start:end].strip().decode("utf-8", "surrogatepass") or None


_SPECIAL = {
    b"link": _link_element,
    b"meta": _meta_element,
    b"param": _param_element,
    b"script": _script_element,
}
