"""A script's requests that differ only in a token get their own replies from the folder."""

from support.origin import Origin
from support.script_pages import data, html, mirrored

# Of several lengths, since SHA-256 works in blocks.
TOKENS = ["a1" * 10, "b2" * 28, "c3/é" * 40]


def test_each_token_gets_its_own_reply(page, tmp_path):
    script = f"""<meta charset=utf-8><h1></h1><script>
    const ask = token => fetch('/api?access_token=' + encodeURIComponent(token));
    Promise.all({TOKENS}.map(async token => (await ask(token)).json()))
      .then(all => document.querySelector('h1').textContent = all.join(' '));
    </script>"""
    routes = {"/": html(script), "/api": lambda seen: data(seen.target.partition("=")[2][:2])}
    with Origin(routes) as origin:
        copy = mirrored(origin, tmp_path)
    page.goto(copy("index.html"))
    assert page.locator("h1", has_text=" ").text_content() == "a1 b2 c3"
