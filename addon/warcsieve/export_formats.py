"""The formats that an export can write. A new one needs a row here, and its writer."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from pkgutil import resolve_name
from typing import Any


class Contents(Enum):
    """What a format holds, and so what its writer is given (see `export.running`)."""

    FOLDER = auto()  # One file for each URL, in a folder.
    FILES = auto()  # One part for each URL, in one file.
    CAPTURES = auto()  # Every selected capture as it is, in one file or a bag.


@dataclass(frozen=True, slots=True)
class ExportFormat:
    """An earlier export has `signature` near its start, or in `member` if it is a ZIP file."""

    name: str
    label: str
    summary: str
    contents: Contents
    # By name, so that settings and --help need not load it.
    writer_name: str
    suffixes: tuple[str, ...] = ()
    signature: bytes = b""
    member: str | None = None
    points_into_archive: bool = False
    is_bag: bool = False

    @property
    def is_folder(self) -> bool:
        return self.contents is Contents.FOLDER

    def writer(self) -> Callable[..., Any]:
        found: Callable[..., Any] = resolve_name(self.writer_name)
        return found


_ALL = (
    ExportFormat(
        "folder",
        "Folder",
        "Opens in any browser, offline",
        Contents.FOLDER,
        "warcsieve.export.folder.writing:write_folder",
    ),
    ExportFormat(
        "mhtml",
        "MHTML",
        "The pages in one file",
        Contents.FILES,
        "warcsieve.export.single.mhtml:write_mhtml",
        (".mht", ".mhtml"),
        rb"\AFrom: <Saved by warcsieve>",
    ),
    ExportFormat(
        "wacz",
        "WACZ",
        "For replay in other tools",
        Contents.CAPTURES,
        "warcsieve.export.single.wacz:write_wacz",
        (".wacz",),
        rb'"software":\s*"warcsieve ',
        member="datapackage.json",
    ),
    ExportFormat(
        "warc",
        "WARC",
        "Every capture in one file",
        Contents.CAPTURES,
        "warcsieve.export.single.warc:write_warc",
        (".warc.gz", ".warc"),
        rb"\AWARC/1\.1\r\n([^\r\n]+\r\n)+\r\nsoftware: warcsieve/"
        rb".*\nformat: .*\nwarcsieve-export: ",
    ),
    ExportFormat(
        "bagit",
        "BagIt",
        "With checksums, for a deposit",
        Contents.CAPTURES,
        "warcsieve.export.single.bag:write_bag",
        is_bag=True,
    ),
    ExportFormat(
        "cdxj",
        "CDXJ",
        "An index of the WARC files",
        Contents.CAPTURES,
        "warcsieve.export.single.cdxj:write_cdxj",
        (".cdxj",),
        # An index names no maker, so one that looks like ours has to count as ours.
        rb'\A\S+ \d+ \{"url":',
        points_into_archive=True,
    ),
)
EXPORT_FORMATS = {each.name: each for each in _ALL}


def format_for_name(file_name: str) -> str | None:
    return next((each.name for each in _ALL if file_name.lower().endswith(each.suffixes)), None)
