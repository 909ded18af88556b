"""Generated text and sites, the same in every run."""

import random
import string
from pathlib import Path

SMALL_PAGES = 10_000
_PAGES_PER_FOLDER = 100
_CHILDREN = 10
_CROSS_LINKS = 10
_TEXT_BYTES = 4000


class Prose:
    """Made-up words, some much commoner than others, so that it compresses as language does."""

    def __init__(self) -> None:
        self._random = chance = random.Random(1)
        letters = string.ascii_lowercase
        words = ["".join(chance.choices(letters, k=chance.randint(2, 9))) for _ in range(5000)]
        weights = [1 / rank for rank in range(1, len(words) + 1)]
        self._text = " ".join(chance.choices(words, weights, k=200_000))

    def take(self, size: int) -> str:
        start = self._random.randrange(len(self._text) - size)
        return self._text[start : start + size]


def write_site(root: Path, pages: int) -> set[str]:
    """A tree of 5 KB pages that also link to random others. Returns the paths of all its files."""
    _write_pages(root, "", pages, Prose())
    return {"style.css", *map(_path, range(pages))}


def write_sites(root: Path, sites: int, pages: int) -> list[str]:
    """Each in a folder of its own, so that one origin can serve all. Returns their front pages."""
    prose, folders = Prose(), [f"site-{number}/" for number in range(sites)]
    for folder in folders:
        _write_pages(root, folder, pages, prose)
    return [folder + _path(0) for folder in folders]


def _write_pages(root: Path, folder: str, pages: int, prose: Prose) -> None:
    chance = random.Random(pages)
    for number in range(pages):
        children = range(number * _CHILDREN + 1, min((number + 1) * _CHILDREN + 1, pages))
        linked = [0, *children, *(chance.randrange(pages) for _ in range(_CROSS_LINKS))]
        links = "".join(f'<li><a href="/{folder}{_path(to)}">Page {to}</a></li>\n' for to in linked)
        path = root / folder / _path(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page(f"Page {number}", f"<ul>{links}</ul><p>{prose.take(_TEXT_BYTES)}</p>"))
    write_style(root)


def robots_rules(size: int) -> str:
    """Half of them have wildcards. `/private/N/` is refused where N, of nine digits, is even."""
    shapes = ("Disallow: /private/{:09}/\n", "Disallow: /*/drafts-{:06}*$\n")
    return "".join(shapes[n % 2].format(n) for n in range(size // 30))


def write_style(root: Path) -> None:
    (root / "style.css").write_text("body { margin: 2em }\n")


def page(title: str, body: str) -> str:
    return (
        f'<!doctype html>\n<html><head><meta charset="utf-8"><title>{title}</title>\n'
        f'<link rel="stylesheet" href="/style.css"></head>\n<body>{body}</body></html>\n'
    )


def _path(number: int) -> str:
    return f"section-{number // _PAGES_PER_FOLDER}/page-{number}.html" if number else "index.html"
