"""Seeded random documents: we find the links that real parsers find."""

import random

import pytest
import tinycss2
from selectolax.lexbor import LexborHTMLParser

from warcsieve import links

# Pieces are separated by `|`, and each `@` becomes a distinct URL.
HTML_PIECES = (
    """<|>|</|/|<!|<?|<!--|-->|--!>|-|--|=|"|'|&|&amp;|&#x41|&lt|&not|]]>|<![CDATA[|x|é|@"""
    """| |\n|\t|\f| href=| src=| title=| class="c"|<a|<img|<A |</a>|<a href=@>|<a href="#f">"""
    """|<a href="@">|<a class="c" href="@#f" title="t">|<img src='@'>|<img alt="|<p>|<div>"""
    """|<span class="s">|</span>|<script>|</script>|<script |</script |<style>|</style>|<title>"""
    "|</title>|<textarea>|</textarea>|<xmp>|</xmp>|<iframe>|</iframe>|<!doctype html>"
)
FOREIGN_PIECES = (
    "<svg>|<svg>|</svg>|<svg/>|<g>|<g><g/></g>|<desc>|<foreignObject>|<title>|</title>|<style/>"
    "|</style>|<textarea>|</textarea>|<br>|x|<![CDATA[ >|]]>|<img src='@'>|<image src='@'/>"
    "|<image href='@'/>"
)
CSS_PIECES = (
    r"""(|)|{|}|;|:|"|'|/*|*/|/|,|#|@|-|a|é|1|url(|URL(|u\72l(|\75rl(|myurl(|\)|\41|\"|b:|a{"""
    """| |\n|url('@\\\nb')|url(@)|url( '@' )|url("@")"""
)


def documents(pieces, seed, count=1500):
    generator = random.Random(seed)
    for _ in range(count):
        chosen = generator.choices(pieces.split("|"), k=generator.randint(1, 24))
        yield "".join(piece.replace("@", f"u{n}") for n, piece in enumerate(chosen))


def references(values):
    trimmed = (value.strip("".join(map(chr, range(33)))).partition("#")[0] for value in values)
    cleaned = (value.translate(dict.fromkeys(b"\t\n\r")) for value in trimmed)
    return {value[:-1] + "%20" if value.endswith(" ") else value for value in cleaned if value}


def ours(document, kind):
    return {target.text for target in links.scan(document.encode(), kind, "utf-8").targets}


def html_parser_finds(document):
    wanted = {"a": "href", "img": "src", "script": "src", "iframe": "src", "image": "href"}
    for node in LexborHTMLParser(document).root.traverse():
        if node.tag in wanted:
            yield node.attributes.get(wanted[node.tag]) or ""


@pytest.mark.parametrize("seed", range(4))
def test_html_matches_an_html5_parser(seed):
    for document in documents(HTML_PIECES, seed):
        assert ours(document, "text/html") == references(html_parser_finds(document)), document


@pytest.mark.parametrize("seed", range(2))
def test_inline_svg_matches_an_html5_parser(seed):
    for document in documents(FOREIGN_PIECES, seed):
        assert ours(document, "text/html") == references(html_parser_finds(document)), document


def css_parser_finds(nodes):
    for node in nodes:
        if node.type == "url":
            yield node.value
        elif node.type == "function" and node.lower_name == "url":
            first = [each for each in node.arguments if each.type != "whitespace"][:1]
            yield from (each.value for each in first if each.type == "string")
        yield from css_parser_finds(
            getattr(node, "arguments", None) or getattr(node, "content", [])
        )


@pytest.mark.parametrize("seed", range(4))
def test_css_matches_tinycss2(seed):
    for document in documents(CSS_PIECES, seed):
        theirs = references(css_parser_finds(tinycss2.parse_component_value_list(document)))
        assert ours(document, "text/css") == {url for url in theirs if not has_scheme(url)}, (
            document
        )


def has_scheme(reference):
    scheme, colon, _ = reference.partition(":")
    return colon and scheme.isascii() and scheme[:1].isalpha() and scheme.replace("-", "").isalnum()
