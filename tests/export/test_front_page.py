"""What the front page says of presets, earlier copies and the check."""

from pathlib import Path

from support.commands import warcsieve
from support.origin import Reply


def test_it_names_presets_links_earlier_copies_and_claims_no_check(serve):
    origin = serve({"/": '<a href="old">Old</a> <a href="film.mp4">Film</a>', "/old": "<p>Old"})
    options = ("--preset=no-video", "--rules=-*.iso", "--title=<b>Ours", "--retries=0")
    mirror = ("mirror", origin.url(), "-o", "site", "--delay=0", "--no-check", *options)
    warcsieve(*mirror)
    origin.routes["/old"] = Reply("down", status=500)
    assert "The copy is unchecked" in warcsieve(*mirror).stdout

    front = Path("site/index.html").read_text()
    assert "preset no-video, rules -*.iso" in front
    assert "<summary>preset no-video<span>1</span>" in front
    assert "-*.mp4" not in front
    assert f'<a href="127.0.0.1_{origin.port}/old.html">{origin.url("/old")}</a>' in front
    assert "<h1>&lt;b&gt;Ours</h1>" in front
    assert "This copy is unchecked" in front
