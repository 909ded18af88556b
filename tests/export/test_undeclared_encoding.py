"""Pages that name no encoding, from the crawl to search and the copy in Chromium."""

from pathlib import Path
from urllib.parse import quote

from support.commands import warcsieve
from support.crawling import PNG
from support.origin import Reply

TEXT = "Добро пожаловать на нашу страницу. Здесь собраны фотографии и заметки о северных реках."


def cyrillic(text, kind="text/html"):
    return Reply(text.encode("cp1251"), kind)


def test_the_guess_finds_the_files_and_the_words(serve, page):
    images = ["/фото.png", "/фон.png", "/f/да.png"]
    markup = "<link rel=stylesheet href=a.css><img src=фото.png><iframe src=f/></iframe>"
    origin = serve(
        {
            "/": cyrillic(f"{markup}<p>{TEXT}</p><script>document.title = 'Реки'</script>"),
            "/a.css": cyrillic("p { background: url(фон.png) }", "text/css"),
            "/f/": cyrillic("<img src=да.png>"),
            **dict.fromkeys(map(quote, images), PNG),
        }
    )
    warcsieve("mirror", origin.url(), "-o", "out", "--delay", 0)
    assert origin.url() in warcsieve("search", "-a", "out/_archive", "фотографии").stdout

    loaded = []
    page.on("requestfinished", lambda request: loaded.append(request.url))
    (home,) = Path("out").glob("127*/index.html")
    page.goto(home.resolve().as_uri())
    assert (page.title(), page.inner_text("p")) == ("Реки", TEXT)
    assert {home.parent.resolve().as_uri() + quote(image) for image in images} <= set(loaded)
    assert page.escapes == []


def test_a_guess_is_not_written_into_the_copy(serve):
    """The detector takes this for ISO-8859-2, where the signs are letters."""
    text = b"<p>Home \xbb Shop: only \xa35</p>"
    pages = {"/": text + b'<iframe src="f.html"></iframe>', "/f.html": text}
    origin = serve({path: Reply(body, "text/html") for path, body in pages.items()})
    warcsieve("mirror", origin.url(), "-o", "out", "--delay", 0)
    assert {path.read_bytes() for path in Path("out").glob("127*/*.html")} == set(pages.values())
