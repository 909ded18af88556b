"""What the crawl finds in handlers, menus and playlists also works in the copy."""

from pathlib import Path

import pytest

from support.commands import warcsieve
from support.crawling import PNG
from support.origin import Origin, Reply

HLS = "application/vnd.apple.mpegurl"
CHOICES = "<select name=id {}><option>1<option>2</select>"
PAGES = {
    "jump": "<select onchange='location=this.value'><option value=''><option value=/v?id=2>2",
    "joined": "<select onchange=\"location='/v?id='+this.value\"><option><option value=2>2",
    "button": f"<form action=/v>{CHOICES.format('')}<button>Go</button></form>",
    "submit": f"<form action=/v>{CHOICES.format('onchange=this.form.submit()')}</form>",
    "own": f"<form>{CHOICES.format('')}<button>Go</button></form>",
    "handler": "<button onclick=\"location.href='/v?id=2'\">Go</button>",
    "function": "<script>function goTo(u) {location = u}</script>"
    "<button onclick=\"goTo('/v?id=2')\">Go</button>",
}


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("menus")
    routes = {
        "/": "".join(f"<a href={name}>a</a>" for name in PAGES) + "<video src=all.m3u8></video>"
        "<img src=a.png onclick=\"this.src='/pictures/on.png'\">",
        **{f"/{name}": markup for name, markup in PAGES.items()},
        **{f"/{path}?id={n}": f"<h1>Choice {n}" for path in ("v", "own") for n in (1, 2)},
        "/a.png": PNG,
        "/pictures/on.png": PNG,
        "/all.m3u8": Reply(
            "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nlow.m3u8\n"
            "#EXT-X-STREAM-INF:BANDWIDTH=2\n/v/high.m3u8?t=1\n",
            HLS,
        ),
        "/v/high.m3u8": Reply("#EXTM3U\n#EXT-X-VERSION:3\n#EXTINF:1,\n/v/0.ts?t=1\n", HLS),
        "/v/0.ts": Reply(b"G segment", "video/mp2t"),
    }
    with Origin(routes) as origin:
        warcsieve("mirror", origin.url(), "-o", "out", "--delay", "0", "--no-check", cwd=folder)
    return next(Path(folder, "out").glob("127.*"))


@pytest.mark.parametrize("name", PAGES)
def test_a_choice_opens_its_local_page(copy, page, name):
    page.goto((copy / f"{name}.html").as_uri())
    if "<select" in PAGES[name]:
        page.select_option("select", "2")
    if "<button" in PAGES[name]:
        page.click("button")
    page.wait_for_selector("h1")
    assert (page.inner_text("h1"), page.escapes) == ("Choice 2", [])


def test_a_rollover_names_the_local_picture(copy):
    assert "this.src='pictures/on.png'" in (copy / "index.html").read_text()


def test_a_player_is_led_to_the_one_rendition(copy):
    file = copy / "all.m3u8"
    for _ in range(2):
        (name,) = (line for line in file.read_text().splitlines() if not line.startswith("#"))
        file = file.parent / name
    assert file.read_bytes() == b"G segment"
