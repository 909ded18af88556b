"""Makes a `captures` row of a record. The writer and recovery both come here, so they agree."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote_from_bytes

from warcsieve import media, urls
from warcsieve.archive.model import CAPTURE_COLUMNS, CAPTURE_FIELDS, Capture
from warcsieve.archive.stand_ins.table import GENUINE
from warcsieve.http.messages import header_text
from warcsieve.http.parser import parse_response
from warcsieve.warc.records import NOT_MODIFIED, AnswerRecord

_INSERT = f"INSERT INTO captures VALUES (NULL{', ?' * (len(CAPTURE_FIELDS) - 1)})"
_FACTS = slice(CAPTURE_FIELDS.index("method"), CAPTURE_FIELDS.index("record_type"))
_COPIED_FIELDS = ("content-range", "etag", "last-modified", "refresh", "content-disposition")
_ASCII = bytes(range(0x80))
# Only the id, since most payloads are new, and Python pays for each column even without a row.
_ORIGINAL = """SELECT id FROM captures
    WHERE digest = ? AND record_type = 'response' AND truncated IS NULL ORDER BY id DESC LIMIT 1"""
_BY_ID = f"SELECT {CAPTURE_COLUMNS} FROM captures WHERE id = ?"
_HELD = (
    f"SELECT {CAPTURE_COLUMNS} FROM captures INDEXED BY captures_by_url WHERE url = ? "
    "AND method = 'GET' AND status IN (200, 203) AND truncated IS NULL AND held_id IS NULL "
    "AND ({}) ORDER BY captured_at DESC, id DESC LIMIT 1"
)
_LATEST = f"""
    SELECT {CAPTURE_COLUMNS} FROM json_each(?) AS wanted CROSS JOIN captures ON captures.id = (
        SELECT captures.id FROM captures INDEXED BY captures_by_url
        WHERE url = wanted.value AND method = 'GET' AND status != 304 AND {GENUINE}
        ORDER BY captured_at DESC, captures.id DESC LIMIT 1
    )
"""


class MissingTarget(Exception):
    """A revisit refers to something that the archive does not hold."""


def original_of(db: sqlite3.Connection, digest: str) -> Capture | None:
    """The response record that holds a payload: the last, since one may replace a damaged one."""
    found = db.execute(_ORIGINAL, (digest,)).fetchone()
    return with_id(db, found[0]) if found else None


def is_empty(db: sqlite3.Connection) -> bool:
    return not db.execute("SELECT 1 FROM captures LIMIT 1").fetchone()


def with_id(db: sqlite3.Connection, capture_id: int) -> Capture | None:
    row = db.execute(_BY_ID, (capture_id,)).fetchone()
    return Capture._make(row) if row else None


def held_copy(db: sqlite3.Connection, url: str, condition: str, *values: str) -> Capture | None:
    """The newest whole copy of a URL that meets an SQL condition."""
    row = db.execute(_HELD.format(condition), (url, *values)).fetchone()
    return Capture(*row) if row else None


def latest_of(db: sqlite3.Connection, urls: Sequence[str]) -> dict[str, Capture]:
    """The last capture of each URL, as it is spelt, that is no stand-in."""
    found = map(Capture._make, db.execute(_LATEST, (json.dumps(urls),)))
    return {capture.url: capture for capture in found}


def add_capture(
    db: sqlite3.Connection,
    run_id: int,
    warc_id: int,
    answer: AnswerRecord,
    target: Capture | None = None,
) -> Capture:
    """`target` is a revisit's original, or the copy that a 304 confirms, if that is at hand."""
    fields, _, payload_size, offset, length, request_offset, _ = answer
    place = (warc_id, offset, length, request_offset)
    url, digest = fields["WARC-Target-URI"], fields["WARC-Payload-Digest"]
    facts: tuple[Any, ...]
    kind: tuple[str, str | None, int | None]
    if fields["WARC-Type"] == "response":
        facts = _facts(answer, payload_size, fields.get("WARC-Truncated"))
        kind = ("response", fields["WARC-Record-ID"], None)
        payload = (warc_id, offset)
    elif fields.get("WARC-Profile") == NOT_MODIFIED:
        if not (held := target or held_copy(db, url, "digest = ?", digest)):
            raise MissingTarget
        facts = tuple(held)[_FACTS]
        kind = ("revisit", None, held.id)
        payload = (held.payload_warc_id, held.payload_offset)
    else:
        if not (original := target or original_of(db, digest)):
            raise MissingTarget
        facts = _facts(answer, original.size, None)
        kind = ("revisit", None, None)
        payload = (original.warc_id, original.offset)
    row: tuple[Any, ...] = (run_id, url, fields["WARC-Date"], *facts, *kind, *place, *payload)
    return Capture._make((db.execute(_INSERT, row).lastrowid, *row))


def _facts(answer: AnswerRecord, size: int, truncated: str | None) -> tuple[Any, ...]:
    """The columns from `method` to `request_digest`."""
    fields, response = answer.fields, answer.response or parse_response(answer.head)
    status, values = response.status, response.headers.by_name
    content_type, codings = response.headers.content_type, values.get("content-encoding")
    locations = values.get("location") if 300 <= status < 400 else None
    return (
        fields.get("Warcsieve-Method", "GET"),
        status,
        media.media_type(content_type),
        size,
        fields["WARC-Payload-Digest"],
        media.charset_of(content_type),
        ", ".join(map(header_text, codings)) if codings else None,
        _absolute(fields["WARC-Target-URI"], locations[0]) if locations else None,
        *[header_text(values[name][0]) if name in values else None for name in _COPIED_FIELDS],
        truncated,
        fields.get("Warcsieve-Request-Digest"),
    )


def _absolute(url: str, location: bytes) -> str | None:
    # Browsers escape the bytes of a Location as they are, whatever their encoding.
    reference = quote_from_bytes(location, _ASCII)
    target, fragment = urls.resolve(url, reference), urls.fragment_of(reference)
    return target if target is None or fragment is None else f"{target}#{fragment}"
