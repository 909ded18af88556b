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
