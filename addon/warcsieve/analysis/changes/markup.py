"""Takes out of an HTML page what a reader does not see, and what the job ignores."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from warcsieve.links import visible_text
from warcsieve.links.fingerprint import Sign, fingerprint
from warcsieve.media.confinement import confined

# The parser's time grows with the square of the nesting, so a larger page gets a child process.
_TAGS_IN_PROCESS = 20_000
_BARE_CHARACTERS = 300
_LINE_END = "\ue000"
_BLOCK_TAG = re.compile(
    r"<(?=/?(?:p|div|br|li|d[dt]|tr|h[1-6r]|pre|option|section|article|header|footer|nav|main"
    r"|aside|blockquote|table|[uo]l|form|figcaption|summary)[ >])"
)
_NEVER_SHOWN = """template, noscript, script:not([src]), meta:not([http-equiv=refresh i]),
    link:not([rel~=stylesheet i]), input[type=hidden i],
    :is(img, iframe):is([width="0"], [width="1"]):is([height="0"], [height="1"])"""
_MAY_BE_HIDDEN = "[hidden], [style*=none i], [style*=hidden i]"
_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
_OPENS_ON_CLICK = re.compile(
    r"until-found|(?<![a-z])tab(?!le)|collaps|accordion|spoiler|toggle|dialog|modal|menu|slide",
    re.I,
)
_CONTROLS = "[aria-controls], [data-target], [data-bs-target], [href^='#'], [onclick]"
_STRING = re.compile(r'"((?:[^"\\\n]++|\\.)*+)"')
_PROSE = re.compile(r"[^\W\d]{2} [^\W\d]+ [^\W\d]{2}")


class ShownMarkup(NamedTuple):
    """`text` has the title, and then a line for each block. `html` is what is left of the page."""

    text: str
    html: str
    addresses: str  # of mail and telephones, a line each
    inline_pictures: str


def shown_markup(html: str, ignored: Sequence[str]) -> ShownMarkup:
    """Raises LimitExceeded if the page takes too much time or memory."""
    if html.count("<") <= _TAGS_IN_PROCESS:
        return _shown(html, ignored)
    return ShownMarkup(*confined(_shown_in_child, json.dumps([html, ignored]).encode()))


def _shown_in_child(order: bytes) -> list[str]:
    return list(_shown(*json.loads(order)))


def _shown(html: str, ignored: Sequence[str]) -> ShownMarkup:
    page = LexborHTMLParser(html, scripting=True)
    for selector in ignored:
        _remove(page.css(selector))
    fallback = "".join(node.text() for node in page.css("noscript"))
    scripts = "\n".join(node.text() for node in page.css("script:not([src])"))
    _remove(page.css(_NEVER_SHOWN))
    _remove(_hidden(page))
    left = page.html or ""
    text = _lines(left)
    if len(text) < _BARE_CHARACTERS and Sign.SHELL in fingerprint(html.encode(), "utf-8").signs:
        # Scripts will fill the page, most likely with the words that it brings for them.
        prose = (string for string in _STRING.findall(scripts) if _PROSE.search(string))
        text += _lines(fallback) + "".join(f"{string}\n" for string in prose)
    addresses = _values(page, "a[href^='mailto:' i], a[href^='tel:' i]", "href")
    pictures = (
        f"data:…{hashlib.sha256(source.encode()).hexdigest()[:12]}"
        for source in _values(page, "img[src^='data:' i]", "src")
    )
    return ShownMarkup(text, left, "\n".join(addresses), "\n".join(pictures))


def _remove(nodes: list[LexborNode]) -> None:
    for node in nodes:
        for part in list(node.iter()) if node.tag == "html" else [node]:
            part.decompose(recursive=False)


def _values(page: LexborHTMLParser, selector: str, attribute: str) -> list[str]:
    return [" ".join((node.attributes[attribute] or "").split()) for node in page.css(selector)]


def _hidden(page: LexborHTMLParser) -> list[LexborNode]:
    """But for what a click opens, and the page itself, which a script will reveal."""
    hidden = [
        node
        for node in page.css(_MAY_BE_HIDDEN)
        if ("hidden" in node.attributes or _HIDING_STYLE.search(node.attributes.get("style") or ""))
        and not _OPENS_ON_CLICK.search(
            " ".join(node.attributes.get(name) or "" for name in ("hidden", "role", "class", "id"))
        )
        and not node.css_first("body, main, article, h1")
    ]
    if not any(node.id for node in hidden):
        return hidden
    values = (value for node in page.css(_CONTROLS) for value in node.attributes.values() if value)
    opened = set(re.findall(r"[\w-]+", " ".join(values)))
    return [node for node in hidden if node.id not in opened]


def _lines(html: str) -> str:
    title, text = visible_text(_BLOCK_TAG.sub(f"{_LINE_END}<", html).encode(), "utf-8")
    lines = map(str.strip, (title, *text.split(_LINE_END)))
    return "".join(f"{line}\n" for line in lines if line)
