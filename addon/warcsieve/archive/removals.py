"""`removals.json`: what was taken out of an archive for good, so that nothing brings it back.

It is a file of its own, since the index may be deleted. A URL is kept as a salted hash: that
answers whether a given URL was removed, and does not say which were. Rules are kept as typed.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, unquote_to_bytes

from warcsieve import dates
from warcsieve.archive.secrets.spellings import exact_spellings
from warcsieve.errors import ArchiveError
from warcsieve.warc import files

FILE = "removals.json"
DRAFT = f"{FILE}.new"
_MARKS = b"/?&=;+%"
# The end of a path, or of a parameter's value.
_LAST_WORD = re.compile(r"[^/:?&=*#\s]{3,200}(?=/?(?:[?&*#\s]|$))")
_NO_NAME = re.compile(r"(?:index|default|home)(?:\.\w+)?|\d+")


@dataclass(frozen=True)
class Removal:
    number: int
    at: str
    salt: str
    hashes: Sequence[str] = ()
    rules: Sequence[str] = ()
    note: str = ""
    # Hashes too: of the pages' last path segments, and of the parameters that select them.
    names: Sequence[str] = ()
    selectors: Sequence[str] = ()

    @property
    def reason(self) -> str:
        """For a verdict."""
        return (
            f"it was removed from this archive on {self.at[:10]}; "
            f"`warcsieve remove --undo {self.number}` lets it in again"
        )

    @cached_property
    def refuses(self) -> Callable[[str], bool]:
        from warcsieve.policy.gates import Gates  # Most archives have no such rules.
        from warcsieve.policy.rules import parse_rules
        from warcsieve.policy.scope import Scope
        from warcsieve.policy.verdict import Candidate

        gates = Gates(parse_rules(" ".join(self.rules), FILE, None), Scope(()))
        return lambda url: not gates.judge_url(Candidate(url)).accepted


def page_key(url: str) -> str:
    """The same under either scheme, with or without `www.`, and however the URL is escaped."""
    first, *escaped = url.partition("://")[2].removeprefix("www.").split("%")
    parts = [first]
    for part in escaped:
        byte = unquote_to_bytes(f"%{part[:2]}")
        is_literal = len(byte) == 1 and byte.isascii() and byte not in _MARKS
        parts.append((byte.decode() if is_literal else f"%{part[:2].upper()}") + part[2:])
    return quote("".join(parts), _MARKS, errors="replace")


class Removals:
    """All of one archive. It is false if there are none."""

    def __init__(self, removals: Iterable[Removal] = ()) -> None:
        self.all = tuple(removals)
        # One, unless another archive's removals were imported.
        self._salts = {removal.salt for removal in self.all}
        self._by_hash = {each: r for r in self.all for each in (*r.hashes, *r.selectors)}
        self._has_selectors = any(removal.selectors for removal in self.all)
        self._names = {each for removal in self.all for each in removal.names}
        self._with_rules = [removal for removal in self.all if removal.rules]

    @classmethod
    def of(cls, archive: Path) -> Removals:
        """Raises ArchiveError if the file is unreadable: going on would bring things back."""
        file = archive / FILE
        try:
            content = file.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except OSError as error:
            raise ArchiveError(f"cannot read {file}: {error.strerror}") from None
        import msgspec

        try:
            return cls(msgspec.json.decode(content, type=list[Removal]))
        except (msgspec.DecodeError, UnicodeError):
            raise ArchiveError(
                f"{file} is damaged; restore it, or delete it to let all that was removed in again"
            ) from None

    def __bool__(self) -> bool:
        return bool(self.all)

    def each(self) -> Iterator[Removals]:
        return (Removals([removal]) for removal in self.all)

    def covering(self, url: str) -> Removal | None:
        """The removal that keeps this URL out."""
        if not self.all:
            return None
        keys = _keys_of(url) + (_selectors_in(url) if self._has_selectors else [])
        for each in _hashes(self._salts, keys):
            if removal := self._by_hash.get(each):
                return removal
        return next((removal for removal in self._with_rules if removal.refuses(url)), None)

    def reason_against(self, url: str) -> str | None:
        removal = self.covering(url)
        return removal.reason if removal else None

    def are_named_in(self, text: str) -> bool:
        """Whether a URL or rule is removed or has a removed page's name, as its history's does."""
        if not self.all:
            return False
        if text.startswith(("http://", "https://")) and self.covering(text):
            return True
        words = _LAST_WORD.findall(unquote(text.replace("%20", "_")))
        return not self._names.isdisjoint(_hashes(self._salts, map(_spaced, words)))

    def adding(
        self,
        urls: Iterable[str],
        rules: Sequence[str] = (),
        note: str = "",
        selectors: Iterable[str] = (),
    ) -> Removals:
        """With one more, unless that would keep nothing more out.

        A selector is a URL with one parameter, and stands for that path's URLs that have it.
        """
        if any(list(removal.rules) == list(rules) for removal in self._with_rules):
            rules = ()
        urls, salt = list(urls), self.all[0].salt if self.all else os.urandom(16).hex()
        added = Removal(self._next_number(), dates.now(), salt, (), list(rules), note)
        known = Removals([*self.all, added])
        keys = {key for url in urls if not known.covering(url) for key in _keys_of(url)}
        if not (keys or rules):
            return self
        hashes, names = (sorted(_hashes([salt], each)) for each in (keys, _names_of(urls)))
        selecting = sorted(
            _hashes([salt], {key for url in selectors for key in _selectors_in(url)})
        )
        return Removals(
            [*self.all, replace(added, hashes=hashes, names=names, selectors=selecting)]
        )

    def including(self, other: Removals) -> Removals:
        """With those of another archive that are new to this one, under new numbers."""
        known = {(removal.at, removal.salt) for removal in self.all}
        new = (removal for removal in other.all if (removal.at, removal.salt) not in known)
        numbered = enumerate(new, self._next_number())
        return Removals([*self.all, *(replace(each, number=n) for n, each in numbered)])

    def without(self, numbers: Iterable[int] = (), urls: Sequence[str] = ()) -> Removals:
        undone = set(numbers)
        freed = set(
            _hashes(
                self._salts, _names_of(urls).union(*map(_keys_of, urls), *map(_selectors_in, urls))
            )
        )
        rest = (
            replace(
                removal,
                hashes=[each for each in removal.hashes if each not in freed],
                names=[each for each in removal.names if each not in freed],
                selectors=[each for each in removal.selectors if each not in freed],
            )
            for removal in self.all
            if removal.number not in undone
        )
        return Removals(each for each in rest if each.hashes or each.rules or each.selectors)

    def save(self, archive: Path) -> None:
        """In one step. Needs the writer's lock."""
        self.draft(archive)
        adopt_draft(archive)

    def draft(self, archive: Path) -> None:
        listed = json.dumps([asdict(removal) for removal in self.all], indent=1)
        files.write_new(archive / DRAFT, listed.encode())

    def _next_number(self) -> int:
        return max((removal.number for removal in self.all), default=0) + 1


def adopt_draft(archive: Path) -> None:
    if (archive / DRAFT).exists():
        (archive / DRAFT).replace(archive / FILE)
    files.sync_path(archive)


def _keys_of(url: str) -> list[str]:
    return [page_key(form) for form in exact_spellings(url)]


def _selectors_in(url: str) -> list[str]:
    place, _, query = page_key(url).partition("?")
    return [f"{place} {name}={_spaced(value)}" for name, value in parse_qsl(query)]


def _names_of(urls: Iterable[str]) -> set[str]:
    paths = (url.split("/", 3)[3].rstrip("/") for url in urls if "?" not in url)
    names = (re.split("[/:]", unquote(path))[-1] for path in paths)
    return {_spaced(name) for name in names if name and not _NO_NAME.fullmatch(name)}


def _spaced(name: str) -> str:
    return re.sub("[_+]", " ", name)


def _hashes(salts: Iterable[str], texts: Iterable[str]) -> list[str]:
    salted = (f"{salt} {text}".encode(errors="replace") for text in texts for salt in salts)
    return [hashlib.sha256(each).hexdigest()[:32] for each in salted]
