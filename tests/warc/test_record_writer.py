"""Our few adjustments to warcio's writer change no byte that its stock writer gets right."""

import gzip
import io
import random

import pytest
from warcio import ArchiveIterator, WARCWriter

from warcsieve import dates
from warcsieve.http.messages import Headers, Request, Response
from warcsieve.limits import MIB
from warcsieve.warc.record_writer import RecordWriter, new_mark
from warcsieve.warc.records import Exchange
from warcsieve.warc.spool import Spool


@pytest.mark.parametrize("size", [0, 1, MIB - 300, MIB, 2 * MIB + 1])
@pytest.mark.parametrize("make", [bytes, random.Random(0).randbytes], ids=["zeros", "noise"])
def test_records_equal_those_of_the_stock_writer(size, make, tmp_path):
    body = Spool(tmp_path)
    body.write(make(size))
    request = Request("POST", "http://a.test/", body=b"a=b")
    response = Response(200, b"OK", Headers.of([("Content-Length", str(size))]))
    writer = RecordWriter((file := io.BytesIO()).write, new_mark())
    writer.warcinfo("a.warc.gz", {"operator": "Zoë"})
    answer = writer.exchange(Exchange(request, response, body, dates.now()), None)
    body.discard()

    ours, stock = file.getvalue(), io.BytesIO()
    for record in ArchiveIterator(io.BytesIO(ours)):
        record.rec_headers.remove_header("WARC-Block-Digest")
        record.rec_headers.remove_header("Content-Length")
        WARCWriter(stock, gzip=False).write_record(record)
    assert gzip.decompress(ours) == stock.getvalue()
    assert answer.offset + answer.length == len(ours)
    assert gzip.decompress(ours[answer.offset :]).startswith(b"WARC/1.1\r\nWARC-Type: response")
