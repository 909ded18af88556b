"""Decides which pages need the runtime, and connects their scripts to it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Set
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from warcsieve import limits, urls
from warcsieve.archive.secrets.redaction import redact_url
from warcsieve.export.runtime import support, traffic
from warcsieve.export.runtime.coded_links import coded_links, sought_by
from warcsieve.export.runtime.inlining import ModuleInliner
from warcsieve.export.runtime.misses import ScriptUses
from warcsieve.export.runtime.needs import Needs, needs_of
from warcsieve.export.runtime.packing import EarlyPacker
from warcsieve.export.runtime.scripts import JAVASCRIPT, PageScript, js_literal
from warcsieve.export.runtime.tags import script_tag, source_of, start_tag
from warcsieve.export.site import UNREADABLE, WHOLE_SITE, File, Site, relative
from warcsieve.links import MarkKind
from warcsieve.media import to_text

if TYPE_CHECKING:
    from warcsieve.export.documents.document import Document
    from warcsieve.export.runtime.catalog import SupportFile
    from warcsieve.links import Mark

_HANDLER = re.compile(rb"""(?:on[a-z]{3,20}\s*=\s*|javascript:)("[^"]*"|'[^']*'|[^>]*)""")
_PRELOAD_BYTES = 4 * limits.MIB
_PRELOAD_URLS = 100
_POLICY_SOURCE = re.compile(r"https?://[a-z0-9.-]+(?::\d+)?/[^?;,\s]*")
_LIVE_URLS = 100


class _Fetched(NamedTuple):
    size: int
    # jQuery loads the scripts in markup that it inserts with a synchronous request.
    as_code: bool


class Runtime:
    def __init__(self, site: Site, enabled: bool) -> None:
        self._site = site
        self._enabled = enabled
        self._early_packer = EarlyPacker()
        self._needs_of = lru_cache(maxsize=4096)(self._read_needs)
        self._sought_by = lru_cache(maxsize=4096)(self._read_sought)
        self._has_adapted_copy = lru_cache(maxsize=4096)(self._is_changed_by_adapting)

    def page(self, page: Document) -> Iterable[str]:
        """Edits a page that has scripts, and returns what it wants of `files`."""
        scripts = page.marks(MarkKind.SCRIPT)
        has_modules = any(mark.value == "module" for mark in scripts)
        for mark in page.marks(MarkKind.PRELOAD):
            if mark.value == "modulepreload":
                page.replace(mark.start, mark.end, "")
        if not self._enabled:
            if has_modules:
                ModuleInliner(self._site, page).inline(scripts)
            return ()
        needs = Needs.RUNTIME | Needs.CODE if has_modules else Needs.NOTHING
        for mark in scripts:
            needs |= self._script_needs(page, mark)
        if not needs:
            # The runtime adapts handlers by itself.
            needs = needs_of(b";".join(_HANDLER.findall(page.body))) & ~Needs.ADDRESS
        if page.marks(MarkKind.MENU):
            needs |= Needs.RUNTIME
        coded = self._coded_links(page, scripts)
        return self._equip(page, scripts, needs, coded) if needs or coded else ()

    def still_suits(self, file: File, wants: Container[str]) -> bool:
        """The same bytes are equipped in another way once a browser has captured them."""
        if support.WANT_RUNTIME not in wants:
            return True
        try:
            by_browser = traffic.is_browser_navigation(self._site.request_head(file))
        except UNREADABLE:
            return True
        return by_browser == (support.WANT_TRAFFIC in wants)

    def packed_ahead(self, page: Document, wants: Container[str]) -> SupportFile | None:
        """A page whose scripts fetch text is likely to be offered to them, and is at hand now."""
        return self._early_packer.packed(page) if support.WANT_TEXT in wants else None

    def files(
        self, wants: Set[str], routes: Mapping[str, str], keep: Callable[[str], bool]
    ) -> Iterable[tuple[str, Iterable[bytes]]]:
        return support.SupportFiles(self._site, wants, routes, keep) if wants else ()

    def _equip(
        self, page: Document, scripts: list[Mark], needs: Needs, coded: dict[str, str]
    ) -> list[str]:
        request = self._site.request_head(page.file)
        by_browser = traffic.is_browser_navigation(request)
        # A plain crawl saw no script at work, so its scripts stay as they are where they can.
        adapt = by_browser or bool(needs & (Needs.ADDRESS | Needs.CODE))
        preload = self._to_preload(page, needs) if by_browser or Needs.PRELOAD in needs else []
        settings = {
            "src": relative(page.file.path, support.RUNTIME_PATH),
            "data-url": redact_url(page.file.url),
            "data-base": page.base if page.scan.base is not None else "",
            "data-adapted": "yes" if adapt else "",
            "data-preload": " ".join(preload),
            "data-live": " ".join(self._left_on_the_web(page)),
            "data-coded": js_literal(coded) if coded else "",
        }
        page.add_to_head(start_tag({k: v for k, v in settings.items() if v}) + "</script>")
        for mark in scripts if adapt else ():
            if markup := self._adapted_element(page, mark):
                page.replace(mark.start, mark.end, markup)
        wants = {
            support.WANT_RUNTIME: True,
            support.WANT_ADAPTED: adapt,
            support.WANT_CODE: Needs.CODE in needs,
            support.WANT_TRAFFIC: by_browser,
            # What a module imports was not looked at.
            support.WANT_TEXT: bool(needs & (Needs.TEXT | Needs.CODE)),
        }
        return [name for name, wanted in wants.items() if wanted]

    def _adapted_element(self, page: Document, mark: Mark) -> str | None:
        if mark.value == "importmap":
            return f"{script_tag(mark)}warcsieve.importMap({js_literal(mark.text)})</script>"
        if "src" in mark.attributes:
            return self._adapted_external(page, mark)
        if mark.value == "module":
            module = js_literal({"parts": PageScript(mark.text).parts()})
            return f"{script_tag(mark)}warcsieve.module({module})</script>"
        # In XML the text is not the code: entities and CDATA sections stand in the way.
        if page.file.type == "text/html" and (
            code := PageScript(_inline_text(page, mark)).adapted()
        ):
            page.replace(*mark.inner, code)
        return None

    def _adapted_external(self, page: Document, mark: Mark) -> str | None:
        if not (file := source_of(self._site, page, mark)):
            return None
        given = mark.attributes["src"]
        if mark.value == "module":
            call = f"warcsieve.module({js_literal({'src': file.url})})"
            return f"{script_tag(mark, data_warcsieve_src=given)}{call}</script>"
        path = support.adapted_path(file.url) if self._has_adapted_copy(file) else file.path
        tag = script_tag(mark, src=relative(page.file.path, path), data_warcsieve_src=given)
        return f"{tag}{_inline_text(page, mark)}</script>"

    def _script_needs(self, page: Document, mark: Mark) -> Needs:
        if "src" not in mark.attributes:
            return needs_of(_inline_text(page, mark).encode())
        file = source_of(self._site, page, mark)
        return self._needs_of(file) if file else Needs.NOTHING

    def _coded_links(self, page: Document, scripts: list[Mark]) -> dict[str, str]:
        readers = []
        for mark in scripts:
            if "src" not in mark.attributes:
                readers.append(sought_by(_inline_text(page, mark).encode()))
            elif file := source_of(self._site, page, mark):
                readers.append(self._sought_by(file))
        sought = [each for each in readers if each is not None]
        return coded_links(page, frozenset().union(*sought)) if sought else {}

    def _read_sought(self, file: File) -> frozenset[str] | None:
        try:
            return sought_by(self._site.read(file))
        except UNREADABLE:
            return None

    def _read_needs(self, file: File) -> Needs:
        try:
            return needs_of(self._site.read(file))
        except UNREADABLE:
            return Needs.NOTHING

    def _is_changed_by_adapting(self, file: File) -> bool:
        try:
            script = PageScript.of(self._site, file)
        except UNREADABLE:
            return False
        return file.type == JAVASCRIPT and bool(script.spots) and not script.is_module

    def _left_on_the_web(self, page: Document) -> list[str]:
        """The embedded files that the folder lacks, as sources for the runtime's policy."""
        targets = zip(page.scan.targets, page.urls, strict=True)
        embedded = (url for target, url in targets if url and target.embedded)
        live = (_POLICY_SOURCE.match(url) for url in embedded if not self._site.find(url))
        sources = {found[0] for found in live if found}
        return sorted(sources if len(sources) <= _LIVE_URLS else set(map(urls.origin, sources)))

    def _to_preload(self, page: Document, needs: Needs) -> list[str]:
        """What the page may ask for synchronously, as far as the bounds allow."""
        self._site.note_look_up(WHOLE_SITE)
        chosen, room = [], _PRELOAD_BYTES
        for url, fetched in (self._fetched_by_page.get(page.file.url, {}) | self._missed).items():
            if (Needs.PRELOAD in needs or fetched.as_code) and fetched.size <= room:
                chosen.append(url)
                room -= fetched.size
        return chosen[:_PRELOAD_URLS]

    @cached_property
    def _missed(self) -> dict[str, _Fetched]:
        found = ((url, self._site.find(url)) for url in ScriptUses.of(self._site.archive.path).read)
        sizes = sorted((place[0].size, url) for url, place in found if place)
        return {url: _Fetched(size, as_code=False) for size, url in sizes}

    @cached_property
    def _fetched_by_page(self) -> dict[str, dict[str, _Fetched]]:
        pages: dict[str, dict[str, _Fetched]] = defaultdict(dict)
        for capture, request in traffic.script_requests(self._site, with_gets=True):
            as_code = (request.headers.get("accept") or "").startswith(JAVASCRIPT)
            referer = request.headers.get("referer") or ""
            pages[referer][capture.url] = _Fetched(capture.size, as_code)
        return pages


def _inline_text(page: Document, mark: Mark) -> str:
    return to_text(page.body[slice(*mark.inner)], page.scan.encoding)
