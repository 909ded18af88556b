import pytest

from warcsieve import links


@pytest.mark.parametrize(
    ("sheet", "expected"),
    [
        (
            "@import 'a';@IMPORT\"b\" screen;@import url(c);@import/**/url( 'd' )",
            "style:a style:b style:c style:d",
        ),
        ("\ufeff@import 'a' layer(x) supports(background:url(b))", "style:a"),
        ("@\\69mport 'a'", "style:a"),
        ("@namespace s url(a);@supports (b:url(b)){c{d:url(c)}}", "image:c"),
        ("a{b:url( a ),URL('b'),u\\72l(c)}", "image:a image:b image:c"),
        ("a{b:url(t\\69 le\\ \\(1\\).png)}", "image:tile (1).png"),
        ("a{b:url('a\\\nb')}", "image:ab"),
        ("a{b:url(a b);c:url(d'e);f:url(g)}", "image:g"),
        ("a{b:url(a;b/*c*/)}", "image:a;b/*c*/"),
        ("/* url(a) */a{content:'url(b)';c:myurl(d);e:url(#f);g:url()}", ""),
        ("a{b:'open\n;c:url(a)}", "image:a"),
        ("a{b:url(\"data:image/svg+xml,<a b='url(c)'/>\")}", ""),
        ("a{b:image-set('a' 1x type('image/png'),url(b) 2x)}", "image:a image:b"),
        ("a{b:-webkit-image-set('a' 1x)}", "image:a"),
        ("@font-face{font-family:'x';src:local('y'),url(a?#iefix) format('z')}", "font:a?"),
        ("a{-webkit-mask-image:url(a);filter:url(b#c);--icon:url(d)}", "mask:a mask:b variable:d"),
        ("@media print{a{&:hover{cursor:url(a),auto}}}", "image:a"),
        ("a{b:url(a", "image:a"),
    ],
)
def test_links_found(sheet, expected):
    targets = links.scan(sheet.encode(), "text/css", None).targets
    assert " ".join(f"{target.role}:{target.text}" for target in targets) == expected
