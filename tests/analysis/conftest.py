import threading
from types import SimpleNamespace

import pytest

from support.commands import warcsieve
from support.origin import Origin, Reply, redirect

KB = 1024
RULES = "-*.zip -*.png*[>8] -mime:video/*"


def links(*targets):
    return "".join(f'<a href="{target}">link</a>' for target in targets)


shared_was_met = threading.Event()


def shared(_):
    shared_was_met.set()
    return '<img src="/img/shared.png">'


def deeper(_):
    """Waits its turn, so that old/ is always the recorded referrer of shared.html."""
    shared_was_met.wait(120)
    return Reply("<html>" + links("shared.html"), type=None)


SITE = {
    "/robots.txt": Reply("User-agent: *\nDisallow: /site/secret", "text/plain"),
    "/site": redirect("/site/"),
    "/site/": links("old/", "new.html", "a.zip", "clip", "secret", "/outside.html", "logout"),
    # Only old/ leads to only.html. shared.html is first met there, but deeper.html has it too.
    "/site/old/": links("../only.html", "../shared.html", "../b.zip") + '<img src="/img/old.png">',
    "/site/only.html": links("leaf.html"),
    "/site/leaf.html": "leaf",
    "/site/new.html": links("deep.html", "hop") + '<img src="/img/big.png">',
    "/site/hop": redirect("/site/back.html"),
    "/site/back.html": "back",
    "/site/deep.html": links("deeper.html"),
    "/site/deeper.html": deeper,
    "/site/shared.html": shared,
    "/site/a.zip": Reply(b"a" * KB, "application/zip"),
    "/site/b.zip": Reply(b"b" * KB, "application/zip"),
    "/site/clip": Reply(b"v" * 3 * KB, "video/mp4"),
    "/img/old.png": Reply(b"o" * 2 * KB, "image/png"),
    "/img/shared.png": Reply(b"s" * KB, "image/png"),
    "/img/big.png": Reply(b"b" * 9 * KB, "image/png"),
}


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A site that stays up, and the archive of one crawl of it, which tests only read."""
    folder = tmp_path_factory.mktemp("crawled")
    with Origin(SITE) as origin:

        def crawl(archive, *options):
            seed = origin.url("/site")
            warcsieve(
                "crawl", seed, "-a", archive, "--delay", 0, "--timeout", 200, *options, cwd=folder
            )

        crawl(folder / "archive", f"--rules={RULES}")
        yield SimpleNamespace(
            origin=origin, url=origin.url, archive=folder / "archive", rules=RULES, crawl=crawl
        )
