"""The syntax of tags, comments and raw text, as HTML's tokenizer reads them.

Every repetition is possessive, and a construct that is left open runs to the end of the text, as
it does in a browser. So nothing is read more than a fixed number of times.
"""

import re
from functools import cache
from typing import NamedTuple

from warcsieve.links.escaping import APOSTROPHED, QUOTED, UNQUOTED
from warcsieve.links.markup.entities import REFERENCES
from warcsieve.links.source import SourceText, as_text
from warcsieve.patterns import lazy


def pattern(template: bytes, **parts: bytes) -> bytes:
    """Fill in `{name}` parts, and `~`, which stands for HTML's white space inside a class."""
    for name, part in parts.items():
        template = template.replace(b"{%s}" % name.encode(), part)
    return template.replace(b"~", rb" \t\n\f\r")


NAME_ENDS = pattern(rb"(?![^~/>])")
ATTRIBUTE_NAME = pattern(rb"[^~/>][^~/>=]*+")
ATTRIBUTE_VALUE = pattern(rb"""(?:[~]*+=[~]*+(?:"[^"]*+"?+|'[^']*+'?+|[^~>]*+))?+""")
ATTRIBUTES = pattern(rb"(?:[~/]++|{name}{value})*+", name=ATTRIBUTE_NAME, value=ATTRIBUTE_VALUE)
COMMENT = rb"<!--(?:-?>|(?:[^-]++|-(?!-!?>))*+(?:--!?>)?+)"
BOGUS_COMMENT = rb"<(?:[!?]|/(?![a-zA-Z]))[^>]*+>?+"
CDATA = rb"<!\[CDATA\[(?:[^\]]++|\](?!\]>))*+(?:\]\]>)?+"

TAG = lazy(pattern(rb"<(/?)([^~/>]++)({attributes})(>?)", attributes=ATTRIBUTES))
_ATTRIBUTE = lazy(
    pattern(
        rb"""({name})(?:[~]*+=[~]*+(?:"([^"]*+)"?|'([^']*+)'?|([^~>]*+)))?""", name=ATTRIBUTE_NAME
    )
)
_TEXT = lazy(rb"(?:[^<]++|%s|%s|<(?![a-zA-Z/]))*+" % (COMMENT, BOGUS_COMMENT))
_TEXT_WITH_CDATA = lazy(_TEXT.pattern.replace(b"|", b"|%s|" % CDATA, 1))
_MAX_ATTRIBUTES = 1024
_SYNTAX_OF_GROUP = {1: UNQUOTED, 2: QUOTED, 3: APOSTROPHED, 4: UNQUOTED}
_SCRIPT_EVENT = lazy(pattern(rb"<(?:!(?=--)|/?script[~/>])"), re.I)
_ESCAPED_SCRIPT_EVENT = lazy(pattern(rb"-->|</?script[~/>]"), re.I)


class Tag(NamedTuple):
    source: SourceText
    name: bytes
    start: int
    end: int
    attributes: dict[bytes, re.Match[bytes]]  # The first of each name: browsers drop the others.
    self_closing: bool

    @classmethod
    def read(cls, source: SourceText, tag: re.Match[bytes]) -> "Tag":
        attributes: dict[bytes, re.Match[bytes]] = {}
        last_end = 0
        for attribute in _ATTRIBUTE.finditer(source.text, *tag.span(3)):
            if len(attributes) < _MAX_ATTRIBUTES:
                attributes.setdefault(attribute[1].lower(), attribute)
            last_end = attribute.end()
        self_closing = tag[3].endswith(b"/") and last_end < tag.end(3)
        return cls(source, tag[2].lower(), tag.start(), tag.end(), attributes, self_closing)

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end

    def value_span(self, name: bytes) -> tuple[int, int]:
        attribute = self.attributes[name]
        group = attribute.lastindex or 1
        return attribute.span(group) if group > 1 else (attribute.end(), attribute.end())

    def value(self, name: bytes, syntax: str = "") -> SourceText:
        quoting = _SYNTAX_OF_GROUP[self.attributes[name].lastindex or 1]
        return self.source.part(*self.value_span(name), quoting + syntax, REFERENCES)

    def text(self, name: bytes) -> str:
        """An attribute's value; empty if the tag lacks it."""
        if name not in self.attributes:
            return ""
        start, end = self.value_span(name)
        return as_text(REFERENCES.undo(self.source.text[start:end]))

    def keyword(self, name: bytes) -> str:
        return self.text(name).strip().lower()

    def texts(self) -> dict[str, str]:
        return {as_text(name): self.text(name) for name in self.attributes}


def next_tag(text: bytes, position: int, cdata: bool = False) -> int:
    """The offset of the next start or end tag, past any text and comments."""
    skipped = (_TEXT_WITH_CDATA if cdata else _TEXT).match(text, position)
    assert skipped
    return skipped.end()


def raw_text_end(text: bytes, name: bytes, position: int) -> int:
    """Where the content of an element such as <style> or <script> ends."""
    if name == b"script":
        return _script_end(text, position)
    closing = _end_tag(name).search(text, position)
    return closing.start() if closing and name != b"plaintext" else len(text)


@cache
def _end_tag(name: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern(rb"</%s[~/>]" % name), re.I)


def _script_end(text: bytes, position: int) -> int:
    """After `<!--`, a `<script>` inside a script hides the next `</script>`."""
    escaped = hidden = False
    while event := (_ESCAPED_SCRIPT_EVENT if escaped else _SCRIPT_EVENT).search(text, position):
        position = event.end()
        if event[0] in (b"<!", b"-->"):
            escaped, hidden = event[0] == b"<!", False
        elif not event[0].startswith(b"</"):
            hidden = escaped
        elif hidden:
            hidden = False
        else:
            return event.start()
    return len(text)
