import pickle
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warcsieve import links
from warcsieve.media import to_bytes, to_text

PAGE = """<!doctype html><title>表示ソ</title><a href="表.html#表">表</a><a href='b'><a href=c>
<img srcset="d 1x, e 2x" style="background:url(f),url('g')">
<meta http-equiv=refresh content="0;url='h'">
<style>a:after{content:"表"}b{c:url(ソ.png)}@import "i";</style>
<svg><style>a{b:url(j)}</style></svg>
<script type=importmap>{"imports":{"k":"./k"}}</script>
<script type=module>"表";import(`./l`)</script>
<iframe srcdoc="<a href=&quot;m&quot;>
<p style='background:url(&amp;quot;n&amp;quot;)'>"></iframe>"""
REFERENCES = ["表.html", *"bcdefgh", "ソ.png", "i", "j", "./k", "./l", "m", "n"]


def rewritten(document, replacement, kind="text/html"):
    scan = links.scan(document.encode(), kind, "utf-8")
    return links.rewrite(document.encode(), scan, [replacement] * len(scan.targets)).decode()


@pytest.mark.parametrize(
    ("before", "replacement", "after"),
    [
        ('<A  HREF=" a#f " x>', "b", '<A  HREF=" b#f " x>'),
        ('<a href="a#f">', "b#g", '<a href="b#g">'),
        ('<a href="a&#35;f">', "b?c&d", '<a href="b?c&amp;d&#35;f">'),
        ("<a href=a>", "é b'", "<a href=%C3%A9%20b&#39;>"),
        ("<svg><use href='a#f'/>", "", "<svg><use href='#f'/>"),
        ("<img srcset='a 1x,b'>", "c,", "<img srcset='c%2C 1x,c%2C'>"),
        ("<style>a{src:url(a?#f)}</style>", "data:,x", "<style>a{src:url(data:,x)}</style>"),
        ("<script>import('/a')</script>", "b", "<script>import('./b')</script>"),
        ("<a href=a>", None, "<a href=a>"),
    ],
)
def test_only_the_link_changes(before, replacement, after):
    assert rewritten(before, replacement) == after


@pytest.mark.parametrize(
    "encoding",
    [
        "utf-8",
        "utf-16le",
        "utf-16be",
        "shift_jis",
        "euc-jp",
        "iso-2022-jp",
        "gbk",
        "euc-kr",
        "big5",
    ],
)
def test_every_place_in_every_encoding(encoding):
    page = PAGE if encoding != "big5" else PAGE.replace("表", "功").replace("ソ", "許")
    body = to_bytes(page, encoding)
    scan = links.scan(body, "text/html", encoding)
    texts = [target.text for target in scan.targets]
    assert texts == REFERENCES or encoding == "big5"
    replacements = [f"./new{n}" for n in range(len(REFERENCES))]
    head = next(mark for mark in scan.marks if mark.kind == "head")
    result = links.rewrite(body, scan, replacements, [head.after("<b>")])

    in_utf8 = links.scan(page.encode(), "text/html", "utf-8")
    expected = links.rewrite(page.encode(), in_utf8, replacements).decode()
    assert to_text(result, encoding) == expected.replace("html>", "html><b>", 1)


@settings(max_examples=150)
@given(st.text("ab&;\"'`<>()\\,=?${}/-!", max_size=12))
def test_any_replacement_reads_back(tail):
    url = f"./{tail}x"
    scan = links.scan(rewritten(PAGE, url).encode(), "text/html", "utf-8")
    texts = [scan.targets[index] for index in scan.target_ids]
    assert len(texts) == len(REFERENCES)
    quoted = url.replace("'", "%27").replace('"', "%22")
    assert all(each.text == (quoted if each.role == "refresh" else url) for each in texts)


def test_edits_swallow_links_and_keep_their_order():
    body = b"<script src=a></script><img src=b crossorigin><iframe srcdoc='<p>'></iframe>"
    scan = links.scan(body, "text/html", None)
    head, script, crossorigin, inner_head = scan.marks
    edits = [
        script.replace("<i>"),
        links.Edit(script.start + 1, script.start + 2, "lost"),
        head.after("1"),
        head.after("2"),
        crossorigin.replace(""),
        inner_head.before("<a b='&'>"),
        *links.add_attributes(body, scan, {1: "alt"}),
    ]
    assert links.rewrite(body, scan, ["x", "y"], edits) == (
        b"12<i><img src=y alt  ><iframe srcdoc='&#60;a b=&#39;&amp;&#39;><p>'></iframe>"
    )


def test_scan_survives_serialising():
    scan = links.scan(PAGE.encode(), "text/html", None)
    assert links.Scan.from_bytes(scan.to_bytes()) == scan == pickle.loads(pickle.dumps(scan))


@pytest.mark.parametrize(
    "kind",
    ["text/html", "image/svg+xml", "text/css", "text/javascript", "application/manifest+json"],
)
def test_damaged_documents_give_sound_spans(kind):
    generator = random.Random(kind)
    for _ in range(300):
        encoding = generator.choice(["utf-8", "utf-16le", "shift_jis", "iso-2022-jp", "gbk"])
        body = bytearray(to_bytes("<svg>" * (kind != "text/html") + PAGE, encoding))
        for _ in range(generator.randrange(12)):
            at = generator.randrange(len(body))
            junk = generator.choices(b"<>\"'&\\/`({\0\x1b\xff\x81", k=generator.randrange(3))
            body[at : at + generator.randrange(9)] = bytes(junk)
        body = bytes(body)
        scan = links.scan(body, kind, encoding)
        offsets = [n for span in zip(scan.starts, scan.ends, scan.stops, strict=True) for n in span]
        assert [*offsets, len(body)] == sorted([*offsets, len(body)]), body
        assert links.rewrite(body, scan, [None] * len(scan.targets)) == body
