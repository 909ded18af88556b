"""What is a change to a reader, and what is only other bytes."""

import gzip

import pytest

from support.archives import store
from support.pdfs import pdf_of
from warcsieve.analysis.changes.versions import Comparer
from warcsieve.archive import Archive, ArchiveWriter
from warcsieve.policy.job import Job

SITE = "http://site.test/"
THEN, NOW = "2026-03-01T10:15:20", "2026-03-08T11:40:05"
JOB = Job().changed(
    ignore_selector=("#visits", "aside.ad"),
    ignore_pattern=(r"^Made in \d+ ms.*", r"&trip=\w+", r".*ads\.test.*"),
)
SID_A, SID_B = "9f86d081884c7d659a2feaa0c55ad015", "60303ae22b998861bce3b28f33eec1be"
HTML, JS = "text/html", "text/javascript"

# A type, a text, and what stands in place of its @ before and after.
UNSEEN = [
    (HTML, "<p>Hi<script>took(@)</script><!-- @ -->", "12", "34"),
    (HTML, "<p class=@>Hi<input type=hidden value=@><meta name=x content=@>", "a", "b"),
    (HTML, "<p>Hi@there", " ", "\n<p>"),
    (HTML, "<p>Hi<div hidden>@</div><b style='DISPLAY: none'><a href=/@>x</a></b>", "a", "b"),
    (HTML, "<p>Hi<noscript><img src=/@></noscript><img width=1 height=1 src=/@>", "a", "b"),
    (HTML, "<a href='/a?PHPSESSID=@&p=1'>a</a><a href='/b;jsessionid=@'>b</a>", SID_A, SID_B),
    (HTML, "<a href='/a?csrf_token=@'>a</a><a href='/(S(@))/b.aspx'>b</a>", SID_A, SID_B),
    (HTML, "<img src='/a.png?v=@'><script src='/load.php?ver=@'></script>", "1", "2"),
    (HTML, "<link rel=stylesheet href='/app.@.css'>", "3f2a1b9c", "77d0e4aa"),
    (HTML, "<img src='/beacon?day=@'>", "2026-03-01", "2026-03-08"),
    (HTML, "<a href='/recent?from=@'>new</a>", "20260301101520", "20260308114005"),
    (HTML, "<a href='/recent?since=@'>new</a>", "1772360120", "1772970005"),
    (HTML, "<a href='/r?f=@+March+2026'>new</a>", "10%3A15%2C+1", "11%3A40%2C+8"),
    (HTML, "<p>It is @ March 2026.", "11:15, 1", "12:40, 8"),
    (HTML, "<p>As of @", "Sun, March 1, 2026 at 5:15 AM", "Sun, March 8, 2026 at 6:40 AM"),
    (HTML, "<p>Hi<b id=visits>@</b><aside class=ad><a href=/@>@</a></aside>", "a", "b"),
    (HTML, "<p>Made in @ ms by @<p>Hi<a href='/?a&trip=@'>.</a><img src=//ads.test/@>", "1", "2"),
    ("text/plain", "Made in @ ms\nHi", "1", "2"),
    ("application/json", "@", '{"a":1,"b":2}', '{"b": 2, "a": 1}'),
    ("application/rss+xml", "<rss><lastBuildDate>@</lastBuildDate><item/></rss>", "1", "2"),
    (JS, 'register(["ui","@"],["@"])', "1dq6j", "wpviy"),
    ("text/css", "a {}\n/* built @ */", "1", "2"),
]
SEEN = [
    (HTML, "<title>@</title>Hi", "a", "b"),
    (HTML, "<p>It costs @ euros.", "10", "11"),
    (HTML, "<p>Opens @ March 2026", "10:15, 1", "12:00, 8"),
    (HTML, "<p>Made in 3 ms<p>@", "a", "b"),
    (HTML, "<a href=/@>Home</a>", "a", "b"),
    (HTML, "<a href=mailto:@>Write</a>", "a@b.test", "c@b.test"),
    (HTML, "<a href='/viewtopic.php?t=@'>a</a>", "1", "2"),
    (HTML, "<a href='/events?day=@'>a</a>", "2026-03-01", "2026-03-08"),
    (HTML, "<iframe src='/embed?v=@'></iframe>", "abc", "def"),
    (HTML, "<img src=/@.jpg>", SID_A, SID_B),
    (HTML, "<img src='data:image/png;base64,@'>", "AAAA", "BBBB"),
    (HTML, "<p>Hi<div role=tabpanel hidden>@</div>", "a", "b"),
    (HTML, "<button aria-controls=more>More</button><p id=more hidden>@", "a", "b"),
    (HTML, "<body style=display:none><p>@", "a", "b"),
    (HTML, '<div id=app></div><script>data = {"t": "We open on @ now"}</script>', "Mon", "Tue"),
    (HTML, "<p>@" + "<i></i>" * 10_001, "a", "b"),
    ("text/plain", "<!-- @ -->", "a", "b"),
    ("application/json", '{"a": @}', "1", "2"),
    ("application/rss+xml", "<rss><item><pubDate>@</pubDate></item></rss>", "1", "2"),
    (JS, 'say("@")', "hello", "world"),
    ("image/png", "\0@", "a", "b"),
]


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    path = tmp_path_factory.mktemp("versions") / "archive"
    with ArchiveWriter.open(path, seeds=[SITE]) as writer:

        def compare(old, new, mime=HTML, url=SITE, source=False):
            for answer, at in ((old, THEN), (new, NOW)):
                plain = {"body": answer, "headers": {"Content-Type": mime}}
                store(writer, url, at=at, **(answer if isinstance(answer, dict) else plain))
            writer.commit()
            with Archive.open(path) as archive:
                captures = list(archive.captures())[-2:]
                return Comparer(archive, JOB).diff(*captures, source=source)

        yield compare


@pytest.mark.parametrize(
    ("is_seen", "mime", "text", "old", "new"),
    [(False, *case) for case in UNSEEN] + [(True, *case) for case in SEEN],
    ids=lambda value: str(value)[:40],
)
def test_what_a_reader_sees(compare, is_seen, mime, text, old, new):
    diff = compare(text.replace("@", old), text.replace("@", new), mime)
    assert (diff.differs, diff.bytes_differ) == (is_seen, True)


def test_a_new_encoding_or_compression_is_no_change(compare):
    latin = {"body": b"caf\xe9", "headers": {"Content-Type": "text/html; charset=latin1"}}
    assert not compare(latin, "<meta charset=utf-8>café").differs
    zipped = {"body": gzip.compress(b"same"), "headers": {"Content-Encoding": "gzip"}}
    assert not compare("same", zipped).bytes_differ


def test_links_and_files_are_named_without_their_secrets(compare):
    diff = compare("<a href=/a>x</a><img src=/i>", f"<a href=/b?token={SID_A}>x</a>")
    assert (diff.links.removed, diff.files) == ((SITE + "a",), ((SITE + "i",), ()))
    assert diff.links.added[0].startswith(SITE + "b?token=REDACTED")
    assert diff.passages == []


def test_the_source_ignores_nothing(compare):
    diff = compare("<b id=visits>1</b>", "<b id=visits>2</b>", source=True)
    assert [tuple(words) for words in diff.passages[0][1:3]] == [("removed", "1"), ("added", "2")]


@pytest.mark.parametrize(
    ("url", "old", "new", "is_seen"),
    [
        ("a", "/x", "/y", True),
        ("a", f"/x?sid={SID_A}", f"/x?sid={SID_B}", False),
        ("wiki/Special:Random", "/x", "/y", False),
    ],
)
def test_a_redirect_counts_by_its_target(compare, url, old, new, is_seen):
    answers = ({"status": 302, "headers": {"Location": target}} for target in (old, new))
    assert compare(*answers, url=SITE + url).differs == is_seen


def test_a_pdf_counts_by_its_words(compare):
    first, kind = pdf_of("High tide at noon"), "application/pdf"
    assert not compare(first, pdf_of("High tide at noon", made="2021"), kind).differs
    (passage,) = compare(first, pdf_of("High tide at six"), kind).passages
    assert [words.text for words in passage] == ["High tide at ", "noon", "six"]
