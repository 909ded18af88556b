"""What reads only the index does not wait for the libraries that it can do without."""

import subprocess
import sys

import pytest

from support.archives import store
from warcsieve.archive import ArchiveWriter

URL = "http://site.test/"


@pytest.mark.parametrize("arguments", [["--help"], ["why", URL]])
def test_neither_sqlite_utils_nor_warcio_is_imported(arguments):
    with ArchiveWriter.open("archive") as writer:
        store(writer, URL, "page")
    command = [sys.executable, "-X", "importtime", "-m", "warcsieve", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "warcsieve.cli" in imports
    assert "sqlite_utils" not in imports and "warcio" not in imports
