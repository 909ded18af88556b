"""Builds WARC records byte by byte, with the habits and faults of other writers."""

import base64
import gzip
import hashlib
import itertools
import uuid
from pathlib import Path

from warcsieve.archive import Archive
from warcsieve.importing import import_files

DATE = "2020-01-01T00:00:00Z"
IDENTICAL = "http://netpreserve.org/warc/1.0/revisit/identical-payload-digest"
NOT_MODIFIED = "http://netpreserve.org/warc/1.0/revisit/server-not-modified"
_numbers = itertools.count(1)


def sha1(data):
    return "sha1:" + base64.b32encode(hashlib.sha1(data).digest()).decode()


def record_id(number):
    return f"<urn:uuid:{uuid.UUID(int=number)}>"


def record(kind, url, block=b"", date=DATE, **fields):
    """`Refers_To=x` gives `WARC-Refers-To: x`; None leaves a field out."""
    message = "request" if kind == "request" else "response"
    content_type = fields.pop("content_type", f"application/http; msgtype={message}")
    # Made from the content, so that a test's files do not depend on the tests before it.
    number = int.from_bytes(hashlib.md5(repr((kind, url, block, date)).encode()).digest())
    fields = {
        "Type": kind,
        "Target_URI": url,
        "Date": date,
        "Record_ID": record_id(number),
        "Block_Digest": sha1(block),
        **fields,
    }
    lines = [f"WARC-{name.replace('_', '-')}: {value}" for name, value in fields.items() if value]
    lines += [f"Content-Type: {content_type}", f"Content-Length: {len(block)}"]
    return "\r\n".join(["WARC/1.0", *lines, "", ""]).encode() + block + b"\r\n\r\n"


def head(status=200, headers=()):
    fields = {"Content-Type": "text/html", **dict(headers)}
    lines = [f"{name}: {value}" for name, value in fields.items() if value is not None]
    return "\r\n".join([f"HTTP/1.1 {status} Fine", *lines, "", ""]).encode()


def response(url, body=b"", status=200, headers=(), **fields):
    body = body.encode() if isinstance(body, str) else body
    block = head(status, {"Content-Length": len(body), **dict(headers)}) + body
    return record("response", url, block, **{"Payload_Digest": sha1(body), **fields})


def request(url, method="GET", body=b"", headers=(), **fields):
    lines = [f"{method} / HTTP/1.1", *(f"{name}: {value}" for name, value in dict(headers).items())]
    return record("request", url, "\r\n".join([*lines, "", ""]).encode() + body, **fields)


def revisit(url, block=None, date="2021-01-01T00:00:00Z", **fields):
    block = head() if block is None else block
    return record("revisit", url, block, date, **{"Profile": IDENTICAL, **fields})


def by_record(records):
    return b"".join(gzip.compress(one, mtime=0) for one in records)


def saved(data, name=None):
    """Writes bytes, or a list of records, to a file in the working folder."""
    path = Path(name or f"input-{next(_numbers)}.warc")
    path.write_bytes(data if isinstance(data, bytes) else b"".join(data))
    return path


def imported(*files, archive="archive", **options):
    paths = [file if isinstance(file, Path) else saved(file) for file in files]
    return import_files(Path(archive), paths, **options)


def held(archive="archive"):
    """Each capture's URL and decoded body, in the order of their dates."""
    with Archive.open(archive) as opened:
        captures = sorted(opened.captures(), key=lambda capture: capture.captured_at)
        return [(capture.url, b"".join(opened.body(capture))) for capture in captures]
