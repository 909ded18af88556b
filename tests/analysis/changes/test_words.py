import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warcsieve.analysis.changes import words
from warcsieve.analysis.changes.words import abridged, passages

MARKS = {"same": "{}", "removed": "[-{}-]", "added": "[+{}+]"}


def marked(old, new, **options):
    found = passages(old, new, **options)
    return ["".join(MARKS[fate].format(text) for fate, text in each) for each in found]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("a red ship\n", "a blue ship\n", ["a [-red-][+blue+] ship\n"]),
        ("one two\n", "one\ntwo\n", []),
        ("", "all new", ["[+all new+]"]),
        ("今日は晴れです", "今日は雨です", ["今日は[-晴れ-][+雨+]です"]),
        ("first\nlast\n", "first\nmiddle\nlast\n", ["first\n[+middle+]\nlast\n"]),
        ("a ship\nnext", "a ship sails\nnext", ["a ship [+sails+]\nnext"]),
        ("a ship sails\nnext", "a ship\nnext", ["a ship [-sails-]\nnext"]),
    ],
)
def test_changed_words(old, new, expected):
    assert marked(old, new) == expected


def test_changes_far_apart_get_a_passage_each():
    filler = " ".join(f"w{n}" for n in range(100))
    first, second = marked(f"a {filler} b", f"x {filler} y")
    assert first.startswith("[-a-][+x+] w0 w1") and first.endswith(" …")
    assert second.startswith("… w") and second.endswith("w99 [-b-][+y+]")


@given(*[st.text("ab \n<", max_size=50)] * 2)
def test_a_source_diff_holds_both_texts(old, new):
    found = [each for passage in passages(old, new, exact=True) for each in passage]
    for text, other in ((old, "added"), (new, "removed")):
        assert "".join(t for fate, t in found if fate != other) == (text if old != new else "")


def test_edits_are_found_among_words_that_all_repeat():
    old = random.Random(1).choices("0123456789", k=40_000)
    new = ["X" if place % 10_000 == 5 else word for place, word in enumerate(old)]
    found = passages(" ".join(old), " ".join(new))
    assert [text for each in found for fate, text in each if fate == "added"] == ["X"] * 4


def test_past_its_effort_a_stretch_is_replaced_whole(monkeypatch):
    monkeypatch.setattr(words, "_EFFORT", -1)
    assert marked("so a same b end", "so x same y end") == ["so [-a same b-][+x same y+] end"]


def test_a_web_page_gets_only_so_much():
    shown, left_out = abridged(passages("", "word " * 100_000) * 10)
    assert (len(shown), left_out) == (4, 6)
    assert shown[0][0].text.endswith("…")
