import pytest

from support.policies import SEED, job_of, policy_of, refusing_stage
from support.shared import shared_rows
from warcsieve import urls
from warcsieve.errors import UsageError
from warcsieve.policy import Candidate, Policy, matching

KB = 1024
# The recorded row has HTTrack accept this silently. Our language makes it an error.
MIME_WITH_A_SIZE = ["-mime:image/*[>1]"]


def test_every_recorded_verdict():
    wrong = []
    for row in shared_rows("data/scan-verdicts.jsonl"):
        if row["rules"] == MIME_WITH_A_SIZE:
            with pytest.raises(UsageError):
                policy_of(" ".join(row["rules"]))
            continue
        policy = policy_of(" ".join(row["rules"]), seeds=[urls.normalize(row["seed"])])
        url, facts = urls.normalize(row["url"]), (row["size"], row["mime"])
        explained = policy.explain(Candidate(url, written=row["url"]), *facts).verdict
        captured = refusing_stage(policy, url, *facts, written=row["url"])
        expected = (row["verdict"] == "accept", row["stage"], row["stage"])
        if (explained.accepted, explained.stage, captured) != expected:
            wrong.append((row["rules"], row["url"], explained.accepted))
    # HTTrack takes a host's www twin for another site.
    twins = ("http://example.com/dir/a.html", "https://www.example.com/dir/a.html")
    assert wrong == [([], url, True) for url in twins]


@pytest.mark.parametrize(
    ("rules", "url", "size", "mime", "stage"),
    [
        ("", "https://h.test/DIR/a", None, None, None),
        ("", "http://h.test:81/dir/a", None, None, "url"),
        ("+cdn.test", "http://cdn.test/a", None, None, None),
        ("+cdn.test", "http://cdn.test.evil/a", None, None, "url"),
        ("-image*.gif", SEED + "image1.gif?v=2", None, None, "url"),
        ("-*/café*", SEED + "caf%C3%A9", None, None, "url"),
        ("-* +h.test/*.gif*[<100]", SEED + "a.gif", 100 * KB - 1, None, None),
        ("-* +h.test/*.gif*[<100]", SEED + "a.gif", 100 * KB, None, "size"),
        ("+*.gif*[<100]", "http://cdn.test/a.gif", 100 * KB, None, "size"),
        ("+*[<80]", "http://cdn.test/a.gif", 1, None, "url"),
        ("-*[>0.5]", SEED + "a", 513, None, "size"),
        ("-mime:image/* +mime:image/png", SEED + "a", 1, "Image/PNG; x=y", None),
        ("-mime:*/* +mime:text/html", SEED + "a", 1, None, "mime"),
        ("-*", SEED, 1, "text/html", None),
        ("-*[<10] -*", SEED, 1, "text/html", "size"),
        ("-mime:text/*", SEED, 1, "text/html", "mime"),
    ],
)
def test_gates(rules, url, size, mime, stage):
    assert refusing_stage(policy_of(rules), url, size, mime) == stage


@pytest.mark.parametrize(
    ("rules", "limit"),
    [
        ("", None),
        ("-*[<10]", None),
        ("-*[>50]", 50 * KB),
        ("-*.gif*[>50]", None),
        ("-*[>50] +*[>80<90]", 90 * KB - 1),
        ("-*[>50] +*.bin", None),
        ("-* +*.bin*[<100]", 100 * KB - 1),
        ("-*[>2<5]", None),
    ],
)
def test_an_unsized_body_is_cut_once_no_size_could_be_accepted(rules, limit):
    policy, candidate = policy_of(rules), Candidate(SEED + "a.bin")
    assert policy.judge_headers(candidate, 200, None, None).accepted
    assert policy.size_limit(candidate) == limit
    if limit is not None:
        assert policy.judge_size(candidate, limit).accepted
        assert policy.judge_size(candidate, limit + 1).stage == "size"


def test_an_unsized_body_that_no_size_could_save_is_refused_at_the_headers():
    verdict = policy_of("-*[<10] -*[>5]").judge_headers(Candidate(SEED + "a"), 200, None, None)
    assert verdict.stage == "size"


def test_pages_and_files_have_their_own_ceilings():
    policy, candidate = policy_of("-*[>1]", max_file_size=10), Candidate(SEED)
    assert policy.size_limit(candidate, "text/html") == KB
    assert policy.size_limit(candidate, "image/png") == 10
    assert policy.judge_headers(candidate, 200, 11, "image/png").rule == "max_file_size"
    assert policy.judge_headers(candidate, 200, 11, "text/html").accepted
    assert policy_of(max_page_size=10).explain(candidate, 11, "text/html").verdict.stage == "size"


@pytest.mark.parametrize("status", [101, 204, 301, 304, 308])
def test_replies_without_content_pass(status):
    policy = policy_of("-*[<10] -mime:*/*")
    assert policy.judge_headers(Candidate(SEED + "a"), status, 0, "text/html").accepted


def test_embedded_files_are_in_scope_on_any_host():
    image = "http://cdn.test/a.png"
    assert refusing_stage(policy_of(), image, 1, "image/png", embedded=True) is None
    assert refusing_stage(policy_of(), image) == "url"
    assert refusing_stage(policy_of("-*.png"), image, embedded=True) == "url"
    assert refusing_stage(policy_of(requisites=False), image, embedded=True) == "url"


def test_without_seeds_everything_is_in_scope():
    assert refusing_stage(policy_of(seeds=(), crawling=False), "http://any.test/") is None


def test_a_slash_in_the_seeds_query_is_no_directory():
    policy = policy_of(seeds=["http://h.test/a?from=/b/c"])
    assert refusing_stage(policy, "http://h.test/x") is None


def test_the_scope_follows_a_seeds_redirects_and_survives_an_edit():
    seeds = ["http://h.test/dir", "http://other.test/"]
    policy = policy_of(seeds=seeds)
    policy.seed_redirected(seeds[0], "http://www.h.test/dir")
    policy.seed_redirected("http://www.h.test/dir", "http://www.h.test/dir/")
    policy.seed_redirected("http://other.test/no-seed", "http://elsewhere.test/")
    for current in (policy, policy.replacing(job_of("-*.zip", seeds=seeds))):
        inside = ["http://www.h.test/dir/a", "http://other.test/a"]
        outside = ["http://h.test/a", "http://www.h.test/a", "http://elsewhere.test/"]
        assert [url for url in inside + outside if refusing_stage(current, url)] == outside


def test_a_redirect_keeps_the_directory_that_another_seed_shares():
    policy = policy_of(seeds=[SEED + "a", SEED + "b"])
    policy.seed_redirected(SEED + "a", "http://elsewhere.test/")
    assert refusing_stage(policy, SEED + "c") is None


def test_an_explanation_names_the_deciding_rule_and_those_it_overrode():
    policy = policy_of("+*.gif -*.zip\n-*/dir/*\n+*/a.*")
    verdict = policy.explain(Candidate(SEED + "a.gif")).verdict
    assert (verdict.rule, verdict.source) == ("+*/a.*", "rules.txt:3")
    assert [rule.text for rule in verdict.overrode] == ["+*.gif", "-*/dir/*"]


def test_a_verdict_tries_only_the_rules_that_could_match(monkeypatch):
    shapes = ["-h.test/*/part{}x/*", "+*.ext{}x", "-*.host{}x.test/*", "-*?*key{}x=*[0-9]"]
    rules = " ".join(shape.format(number) for number in range(250) for shape in shapes)
    compiled, compile_whole = [], matching.whole_matcher
    monkeypatch.setattr(matching, "whole_matcher", lambda r: compiled.append(r) or compile_whole(r))
    verdict = Policy(job_of(rules), crawling=True).judge_url(Candidate(SEED + "part17x/a.html"))
    assert (verdict.rule, len(compiled)) == ("-h.test/*/part17x/*", 1)
