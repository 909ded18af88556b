"""Builds archives without a network, and looks into them with other people's tools."""

import subprocess
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator

from support.commands import BIN
from warcsieve import dates
from warcsieve.archive import Exchange
from warcsieve.http.messages import Headers, Request, Response


def _headers(pairs):
    pairs = pairs.items() if isinstance(pairs, dict) else pairs
    return Headers(tuple(tuple(_bytes(part) for part in pair) for pair in pairs))


def _bytes(text):
    return text.encode() if isinstance(text, str) else text


def exchange(
    writer,
    url,
    body=b"",
    *,
    status=200,
    headers=(("Content-Type", "text/html"),),
    method="GET",
    sent=b"",
    asked=(),
    at=None,
    protocol="HTTP/1.1",
    **more,
):
    """`sent` and `asked` are the request's body and headers."""
    spool = writer.spool()
    spool.write(_bytes(body))
    request = Request(method, url, _headers(asked), _bytes(sent))
    response = Response(status, b"", _headers(headers), protocol)
    return Exchange(request, response, spool, dates.parse_date(at) if at else dates.now(), **more)


def store(writer, url, body=b"", **details):
    made = exchange(writer, url, body, **details)
    try:
        return writer.append(made)
    finally:
        made.body.discard()


def warc_paths(archive):
    return sorted(Path(archive, "warcs").iterdir())


def warc_records(archive):
    """Each record as warcio reads it: its WARC fields, and its whole block."""
    for path in warc_paths(archive):
        with path.open("rb") as file:
            for record in ArchiveIterator(file, no_record_parse=True):
                yield dict(record.rec_headers.headers), record.raw_stream.read()


def assert_other_tools_accept(archive):
    commands = [[BIN / "warcio", "check", *warc_paths(archive)]]
    commands += [[BIN / "fastwarc", "check", "-p", path] for path in warc_paths(archive)]
    for command in commands:
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def snapshot(folder):
    """Every file below a folder, with its content."""
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
