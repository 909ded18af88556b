"""The catalog that js/catalog.js reads: from a URL to what the folder holds for it.

Rows are spread over shards by a hash of their key, so a page loads a few small files however
large the site is. A stem is a URL without scheme and query, or a path in the folder.

    "=" stem query   the entry for a GET of exactly this URL
    "~" stem         variants for near matches: [{method, query, body, entry}], or a file of them
    "?" stem         the query parameters that were seen to select another page
    "!" stem or host the parameters that a crawl proved idle there: [name, which values]
    "<" path         the URL of a file whose path is not its stem

An entry has `location` (and `keepsMethod`) for a redirect. Otherwise it has `url` and any of
`file`, `adapted` (paths in the folder), `reply` (for scripts), `code` and `imports` (for modules
and workers). `isRoute` marks a file that only opens a router's page.
"""

import hashlib
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Set
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import unquote

from warcsieve import urls
from warcsieve.archive.secrets.redaction import REDACTED, redact_url, redact_values
from warcsieve.archive.side_files.spilling_map import SpillingMap
from warcsieve.export.runtime.scripts import js_literal
from warcsieve.export.site import SUPPORT

type SupportFile = tuple[str, Iterable[bytes]]
type Holding = dict[str, object]

_ROWS_PER_SHARD = 128
_VARIANTS_IN_SHARD = 32
_SHARD, _VARIANTS = "shard/", "variants"


def _unescaped(text: str) -> str:
    """One character for each byte, as the browser's side has it."""
    return unquote(text, "latin-1")


def _split(url: str) -> tuple[str, str]:
    """The stem, and the query with its question mark."""
    query = urls.query(url)
    stem = urls.authority(url).replace(":", "_", 1) + urls.path(url)
    return _unescaped(stem), f"?{query}" if query else ""


class _Variant(NamedTuple):
    stem: str
    turn: int
    method: str
    query: str
    body: str
    entry: dict[str, Any]


class RuntimeCatalog:
    def __init__(self) -> None:
        self._rows = SpillingMap[str, object](object)
        self._variants = SpillingMap[str, _Variant](_Variant)
        self._turn = 0

    def add(self, url: str, entry: Holding, *, near_matches: bool) -> None:
        url, entry = redact_url(url), redact_values(entry)
        stem, query = _split(url)
        self._rows[f"={_place(url)}"] = entry
        if query and (near_matches or REDACTED in query):
            self.add_variant(url, entry)
        if isinstance(file := entry.get("file"), str):
            path = file.encode().decode("latin-1")
            if path != stem:
                self._rows[f"<{path}"] = url

    def add_selecting(self, url: str, names: Iterable[str]) -> None:
        self._rows[f"?{_split(url)[0]}"] = sorted(map(_unescaped, names))

    def add_idle(self, url: str, idle: list[tuple[str, str]], *, on_host: bool) -> None:
        stem = _split(url)[0]
        self._rows[f"!{stem.partition('/')[0] if on_host else stem}"] = idle

    def add_variant(self, url: str, entry: Holding, method: str = "GET", body: str = "") -> None:
        stem, query = _split(redact_url(url))
        self._turn += 1
        variant = _Variant(stem, self._turn, method, query, body, redact_values(entry))
        self._variants[json.dumps([stem, method, query, body])] = variant

    def data(self) -> Iterator[tuple[str, object]]:
        """The name and value of each data file."""
        for stem, items in groupby(self._variants.by_key(), lambda item: item[1].stem):
            known = sorted(variant for _, variant in items)  # The latest goes last.
            variants = [
                {"method": method, "query": query, "body": body, "entry": entry}
                for _, _, method, query, body, entry in known
            ]
            if len(variants) > _VARIANTS_IN_SHARD or sum(len(each.body) for each in known) > 8192:
                self._rows[f"~{stem}"] = name = data_name(_VARIANTS, stem)
                yield name, variants
            else:
                self._rows[f"~{stem}"] = variants
        yield from self._shards()

    def _shards(self) -> Iterator[tuple[str, object]]:
        # A power of two, so that the shards keep their rows while a site grows a little.
        count = 1 << (len(self._rows) // _ROWS_PER_SHARD).bit_length()
        yield "shards", count
        by_shard, empty = SpillingMap[str, object](object), set(range(count))
        for key, row in self._rows.items():
            by_shard[f"{zlib.crc32(key[1:].encode('latin-1')) % count:08x}{key}"] = row
        for prefix, rows in groupby(by_shard.by_key(), lambda item: item[0][:8]):
            empty.remove(number := int(prefix, 16))
            yield f"{_SHARD}{number}", {key[8:]: row for key, row in rows}
        yield from ((f"{_SHARD}{number}", {}) for number in empty)


class CatalogExcerpt:
    """The data files, less all that they hold about other hosts and URLs than the given ones."""

    def __init__(self, has_origin: Callable[[str], bool], others: Callable[[], Set[str]]) -> None:
        self._has_origin = has_origin
        self._others = others
        self._named = {data_path("shards")}

    def of_file(self, path: str, read: Callable[[], bytes]) -> bool | bytes:
        """A shard's excerpt. Of any other file, whether an excerpt so far leads to it."""
        if not path.startswith(f"{SUPPORT}/data/{_SHARD}"):
            if path in self._named and path.startswith(f"{SUPPORT}/data/{_VARIANTS}/"):
                self._note((_delivery(read()) or ("", []))[1])
            return path in self._named
        if not (delivery := _delivery(read())) or not isinstance(delivery[1], dict):
            return False
        rows = {key: self._part_of(key, row) for key, row in delivery[1].items()}
        rows = {key: row for key, row in rows.items() if row}
        for key, row in rows.items():
            if key[0] in "=~":
                self._note(row)
        return b"".join(data_file(delivery[0], rows)[1])

    def _part_of(self, key: str, row: Any) -> object:
        host = re.sub(r"_(\d+)$", r":\1", key[1:].partition("/")[0])
        if self._has_origin(urls.origin(row) if key[0] == "<" else f"http://{host}"):
            return row
        if key[0] == "~" and isinstance(row, list):
            return [each for each in row if key[1:] + _unescaped(each["query"]) in self._places]
        place = _place(row) if key[0] == "<" else key[1:]
        return row if key[0] in "=<" and place in self._places else None

    @cached_property
    def _places(self) -> set[str]:
        return {_place(redact_url(url)) for url in self._others()}

    def _note(self, row: Any) -> None:
        if isinstance(row, list):
            for variant in row:
                self._note(variant["entry"])
        else:
            is_name = isinstance(row, str)
            names = (row,) if is_name else (row.get("code"), row.get("reply", {}).get("body"))
            self._named.update(data_path(name) for name in names if name)


def _place(url: str) -> str:
    stem, query = _split(url)
    return stem + _unescaped(query)


def _delivery(file: bytes) -> tuple[str, Any] | None:
    """The name and the value in a data file, unless it is damaged."""
    try:
        name, value = json.loads(b"[%s]" % file.partition(b"(")[2].rpartition(b")")[0])
    except ValueError:
        return None
    return name, value


def data_name(kind: str, identity: str) -> str:
    return f"{kind}/{hashlib.sha256(identity.encode()).hexdigest()[:20]}"


def data_path(name: str) -> str:
    return f"{SUPPORT}/data/{name}.js"


def data_file(name: str, value: object) -> SupportFile:
    text = f"warcsieve.deliver({js_literal(name)},{js_literal(value)});\n"
    return data_path(name), [text.encode()]
