"""One capture rewritten with no plan of its site, as the dashboard shows it."""

from support.archives import store
from warcsieve.archive import Archive, ArchiveWriter
from warcsieve.export.alone import rewritten_alone

PAGE = """<head><base href="/docs/"><meta http-equiv="Content-Security-Policy" content="img-src x">
<link rel="pre&#99;onnect" href="//hint.test">
<iframe srcdoc="<link rel=dns-prefetch href=//hint.test>"></iframe>
<link rel="stylesheet" href="a.css" integrity="sha256-x"><a href="//other.test/b#c">b</a>"""


def test_links_are_given_and_what_would_refuse_them_goes():
    with ArchiveWriter.open("archive", "import") as writer:
        store(writer, "http://h.test/", PAGE)
        store(writer, "http://h.test/docs/a.css", "@import '/b.css';", headers={})
        store(writer, "http://h.test/c", b"\x89PNG\r\n\x1a\n", headers={})
    with Archive.open("archive") as archive:
        page, sheet, image = (
            rewritten_alone(archive, each, archive.latest, lambda url: f"/at/{url}", "<!--ours-->")
            for each in archive.captures()
        )

    assert page.body.decode().startswith('<head><!--ours--><base href="/at/http://h.test/docs/"/>')
    assert b'href="/at/http://h.test/docs/a.css"' in page.body
    assert b'href="/at/http://other.test/b#c"' in page.body
    assert b"integrity" not in page.body
    assert b"hint.test" not in page.body
    assert b"Policy" not in page.body
    assert sheet == ("text/css", b"@import '/at/http://h.test/b.css';")
    assert image is None
