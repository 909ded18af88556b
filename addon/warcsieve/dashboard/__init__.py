"""The dashboard: one local page for an archive, and for the capture that is filling it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from warcsieve.dashboard.ports import is_dashboard_port, listen

if TYPE_CHECKING:
    from warcsieve.dashboard.server import serving

__all__ = ["is_dashboard_port", "listen", "serving"]


def __getattr__(name: str) -> Any:
    """Imports the server on first use, since aiohttp is slow to load."""
    if name != "serving":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("warcsieve.dashboard.server").serving
