import json
import re
from datetime import UTC, datetime, timedelta

import jsonschema
import pytest

from support.policies import SEED, World, job_of, policy_of, refusing_stage
from support.shared import shared_path
from warcsieve import dates
from warcsieve.errors import UsageError
from warcsieve.policy import Candidate, Robots, RobotsNeeded, Source, parse_filter
from warcsieve.policy.filters.patterns import UrlPattern
from warcsieve.settings.schema import job_schema

SCHEMA = jsonschema.Draft202012Validator(job_schema())
PAGE = SEED + "a/page.html"
BUDGET_OF_2 = ("budget", {"by": "host", "limit": 2})


def passes(kind, params, url=PAGE, state=None, **how):
    SCHEMA.validate({"filters": [{"kind": kind, "params": params}]})
    stage = refusing_stage(policy_of("", (kind, params), state=state, seeds=()), url, **how)
    assert stage in (None, kind)
    return stage is None


def admit(policy, url, **how):
    candidate = Candidate(url, **how)
    verdict = policy.judge_url(candidate)
    if verdict.accepted:
        policy.charge(candidate)
    return verdict.stage


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"allow": [r".*\.html"]}, True),
        ({"allow": r".*\.html"}, True),
        ({"allow": ["page"]}, False),
        ({"allow": ["http://h|x"]}, False),
        ({"allow": [".*"], "deny": [".*/a/.*"]}, False),
        ({"deny": [".*zip"]}, False),
        ({"deny": [".*zip"], "default_allow": True}, True),
        ({"allow": ["(?i).*PAGE.*"]}, True),
    ],
)
def test_regex_patterns(params, expected):
    assert passes("regex_patterns", params) == expected


def test_a_regex_cannot_stall():
    assert not passes("regex_patterns", {"allow": [".*/(a+)+b"]}, SEED + "a" * 3000)


@pytest.mark.parametrize(
    ("entry", "url", "expected"),
    [
        ({"hostname": "{*.}?h.test"}, PAGE, True),
        ({"hostname": "*.h.test"}, PAGE, False),
        ({"port": 8080}, "http://h.test:8080/a?b", True),
        ({"port": 8080}, PAGE, False),
        ({"pathname": "/dir/:part/*.html", "protocol": "http{s}?"}, PAGE, True),
        ({"search": "*page=*"}, PAGE + "?a&page=2", True),
        ({"base_url": SEED, "pathname": "a/*"}, PAGE, True),
        ({"base_url": "http://other.test/dir/", "pathname": "a/*"}, PAGE, False),
        ("http://h.test/dir/*", PAGE, True),
        ({"pathname": "/((?:a+)+b)"}, "http://h.test/" + "a" * 60, False),
    ],
)
def test_url_patterns(entry, url, expected):
    assert passes("url_patterns", {"allow": [entry]}, url) == expected
    assert passes("url_patterns", {"deny": [entry], "default_allow": True}, url) != expected


def standard_pattern_cases():
    """The cases that a job file can express: one pattern, with no options."""
    for case in json.loads(shared_path("data/urlpatterntestdata.json").read_text()):
        if len(case["pattern"]) == 1:
            entry = case["pattern"][0]
            if isinstance(entry, dict):
                entry = {key.replace("baseURL", "base_url"): part for key, part in entry.items()}
            yield entry, case


def meets_expectation(entry, case):
    invalid = case.get("expected_obj") == "error"
    try:
        pattern = UrlPattern.read(entry)
    except ValueError:
        return invalid
    inputs = case.get("inputs", ())
    if invalid or len(inputs) != 1:
        return not invalid
    return pattern.matches(inputs[0]) == bool(case["expected_match"])


def test_the_url_pattern_standards_cases():
    wrong = [
        entry for entry, case in standard_pattern_cases() if not meets_expectation(entry, case)
    ]
    # An unknown key is an error here, and the library takes (?R) for a flag of its own regexes.
    assert wrong == [{"ignoreCase": True}, "((?R)):"]


def test_max_depth_is_inclusive_and_has_a_shorthand():
    assert passes("max_depth", {"max_depth": 2}, depth=2)
    assert not passes("max_depth", {"max_depth": 2}, depth=3)
    assert refusing_stage(policy_of(depth=0), PAGE, depth=1) == "max_depth"


def seen(url, hours_ago):
    return World(fetched={url: dates.timestamp(datetime.now(UTC) - timedelta(hours=hours_ago))})


@pytest.mark.parametrize(
    ("params", "path", "expected"),
    [
        ({}, "/a", True),
        ({"scope": "global"}, "/", False),
        ({"scope": "global", "allow": True}, "/a", True),
        ({"scope": "global", "allow": True, "minimum_delay": "1h30m"}, "/a", True),
        ({"scope": "global", "allow": True, "minimum_delay": "7d"}, "/a", False),
        ({"scope": "global", "exclude_roots": True}, "/", True),
        ({"scope": "global", "exclude_roots": True}, "/a", False),
        ({"scope": "global", "exclude_path_depth": 2}, "/a/", True),
        ({"scope": "global", "exclude_path_depth": 2}, "/a/b", False),
    ],
)
def test_recrawl_of_a_url_from_an_earlier_run(params, path, expected):
    url = "http://h.test" + path
    assert passes("recrawl", params, url, seen(url, 2)) == expected
    assert passes("recrawl", params, url)


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, False),
        ({"allow": True}, True),
        ({"allow": True, "minimum_delay": "24h"}, False),
        ({"allow": True, "exclude_path_depth": 9}, False),
        ({"allow": True, "scope": "global"}, False),
    ],
)
def test_recrawl_within_a_run(params, expected):
    assert policy_of("", ("recrawl", params), state=seen(PAGE, 2)).admits_again(PAGE) == expected


def test_a_stored_copy_leads_on_only_if_later_filters_want_it():
    filters = [("recrawl", {"scope": "global"}), ("max_depth", {"max_depth": 1})]
    policy = policy_of("", *filters, state=seen(PAGE, 2))
    assert policy.follows_stored_copy(Candidate(PAGE, depth=1))
    assert not policy.follows_stored_copy(Candidate(PAGE, depth=2))


def test_robots_txt_is_on_by_default_and_beats_plus_rules():
    world = World()
    policy = policy_of("+*/a/* -*.zip", robots=True, state=world)
    assert refusing_stage(policy, "http://other.test/a.zip") == "url"
    with pytest.raises(RobotsNeeded, match=r"^http://h\.test$"):
        policy.judge_url(Candidate(PAGE))
    assert policy.explain(Candidate(PAGE)).verdict.accepted
    world.files["http://h.test"] = Robots.parse(b"User-agent: warcsieve\nDisallow: /dir/a")
    verdict = policy.judge_url(Candidate(PAGE))
    assert (verdict.stage, verdict.rule) == ("robots_txt", "Disallow: /dir/a")
    assert verdict.source == "http://h.test/robots.txt:2"
    world.files["http://h.test"] = Robots.from_reply(500, b"")
    assert policy.judge_url(Candidate(SEED, seed=True)).rule == "unreachable"


def test_no_robots_turns_off_a_listed_filter_too():
    listed = ("robots_txt", {"cache_ttl": "1h"})
    assert policy_of("", listed, robots=True).robots.cache_ttl == 3600
    assert policy_of("", listed, robots=False).robots is None


def test_a_budget_is_charged_per_host_and_only_when_every_filter_passed():
    policy = policy_of("+other.test", BUDGET_OF_2, ("max_depth", {"max_depth": 1}), BUDGET_OF_2)
    stages = [admit(policy, f"{SEED}{n}", depth=depth) for n, depth in enumerate([2, 1, 2, 1, 1])]
    assert stages == ["max_depth", None, "max_depth", None, "budget"]
    assert admit(policy, "http://other.test/") is None
    assert policy.judge_url(Candidate(f"{SEED}1"), admitted=True).accepted


def test_browsing_a_url_again_is_not_charged_again_even_after_an_edit():
    policy = policy_of("", BUDGET_OF_2, crawling=False)
    assert [admit(policy, SEED + name) for name in "aabc"] == [None, None, None, "budget"]
    edited = policy.replacing(job_of("-*.zip", BUDGET_OF_2))
    assert [admit(edited, SEED + name) for name in "bc"] == [None, "budget"]


@pytest.mark.parametrize(("kind", "subject"), [("url_labels", PAGE), ("host_labels", "h.test")])
@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"deny": {"skip": True}}, False),
        ({"deny": {"skip": False, "tier": 2}}, True),
        ({"deny": {"skip": False, "tier": 1}}, False),
        ({"allow": {"skip": "true", "tier": 1}}, True),
        ({"allow": {"skip": "true", "lang": "en"}}, False),
    ],
)
def test_labels(kind, subject, params, expected):
    world = World(labels={subject: {"skip": "true", "tier": "1"}})
    assert passes(kind, params, state=world) == expected


def test_a_hosts_labels_hold_on_every_port_unless_the_port_has_its_own():
    world = World(labels={"h.test": {"skip": "true"}, "h.test:82": {"skip": "false"}})
    assert not passes("host_labels", {"deny": {"skip": True}}, "http://h.test:81/", world)
    assert passes("host_labels", {"deny": {"skip": True}}, "http://h.test:82/", world)


def test_interleave_only_informs_the_frontier():
    assert passes("interleave", {})
    assert policy_of("", ("interleave", {"shuffle": "yes"})).interleave.shuffle
    assert policy_of().interleave is None


def test_filters_run_in_order_and_judge_seeds_too():
    nothing = [("url_patterns", {}), ("regex_patterns", {})]
    assert refusing_stage(policy_of("", *nothing), SEED, seed=True) == "url_patterns"
    assert refusing_stage(policy_of("", *nothing[::-1]), SEED, seed=True) == "regex_patterns"


def test_browsing_is_free_of_the_crawls_filters():
    filters = [("max_depth", {"max_depth": 0}), ("recrawl", {"scope": "global"})]
    policy = policy_of("", *filters, robots=True, state=seen(PAGE, 1), crawling=False)
    assert refusing_stage(policy, PAGE, depth=3) is None


def of_kind(kind, **params):
    return {"kind": kind, "params": params}


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("budget", "expected {kind: ..., params: {...}}, not 'budget'"),
        ({}, "kind is required; expected one of regex_patterns, "),
        ({"kind": ["budget"]}, "unknown kind a list"),
        ({"kind": "budgets"}, "did you mean 'budget'?"),
        ({"kind": "budget", "param": {}}, "did you mean 'params'?"),
        ({"kind": "budget", "limit": 1}, "it belongs under params"),
        ({"kind": "budget", "params": [1]}, "expected a mapping with by, limit, not a list"),
        ({"kind": "max_depth"}, "the param 'max_depth' is required"),
        (of_kind("max_depth", max_depth=-1), "expected a whole number"),
        (of_kind("max_depth", max_depth=True), "expected a whole number"),
        (of_kind("budget", limit=1), "the param 'by' is required"),
        (of_kind("budget", by="domain", limit=1), "by: expected host, not 'domain'"),
        (of_kind("budget", by="host", limt=1), "unknown param 'limt'; did you mean 'limit'?"),
        (of_kind("recrawl", minimum_delay="soon"), "expected a duration such as 30s"),
        (of_kind("recrawl", allow="maybe"), "expected true or false"),
        (of_kind("regex_patterns", deny=["("]), "deny: bad regex '(': missing )"),
        (of_kind("regex_patterns", deny=["*.gif"]), "any text is .*"),
        (of_kind("regex_patterns", allow=["(?!a).*"]), "{allow: ['.*'], deny: ['(?:a).*']}"),
        (of_kind("regex_patterns", allow=[".*(?<!a)"]), "put what it excludes under deny"),
        (of_kind("regex_patterns", allow=[r"(a)\1"]), "back-references are not supported"),
        (of_kind("url_patterns", deny=[{"path": "/a"}]), "did you mean 'pathname'?"),
        (of_kind("url_patterns", deny=[{"pathname": "/("}]), "bad URL pattern {pathname: /(}"),
        (of_kind("url_labels", deny=["skip"]), "expected labels such as {skip: true}"),
        (of_kind("url_labels", deny={"skip": None}), "expected text, not nothing"),
    ],
)
def test_a_bad_filter_gets_one_clear_line(data, expected):
    with pytest.raises(UsageError, match=rf"^job\.yaml:7: .*{re.escape(expected)}.*$"):
        parse_filter(data, Source("job.yaml", 7))
