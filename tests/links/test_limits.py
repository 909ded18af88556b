"""Hostile input. At these sizes, quadratic work would take minutes instead of a moment."""

import contextlib
import html
import signal
import tracemalloc

import pytest

from warcsieve import limits, links
from warcsieve.errors import LimitExceeded

HOSTILE = {
    "text/html": [
        *("<a", "<a ", '<a href="', "<a href='x' ", "<!--", "<!-", "<", "</", '<span class="'),
        *("<script><!--", "<noscript>", "<svg>", "<svg></x>", "<style>", "<title>", "<meta ", "&"),
        *('<img srcset="|(', '<img srcset="|,', '<a href="|&amp', '<p data-bg="|a.', "<p |a= "),
        *('<meta http-equiv=refresh content="|0 ', "<svg>|<style><![CDATA[", "<svg>|<script>"),
        *("<embed/src=data:text/html,", '<a href=x onclick="|confirm', "<a href=x data-confirm>"),
        *("<form>", "<select>", "<form><select name=a>|<option>", "data-a='", 'data-a="x.png" '),
        *("<b onclick=\"|location='", "<b onclick=\"'|pop", '<select onchange="|location=a.'),
    ],
    "text/css": ["url(", "url( ", "/*", '"', "'\n", "\\", "(", "a(", "@", "image-set(", "url(a'"],
    "text/javascript": [
        *("/[", "`${", "(", "'\n", "/*", "import ", "=/[\n", ",[", ",[1", ",'", ",[[[|1 ", ",{a:1"),
        *("a" * 40 + "}.js`", "a" * 40 + ")+'.js'", ".a?", "base:'", "url(a"),
    ],
    "image/svg+xml": ["<?", "<![CDATA[", "<!DOCTYPE", "<a xmlns='x'>", "<svg>|<style>", "<!A'"],
    "application/octet-stream": ["[", "- a", "](a", "a.png'", "[|[[],"],
    "application/x-mpegurl": ["#EXT-X-STREAM-INF:\na\n", '#EXT-X-KEY:|,URI="'],
    "application/manifest+json": ["{", '"', '{"a":', '"\\', '{"a":"b"'],
}
SIZE = 200_000


class TooMuchWork(Exception):
    pass


@contextlib.contextmanager
def cpu_cap(seconds):
    """It counts this process's own work, so a busy machine does not trip it."""

    def give_up(*_):
        raise TooMuchWork

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def test_the_cap_stops_a_quadratic_search():
    with pytest.raises(TooMuchWork), cpu_cap(0.1):
        for start in range(SIZE):
            bytes(SIZE).find(b">", start)


@pytest.mark.parametrize(
    ("kind", "recipe"), [(kind, recipe) for kind in HOSTILE for recipe in HOSTILE[kind]]
)
def test_repetition_takes_linear_time(kind, recipe):
    opening, _, unit = recipe.rpartition("|")
    body = (opening + unit * (SIZE // len(unit)) + '">;import "a"').encode()
    with cpu_cap(5):
        links.scan(body, kind, None)
        if kind == "text/html":
            links.visible_text(body, None)


def test_too_large_to_parse():
    with pytest.raises(LimitExceeded, match="too large to parse"):
        links.scan(bytes(limits.PARSED_BYTES + 1), "text/html", None)


@pytest.mark.parametrize(
    "link", ['<a href="a">', '<a href="{}">', "<img src={}>", "<script></script>"]
)
def test_too_many_links(link, monkeypatch):
    monkeypatch.setattr(limits, "LINKS_PER_PAGE", 100)
    links.scan("".join(map(link.format, range(99))).encode(), "text/html", None)
    with pytest.raises(LimitExceeded, match="more than 100 links"):
        links.scan("".join(map(link.format, range(101))).encode(), "text/html", None)


def test_deep_srcdoc_is_left_unread_and_the_page_is_not_spoilt():
    page = ""
    for level in reversed(range(limits.NESTING + 10)):
        page = f'<iframe srcdoc="{html.escape(page)}"></iframe><img src={level}>'
    targets = links.scan(page.encode(), "text/html", None).targets
    assert sorted(int(target.text) for target in targets) == list(range(limits.NESTING + 1))


def test_a_page_of_too_many_links_is_refused_without_reading_them():
    page = "".join(f"<a href={n}>" for n in range(limits.LINKS_PER_PAGE + 1)).encode()
    with pytest.raises(LimitExceeded, match="more than 500,000 links"), cpu_cap(2):
        links.scan(page, "text/html", None)


@pytest.mark.parametrize(
    "markup",
    [
        "<!--{}-->",
        "<script>{}</script>",
        "<p title='{}'>",
        "<a href=#a>" * 200,
        "<a href=tel:1>" * 200,
    ],
)
def test_what_only_looks_like_many_links_is_not_refused(markup, monkeypatch):
    monkeypatch.setattr(limits, "LINKS_PER_PAGE", 100)
    page = markup.format("<a href=x>" * 200) + "<a href=real>"
    assert [each.text for each in links.scan(page.encode(), "text/html").targets] == ["real"]


@pytest.mark.parametrize(
    "part",
    ["<style>" + "a{b:url(@.#)}" * 200 + "</style>", f"<a href=/@/#/{'x' * 5000}>" * 9],
    ids=["style", "links"],
)
def test_what_is_remembered_between_pages_is_bounded_by_its_size(part, monkeypatch):
    monkeypatch.setattr("warcsieve.links.markup.html._KNOWN_BYTES", 100_000)
    monkeypatch.setattr("warcsieve.links.resolver._REMEMBERED_BYTES", 100_000)
    resolver, pieces = links.Resolver(), part.split("#")
    template = "".join(f"{n}{piece}" for n, piece in enumerate(pieces))
    links.scan(template.encode(), "text/html")
    tracemalloc.start()
    try:
        for page in range(40):
            found = links.scan(template.replace("@", str(page)).encode(), "text/html")
            assert len(set(resolver.resolve(found, "http://h.test/"))) == len(pieces) - 1
        assert tracemalloc.get_traced_memory()[0] < 600_000
    finally:
        tracemalloc.stop()
