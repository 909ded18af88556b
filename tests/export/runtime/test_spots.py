import pytest

from warcsieve.export.runtime.scripts import PageScript


@pytest.mark.parametrize(
    "code",
    [
        "f(base, «location»)",
        "new URL(«location»); new URL(«location», base); new URL(path, «location»)",
        "if («location».pathname === x) go(«window.location»)",
        "function f(a, location) {} function g(location)\n{}",
        "const f = (location) => 1, o = {location, m(a, location) {}}",
        "try {} catch (location) {} location = '/a'; (location) = '/b'",
        "f(place.location, 'location')",
    ],
)
def test_only_reads_of_location_are_adapted(code):
    """The guillemets mark what is to be wrapped."""
    plain = code.replace("«", "").replace("»", "")
    wrapped = code.replace("«", "warcsieve.location(").replace("»", ")")
    assert (PageScript(plain).adapted() or plain) == wrapped


@pytest.mark.parametrize(
    "code",
    [
        "«parent.main».location = a; if (x) «top.frames[f(1)]».location.href = b",
        "x ? «opener».location.replace(a) : «document.all('f').contentWindow».location=b",
        "(a || b).location = c; a?.b.location.assign(c); new A().location = c; super.location = c",
        "if (x) (a).location = c; return [a][0].location = c",
    ],
)
def test_the_owner_of_a_location_that_is_assigned_to_is_adapted(code):
    plain = code.replace("«", "").replace("»", "")
    wrapped = code.replace("«", "warcsieve.window(").replace("»", ")")
    assert (PageScript(plain).adapted() or plain) == wrapped


@pytest.mark.parametrize(
    ("code", "adapted"),
    [
        ("top.a.document.location = b", "warcsieve.document(top.a).location = b"),
        ("if (a) location = b", "if (a) warcsieve.window(self).location = b"),
        ("let location; location = b", None),
        ("class A { location = b }", None),
        ("const {location = b} = c", None),
    ],
)
def test_other_assignments_to_location(code, adapted):
    assert PageScript(code).adapted() == adapted
