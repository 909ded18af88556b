"""Revisits get the body of their original, wherever and whenever that is imported."""

import hashlib
import itertools
from pathlib import Path

import pytest

from support.commands import warcsieve
from support.foreign import (
    DATE,
    NOT_MODIFIED,
    head,
    held,
    imported,
    record,
    record_id,
    response,
    revisit,
    sha1,
)
from warcsieve.archive import Archive
from warcsieve.cli.importing import selector
from warcsieve.settings import load_job

A, B = "http://a.test/a", "http://b.test/b"
BODY = b"the body"
SHA256 = "sha256:" + hashlib.sha256(BODY).hexdigest()
ORIGINAL = response(A, BODY, headers={"ETag": '"1"'}, Record_ID=record_id(1), Payload_Digest=SHA256)
SAME = {"Profile": NOT_MODIFIED}
REVISITS = {
    "by SHA-1": (B, revisit(B, Payload_Digest=sha1(BODY))),
    "by SHA-256": (B, revisit(B, Payload_Digest=SHA256.replace("sha", "sha-"))),
    "by record ID": (B, revisit(B, Refers_To=record_id(1))),
    "by URL and date": (B, revisit(B, Refers_To_Target_URI=f"<{A}>", Refers_To_Date=DATE)),
    "with no block": (B, revisit(B, b"", Payload_Digest=sha1(BODY), Truncated="length")),
    "not modified": (A, revisit(A, head(304, {"ETag": 'W/"1"'}), Payload_Digest=sha1(b""), **SAME)),
    "naming itself": (A, revisit(A, Refers_To_Target_URI=A, Refers_To_Date="2021-01-01T00:00:00Z")),
    "a plain 304": (A, response(A, status=304, date="2021")),
}


def rules(text):
    return selector(load_job({"rules": [text]}, None))


@pytest.mark.parametrize("name", REVISITS)
@pytest.mark.parametrize("order", ["original first", "revisit first"])
def test_in_any_order_of_import(name, order):
    url, later = REVISITS[name]
    files = [[ORIGINAL], [later]] if order == "original first" else [[later], [ORIGINAL]]
    assert imported(files[0]).waiting == (order == "revisit first")
    assert imported(files[1]).waiting == 0
    assert imported(*files).added == 0
    assert held() == [(A, BODY), (url, BODY)]
    with Archive.open("archive") as archive:
        capture = archive.latest(url)
        assert (capture.status, capture.mime, capture.truncated) == (200, "text/html", None)


def test_a_revisit_of_a_revisit():
    second = revisit(B, Record_ID=record_id(2), Refers_To=record_id(1), date="2022")
    third = revisit(B + "2", Refers_To=record_id(2), date="2021")
    for number, files in enumerate(itertools.permutations([[ORIGINAL], [second], [third]])):
        for file in files:
            imported(file, archive=f"archive{number}")
        assert held(f"archive{number}") == [(A, BODY), (B + "2", BODY), (B, BODY)]


@pytest.mark.parametrize(
    "later",
    [
        revisit(A, Payload_Digest=sha1(b"another body")),
        revisit(A, Refers_To=record_id(99)),
        revisit(A, Refers_To_Target_URI=A, Refers_To_Date="2020-06-01T00:00:00Z"),
        revisit(A, head(304, {"ETag": '"2"'}), **SAME),
        revisit(A, head(304), date="2019", **SAME),
    ],
    ids=["digest", "record ID", "date", "validator", "older"],
)
def test_another_version_is_never_taken_for_the_original(later):
    assert imported([ORIGINAL, later]).waiting == 1
    assert held() == [(A, BODY)]


def test_a_digest_over_chunk_framing_still_names_its_original():
    framed = b"8\r\nthe body\r\n0\r\n\r\n"
    block = head(200, {"Transfer-Encoding": "chunked"}) + framed
    imported([record("response", A, block, Payload_Digest=sha1(framed))])
    imported([revisit(B, Payload_Digest=sha1(framed))])
    assert held() == [(A, BODY), (B, BODY)]


def test_a_revisit_of_nothing_needs_no_original():
    imported([revisit(A, head(301, {"Location": B}), Payload_Digest=sha1(b""))])
    assert held() == [(A, b"")]


def test_a_revisit_that_falls_short_of_its_length_is_truncated_unless_a_browser_made_it():
    block, digest = head(200, {"Content-Length": 99}), sha1(BODY)
    cut = revisit(B, block, Payload_Digest=digest)
    imported([ORIGINAL, cut, revisit(B + "2", block, Payload_Digest=digest, Page_ID="1")])
    with Archive.open("archive") as archive:
        assert [archive.latest(url).truncated for url in (B, B + "2")] == ["unspecified", None]


def test_fetches_within_one_second_stay_apart():
    files = [ORIGINAL], [revisit(A, date=DATE, Payload_Digest=sha1(BODY))]
    assert [imported(*files).added, imported(*files).added] == [2, 0]


@pytest.mark.parametrize("name", [name for name, (url, _) in REVISITS.items() if url == B])
def test_a_selected_revisit_gets_the_body_of_a_refused_original(name):
    report = imported([ORIGINAL], [REVISITS[name][1]], select=rules("-a.test/*"))
    assert (report.added, report.refused, report.waiting) == (1, 1, 0)
    assert held() == [(B, BODY)]


def test_a_waiting_revisit_takes_its_body_from_a_later_refused_original():
    imported([REVISITS["by SHA-256"][1]])
    imported([ORIGINAL], select=rules("-a.test/*"))
    assert held() == [(B, BODY)]


def test_size_and_type_rules_judge_revisits_too():
    big = b"x" * 5000
    records = [ORIGINAL, response(A + "2", big), revisit(B, Payload_Digest=sha1(big))]
    records += [revisit(B + "2", head(200, {"Content-Type": "video/mp4"}), Payload_Digest=SHA256)]
    report = imported(records, select=rules("-*[>2] -mime:video/*"))
    assert (report.refused, report.waiting) == (3, 0)
    assert held() == [(A, BODY)]


def test_waiting_and_idempotence_survive_the_loss_of_the_index():
    other = [response(B + "2", "other"), REVISITS["by SHA-256"][1]]
    imported(other)
    Path("archive/index.sqlite").unlink()
    warcsieve("reindex")
    assert imported([ORIGINAL]).added == 2
    Path("archive/imports.sqlite").write_bytes(b"no database" * 100)
    assert imported(other, [ORIGINAL]).added == 0
    warcsieve("verify")
