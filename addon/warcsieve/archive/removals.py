"""`removals.json`: what was taken out of an archive for good, so that nothing brings it back.

It is a file of its own, since the index may be deleted. A URL is kept as a salted hash: that
answers whether a given URL was removed, and does not say which were. Rules are kept as typed.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote, unquote_to_bytes

from warcsieve import dates
from warcsieve.archive.secrets.spellings import exact_spellings
from warcsieve.errors import ArchiveError

FILE = "removals.json"
_MARKS = b"/?&=;+%"
# The end of a path, or of a parameter's value.
_LAST_WORD = re.compile(r"[^/:?&=*#\s]{3,200}(?=/?(?:[?&*#\s]|$))")
_NO_NAME = re.compile(r"(?:index|default|home)(?:\.\w+)?|\d+")


@dataclass(frozen=True)
class Removal:
    number: int
    at: str
    hashes: Sequence[str]
    rules: Sequence[str] = ()
    note: str = ""
    names: Sequence[str] = ()  # Hashes too, of the pages' last path segments.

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

    def __init__(self, removals: Iterable[Removal] = (), salt: str = "") -> None:
        self.all = tuple(removals)
        self._salt = salt or os.urandom(16).hex()
        self._by_hash = {each: removal for removal in self.all for each in removal.hashes}
        self._names = {each for removal in self.all for each in removal.names}
        self._with_rules = [removal for removal in self.all if removal.rules]

    @classmethod
    def of(cls, archive: Path) -> Removals:
        """Raises ArchiveError if the file is unreadable: going on would bring things back."""
        file = archive / FILE
        try:
            stored = json.loads(file.read_bytes())
            return cls((Removal(**each) for each in stored["removals"]), stored["salt"])
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except OSError as error:
            raise ArchiveError(f"cannot read {file}: {error.strerror}") from None
        except (ValueError, TypeError, KeyError):
            raise ArchiveError(
                f"{file} is damaged; restore it, or delete it to let all that was removed in again"
            ) from None

    def __bool__(self) -> bool:
        return bool(self.all)

    def covering(self, url: str) -> Removal | None:
        """The removal that keeps this URL out."""
        if not self.all:
            return None
        for each in self._hashes(url):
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
        return any(self._name_hash(word) in self._names for word in words)

    def adding(self, urls: Iterable[str], rules: Sequence[str] = (), note: str = "") -> Removals:
        """With one more, unless that would keep nothing more out."""
        if any(list(removal.rules) == list(rules) for removal in self._with_rules):
            rules = ()
        number = max((removal.number for removal in self.all), default=0) + 1
        added = Removal(number, dates.now(), (), tuple(rules), note)
        known = Removals([*self.all, added], self._salt)
        urls = list(urls)
        hashes = {each for url in urls if not known.covering(url) for each in self._hashes(url)}
        if not (hashes or rules):
            return self
        added = replace(added, hashes=sorted(hashes), names=sorted(self._names_of(urls)))
        return Removals([*self.all, added], self._salt)

    def without(self, numbers: Iterable[int] = (), urls: Sequence[str] = ()) -> Removals:
        undone = set(numbers)
        freed = self._names_of(urls).union(*map(self._hashes, urls))
        rest = (
            replace(
                removal,
                hashes=[each for each in removal.hashes if each not in freed],
                names=[each for each in removal.names if each not in freed],
            )
            for removal in self.all
            if removal.number not in undone
        )
        return Removals((each for each in rest if each.hashes or each.rules), self._salt)

    def to_bytes(self) -> bytes:
        stored = {"salt": self._salt, "removals": [asdict(removal) for removal in self.all]}
        return json.dumps(stored, indent=1).encode()

    def _hashes(self, url: str) -> list[str]:
        return [self._hash(page_key(form)) for form in exact_spellings(url)]

    def _names_of(self, urls: Iterable[str]) -> set[str]:
        paths = (url.split("/", 3)[3].rstrip("/") for url in urls if "?" not in url)
        names = (re.split("[/:]", unquote(path))[-1] for path in paths)
        return {self._name_hash(name) for name in names if name and not _NO_NAME.fullmatch(name)}

    def _name_hash(self, name: str) -> str:
        return self._hash(re.sub("[_+]", " ", name))

    def _hash(self, text: str) -> str:
        return hashlib.sha256(f"{self._salt} {text}".encode(errors="replace")).hexdigest()[:32]
