import base64
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.shared import shared_path
from warcsieve import limits, urls
from warcsieve.policy import Robots
from warcsieve.policy.robots import PathRule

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


@given(
    st.lists(
        st.tuples(st.sampled_from(["Allow", "Disallow"]), st.from_regex(r"\A[/ab*]{1,7}\$?\Z")),
        max_size=30,
    ),
    st.lists(st.text("/ab", max_size=9), min_size=1, max_size=20),
)
def test_the_deciding_line_is_the_longest_that_matches_of_many(rules, paths):
    lines = "".join(f"{sign}: {pattern}\n" for sign, pattern in rules)
    robots = Robots.parse(f"User-agent: *\n{lines}".encode())
    for path in paths:
        matches = [
            (len(pattern), sign == "Allow", -line)
            for line, (sign, pattern) in enumerate(rules, 2)
            if re.match(pattern.replace("*", ".*"), f"/{path}")
        ]
        rule = robots.deciding_rule("bot", f"http://h.test/{path}")
        assert (rule and rule.line) == (-max(matches)[2] if matches else None)


def test_a_link_meets_few_of_many_rules(monkeypatch):
    shapes = ("Disallow: /private/{:09}/\n", "Disallow: /*/drafts-{:06}*$\n")
    lines = "".join(shapes[n % 2].format(n) for n in range(2000))
    robots = Robots.parse(f"User-agent: *\n{lines}".encode())
    tried, matches = [], PathRule.matches
    monkeypatch.setattr(PathRule, "matches", lambda *given: tried.append(1) or matches(*given))
    paths = ["/private/000000008/a", "/private/000000009/a", "/a/drafts-000009.html"]
    assert [robots.allows("bot", f"http://h.test{path}") for path in paths] == [False, True, False]
    assert len(tried) == 2
