"""The files under _warcsieve/: the runtime itself, and the data that it loads on demand."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Set
from importlib import resources
from itertools import chain
from os.path import commonpath

from warcsieve import urls
from warcsieve.archive.secrets.redaction import redact_url
from warcsieve.archive.side_files.spilling_map import SpillingMap
from warcsieve.export.runtime.catalog import (
    Holding,
    RuntimeCatalog,
    SupportFile,
    data_file,
    data_name,
)
from warcsieve.export.runtime.misses import ScriptUses
from warcsieve.export.runtime.needs import Needs, needs_of
from warcsieve.export.runtime.replies import Replies, skipping_damage
from warcsieve.export.runtime.scripts import JAVASCRIPT, PageScript
from warcsieve.export.site import SUPPORT, UNREADABLE, File, Site
from warcsieve.media import extension_of, is_page
from warcsieve.shapes import place_of

RUNTIME_PATH = f"{SUPPORT}/runtime.js"
HOLD_PATH = f"{SUPPORT}/hold.js"
# What a page can ask for, besides the runtime: see `SupportFiles`.
WANT_RUNTIME, WANT_ADAPTED, WANT_CODE, WANT_TRAFFIC = "runtime", "adapted", "code", "traffic"
WANT_TEXT = "text"

# They share one scope, and run in this order.
_RUNTIME_PARTS = (
    *("patching", "addresses", "silence", "store", "misses", "matching", "catalog", "requests"),
    *("styles", "elements", "modules", "navigation", "location", "handlers", "watching"),
    *("workers", "cookies", "rescue", "exposing"),
)
_WORKER_EXTRAS = 50
_SELECTING_NAMES = 100
_CSS_MODULE = re.compile(rb"""type["']?\s*:\s*["']css["']""")


def adapted_path(url: str) -> str:
    return f"{SUPPORT}/{data_name('adapted', redact_url(url))}.js"


def runtime_source() -> bytes:
    folder = resources.files(__package__) / "js"
    parts = "\n".join((folder / f"{name}.js").read_text() for name in _RUNTIME_PARTS)
    title = "// warcsieve's runtime. It answers this page's scripts from the files in this folder."
    return f'{title}\n(() => {{\n"use strict";\n\n{parts}}})();\n'.encode()


class SupportFiles:
    """Yields each file as soon as it is known, so that only one body is in memory at a time.

    WANT_TRAFFIC offers what scripts were seen to fetch, WANT_CODE the source of each script for
    use as a module or worker, and WANT_ADAPTED copies of the classic scripts that need changes.
    WANT_TEXT offers pages and other text. `routes` gives the path of each route's file. `keep`
    says whether a path is there already, and spares it if so.
    """

    def __init__(
        self, site: Site, wants: Set[str], routes: Mapping[str, str], keep: Callable[[str], bool]
    ) -> None:
        self._site = site
        self._wants = wants
        self._routes = routes
        self._keep = keep
        self._read = ScriptUses.of(site.archive.path).read
        self._catalog = RuntimeCatalog()
        self._entries = SpillingMap[str, Holding](dict)
        self._imports_css = False

    def __iter__(self) -> Iterator[SupportFile]:
        yield RUNTIME_PATH, [runtime_source()]
        yield HOLD_PATH, [b"warcsieve.resumeParser();\n"]
        scripts = []
        for file in self._site.files.values():
            self._entries[file.url] = {"url": file.url, "file": file.path}
            if file.type == JAVASCRIPT and not file.is_error:
                scripts.append(file)
        with_code = (
            WANT_CODE in self._wants
            or any(file.url in self._read for file in scripts)
            or (WANT_ADAPTED in self._wants and self._any_needs(scripts, Needs.CODE))
        )
        if with_code or WANT_ADAPTED in self._wants:
            for file in scripts:
                yield from skipping_damage(file.url, self._script(file, with_code))
        replies = Replies(self._site, self._catalog, self._entries, self._keep)
        yield from replies.to_requests(self._read, with_gets=WANT_TRAFFIC in self._wants)
        yield from replies.of_data(with_css=self._imports_css)
        if WANT_TEXT in self._wants or self._any_needs(scripts, Needs.TEXT):
            yield from replies.of_text()
        self._fill_catalog(replies.asked_for)
        yield from (data_file(name, value) for name, value in self._catalog.data())

    def _fill_catalog(self, asked_for: Container[str]) -> None:
        for url, location in self._site.redirects.items():
            self._catalog.add(url, {"location": location}, near_matches=True)
        for url, entry in self._entries.items():
            file = self._site.files.get(url) if "?" in url else None
            is_plain_page = file and is_page(file.type) and url not in asked_for
            self._catalog.add(url, entry, near_matches=not is_plain_page)
        for url, path in self._routes.items():
            entry = self._entries.get(url, {}) | {"url": url, "file": path, "isRoute": True}
            self._catalog.add(url, entry, near_matches=False)
        for url, names in _selecting_names(self._site).items():
            self._catalog.add_selecting(url, names)
        self._add_idle_parameters()

    def _add_idle_parameters(self) -> None:
        by_place: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for place, name, values in sorted(self._site.idle.rows):
            by_place[place].append((name, values))
        for url in chain(self._site.files, self._site.redirects) if by_place else ():
            for place, on_host in ((urls.authority(url), True), (place_of(url), False)):
                if place in by_place:
                    self._catalog.add_idle(url, by_place[place], on_host=on_host)

    def _any_needs(self, scripts: list[File], need: Needs) -> bool:
        """A page's wants leave out the scripts that its scripts load."""
        for file in scripts:
            with contextlib.suppress(*UNREADABLE):
                if need in needs_of(self._site.read(file)):
                    return True
        return False

    def _script(self, file: File, with_code: bool) -> Iterator[SupportFile]:
        script, entry = PageScript.of(self._site, file), self._entries[file.url]
        if not script.is_module and (adapted := script.adapted()):
            entry["adapted"] = adapted_path(file.url)
            yield adapted_path(file.url), [adapted.encode("utf-8-sig")]
        if with_code:
            entry["code"] = name = data_name("code", file.url)
            yield data_file(name, script.parts())
            self._imports_css |= _CSS_MODULE.search(script.source) is not None
            if b"importScripts" in script.source:
                entry["imports"] = self._imported_by(file, script)
        self._entries[file.url] = entry

    def _imported_by(self, worker: File, script: PageScript) -> list[str]:
        """The scripts that a worker names, or was seen to load."""
        literals = re.findall(rb"""["']([^"'\s]{1,500}\.js(?:\?[^"'\s]*)?)["']""", script.source)
        named = {urls.resolve(worker.url, literal.decode()) for literal in literals}
        missed = (url for url in self._read if extension_of(url) == "js")
        nearest = sorted(missed, key=lambda url: (-len(commonpath([url, worker.url])), url))
        named.update(nearest[:_WORKER_EXTRAS])
        return sorted(
            file.url
            for file in self._site.files.values()
            if file.type == JAVASCRIPT and (file.url in named or self._referer(file) == worker.url)
        )

    def _referer(self, file: File) -> str | None:
        return self._site.archive.request(self._site.capture(file)).headers.get("referer")


def _selecting_names(site: Site) -> Mapping[str, list[str]]:
    """For each address without a query, the parameters with which it gave some other page."""
    names = SpillingMap[str, list[str]](list)
    for file in site.files.values():
        plain, _, query = file.url.partition("?")
        if query and not (plain in site.files and site.files[plain].source == file.source):
            found = {*names.get(plain, []), *(part.partition("=")[0] for part in query.split("&"))}
            names[plain] = sorted(found)[:_SELECTING_NAMES]
    return names
