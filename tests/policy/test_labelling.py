import re

import jsonschema
import pytest

from support.policies import policy_of
from warcsieve.errors import UsageError
from warcsieve.policy import Source, parse_label_rule
from warcsieve.settings.schema import job_schema

SOURCE = Source("job.yaml", 3)
URL = "http://h.test:81/old/a.pdf"


@pytest.mark.parametrize(
    ("match", "applies"),
    [
        ({}, True),
        ({"url": "*/old/*"}, True),
        ({"url": ["*.zip", "*.pdf"], "mime": "application/*", "status": "2xx"}, True),
        ({"url": "*.pdf", "mime": "text/*"}, False),
        ({"status": [404, 410]}, False),
        ({"status": 200}, True),
    ],
)
def test_a_rule_labels_when_all_its_conditions_hold(match, applies):
    data = [
        {"match": match, "set": {"old": True}},
        {"match": match, "set": {"n": 1}, "scope": "host"},
    ]
    jsonschema.Draft202012Validator(job_schema()).validate({"labels": data})
    policy = policy_of(labels=tuple(parse_label_rule(rule, SOURCE) for rule in data))
    expected = [("url", URL, "old", "true"), ("host", "h.test:81", "n", "1")]
    assert policy.labels_for(URL, 200, "application/pdf") == expected * applies


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"match": {"url": "*"}}, "the key 'set' is required"),
        ({"set": {"a": 1}, "match": {"urls": "*"}}, "did you mean 'url'?"),
        ({"set": {"a": 1}, "match": {"url": "+*"}}, "without a sign"),
        ({"set": {"a": 1}, "match": {"url": "*[a"}}, "unclosed *["),
        ({"set": {"a": 1}, "match": {"status": "bad"}}, "such as 404 or 5xx"),
        ({"set": {"a": 1}, "scope": "site"}, "expected host or url"),
    ],
)
def test_a_bad_rule_gets_one_clear_line(data, expected):
    with pytest.raises(UsageError, match=rf"^job\.yaml:3: label rule: .*{re.escape(expected)}"):
        parse_label_rule(data, SOURCE)
