import json

import pytest

from warcsieve.export.runtime.needs import Needs, needs_of

WORDS = json.dumps({f"import ({number}) pushState fetch": [number] for number in range(5000)})
INDEX = f'Search.setIndex({{"docs": [], "terms": {WORDS}, "last": 1}});'


@pytest.mark.parametrize(
    ("code", "needs"),
    [
        ("", Needs.NOTHING),
        ("fetch('a')", Needs.RUNTIME | Needs.TEXT),
        ("document.cookie = 'a=1'", Needs.RUNTIME),
        ("parent.main.location = next", Needs.RUNTIME | Needs.ADDRESS),
        ("await import('./a.js')", Needs.RUNTIME | Needs.CODE),
        ("new Image().onload = f", Needs.RUNTIME),
    ],
)
def test_the_words_of_a_search_index_are_not_taken_for_code(code, needs):
    assert needs_of((INDEX + code).encode()) == needs
