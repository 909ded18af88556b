"""The archive: WARC files, which are the truth, and the SQLite index over them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from warcsieve.archive.model import Capture, RecordedVerdict, Run, StoredRobots
    from warcsieve.archive.ranges import Whole
    from warcsieve.archive.reader import Archive
    from warcsieve.archive.writer import ArchiveWriter
    from warcsieve.warc.records import Exchange

__all__ = [
    "Archive",
    "ArchiveWriter",
    "Capture",
    "Exchange",
    "RecordedVerdict",
    "Run",
    "StoredRobots",
    "Whole",
]

_MODULES = {
    "Archive": "archive.reader",
    "ArchiveWriter": "archive.writer",
    "Exchange": "warc.records",
    "Whole": "archive.ranges",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that a reader does not pay for the writer's asyncio."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"warcsieve.{_MODULES.get(name, 'archive.model')}"), name)
