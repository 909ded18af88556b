"""The copy as it is on disk: its pages, their templates, and the files that are gone or edited."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urljoin

from warcsieve import limits, links, urls
from warcsieve.archive.secrets.redaction import redact_url
from warcsieve.archive.side_files.spilling_map import SpillingMap
from warcsieve.errors import LimitExceeded, UsageError
from warcsieve.export.check_report import key_of_copy
from warcsieve.export.ledger import FolderLedger, LedgerLine
from warcsieve.export.site import SUPPORT, relative
from warcsieve.media import is_page

_SCRIPT = re.compile(rb"<(?:script|SCRIPT|Script)\b([^>]*+)>((?:[^<]++|<(?!/(?i:script)))*+)")
_ATTRIBUTE = re.compile(rb"""\s(src|data-warcsieve-src|type)\s*=\s*["']?([^"'\s>?]*)""", re.I)
_RUNS = re.compile(rb"|module|.*(?:java|ecma|j)script.*", re.I)
_LITERAL = re.compile(rb""""(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?|\d+""", re.S)
_WORD = re.compile(rb"[A-Za-z_$]+")
_CUSTOM_ELEMENT = re.compile(rb"<([a-z]++-[\w-]*+)")
# Parts of a page that scripts tend to bring to life.
_WIDGETS = (b"<canvas", b"<iframe", b"<video", b"<audio", b'role="tab"', b" data-src=")
_COMPARED = 40  # words, and pages to look for them in
_COMPARED_BYTES = 128 * limits.KIB
_UNLISTED = b"noindex"
_NO_INDEX = re.compile(rb"""<meta\s[^<>]{0,100}?content=["']?[\w, ]{0,50}?noindex""")
_HEAD_BYTES = 64 * limits.KIB
_SHAPE_BYTES = 4 * limits.KIB


class _Build(NamedTuple):
    """A page's scripts, each by its address or by the names in its code, and its widgets."""

    scripts: frozenset[str | int]
    widgets: frozenset[bytes]


class Template(NamedTuple):
    """Pages with the same scripts and widgets. With `is_mixed`, each also has its own script.

    With `is_unlisted`, they ask search engines to pass them by, as a wiki's tools do.
    """

    paths: list[str]
    is_mixed: bool
    is_unlisted: bool


class RouteEntrance(NamedTuple):
    """The file of an address that only a router knows."""

    path: str
    router: str


class CopyFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._top = f"{root.resolve().as_uri()}/"
        self._builds = SpillingMap[str, _Build](_Build)
        if not (root / SUPPORT / "state.jsonl").is_file():
            advice = "expected a folder that `warcsieve mirror` or `warcsieve export` wrote"
            raise UsageError(f"{root}: {advice}")
        self.read()

    def read(self) -> None:
        """Call it again after an export."""
        ledger = FolderLedger(self.root, self.root / SUPPORT / "state.jsonl")
        self.key = key_of_copy(ledger)
        self.files = ledger.entries
        self.is_mirror = ledger.closing.is_mirror
        self.pages = SpillingMap[str, str](str)
        self.deleted, self.edited = set[str](), set[str]()
        self._paths = SpillingMap[str, str](str)
        for line in self.files.values():
            if not ledger.is_intact(line):
                (self.deleted if self._is_gone(line) else self.edited).add(line.path)
            if line.url:
                self._paths[line.url] = line.path
                if _is_page(line) and not (line.naming and line.naming.is_error):
                    self.pages[line.path] = line.url
        self._known_templates: list[Template] | None = None

    @property
    def templates(self) -> list[Template]:
        """The largest first. Pages without scripts are in none."""
        if self._known_templates is None:
            self._known_templates = self._templates()
        return self._known_templates

    def route_files(self) -> dict[str, RouteEntrance]:
        """By URL. Each names its route in its title, and links to the page with the router."""
        found = {}
        for path, line in self.files.items():
            is_own_file = not line.url and "/" in path and not path.startswith(f"{SUPPORT}/")
            if is_own_file and path not in self.deleted | self.edited:
                scan = links.scan(self.body(path), "text/html", "utf-8")
                named = (urljoin(self.address(path), target.text) for target in scan.targets)
                router = next((p for p in map(self.path_at, named) if p in self.pages), None)
                if scan.title and router:
                    found[scan.title] = RouteEntrance(path, router)
        return found

    def has_scripts(self, path: str) -> bool:
        return path in self.pages and path not in self.deleted and bool(self._build(path).scripts)

    def holding(self, url: str) -> LedgerLine | None:
        path = self._paths.get(redact_url(url))
        return self.files[path] if path else None

    def address(self, path: str) -> str:
        """The file's URL on disk, with the query that links to it have."""
        query = urls.query(self.pages.get(path, ""))
        return self._top + relative("", path) + (f"?{query}" if query else "")

    def path_at(self, address: str) -> str | None:
        """None for an address outside the folder."""
        place = unquote(re.split("[?#]", address, maxsplit=1)[0])
        top = unquote(self._top)
        return place[len(top) :] if place.startswith(top) else None

    def web_url(self, address: str, page: str) -> str | None:
        """What a page without the runtime meant by an address on disk."""
        path, query = self.path_at(address), urls.query(address.partition("#")[0])
        if path is None:
            # A reference from the root, or from another host's: `/a.png` and `//host/a.png`.
            return urls.resolve(self.pages[page], address.removeprefix("file:").replace("///", "/"))
        if line := self.files.get(path):
            return line.url
        return urls.resolve(self.pages[page], relative(page, path) + (f"?{query}" if query else ""))

    def text_of(self, path: str) -> str:
        """What a page shows before any script runs."""
        return links.visible_text(self.body(path), None)[1]

    def rarest(self, words: list[str], page: str) -> str:
        """Of a page's longer words. It has few results, each of which may cost a file."""
        longest = sorted(dict.fromkeys(words), key=len, reverse=True)[:_COMPARED]
        # The choice would tell the page something about another site.
        paths = [path for path in self.pages if path.startswith(f"{page.partition('/')[0]}/")]
        others = paths[:: len(paths) // _COMPARED + 1]
        bodies = [self.body(path)[:_COMPARED_BYTES].lower() for path in others]

        def pages_with(word: str) -> int:
            stem = word.lower()[:6].encode(errors="replace")
            return sum(stem in body for body in bodies)

        return min(longest, key=pages_with, default="")

    def is_empty(self, path: str) -> bool:
        """For a page without scripts."""
        shows = rb"(?i)<(?:img|svg|video|audio|i?frame|embed|object|input)\b|refresh|background"
        return not self.text_of(path) and not re.search(shows, self.body(path))

    def dead_references(self, path: str) -> Iterator[str]:
        """The paths that a page names, and that the export never wrote and the folder lacks."""
        try:
            scan = links.scan(self.body(path), "text/html", None)
        except LimitExceeded:
            return
        for target in scan.targets:
            if target.crawled and not re.match(r"\w*:|//", target.text):
                named = self.path_at(urljoin(self.address(path), target.text))
                if named and named not in self.files and not os.path.exists(self.root / named):
                    yield named

    def _is_gone(self, line: LedgerLine) -> bool:
        place = self.root / line.path
        return not place.is_file() or not (place.stat().st_size or _is_page(line))

    def body(self, path: str) -> bytes:
        try:
            with open(self.root / path, "rb") as file:
                return file.read(min(os.fstat(file.fileno()).st_size, limits.PARSED_BYTES))
        except OSError:
            return b""

    def _templates(self) -> list[Template]:
        def builds() -> Iterator[tuple[str, _Build]]:
            return ((path, self._build(path)) for path in self.pages if path not in self.deleted)

        uses = Counter(script for _, build in builds() for script in build.scripts)
        groups = defaultdict(list)
        for path, (scripts, widgets) in builds():
            shared = frozenset(script for script in scripts if uses[script] > 1)
            if scripts:
                groups[path.partition("/")[0], shared, widgets, shared != scripts].append(path)
        found = (Template(paths, key[-1], _UNLISTED in key[2]) for key, paths in groups.items())
        return sorted(found, key=lambda template: -len(template.paths))

    def _build(self, path: str) -> _Build:
        key = f"{self.files[path].content} {path}"
        if (build := self._builds.get(key)) is None:
            body = self.body(path)
            scripts = frozenset(_scripts(path, body))
            widgets = [*filter(body.__contains__, _WIDGETS)] if scripts else []
            widgets += _CUSTOM_ELEMENT.findall(body) if scripts else []
            widgets += [_UNLISTED] if scripts and _NO_INDEX.search(body, 0, _HEAD_BYTES) else []
            build = self._builds[key] = _Build(scripts, frozenset(widgets))
        return build


def _is_page(line: LedgerLine) -> bool:
    return is_page(line.type) if line.type else line.path.endswith(".html")


def _scripts(path: str, body: bytes) -> Iterator[str | int]:
    for found in _SCRIPT.finditer(body):
        attributes = {name.lower(): value for name, value in _ATTRIBUTE.findall(found[1])}
        source = attributes.get(b"src") or attributes.get(b"data-warcsieve-src")
        if not _RUNS.fullmatch(attributes.get(b"type", b"")):
            continue
        if not source:
            code = _LITERAL.sub(b"", found[2][:_SHAPE_BYTES])
            yield hash(frozenset(_WORD.findall(code)))
        elif not source.endswith(f"{SUPPORT}/download.js".encode()):
            folder = os.path.dirname(path) if not re.match(rb"\w*:|/", source) else ""
            yield os.path.normpath(os.path.join(folder, source.decode("latin-1")))
