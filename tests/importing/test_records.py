"""A damaged file gives up its good records, before and after the damage."""

import gzip
import io
import random
import shutil
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.foreign import by_record, head, held, imported, record, response, saved, sha1
from warcsieve import limits
from warcsieve.errors import UsageError
from warcsieve.warc.records import Record
from warcsieve.warc.salvage import WARC, SalvageReader
from warcsieve.warc.streams import FileStream, reader_of

PAGES = [
    (f"http://a.test/{n}", random.Random(n).randbytes(150 * n + 9).hex().encode()) for n in range(6)
]
RECORDS = [response(url, body) for url, body in PAGES]
MEMBERS = [by_record([one]) for one in RECORDS]


def arc(pages):
    version = b"1 0 Test\nURL IP-address Archive-date Content-type Archive-length\n"
    records = [b"filedesc://a.arc 0.0.0.0 20200101000000 text/plain 99\n" + version + b"\n"]
    for url, body in pages:
        block = head() + body
        line = f"{url} 127.0.0.1 20200101000000 text/html {len(block)}\n"
        records.append(line.encode() + block + b"\n")
    return records


def zipped(members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as package:
        for name, data in members.items():
            package.writestr(zipfile.ZipInfo(name), data, method)
    return file.getvalue()


PLAIN = b"".join(RECORDS)
PACKAGE = {"archive/a.warc.gz": by_record(RECORDS[:2]), "archive/b.warc": b"".join(RECORDS[2:])}
SOUND = {
    "plain": PLAIN,
    "gzipped by record": by_record(RECORDS),
    "gzipped whole": by_record([PLAIN]),
    "gzipped twice": by_record([by_record(RECORDS)]),
    "gzipped in blocks": by_record(PLAIN[n : n + 97] for n in range(0, len(PLAIN), 97)),
    "bare line feeds between": b"\n".join(one[:-4] for one in RECORDS),
    "ARC": b"".join(arc(PAGES)),
    "gzipped ARC": by_record(arc(PAGES)),
    "WACZ": zipped(PACKAGE),
    "deflated WACZ": zipped(PACKAGE, zipfile.ZIP_DEFLATED),
    "WACZ with an odd name": zipped({"archive/": "", "archive/data": PLAIN, "__MACOSX/a.warc": ""}),
    "WACZ of WACZ": zipped({"one.wacz": zipped(PACKAGE), "datapackage.json": "{}"}),
}


@pytest.mark.parametrize("name", SOUND)
def test_containers_are_told_by_content(name):
    assert imported(saved(SOUND[name], "unnamed")).damage == []
    assert held() == PAGES


def with_third(replacement, records=RECORDS):
    return b"".join([*records[:2], replacement, *records[3:]])


DAMAGED = {
    "cut in the body": (with_third(RECORDS[2][:-200]), [2]),
    "cut in the header": (with_third(RECORDS[2][:60]), [2]),
    "length too long": (with_third(RECORDS[2].replace(b"Length: ", b"Length: 99", 1)), [2]),
    "length no number": (with_third(RECORDS[2].replace(b"Length: ", b"Length: x", 1)), [2]),
    "changed body": (with_third(RECORDS[2][:-9] + b"XXXXX\r\n\r\n"), [2]),
    "changed, then gzipped": (by_record([with_third(RECORDS[2][:-9] + b"XXXXX\r\n\r\n")]), [2]),
    "no date": (with_third(response(*PAGES[2], date="never")), [2]),
    "no HTTP": (with_third(record("response", PAGES[2][0], b"what")), [2]),
    "junk between": (with_third(RECORDS[2] + b"\0" * 300_000), []),
    "junk between members": (with_third(MEMBERS[2] + b"junk", MEMBERS), []),
    "cut member": (with_third(MEMBERS[2][:-100], MEMBERS), [2]),
    "bad checksum": (with_third(MEMBERS[2][:-8] + bytes(8), MEMBERS), [2]),
    "bad first bytes": (b"??" + PLAIN[2:], [0]),
    "bad first member": (b"??" + by_record(RECORDS)[2:], [0]),
    "cut file": (PLAIN[:-50], [5]),
    "cut whole gzip": (by_record([PLAIN])[:-100], [5]),
    "cut WACZ": (zipped({"archive/a.warc.gz": by_record(RECORDS)})[:-30], []),
    "changed WACZ": (zipped(PACKAGE).replace(PAGES[3][1][:9], b"#########"), [3]),
    "ARC with a bad line": (b"".join(arc(PAGES)).replace(b"/2 127.0.0.1 ", b"/2_"), [2]),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_costs_only_its_own_record(name):
    data, lost = DAMAGED[name]
    report = imported(data)
    assert held() == [page for number, page in enumerate(PAGES) if number not in lost]
    assert 1 <= report.damaged <= (3 if name == "cut WACZ" else 1), report.damage


def test_a_wacz_that_lacks_bytes_in_the_middle_gives_up_the_rest():
    data = zipped({"index.cdxj": "x" * 200, "archive/a.warc": PLAIN, "pages": "x" * 200})
    start = data.index(PAGES[3][1])
    report = imported(data[:start] + data[start + 100 :])
    assert held() == PAGES[:3] + PAGES[4:]
    assert report.damage[0].problem == "its ZIP directory is missing or damaged"


def test_the_report_names_the_place_and_the_url():
    (damage,) = imported(saved(DAMAGED["cut member"][0], "a.warc.gz")).damage
    assert (damage.file, damage.offset) == ("a.warc.gz", len(MEMBERS[0] + MEMBERS[1]))
    assert damage.url == PAGES[2][0]


def test_a_warc_inside_a_payload_stays_there():
    imported(by_record([response("http://a.test/a.warc", PLAIN)]), [response(PAGES[0][0], PLAIN)])
    assert [body for _, body in held()] == [PLAIN, PLAIN]


def test_a_gzip_checksum_outweighs_one_wrong_digest():
    odd = response(*PAGES[1], Block_Digest=None, Payload_Digest=sha1(b"the writer's mistake"))
    assert (imported([odd]).added, imported(by_record([odd])).added) == (0, 1)


@given(
    st.sampled_from([RECORDS, MEMBERS]),
    st.integers(0, len(RECORDS) - 1),
    st.floats(0, 1, exclude_max=True),
    st.integers(0, 3000),
    st.binary(max_size=40),
)
@settings(max_examples=300)
def test_any_wound_spares_the_other_records_and_alters_no_body(parts, victim, place, cut, junk):
    start = int(place * len(parts[victim]))
    wounded = parts[victim][:start] + junk + parts[victim][start + cut :]
    data = b"".join([*parts[:victim], wounded, *parts[victim + 1 :]])
    stream = FileStream(reader_of(io.BytesIO(data)), gzipped=parts is MEMBERS)
    bodies = []
    for item in SalvageReader("a.warc", stream, WARC, len(data), 10**9, ["response"], Path()):
        if isinstance(item, Record) and item.type == "response":
            item.block.seek(0)
            bodies.append(item.block.read().rpartition(b"\r\n\r\n")[2])
    assert {body for n, (_, body) in enumerate(PAGES) if n != victim} <= set(bodies)
    assert set(bodies) <= {body for _, body in PAGES}


@given(st.sampled_from(sorted(SOUND)), st.randoms(use_true_random=False))
@settings(max_examples=40)
def test_no_wound_crashes_an_import(name, chance):
    data = bytearray(SOUND[name])
    for _ in range(chance.randint(1, 5)):
        start = chance.randrange(len(data))
        data[start : start + chance.randint(0, 9)] = chance.randbytes(chance.randint(0, 9))
    shutil.rmtree("archive", ignore_errors=True)
    try:
        assert imported(bytes(data)).added == len(held())
    except UsageError:
        assert not Path("archive").exists()


@pytest.mark.parametrize(
    "header",
    [b"WARC/1.0\r\nWARC-Type: response\r\nContent-Length: 400000\r\n\r\n", b"WARC/1.0\r\nA:/"],
)
def test_false_headers_are_not_read_again_and_again(monkeypatch, header):
    class Counted(io.BytesIO):
        total = 0

        def read(self, size):
            self.total += len(data := super().read(size))
            return data

    monkeypatch.setattr(limits, "PARSED_BYTES", 0)
    data = header * (1_000_000 // len(header))
    stream = FileStream(reader_of(file := Counted(data)), gzipped=False)
    list(SalvageReader("a.warc", stream, WARC, len(data), 10**9, [], Path()))
    assert file.total < 50 * len(data)


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"", "the file is empty"),
        (b"<html>", "not a WARC, ARC or WACZ file"),
        (gzip.compress(b"a tar file", mtime=0), "not a WARC, ARC or WACZ file"),
        (zipped({"readme.txt": "hi"}), "holds no WARC or ARC file"),
        (zipped({f"{n}.warc": "" for n in range(11)}), "11 members, past the limit of 10"),
        (zipped({"a.warc": PLAIN + bytes(10**6)}, zipfile.ZIP_DEFLATED), "expands to more than"),
        (zipped({"a.warc": PLAIN}, zipfile.ZIP_BZIP2), "no compression but deflate"),
    ],
    ids=["empty", "text", "gzip", "zip", "members", "bomb", "bzip2"],
)
def test_what_is_no_archive_is_refused_before_anything_is_written(data, problem, monkeypatch):
    monkeypatch.setattr(limits, "WACZ_MEMBERS", 10)
    monkeypatch.setattr(limits, "DECODED_BYTES", 100_000)
    with pytest.raises(UsageError, match=problem):
        imported(data)
    assert not Path("archive").exists()
    report = imported(data, RECORDS)
    assert (report.added, report.damaged) == (len(PAGES), 1)


BOMB = by_record([RECORDS[0], response(PAGES[1][0], bytes(10**7))])


@pytest.mark.parametrize(
    "data",
    [BOMB, zipped({f"{n}.warc.gz": BOMB for n in range(4)}, zipfile.ZIP_DEFLATED)],
    ids=["gzip", "four that are each within the limit"],
)
def test_a_bomb_is_stopped(monkeypatch, data):
    monkeypatch.setattr(limits, "DECODED_BYTES", 100_000 if data is BOMB else 15_000_000)
    report = imported(data)
    assert report.added == 1
    assert "expands to more than" in report.damage[0].problem


def test_a_bomb_between_records_is_not_read_to_its_end():
    data = by_record([RECORDS[0], bytes(10**7)])
    stream = FileStream(reader_of(io.BytesIO(data)), gzipped=True)
    first, *_, last = SalvageReader("a.warc", stream, WARC, len(data), 10**6, ["response"], Path())
    assert first.url() == PAGES[0][0]
    assert "expands to more than 1,000,000 bytes" in last.problem
    assert stream.position < 2 * 10**6


def off_by(one, error):
    start, _, rest = one.partition(b"Content-Length: ")
    length, _, rest = rest.partition(b"\r\n")
    return b"%sContent-Length: %d\r\n%s" % (start, int(length) + error, rest)


@pytest.mark.parametrize("pack", [b"".join, by_record])
@pytest.mark.parametrize("digests", [{}, {"Block_Digest": None, "Payload_Digest": None}])
def test_a_length_that_is_a_few_bytes_off_is_read_with_a_note(pack, digests):
    errors = [-16, -3, -2, -1, 1, 2, 4, 5, 16, -2, 9]
    pages = [(f"http://a.test/{n}", b"%d, and a last line\r\n" % n) for n in range(len(errors))]
    report = imported(pack(map(off_by, (response(*page, **digests) for page in pages), errors)))
    assert held() == pages
    assert (report.damage, [note.url for note in report.notes]) == ([], [url for url, _ in pages])


def test_so_is_that_of_an_arc_record():
    length = len(head() + PAGES[1][1])
    report = imported(b"".join(arc(PAGES)).replace(b" %d\n" % length, b" %d\n" % (length - 2)))
    assert (held(), report.damage, len(report.notes)) == (PAGES, [], 1)


def test_status_0_is_skipped_with_a_note():
    report = imported([response("http://a.test/blocked", status=0), RECORDS[0]])
    assert (report.added, report.unanswered, report.damaged, len(report.notes)) == (1, 1, 0, 1)


def test_the_checksum_of_a_whole_gzip_counts_though_it_is_far_ahead():
    odd = response(*PAGES[1], Block_Digest=None, Payload_Digest=sha1(b"the writer's mistake"))
    whole = by_record([odd + response("http://a.test/big", bytes(10**6))])
    assert imported(whole[:-8] + bytes(8), archive="spoilt").added == 1
    assert (imported(whole).added, imported(whole).damage) == (2, [])
