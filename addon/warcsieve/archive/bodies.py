"""Reads the bodies of many captures in a row, several times as fast as one by one."""

from collections.abc import Iterator

from warcsieve import limits
from warcsieve.archive.model import Capture
from warcsieve.archive.reader import Archive
from warcsieve.media import decode_chunks
from warcsieve.warc.payload_reader import PayloadReader

_READ_AT_ONCE = 4 * limits.MIB


class BodyReader:
    """For one thread. It keeps WARC files open until it is closed."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._payloads = PayloadReader(archive.warc_path)

    def body(self, capture: Capture) -> Iterator[bytes]:
        """The same as `Archive.body`."""
        place = (capture.payload_warc_id, capture.payload_offset, capture.size)
        if capture.size > _READ_AT_ONCE or not (payload := self._payloads.whole(*place)):
            return self._archive.body(capture)
        coding = capture.content_encoding
        return decode_chunks([payload], coding) if coding else iter([payload])

    def close(self) -> None:
        self._payloads.close()
