import pytest

from warcsieve import links
from warcsieve.links.leads import leads_of

SITE = "http://h.test/d/"
JUMP = "<option value=''>go<option value=a.html>a<option value=/b/>b</select>"
CHOICES = (
    "<select name=id><option>1<option value='a b'>x<option disabled>3<option value=''></select>"
)


def leads(markup, charset="utf-8"):
    scan = links.scan(markup.encode(charset), "text/html", charset)
    return leads_of(scan, SITE + "page", links.Resolver())


def short(found):
    return " ".join(url.removeprefix(SITE).removeprefix("http://h.test") for url in found)


@pytest.mark.parametrize(
    ("markup", "pages", "assets"),
    [
        ("""<b onmouseover="this.src='on.gif'">""", "", "on.gif"),
        (
            """<b ONCLICK='location.href = "a.html#x"; window.open("b?c=1","w")'>""",
            "a.html b?c=1",
            "",
        ),
        ("""<b onclick="top.main.location=&quot;a&quot;">""", "a", ""),
        ("""<a href="JavaScript:void(location.replace(%27a.html%27))">""", "a.html", ""),
        ("""<a href="javascript:window.open('pop.html')">""", "pop.html", ""),
        (
            """<b onclick="location='a?id='+id; b.src='c'+d; location=='e'; location.hash='f'">""",
            "",
            "",
        ),
        ("""<b onclick="document.open('text/html'); location='#top'">""", "", ""),
        (f'<select onchange="location=this.value">{JUMP}', "a.html /b/", ""),
        (
            f'<select onchange="window.open(this.options[this.selectedIndex].value)">{JUMP}',
            "a.html /b/",
            "",
        ),
        ("""<select onchange="location='v?p='+this.value+'&x'"><option value=7>""", "v?p=7&x", ""),
        (f'<select onchange="paint(this.value)">{JUMP}', "", ""),
        (f"<form action='v?old#f'>{CHOICES}</form>", "v?id=1 v?id=a+b", ""),
        (
            f"<form><input type=hidden name=k value=é>{CHOICES}<button name=go value=1>Go</form>",
            "page?k=%C3%A9&id=1&go=1 page?k=%C3%A9&id=a+b&go=1",
            "",
        ),
        (
            "<form><select name=a onchange=form.submit()><option>1</select><button name=b>",
            "page?a=1",
            "",
        ),
        (f"<form method=POST>{CHOICES}</form>", "", ""),
        (f"<form>{CHOICES}<input name=q></form>", "", ""),
        (f"<form>{CHOICES}{CHOICES}</form>", "", ""),
        (f"<form></form>{CHOICES}", "", ""),
    ],
)
def test_what_is_found(markup, pages, assets):
    found = leads(markup)
    assert (short(found.pages), short(found.assets)) == (pages, assets)


def test_a_form_is_sent_in_its_pages_encoding():
    assert short(leads("<form><select name=a><option>é</select>", "cp1252").pages) == "page?a=%E9"


@pytest.mark.parametrize(
    "markup",
    [
        """<b onclick="if (confirm('Sure?')) location='x?id=1'; show('y.html')">""",
        """<a href="javascript:confirm('Sure?') && (location='x?id=1')">""",
        """<b data-method=delete onclick="location='x?id=1'">""",
        """<select onchange="if (confirm('?')) location=this.value"><option value=x?id=1>""",
        """<form action=x onsubmit="return confirm('?')"><select name=id><option>1</select>""",
        """<form action=x><select name=id><option>1</select><input type=submit value=Delete>""",
    ],
)
def test_what_acts_is_only_an_action(markup):
    found = leads(markup)
    assert (short(found.actions), found.pages, found.clues) == ("x?id=1", [], [])


def test_literals_are_rewritten_for_their_place():
    page = b"""<a href="javascript:location='a'" onclick="b.src='b.png';pop('c.html')">"""
    scan = links.scan(page, "text/html", None)
    assert links.rewrite(page, scan, ["it's%23"] * len(scan.targets)) == (
        rb"""<a href="javascript:location='it\u0027s%2523'" """
        rb"""onclick="b.src='it\u0027s%23';pop('c.html')">"""
    )
