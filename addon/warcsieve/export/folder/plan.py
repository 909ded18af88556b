"""Hands a site to the workers as files that they look URLs up in, so that none holds a copy."""

import contextlib
import pickle
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import msgspec

from warcsieve.archive import Archive
from warcsieve.archive.side_files.scratch_map import ScratchMap, save_map
from warcsieve.export.site import File, Site

_REMEMBERED = 20_000


def save_plan(site: Site, folder: Path) -> None:
    folder.mkdir()
    facts = (site.every_page_is_utf8, site.has_attachments)
    (folder / "site").write_bytes(
        pickle.dumps((site.archive.path.absolute(), site.selection, *facts))
    )
    rows = ((url, msgspec.json.encode(file).decode()) for url, file in site.files.items())
    save_map(folder / "files", rows)
    save_map(folder / "redirects", site.redirects.items())
    save_map(folder / "only_copies", site.only_copies.items())


@contextlib.contextmanager
def open_plan(folder: Path) -> Iterator[Site]:
    """The site that was saved. Its files and redirects cannot be changed."""
    path, selection, *facts = pickle.loads((folder / "site").read_bytes())
    file_of = msgspec.json.Decoder(File).decode
    with (
        contextlib.closing(Archive.open(path)) as archive,
        contextlib.closing(Site(archive, selection)) as site,
        contextlib.closing(ScratchMap(folder / "files")) as files,
        contextlib.closing(ScratchMap(folder / "redirects")) as redirects,
        contextlib.closing(ScratchMap(folder / "only_copies")) as only_copies,
    ):
        site.every_page_is_utf8, site.has_attachments = facts
        site.files = cast("dict[str, File]", _Saved(files, file_of))
        site.redirects = cast("dict[str, str]", _Saved(redirects, str))
        site.only_copies = dict(only_copies.items())
        yield site


class _Saved[T](Mapping[str, T]):
    def __init__(self, rows: ScratchMap, decode: Callable[[str], T]) -> None:
        @lru_cache(_REMEMBERED)
        def look_up(url: str) -> T | None:
            row = rows.get(url)
            return None if row is None else decode(row)

        self._rows = rows
        self._look_up = look_up

    def get(self, url: str, default: Any = None) -> Any:
        found = self._look_up(url)
        return default if found is None else found

    def __getitem__(self, url: str) -> T:
        if (found := self._look_up(url)) is None:
            raise KeyError(url)
        return found

    def __iter__(self) -> Iterator[str]:
        return (url for url, _ in self._rows.items())

    def __len__(self) -> int:
        return sum(1 for _ in self)
