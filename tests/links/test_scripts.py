import random

import pytest

from warcsieve import links
from warcsieve.links.js_lexer import string_value, tokens


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            "import './a';import b from\"/b\";import*as c from'../c'",
            "module:./a module:/b module:../c",
        ),
        ("import{a as b,'c d' as e}from'./a' with {type:'json'}", "module:./a"),
        (
            "import from from './a';export*from'./b';export{c}from'd'",
            "module:./a module:./b bare:d",
        ),
        (
            "import/**/(/**/'./a');import(`./b`,{});await import('./\\x63')",
            "module:./a module:./b module:./c",
        ),
        ("import('./a'+b);import(`./${c}`);x.import('./d');Array.from('./e')", ""),
        ("// import './a'\n/* import './b' */'import \"./c\"';`import './d'`;/import './e'/", ""),
        ("`${await import('./a')}`", "module:./a"),
        ("x=/['`]/;y=a/b;import('./a');z=c/d", "module:./a"),
        ("export const a=1;from\n'./a'", ""),
        ("new URL('a.png',import.meta.url);new URL('b',location)", "asset:a.png"),
        ("new URL('./',import.meta.url)", "reference:./"),
        ("new Worker('/a.js');new Worker('depends-on-the-page.js')", "script:/a.js"),
        ("import 'node:fs';import 'https://h/a'", "module:https://h/a"),
    ],
)
def test_links_found(script, expected):
    targets = links.scan(script.encode(), "application/javascript", None).targets
    assert " ".join(f"{target.role}:{target.text}" for target in targets) == expected


@pytest.mark.parametrize(
    ("source", "regexes"),
    [
        ("a = b / c / d", []),
        ("f(a) / 2 / b[0] / c++ / 1", []),
        ("x = {} / 2 / a.return / 3", []),
        ("if (f(a)) /b/g.test(c)", ["/b/g"]),
        ("function f() {} /a/", ["/a/"]),
        ("return /[/]\\//, /=/", ["/[/]\\//", "/=/"]),
        ("`${/}/}` / 2 / 3", ["/}/"]),
    ],
)
def test_division_or_regex(source, regexes):
    assert [t.text.decode() for t in tokens(source.encode()) if t.kind == "regex"] == regexes


def test_string_value():
    (token,) = tokens(rb"'\u{1F600}\ud83d\ude00\x41\n\'\q'")
    assert string_value(token) == "😀😀A\n'q"


def expression(generator, depth):
    """The kinds and texts of a random, valid expression's tokens."""

    def inner():
        return expression(generator, depth + 1)

    def punct(*texts):
        return [("punct", text) for text in texts]

    atoms = [
        *(("name", "é$_"), ("number", "1.5e-3"), ("number", "0xF"), ("string", "'/*\\'`'")),
        *(("string", '"//}"'), ("regex", "/[/'`]\\//g"), ("template", "`\\${'//`")),
    ]
    match generator.randrange(6 if depth < 4 else 1):
        case 0:
            return [generator.choice(atoms)]
        case 1:
            return inner() + punct(generator.choice(["/", "+", "===", ">>>", "??"])) + inner()
        case 2:
            return punct("(") + inner() + punct(")")
        case 3:
            return punct("[") + inner() + punct("]")
        case 4:
            return [*punct("(", "{"), ("name", "k"), *punct(":"), *inner(), *punct("}", ")")]
    return [("template", "`a${"), *inner(), ("template", "}'${"), *inner(), ("template", "}`")]


def test_random_expressions_are_tokenised_as_built():
    generator = random.Random(1)
    for _ in range(1000):
        built = expression(generator, 0)
        gaps = [" ", "\n", " /* ' */ ", " // `\n", "\u00a0"]
        source = "".join(text + generator.choice(gaps) for _, text in built)
        assert [(t.kind, t.text.decode()) for t in tokens(source.encode())] == built, source


def test_data_between_commas_is_passed_over_and_code_inside_it_is_not():
    data = """ "a,]": [1, -2.5, [true, null]], b: {'c': {}},"""
    source = f"f({{first: 1,{data * 50} deep: [0, [1, [import('./a.js')]]],{data} last: /,1,/}})"

    texts = b" ".join(token.text for token in tokens(source.encode()))

    assert texts == (
        b"f ( { first : 1 , deep : [ 0 , [ 1 , [ import ( './a.js' ) ] ] ] , last : /,1,/ } )"
    )


def test_an_import_of_many_names_is_read_to_its_end():
    names = ", ".join(f"name{number}" for number in range(2000))
    scan = links.scan(f"import {{{names}}} from './a.js'".encode(), "text/javascript", None)
    assert [target.text for target in scan.targets] == ["./a.js"]
