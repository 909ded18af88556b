"""Gives each file a path of its own, whatever the file system takes to be the same name."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from warcsieve.export.folder.extensions import split_extension

# macOS ignores these when it compares names.
_IGNORABLE = re.compile("[\u200c-\u200f\u206a-\u206f\ufeff]")


def folded(name: str) -> str:
    if name.isascii():
        return name if name.islower() else name.lower()
    return unicodedata.normalize("NFD", _IGNORABLE.sub("", name).upper().casefold())


@dataclass(slots=True)
class _Directory:
    prefix: str
    files: set[str] = field(default_factory=set)
    directories: dict[str, str] = field(default_factory=dict)
    entered: dict[str, "_Directory"] = field(default_factory=dict)


class Layout:
    """The names in a folder: those handed out, and those of other people's files already there.

    `is_free` says whether the file at a path is ours, so that its name may be handed out again.
    """

    def __init__(self, root: Path, is_free: Callable[[str], bool], reserved: Iterable[str]) -> None:
        self._root = root
        self._is_free = is_free
        self._next_number: dict[str, int] = {}
        self._top = self._listed("")
        for name in map(folded, reserved):
            self._top.directories.pop(name, None)
            self._top.files.add(name)

    def make_room(self, wanted: str) -> None:
        """Claims a path's directories ahead of any file that has the name of one."""
        self._directory_of(wanted)

    def claim(self, wanted: str) -> str:
        """The wanted path if it is free, and otherwise one with `-2`, `-3`... in it."""
        directory = self._directory_of(wanted)
        name = self._free_name(directory, wanted.rpartition("/")[2])
        directory.files.add(folded(name))
        path = directory.prefix + name
        return wanted if path == wanted else path

    def _directory_of(self, path: str) -> _Directory:
        directory = self._top
        for name in path.split("/")[:-1]:
            directory = directory.entered.get(folded(name)) or self._enter(directory, name)
        return directory

    def _enter(self, parent: _Directory, wanted: str) -> _Directory:
        """Directories that differ only by case become one, under the first spelling."""
        name, number = wanted, 1
        while folded(name) in parent.files:
            number += 1
            name = f"{wanted}-{number}"
        key = folded(name)
        if key not in parent.entered:
            spelling = parent.directories.setdefault(key, name)
            parent.entered[key] = self._listed(f"{parent.prefix}{spelling}/")
        return parent.entered[key]

    def _free_name(self, directory: _Directory, wanted: str) -> str:
        name = wanted
        while (key := folded(name)) in directory.files or key in directory.directories:
            clash = directory.prefix + folded(wanted)
            number = self._next_number[clash] = self._next_number.get(clash, 1) + 1
            stem, extension = split_extension(wanted)
            name = f"{stem}-{number}" + (extension and f".{extension}")
        return name

    def _listed(self, prefix: str) -> _Directory:
        """A symbolic link counts as a file, so that nothing is ever written through one."""
        directory = _Directory(prefix)
        try:
            entries = os.scandir(f"{self._root}/{prefix}")
        except (FileNotFoundError, NotADirectoryError):
            return directory
        with entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    key = folded(entry.name)
                    twin = directory.directories.get(key, "")
                    directory.directories[key] = max(twin, entry.name)
                elif not self._is_free(prefix + entry.name):
                    directory.files.add(folded(entry.name))
        return directory
