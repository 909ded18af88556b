import re
import resource
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.commands import warcsieve
from warcsieve.errors import UsageError
from warcsieve.settings import JobSource, load_job
from warcsieve.settings.job_file import read_assignments

JOB = """\
# Café archive
seeds: [example.com/docs/]

rules:
  - "+*.gif"   \t
  - -*/café/*  # unquoted works here
delay: 1m30s
user-agent: no
"""


def job_from(text, encoding="utf-8"):
    Path("job.yaml").write_bytes(text.encode(encoding))
    return load_job({}, Path("job.yaml"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_job_file_works_as_people_save_it(encoding, line_end):
    job = job_from(JOB.replace("\n", line_end), encoding)

    assert [seed.partition("://")[2] for seed in job.seeds] == ["example.com/docs/"]
    assert [(rule.text, str(rule.source)) for rule in job.rules] == [
        ("+*.gif", "job.yaml:5"),
        ("-*/café/*", "job.yaml:6"),
    ]
    assert (job.crawl.delay, job.requests.user_agent) == (90, "no")


def test_another_encoding_is_named_and_not_guessed():
    with pytest.raises(UsageError, match=r"job\.yaml:1: expected text saved as UTF-8"):
        job_from(JOB, "cp1252")


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("rules: |\n  +a.com/*\n\n  # why\n  -*.zip -*.exe\n", [2, 5, 5]),
        ("rules: >\n  +a.com/*\n  # why\n  -*.zip\n", [2, 4]),
        ("rules:\n  +a.com/*\n  -*.zip\n", [2, 3]),
        ('depth: 1\nrules: "+a.com/*\n  -*.zip"\n', [2, 3]),
        ("rules: [+a.com/*, -*.zip]\n", [1, 1]),
    ],
)
def test_each_rule_in_a_block_knows_its_line(text, lines):
    assert [rule.source.line for rule in job_from(text).rules] == lines


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "rules:\nconfig:\nseeds: []\n"])
def test_an_empty_job_is_the_default_job(text):
    job = job_from(text)

    assert (job.rules, job.seeds, job.crawl.concurrency) == ((), (), 4)


def test_filters_may_stand_below_config_and_share_params():
    job = job_from(
        "filters:\n- {kind: budget, params: &p {by: host, limit: 5}}\n"
        "config:\n  filters:\n  - {kind: budget, params: {<<: *p, limit: 7}}\n"
    )

    assert [(spec.kind, spec.source.line) for spec in job.filters] == [("budget", 2), ("budget", 5)]


def test_config_filters_may_be_one_key():
    assert job_from("config.filters: [{kind: interleave}]").filters[0].kind == "interleave"


@pytest.mark.parametrize("start", ["seeds:", "seeds: |", "seeds: >"])
def test_seeds_may_be_a_block_with_one_on_each_line(start):
    job = job_from(f"{start}\n  http://a.com/\n\n  b.com/my file\n")

    assert job.seeds == ("http://a.com/", "http://b.com/my%20file")


def test_headers_may_be_a_mapping():
    job = job_from("header: {X-Debug: true, X-Id: 010, X-Empty: }")

    assert job.requests.header == (("X-Debug", "true"), ("X-Id", "010"), ("X-Empty", ""))


PATTERNS = "filters:\n- kind: url_patterns\n  params:\n    allow:\n    - hostname: a\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rulez: []", "1: unknown key 'rulez'; did you mean 'rules'?"),
        ("depth: 1\ndepth: 2", "2: 'depth' is already set on line 1"),
        ("depth: deep", "1: depth: expected a whole number of 0 or more, not 'deep'"),
        ("\nrobots: maybe", "2: robots: expected true or false"),
        ("preset: no-vidoe", "1: preset: unknown preset 'no-vidoe'; did you mean 'no-video'?"),
        ("rules:\n  - *.gif", "2: YAML reads *.gif as an alias; put it in quotes, and give a scan"),
        ("rules: [*.gif]", "1: YAML reads *.gif as an alias; put it in quotes, and give a scan"),
        ("rules:\n  - +a.com/*\n  -*.gif\ndepth: 1", "3: a rule in a list needs a dash, a space"),
        ("rules: [-*.gif*[>9]]", "1: YAML misreads the brackets in -*.gif*[>9]; put it in quotes"),
        ("rules:\n  - - a.com/*", '2: rules: YAML reads "- a.com/*" as a list; write the rule as'),
        ("rules:\n  - -mime: video/*", '2: rules: YAML reads this rule as a key; write it as "-mi'),
        ("rules:\n\t- +a.com/*", "2: YAML does not allow tabs for indenting"),
        ("rules:\n  - !foo", "2: YAML reads a leading ! as a tag"),
        ('user_agent: "a\\.b"', "1: a backslash is an escape inside double quotes"),
        ("-*.gif -*.zip", "1: expected keys such as 'rules:'"),
        ("depth: 1\n\x07", "2: expected text, not a control character"),
        (PATTERNS + "    - hostnme: b", "6: url_patterns filter: allow: unknown key 'hostnme'"),
        (PATTERNS + "    default_allow: 2", "6: url_patterns filter: default_allow: expected true"),
        (
            PATTERNS + "    - hostname: *.b",
            "6: YAML reads *.b as an alias; put it in quotes: '*.b'",
        ),
        ("labels:\n- set: {a: b}\n  match:\n    status: 4", "4: label rule: match: status: "),
        ("depth:3\ndelay: 1", "1: YAML needs a space after the colon of depth:"),
        ("```yaml\ndepth: 1\n```", "1: this is the fence of a Markdown block"),
        ("seeds: |\n  a.com\n  ftp://b.com/", "3: seeds: 'ftp://b.com/' is not an http"),
        ("seeds: http://a.com/, http://b.com/", "1: seeds: expected one URL and nothing after it"),
        ("assume: 3", "1: assume: expected definitions such as"),
        ("seeds: [ftp://a.com/]", "1: seeds: "),
        ("rules: " + "[" * 500, "1: not valid YAML: nested deeper than the limit of 32"),
        ("rules: &a [*a]", "1: with its aliases, this is past the limit"),
        ("config: &a {config: *a}", "1: "),
    ],
)
def test_a_mistake_gets_one_line_with_its_place(text, message):
    with pytest.raises(UsageError) as raised:
        job_from(text)

    assert str(raised.value).startswith(f"job.yaml:{message}")
    assert "\n" not in str(raised.value)


def test_an_alias_bomb_is_refused_under_a_cap_on_memory_and_time():
    levels = [f"&n{n + 1} [{', '.join([f'*n{n}'] * 9)}]" for n in range(20)]
    Path("bomb.yaml").write_text(f"filters: [[&n0 [x], {', '.join(levels)}]]")

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    done = warcsieve("why", "a.com", "-c", "bomb.yaml", status=2, preexec_fn=cap)

    assert "past the limit of 500,000 values" in done.stderr


def test_too_many_aliases_are_refused():
    with pytest.raises(UsageError, match="limit of 1,000 aliases"):
        job_from(f"rules: [&a -x.com, {'*a, ' * 1001}]")


PIECES = "rules|filters|seeds|config|kind|params|: |- |\n|  |*|&a |*a|[|]|{|}|'|\"|!|#|1|+|<<|?|>|,"


@given(st.lists(st.sampled_from([*PIECES.split("|"), "|"]), max_size=25).map("".join))
def test_any_text_is_a_job_or_a_usage_error_that_names_the_file(text):
    try:
        assert JobSource({}, Path("j.yaml")).load({Path("j.yaml"): text}).crawl.concurrency == 4
    except UsageError as error:
        assert str(error).startswith("j.yaml:")


WHOLE = """\
seeds: [https://h.test/a/, 'https://h.test/b/']  # don't
title: "A [title"
rules:
  - "-*.zip"  # too large
  - '-*.gif*[>100]'
  - "-mime:video/*"
sitemap: [
  "https://h.test/s.xml",
  "https://h.test/t.xml"]
delay: 500ms
filters:
  - kind: budget
    params: {by: host, limit: 1000}
  - kind: max_depth
    params:
      max_depth: 3
preset: ["no-video", "no-trackers"]
"""


def omissions():
    for found in re.finditer(r"""(?<=[^\s\[])["'](?!t)|[\]}](?=  #|\n)|^[ \w-]+:""", WHOLE, re.M):
        line, sign = WHOLE.count("\n", 0, found.end()) + 1, found[0][-1]
        cause = {":": "a colon is missing after", "]": "add ]", "}": "add }"}.get(sign)
        text = WHOLE[: found.end() - 1] + WHOLE[found.end() :]
        opened = 7 if (line, sign) == (9, "]") else line
        yield pytest.param(text, opened, cause or "a closing quote", id=f"{line} {sign}")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        *omissions(),
        ('rules\n  - "-*.zip"\n', 1, "a colon is missing after rules"),
        ('rules:\n  - "-a\n  - "-b"\ndelay: 1\nseeds: [a\n', 2, "a closing quote"),
        ("filters: [{kind: budget]\ndelay: 1", 1, "add }"),
    ],
)
def test_what_is_left_out_is_named_at_its_line(text, line, cause):
    with pytest.raises(UsageError) as raised:
        read_assignments(text, "job.yaml", Path())

    assert str(raised.value).startswith(f"job.yaml:{line}: ")
    assert cause in str(raised.value)
