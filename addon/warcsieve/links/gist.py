"""What a page shows, passage by passage, so that a crawl can tell what is new on it.

Whatever a page merely repeats from its own URL is left out, as are dates: an empty calendar's
"March 2031" is no news, and neither is "Nothing found for red shoes".
"""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from zlib import crc32

import msgspec

from warcsieve import shapes, urls
from warcsieve.links.fingerprint import is_shell
from warcsieve.links.markup.entities import unescape_text
from warcsieve.links.model import Role, Scan
from warcsieve.media import decode_text
from warcsieve.patterns import lazy

# The low bits of a passage's hash hold its length.
LENGTH_MASK = 255
_PASSAGES = 2000
_LONG_PASSAGE = 300
_PICTURE_ROLES = frozenset({Role.IMAGE, Role.MEDIA, Role.FRAME, Role.OBJECT})
_LINK_ROLES = frozenset({Role.PAGE, Role.DOWNLOAD, Role.REFRESH})

_HIDDEN = lazy(
    r"<(?:!--.*?(?:-->|\Z)|(script|style|template|textarea)\b(?:[^<]++|<(?!/\1))*+)", re.S | re.I
)
_INLINE = lazy(r"</?(?:b|i|em|strong|span|code|mark|small|su[bp]|time|font)\b[^<>]*+>")
_TAG = lazy(r"<[a-z/!?][^<>]*+>")
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_DATE = lazy(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
    rf"(?:(?:{_DAY} )?{_MONTH}\b\.?(?: {_DAY}\b)?(?:,? \d{{4}})?"
    r"|\d{4}[-/]\d\d?(?:[-/]\d\d?)?|\d\d?[./](?:\d\d?[./])?\d{4})(?!\d)"
)
_CLOCK = lazy(
    r"[0-9](?:\d?:\d\d:\d\d(?:\.\d+)?|\.\d+ ?(?:m?s|sec\w*)\b|(?<=1)(?<!\w1)\d{9}(?:\.?\d+)?)"
)
_MONTH_HEADING = lazy(rf"(?:\D{{0,20}} )?(?:{_MONTH} \d{{4}}|\d{{4}}-\d\d)")
_WORD = lazy(r"(?=[a-f]*\d)[\da-f]{8,}\b|[^\W\d_]+|\d+")
_DIGIT = lazy(r"\d")
_NUMBER = lazy(r"[0-9][0-9a-f]*+")
_NESTED_QUERY = lazy(r"=[^&]*(?:/|%2F|%3D)", re.I)
_ADVICE = lazy(r"<(?:meta|link)\b[^<>]*?(?:robots|canonical)[^<>]*+>", re.I)
_UNFOLLOWED = lazy(r"<a\s[^<>]*?nofollow[^<>]*+>", re.I)
_HREF = lazy(r"""\shref\s*=\s*["']?([^\s"'<>]*)""", re.I)


class Gist(msgspec.Struct, array_like=True):
    """All numbers are hashes."""

    wordings: list[int]  # of the passages without their numbers
    # Of the passages that have numbers: each with its wording, if no other passage has that.
    figures: dict[int, int]
    files: list[int]  # pictures and linked files
    items: list[int]  # its other links to the site
    text: int  # of the whole text, with what it repeats from its URL
    # Equal for two spellings of one page, and `loose` even if it counts its visitors.
    identity: int
    loose: int
    is_shell: bool
    is_month: bool  # It is headed like a page of a calendar.
    is_unindexed: bool
    canonical: str | None
    unfollowed: list[str]


def gist_of(body: bytes, found: Scan, resolved: Sequence[str | None], url: str) -> Gist:
    """`resolved` has the URL of each target that was `found` in the body."""
    markup = _HIDDEN.sub("", decode_text(body, found.encoding, "text/html"))
    text = _TAG.sub("\0", _INLINE.sub("", markup.lower()))
    text = _CLOCK.sub("", " ".join(unescape_text(text.replace("\0", "\x01").encode()).split()))
    for name, value in shapes.parameters(url):
        if value and (shapes.is_tag(name) or shapes.is_token(value)):
            text = re.sub(
                rf"(?:[?&;]{re.escape(name.lower())}=)?{re.escape(value.lower())}", "", text
            )
    passages = [passage for piece in text.split("\x01") if (passage := piece.strip())]
    text = "\n".join(passages)
    echo = _echo(url)
    wordings, figures = _read(passages, echo)
    pictures, linked = set(), set()
    for target, link in zip(found.targets, resolved, strict=True):
        if link and target.role in _PICTURE_ROLES:
            pictures.add(link)
        elif link and target.role in _LINK_ROLES and target.text:
            linked.add(shapes.steady(link))
    files, items = _sort_links(url, pictures, linked, echo)
    named = _hash(" ".join(sorted({*linked, *map(shapes.steady, pictures)})))
    advice = _ADVICE.findall(markup)
    canonical = _links_in((tag for tag in advice if "canonical" in tag.lower()), url)
    return Gist(
        wordings,
        figures,
        files,
        items,
        text=_hash(text),
        identity=_hash(text) << 32 | named,
        loose=_hash(_NUMBER.sub("", text)) << 32 | named,
        is_shell=is_shell(body.lower(), len(text.split(None, 40))) if found.has_scripts else False,
        is_month=any(map(_MONTH_HEADING.fullmatch, passages[:40])),
        is_unindexed=any(re.search(r"noindex|\bnone\b", tag, re.I) for tag in advice),
        canonical=canonical[0] if canonical else None,
        unfollowed=_links_in(_UNFOLLOWED.findall(markup), url) if "nofollow" in markup else [],
    )


def _echo(url: str) -> set[str]:
    """The words of a URL, and the numbers next to its own."""
    words = set(shapes.words_of(url))
    for number in [int(word) for word in words if word.isdecimal() and len(word) < 10]:
        words.update(str(number + step) for step in (-1, 0, 1))
    return words


def _read(passages: list[str], echo: set[str]) -> tuple[list[int], dict[int, int]]:
    distinct: Iterable[str] = set(passages)
    if len(passages) > _PASSAGES:
        distinct = heapq.nsmallest(_PASSAGES, distinct, key=_hash)
    wordings: Counter[int] = Counter()
    figures = {}
    for passage in distinct:
        has_digit = _DIGIT.search(passage)
        if len(passage) > _LONG_PASSAGE:
            wording = _NUMBER.sub("", passage) if has_digit else passage
        else:
            undated = _DATE.sub("", passage) if has_digit else passage
            words = [word for word in _WORD.findall(undated) if word not in echo]
            passage = " ".join(words)
            wording = " ".join(filter(str.isalpha, words)) if has_digit else passage
        mark = _hash(wording) << 8 | min(len(wording), LENGTH_MASK)
        wordings[mark] += 1
        if wording != passage:
            figures[_hash(passage)] = mark
    lone = {figure: mark if wordings[mark] == 1 else 0 for figure, mark in figures.items()}
    return [mark for mark in wordings if mark & LENGTH_MASK], lone


def _sort_links(
    url: str, pictures: set[str], linked: set[str], echo: set[str]
) -> tuple[list[int], list[int]]:
    files: set[int] = set()
    items: set[int] = set()
    origin, own = urls.origin(url) + "/", _NUMBER.sub("", shapes.steady(url))
    is_dated = shapes.shape_of(url).is_dated
    # Under a page that answers for every path, a relative link is always a new URL.
    folder = urls.path(url).rpartition("/")[0]

    def file_at(link: str) -> int:
        return _hash(link.removeprefix(origin[:-1]).removeprefix(folder))

    for picture in pictures:
        location, _, query = picture.partition("?")
        if not query or shapes.shape_of(location).is_file:
            files.add(file_at(location.partition(";")[0]))
        if query and not is_dated:
            is_its_own = any(value in echo for _, value in shapes.parameters(picture))
            (files if is_its_own else items).add(_hash(picture))
    for link in linked:
        if not link.startswith(origin) or _NUMBER.sub("", link) == own:
            continue
        shape = shapes.shape_of(link)
        if shape.is_file and not shape.is_dated:
            files.add(file_at(link))
        elif words := _item_words(link, url, echo):
            items.add(_hash(" ".join(sorted(words))))
    return list(files), list(items)


def _item_words(link: str, url: str, echo: set[str]) -> set[str]:
    """What a link names, beyond the page's own sort order, filters and dates."""
    location, own_location = link.partition("?")[0], url.partition("?")[0]
    shape, own_names = shapes.shape_of(link), shapes.shape_of(url).names
    words = set(shapes.words_of(location)).difference(shapes.words_of(own_location))
    if location == own_location:
        is_item = shape.is_numbered and not set(own_names).issubset(shape.names)
        is_item = is_item and not set(shape.names).issubset(own_names)
    else:
        is_item = shape.is_numbered or not _NESTED_QUERY.search(link)
    if is_item and shape.names:
        words |= set(shapes.words_of(link)) - echo
    return set(filter(str.isalpha, words)) if shape.is_dated else words


def _links_in(tags: Iterable[str], url: str) -> list[str]:
    texts = (unescape_text(href[1].encode()) for tag in tags if (href := _HREF.search(tag)))
    return [link for text in texts if (link := urls.resolve(url, text))]


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))
