"""Every byte that a folder holds, for tests that something is nowhere in it."""

import gzip
from pathlib import Path


def everything_in(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return b"".join(
        gzip.decompress(path.read_bytes()) if ".warc.gz" in path.name else path.read_bytes()
        for path in files
    )
