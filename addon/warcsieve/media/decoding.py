"""Undo Content-Encoding as a stream, in bounded chunks and as leniently as a browser.

A body that is cut short gives what it holds. One that is not in the coding it claims is read as
what it is. Damage that stops a stream raises DecodeError. As in Chromium, gzip's checksums are not
looked at.
"""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain

from warcsieve import limits
from warcsieve.errors import LimitExceeded, WarcsieveError
from warcsieve.media.signatures import binary_type, is_text
from warcsieve.text import human_size

_CHUNK = 256 * limits.KIB
_HEAD = 512
_MAX_CODINGS = 5
_CODINGS = ("gzip", "x-gzip", "deflate", "br", "zstd")
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_HEADER, _GZIP_TRAILER = 10, 8
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

type _Decoder = Callable[[Iterator[bytes]], Iterator[bytes]]


class DecodeError(WarcsieveError):
    """A compressed body is damaged."""


def decode_chunks(
    chunks: Iterable[bytes], content_encoding: str | None, limit: int = limits.DECODED_BYTES
) -> Iterator[bytes]:
    """The decoded body. `limit` bounds what each coding expands to; plain bodies have no bound."""
    stream = iter(chunks)
    listed = map(str.strip, (content_encoding or "").lower().split(","))
    codings = [coding for coding in listed if coding in _CODINGS]
    if len(codings) > _MAX_CODINGS:
        raise LimitExceeded(f"the body has more than {_MAX_CODINGS} content codings")
    for coding in reversed(codings):
        stream = _decoded(stream, coding, limit)
    yield from stream


def _decoded(chunks: Iterator[bytes], coding: str, limit: int) -> Iterator[bytes]:
    head = _at_least(_HEAD, b"", chunks)
    decoder = _decoder_for(coding, head[:_HEAD])
    size = 0
    for chunk in decoder(_sliced(chain([head], chunks))):
        size += len(chunk)
        if size > limit:
            raise LimitExceeded(f"the body decompresses to more than {human_size(limit)}")
        if chunk:
            yield chunk


def _at_least(size: int, data: bytes, chunks: Iterator[bytes]) -> bytes:
    while len(data) < size and (chunk := next(chunks, None)) is not None:
        data += chunk
    return data


def _sliced(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Decoders copy the input that they have not used yet, so it must come in small pieces."""
    for chunk in chunks:
        for start in range(0, len(chunk), _CHUNK):
            yield chunk[start : start + _CHUNK]


def _decoder_for(coding: str, head: bytes) -> _Decoder:
    if head.startswith(_GZIP_MAGIC):
        return _gunzip
    if head.startswith(_ZSTD_MAGIC) or (coding == "zstd" and head[1:4] == b"\x2a\x4d\x18"):
        return _unzstd
    if coding != "br" and _has_zlib_header(head):
        return _unzlib
    if coding not in ("br", "deflate"):
        return iter
    # These two have no signature: only a trial tells a plain body from a compressed one.
    decoder = _unbrotli if coding == "br" else _inflate_raw
    if len(head) > 2 and (binary_type(head) or is_text(head)) and not _starts_well(decoder, head):
        return iter
    return decoder


def _has_zlib_header(head: bytes) -> bool:
    if len(head) < 2 or head[0] & 0x8F != 8 or head[1] & 0x20:
        return False
    return int.from_bytes(head[:2]) % 31 == 0 and _starts_well(_unzlib, head, or_empty=True)


def _starts_well(decoder: _Decoder, head: bytes, or_empty: bool = False) -> bool:
    if len(head) >= 64 and head.isascii() and is_text(head):
        return False
    try:
        return any(decoder(iter([head]))) or or_empty
    except DecodeError:
        return False


def _inflate(chunks: Iterator[bytes], window_bits: int) -> Generator[bytes, None, bytes]:
    """Returns the bytes that it took from beyond the stream's end."""
    import zlib

    inflater = zlib.decompressobj(window_bits)
    for data in chunks:
        while True:
            try:
                output = inflater.decompress(data, _CHUNK)
            except zlib.error as error:
                raise DecodeError(f"the body's compressed data is damaged ({error})") from None
            yield output
            if inflater.eof:
                return inflater.unused_data
            if not (data := inflater.unconsumed_tail) and len(output) < _CHUNK:
                break
    return b""


def _gunzip(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """zlib cannot be told to pass over checksums, so it is given only what lies between them."""
    data = _at_least(_GZIP_HEADER, b"", chunks)
    if data[2:3] not in (b"", b"\x08"):
        raise DecodeError("the body's gzip header is damaged")
    while data.startswith(_GZIP_MAGIC + b"\x08") and len(data) >= _GZIP_HEADER:
        rest = yield from _inflate(chain([_after_gzip_header(data, chunks)], chunks), -15)
        data = _at_least(_GZIP_TRAILER + _GZIP_HEADER, rest, chunks)[_GZIP_TRAILER:]


def _after_gzip_header(data: bytes, chunks: Iterator[bytes]) -> bytes:
    """RFC 1952, 2.3: flags announce an extra field, a name, a comment and a checksum."""
    flags, data = data[3], data[_GZIP_HEADER:]
    if flags & 4:
        data = _at_least(2, data, chunks)
        size = 2 + int.from_bytes(data[:2], "little")
        data = _at_least(size, data, chunks)[size:]
    for _ in range((flags & (8 | 16)).bit_count()):
        data = next((part for part in chain([data], chunks) if 0 in part), b"").partition(b"\0")[2]
    return _at_least(2, data, chunks)[2:] if flags & 2 else data


def _unzlib(chunks: Iterator[bytes]) -> Iterator[bytes]:
    return _inflate(chunks, 15)


def _inflate_raw(chunks: Iterator[bytes]) -> Iterator[bytes]:
    return _inflate(chunks, -15)


def _unbrotli(chunks: Iterator[bytes]) -> Iterator[bytes]:
    import brotli

    decoder = brotli.Decompressor()
    for data in chunks:
        while True:
            try:
                output = decoder.process(data, output_buffer_limit=_CHUNK)
            except brotli.error:
                raise DecodeError("the body's Brotli data is damaged") from None
            yield output
            if decoder.is_finished():
                return
            if not output and decoder.can_accept_more_data():
                break
            data = b""


def _unzstd(chunks: Iterator[bytes]) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    decoder = zstd.ZstdDecompressor()
    for data in chunks:
        while data or not decoder.needs_input:
            try:
                yield decoder.decompress(data, _CHUNK)
            except zstd.ZstdError as error:
                raise DecodeError(f"the body's zstd data is damaged ({error})") from None
            data = b""
            if decoder.eof:
                data, decoder = decoder.unused_data, zstd.ZstdDecompressor()


def first_bytes(chunks: Iterator[bytes], count: int) -> bytes:
    taken, size = [], 0
    for chunk in chunks:
        taken.append(chunk)
        size += len(chunk)
        if size >= count:
            break
    return b"".join(taken)[:count]
