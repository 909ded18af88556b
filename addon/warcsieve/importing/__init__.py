"""Takes other tools' WARC, ARC and WACZ files into an archive."""

from warcsieve.importing.importer import import_files
from warcsieve.importing.intake import Selector
from warcsieve.importing.report import Damage, ImportReport

__all__ = ["Damage", "ImportReport", "Selector", "import_files"]
