import pytest

from warcsieve.links.fingerprint import Sign, fingerprint, is_login_url

PROSE = "<p>" + "The tide comes in and the tide goes out. " * 40


def of(html):
    return fingerprint(html.encode(), "utf-8")


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("<p>Hi<script>n=1</script>", "<b class=x>Hi</b>\n<!-- 2 -->", (True, True, True)),
        ("Sorry: /a?b=1 at 12:30", "Sorry: /c at 12:31", (False, True, True)),
        ("Ray ID: 8f3a2b1c9d", "Ray ID: 77e0aa4b12", (False, True, True)),
        ("すみません/a.htmlは", "すみません/b.pdfは", (False, True, True)),
        ("Page 1", "Page 2", (False, False, True)),
        ("Code xKqPzLmw", "Code RtyBnaQe", (False, False, True)),
        ("<img src=cat.png>", "<img src=dog.png>", (False, False, False)),
        ("<title>Cats</title>", "<title>Dogs</title>", (False, False, False)),
    ],
)
def test_three_senses_of_the_same(one, other, alike):
    assert tuple(map(str.__eq__, of(one)[:3], of(other)[:3])) == alike


def test_the_share_of_a_long_page_that_another_has():
    words = [f"{a}{b}{c}" for a in "abcdefghij" for b in "abcdefghij" for c in "abcdefghij"]
    whole, part = of(" ".join(words)), of(" ".join(words[:300]))
    assert whole.share_of(part) == 1
    assert 0.2 < part.share_of(whole) < 0.4


FORM = Sign.PASSWORD_FIELD | Sign.OFFERS_LOGIN


@pytest.mark.parametrize(
    ("html", "signs"),
    [
        ('<a href="/index.php?title=Special:UserLogout&amp;x=1">Bye</a>', Sign.SIGNED_IN),
        ("<button> Déconnexion </button>", Sign.SIGNED_IN),
        ("<form action=/logout/></form><input type=password>", Sign.SIGNED_IN),
        ('<a href="/docs/logout-flow">How to log out</a>', Sign(0)),
        ('<a href="/x">Sign in</a>', Sign.OFFERS_LOGIN),
        (f"<title>Log in</title><input name=p type='password'>{PROSE}", FORM | Sign.LOGIN_PAGE),
        (f"<h1>Tides</h1><input type=password>{PROSE}", FORM),
        ("<title>Just a moment...</title>", Sign.NOTICE),
        ("The domain example.com is for sale", Sign.NOTICE),
        ('<script>location.href="/lander"</script>', Sign.NOTICE),
        ("<h1>Bicycle maintenance</h1>", Sign(0)),
        (f"We will be down for maintenance on Sunday. {PROSE}", Sign(0)),
        ('<div id="app"></div><script type=module src=a.js></script>', Sign.SHELL),
        ("Palaamme pian<script src=a.js></script>", Sign(0)),
    ],
)
def test_signs(html, signs):
    assert of(html).signs == signs


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("/accounts/login/?next=/", True),
        ("/wp-login.php", True),
        ("/users/sign_in", True),
        ("/index.php?title=Special:UserLogin&returnto=X", True),
        ("/authorize?client_id=1&response_type=code", True),
        ("/blog/login-tips", False),
        ("/catalogin", False),
    ],
)
def test_login_urls(target, expected):
    assert is_login_url(f"https://h.test{target}") == expected
