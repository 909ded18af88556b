"""Mirror a site with one large input, and with the same at ten times the size."""

import gzip
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks import checks, nginx
from benchmarks.crawlers import WARCSIEVE, Crawl, saved_files
from benchmarks.measuring import Usage, median_of
from benchmarks.report import MB, Failed, Target, at_most, print_table
from benchmarks.sites import Prose, page, robots_rules, write_style
from warcsieve.limits import LINKS_PER_PAGE

RUNS = 3
# Growth in step is 10x, and with the square 100x. Smaller costs than the floors are noise.
_IN_STEP = 15
_FLOOR = Usage(seconds=0.03, cpu=0.03, memory=3 * MB)
_LOCATIONS = "location = /packed.txt { gzip_static always; }"
_LAST = "last.html"


class Input(NamedTuple):
    """`write` makes a site whose `result` is saved only if the whole input was read."""

    name: str
    usual: int
    write: Callable[[Path, str, int], None]
    result: str = _LAST
    options: tuple[str, ...] = ()


def _write_page(root: Path, url: str, size: int) -> None:
    """Its links are distinct, and lead out of scope so that none is fetched."""
    prose = Prose()
    items = (f'<p>{prose.take(150)} <a href="{_refused(n)}">it</a>' for n in range(size // 200))
    (root / "index.html").write_text(page("Long", f'{"".join(items)}<a href="{_LAST}">last</a>'))


def _write_sitemap(root: Path, url: str, size: int) -> None:
    paths = [*map(_refused, range(size // 100)), f"/{_LAST}"]
    entry = "<url><loc>{}{}</loc><lastmod>2020-01-01</lastmod></url>\n"
    entries = "".join(entry.format(url, path) for path in paths)
    start = '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">'
    (root / "sitemap.xml").write_text(f"{start}{entries}</urlset>")


def _write_robots(root: Path, url: str, size: int) -> None:
    """A thousand links meet its rules. The last line lifts the first for one page."""
    rules = robots_rules(size)
    (root / "robots.txt").write_text(
        f"User-agent: *\nDisallow: /\nAllow: /index.html\n{rules}Allow: /{_LAST}\n"
    )
    links = "".join(f'<a href="/private/{n:09}/a.html">it</a>' for n in range(1000))
    (root / "index.html").write_text(page("Links", f'{links}<a href="{_LAST}">last</a>'))


def _write_compressed(root: Path, url: str, size: int) -> None:
    prose = Prose()
    with gzip.open(root / "packed.txt.gz", "wt", compresslevel=1) as file:
        file.writelines(prose.take(100_000) for _ in range(size // 100_000))
    (root / "index.html").write_text(page("Packed", '<a href="packed.txt">it</a>'))


def _refused(number: int) -> str:
    return f"/refused/{number:09}.html"


INPUTS = (
    Input("page", 2 * MB, _write_page),
    Input("sitemap", MB, _write_sitemap, options=("--sitemaps",)),
    Input("robots.txt", 50_000, _write_robots),
    Input("gzip body, decoded", 20 * MB, _write_compressed, "packed.txt"),
)
_NONE = Input("none", 0, lambda root, url, size: None, "index.html")


def run(work: Path, runs: int) -> list[Target]:
    base = mirror_with(_NONE, 0, work, runs)
    rows, targets = [_row(_NONE, 0, base)], []
    for case in INPUTS:
        small, large = (mirror_with(case, case.usual * times, work, runs) for times in (1, 10))
        rows += [_row(case, case.usual, small), _row(case, case.usual * 10, large)]
        growth = Usage(*map(_growth, base, small, large, _FLOOR))
        targets += [
            at_most(f"{case.name}: the growth in time", growth.seconds, _IN_STEP, "x"),
            at_most(f"{case.name}: the growth in memory", growth.memory, _IN_STEP, "x"),
        ]
    print_table(["Input", "Size", "Time", "Memory"], rows)
    return [*targets, at_most("the CPU time to refuse too many links", refuse_links(work), 2, " s")]


def refuse_links(work: Path) -> float:
    root = work / "site"
    root.mkdir()
    (root / "index.html").write_text("".join(f"<a href={n}>" for n in range(LINKS_PER_PAGE + 1)))
    with nginx.serve(root, work) as origin:
        usage = WARCSIEVE.run(Crawl([origin.front_page]), work / "mirror")
        if any(hit.target[1:].isdigit() for hit in origin.take_hits()):
            raise Failed("the links of a page past the limit were followed")
    return usage.cpu


def mirror_with(case: Input, size: int, work: Path, runs: int) -> Usage:
    root, folder = work / "site", work / "mirror"
    root.mkdir()
    write_style(root)
    for name in ("index.html", _LAST):
        (root / name).write_text(page(name, ""))
    usages = []
    with nginx.serve(root, work, _LOCATIONS) as origin:
        case.write(root, origin.url, size)
        for _ in range(runs):
            options = ("--rules=-*/refused/*", *case.options)
            usages.append(WARCSIEVE.run(Crawl([origin.front_page]), folder, *options))
            checks.require_all({case.result}, saved_files(folder), f"{case.name}: the folder lacks")
            if any("/refused/" in hit.target for hit in origin.take_hits()):
                raise Failed(f"{case.name}: a refused URL was fetched")
            shutil.rmtree(folder)
    shutil.rmtree(root)
    return median_of(usages)


def _growth(base: float, small: float, large: float, floor: float) -> float:
    return max(large - base, floor) / max(small - base, floor)


def _row(case: Input, size: int, usage: Usage) -> list[str]:
    return [case.name, f"{size / MB:g} MB", f"{usage.seconds:.2f} s", f"{usage.memory / MB:.0f} MB"]
