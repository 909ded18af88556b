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
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from warcsieve import urls
from warcsieve.archive.secrets.redaction import REDACTED, redact_url, redact_values
from warcsieve.export.runtime.scripts import js_literal
from warcsieve.export.site import SUPPORT

type SupportFile = tuple[str, Iterable[bytes]]
type Holding = dict[str, object]

_ROWS_PER_SHARD = 128
_VARIANTS_IN_SHARD = 32


def _unescaped(text: str) -> str:
    """One character for each byte, as the browser's side has it."""
    return unquote(text, "latin-1")


def _split(url: str) -> tuple[str, str]:
    """The stem, and the query with its question mark."""
    query = urls.query(url)
    stem = urls.authority(url).replace(":", "_", 1) + urls.path(url)
    return _unescaped(stem), f"?{query}" if query else ""


class RuntimeCatalog:
    def __init__(self) -> None:
        self._rows: dict[str, object] = {}
        self._variants: dict[str, dict[tuple[str, str, str], Holding]] = defaultdict(dict)

    def add(self, url: str, entry: Holding, *, near_matches: bool) -> None:
        url, entry = redact_url(url), redact_values(entry)
        stem, query = _split(url)
        self._rows[f"={stem}{_unescaped(query)}"] = entry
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
        self._variants[stem].pop((method, query, body), None)  # The latest goes last.
        self._variants[stem][method, query, body] = redact_values(entry)

    def data(self) -> Iterator[tuple[str, object]]:
        """The name and value of each data file."""
        for stem, known in self._variants.items():
            variants = [
                {"method": method, "query": query, "body": body, "entry": entry}
                for (method, query, body), entry in known.items()
            ]
            if len(variants) > _VARIANTS_IN_SHARD or sum(len(key[2]) for key in known) > 8192:
                self._rows[f"~{stem}"] = name = data_name("variants", stem)
                yield name, variants
            else:
                self._rows[f"~{stem}"] = variants
        # A power of two, so that the shards keep their rows while a site grows a little.
        count = 1 << (len(self._rows) // _ROWS_PER_SHARD).bit_length()
        shards: list[dict[str, object]] = [{} for _ in range(count)]
        for key in sorted(self._rows):
            shards[zlib.crc32(key[1:].encode("latin-1")) % count][key] = self._rows[key]
        yield "shards", count
        yield from ((f"shard/{number}", rows) for number, rows in enumerate(shards))


def data_name(kind: str, identity: str) -> str:
    return f"{kind}/{hashlib.sha256(identity.encode()).hexdigest()[:20]}"


def data_path(name: str) -> str:
    return f"{SUPPORT}/data/{name}.js"


def data_file(name: str, value: object) -> SupportFile:
    text = f"warcsieve.deliver({js_literal(name)},{js_literal(value)});\n"
    return data_path(name), [text.encode()]
