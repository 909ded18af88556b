import pytest

from warcsieve.media import Assumptions, real_type


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (b'[{"id": 1}]', "application/json"),
        (b"// settings\nvar base = '/';", "text/javascript"),
        (b"document.write('<img src=a.gif>')", "text/javascript"),
        (b"/*! lib */!function(a){}", "text/javascript"),
        (b'callback({"a": 1})', "text/javascript"),
        (b"body, p > a { color: red }", "text/css"),
        (b"@import url(a.css);", "text/css"),
        (b"<script>var a = 1</script>", "text/html"),
        (b"Warning: mysql_connect(): refused<br><html>", "text/html"),
        (b"let us pray; <b>amen</b>", "text/html"),
        (b"[edit] {{title}}", "text/html"),
    ],
)
def test_code_that_a_server_script_calls_html(body, kind):
    assert real_type("http://h.test/a.php", "text/html", body, Assumptions()) == kind
    assert real_type("http://h.test/a.html", "text/html", body, Assumptions()) == "text/html"
    assert real_type("http://h.test/a.php", None, body, Assumptions()) == kind


@pytest.mark.parametrize(
    ("name", "kind"), [("theme", "text/css"), ("a.php", "text/css"), ("a.txt", "text/plain")]
)
def test_a_style_sheet_sent_as_plain_text(name, kind):
    body = b"p { color: red }"
    assert real_type(f"http://h.test/{name}", "text/plain", body, Assumptions()) == kind
