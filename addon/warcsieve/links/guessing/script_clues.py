"""Strings in a script that look like files, and the names that it puts together.

Nothing is tokenised. One search finds each string that ends in an extension, and the expression
that ends there is read from right to left, in a reversed copy of the script.
"""

import re
from collections import defaultdict
from itertools import islice
from typing import NamedTuple

from warcsieve.links.model import Clue, ClueKind
from warcsieve.links.source import as_text
from warcsieve.media import type_for_extension
from warcsieve.patterns import lazy

NAMES_PER_DOCUMENT = 50_000
# A source map is for debugging. The others more often end a host's or a property's name.
_NOT_GUESSED = frozenset(
    {"map", "ai", "ps", "text", "dot", "doc", "cur", "mid", "qt", "ts", "markdown"}
)
_UNLISTED = frozenset({"bin", "dat", "data", "topojson", "kml", "gpx", "toml", "lottie", "ndjson"})

_ENDING = lazy(rb"""\.([A-Za-z][A-Za-z0-9_]{1,11}+)([?#][^"'`\s\\<>]{0,200}+)?+(?=\\{0,7}+["'`])""")
_CSS_URL = lazy(rb"url\(([-\w./@%:]{1,500}+)\)")
_VERSION_QUERY = lazy(rb"\?(?:(?:v|ver|version|h|hash|rev)=[\w.-]++|[\da-f.]++)")
_CHUNK_ID = lazy(rb"""\.e\((?:/\*[^*]{0,200}+\*/ ?)?+(\d++(?:e\d)?|["`][-\w.~]{1,200}+["`])\)""")
_TABLE = lazy(rb"\(*+\{([^{}]*+)\}\)?\[([\w$]++)\](\s*+(?:\|\||\?\?)\s*+\2)?\)*+")
_ROW = lazy(rb"""(?<![^,\s])("[^"]*+"|'[^']*+'|[\w$]++)\s*+:\s*+["'`]([^"'`]*+)["'`]""")
_CASE = lazy(rb"""(?<=[(:])\s?([-\w$"'`]++)\s?===?\s?([-\w$"'`]++)\s?\?\s?["'`]([^"'`]*+)["'`]""")
_ASSIGNED_FOLDER = (
    rb"""\\?["']?\s*+[:=]\s*+(?:\w++ ?\+ ?(?=.\.))?\\?["'`]((?:[-\w./:~@%]|\\/){1,300}+)\\?["'`]"""
)
_FOLDER_WORD = lazy(rb"(?i:base|path|dir|root|prefix|folder)(?:s|_?(?i:url|uri))?+")
_NAMED_FOLDER = lazy(_FOLDER_WORD.pattern + _ASSIGNED_FOLDER)
_LAST_NAME = lazy(rb"(?<![\w$])[\w$]++\Z")
_COMMENT_LINE = lazy(rb"\n[ \t]*+(?:\*|//)[^\n]*+\Z")
_IS_KEY = lazy(rb"""["']:\s*+(?!["'`])""")
_NEARBY = 1000
_LOOKUPS = 32
_PARTS = 12

# These read the reversed script.
_FIXED = lazy(rb"(?:/\\{1,4}+|[-\w./@~%:$()\[\]\x80-\xff]){0,1000}+")
_QUOTE = lazy(rb"""["'`]\\{0,7}+""")
_JOINT = lazy(rb"\s*+(?:\+|\(tacnoc\.\)?|,(?=\s?[\w$.]{1,60}+\(tacnoc\.))\s*+")
_PROPERTIES = lazy(rb"(?:(?!tacnoc\.)[\w$]{1,100}+|\.\??){0,20}+")
_BRACKET = lazy(rb"[(){}\[\]]")
_SENT_TO = lazy(
    rb"""\s*+(?:\((?:tsop|tup|hctap|eteled|nocaeBdnes)|,["'](?i:tsop|tup|hctap|eteled)["'])"""
)


class _Gap(NamedTuple):
    """A part of a name that an expression supplies."""

    code: bytes


class _Table(NamedTuple):
    rows: dict[str, str]
    variable: bytes  # What is looked up.
    falls_back: bool  # A key that is not listed stands for itself.


type _Part = str | _Gap

_PUBLIC_PATH = _Gap(b".p")  # As webpack and its kin call it.


def is_file_extension(extension: str) -> bool:
    extension = extension.lower()
    is_known = extension in _UNLISTED or type_for_extension(extension) is not None
    return is_known and extension not in _NOT_GUESSED


def script_clues(script: bytes) -> list[Clue]:
    return _ScriptReader(script).clues() if b"." in script else []


class _ScriptReader:
    def __init__(self, script: bytes) -> None:
        self._script = script
        self._reversed = script[::-1]
        self._effort = len(script) + 1000  # Bounds the bytes that are searched for brackets.
        self._constants: dict[bytes, str] = {}
        self._nearby: dict[int, str] = {}
        self._names: dict[str, dict[str, None]] = defaultdict(dict)
        self._clues: list[Clue] = []

    def clues(self) -> list[Clue]:
        script, room = self._script, NAMES_PER_DOCUMENT
        for ending in _ENDING.finditer(script):
            is_known = is_file_extension(ending[1].decode())
            # An unknown extension counts only after a gap, as in `${part}.idx`.
            if is_known or script[ending.start() - 1] in b"}\"'":
                if not (room := room - 1):
                    break
                self._read(ending, is_known)
        for name in map(as_text, _CSS_URL.findall(script)[:room]):
            if is_file_extension(name.rpartition(".")[2]):
                self._names[""][name] = None
        if ids := _CHUNK_ID.findall(script):
            self._clues.append(Clue(ClueKind.WORDS, list(dict.fromkeys(map(_key, ids))), "chunk"))
        names = [Clue(ClueKind.NAMES, list(texts), base) for base, texts in self._names.items()]
        return names + self._clues

    def _read(self, ending: re.Match[bytes], is_known: bool) -> None:
        at = ending.start()
        parts = self._parts_before(len(self._script) - ending.end(1))
        if not parts or _COMMENT_LINE.search(self._script, max(at - 200, 0), at):
            return
        if str(parts[0]).startswith(".") and _IS_KEY.match(self._script, ending.end()):
            return  # A bundle's name for a module that it holds.
        self._read_tables(parts, at)
        if any(
            isinstance(p, _Gap) and (t := _table_in(p.code)) and not t.falls_back for p in parts
        ):
            return
        base = None
        while isinstance(parts[0], _Gap) and not _is_suffix(parts[1]):
            base = parts.pop(0)
        pieces = "".join(part if isinstance(part, str) else "\0" for part in parts).split("\0")
        assert isinstance(base, _Gap | None)
        is_located = "/" in pieces[0] or (base and _FOLDER_WORD.search(base.code))
        if not (is_known or is_located) or "node_modules/" in pieces[0]:
            return
        is_chunk = len(pieces) > 1 and ending[1] in (b"js", b"css")
        folder = self._folder(base or (_PUBLIC_PATH if is_chunk else None), at)
        if base and pieces[0].startswith("/"):
            pieces[0] = pieces[0][1:]
            folder = folder or "/"
        if len(pieces) in (2, 3):
            if is_located or pieces[0] or pieces[-1].endswith((".json", ".js")):
                self._clues.append(Clue(ClueKind.PATTERN, pieces, folder))
        elif len(pieces) == 1 and not _is_suffix(pieces[0].rpartition("/")[2], "."):
            query = ending[2] if ending[2] and _VERSION_QUERY.fullmatch(ending[2]) else b""
            self._names[folder][pieces[0] + query.decode()] = None

    def _read_tables(self, parts: list[_Part], at: int) -> None:
        """A bundler's `"js/" + ({1: "about"}[id] || id) + "." + {1: "9f", 2: "c4"}[id] + ".js"`."""
        tables = {p: t for p in parts if isinstance(p, _Gap) and (t := _table_in(p.code))}
        if not tables:
            return
        index = _Gap(next(iter(tables.values())).variable)
        if isinstance(parts[0], _Gap) and parts[0] not in (index, *tables):
            parts = parts[1:]
        if any(isinstance(part, _Gap) and part != index and part not in tables for part in parts):
            return
        complete = [table for table in tables.values() if not table.falls_back]
        rows = {gap: table.rows for gap, table in tables.items()}
        names = [
            "".join(p if isinstance(p, str) else rows.get(p, {}).get(key, key) for p in parts)
            for key in islice((complete or [*tables.values()])[-1].rows, NAMES_PER_DOCUMENT)
        ]
        self._effort -= sum(map(len, names)) // 16
        self._clues.append(Clue(ClueKind.CHUNKS, names, self._folder(_PUBLIC_PATH, at)))

    def _parts_before(self, position: int) -> list[_Part]:
        """The parts of the string that ends here; none if it is prose, or is posted to."""
        text = self._reversed
        parts: list[_Part] = []
        in_string = True
        while len(parts) < _PARTS:
            if in_string:
                fixed = _FIXED.match(text, position)
                assert fixed
                position = fixed.end()
                if fixed[0]:
                    parts.append(as_text(fixed[0][::-1].replace(b"\\", b"")))
                if text.startswith(b"}", position):
                    end = self._past_brackets(position)
                    if not text.startswith(b"$", end):
                        return []
                    parts.append(_Gap(text[position + 1 : end - 1][::-1].strip()))
                    position = end + 1
                    continue
                if not (quote := _QUOTE.match(text, position)):
                    return []
                position = quote.end()
            elif (end := self._past_operand(position)) > position:
                parts.append(_Gap(text[position:end][::-1]))
                position = end
            if not (joint := _JOINT.match(text, position)):
                return [] if _SENT_TO.match(text, position) else parts[::-1]
            quote = _QUOTE.match(text, joint.end())
            in_string, position = quote is not None, (quote or joint).end()
        return []

    def _past_operand(self, position: int) -> int:
        text = self._reversed
        for _ in range(_PARTS):
            names = _PROPERTIES.match(text, position)
            assert names
            position = names.end()
            is_whole = names[0] and not names[0].endswith((b".", b"?"))
            if is_whole or not text.startswith((b")", b"]", b"}"), position):
                break
            position, is_table = self._past_brackets(position), text.startswith(b"}", position)
            if is_table or text.startswith(b"nruter", position):
                break
        return position

    def _past_brackets(self, position: int) -> int:
        depth, end = 0, position + max(self._effort, 0)
        for bracket in _BRACKET.finditer(self._reversed, position, end):
            depth += 1 if bracket[0] in b")]}" else -1
            if not depth:
                end = bracket.end()
                break
        self._effort -= end - position
        return end

    def _folder(self, base: _Gap | None, at: int) -> str:
        """The constant that the script puts in front, or else a folder that it names nearby."""
        name = _LAST_NAME.search(base.code[-60:]) if base else None
        if base and name and (len(name[0]) > 2 or base.code.endswith(b".p")):
            word = b".p" if name[0] == b"p" else name[0]
            if word not in self._constants and len(self._constants) < _LOOKUPS:
                assigned = re.finditer(re.escape(word) + _ASSIGNED_FOLDER, self._script)
                self._constants[word] = next(filter(None, map(_as_folder, assigned)), "")
            if folder := self._constants.get(word):
                return folder
        if (stretch := at // _NEARBY) not in self._nearby:
            span = max(stretch - 1, 0) * _NEARBY, (stretch + 2) * _NEARBY
            named = sorted(
                _NAMED_FOLDER.finditer(self._script, *span), key=lambda n: abs(n.end() - at)
            )
            self._nearby[stretch] = next(filter(None, map(_as_folder, named)), "")
        return self._nearby[stretch]


def _table_in(code: bytes) -> _Table | None:
    """A look-up in an object, or the chain of conditions that a minifier makes of a short one."""
    if table := _TABLE.fullmatch(code):
        rows = {_key(key): as_text(value) for key, value in _ROW.findall(table[1])}
        return _Table(rows, table[2], bool(table[3]))
    if not (cases := _CASE.findall(b"(" + code)):
        return None
    left, right, _ = cases[0]
    index = right if left[:1] in b"0123456789\"'`" else left
    rows = {_key(left if right == index else right): as_text(name) for left, right, name in cases}
    return _Table(rows, index, code.rstrip(b") ").endswith(index))


def folder_named(text: str) -> str:
    """The text with a closing slash, if it can be a folder."""
    last = text.rpartition("/")[2]
    is_folder = last in (".", "..") or ("/" in text and "." not in last)
    return text.removesuffix("/") + "/" if is_folder else ""


def _as_folder(assigned: re.Match[bytes]) -> str:
    return folder_named(as_text(assigned[1].replace(b"\\", b"")))


def _is_suffix(part: _Part, marks: str = ".-_@") -> bool:
    return isinstance(part, str) and part[:1] in marks


def _key(written: bytes) -> str:
    """Minifiers write 1000 as `1e3`."""
    if re.fullmatch(rb"\d{1,9}e\d", written):
        return str(int(float(written)))
    return as_text(written.strip(b"\"'`"))
