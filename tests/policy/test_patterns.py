import re
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.shared import shared_rows
from warcsieve.errors import UsageError
from warcsieve.policy import parse_rules
from warcsieve.policy.matching import PatternIndex, normal_form
from warcsieve.policy.patterns import parse_pattern


def matches(pattern, text):
    return bool(list(PatternIndex([parse_pattern(pattern)], urls=False).matching((text.encode(),))))


def test_every_recorded_pattern():
    rows = shared_rows("data/scan-patterns.jsonl")
    assert [row for row in rows if matches(row["pattern"], row["subject"]) != row["match"]] == []


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("*.html", "a.HTML?page=10", True),
        ("*.html*[]", "a.html?page=10", False),
        ("a*(0-9)", "a", False),
        ("a*(é)", "aé", True),
        ("É*", "é", False),
        ("k", "\u212a", False),
        ("a*[x-]", "ax-x", True),
        ("a*[b-b]", "abb", True),
        ("a*[[]", "a[[", True),
        ("a*[filet]", "abc", False),
        ("*.gif*[<5]", "a.gif.sig", True),
        ("*.gif*[]*[<5]", "a.gif.sig", False),
        ("a*b", "a" + "x" * 5000 + "b", True),
    ],
    ids=lambda value: str(value)[:20],
)
def test_corners(pattern, text, expected):
    assert matches(pattern, text) == expected


def test_a_pattern_that_would_stall_a_backtracking_matcher():
    assert not matches("*a" * 200 + "*b*[]", "b" + "a" * 100_000)


RUNS = {
    "*": lambda run: True,
    "*[file]": lambda run: not set(run) & set("/?;"),
    "*[path]": lambda run: not set(run) & set("?;"),
    "*[param]": lambda run: run[:1] in ("", "?"),
    "*[a-b,/]": lambda run: set(run) <= set("ab/"),
    "*(a,é)": lambda run: run in ("a", "é"),
}
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def reference_match(tokens, exact_end, text):
    """The documented meaning, as plainly as it can be written."""
    ends = {0}
    for token in tokens:
        literal = token.translate(ASCII_LOWER)
        fits = RUNS.get(token, lambda run, literal=literal: run.translate(ASCII_LOWER) == literal)
        ends = {e for s in ends for e in range(s, len(text) + 1) if fits(text[s:e])}
    return any(end == len(text) or (text[end] == "?" and not exact_end) for end in ends)


def reference_match_url(tokens, exact_end, url):
    tries = [url, url.partition("://")[2]]
    if any(reference_match(tokens, exact_end, text) for text in tries):
        return True
    wild = [token in RUNS for token in tokens]
    if "/" in tokens or wild[0] or wild[-1]:
        return False
    if not any(wild):
        return not exact_end and reference_match([*tokens, "/", "*"], False, tries[1])
    name = url.partition("?")[0].rpartition("/")[2]
    return not (exact_end and "?" in url) and reference_match(tokens, exact_end, name)


PATTERNS = st.tuples(
    st.lists(st.sampled_from([*RUNS, "*", *"aaAb/?;.é"]), min_size=1, max_size=5), st.booleans()
)
URLS = st.builds(
    "http://{}/{}".format, st.text("ab", min_size=1, max_size=2), st.text("aAb/?;.éÉ", max_size=6)
)


@settings(max_examples=200)
@given(st.lists(PATTERNS, max_size=8), st.lists(URLS, min_size=3, max_size=5))
def test_the_index_agrees_with_a_plain_matcher(patterns, urls):
    texts = ["".join(tokens) + "*[]" * exact_end for tokens, exact_end in patterns]
    index = PatternIndex([parse_pattern(text) for text in texts])
    for url in urls:
        expected = [n for n, pattern in enumerate(patterns) if reference_match_url(*pattern, url)]
        assert list(index.matching((url.encode(),))) == expected[::-1]


@settings(max_examples=300)
@given(st.text("+-*[]()\\<>,;1a/:é\0\udc80 ", max_size=10))
def test_any_text_is_rules_or_a_usage_error(text):
    try:
        rules = parse_rules(f"-*{text}", "--rules")
    except UsageError:
        return
    for rule in rules:
        matches(rule.text[1:], "".join(rule.pattern.literals))


def test_normal_form_decodes_only_harmless_escapes_of_the_path():
    url = "http://h/%7Ea%20%41%2F%25%c3%a9%E9%28?%41"
    assert normal_form(url) == "http://h/~a A%2F%25é%E9(?%41"


def test_rules_know_their_lines_and_skip_comments():
    rules = parse_rules("\ufeff# -*.a\r\n\r\n+*.b\t-*.c # why -*.d\r-*#*", "rules.txt")
    found = [(rule.text, str(rule.source)) for rule in rules]
    assert found == [("+*.b", "rules.txt:3"), ("-*.c", "rules.txt:3"), ("-*#*", "rules.txt:4")]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("*.gif", "expected + (accept) or - (refuse)"),
        ("\u2013*.gif", "expected -*.gif"),
        ("+", "expected a pattern"),
        ("-mime:", "expected a pattern"),
        ("-*[0-9", "unclosed *["),
        ("-*(a", "unclosed *("),
        ("-*[a\\]", "unclosed *["),
        ("-*[>big]", "a number of kilobytes"),
        ("-*[>100k]", "a number of kilobytes"),
        ("-*[<]", "a number of kilobytes"),
        ("-*[z-a]", "expected a-z"),
        ("-*()", "expected members"),
        ("-*[a,<5]", "a size test stands alone"),
        ("-*[>5].gif", "nothing after a size test"),
        ("-*[].gif", "nothing after *[]"),
        ("-mime:image/*[>1]", "cannot be mixed with a size"),
        ("-h.test/*mime:image/gif", "cannot be mixed with a URL"),
    ],
)
def test_a_malformed_rule_is_quoted_with_its_place(rule, expected):
    with pytest.raises(UsageError, match=re.escape(expected)) as caught:
        parse_rules(f"+*.css\n{rule}", "rules.txt")
    assert str(caught.value).startswith(f"rules.txt:2: bad rule '{rule}': ")
