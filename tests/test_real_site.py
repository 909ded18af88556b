"""Mirrors Debian's copy of the Python manual, stops its server, and reads the folder."""

from pathlib import Path

import pytest

from support.commands import warcsieve
from support.origin import folder

MANUAL = Path("/usr/share/doc/python3.11/html")


@pytest.mark.skipif(not MANUAL.is_dir(), reason="needs Debian's python3.11-doc")
@pytest.mark.slow
def test_the_python_manual_works_offline(serve, page):
    origin = serve({"*": folder(MANUAL)})
    rules = f"--rules=-* +{origin.authority}/*"
    warcsieve("mirror", origin.url("/index.html"), "-o", "site", "--delay=0", "--no-check", rules)
    origin.stop()
    copy = Path(f"site/127.0.0.1_{origin.port}").absolute()

    assert {path.name for path in copy.glob("library/*.html")} == {
        path.name for path in MANUAL.glob("library/*.html")
    }
    page.goto(Path("site/index.html").absolute().as_uri())
    page.click("article h3 a")
    page.click("a.biglink:text-is('Library Reference')")
    page.click(".toctree-wrapper a[href='turtle.html']")
    page.wait_for_url((copy / "library/turtle.html").as_uri())
    assert "Lucida Grande" in page.evaluate("getComputedStyle(document.body).fontFamily")
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) > 1
    assert all(widths)
    assert page.escapes == []
