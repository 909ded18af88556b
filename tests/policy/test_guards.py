import pytest

from support.policies import policy_of, refusing_stage

SITE = "http://h.test"


def stage_of(path, rules="", **settings):
    return refusing_stage(policy_of(rules, seeds=[SITE + "/"], **settings), SITE + path)


@pytest.mark.parametrize(
    "path",
    [
        "/logout",
        "/logout.html",
        "/Account/LogOff",
        "/users/sign_out",
        "/accounts/logout/?next=/",
        "/logout.do;jsessionid=1",
        "/user/logout/confirm",
        "/blog/logout.php",
        "/wp-login.php?action=logout&_wpnonce=1",
        "/ucp.php?mode=logout",
        "/index.php?route=account/logout",
        "/?logout",
        "/?logout=1",
        "/wiki/Special:UserLogout",
        "/w/index.php?title=Special%3AUserLogout",
    ],
)
def test_logout_links_are_not_followed(path):
    assert stage_of(path) == "logout"
    assert stage_of(path, follow_logout=True) is None
    assert stage_of(path, crawling=False) is None


@pytest.mark.parametrize(
    "path",
    [
        "/how-to-logout.html",
        "/docs/api/logout.html",
        "/tags/logout/",
        "/img/logout.png",
        "/assets/logout/main.js",
        "/catalog-outlet",
        "/blog/design-off-sites",
        "/search?q=logout",
        "/login?next=/logout",
        "/?logout=false",
        "/0/0/0/0/0/0.png",
        "/a/b/a/b/a/b/",
        "/?size[]=&size[]=&size[]=&size[]=&size[]=&size[]=",
    ],
)
def test_look_alikes_are_followed(path):
    assert stage_of(path) is None


@pytest.mark.parametrize(
    "path", ["/Abmelden", "/compte/d%C3%A9connexion", "/?do=uitloggen", "/cerrar-sesion.php"]
)
def test_other_languages_count_where_there_is_a_login_to_lose(path):
    login = {"header": (("Cookie", "sid=1"),)}
    assert (stage_of(path), stage_of(path, **login)) == (None, "logout")
    assert stage_of(path, f"+h.test{path}", **login) is None
    assert stage_of("/auto-abmelden", **login) is stage_of("/corsair", **login) is None


def test_only_a_rule_that_names_the_logout_link_admits_it():
    assert stage_of("/logout", "+h.test/*") == "logout"
    assert stage_of("/logout", "+h.test/logout*") is None


@pytest.mark.parametrize(
    "path",
    ["/a" * 5, "/a/b" * 5, "/1" * 9, "/" * 6, "/?" + "p=1&" * 5, "/" + "x" * 5000],
    ids=lambda path: path[:20],
)
def test_endless_sites_are_cut_off(path):
    assert stage_of(path, "+h.test/*") == "trap"
    assert stage_of(path, crawling=False) is None


def test_a_seed_skips_the_guards():
    assert refusing_stage(policy_of(), SITE + "/a/a/a/a/a/logout", seed=True) is None
