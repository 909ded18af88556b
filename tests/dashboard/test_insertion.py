"""A rule is added in the file's own style, and all else stays as it was."""

from pathlib import Path

import pytest

from warcsieve.dashboard.insertion import add_to_job_file, add_to_rules_file
from warcsieve.settings import JobSource

# «…» marks what is added, and ⟦…⟧ what goes.
LAYOUTS = {
    "empty": '«rules:\n  - "-new/*"\n»',
    "only comments": '# a\n«rules:\n  - "-new/*"\n»',
    "only a document start": '---\n«rules:\n  - "-new/*"\n»',
    "no rules": 'depth: 1  # a«\nrules:\n  - "-new/*"\n»',
    "no rules, document end": '---\ndepth: 1\n«rules:\n  - "-new/*"\n»...\n',
    "no rules, indented": '  depth: 1\n«  rules:\n    - "-new/*"\n»',
    "block list": 'rules:\n    - "-a/*"  # a\n«    - "-new/*"\n»\n# b\ndepth: 1\n',
    "block list at the margin": 'rules:\n- -a/*«\n- "-new/*"\n»',
    "block list with an anchor": 'rules: &mine\n  - "-a/*"\n«  - "-new/*"\n»',
    "block list of text": 'rules:\n  - |\n    -a/*\n«  - "-new/*"\n»\ndepth: 1\n',
    "flow list": 'rules: ["-a/*"«, "-new/*"»]  # a\n',
    "flow list, last comma": 'rules: ["-a/*"«, "-new/*"»,]\n',
    "flow list, wide letters": 'rules: ["-*/é😀/*"«, "-new/*"»]\n',
    "empty flow list": 'rules: [«"-new/*"»]  # a\n',
    "flow list in lines": 'rules: [\n  "-a/*"«,»  # a\n«  "-new/*"\n»]\n',
    "flow list in lines, last comma": 'rules: [\n  "-a/*",  # a\n«  "-new/*",\n»]\n',
    "text block": "rules: |  # a\n   -a/*  # b\n«   -new/*\n»\ndepth: 1\n",
    "text block at the end": "rules: |-\n  -a/*«\n  -new/*\n»",
    "text block, then a comment": "rules: |\n  -a/*\n«  -new/*\n»# a\n",
    "empty text block": "rules: |\n«  -new/*\n»depth: 1\n",
    "folded block": "rules: >\n  -a/*\n  -b/*\n«  -new/*\n»",
    "one line of text": 'rules: «[»"-a/* -b/*"«, "-new/*"]»  # a\n',
    "plain text": 'rules: «["»-a/* -b/*«", "-new/*"]»\n',
    "no value": 'rules:  # a\n  # - "-a/*"\n«  - "-new/*"\n»depth: 1\n',
    "null": 'rules:⟦ null⟧  # a\n«  - "-new/*"\n»',
    "JSON": '{"depth": 1«, "rules": ["-new/*"]»}',
    "JSON in lines": '{\n  "rules": ["-a/*"«, "-new/*"»],\n  "depth": 1\n}\n',
    "under config": 'config:\n  rules:\n    - "-a/*"\n«    - "-new/*"\n»',
}


def without(text, opening, closing):
    head, *parts = text.split(opening)
    kept = head + "".join(part.partition(closing)[2] for part in parts)
    return kept.translate(dict.fromkeys(map(ord, "«»⟦⟧")))


def rules_of(text):
    path = Path("job.yaml")
    return [rule.text for rule in JobSource({}, path).load({path: text}).rules]


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_rule_is_added_to_a_job_file(name):
    before, after = without(LAYOUTS[name], "«", "»"), without(LAYOUTS[name], "⟦", "⟧")

    assert add_to_job_file(before, "job.yaml", "-new/*") == after
    assert rules_of(after) == [*rules_of(before), "-new/*"]


@pytest.mark.parametrize("rule", [r"-h/a*(\*)/*", "-h/it's\\/*", '-h/"a"/*', "-h/a,b]:/*"])
@pytest.mark.parametrize("text", ["", "rules: []", "rules: |\n  -a/*"])
def test_any_rule_survives_the_quoting(text, rule):
    assert rules_of(add_to_job_file(text, "job.yaml", rule))[-1] == rule


@pytest.mark.parametrize(("text", "start"), [("", ""), ("# a", "# a\n"), ("-a/*\n", "-a/*\n")])
def test_a_rule_gets_its_own_line_in_a_rules_file(text, start):
    assert add_to_rules_file(text, "-new/*") == f"{start}-new/*\n"
