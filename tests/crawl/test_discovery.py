from support.crawling import PNG, crawl
from support.origin import Reply

YES = "/%D0%B4%D0%B0.png"


def test_a_style_sheet_and_a_frame_inherit_the_encoding_of_their_page(serve):
    page = '<link rel=stylesheet href=a.css><iframe src="f/"></iframe>'
    origin = serve(
        {
            "/": Reply(page, "text/html; charset=koi8-r"),
            "/a.css": Reply("p{background:url(да.png)}".encode("koi8-r"), "text/css"),
            "/f/": Reply("<img src=да.png>".encode("koi8-r")),
            "*": PNG,
        }
    )

    crawl(origin.url())

    assert set(origin.targets) == {"/", "/a.css", "/f/", YES, f"/f{YES}"}


def test_a_style_sheet_before_the_base_loads_from_the_pages_own_folder(serve):
    sheet = "<link rel=stylesheet href=a.css>"
    origin = serve({"/p/": f"{sheet}<base href=/d/>{sheet}<img src=b.png>", "*": PNG})

    crawl(origin.url("/p/"))

    assert set(origin.targets) == {"/p/", "/p/a.css", "/d/a.css", "/d/b.png"}
