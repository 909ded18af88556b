import base64
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.shared import shared_path
from warcsieve import limits, urls
from warcsieve.policy import Robots

# These rows predate RFC 9309, which compares paths after normalising their escapes.
OUTDATED = {("non-ascii-paths", "/foo/bar/ツ"), ("non-ascii-paths", "/foo/bar/baz")}


def allows(text, path, agent="warcsieve/1.0 (web archiver)"):
    return Robots.parse(text.encode()).allows(agent, urls.normalize("http://h.test" + path))


def test_the_standard_cases():
    rows = json.loads(shared_path("data/robots-cases.json").read_text())
    wrong = [
        (row["file"], row["url"].removeprefix("http://foo.bar"))
        for row in rows
        if not row["google_specific"]
        and row["allowed"]
        != Robots.parse(base64.b64decode(row["robots_base64"])).allows(
            row["agent"], urls.normalize(row["url"])
        )
    ]
    assert (len(wrong), set(wrong)) == (3, OUTDATED)


@pytest.mark.parametrize(
    ("rules", "path", "allowed"),
    [
        ("Disallow: /", "/robots.txt", True),
        ("Disallow: /a\nAllow: /a", "/a", True),
        ("Allow: /a\nDisallow: /a/b", "/a/b", False),
        ("Disallow: /*?sort=", "/a?sort=up", False),
        ("Disallow: /%7eann", "/~ann", False),
        ("Disallow: /é", "/%c3%a9", False),
        ("Disallow: /a%2Fb", "/a/b", True),
        ("Disallow: /a-%2A.html", "/a-*.html", False),
        ("Disallow: /a-%2A.html", "/a-b.html", True),
        ("Disallow: /a$b", "/a$b", False),
        ("Disallow: /my file", "/my%20file", False),
        ("Disallow: /\nUser-agent: WarcSieve/2\nDisallow:", "/a", True),
        ("Disallow: /\nUser-agent: warc\nDisallow:", "/a", False),
        ("\nSitemap: /s.xml\nUser-agent: other\nDisallow: /", "/a", False),
    ],
)
def test_rules(rules, path, allowed):
    assert allows(f"User-agent: *\n{rules}", path) == allowed


@pytest.mark.parametrize(
    ("status", "allowed"),
    [(200, False), (301, True), (401, True), (403, True), (404, True), (503, False), (None, False)],
)
def test_status_codes(status, allowed):
    body = b"User-agent: *\nDisallow: /" if status and status < 500 else b""
    assert Robots.from_reply(status, body).allows("bot", "http://h.test/a") == allowed


def test_crawl_delay_and_sitemaps():
    robots = Robots.parse(
        b"User-agent: slow\nCrawl-delay: 30\n\nUser-agent: *\nCrawl-delay: soon\n"
        b"Crawl-delay: 0.5\nDisallow: /x\nSitemap: http://h.test/s.xml # all\n"
    )
    assert robots.crawl_delay("Mozilla/5.0 (compatible; Slow/1.0)") == 30
    assert robots.crawl_delay("warcsieve") == 0.5
    assert robots.sitemaps == ["http://h.test/s.xml"]


def test_a_rule_that_the_size_limit_cuts_is_dropped():
    head, cut = "User-agent: *\nDisallow: /a\n", "\nDisallow: /"
    text = head + "#" * (limits.ROBOTS_BYTES - len(head) - len(cut)) + cut + "private"
    assert (allows(text, "/a"), allows(text, "/b")) == (False, True)


def test_wildcards_cannot_stall():
    assert allows("User-agent: *\nDisallow: /" + "*a" * 1000 + "*b$", "/" + "a" * 4000)


@given(st.text("ab*", max_size=6), st.booleans(), st.text("ab", max_size=6))
def test_wildcards_agree_with_a_regex(pattern, anchored, path):
    end = "$" * anchored
    forbidden = re.match(pattern.replace("*", ".*") + end, path)
    assert allows(f"User-agent: *\nDisallow: /{pattern}{end}", f"/{path}") == (not forbidden)


FIELDS = st.sampled_from([b"User-agent:", b"User-agent: *", b"Disallow:", b"Crawl-delay:", b""])


@given(st.lists(st.tuples(FIELDS, st.binary(max_size=8)).map(b"".join), max_size=6))
def test_any_bytes_parse(lines):
    assert Robots.parse(b"\n".join(lines)).allows("bot", "http://h.test/robots.txt")
