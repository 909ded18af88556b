import os
from pathlib import Path

import pytest

from support.commands import json_lines, warcsieve
from support.policies import SEED, job_of
from warcsieve.analysis import why
from warcsieve.archive import Archive


def ask(site, target, rules="", *filters, **facts):
    with Archive.open(site.archive) as archive:
        return why(
            job_of(rules, *filters, seeds=(), robots=True), site.url(target), archive, **facts
        )


def test_it_agrees_with_every_verdict_of_the_crawl(site):
    with Archive.open(site.archive) as archive:
        recorded = {event.url: event for event in archive.verdicts()}
    assert {event.stage for event in recorded.values()} >= {"url", "size", "mime", "robots_txt"}
    for url, event in recorded.items():
        verdict = ask(site, url.removeprefix(site.url("")), site.rules).verdict
        assert verdict.stage == (event.stage if event.verdict == "refuse" else None), url


def test_given_facts_go_before_recorded_ones(site):
    assert ask(site, "/img/big.png", site.rules, size=1).verdict.accepted
    assert ask(site, "/site/clip", site.rules, mime="text/plain").verdict.accepted


@pytest.mark.parametrize(
    ("kind", "params", "refused", "accepted"),
    [
        ("max_depth", {"max_depth": 1}, "/site/deep.html", "/site/new.html"),
        ("recrawl", {"scope": "global"}, "/site/new.html", "/site/unseen"),
        ("budget", {"by": "host", "limit": 3}, "/site/unseen", "/site/new.html"),
    ],
)
def test_filters_read_the_record(site, kind, params, refused, accepted):
    assert ask(site, refused, "", (kind, params)).verdict.stage == kind
    assert ask(site, accepted, "", (kind, params)).verdict.accepted


def test_a_url_is_judged_as_written_and_a_different_fate_is_pointed_out():
    answer = why(job_of("-*/caf%C3%A9"), "h.test/dir/café#menu")
    assert answer.candidate.url == SEED + "caf%C3%A9"
    assert answer.verdict.accepted
    assert answer.as_requested.rule == "-*/caf%C3%A9"


def test_the_command_names_the_rule_its_line_and_what_it_overrode():
    Path("rules.txt").write_text("# Pictures\n+*.gif\n-*.gif*[>100]\n")
    arguments = ["why", "cdn.test/a.gif", "--seed", SEED, "--rules-file", "rules.txt"]
    lines = warcsieve(*arguments, "--size", 102401).stdout.splitlines()
    assert lines[0].startswith(
        "http://cdn.test/a.gif: refused by rule -*.gif*[>100] at rules.txt:3"
    )
    assert lines[-1].strip() == "overrides +*.gif (rules.txt:2)"
    (answer,) = json_lines(*arguments, "--size", 102400)
    assert (answer["verdict"], answer["stage"], answer["rule"]) == ("accept", None, "+*.gif")
    assert os.listdir() == ["rules.txt"]


def test_the_command_tells_what_happened_and_sends_nothing(site):
    requests = len(site.origin.requests)
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    done = warcsieve("why", site.url("/site/b.zip"), "-a", site.archive, env=environment)
    assert "run 1: refused by rule -*.zip at --rules" in done.stdout
    assert f"linked from {site.url('/site/old/')}" in done.stdout
    assert len(site.origin.requests) == requests
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "re2" in imported
    assert not imported & {"mitmproxy", "aiohttp", "playwright"}


def test_the_command_warns_apart_from_its_json():
    done = warcsieve("why", "other.test/a.html", "--seed", SEED, "--rules", "+*.html", "--json")
    assert "whole web" in done.stderr
    assert done.stdout.startswith("{")


@pytest.mark.parametrize(
    "arguments", [["ftp://h.test/"], [SEED, "--size", "big"], [SEED, "--rules", "*.gif"]]
)
def test_bad_usage_gets_one_line(arguments):
    assert warcsieve("why", *arguments, status=2).stderr.count("\n") == 1
