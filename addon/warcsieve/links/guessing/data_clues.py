"""The files that data and configuration name, and the words that may name an index's parts."""

import io
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from warcsieve import limits
from warcsieve.links.guessing.script_clues import (
    NAMES_PER_DOCUMENT,
    folder_named,
    is_file_extension,
    script_clues,
)
from warcsieve.links.markup.entities import REFERENCES
from warcsieve.links.model import Clue, ClueKind
from warcsieve.links.source import as_text
from warcsieve.media import extensions_for
from warcsieve.media.signatures import is_text
from warcsieve.patterns import lazy

DATA_BYTES = 16 * limits.MIB
_DATA_TYPES = frozenset(
    {"application/json", "application/yaml", "application/gzip", "text/markdown", "text/plain"}
)
_VALUES = 300_000
_PLACES = 24
_TUPLE_ITEMS = 8
_SIGNATURE_BYTES = 32
_MOST_PARTS = 10_000

_FILE = lazy(
    r"""([^\s<>"'{}|\\^*?#=,;]{1,500}+(?: [-\w.()]{1,60}+){0,5}+)(\?[\w.=-]*+)?+(?:#\S*+)?+"""
)
# In YAML, Markdown and their like, a name needs no quotes.
_UNQUOTED = lazy(rb"""(?:[:=-] |\]\()([-\w./@%~:]{3,500}+)(?=[)#]|[ \t]*+(?:["'\r\n]|\Z))""")
_DATA_ATTRIBUTE = lazy(rb"""data-[-\w]{1,60}+=(?:"([^"]*+)"|'([^']*+)'|([^\s>]++))""")
_WORD = lazy(r"\w[-\w.@/]{0,150}+")
_FOLDER_KEY = lazy(r"(?:base|path|dir|root|prefix|folder)_?(?:url|uri)?\Z", re.I)
_COUNT_KEY = lazy(r"shards|parts|chunks|buckets|(?:shard|part|chunk|bucket|file)_?count", re.I)


def is_data(kind: str) -> bool:
    """Whether a file of this type, when a page loads it, may name further files."""
    return (
        kind in _DATA_TYPES
        or kind.endswith("+json")
        or (not extensions_for(kind) and kind.startswith("application/"))
    )


def data_clues(body: bytes) -> list[Clue]:
    """For JSON, CBOR and MessagePack, gzipped or not, and for any other text."""
    if body.startswith(b"\x1f\x8b"):
        with suppress(zlib.error):
            body = zlib.decompressobj(wbits=31).decompress(body, DATA_BYTES)
    if len(body) >= DATA_BYTES:
        return []
    if (tree := _from_json(body) or _from_binary(body)) is not None:
        return _DataReader(tree).clues()
    if not is_text(body[:1024]):
        return []
    names = _file_names(map(as_text, _UNQUOTED.findall(body)))
    return _only_names(script_clues(body)) + ([Clue(ClueKind.NAMES, names)] if names else [])


def inline_data_clues(text: bytes) -> list[Clue]:
    """For JSON inside a page. Every page may have some, so its words are not kept."""
    tree = _from_json(text)
    return _only_names(script_clues(text) if tree is None else _DataReader(tree).clues())


def attribute_clues(page: bytes) -> list[Clue]:
    """For all `data-` attributes, most of which are on tags that the scanner passes over."""
    written = dict.fromkeys(map(b"".join, _DATA_ATTRIBUTE.findall(page)))
    if not (values := [REFERENCES.undo(value).strip() for value in written if b"." in value]):
        return []
    nested = (value for value in values if b'"' in value or b"'" in value or b"url(" in value)
    names = _file_names(map(as_text, values))
    clues = chain.from_iterable(map(inline_data_clues, islice(nested, NAMES_PER_DOCUMENT)))
    return [*clues, Clue(ClueKind.NAMES, names)] if names else list(clues)


def _only_names(clues: list[Clue]) -> list[Clue]:
    return [clue for clue in clues if clue.kind == ClueKind.NAMES]


def _file_names(texts: Iterator[str]) -> list[str]:
    return list(dict.fromkeys(islice(filter(None, map(_file_name, texts)), NAMES_PER_DOCUMENT)))


def _file_name(text: str) -> str | None:
    found = _FILE.fullmatch(text) if "." in text else None
    if not found or (" " in text and "/" not in text):
        return None
    stem, _, extension = found[1].rpartition("/")[2].rpartition(".")
    return found[1] + (found[2] or "") if stem and is_file_extension(extension) else None


def _from_json(body: bytes) -> object:
    try:
        tree = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return tree if isinstance(tree, list | dict) else None


def _from_binary(body: bytes) -> object:
    """One array or map that runs to the end, perhaps after a short signature in ASCII."""
    start = next((at for at, byte in enumerate(body[:_SIGNATURE_BYTES]) if byte >= 0x80), None)
    if start is None or body[start] > 0xDF:
        return None
    import cbor2
    import msgspec

    with suppress(msgspec.DecodeError, RecursionError, ValueError, TypeError):
        return msgspec.msgpack.decode(body[start:])
    stream = io.BytesIO(body[start:])
    # Fractions, patterns and their like take unbounded time to build, and name no file.
    ignored = dict.fromkeys((4, 5, 30, 35, 36), lambda *_: None)
    with suppress(cbor2.CBORError, ValueError, TypeError):
        tree = cbor2.load(stream, semantic_decoders=ignored, max_depth=limits.NESTING)
        return None if stream.read(1) else tree
    return None


class _DataReader:
    """Sorts strings by their place, where all the items of a collection share one."""

    def __init__(self, tree: object) -> None:
        self._room = _VALUES
        self._strings: dict[str, list[str]] = defaultdict(list)
        self._pairs: dict[str, list[str]] = defaultdict(list)
        self._folder = ""
        self._visit(tree, "", 0)

    def clues(self) -> list[Clue]:
        names = _file_names(chain.from_iterable(self._strings.values()))
        clues = [Clue(ClueKind.NAMES, names, self._folder)] if names else []
        for kind, places in ((ClueKind.WORDS, self._strings), (ClueKind.PAIRS, self._pairs)):
            worded = (each for each in places.items() if all(map(_WORD.fullmatch, each[1])))
            for place, texts in islice(worded, _PLACES):
                texts = list(dict.fromkeys(texts)) if kind == ClueKind.WORDS else texts
                clues.append(Clue(kind, texts[: 2 * NAMES_PER_DOCUMENT], place))
        return clues

    def _visit(self, value: object, place: str, depth: int) -> None:
        self._room -= 1
        if isinstance(value, str):
            if value:
                self._strings[place].append(value)
            if not self._folder and depth <= 2 and _FOLDER_KEY.search(place):
                self._folder = folder_named(value)
        elif type(value) is int:
            if depth <= 2 and 1 < value <= _MOST_PARTS and _COUNT_KEY.search(place):
                self._room -= value
                self._strings[place] += map(str, range(value + 1))
        elif isinstance(value, list | dict) and depth < limits.NESTING:
            for step, item in self._items(value, place):
                if self._room <= 0:
                    return
                self._visit(item, f"{place}/{step}", depth + 1)

    def _items(
        self, value: list[object] | dict[object, object], place: str
    ) -> Iterator[tuple[str, object]]:
        items = list(value.values() if isinstance(value, dict) else value)
        types = set(map(type, items))
        is_small = len(items) <= _TUPLE_ITEMS
        if isinstance(value, list):
            is_tuple = is_small and (len(types) > 1 or place.endswith("*"))
            return ((str(n) if is_tuple else "*", item) for n, item in enumerate(items))
        keys = [key if isinstance(key, str) else "" for key in value]
        # A table has values of one type. A collection's member is a record, unless it is large.
        if len(types) == 1 and not (place.endswith("*") and len(items) <= 4 * _TUPLE_ITEMS):
            self._room -= len(keys)
            self._strings[f"{place}/#"] += keys
            if types == {str}:
                self._pairs[place] += chain.from_iterable(zip(keys, map(str, items), strict=True))
            if not (is_small and all(map(str.isidentifier, keys))) or (place and types == {dict}):
                return (("*", item) for item in items)
        return zip((key[:40] for key in keys), items, strict=True)
