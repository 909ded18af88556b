"""Modules without the runtime: each page carries its modules as data: URLs in an import map."""

from __future__ import annotations

import base64
from typing import TYPE_CHECKING

from warcsieve.export.runtime.scripts import JAVASCRIPT, PageScript, js_literal
from warcsieve.export.runtime.tags import script_tag, source_of
from warcsieve.export.site import UNREADABLE, File, Site, relative
from warcsieve.links import ImportMap, Mark

if TYPE_CHECKING:
    from warcsieve.export.documents.document import Document
    from warcsieve.export.runtime.spots import Spot


class ModuleInliner:
    def __init__(self, site: Site, page: Document) -> None:
        self._site = site
        self._page = page
        self._map = ImportMap()
        self._wanted: list[str] = []

    def inline(self, scripts: list[Mark]) -> None:
        page = self._page
        for mark in scripts:
            if mark.value == "importmap":
                self._map.add(mark.text, page.base)
                page.replace(mark.start, mark.end, "")
        for mark in scripts:
            if mark.value == "module" and (code := self._entry(mark)) is not None:
                tag = script_tag(mark, type="module", src=_data_url(JAVASCRIPT, code.encode()))
                page.replace(mark.start, mark.end, f"{tag}</script>")
        imports: dict[str, str] = {}
        for url in self._wanted:  # It grows as each module's imports are met.
            if url not in imports and (source := self._module(url)):
                imports[url] = source
        page.add_to_head(f'<script type="importmap">{js_literal({"imports": imports})}</script>')

    def _entry(self, mark: Mark) -> str | None:
        if "src" not in mark.attributes:
            return self._linked(PageScript(mark.text), self._page.base, self._page.file)
        if not (file := source_of(self._site, self._page, mark)):
            return None
        self._wanted.append(file.url)
        return f"import {js_literal(file.url)};"

    def _module(self, url: str) -> str | None:
        if not (found := self._site.find(url)) or (file := found[0]).is_error:
            return None
        try:
            if file.type != JAVASCRIPT:
                return _data_url(file.type, self._site.read(file))
            code = self._linked(PageScript.of(self._site, file), file.url, file)
        except UNREADABLE:
            return None
        # Equal text at two addresses must still make two modules.
        return _data_url(JAVASCRIPT, f"{code}\n//# sourceURL={file.url}".encode())

    def _linked(self, script: PageScript, base: str, file: File) -> str:
        def edit(spot: Spot) -> str | None:
            if spot.kind == "meta":
                path = js_literal(relative(self._page.file.path, file.path))
                return f"Object({{url:new URL({path},document.baseURI).href}})"
            if spot.specifier and (url := self._map.resolve(spot.specifier, base)):
                self._wanted.append(url)
                return js_literal(url)
            return None

        return script.edited(edit)


def _data_url(media_type: str, body: bytes) -> str:
    return f"data:{media_type};charset=utf-8;base64,{base64.b64encode(body).decode()}"
