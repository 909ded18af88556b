import gzip
import random
import sys
import zlib

import brotli
import pytest

from warcsieve.errors import LimitExceeded
from warcsieve.media import DecodeError, decode_chunks

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXT = random.Random(1).randbytes(200_000).hex().encode()
COMPRESSORS = {
    "gzip": ("gzip", lambda data: gzip.compress(data, 1)),
    "members": (
        "x-gzip",
        lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:], 1) + b"\0",
    ),
    "zlib": ("deflate", lambda data: zlib.compress(data, 1)),
    "raw": ("Deflate", lambda data: zlib.compress(data, 1, -15)),
    "br": ("br", lambda data: brotli.compress(data, quality=1)),
    "zstd": ("zstd", zstd.compress),
    "frames": ("zstd", lambda data: zstd.compress(data[:9]) + zstd.compress(data[9:])),
    "stacked": (
        "gzip, identity,br",
        lambda data: brotli.compress(gzip.compress(data, 1), quality=1),
    ),
    "gzip-called-deflate": ("deflate", lambda data: gzip.compress(data, 1)),
    "zlib-called-gzip": ("gzip", lambda data: zlib.compress(data, 1)),
}
each_coding = pytest.mark.parametrize(("coding", "compress"), COMPRESSORS.values(), ids=COMPRESSORS)


def decoded(body, coding, step=1 << 20):
    chunks = (body[start : start + step] for start in range(0, len(body), step))
    return b"".join(decode_chunks(chunks, coding))


@each_coding
def test_round_trip(coding, compress):
    for data in (b"", b"a", b"<p>hello</p>", TEXT[:700], TEXT):
        for step in (1, 1 << 20) if data != TEXT else (4093, 1 << 20):
            assert decoded(compress(data), coding, step) == data


@each_coding
def test_a_cut_body_gives_what_it_holds(coding, compress):
    body = compress(TEXT)
    result = decoded(body[: len(body) * 9 // 10], coding)
    assert result
    assert TEXT.startswith(result)


@each_coding
def test_a_bomb_is_refused_in_small_chunks(coding, compress):
    sizes = []
    with pytest.raises(LimitExceeded, match=r"more than 2\.0 MB"):
        sizes.extend(map(len, decode_chunks([compress(bytes(8 << 20))], coding, limit=2 << 20)))
    assert max(sizes) <= 1 << 20


@pytest.mark.parametrize("coding", ["gzip", "deflate", "br", "zstd", "utf-8", None])
@pytest.mark.parametrize(
    "body",
    [b"", b"<!doctype html><p>", b"x = 1;\n" * 99, b"\x89PNG\r\n\x1a\n" + bytes(99)],
    ids=lambda body: str(len(body)),
)
def test_a_plain_body_with_a_false_label_is_left_alone(coding, body):
    assert decoded(body, coding) == body


def test_damage_is_reported():
    packer = zlib.compressobj(1, wbits=31)
    start = packer.compress(TEXT) + packer.flush(zlib.Z_SYNC_FLUSH)
    with pytest.raises(DecodeError, match="damaged"):
        decoded(start + b"\xff" * 99 + packer.flush(), "gzip")
    body = zlib.compress(TEXT, 1)
    with pytest.raises(DecodeError, match="damaged"):
        decoded(body[:5000] + bytes(99) + body[5099:], "deflate")


HELLO = gzip.compress(b"hello")
SLOPPY_GZIP = {
    "wrong-checksum": HELLO[:-8] + bytes(4) + HELLO[-4:],
    "wrong-length": HELLO[:-4] + bytes(4),
    "no-trailer": HELLO[:-8],
    "unknown-flag": HELLO[:3] + b"\x80" + HELLO[4:],
    "all-fields": HELLO[:3] + b"\x1e" + HELLO[4:10] + b"\2\0\0xname\0note\0??" + HELLO[10:],
    "long-name": HELLO[:3] + b"\x08" + HELLO[4:10] + b"n" * 999 + b"\0" + HELLO[10:],
    "junk-after": HELLO + b"\x1f\x8bjunk, and more junk",
}


@pytest.mark.parametrize("body", SLOPPY_GZIP.values(), ids=SLOPPY_GZIP)
def test_sloppy_gzip_is_read_as_chromium_reads_it(body):
    assert decoded(body, "gzip", 1) == decoded(body, "gzip") == b"hello"


def test_too_many_codings():
    with pytest.raises(LimitExceeded, match="content codings"):
        decoded(b"a", "gzip," * 100)
