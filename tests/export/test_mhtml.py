import email
import email.policy
from pathlib import Path

from support.exporting import SITE, export, record
from support.origin import Reply, redirect

GIF = Reply(b"GIF89a\7\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;", "image/gif")
LONG = "/long?" + "x" * 2000
TITLE = "Тест\r\nX-Injected: 1\r\n\r\n" * 5
PAGE = (
    f'<title>{TITLE}</title><base href="/assets/"><link rel="stylesheet" href="s" crossorigin>'
    f'<p id="p">Привет</p><img src="/moved"><img src="{LONG}"><img src="/mislabelled.gif">'
    '<iframe src="/frame"></iframe><a href="/other">other</a>'
)


def recorded():
    replies = {
        "/start": redirect("/page"),
        "/page": Reply(PAGE.encode("koi8-r"), "text/html; charset=koi8-r"),
        "/assets/s": Reply('@import "t.css";', "text/css"),
        "/assets/t.css": Reply("p { color: rgb(1, 2, 3) }", "text/css"),
        "/moved": redirect("http://cdn.test/g"),
        "http://cdn.test/g": GIF,
        LONG: GIF,
        "/mislabelled.gif": Reply(GIF.body, "text/html"),
        "/frame": "<p>framed</p>",
        "/other": "<p>other</p>",
        "/": "<p>top</p>",
    }
    record(replies, seeds=(f"{SITE}/start",))


def parsed(path):
    message = email.message_from_bytes(Path(path).read_bytes(), policy=email.policy.default)
    parts = {"".join(part["Content-Location"].split()): part for part in message.iter_parts()}
    return message, parts


def test_chromium_opens_it_with_styles_images_and_frames(page):
    recorded()
    export("all.mht", format="mhtml")
    page.goto(Path("all.mht").resolve().as_uri())
    assert page.evaluate("[p.textContent, getComputedStyle(p).color]") == ["Привет", "rgb(1, 2, 3)"]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [7, 7, 7]
    assert page.frames[1].evaluate("document.body.textContent") == "framed"


def test_it_is_a_well_formed_message_whatever_the_title():
    recorded()
    export("all.mht", format="mhtml")
    message, parts = parsed("all.mht")
    assert not message.defects and message["X-Injected"] is None
    assert message["Subject"] == " ".join(TITLE.split())
    assert message.get_param("type") == "text/html"
    assert len(parts) == 9 and next(iter(parts)) == f"{SITE}/page"
    assert parts[SITE + LONG].get_content() == GIF.body
    assert max(map(len, Path("all.mht").read_bytes().split(b"\r\n"))) <= 998


def test_one_page_takes_only_what_it_embeds():
    recorded()
    export("one.mht", format="mhtml", url=f"{SITE}/start")
    export("frame.mht", format="mhtml", url=f"{SITE}/frame")
    assert len(parsed("one.mht")[1]) == 7 and f"{SITE}/other" not in parsed("one.mht")[1]
    assert list(parsed("frame.mht")[1]) == [f"{SITE}/frame"]
