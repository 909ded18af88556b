"""Finds the WARC and ARC data in what the user names: files, folders and WACZ packages."""

from __future__ import annotations

import io
import lzma
import os
import re
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

from warcsieve import limits
from warcsieve.archive import index
from warcsieve.errors import UsageError
from warcsieve.warc import gzip_members
from warcsieve.warc.files import FOLDER, listing, strangers
from warcsieve.warc.records import Damage
from warcsieve.warc.salvage import ARC, WARC, Syntax
from warcsieve.warc.streams import FileStream, next_member, reader_of

if TYPE_CHECKING:
    from collections.abc import Buffer

_KNOWN_NAME = re.compile(r"\.(w?arc(\.gz)?(\.open)?|wacz)$", re.I)
_MEMBER_NAME = re.compile(rf"archive/[^./][^/]*$|(?!__MACOSX/).*{_KNOWN_NAME.pattern}", re.I)
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_LOCAL_SIGNATURE = b"PK\x03\x04"
_EXPANSION_RATIO = 100
_SNIFFED = 16 * limits.KIB
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    EOFError,
    NotImplementedError,
    OSError,
    RuntimeError,
    ValueError,
)


@dataclass(frozen=True, slots=True)
class InputFile:
    """One run of records. Its file is open only until the next source is asked for."""

    name: str
    file: IO[bytes]
    size: int
    limit: int  # on what it may expand to
    syntax: Syntax
    gzipped: bool


def list_inputs(paths: Iterable[Path], target: Path) -> tuple[list[Path], list[Path]]:
    """The files and the warcsieve archives that the paths stand for, all but the target itself."""
    files: list[Path] = []
    archives: list[Path] = []
    for path in paths:
        if path.is_dir():
            found = _archives_below(path)
            inside = [file for file in _files_below(path, found) if file.is_file()]
            others = [each for each in found if each.resolve() != target.resolve()]
            if found and not (others or inside):
                raise UsageError(f"{path} is the archive to import into; name another with -a")
            if not (others or inside):
                raise UsageError(f"{path}: no WARC, ARC or WACZ file in this folder")
            files += sorted(inside)
            archives += others
        elif path.is_file():
            files.append(path)
        elif path.exists():
            raise UsageError(f"{path}: expected a regular file, since an import reads it twice")
        else:
            raise UsageError(f"{path}: no such file")
    for path in files:
        if not os.access(path, os.R_OK):
            raise UsageError(f"{path}: no permission to read it")
    return list(dict.fromkeys(files)), list(dict.fromkeys(archives))


def _archives_below(folder: Path) -> list[Path]:
    """Heritrix also has a folder `warcs`, so the names in it decide."""
    found = (each.parent for each in sorted(folder.rglob(FOLDER)) if each.is_dir())
    return [each for each in found if listing(each) or (each / index.FILE).is_file()]


def _files_below(folder: Path, archives: list[Path]) -> Iterator[Path]:
    """Not an archive's own, nor those that a mirror has copied from its site."""
    own = {each / FOLDER / name for each in archives for name in os.listdir(each / FOLDER)}
    own -= {stranger for each in archives for stranger in strangers(each)}
    mirrors = {each.parent for each in archives if each.name == "_archive"}
    for file in folder.rglob("*"):
        if _KNOWN_NAME.search(file.name) and file not in own and mirrors.isdisjoint(file.parents):
            yield file


def sources_in(path: Path, scratch: Path | None = None) -> Iterator[InputFile | Damage]:
    with path.open("rb") as file:
        limit = max(limits.DECODED_BYTES, _EXPANSION_RATIO * os.fstat(file.fileno()).st_size)
        yield from _sources(str(path), file, limit, scratch, depth=0)


def _sources(
    name: str, file: IO[bytes], limit: int, scratch: Path | None, depth: int
) -> Iterator[InputFile | Damage]:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    # A collection downloaded from Browsertrix is a WACZ of WACZ files.
    if file.read(2) == b"PK" and depth < 2:
        if package := _package(file):
            yield from _members(name, file, limit, package, scratch, depth)
            return
        # Members are stored uncompressed, so their records may still be found.
        yield Damage(name, None, "its ZIP directory is missing or damaged")
    # A server may put its own gzip around a file that has it already.
    stream = FileStream(reader_of(file), gzipped=True)
    if depth < 2 and stream.peek(len(gzip_members.MAGIC)) == gzip_members.MAGIC:
        with tempfile.TemporaryFile(dir=scratch) as inner:
            inner.writelines(stream.chunks(limit))
            if stream.gap or stream.peek(1):
                yield Damage(name, None, "its outer gzip layer cannot be read to its end")
            yield from _sources(name, inner, limit, scratch, depth + 1)
    elif layout := _layout(file, size):
        yield InputFile(name, file, size, limit, *layout)
    else:
        yield Damage(name, None, "not a WARC, ARC or WACZ file" if size else "the file is empty")


def _package(file: IO[bytes]) -> zipfile.ZipFile | None:
    """None if the ZIP directory cannot be read, or no longer says where the archives are."""
    try:
        package = zipfile.ZipFile(file)
        for member in _archives_in(package)[: limits.WACZ_MEMBERS]:
            _start_of(file, member)
    except _ZIP_ERRORS:
        return None
    return package


def _archives_in(package: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [member for member in package.infolist() if _MEMBER_NAME.match(member.filename)]


def _start_of(file: IO[bytes], member: zipfile.ZipInfo) -> int:
    file.seek(member.header_offset)
    signature, name_size, extra_size = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
    start: int = file.tell() + name_size + extra_size
    if signature != _LOCAL_SIGNATURE or start + member.compress_size > file.seek(0, io.SEEK_END):
        raise zipfile.BadZipFile
    return start


def _layout(file: IO[bytes], size: int) -> tuple[Syntax, bool] | None:
    """Goes by content. If the start is damaged, the first record that can be found decides."""
    read_at = reader_of(file)
    plain = FileStream(read_at, gzipped=False)
    if syntax := _syntax_at(plain):
        return syntax, False
    if plain.peek(3) == gzip_members.MAGIC and (
        syntax := _syntax_at(FileStream(read_at, gzipped=True))
    ):
        return syntax, True
    plain.skip_to(WARC.start)
    offset = next_member(read_at, 0)
    while offset < plain.offset:
        if syntax := _syntax_at(
            FileStream(read_at, gzipped=True, offset=offset), anywhere=not offset
        ):
            return syntax, True
        offset = next_member(read_at, offset + 1)
    if plain.offset < size:
        return WARC, False
    return (ARC, False) if _syntax_at(FileStream(read_at, gzipped=False), anywhere=True) else None


def _syntax_at(stream: FileStream, *, anywhere: bool = False) -> Syntax | None:
    head = stream.peek(_SNIFFED).lstrip()
    for syntax in (WARC, ARC):
        if (syntax.start.search if anywhere else syntax.start.match)(head):
            return syntax
    return None


def _members(
    name: str,
    file: IO[bytes],
    limit: int,
    package: zipfile.ZipFile,
    scratch: Path | None,
    depth: int,
) -> Iterator[InputFile | Damage]:
    members = _archives_in(package)
    if problem := _refusal(len(package.infolist()), members, file.seek(0, io.SEEK_END), limit):
        yield Damage(name, None, problem)
        return
    total = sum(member.file_size for member in members)
    for member in members:
        member_name = f"{name}/{member.filename}"
        with _opened(file, package, member, scratch) as (content, problem):
            if problem:
                yield Damage(member_name, None, problem)
            if content:
                # Members share the limit, by number and by size, so that nesting gains little.
                share = limit // len(members) + limit * member.file_size // (total or 1)
                yield from _sources(member_name, content, share, scratch, depth + 1)


def _refusal(count: int, members: list[zipfile.ZipInfo], size: int, limit: int) -> str | None:
    if count > limits.WACZ_MEMBERS:
        return f"it has {count:,} members, past the limit of {limits.WACZ_MEMBERS:,}"
    if sum(member.file_size for member in members) > limit:
        return f"it expands to more than the limit of {limit:,} bytes"
    if sum(member.compress_size for member in members) > size:
        return "its members overlap"
    return None if members else "this ZIP file holds no WARC or ARC file"


@contextmanager
def _opened(
    file: IO[bytes], package: zipfile.ZipFile, member: zipfile.ZipInfo, scratch: Path | None
) -> Iterator[tuple[IO[bytes] | None, str | None]]:
    """As much of a member as can be read, and what is wrong with it."""
    if member.flag_bits & 1:
        yield None, "it is encrypted"
    elif member.compress_type == zipfile.ZIP_STORED:
        # Read in place: zipfile would withhold good records once its checksum fails.
        window = _Window(file, _start_of(file, member), member.compress_size)
        yield io.BufferedReader(window), None
    else:
        with tempfile.TemporaryFile(dir=scratch) as copy:
            problem = None
            chunks = _unzipped(package, member)
            while True:
                try:
                    chunk = next(chunks, b"")
                except _ZIP_ERRORS as error:
                    chunk, problem = b"", f"it cannot be unzipped to its end ({error})"
                if not copy.write(chunk):
                    break
            yield copy if copy.tell() or not problem else None, problem


def _unzipped(package: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    if member.compress_type != zipfile.ZIP_DEFLATED:
        # zipfile cannot bound the memory of the other methods.
        raise NotImplementedError("WACZ allows no compression but deflate")
    with package.open(member) as content:
        while chunk := content.read(_SNIFFED):
            yield chunk


class _Window(io.RawIOBase):
    """A part of a file, as a file."""

    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self._file, self._start, self._size = file, start, size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        self._file.seek(self._start + self._position)
        data = self._file.read(max(0, min(len(view), self._size - self._position)))
        view[: len(data)] = data
        self._position += len(data)
        return len(data)
