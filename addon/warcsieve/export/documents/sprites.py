"""Copies the SVG that `<use href="icons.svg#tick">` shows into the page.

From a folder, a browser lets `<use>` reach only into its own document, and never into data. Just
the elements in use are copied, with what they refer to, under ids that cannot meet the page's.
"""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from warcsieve import urls
from warcsieve.export.documents.addresses import Addresses
from warcsieve.export.documents.document import Document
from warcsieve.export.site import UNREADABLE, File, Site
from warcsieve.links import Edit, Mark, MarkKind
from warcsieve.links.escaping import escape
from warcsieve.media import decode_text, to_bytes

_SVG = "{http://www.w3.org/2000/svg}"
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
_DEPTH = 100
# A browser runs and shows none of these through <use>.
_LEFT_OUT = ("script", "foreignObject", "metadata", "style")
_CSS_URL = re.compile(r"""url\(\s*+(["']?)([^"')]*+)\1\s*+\)""")
_SELECTORS = re.compile(r"(?<![^{};])\s*+(?!@|(?:from|to)\b|[\d.]++%)([^{};]++)(?=\{)")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
_TEMPLATE = re.compile(rb"<(/?)template(?![^\s/>])([^<>]*+)", re.I)
_HIDDEN = (
    '<svg xmlns="http://www.w3.org/2000/svg" aria-hidden="true" width="0" height="0" '
    'style="position:absolute;width:0;height:0;overflow:hidden"><defs>{}</defs></svg>'
)


class _Sheet:
    def __init__(self, root: Element) -> None:
        self.elements = {e.attrib["id"]: e for e in reversed([*root.iter()]) if e.get("id")}
        self.elements[""] = root
        styles = ("".join(e.itertext()) for e in root.iter() if _name(e) == "style")
        self.css = _COMMENT.sub("", "".join(styles))


def inline_sprites(document: Document, uses: list[Mark], site: Site, addresses: Addresses) -> None:
    copiers: dict[tuple[int, str], _Copier] = {}
    tree_ends = _tree_ends(document, uses)
    for mark in uses:
        url = document.urls[mark.target]
        if not (found := site.find(url) if url else None):
            continue
        if found[0] == document.file:
            document.replacements[mark.target] = ""
            continue
        place = _place_in_frame(document, mark) if mark.context else (tree_ends[mark.start], "")
        copier = copiers.setdefault(place, _Copier(site, addresses, document.file))
        if name := copier.want(found[0], unquote(mark.value if found[1] is None else found[1])):
            document.edits.append(mark.replace(f"#{name}"))
    for (offset, context), copier in copiers.items():
        if markup := "".join(copier.markup()):
            ascii_markup = _HIDDEN.format(markup).encode("ascii", "xmlcharrefreplace").decode()
            document.edits.append(Edit(offset, offset, escape(ascii_markup, context)))


def _tree_ends(document: Document, uses: list[Mark]) -> dict[int, int]:
    """By its offset, where each use's tree ends. Ids do not reach into a shadow root."""
    ends = dict.fromkeys((use.start for use in uses), _end_of(document))
    passed: list[int] = []
    ahead = sorted(ends, reverse=True)
    open_templates: list[tuple[bool, int]] = []
    for tag in _TEMPLATE.finditer(document.body):
        while ahead and ahead[-1] < tag.start():
            passed.append(ahead.pop())
        if not tag[1]:
            open_templates.append((b"shadowrootmode" in tag[2].lower(), len(passed)))
        elif open_templates:
            is_shadow_root, first = open_templates.pop()
            if is_shadow_root:
                ends.update(dict.fromkeys(passed[first:], tag.start()))
                del passed[first:]
    return ends


def _end_of(document: Document) -> int:
    """Just inside the body's or the root's end tag, where the page's layout is least disturbed."""
    body, encoding = document.body, document.scan.encoding
    if document.file.type == "text/html":
        # Markup after </html> lands in the body too, and cannot be inside a script or a comment.
        return len(body)
    ends = (body.rfind(to_bytes(tag, encoding)) for tag in ("</body", "</"))
    return next((end for end in ends if end >= 0), len(body))


def _place_in_frame(document: Document, use: Mark) -> tuple[int, str]:
    starts = [
        mark
        for mark in document.scan.marks
        if mark.kind in (MarkKind.HEAD, MarkKind.BODY)
        and mark.context == use.context
        and mark.end <= use.start
    ]
    return starts[-1].end, use.context


class _Copier:
    def __init__(self, site: Site, addresses: Addresses, page: File) -> None:
        self._site = site
        self._addresses = addresses
        self._page = page
        self._sheets: dict[File, _Sheet | None] = {}
        self._wanted: set[tuple[File, str]] = set()
        self._queue: list[tuple[File, _Sheet, str]] = []

    def want(self, file: File, identifier: str) -> str | None:
        """The id that the element will have in the page, if there is such an element."""
        if file not in self._sheets:
            self._sheets[file] = _sheet_of(self._site, file)
        sheet = self._sheets[file]
        if sheet is None or identifier not in sheet.elements:
            return None
        if (file, identifier) not in self._wanted:
            self._wanted.add((file, identifier))
            self._queue.append((file, sheet, identifier))
        return _new_id(file, identifier)

    def markup(self) -> Iterator[str]:
        styled = set()
        for file, sheet, identifier in self._queue:  # It grows as references turn up.
            if sheet.css and file not in styled:
                styled.add(file)
                yield f"<style>{html.escape(self._scoped(file, sheet.css), quote=False)}</style>"
            yield from self._element(file, sheet, sheet.elements[identifier], identifier)

    def _element(
        self, file: File, sheet: _Sheet, element: Element, identifier: str | None
    ) -> Iterator[str]:
        name = _name(element)
        if name is None or name in _LEFT_OUT:
            return
        attributes = {} if identifier is None else {"id": _new_id(file, identifier)}
        if sheet.css:
            attributes["data-sprite"] = _new_id(file, "")
        for key, value in element.attrib.items():
            if key in ("href", _XLINK_HREF):
                attributes["href"] = self._link(file, value, is_use=name == "use")
            elif key != "id" and not key.lower().startswith(("{", "on")):
                attributes[key] = self._with_links(file, value)
        written = "".join(f' {key}="{html.escape(value)}"' for key, value in attributes.items())
        yield f"<{name}{written}>{html.escape(element.text or '', quote=False)}"
        for child in element:
            yield from self._element(file, sheet, child, child.get("id"))
            yield html.escape(child.tail or "", quote=False)
        yield f"</{name}>"

    def _link(self, file: File, reference: str, *, is_use: bool) -> str:
        fragment = urls.fragment_of(reference)
        if not (url := urls.resolve(file.url, reference)):
            return reference
        found = self._site.find(url)
        if (
            found
            and (is_use or fragment)
            and (name := self.want(found[0], unquote(fragment or "")))
        ):
            return f"#{name}"
        return self._addresses.link(self._page, url) + (f"#{fragment}" if fragment else "")

    def _with_links(self, file: File, css: str) -> str:
        def relink(found: re.Match[str]) -> str:
            link = self._link(file, found[2].strip(), is_use=False)
            return found[0] if link == found[2] else f'url("{link}")'

        return _CSS_URL.sub(relink, css) if "url(" in css else css

    def _scoped(self, file: File, css: str) -> str:
        """The sprite's rules must style its own elements and none of the page's."""

        def confine(rule: re.Match[str]) -> str:
            selectors = re.sub(r"#([-\w]+)", lambda name: f"#{_new_id(file, name[1])}", rule[1])
            return f':where([data-sprite="{_new_id(file, "")}"]):is({selectors})'

        return self._with_links(file, _SELECTORS.sub(confine, css))


@lru_cache(maxsize=4)
def _sheet_of(site: Site, file: File) -> _Sheet | None:
    try:
        root = ElementTree.fromstring(decode_text(site.read(file), file.charset, file.type))
    except (ElementTree.ParseError, ValueError, *UNREADABLE):
        return None
    level = [root]
    for _ in range(_DEPTH):
        level = [child for element in level for child in element]
    return None if level else _Sheet(root)


def _name(element: Element) -> str | None:
    """None for an element of some other vocabulary, such as a drawing program's."""
    name = element.tag.removeprefix(_SVG)
    return None if name.startswith("{") else name


def _new_id(file: File, identifier: str) -> str:
    spelt = re.sub(r"[^-a-zA-Z0-9]", lambda found: f"_{ord(found[0]):x}_", identifier)
    return f"sprite-{file.source & 0xFFFFFFFF:08x}-{spelt}"
