import asyncio
import gzip
from pathlib import Path

import pytest

from support.origin import Reply
from warcsieve import api

HOME = '<title>Home</title><a href="a.html">a</a> <a href="b.zip">b</a>'


@pytest.fixture
def origin(serve):
    packed = Reply(gzip.compress(b"<p>packed"), headers={"Content-Encoding": "gzip"})
    return serve({"/": HOME, "/a.html": packed})


def test_judge_names_the_gate_the_rule_and_its_line():
    Path("job.yaml").write_text("seeds: http://a.com/\nrules:\n- -mime:video/*\n")

    verdict = api.judge("http://a.com/v", mime="video/mp4", config="job.yaml")

    assert (verdict.accepted, verdict.stage, verdict.source) == (False, "mime", "job.yaml:3")
    assert api.judge("http://a.com/v", config="job.yaml").accepted
    assert not api.judge("http://b.com/", config="job.yaml").accepted
    assert api.judge("http://a.com/v", size=2049, rules=["-*[>2]"]).stage == "size"


def test_crawl_read_and_export(origin):
    result = api.crawl(origin.url(), archive=Path("kept"), rules="-*.zip", delay=0)

    assert result == api.CrawlResult(run=1, finished=True, kept=2, refused=1, failed=0)
    with api.Archive("kept") as archive:
        assert [capture.url for capture in archive.captures()] == [
            origin.url(),
            origin.url("/a.html"),
        ]
        capture = archive.latest(origin.url("/a.html#part"))
        assert archive.read(capture) == b"<p>packed"
        assert ("Content-Encoding", "gzip") in archive.headers(capture)
        assert archive.latest(origin.url(), at="2001") is None
    assert api.export("site", archive="kept") == api.ExportResult(Path("site/index.html"), 2, 2)


def test_crawl_works_inside_an_event_loop(origin):
    async def notebook_cell():
        return api.crawl([origin.url()], depth=0)

    assert asyncio.run(notebook_cell()).kept == 1


def test_errors_are_the_documented_ones(origin):
    with pytest.raises(api.UsageError, match="did you mean 'rules'"):
        api.crawl(origin.url(), rulez="-*.zip")
    with pytest.raises(api.ArchiveError):
        api.Archive("absent")
    assert list(Path().iterdir()) == []
    with pytest.raises(api.JobFailed, match="no seed was captured"):
        api.crawl(origin.url("/absent"))
