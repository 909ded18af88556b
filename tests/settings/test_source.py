import dataclasses
from pathlib import Path

import jsonschema
import pytest
import yaml

from warcsieve.errors import UsageError
from warcsieve.policy.job import Credentials, Job
from warcsieve.policy.topics import TOPIC_OF, TOPICS
from warcsieve.settings import JobSource, load_job
from warcsieve.settings.files import presets
from warcsieve.settings.schema import job_schema
from warcsieve.settings.table import SETTINGS


def test_rules_apply_in_the_order_preset_job_file_rules_file_command_line():
    Path("jobs").mkdir()
    Path("jobs/job.yaml").write_text("rules_file: own.txt\nrules: [-job.com]\npreset: no-video")
    Path("jobs/own.txt").write_text("# mine\n-own.com")
    Path("more.txt").write_text("-more.com")

    job = load_job({"rules": "-line.com", "rules_file": "more.txt"}, Path("jobs/job.yaml"))

    sources = list(dict.fromkeys(rule.source.name for rule in job.rules))
    assert sources == ["preset no-video", "jobs/job.yaml", "jobs/own.txt", "more.txt", "--rules"]


def test_the_command_line_beats_the_default_job_file_and_adds_to_its_lists():
    Path("warcsieve.yaml").write_text("depth: 1\ndelay: 2\nno-robots: yes\nseeds: http://a.com/")

    source = JobSource({"depth": "5", "seeds": ("http://b.com/",)})
    job = source.load()

    assert (job.scope.depth, job.crawl.delay, job.scope.robots) == (5, 2, False)
    assert job.seeds == ("http://a.com/", "http://b.com/")
    assert source.files == (Path("warcsieve.yaml"),)
    assert load_job({}).scope.depth is None


def test_an_edit_can_be_tried_without_saving_it():
    Path("rules.txt").write_text("-a.com")
    source = JobSource({"rules_file": "rules.txt"})

    assert [rule.text for rule in source.load({Path("rules.txt"): "-b.com"}).rules] == ["-b.com"]
    assert [rule.text for rule in source.load().rules] == ["-a.com"]


def test_a_seed_list_works_as_people_save_it():
    lines = ["# mine", "", " http://a.com/#top \t", "http://b.com/ # why", '"http://c.com/a,b"']
    Path("seeds.txt").write_bytes("\r\n".join(lines).encode("utf-16"))

    seeds = load_job({"seeds_file": "seeds.txt"}).seeds

    assert seeds == ("http://a.com/", "http://b.com/", "http://c.com/a,b")


@pytest.mark.parametrize("line", ["mailto:me@a.com", "b.com/\tA title", "b.com/ http://c.com/"])
def test_a_bad_seed_names_its_line(line):
    Path("seeds.txt").write_text(f"a.com\n{line}\n")

    with pytest.raises(UsageError, match=r"^seeds\.txt:2: "):
        load_job({"seeds_file": "seeds.txt"})


def test_a_login_in_a_seed_is_for_its_host_alone_and_leaves_the_url():
    job = load_job({"seeds": ["http://ann:pw@a.com/", "http://b.com:81/"], "auth": "bo:p:w"})

    assert job.seeds == ("http://a.com/", "http://b.com:81/")
    assert job.auth == (Credentials("a.com", "ann", "pw"), Credentials("b.com:81", "bo", "p:w"))


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("concurrency", "0", "--concurrency: expected a whole number from 1 to 1024, not '0'"),
        ("delay", "-1", "--delay: expected a duration"),
        ("max_bytes", "0", "--max-bytes: expected more than zero"),
        ("header", "X: a\r\nEvil: b", "--header: expected a header such as"),
        ("user_agent", "a\nb", "--user-agent: expected one line of text"),
        ("format", "mthml", "did you mean 'mhtml'?"),
        ("upstream_proxy", "socks5://a:1", "--upstream-proxy: expected an HTTP proxy"),
        ("rules_file", "absent.txt", "absent.txt: cannot read this file: No such file"),
    ],
)
def test_a_bad_option_is_named(key, value, message):
    with pytest.raises(UsageError) as raised:
        load_job({key: value})

    assert message in str(raised.value)


def test_every_field_of_a_job_has_a_setting():
    folded_into_others = {"preset", "rules_file", "seeds_file"}
    fields = {field.name for field in dataclasses.fields(Job)} - {"bare_seeds", "foreign", "sites"}
    fields = fields - TOPICS.keys() | TOPIC_OF.keys()

    assert fields == set(SETTINGS) - folded_into_others


def test_the_schema_takes_real_jobs_and_refuses_mistakes():
    jsonschema.Draft202012Validator.check_schema(job_schema())
    validator = jsonschema.Draft202012Validator(job_schema())
    budget = {"kind": "budget", "params": {"by": "host", "limit": 5}}
    good = [yaml.safe_load(path.read_text()) for path in presets().values()]
    good += [{"config": {"filters": [budget]}}, {"user-agent": "me", "rules": "-*.zip"}]
    bad = [{"rulez": []}, {"depth": -1}, {"filters": [{"kind": "budgte"}]}, {"robots": 3}]

    assert [job for job in good if not validator.is_valid(job)] == []
    assert [job for job in bad if validator.is_valid(job)] == []
