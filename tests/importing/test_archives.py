"""Another warcsieve archive is imported with its history, and is left as it was."""

import shutil
from pathlib import Path

import pytest

from support.archives import snapshot, store
from support.commands import REPOSITORY
from support.foreign import held, imported, response, saved
from warcsieve import api
from warcsieve.archive import Archive, ArchiveWriter, labels
from warcsieve.archive.removals import Removals
from warcsieve.archive.stand_ins import table
from warcsieve.archive.upkeep.verification import verify
from warcsieve.cli.importing import selector
from warcsieve.errors import JobFailed, UsageError
from warcsieve.jobs.sites import judging, memory_of
from warcsieve.policy.job import Job
from warcsieve.policy.rules import parse_rules
from warcsieve.settings import JobSource
from warcsieve.settings.memory import Memory, Value

SITE = "http://a.test/"
TAG = {"Content-Type": "text/html", "ETag": '"x"'}


def history(path):
    with Archive.open(path) as archive:
        assert verify(archive).problems == []
        return {
            "runs": [
                (r.id, r.kind, r.started_at, r.finished_at, r.state, r.seeds)
                for r in archive.runs()
            ],
            "captures": [
                (*c[:9], c.not_modified, b"".join(archive.body(c))) for c in archive.captures()
            ],
            "labels": list(labels.list_labels(archive)),
            "verdicts": [
                (v.url, v.verdict, v.at, v.first_run_id, v.run_id, v.via)
                for v in archive.verdicts()
            ],
            "stand-ins": table.kinds(archive.db),
        }


@pytest.fixture
def theirs():
    path = Path("mirror/_archive")
    with ArchiveWriter.open(path, seeds=[SITE]) as writer:
        store(writer, SITE, "home", headers=TAG)
        store(writer, SITE + "a.pdf", "%PDF-1.4", headers={"Content-Type": "application/pdf"})
        writer.record_verdict(SITE + "no", "refuse", via=SITE)
        writer.set_label("url", SITE, "seen", "theirs")
        writer.set_label("host", "a.test", "kind", "wiki")
    with pytest.raises(KeyboardInterrupt), ArchiveWriter.open(path, seeds=[SITE]) as writer:
        store(writer, SITE, status=304, asked={"If-None-Match": '"x"'})
        store(writer, SITE + "a.pdf", "<html><title>Sorry</title>not here")
        writer.record_verdict(SITE + "no", "refuse", via=SITE)
        raise KeyboardInterrupt
    saved([response(SITE + "inside", "a download")], "mirror/download.warc")
    return path


@pytest.mark.parametrize("named", ["mirror", "mirror/_archive", "format-1"])
def test_the_history_comes_whole_and_only_once(theirs, named):
    shutil.copytree(REPOSITORY / "tests/fixtures/format-1", "format-1")
    before = snapshot(named)
    first, second = imported(Path(named)), imported(Path(named))
    assert snapshot(named) == before
    expected = history(theirs if named == "mirror" else named)
    assert history("archive") == expected
    assert expected["stand-ins"] or named == "format-1"
    count = len(expected["captures"])
    assert (first.added, first.runs, first.damaged) == (count, len(expected["runs"]), 0)
    assert (second.added, second.runs, second.labels, second.duplicates) == (0, 0, 0, count)


def test_an_archive_is_not_imported_into_itself(theirs):
    with pytest.raises(UsageError, match="is the archive to import into"):
        imported(Path("mirror"), archive=theirs)


def test_an_interrupted_import_is_completed_by_the_next(theirs):
    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        imported(theirs, progress=stop)
    imported(theirs)
    assert history("archive") == history(theirs)


def test_damage_costs_only_what_it_hits(theirs):
    (theirs / "index.sqlite").write_bytes(b"junk" * 999)
    warc = max((theirs / "warcs").iterdir())
    warc.write_bytes(warc.read_bytes()[:-20])
    report = imported(theirs)
    assert (report.added, report.runs, report.damaged) == (3, 2, 2)


def test_rules_select_and_our_labels_stay(theirs):
    with ArchiveWriter.open("archive") as writer:
        writer.set_label("url", SITE, "seen", "ours")
    report = imported(
        theirs, select=selector(Job().changed(rules=parse_rules("-*.pdf", "--rules", None)))
    )
    assert (report.added, report.refused) == (2, 2)
    assert [label.value for label in history("archive")["labels"]] == ["wiki", "ours"]


def test_removals_hold_both_ways_but_not_over_what_is_ours(theirs):
    imported([response(SITE + "ours", "ours")])
    Removals().adding([SITE + "a.pdf"]).save(Path("archive"))
    Removals().adding([SITE + "taken-down"]).adding([SITE + "ours"]).save(theirs)
    report = imported(theirs)
    assert (report.added, report.removed, report.removals) == (2, 2, 1)
    assert imported([response(SITE + "taken-down", "back")]).removed == 1
    assert {url for url, _ in held()} == {SITE, SITE + "ours"}
    assert not Removals.of(Path("archive")).covering(SITE + "ours")


def test_a_removed_pages_unfollowed_links_do_not_come_back(theirs):
    imported([response(SITE + "ours", "ours")])
    Removals().adding([SITE]).save(Path("archive"))
    imported(theirs)
    assert [url for url, *_ in history("archive")["verdicts"] if url.endswith("/no")] == []
    with pytest.raises(JobFailed, match="it was removed from this archive"):
        api.diff(SITE)


def test_its_jobs_are_a_strangers_and_do_not_replace_ours():
    def crawled(path, rules):
        memory = Memory((Value("rules", rules, "--rules"), Value("insecure", True, "--insecure")))
        record = (memory := memory.following(Memory())).record(str)
        memory.keep_privately(record, [SITE])
        ArchiveWriter.open(path, seeds=[SITE], job=record).close()

    crawled("archive", "-*.ours")
    crawled("theirs", "-*.theirs")
    imported(Path("theirs"))
    with Archive.open("archive") as archive:
        own, other = map(memory_of, archive.runs())
    assert [(value.key, value.foreign) for value in own.settings + other.settings] == [
        ("rules", False),
        ("insecure", False),
        ("rules", True),
    ]
    job = judging(JobSource({"archive": Path("archive")})).load()
    assert {rule.text for each in (job, *job.site_jobs) for rule in each.rules} == {"-*.ours"}
