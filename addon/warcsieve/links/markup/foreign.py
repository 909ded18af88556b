"""Tracks inline SVG and MathML, where HTML's parser changes its rules.

There <style> and <title> are ordinary elements, CDATA exists, and `<image/>` closes itself. This is
the one part of tree construction that decides where links are.
"""

from typing import NamedTuple

from warcsieve.links.markup import vocabulary
from warcsieve.links.markup.tags import Tag

_MAX_DEPTH = 512  # Where browsers, too, stop nesting elements.
_HTML = b""
_VOID = frozenset(
    b"area base br col embed hr image img input link meta param source track wbr".split()
)
_NOT_KEPT = _VOID | vocabulary.RAW_TEXT | {b"html", b"head", b"body"}


class _Element(NamedTuple):
    name: bytes
    namespace: bytes
    holds_html: bool


class ForeignContent:
    """The open elements from the outermost <svg> or <math> inward; false when there are none."""

    def __init__(self) -> None:
        self._open: list[_Element] = []
        self._keys: list[tuple[bytes, bool]] = []  # Name, and whether it is foreign.

    def __bool__(self) -> bool:
        return bool(self._open)

    @property
    def allows_cdata(self) -> bool:
        return self._open[-1].namespace != _HTML

    def open(self, tag: Tag) -> bytes:
        """Take a start tag, and return its namespace: `svg`, `math`, or nothing for HTML."""
        if self._open and _leaves_foreign_content(tag):
            self._return_to_html()
        if self._open and not self._open[-1].holds_html:
            parent = self._open[-1]
            is_drawing = (parent.name, tag.name) == (b"annotation-xml", b"svg")
            namespace = tag.name if is_drawing else parent.namespace
        else:
            namespace = tag.name if tag.name in vocabulary.HOLDS_HTML else _HTML
        stays_open = not tag.self_closing if namespace else self and tag.name not in _NOT_KEPT
        if stays_open and len(self._open) < _MAX_DEPTH:
            self._open.append(_Element(tag.name, namespace, _holds_html(tag, namespace)))
            self._keys.append((tag.name, bool(namespace)))
        return namespace

    def close(self, name: bytes) -> None:
        """Take an end tag. From within HTML, it cannot close an SVG or MathML element."""
        for key in ((name, self.allows_cdata), (name, False)):
            if key in self._keys:
                while self._pop() != key:
                    pass
                return
        if name in _CLOSES_AROUND:
            self._return_to_html()

    def _return_to_html(self) -> None:
        while self._open and not self._open[-1].holds_html:
            self._pop()

    def _pop(self) -> tuple[bytes, bool]:
        self._open.pop()
        return self._keys.pop()


# We keep no stack outside foreign content, so these are taken to be open around a forgotten </svg>.
_CLOSES_AROUND = (vocabulary.LEAVES_FOREIGN_CONTENT - {b"body", b"head"}) | frozenset(
    b"a article aside button figure footer form header label main nav section td th tr".split()
)


def _leaves_foreign_content(tag: Tag) -> bool:
    if tag.name == b"font":
        return not tag.attributes.keys().isdisjoint((b"color", b"face", b"size"))
    return tag.name in vocabulary.LEAVES_FOREIGN_CONTENT


def _holds_html(tag: Tag, namespace: bytes) -> bool:
    if (namespace, tag.name) == (b"math", b"annotation-xml"):
        return tag.keyword(b"encoding") in ("text/html", "application/xhtml+xml")
    return namespace == _HTML or tag.name in vocabulary.HOLDS_HTML[namespace]
