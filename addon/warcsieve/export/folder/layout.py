"""Gives each file a path of its own, whatever the file system takes to be the same name."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

from warcsieve.archive.side_files.spilling_map import SpillingMap
from warcsieve.export.folder.extensions import split_extension

_REMEMBERED = 2000
# macOS ignores these when it compares names.
_IGNORABLE = re.compile("[\u200c-\u200f\u206a-\u206f\ufeff]")


def folded(name: str) -> str:
    if name.isascii():
        return name.lower()
    name = name.encode(errors="backslashreplace").decode()  # A stranger's may not be UTF-8.
    return unicodedata.normalize("NFD", _IGNORABLE.sub("", name).upper().casefold())


class Layout:
    """The names in a folder: those handed out, and those of other people's files already there.

    `is_free` says whether the file at a path is ours, so that its name may be handed out again.
    """

    def __init__(self, root: Path, is_free: Callable[[str], bool], reserved: Iterable[str]) -> None:
        self._root = root
        self._is_free = is_free
        # Each goes by a directory's real path with a slash, followed by a folded name.
        self._files = SpillingMap[str, bool](bool)
        self._spellings = SpillingMap[str, str](str)
        self._entered = SpillingMap[str, str](str)
        self._next_number = SpillingMap[str, int](int)
        self._granted = {"": ""}
        self._list("")
        for name in map(folded, reserved):
            self._spellings.pop(name, None)
            self._files[name] = True

    def make_room(self, wanted: str) -> None:
        """Claims a path's directories ahead of any file that has the name of one."""
        self._directory(wanted.rpartition("/")[0])

    def claim(self, wanted: str) -> str:
        """The wanted path if it is free, and otherwise one with `-2`, `-3`... in it."""
        folder, _, name = wanted.rpartition("/")
        directory = self._directory(folder)
        key = clash = directory + folded(name)
        path = directory + name
        while key in self._files or key in self._spellings:
            number = self._next_number[clash] = self._next_number.get(clash, 1) + 1
            stem, extension = split_extension(name)
            numbered = f"{stem}-{number}" + (extension and f".{extension}")
            key, path = directory + folded(numbered), directory + numbered
        self._files[key] = True
        return wanted if path == wanted else path

    def _directory(self, wanted: str) -> str:
        """The real path of a directory, with a slash after it."""
        if (granted := self._granted.get(wanted)) is None:
            above, _, name = wanted.rpartition("/")
            parent = self._directory(above)
            granted = self._entered.get(parent + folded(name)) or self._enter(parent, name)
            if len(self._granted) > _REMEMBERED:
                self._granted = {"": ""}
            self._granted[wanted] = granted
        return granted

    def _enter(self, parent: str, wanted: str) -> str:
        """Directories that differ only by case become one, under the first spelling."""
        name, number = wanted, 1
        while (key := parent + folded(name)) in self._files:
            number += 1
            name = f"{wanted}-{number}"
        if not (directory := self._entered.get(key, "")):
            directory = self._entered[key] = f"{parent}{self._spellings.setdefault(key, name)}/"
            self._list(directory)
        return directory

    def _list(self, directory: str) -> None:
        """A symbolic link counts as a file, so that nothing is ever written through one."""
        try:
            entries = os.scandir(f"{self._root}/{directory}")
        except (FileNotFoundError, NotADirectoryError):
            return
        with entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    key = directory + folded(entry.name)
                    self._spellings[key] = max(self._spellings.get(key, ""), entry.name)
                elif not self._is_free(directory + entry.name):
                    self._files[directory + folded(entry.name)] = True
