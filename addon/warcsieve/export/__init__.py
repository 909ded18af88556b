"""Exports of an archive: a folder, MHTML, WACZ or CDXJ. Nothing here touches the network."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from warcsieve.export.report import ExportReport
    from warcsieve.export.running import check_output, export_archive

__all__ = ["ExportReport", "check_output", "export_archive"]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that a worker process loads only what it renders with."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "report" if name == "ExportReport" else "running"
    return getattr(import_module(f"{__name__}.{module}"), name)
