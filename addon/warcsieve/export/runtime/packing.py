"""Second copies of text, for scripts. Most are never fetched, so they are packed, and bounded."""

import base64
import heapq
import re
from collections.abc import Iterable, Iterator
from operator import attrgetter

from isal import igzip_lib

from warcsieve import limits
from warcsieve.archive.secrets.redaction import has_secret
from warcsieve.export.documents.document import Document
from warcsieve.export.runtime.catalog import SupportFile, data_name, data_path
from warcsieve.export.site import File

DATA_BYTES = 8 * limits.MIB
_TEXT_TYPE = re.compile(r"text/.*|.*\+xml")
_TEXT_BUDGET, _BYTES_BUDGET = 256 * limits.MIB, 16 * limits.MIB
_PACKING = 2
_PACKED_FILES = 20_000


def worth_packing(files: Iterable[File]) -> Iterator[File]:
    """The smallest go first. A file of no known type is as likely a download as data."""
    room = {True: _TEXT_BUDGET, False: _BYTES_BUDGET}
    for file in heapq.nsmallest(_PACKED_FILES, files, key=attrgetter("size")):
        is_text = _TEXT_TYPE.fullmatch(file.type) is not None
        is_offered = is_text or file.type == "application/octet-stream"
        if is_offered and not file.is_download and file.size <= min(room[is_text], DATA_BYTES):
            room[is_text] -= file.size
            yield file


def packed_name(file: File, hides_secrets: bool) -> str:
    return data_name("body", f"packed {file.source} {hides_secrets}")


def packed_file(name: str, body: bytes) -> SupportFile:
    """As `data_file` would write it, but Base64 needs no escaping."""
    text = base64.b64encode(igzip_lib.compress(body, _PACKING, igzip_lib.COMP_GZIP))
    return data_path(name), [b'warcsieve.deliver("%s",{"gzip":"%s"});\n' % (name.encode(), text)]


class EarlyPacker:
    """Packs pages before it is known which are worth it, and so stops at the same bounds."""

    def __init__(self) -> None:
        self._files, self._room = _PACKED_FILES, _TEXT_BUDGET

    def packed(self, page: Document) -> SupportFile | None:
        if not self._files or len(page.body) > min(self._room, DATA_BYTES):
            return None
        if any(has_secret(target.text) for target in page.scan.targets):
            return None
        self._files -= 1
        self._room -= len(page.body)
        return packed_file(packed_name(page.file, hides_secrets=False), page.body)
