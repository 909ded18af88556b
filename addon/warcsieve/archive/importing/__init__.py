"""Takes other tools' WARC, ARC and WACZ files into an archive."""

from warcsieve.archive.importing.importer import import_files
from warcsieve.archive.importing.intake import Selector
from warcsieve.archive.importing.report import Damage, ImportReport

__all__ = ["Damage", "ImportReport", "Selector", "import_files"]
