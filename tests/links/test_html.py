import pytest

from warcsieve import links


def found(markup, kind="text/html"):
    scan = links.scan(markup.encode(), kind, "utf-8")
    return [f"{target.role}:{target.text}" for target in scan.targets]


def marks(markup, kind):
    body = markup.encode()
    scan = links.scan(body, "text/html", "utf-8")
    return [body[mark.start : mark.end].decode() for mark in scan.marks if mark.kind == kind]


SYNTAX = [
    ('<a href="a">', "page:a"),
    ("<A HREF = 'a'>", "page:a"),
    ("<a href=a/>", "page:a/"),
    ('<a/href="a"title=x>', "page:a"),
    ('<a href=" \n a\tb ">', "page:ab"),
    ('<a href="a #b">', "page:a%20"),
    ('<a href="a" href="b">', "page:a"),
    ('<a href href="b">', ""),
    ('<a title="href=x >" href="a">', "page:a"),
    ("<a title='<img src=x>'>", ""),
    ('<a href="a"', ""),
    ('<a href="a><img src=b>', ""),
    ('</a href="a"></p title="<img src=b>">', ""),
    (
        '<a href="#top"><a href=""><a href="mailto:a"><a href=" JAVA\nSCRIPT:a"><img src="data:,">',
        "",
    ),
    ('<a href="?a&amp;b&#38;c&#x26;d&copy=1&copy;&copyx&lt">', "page:?a&b&c&d&copy=1©&copyx<"),
    ('<a href="a&#35;b"><a href="c&num;d">', "page:a page:c"),
    ('<a href="&#0;&#x110000;&#128;&#xD800;">', "page:\ufffd\ufffd€\ufffd"),
    ('<a href="http://[bad"><a href="b">', "page:http://[bad page:b"),
    ("<!-- <img src=a> --><img src=b>", "image:b"),
    ("<!--><img src=a><!---><img src=b><!-- --!><img src=c>", "image:a image:b image:c"),
    ("<!-- -- ><img src=a>", ""),
    ("<![CDATA[ > <img src=a> ]]><? <img src=b> ?></ <img src=c>", "image:a"),
    ("1 < 2 <<img src=a>", "image:a"),
    ("<textarea><img src=a></textarea ><title><img src=b></title><xmp><img src=c></xmp>", ""),
    ("<iframe><img src=a></iframe><plaintext></plaintext><img src=b>", ""),
    ("<script>'<img src=a>'</scripts><img src=b></SCRIPT><img src=c>", "image:c"),
    ("<script><!--<script></script><img src=a></script><img src=b>", "image:b"),
    ("<script><!--</script><img src=a>", "image:a"),
    ("<script><!--><script></script><img src=a>", "image:a"),
    ("<script/><img src=a></script>", ""),
    ("<noscript><img src=a><!--</noscript><img src=b>", "image:a image:b"),
    ("<noframes><a href=a></noframes><template><img src=b></template>", "page:a image:b"),
    ("<svg><title/><style/><image href=a /></svg><image src=b>", "image:a image:b"),
    ("<svg><![CDATA[ > <image href=a> ]]></svg>", ""),
    ("<svg><foreignObject><textarea><img src=a></textarea><img src=b>", "image:b"),
    ("<div><svg><g></div><textarea><img src=a>", ""),
    ("<svg><style>a{b:url(a?b&amp;c)}</style>", "image:a?b&c"),
    ("<svg><style><![CDATA[a>b{c:url(a?b&amp;c)}]]></style>", "image:a?b&amp;c"),
]

PLACES = [
    ("<area href=a><q cite=b><img longdesc=c>", "page:a page:b page:c"),
    ("<a href=a download ping='b c'>", "download:a reference:b reference:c"),
    ("<link rel=stylesheet href='data:text/css,a{b:url(http://h/a),url(b)}'>", "image:http://h/a"),
    ("<embed src='data:text/html;base64,PGltZyBzcmM9aHR0cDovL2gvYT4'>", "image:http://h/a"),
    ("<embed src='data:text/html;base64,P'><embed src='data:'>", ""),
    ("<form action=a><button formaction=b>", "form:a form:b"),
    ("<body background=a><td background=b><input type=image src=c>", "image:a image:b image:c"),
    ("<video src=a poster=b><source src=c><track src=d>", "media:a image:b media:c track:d"),
    ("<frame src=a><iframe src=b></iframe>", "frame:a frame:b"),
    (
        "<object data=a><param name=movie value=b.swf><embed src=c>",
        "object:a object:b.swf object:c",
    ),
    ("<param name=quality value=high.q><param name=data value=1>", ""),
    ('<img srcset="a,b 1x,c, d (e, f) 2x,, g">', "image:a,b image:c image:d image:g"),
    ('<img srcset="data:image/png;base64,AA 1x, b 2x">', "image:b"),
    ('<link rel=preload as=image imagesrcset="a 1w" href=b>', "image:a image:b"),
    (
        "<link rel='Alternate STYLESHEET' href=a><link rel='shortcut icon' href=b>",
        "style:a image:b",
    ),
    ("<link rel=preconnect href=//a><link rel=dns-prefetch href=//b>", ""),
    ("<link rel=canonical href=a><link rel=pingback href=b>", "page:a reference:b"),
    ("<link rel=prefetch href=a.js><link rel=prefetch href=/b/>", "asset:a.js page:/b/"),
    ("<link rel=manifest href=a><link rel=modulepreload href=b>", "manifest:a module:b"),
    ("<meta http-equiv=Refresh content=\"1; url='a b'\">", "refresh:a b"),
    ("<meta property=og:image content=/a><meta name=author content=/b>", "image:/a"),
    ("<script src=a></script><script type=module src=b></script>", "script:a module:b"),
    ("<script type=module>import './a'</script>", "module:./a"),
    ("<script type=text/template>import './a'</script>", ""),
    (
        '<script type=importmap>{"imports":{"a":"\\/a","b/":"./b/"},'
        '"scopes":{"/":{"c":"/c"}}}</script>',
        "module:/a reference:./b/ module:/c",
    ),
    ("<style>@import 'a'</style><style type=text/less>@import 'b'</style>", "style:a"),
    ('<p style="background:url(&quot;a&quot;)">', "image:a"),
    ('<p style="background:url&#40;a)">', "image:a"),
    ('<iframe srcdoc="<img src=&quot;a?b&amp;amp;c&quot;>"></iframe>', "image:a?b&c"),
    ("<svg><use xlink:href=a#b /><use href=#c /><a href=d>", "use:a page:d"),
    ("<svg><path fill='url(a#b)' stroke=url(#c) />", "mask:a"),
    ("<img data-src=a data-srcset='b 1x'><iframe data-src=c>", "image:a image:b frame:c"),
    ("<p data-bg=a.png data-background='url(b)' data-image=/c>", "image:a.png image:b image:/c"),
    ("<p data-bg=red data-src=#a data-image=12 data-lazy=true><img data-src={{a.png}}>", ""),
    ("<img data-url=b.png?1 data-x-srcset='c 2x'>", "image:b.png?1 image:c"),
    ("<img src=a data-url=/page data-title=b.png><p data-url=c.png>", "image:a"),
    ("<base href=/b/><a href=''>", "base:"),
    ("<base href=/b/><a href=#a><a href=#><a href=#b data-toggle=tab>", "base:"),
]


@pytest.mark.parametrize(("markup", "expected"), SYNTAX + PLACES)
def test_links_found(markup, expected):
    assert " ".join(found(markup)) == expected


@pytest.mark.parametrize(
    ("markup", "kind", "expected"),
    [
        ("<base target=x href='/a'><base href=b>", "base", ["href='/a'", "href=b"]),
        ("<link href=a integrity='x' crossorigin>", "integrity", ["integrity='x'"]),
        ("<link href=a integrity='x' crossorigin>", "crossorigin", ["crossorigin"]),
        (
            "<p><meta http-equiv=content-security-policy>",
            "csp",
            ["<meta http-equiv=content-security-policy>"],
        ),
        ("<p><meta charset=x><meta name=a>", "charset", ["<meta charset=x>"]),
        ("<p><script>a</script ><script type=a/b></script>", "script", ["<script>a</script >"]),
        ("<svg><use href='a.svg#b'/>", "use", ["a.svg#b"]),
        ("<p><link rel=modulepreload href=a>", "preload", ["<link rel=modulepreload href=a>"]),
    ],
)
def test_marks(markup, kind, expected):
    assert marks(markup, kind) == expected


@pytest.mark.parametrize(
    "marked",
    [
        "\ufeff<!doctype html>\n<!-- <head> --><html lang='>'>\n<head id=a>|<script></script>",
        "<!doctype html><html>|<header><head>",
        "|<p>",
        "|<!-- never closed",
    ],
)
def test_head_insertion_point(marked):
    scan = links.scan(marked.replace("|", "").encode(), "text/html", None)
    assert [mark.start for mark in scan.marks if mark.kind == "head"] == [
        marked.encode().index(b"|")
    ]


def test_first_live_base_and_title():
    markup = (
        b"<template><base href=a></template><svg><title>icon</title></svg>"
        b"<title> A &amp\n B </title><base><base href='b&amp;'><base href=c><title>C</title>"
    )
    scan = links.scan(markup, "text/html", None)
    assert (scan.base, scan.title, scan.has_scripts) == ("b&", "A & B", False)


@pytest.mark.parametrize(
    "markup", [b"<script></script>", b"<p onclick=a>", b"<a href=javascript:a>"]
)
def test_has_scripts(markup):
    assert links.scan(markup, "text/html", None).has_scripts


@pytest.mark.parametrize(
    ("kind", "document", "expected"),
    [
        (
            "image/svg+xml",
            '<?xml-stylesheet href="a"?><!DOCTYPE svg [<!ENTITY n "x>">]><svg xmlns="&n;" '
            'xmlns:l="http://www.w3.org/1999/xlink"><title/><image l:href="b"/><p/>'
            '<style>@import "c";</style><use href="d#e"/></svg>',
            "style:a image:b style:c use:d",
        ),
        (
            "application/xhtml+xml",
            '<html xmlns="http://www.w3.org/1999/xhtml"><script src="a"/><![CDATA[<img src="x"/>]]>'
            '<s:svg xmlns:s="http://www.w3.org/2000/svg"><s:image href="b"/></s:svg>'
            '<x xmlns="urn:x"><img src="y"/></x><img src="c"/></html>',
            "script:a image:b image:c",
        ),
        (
            "text/xml",
            '<?xml-stylesheet type="text/xsl" href="a"?><r><img src="b"/></r>',
            "transform:a",
        ),
        (
            "text/xsl",
            '<x:stylesheet xmlns:x="http://www.w3.org/1999/XSL/Transform"><x:import href="a"/>'
            '<img src="b"/><img src="{c}"/>',
            "transform:a image:b",
        ),
        (
            "application/rss+xml",
            '<rss><link> a </link><link><![CDATA[b?c&d]]></link><enclosure url="e"/></rss>',
            "page:a page:b?c&d page:e",
        ),
        (
            "application/manifest+json",
            '{"name":"a","src":"b","icons":[{"src":"c"},{"type":"x","src":"\\u0064"}],"start_url":"e"}',
            "image:c image:d page:e",
        ),
    ],
)
def test_other_documents(kind, document, expected):
    assert links.can_scan(kind)
    assert " ".join(found(document, kind)) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("0; URL=a#b", "a#b"),
        ("0,url = 'a'b", "a"),
        (' 1.5 "a', "a"),
        ("0;urn", "urn"),
        ("5", None),
        ("5;", None),
        ("url=a", None),
        ("5x;url=a", None),
    ],
)
def test_refresh_header(value, expected):
    assert links.parse_refresh(value) == expected


def test_a_tag_seen_on_an_earlier_page_gives_the_same_links():
    tag = b"<img onload=f() src='seen#f' srcset='again 2x'>"
    first, second = (links.scan(space + tag, "text/html", None) for space in (b"", b"  "))
    assert (second.targets, second.has_scripts) == (first.targets, True)
    assert links.rewrite(b"  " + tag, second, ["a", "b"]) == (
        b"  <img onload=f() src='a#f' srcset='b 2x'>"
    )


def test_resolver():
    resolver = links.Resolver()

    def resolve(markup, url, charset="utf-8"):
        return resolver.resolve(links.scan(markup.encode(charset), "text/html", charset), url)

    page = '<a href="?q"><a href="é?é"><a href="http://[">'
    assert resolve(page, "http://h/d/a?x/y") == ["http://h/d/a?q", "http://h/d/%C3%A9?%C3%A9", None]
    assert resolve(page, "http://h/d/b")[0] == "http://h/d/b?q"
    assert resolve(page, "http://h/d/b", "latin1")[1] == "http://h/d/%C3%A9?%E9"
    assert resolve("<img src=a><base href=/e/f><a href=#g>", "http://h/") == [
        "http://h/e/a",
        "http://h/e/f",
    ]
    framed = "<iframe srcdoc='<base href=/in/><img src=a>'></iframe><img src=a>"
    assert resolve(framed, "http://h/") == ["http://h/in/a", "http://h/a"]
    mapped = '<script type=importmap>{"imports":{"l/":"/js/"}}</script><script type=module>'
    assert resolve(mapped + "import 'l/a';import 'b'", "http://h/")[1:] == ["http://h/js/a", None]


@pytest.mark.parametrize(
    ("specifier", "referrer", "expected"),
    [
        ("a", "http://h/", "http://h/a1"),
        ("a", "http://h/old/m.js", "http://h/a0"),
        ("l/x/y", "http://h/", "http://h/deep/y"),
        ("l/../up", "http://h/", None),
        ("./app.js", "http://h/", "http://h/app.1.js"),
        ("./other.js", "http://h/", "http://h/other.js"),
        ("blocked", "http://h/", None),
    ],
)
def test_import_map(specifier, referrer, expected):
    imports = links.ImportMap()
    imports.add("not json", "http://h/")
    imports.add(
        '{"imports": {"a": "/a1", "l/": "/l/", "l/x/": "/deep/", "/app.js": "/app.1.js",'
        '"blocked": null}, "scopes": {"/old/": {"a": "/a0"}}}',
        "http://h/",
    )
    assert imports.resolve(specifier, referrer) == expected


def test_visible_text():
    page = (
        "<title>Caf&eacute;</title><style>a{}</style><p title='>'>o<b>n</b>e<p>two &lt; é<!-- x -->"
        f"<script>'<p>'</script><svg><title/></svg>three &#{'9' * 5000};"
    )
    assert links.visible_text(page.encode("cp1252"), "latin1") == (
        "Café",
        "one two < é three \ufffd",
    )
