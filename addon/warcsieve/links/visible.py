"""The words that a reader sees on a page, for search and for comparisons."""

from itertools import product, repeat

from warcsieve.links.documents import check_size
from warcsieve.links.markup import tags
from warcsieve.links.markup.entities import unescape_text
from warcsieve.media import decode_text
from warcsieve.patterns import lazy

_HIDDEN = b"script style title template iframe noembed noscript".split()
_INLINE = (
    "a abbr b bdi bdo big cite code del dfn em font i ins kbd mark q s samp small span strong sub "
    "sup time tt u var wbr"
)
# Its groups: a hidden element's name and its content, or the name in any other tag.
_MARKUP = lazy(
    tags.pattern(
        rb"<(?:(?=[stinSTIN])((?i:{hidden})){ends}{attributes}>?+(?<!/>)"
        rb"((?:[^<]++|<(?!/(?i:\1){ends}))*+)"
        rb"|/?+([a-zA-Z][^~/>]*+)(?:>|{usual_attributes}>|{attributes}>?+)"
        rb"|{comment}|{bogus_comment})",
        hidden=b"|".join(_HIDDEN),
        ends=tags.NAME_ENDS,
        usual_attributes=rb'(?: [a-z-]++="[^"]*+")++',
        attributes=tags.ATTRIBUTES,
        comment=tags.COMMENT[1:],
        bogus_comment=tags.BOGUS_COMMENT[1:],
    )
)
# By a tag's name in any case, or None for a comment. Any other tag parts two words.
_NO_GAP: dict[bytes | None, bytes] = {None: b""} | {
    "".join(letters).encode(): b""
    for name in _INLINE.split()
    for letters in product(*zip(name, name.upper(), strict=True))
}
_AS_SPACES = bytes.maketrans(b"\t\n\v\f\r\x1c\x1d\x1e\x1f", b" " * 9)


def visible_text(body: bytes, charset: str | None) -> tuple[str, str]:
    """An HTML page's title and its text, each with white space collapsed."""
    title, text = spaced_text(body, charset)
    return collapsed(title), collapsed(text)


def spaced_text(body: bytes, charset: str | None) -> tuple[str, str]:
    """The same, with white space as it comes."""
    check_size(len(body))
    parts = _MARKUP.split(decode_text(body, charset, "text/html").encode())
    hidden = zip(parts[1::4], parts[2::4], strict=True)
    title = next((text for name, text in hidden if text and name.lower() == b"title"), b"")
    parts[3::4] = map(_NO_GAP.get, parts[3::4], repeat(b" "))
    del parts[1::4], parts[1::3]  # The hidden elements' names, and then their contents.
    return unescape_text(title), unescape_text(b"".join(parts))


def collapsed(text: str) -> str:
    """With one space between its words. ASCII need not be split into every word for that."""
    if not text.isascii():
        return " ".join(text.split())
    stretches = text.encode().translate(_AS_SPACES).split(b"  ")
    return b" ".join(filter(None, map(bytes.strip, stretches))).decode()
