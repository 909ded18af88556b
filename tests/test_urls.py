import pytest

from warcsieve import urls


@pytest.mark.parametrize(
    ("written", "identity"),
    [
        ("HTTP://Example.COM", "http://example.com/"),
        ("https://h.test:443/a/../b#part", "https://h.test/b"),
        ("http://ann:secret@h.test:81/a@b?c@d", "http://h.test:81/a@b?c@d"),
        ("http://bücher.test/café?q=é", "http://xn--bcher-kva.test/caf%C3%A9?q=%C3%A9"),
        ("http://h.test/%7Ea?%2F", "http://h.test/%7Ea?%2F"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
    ],
)
def test_identity_form(written, identity):
    assert urls.normalize(written) == identity


@pytest.mark.parametrize("text", ["", "/a", "ftp://h.test/", "http://", "http://a b/", "\ud800"])
def test_normalize_refuses_what_is_no_web_url(text):
    with pytest.raises(urls.BadUrl):
        urls.normalize(text)


@pytest.mark.parametrize(
    ("reference", "charset", "target"),
    [
        (" ../x\n.html#top ", "utf-8", "http://h.test/x.html"),
        ("", "utf-8", "http://h.test/d/p?q"),
        ("\\\\other.test\\a", "utf-8", "http://other.test/a"),
        ("é?é#é", "utf-8", "http://h.test/d/%C3%A9?%C3%A9"),
        ("é?é#é", "windows-1252", "http://h.test/d/%C3%A9?%E9"),
        ("?é日", "latin1", "http://h.test/d/p?%E9%26%2326085%3B"),
        ("?日本", "shift_jis", "http://h.test/d/p?%93%FA%96{"),
        ("?é", "utf-16le", "http://h.test/d/p?%C3%A9"),
        ("?é", "no-such-charset", "http://h.test/d/p?%C3%A9"),
        ("\udce9", "utf-8", "http://h.test/d/%EF%BF%BD"),
        ("javascript:go()", "utf-8", None),
        ("file:///etc/passwd", "utf-8", None),
        ("http://[", "utf-8", None),
    ],
)
def test_resolve(reference, charset, target):
    assert urls.resolve("http://h.test/d/p?q", reference, charset) == target


@pytest.mark.parametrize(
    ("typed", "url", "credentials"),
    [
        (" h.test/docs ", "http://h.test/docs", None),
        ("localhost:8000", "http://localhost:8000/", None),
        ("h.test:443/a", "https://h.test/a", None),
        ("[::1]:8000/a", "http://[::1]:8000/a", None),
        ("//h.test/a", "http://h.test/a", None),
        ("h.test/go?to=http://x.test", "http://h.test/go?to=http://x.test", None),
        ("ann:p%40ss@h.test", "http://h.test/", ("ann", "p@ss")),
        ("https://ann@h.test", "https://h.test/", ("ann", "")),
    ],
)
def test_seeds_as_people_type_them(typed, url, credentials):
    assert urls.parse_seed(typed) == (url, credentials)


@pytest.mark.parametrize(
    "typed",
    ["", "/docs", "./site", "+*.gif", "ftp://h.test", "mailto:a@h.test", "file:/a", "h.test:x"],
)
def test_bad_seeds(typed):
    with pytest.raises(urls.BadUrl):
        urls.parse_seed(typed)


def test_parts():
    url = "https://[::1]:8443/a/b?c=/d?e"
    assert urls.hostname(url) == urls.hostname("http://[::1]/") == "[::1]"
    assert urls.authority(url) == "[::1]:8443"
    assert urls.origin(url) == "https://[::1]:8443"
    assert urls.origin("http://h/") == "http://h"
    assert (urls.path(url), urls.query(url)) == ("/a/b", "c=/d?e")
    assert (urls.query("http://h/?"), urls.query("http://h/")) == ("", None)
    assert (urls.fragment_of("a#b#c\n "), urls.fragment_of("a")) == ("b#c", None)
