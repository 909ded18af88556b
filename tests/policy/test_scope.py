"""What a seed means, once it is known where it leads."""

from itertools import pairwise

import pytest

from warcsieve.policy.scope import Scope


def scope_of(route):
    hops = [f"http://{hop}" for hop in route.split()]
    scope = Scope(hops[:1])
    for old, new in pairwise(hops):
        scope.redirect(old, new)
    return scope


@pytest.mark.parametrize(
    ("route", "inside", "outside"),
    [
        ("a.test/ a.test/en/home/", "a.test/de/x www.a.test/x", "b.a.test/ a.test:81/"),
        ("www.a.test/d/", "a.test/d/x", "a.test/x www.www.a.test/d/"),
        ("a.test/docs a.test/docs/", "a.test/docs/x", "a.test/x a.test/docs2/"),
        ("a.test/v1.2 www.a.test/v1.2 www.a.test/v1.2/en/", "a.test/v1.2/de/", "a.test/x"),
        ("a.test/docs/ a.test/docs/3/", "a.test/docs/2/", "a.test/x"),
        ("a.test/docs/ a.test/manual/", "a.test/docs/x a.test/manual/x", "a.test/x"),
        ("a.test/index.php a.test/wiki/Main", "a.test/images/x", ""),
        ("a.test/ b.test/ b.test/en/home/", "a.test/x b.test/de/", ""),
        ("a.test/ forge.test/me/site/", "a.test/x forge.test/me/site/x", "forge.test/you/"),
        ("short.test/x7 b.test/d/", "b.test/d/x", "short.test/y8 b.test/x"),
        ("a.test/d/ sso.test/login a.test/d/start", "a.test/d/x", "sso.test/x a.test/x"),
        ("a.test/d/ a.test/consent a.test/d/", "a.test/d/x", "a.test/x"),
    ],
)
def test_where_a_seed_leads(route, inside, outside):
    scope = scope_of(route)
    tried = [*inside.split(), *outside.split()]
    assert [place for place in tried if f"https://{place}" in scope] == inside.split()


def test_the_home_of_a_site_is_where_its_seeds_end_up():
    scope = scope_of("a.test/ www.a.test/")
    assert scope.at_home("https://a.test/x?y") == "http://www.a.test/x?y"
    assert scope.at_home("https://www.a.test/x") is scope.at_home("http://b.test/") is None
    assert Scope(["http://a.test/", "http://www.a.test/"]).at_home("http://a.test/") is None
