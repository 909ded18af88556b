import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.policies import job_of
from warcsieve.policy import parse_rules, warnings
from warcsieve.policy.matching import PatternIndex
from warcsieve.policy.overriding import overridden_rules


@pytest.mark.parametrize(
    ("rules", "culprit", "advice"),
    [
        ("+*.html", "+*.html", "whole web; name the site, as in '+h.test/*.html'"),
        ("+*/docs/*", "+*/docs/*", "'+h.test*/docs/*'"),
        ("+*", "+*", "whole web"),
        ("+mime:application/zip", "+mime:application/zip", "only cancels an earlier -mime:"),
        ("-* +h.test/*.html -mime:a* +mime:application/zip", "+mime:application/zip", "'+*.zip'"),
        ("-* +h.test/* -mime:*/* +mime:text/html", "-mime:*/*", "refuse without a request"),
        ("-* +h.test/* -*[>100]", "-*[>100]", "refuse without a request"),
        ("-* +h.test/**[<100]", "+h.test/**[<100]", "refuse without a request"),
        ("+*.gif -*", "+*.gif", "the later '-*' (rules.txt:1) always overrides it"),
        ("-*/a/*.gif +*.gif", "-*/a/*.gif", "always overrides"),
        ("-*.gif*[>100] +*.gif*[>50]", "-*.gif*[>100]", "always overrides"),
        ("-*.gif*[<5] -*.gif*[>100] +*.gif*[<9]", "-*.gif*[<5]", "always overrides"),
        ("-mime:video/mp4 +mime:video/*", "-mime:video/mp4", "always overrides"),
        ("+*[<80>1]", "+*[<80>1]", "write '-*[>80] -*[<1]'"),
        ("-*[<5>10]", "-*[<5>10]", "matches no size"),
        ("-MIME:image/gif", "-MIME:image/gif", "write '-mime:image/gif'"),
        ("-mime:pdf", "-mime:pdf", "write '-mime:application/pdf'"),
        ("-mime:text/css;charset=x", "-mime:text/css;charset=x", "write '-mime:text/css'"),
        ("-/private/*", "-/private/*", "write '-*/private/*'"),
        ("-.gif", "-.gif", "write '-*.gif'"),
        ("-logo.gif", "-logo.gif", "write '-*/logo.gif'"),
        ("-h.test/private/", "-h.test/private/", "write '-h.test/private/*'"),
        ("+https://cdn.test", "+https://cdn.test", "write '+https://cdn.test/*'"),
        ("+cdn.test:80/*", "+cdn.test:80/*", "write '+cdn.test/*'"),
        ("+bücher.test/*", "+bücher.test/*", "write '+xn--bcher-kva.test/*'"),
        ("-*?q=é", "-*?q=é", "write '-*?q=%C3%A9'"),
        ("-*#*", "-*#*", "without its fragment"),
        ("-*.gif,-*.png", "-*.gif,-*.png", "only white space separates"),
        ("-.*\\.gif", "-.*\\.gif", "looks like a regex"),
        ("-*/*[^a]", "-*/*[^a]", "has no negation"),
        ("-*/*[files].gif", "-*/*[files].gif", "write *[file]"),
    ],
)
def test_an_unintended_rule_gets_a_warning_with_a_fix(rules, culprit, advice):
    (warning,) = warnings(job_of(rules))
    assert warning.startswith(f"rules.txt:1: '{culprit}' ")
    assert advice in warning


@pytest.mark.parametrize(
    "rules",
    [
        "+*.gif +*.png +*.css -ad.test/*",
        "+*.gif -image*.gif",
        "-* +h.test/*.html +h.test/*.gif*[<100]",
        "+www.example.com +example.com +*.gif -*.gif*[<5] -*.gif*[>100]",
        "+*.example.com/* +*/images/*.jpg +*example*",
        "-mime:*/* +mime:text/html +mime:image/* +mime:application/pdf",
        "-* +h.test/*.html +*.zip -mime:application/* +mime:application/zip",
        "-*.zip +*.zip*[<20]",
        "-*[>10] +*[>50]",
        "-*.gif*[>100] +*.gif",
        "-*.gif +*.gif*[]",
        "-image*.gif +image*",
        "-h.test/a/*[] -*.zip -*.zip",
    ],
)
def test_sound_rules_get_none(rules):
    assert warnings(job_of(rules)) == []


def test_picking_pages_while_browsing_is_no_mistake():
    assert warnings(job_of("-* +*.html", seeds=())) == []


PIECES = st.lists(
    st.sampled_from(["*", "*", "a", "B", "/", "?", "*[file]", "*[a]"]), min_size=1, max_size=3
)
URLS = [
    f"http://{host}/{x}{y}{z}".encode()
    for host in "ab"
    for x in ["", *"aAb/?"]
    for y in ["", *"aBb/?"]
    for z in ["", *"ab/;"]
]


@given(st.lists(PIECES.map("".join), min_size=6, max_size=6))
def test_a_rule_reported_as_overridden_really_is(patterns):
    rules = parse_rules(" ".join("+-"[n % 2] + text for n, text in enumerate(patterns)), "rules")
    for rule, later in overridden_rules(rules):
        index = PatternIndex([rule.pattern, later.pattern])
        assert [url for url in URLS if list(index.matching((url,))) == [0]] == []


@pytest.mark.parametrize(
    ("kind", "params", "advice"),
    [
        ("regex_patterns", {"deny": [".*zip"]}, "add default_allow: true"),
        ("url_patterns", {"deny": [{"pathname": "/a"}]}, "add default_allow: true"),
        ("regex_patterns", {"allow": ["/docs/"]}, "try '.*/docs/.*'"),
        ("url_patterns", {"allow": [{"port": 443}]}, "add protocol: https"),
        ("url_patterns", {"allow": [{"base_url": "http://h.test/"}]}, "add pathname: '*'"),
        ("url_patterns", {"allow": [{"pathname": "docs/*"}]}, "starts with /"),
        ("recrawl", {"minimum_delay": "1h"}, "add allow: true"),
        ("recrawl", {"exclude_roots": True}, "add scope: global"),
        ("url_labels", {"allow": {"a": 1}, "deny": {"a": 1}}, "under both"),
        ("max_depth", {"max_depth": 1}, "although depth is 5"),
    ],
)
def test_an_unintended_filter_gets_a_warning(kind, params, advice):
    (warning,) = warnings(job_of("", (kind, params), depth=5))
    assert warning.startswith(f"job.yaml:1: {kind} filter: ")
    assert advice in warning
