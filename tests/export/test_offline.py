"""A site of awkward pages, mirrored once, moved, and opened in Chromium with the server off."""

import base64
import hashlib
import struct
import zlib
from pathlib import Path

import pytest

from support.browsing import offline_page
from support.commands import wait_until, warcsieve
from support.origin import Origin, Reply, redirect

GREEN = (0, 128, 0)
BOX = "<style>body{margin:0}#x{display:block;width:60px;height:60px}</style>"
NAMESPACES = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
SQUARE = '<rect width="60" height="60" fill="green"/>'
TEXT = "Привет, мир"
SHOW = f"document.getElementById('x').textContent = '{TEXT}'"
SHOWN = f'#x::after {{ content: "{TEXT}" }}'


def png(width=60):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, 60, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress((b"\0" + bytes(GREEN) * width) * 60))
    return Reply(b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b""), "image/png")


def svg(content):
    return Reply(f'<svg {NAMESPACES} width="60" height="60">{content}</svg>', "image/svg+xml")


def css(text):
    return Reply(text, "text/css")


def encoded(text, kind, charset, codec=None):
    return Reply(text.encode(codec or charset), f"{kind}; charset={charset}")


def attachment(body, kind, name):
    return Reply(body, kind, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def using(reference):
    return f'<svg id="x"><use xlink:href="{reference}"/></svg>'


def transform(content):
    opening = '<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">'
    return Reply(f"{opening}{content}</xsl:stylesheet>", "text/xsl")


SIGNED = "#x { background: url(/integrity/a.png) }"
SIGNATURE = base64.b64encode(hashlib.sha256(SIGNED.encode()).digest()).decode()
LINKED = '<link rel="stylesheet" href="@/a.css"><p id="x" style="margin:0"></p>'

# Each case is a folder of routes. "" is its page, and "@" in a body stands for the folder's path.
PAINTED = {
    "sprite-gradient": {
        "": using("@/s.svg#icon"),
        "s.svg": svg(
            '<defs><linearGradient id="x"><stop stop-color="green"/></linearGradient></defs>'
            '<symbol id="icon"><use xlink:href="#part"/></symbol>'
            '<rect id="part" width="60" height="60" fill="url(#x)"/>'
        ),
    },
    "sprite-styles": {
        "": using("@/s.svg#icon") + '<p class="ink" id="other">not hidden</p>',
        "s.svg": svg(
            "<style>.ink{fill:green} #other, p > b{display:none} svg{opacity:0}</style>"
            '<g id="icon"><rect class="ink" width="60" height="60"/></g>'
        ),
    },
    "sprite-twins": {
        "": using("@/b?v=2#é") + '<svg><use href="@/a.svg#é"/></svg>',
        "a.svg": svg('<rect id="é" width="60" height="60" fill="red"/>'),
        "b": redirect("b.svg"),
        "b.svg": svg(f'<g id="é">{SQUARE}</g>'),
    },
    "sprite-chain": {
        "": using("@/deep/a.svg#a"),
        "deep/a.svg": svg('<g id="a"><use href="../b.svg#b"/></g>'),
        "b.svg": svg('<image id="b" href="p/a.png" width="60" height="60"/>'),
        "p/a.png": png(),
    },
    "sprite-whole": {"": using("@/a.svg"), "a.svg": svg(SQUARE)},
    "sprite-own-page": {"": using("@/#own") + f'<svg><defs><g id="own">{SQUARE}</g></defs></svg>'},
    "sprite-in-object": {
        "": '<object id="x" data="@/a.svg"></object>',
        "a.svg": svg('<use href="@/s.svg#icon"/>'),
        "s.svg": svg(f'<symbol id="icon">{SQUARE}</symbol>'),
    },
    "sprite-in-srcdoc": {
        "": '<iframe id="x" srcdoc="<svg><use href=&quot;@/s.svg#icon&quot;/></svg>"></iframe>',
        "s.svg": svg(f'<symbol id="icon">{SQUARE}</symbol>'),
    },
    "sprite-in-shadow-root": {
        "": f'<div><template shadowrootmode="open">{using("@/s.svg#icon")}</template></div>',
        "s.svg": svg(f'<symbol id="icon">{SQUARE}</symbol>'),
    },
    "large-image-in-variable": {
        "": LINKED.replace("a.css", "deep/a.css").replace("margin:0", "margin:0;--i:url(@/a.png)"),
        "deep/a.css": css("#x { background: var(--i) }"),
        "a.png": Reply(png().body + bytes(1_400_000), "image/png"),
    },
    "mask": {
        "": LINKED,
        "a.css": css("#x { background: green; -webkit-mask: url(m.svg) }"),
        "m.svg": svg(SQUARE),
    },
    "mask-variable": {
        "": '<p id="x" style="margin:0;--m:url(@/m.png);mask-image:var(--m);background:green">',
        "m.png": png(),
    },
    "filter": {
        "": LINKED,
        "a.css": css("#x { background: red; filter: url(f.svg#f) }"),
        "f.svg": svg('<filter id="f"><feFlood flood-color="green"/></filter>'),
    },
    "paint-server": {
        "": '<svg id="x"><rect width="60" height="60" fill="url(@/g.svg#g) red"/></svg>',
        "g.svg": svg('<linearGradient id="g"><stop stop-color="green"/></linearGradient>'),
    },
    "integrity": {
        "": LINKED.replace(">", f" INTEGRITY=sha256-{SIGNATURE} crossorigin>", 1),
        "a.css": css(SIGNED),
        "a.png": png(),
    },
    "crossorigin-srcset": {"": '<img id="x" crossorigin srcset="@/a.png 1x">', "a.png": png()},
    "csp-in-srcdoc": {
        "": '<iframe id="x" srcdoc="<meta http-equiv=content-security-policy '
        "content='img-src http:'><img src=@/a.png>\"></iframe>",
        "a.png": png(),
    },
    "sandboxed-frame": {
        "": '<iframe id="x" SANDBOX src="@/inner"></iframe>',
        "inner": '<link rel="stylesheet" href="a.css">',
        "a.css": css("html { background: url(a.png) }"),
        "a.png": png(),
    },
    "sandboxed-srcdoc": {
        "": "<iframe id=x srcdoc='<img src=@/a.png>' sandbox='allow-scripts'></iframe>",
        "a.png": png(),
    },
    "untyped-style": {
        "": LINKED.replace("a.css", "theme"),
        "theme": Reply("#x { background: green }", None),
    },
    "redirected-style": {
        "": LINKED,
        "a.css": redirect("v2/theme"),
        "v2/theme": css("#x { background: url(a.png) }"),
        "v2/a.png": png(),
    },
    "style-sent-as-html": {
        "": LINKED.replace("a.css", "a.php"),
        "a.php": "/* theme */ #x { background: url(a.png) }",
        "a.png": png(),
    },
    "attached-style": {
        "": LINKED,
        "a.css": attachment("#x { background: url(/attached-style/a) }", "text/css", "f.txt"),
        "a": png(),
    },
    "awkward-names": {
        "": "<img id=x srcset='@/a%23%25%2C%27(%20).png?%22,'>",
        "a%23%25%2C%27(%20).png": png(),
    },
    "xhtml": {
        "": Reply(
            f'<html xmlns="http://www.w3.org/1999/xhtml"><head>{BOX}<base href="@/in/"/></head>'
            f'<body><svg {NAMESPACES} id="x"><use href="s.svg#a"/></svg></body></html>',
            "application/xhtml+xml",
        ),
        "in/s.svg": svg(f'<g id="a">{SQUARE}</g>'),
    },
}

READ = {
    "koi8-over-meta": {
        "": encoded(
            f'<meta http-equiv="Content-Type" content="text/html; charset=utf-8"><p id=x>{TEXT}',
            "text/html",
            "koi8-r",
        )
    },
    "late-utf8": {"": encoded(f"<!--{'.' * 300_000}--><p id=x>{TEXT}", "text/html", "utf-8")},
    "utf16-without-bom": {
        "": encoded('<meta http-equiv=refresh content="0;url=@/n">', "text/html", "utf-16le"),
        "n": encoded(f"<p id=x>{TEXT}", "text/html", "utf-16be"),
    },
    "script-header": {
        "": '<meta charset="utf-8"><p id=x></p><script src="@/a.js"></script>',
        "a.js": encoded(SHOW, "text/javascript", "windows-1251"),
    },
    "script-sent-as-html": {
        "": '<meta charset="utf-8"><p id=x></p><script src="@/a.php"></script>',
        "a.php": encoded(f"{SHOW} // <a href=/>", "text/html", "windows-1251"),
    },
    "script-taken-for-html": {
        "": '<meta charset="utf-8"><p id=x></p><script src="@/a.php"></script>',
        "a.php": encoded(f"if (1 < 2) {SHOW}", "text/html", "windows-1251"),
    },
    "script-in-legacy-page": {
        "": encoded('<p id=x></p><script src="@/a.js"></script>', "text/html", "shift_jis"),
        "a.js": encoded(SHOW, "text/javascript", "utf-8"),
    },
    "script-inherits": {
        "": encoded('<p id=x></p><script src="@/a.js"></script>', "text/html", "koi8-r"),
        "a.js": Reply(SHOW.encode("koi8-r"), "text/javascript"),
    },
    "style-header-over-rule": {
        "": LINKED,
        "a.css": encoded(f'@charset "utf-8";{SHOWN}', "text/css", "iso-8859-5"),
    },
    "text-from-php": {
        "": redirect("get.php"),
        "get.php": encoded(TEXT, "text/plain", "windows-1251"),
    },
    "text-utf8": {"": encoded(" " * 300_000 + TEXT, "text/plain", "utf-8")},
    "svg-header-over-declaration": {
        "": encoded(
            '<?xml version="1.0" encoding="utf-8"?>'
            f'<svg {NAMESPACES}><text id="x">{TEXT}</text></svg>',
            "image/svg+xml",
            "koi8-r",
        )
    },
    "refresh-header": {
        "": Reply('<base href="/elsewhere/">', headers={"Refresh": "0; url='next?a=1&b=2'"}),
        "next": encoded(f"<p id=x>{TEXT}", "text/html", "utf-8"),
    },
    "own-query": {
        "": redirect(f"page?q={''.join(f'%{byte:02X}' for byte in TEXT.encode())}"),
        "page": "<p id=x></p>"
        "<script>x.append(new URLSearchParams(location.search).get('q'))</script>",
    },
    "transform": {
        "": Reply(
            f'<?xml-stylesheet type="text/xsl" href="@/x/a.xsl"?><a>{TEXT}</a>', "application/xml"
        ),
        "x/a.xsl": transform('<xsl:include href="b.xsl"/>'),
        "x/b.xsl": transform(
            '<xsl:template match="/"><html><p id="x"><xsl:value-of select="a"/></p></html>'
            "</xsl:template>"
        ),
    },
}

DOWNLOADS = {
    "text-attachment": (
        "<a href='@/f?id=1'>",
        attachment(b"\xfe1", "text/plain", "a b.txt"),
        "a b.txt",
    ),
    "page-attachment": (
        "<a href='@/f'>",
        attachment(b"<a href=/>", "text/html", "r.html"),
        "r.html",
    ),
    "zip-with-query": (
        "<a href='@/f?id=7'>",
        attachment(b"PK\3\4", "application/zip", "r.zip"),
        "r.zip",
    ),
    "download-attribute": ("<a download='mine.png' href='@/f'>", png(), "mine.png"),
}

FRAGMENTS = {
    "fragment-kept": ("@/old#mine", {"old": redirect("new")}, "#mine"),
    "fragment-imposed": (
        "@/old#mine",
        {"old": redirect("on#theirs"), "on": redirect("new")},
        "#theirs",
    ),
    "fragment-under-base": ("#mine", {}, "#mine"),
}

CAPTIONS = {
    "": '<video id="x" crossorigin><track default src="@/t?lang=ru#t"></video>',
    "t": Reply(f"WEBVTT\n\n00:00.000 --> 00:05.000\n{TEXT}\n", "text/vtt"),
}


def cases():
    yield from READ.items()
    yield "captions", CAPTIONS
    for name, routes in PAINTED.items():
        page = routes[""]
        yield name, routes | {"": BOX + page if isinstance(page, str) else page}
    for name, (link, reply, _) in DOWNLOADS.items():
        yield name, {"": f"{link}save</a>", "f": reply}
    for name, (link, routes, _) in FRAGMENTS.items():
        yield (
            name,
            routes | {"": f'<base href="@/new"><a href="{link}">go</a>', "new": "<p id=new>"},
        )


def placed(reply, folder):
    reply = Reply(reply) if isinstance(reply, str) else reply
    body = reply.body.encode() if isinstance(reply.body, str) else reply.body
    for codec in ("ascii", "utf-16le"):
        body = body.replace("@/".encode(codec), f"{folder}/".encode(codec))
    return Reply(body, reply.type, reply.status, reply.headers)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    routes = {"/": "".join(f'<a id="{name}" href="/{name}/">{name}</a> ' for name, _ in cases())}
    for name, files in cases():
        routes |= {f"/{name}/{path}": placed(reply, f"/{name}") for path, reply in files.items()}
    place = tmp_path_factory.mktemp("offline")
    with Origin(routes) as origin:
        warcsieve("mirror", origin.url(), "-o", "site", "--delay", "0", "--no-check", cwd=place)
    moved = (place / "site").rename(place / "moved #1")
    return (moved / f"127.0.0.1_{origin.port}/index.html").as_uri()


@pytest.fixture(scope="module")
def tab(chromium):
    with offline_page(chromium) as page:
        yield page
        assert page.escapes == []


@pytest.fixture(scope="module")
def visit(tab, root):
    tab.goto(root)
    addresses = tab.evaluate("Object.fromEntries([...document.links].map(a => [a.id, a.href]))")

    def open_case(name):
        # Some pages move on at once, which would interrupt a wait for their load.
        tab.goto(addresses[name], wait_until="commit")
        return tab

    return open_case


def colour_at_centre(page):
    shot = page.screenshot(clip={"x": 30, "y": 30, "width": 1, "height": 1})
    start = shot.index(b"IDAT") + 4
    return tuple(zlib.decompressobj().decompress(shot[start:], 4)[1:])


@pytest.mark.parametrize("name", PAINTED)
def test_it_is_painted(visit, name):
    page = visit(name)
    page.wait_for_load_state()
    wait_until(lambda: colour_at_centre(page) == GREEN, "the green square")
    if name == "sprite-styles":
        assert page.is_visible("#other")


@pytest.mark.parametrize("name", READ)
def test_it_reads_as_it_did_with_its_headers(visit, tab, name):
    if name == "transform" and not tab.evaluate("'XSLTProcessor' in window"):
        pytest.skip("this Chromium has no XSLT")
    page = visit(name)
    element = page.wait_for_selector("#x, pre", state="attached")
    page.wait_for_load_state()
    shown = element.evaluate("e => e.textContent || getComputedStyle(e, '::after').content")
    assert shown.strip('" ') == TEXT


@pytest.mark.parametrize("name", DOWNLOADS)
def test_it_downloads_under_its_name(visit, name):
    _, reply, saved_as = DOWNLOADS[name]
    page = visit(name)
    page.wait_for_load_state()
    with page.expect_download() as started:
        page.click("a")
    assert started.value.suggested_filename == saved_as
    assert Path(started.value.path()).read_bytes() == reply.body


@pytest.mark.parametrize("name", FRAGMENTS)
def test_a_link_ends_at_the_right_fragment(visit, name):
    page = visit(name)
    page.click("a")
    page.wait_for_selector("#new", state="attached")
    assert page.evaluate("location.hash") == FRAGMENTS[name][2]


def test_captions_load(visit):
    cue = visit("captions").wait_for_function("window.x?.textTracks[0].cues?.[0]?.text")
    assert cue.json_value() == TEXT
