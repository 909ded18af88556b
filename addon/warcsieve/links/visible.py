"""The words that a reader sees on a page, for search."""

import re

from warcsieve.links.documents import check_size
from warcsieve.links.markup import tags
from warcsieve.links.markup.entities import unescape_text
from warcsieve.media import decode_text

_HIDDEN = rb"script|style|title|template|iframe|noembed|noscript"
_INLINE = rb"a|abbr|b|bd[io]|big|cite|code|del|dfn|em|font|i|ins|kbd|mark|q|s|samp|small|span"
_INLINE += rb"|strong|su[bp]|time|tt|u|var|wbr"
_MARKUP = re.compile(
    tags.pattern(
        rb"<(?:/?(?:{inline}){ends}{attributes}>?+|({hidden}){ends}{attributes}>?+"
        rb"(?:(?<=/>)|((?:[^<]++|<(?!/\1{ends}))*+))|/?([a-z])[^~/>]*+{attributes}>?+"
        rb"|{comment}|{bogus_comment})",
        hidden=_HIDDEN,
        inline=_INLINE,
        ends=tags.NAME_ENDS,
        attributes=tags.ATTRIBUTES,
        comment=tags.COMMENT[1:],
        bogus_comment=tags.BOGUS_COMMENT[1:],
    ),
    re.I,
)


def visible_text(body: bytes, charset: str | None) -> tuple[str, str]:
    """An HTML page's title and its text, each with white space collapsed."""
    check_size(len(body))
    titles: list[bytes] = []

    def gap(markup: re.Match[bytes]) -> bytes:
        if markup[2] and markup[1].lower() == b"title":
            titles.append(markup[2])
        return b" " if markup.lastindex else b""

    text = _MARKUP.sub(gap, decode_text(body, charset, "text/html").encode())
    return _words(titles[0] if titles else b""), _words(text)


def _words(text: bytes) -> str:
    return " ".join(unescape_text(text).split())
