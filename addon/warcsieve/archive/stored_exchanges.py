"""A capture as the exchange that it once was, to be written somewhere else."""

from collections.abc import Iterator
from dataclasses import replace

from warcsieve.archive.model import Capture
from warcsieve.archive.reader import Archive
from warcsieve.warc.record_reader import open_record
from warcsieve.warc.records import Exchange
from warcsieve.warc.spool import Spool


def stored_exchange(archive: Archive, capture: Capture) -> Exchange:
    """A 304 comes as the copy that it confirmed, under its own date."""
    request = replace(archive.request(capture), url=capture.url)
    with open_record(archive.warc_path(capture.warc_id), capture.offset) as record:
        address = record.get("warc-ip-address")
    response, body = archive.response(capture), _HeldBody(archive, capture)
    return Exchange(request, response, body, capture.captured_at, address, capture.truncated)


class _HeldBody(Spool):
    """A body that is read from the archive, and only if its record needs it."""

    __slots__ = ("_archive", "_capture")

    def __init__(self, archive: Archive, capture: Capture) -> None:
        super().__init__(archive.path)
        self._archive, self._capture = archive, capture
        self.size = capture.size

    @property
    def digest(self) -> str:
        return self._capture.digest

    def chunks(self) -> Iterator[bytes]:
        return self._archive.raw_body(self._capture)
