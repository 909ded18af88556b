"""Takes other tools' WARC, ARC and WACZ files into an archive."""

from warcsieve.importing.importer import import_files
from warcsieve.importing.storing import ImportReport, Selector

__all__ = ["ImportReport", "Selector", "import_files"]
