import gzip
import json

import cbor2
import msgspec
import pytest

from warcsieve import links
from warcsieve.links.documents import DATA
from warcsieve.links.guessing.guesses import ClueSource, GuessMaker

SITE = "http://h.test"
JS = "text/javascript"
PAGE = f"{SITE}/s/p/"


def clues(text, kind=JS):
    return links.scan(text.encode() if isinstance(text, str) else text, kind).clues


def spelt(found):
    return " ".join(
        (f"[{clue.where}]" if clue.where else "")
        + ("*" if clue.kind == "pattern" else ",").join(clue.texts)
        for clue in found
        if clue.kind not in ("words", "pairs")
    )


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            """f("a.json", 'b/c.png?v=2', `d.md?t=${now}`, "e.json?id=" + id)""",
            "a.json,b/c.png?v=2,d.md,e.json",
        ),
        (
            r'''x="{\"u\":\"\\/a\\/b.png\"}"; y='<img src="c.gif">'; z="url(d.svg)"''',
            "/a/b.png,c.gif,d.svg",
        ),
        ("""f("see a.png", "example.com", "a.php", ".json", "a.js.map", a.css?"b":"c")""", ""),
        ("""$.post("a.json"); x.open("DELETE", "b.json")\n// get("c.json")""", ""),
        ("""import "./a.js"; m = {"./b.js": function () {}}; r("node_modules/c.js")""", ""),
        ("""var imageDir = "/i/"; f(imageDir + "a.png")""", "[/i/]a.png"),
        ("""c = {basePath: "../data", files: ["a.csv"]}""", "[../data/]a.csv"),
        (
            """f(`${this.base}part/${id}.idx`); g("a-" + n + ".json"); h(a + ".bs.modal")""",
            "part/*.idx a-*.json",
        ),
        ("""f("".concat(root, "x/").concat(id, ".json"))""", "x/*.json"),
        (
            """n.p="/b/";n.u=e=>"js/"+({1:"about"}[e]||e)+"."+{1:"9f",1e3:"c4"}[e]+".js\"""",
            "[/b/]js/about.9f.js,js/1000.c4.js",
        ),
        (
            """t.u=e=>`js/`+(e===5?`about`:e)+`.`+{5:`a`,7:`b`}[e]+`.js`""",
            "js/about.a.js,js/7.b.js",
        ),
        ("""function u(e){return l.p+"c/"+e+"-"+{"a-b":"1"}[e]+".css"}""", "c/a-b-1.css"),
        ("""u=function(e){return({1:"x"}[e]||e)+"."+{1:"9"}[e]+".js"}""", "x.9.js"),
        ("""u=e=>`js/${e}.${({3:"f"})[e]}.js`""", "js/3.f.js"),
    ],
)
def test_clues_in_scripts(script, expected):
    assert spelt(clues(script)) == expected


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        (
            "<p data-a=a.json data-b='b c' data-c=\"{&quot;u&quot;:&quot;c.png&quot;}\">",
            "text/html",
            "c.png a.json",
        ),
        ("<img data-src=a.png><pre>f('b.png')</pre>", "text/html", ""),
        (
            '<script type=application/json>{"base":"..","w":"w.js"}</script>',
            "text/html",
            "[../]w.js",
        ),
        (
            """<a onclick="popup('v.php?id=1'); swap('a', 'on.gif', 1)">""",
            "text/html",
            "on.gif v.php?id=1",
        ),
        ("<select onchange=jump(this)><option value=a/><option value=red>", "text/html", "a/"),
        (
            '{"a": ["x/my file.pdf", "read a.txt", "1.5", "y.json#/z"]}',
            DATA,
            "x/my file.pdf,y.json",
        ),
        ("a:\n  $ref: 'b.yaml'\n  logo: c.png\n  text: see d.png", DATA, "b.yaml c.png"),
        ("[a](/b.md#c) ![](./d.png 'title')", DATA, "/b.md,./d.png"),
        (gzip.compress(b"SIGN" + cbor2.dumps([1, ["a.bin"]])), DATA, "a.bin"),
        (msgspec.msgpack.encode({"a": "b.bin"}), DATA, "b.bin"),
        (b"\x1f\x8b\x08\x81\x81", DATA, ""),
    ],
)
def test_clues_in_markup_and_data(text, kind, expected):
    assert spelt(clues(text, kind)) == expected


def targets(guesses):
    return sorted(guess.url.removeprefix(SITE) for guess in guesses)


@pytest.mark.parametrize(
    ("url", "script", "expected"),
    [
        (f"{SITE}/s/js/a.js", "'x.json'", "/s/js/x.json /s/p/x.json /s/x.json"),
        (f"{SITE}/s/js/a.js", "'js/b.js'", "/s/js/b.js"),
        (f"{SITE}/s/js/a.js", f"['/x.png', '{SITE}/y.png', '//other.test/z.png']", "/x.png /y.png"),
        ("http://cdn.test/js/a.js", "'x.json'", "/s/p/x.json"),
        ("http://cdn.test/js/a.js", "'js/'+{1:'f'}[e]+'.js'", "http://cdn.test/js/f.js"),
        (f"{SITE}/a.js", "root='http://other.test/';f(root+'x.png')", "/s/p/x.png /x.png"),
    ],
)
def test_what_a_name_may_be_relative_to(url, script, expected):
    maker = GuessMaker(lambda _: False)
    assert targets(maker.guesses(ClueSource(url, PAGE), clues(script))) == expected.split()


def test_a_long_list_waits_for_a_sample():
    maker, names = GuessMaker(lambda _: False), [f"/i/{n}.png" for n in range(100)]
    samples = maker.guesses(ClueSource(f"{SITE}/a.js", PAGE), clues(json.dumps(names)))
    assert len(samples) == 6
    assert targets(maker.found(samples[-1].url)) == sorted(names)


def test_a_wrong_name_on_every_page_is_tried_on_a_few():
    maker, pages = GuessMaker(lambda _: False), [f"{SITE}/{n}/" for n in range(100)]
    made = [maker.guesses(ClueSource(page, page, True), clues("'a.json'")) for page in pages]
    assert sum(map(len, made)) == 3


@pytest.mark.parametrize("script_comes_first", [True, False])
def test_a_manifest_fills_a_scripts_pattern(script_comes_first):
    maker = GuessMaker(lambda url: url.startswith(f"{SITE}/i/part-"))
    script = ClueSource(f"{SITE}/a.js", PAGE), clues("get(`${base}part-${n}.json`)")
    manifest = ClueSource(f"{SITE}/i/m.json", PAGE), clues('{"shards": 3}', DATA)
    order = (script, manifest) if script_comes_first else (manifest, script)
    made = targets(guess for each in order for guess in maker.guesses(*each))
    assert {f"/i/part-{n}.json" for n in range(4)} <= set(made)
