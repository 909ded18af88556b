"""Every recorded row of HTTrack's layout, through a whole export."""

import html
import json
import re
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

import pytest

from support.exporting import export, file_behind, record
from support.origin import Reply, redirect
from support.shared import shared_rows
from warcsieve import urls
from warcsieve.errors import UsageError

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)
HOST = "www.example.com/"
SHORTENED = re.compile(r"www\.example\.com/[nd/]+-[0-9a-f]{8}(/\w+)?\.html")

# Reason -> (URL after the host, type, number of URLs linked before it) -> our path.
EXCEPTIONS = {
    "the extension is the one that the type calls for": {
        ("js", "application/javascript", 0): "js.js",
        ("a.css", "application/javascript", 0): "a.js",
        ("get", "image/vnd.microsoft.icon", 0): "get.ico",
        ("get", "application/xhtml+xml", 0): "get.xhtml",
        ("get", "application/rss+xml", 0): "get.rss",
        ("get", "text/csv", 0): "get.csv",
        ("get", "application/xml", 0): "get.xml",
        ("get", "text/xml", 0): "get.xml",
    },
    "under HTTrack's name a browser downloads the file or shows its source": {
        ("a.phtml", "text/html", 0): "a.html",
        ("get.php", "text/plain", 0): "get.txt",
        ("get.php", "application/xml", 0): "get.xml",
        ("get.php", "text/xml", 0): "get.xml",
    },
    "what is not HTML is not saved as .html": {
        ("img/", "image/png", 0): "img/index.png",
        ("d/", "text/plain", 0): "d/index.txt",
        ("api/", "application/json", 0): "api/index.json",
        ("a.html", "text/plain", 0): "a.txt",
    },
    "a.tar.gz stays so": {
        ("a.tar.gz", "application/gzip", 0): "a.tar.gz",
        ("a.tar.gz?x=1", "application/gzip", 0): "a.tara255.gz",
        ("dl", "application/gzip", 0): "dl.gz",
    },
    "a browser sends this query as q=%C3%A9, so it is that row's URL": {
        ("search?q=é", "text/html", 0): "search4f9f.html",
    },
    "names are valid on Windows": {
        ("http://aux.example.com/", "text/html", 0): "aux_.example.com/index.html",
        ("com5.html", "text/html", 0): "com5_.html",
        ("lpt9.html", "text/html", 0): "lpt9_.html",
    },
    "names do not depend on download order": {
        ("a.html", "text/html", 2): "a.html",
        ("d/", "text/html", 1, "d/index.html"): "d/index.html",
        ("d/a.html", "text/html", 1): "d/a.html",
    },
    "a collision never renumbers a name": {
        ("p-7.php", "text/html", 1): "p-7-2.html",
        ("P-2031.html", "text/html", 1): "P-2031-2.html",
    },
    "different content is never merged": {
        ("https://www.example.com/a.html", "text/html", 1): "a.html",
        ("http://example.com/a.html", "text/html", 1): "example.com/a.html",
        ("a.html", "text/html", 1): "a.html",
        ("s?b=2&a=1", "text/html", 1): "s9ac0.html",
        ("a//b.html", "text/html", 1): "a/b-2.html",
    },
    "no file is lost to a directory of its name": {
        ("raw", "text/plain", 1): "raw-2",
        ("a.png", "image/png", 1): "a-2.png",
    },
}
# HTTrack silently misreads these; we say what is wrong.
REFUSED_ASSUMPTIONS = ("php=text/html,asp=text/html", ".php=text/html")


def reply_of(row):
    headers = {"Content-Disposition": row.get("content_disposition", "")}
    meant = row["mime"] or ("image" if row["url"].endswith((".png", ".gif")) else "text/html")
    is_html = meant.lower().startswith("text/html")
    body = PNG if row.get("body") else f"{'<html>' if is_html else ''}{row['url']}"
    return Reply(body, row["mime"], row.get("status", 200), headers)


def replies_of(row):
    replies = {urls.normalize(prior["url"]): reply_of(prior) for prior in row.get("prior", ())}
    replies[urls.normalize(row["url"])] = reply_of(row)
    if moved := row.get("redirect"):
        replies[urls.normalize(row["url"])] = redirect(moved["location"], moved["status"])
        replies[moved["location"]] = reply_of(row)
    return replies


def exported(rows, place):
    """For each row: the link to it from one folder down, and where that leads.

    Rows of one export get host names of their own, of equal length, so that they cannot meet.
    """
    names = [f"www.e{number:06}." for number in range(len(rows))] if rows[1:] else ["www.example."]
    replies, links = {}, ""
    for row, name in zip(rows, names, strict=True):
        moved = json.loads(json.dumps(row).replace("//www.example.", f"//{name}"))
        replies |= replies_of(moved)
        links += f'<a href="{html.escape(moved["url"])}">link</a>'
    record(replies | {"http://start.test/": links}, place / "archive")
    export(place / "out", place / "archive", assume=rows[0]["assume"] or [])
    page = place / "out/start.test/index.html"
    written = map(html.unescape, re.findall(r'<a href="(.*?)"', page.read_text()))
    for row, name, link in zip(rows, names, written, strict=True):
        assert file_behind(page, link).is_file()
        path = str(file_behind(page, link).relative_to((place / "out").resolve()))
        yield row, link.replace(name, "www.example."), path.replace(name, "www.example.")


def batches(rows):
    """An export for each row would be slow. Those share one that keep to the usual host."""
    shared = {}
    for number, row in enumerate(rows):
        places = [each["url"] for each in (row, *row.get("prior", ()))]
        is_usual = all(url.startswith(f"http://{HOST}") for url in places) and "redirect" not in row
        shared.setdefault((row["assume"], None if is_usual else number), []).append(row)
    return list(shared.values())


@pytest.mark.parametrize("assume", REFUSED_ASSUMPTIONS)
def test_assumptions_that_httrack_misreads_are_refused(assume):
    record({"/": "<p>"})
    with pytest.raises(UsageError):
        export(assume=assume)


def test_paths_and_links_equal_httracks_but_for_the_named_exceptions():
    unused = {key: path for rows in EXCEPTIONS.values() for key, path in rows.items()}
    rows = shared_rows("data/httrack-layout.jsonl")
    groups = batches(row for row in rows if row["assume"] not in REFUSED_ASSUMPTIONS)
    results = (exported(group, Path(str(number))) for number, group in enumerate(groups))
    for row, link, path in chain.from_iterable(results):
        priors = [prior["url"].removeprefix(f"http://{HOST}") for prior in row.get("prior", ())]
        key = (row["url"].removeprefix(f"http://{HOST}"), row["mime"], len(priors))
        if path == row["path"]:
            expected = html.unescape(row["link"])
            # A redirected link carries the query of the URL that it ends at.
            expected = expected.partition("?")[0] if "redirect" in row else expected
            assert unquote(link) == unquote(expected), row
        elif len(urls.path(urls.normalize(row["url"]))) > 200:
            assert SHORTENED.fullmatch(path) and len(path) <= 220, "too long for Windows"
        else:
            assert path.removeprefix(HOST) == unused.pop(key if key in unused else (*key, *priors))
    assert not unused
