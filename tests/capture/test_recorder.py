"""One exchange's way into a real archive, with no network."""

import gzip
from contextlib import closing

import pytest

from warcsieve.archive import ArchiveWriter
from warcsieve.archive.stand_ins import fingerprints
from warcsieve.capture import Recorder
from warcsieve.http.messages import Headers, Request, Response
from warcsieve.jobs import loop
from warcsieve.policy import Candidate, Policy, Verdict
from warcsieve.settings import load_job
from warcsieve.workers import WorkerPool

URL = "http://site.test/a.gif"


def record(job, chunks, status=200, headers=(), request_headers=()):
    """Gives the outcome, how many chunks were taken, the verdict on record and the labels."""
    policy = Policy(load_job(job), crawling=False)

    async def exchange(recording):
        head = Response(status, headers=Headers.of([("Content-Type", "image/gif"), *headers]))
        if not (verdict := recording.headers(head)).accepted:
            return verdict, 0
        for taken, chunk in enumerate(chunks):
            if refusal := recording.chunk(chunk):
                return refusal, taken
        return await recording.finish(), len(chunks)

    with ArchiveWriter.open("archive") as writer:
        request = Request("GET", URL, Headers.of(request_headers))
        recording = Recorder(writer, lambda: policy).begin(Candidate(URL), request)
        outcome, taken = loop.run(exchange(recording))
        assert (writer.latest(URL) is None) == isinstance(outcome, Verdict)
        return outcome, taken, list(writer.verdicts())[-1], writer.url_labels(URL)


@pytest.mark.parametrize(
    ("job", "status", "headers", "verdict", "taken"),
    [
        ({"rules": ["-*[>4]"]}, 200, [], "accept", 4),
        ({"rules": ["-*[>2]"]}, 200, [], "refuse", 2),
        ({"rules": ["-*[>2]"]}, 200, [("Content-Length", "4096")], "refuse", 0),
        ({"rules": ["-*[<5]"]}, 200, [], "refuse", 4),
        ({"rules": ["-*[>2] -mime:*/*"]}, 302, [], "accept", 4),
        ({"rules": ["-mime:image/*"]}, 404, [], "refuse", 0),
        ({"max_file_size": "1K"}, 200, [], "refuse", 1),
        ({"max_page_size": "1K"}, 200, [], "accept", 4),
    ],
)
def test_the_gates_stop_a_body_as_early_as_they_can(job, status, headers, verdict, taken):
    _, chunks_taken, recorded, _ = record(job, [b"x" * 1024] * 4, status, headers)
    assert (recorded.verdict, chunks_taken) == (verdict, taken)


def test_an_endless_body_meets_a_limit(monkeypatch):
    monkeypatch.setattr("warcsieve.limits.UNSIZED_BODY_BYTES", 10)
    assert record({}, [b"x" * 6] * 2)[0].stage == "limit"


def test_a_304_gets_the_verdict_and_labels_of_the_copy_that_it_confirms():
    job = {"rules": ["+*.gif*[<9]"], "labels": [{"match": {"status": 200}, "set": {"seen": "y"}}]}
    record(job, [b"GIF"], headers=[("ETag", '"1"')])
    capture, _, recorded, labels = record(job, [], 304, request_headers=[("If-None-Match", '"1"')])
    assert capture.not_modified
    assert (recorded.rule, recorded.size, recorded.times) == ("+*.gif*[<9]", 3, 2)
    assert labels == {"seen": "y"}


def test_a_redirect_hop_that_is_kept_out_of_scope_names_no_refusing_stage():
    _, _, recorded, _ = record({"seeds": ["http://other.test/"]}, [], 302)
    assert (recorded.verdict, recorded.stage, recorded.rule) == ("accept", None, None)


def test_a_worker_takes_the_fingerprints_of_a_changed_page(monkeypatch):
    def visit(page):
        policy = Policy(load_job({}), crawling=False)
        with ArchiveWriter.open("archive") as writer:
            recorder = Recorder(writer, lambda: policy)
            recording = recorder.begin(Candidate(url), Request("GET", url))
            fields = [("Content-Type", "text/html"), ("Content-Encoding", "gzip")]
            recording.headers(Response(200, headers=Headers.of(fields)))
            recording.chunk(gzip.compress(page))
            return loop.run(recording.finish()) == writer.latest(url)

    url = "http://site.test/tides"
    with closing(WorkerPool(1)) as pool:
        pool.ready = True
        monkeypatch.setattr(fingerprints, "shared_pool", lambda: pool)
        monkeypatch.setattr(fingerprints, "fingerprint", lambda *_: pytest.fail("on the loop"))
        assert visit(b"<title>Tides</title>High water is at noon.")
        assert visit(b"<title>Tides</title>High water is at one.")
        assert not visit(b"<title>Sorry</title>We are down for maintenance.")
