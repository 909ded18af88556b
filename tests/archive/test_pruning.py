import random
from pathlib import Path

import pytest

from support.archives import assert_other_tools_accept, snapshot, store, warc_paths, warc_records
from support.commands import json_lines, warcsieve
from support.foreign import imported
from support.histories import SITE, contents, without_index, write_history
from support.peers import replayed_by_pywb
from warcsieve import api
from warcsieve.archive import Archive, ArchiveWriter, checksums
from warcsieve.archive.upkeep.pruning import plan_pruning, prune
from warcsieve.errors import ArchiveError
from warcsieve.export.single.bag import write_bag

ARCHIVE = Path("archive")


def pruned(keep_runs=None, before=None):
    return prune(plan_pruning(ARCHIVE, keep_runs, before))


def run(*captures, seed=f"{SITE}/", state="finished", kind="crawl", path=ARCHIVE, job=None):
    """Each capture is a path, a body and perhaps details."""
    writer = ArchiveWriter.open(path, kind, seeds=[seed] if kind == "crawl" else [], job=job)
    for page, body, *details in captures:
        store(writer, seed + page, body, **dict(*details))
    writer.finish(state)


def bodies():
    return [body.decode() for *_, body in contents(ARCHIVE).values()]


def states(path=ARCHIVE):
    with Archive.open(path) as archive:
        return {each.id: each.state for each in archive.runs()}


@pytest.mark.parametrize("seed", range(3))
def test_what_is_kept_reads_as_before_also_from_the_files_alone(seed):
    write_history(ARCHIVE, random.Random(seed))
    before = contents(ARCHIVE)
    good = {url: at for (url, at), (_, status, *_) in before.items() if status == 200}
    last = {url: at for url, at in before if url in good}
    for keep in (4, 1):
        pruned(keep)
        expected = {
            (url, at): facts
            for (url, at), facts in before.items()
            if facts[0] > 6 - keep or at in (good.get(url), last.get(url))
        }
        assert contents(ARCHIVE) == expected
    records = [fields for fields, _ in warc_records(ARCHIVE)]
    named = {(f.get("WARC-Target-URI"), f["WARC-Date"]) for f in records}
    for fields in (each for each in records if each["WARC-Type"] == "revisit"):
        assert (fields["WARC-Refers-To-Target-URI"], fields["WARC-Refers-To-Date"]) in named
    assert checksums.stored(ARCHIVE).keys() == {path.name for path in warc_paths(ARCHIVE)}
    runs = states()
    assert contents(without_index(ARCHIVE)) == expected and states() == runs
    if not seed:
        assert_other_tools_accept(ARCHIVE)


def test_pywb_replays_ten_runs_pruned_to_two():
    write_history(ARCHIVE, random.Random(1), runs=10, pages=15)
    before = contents(ARCHIVE)
    assert pruned(2).payloads_moved > 5
    kept = [*contents(ARCHIVE)]
    answers = replayed_by_pywb(warc_paths(ARCHIVE), kept)
    for key, (status, headers, body) in zip(kept, answers, strict=True):
        _, own_status, own_headers, own_body = before[key]
        tag = dict(own_headers).get(b"ETag", b"").decode()
        assert (status, headers.get("X-Archive-Orig-ETag", ""), body) == (
            own_status,
            tag,
            own_body,
        ), key


def test_only_the_files_concerned_change():
    for number in range(3):
        run(("", f"version {number}"))
    before = {path: path.stat().st_ino for path in warc_paths(ARCHIVE)}
    report = pruned(2)
    assert (report.files_rewritten, report.files_deleted) == (0, 1)
    assert {path: path.stat().st_ino for path in warc_paths(ARCHIVE)} == dict([*before.items()][1:])


def test_each_site_keeps_its_own_runs_and_an_unfinished_crawl_does_not_count():
    run(("", "other 1"), seed="http://other.test/")
    run(("", "other 2"), seed="http://other.test/")
    for number in range(3):
        run(("", f"site {number}"), ("gone", "only once") if not number else ("x", "x"))
    run(("", "failed"), state="failed")
    run(("", "stopped"), state="interrupted")
    pruned(1)
    assert bodies() == ["other 2", "only once", "site 2", "x", "failed", "stopped"]
    assert states() == {2: "finished", 3: "pruned", 5: "finished", 6: "failed", 7: "interrupted"}


@pytest.mark.parametrize(
    ("order", "left"),
    [
        ("theirs theirs ours ours ours", {"3", "4"}),
        ("ours ours theirs theirs theirs", {"1", "3", "4"}),
    ],
)
def test_imported_runs_count_by_date_and_our_job_stays(order, left):
    for number, whose in enumerate(order.split()):
        run(("", str(number)), path=ARCHIVE if whose == "ours" else Path(whose), job="{}")
    imported(Path("theirs"))
    pruned(2)
    assert set(bodies()) == left


def test_a_partial_run_is_not_taken_for_a_whole_one():
    run(("", "first"), ("gone", "only once"))
    run(("", "second"))
    pruned(1)
    assert api.diff(f"{SITE}/").caveats == ("Earlier runs were pruned, so it may not be new.",)
    path = without_index(ARCHIVE)
    with ArchiveWriter.open(path, seeds=[f"{SITE}/"]) as writer:
        store(writer, f"{SITE}/", "third")
        writer.commit()
        with Archive.open(path) as archive:
            write_bag(archive, Path("bag"), archive.captures())
    warcsieve("import", "bag", "-a", "received")
    assert states("received") == {1: "pruned", 2: "finished", 3: "interrupted"}


def test_a_date_goes_by_each_capture_and_both_limits_must_agree():
    for years in ((2001, 2002), (2003, 2004), (2005,)):
        run(*(("", str(year), {"at": str(year)}) for year in years), kind="import")
    pruned(keep_runs=2, before="2005")
    assert bodies() == ["2003", "2004", "2005"]
    pruned(before="2004")
    assert bodies() == ["2004", "2005"]


def part(first, last, tag):
    return {"status": 206, "headers": {"Content-Range": f"bytes {first}-{last}/4", "ETag": tag}}


JSON = {"headers": {"Content-Type": "application/json"}}
MOVED = {"status": 302, "headers": {"Location": "/"}}
FILE = {"headers": {"Content-Type": "application/pdf"}}


@pytest.mark.parametrize(
    ("history", "left"),
    [
        ([[("a", "old")], [("a", "new")], [("a", "oops", {"status": 500})]], ["new", "oops"]),
        ([[("a", "never", {"status": 404})]], []),
        ([[("a", "whole")], [("a", "wh", {"truncated": "length"})]], ["whole", "wh"]),
        ([[("a", "page")], [("a", "", MOVED)]], ["page", ""]),
        ([[("a", "old")], [("a", "page"), ("a", "{}", JSON)]], ["page", "{}"]),
        ([[("a", "%PDF-1.4", FILE)], [("a", "<title>Maintenance</title>")]], ["%PDF-1.4"]),
        ([[("a", "ab", part(0, 1, "1"))], [("a", "cd", part(2, 3, "1"))]], ["ab", "cd"]),
        ([[("a", "old"), ("a", "abcd", part(0, 3, "1"))], [("a", "x", part(0, 0, "2"))]],
         ["abcd", "x"]),
        ([[("a", n, {"method": "POST", "sent": n[0]}) for n in ("a1", "b1", "a2")]], ["b1", "a2"]),
    ],
    ids=["error", "no copy", "cut", "moved", "script", "stand-in", "ranges", "gaps", "posts"],
)  # fmt: skip
def test_the_latest_good_copy_stays(history, left):
    for captures in (*history, []):
        run(*captures)
    pruned(1)
    assert bodies() == left


def test_a_stand_in_in_a_kept_run_stays_one():
    run(("a", "%PDF-1.4", FILE))
    run(("a", "<title>Maintenance</title>"))
    run(("a", "<title>Maintenance</title>"))
    pruned(1)
    for path in (lambda: ARCHIVE, lambda: without_index(ARCHIVE)):
        with Archive.open(path()) as archive:
            assert archive.latest(f"{SITE}/a").mime == "application/pdf"


def spoil(path):
    content = bytearray(path.read_bytes())
    content[-20:-10] = bytes(10)
    path.write_bytes(content)


def test_a_sound_copy_is_not_dropped_for_a_damaged_one():
    for version in ("first", "second", "third"):
        run(("", version))
    spoil(warc_paths(ARCHIVE)[-1])
    pruned(1)
    with Archive.open(ARCHIVE) as archive:
        assert [each.run_id for each in archive.captures()] == [2, 3]


def test_damage_in_what_must_be_copied_changes_nothing():
    run(("", "old"), ("kept", "only here"))
    run(("", "new"))
    spoil(warc_paths(ARCHIVE)[0])
    before = snapshot(ARCHIVE / "warcs")
    with pytest.raises(ArchiveError, match=r"/kept in .* is damaged, so nothing was changed"):
        pruned(1)
    assert snapshot(ARCHIVE / "warcs") == before


def test_an_altered_file_gets_no_new_checksum():
    run(("", "old"), ("kept", "only here"))
    run(("", "new"))
    first, second = warc_paths(ARCHIVE)
    checksums.update(ARCHIVE, {first.name: "0" * 64})
    pruned(1)
    assert [*checksums.stored(ARCHIVE)] == [second.name]


def test_a_plan_is_for_one_state_and_no_capture_may_be_running():
    run(("", "old"))
    run(("", "new"))
    plan = plan_pruning(ARCHIVE, 1, None)
    with ArchiveWriter.open(ARCHIVE) as writer:
        store(writer, f"{SITE}/copy", "old")
        with pytest.raises(ArchiveError, match="another warcsieve is writing"):
            prune(plan)
    with pytest.raises(ArchiveError, match="has changed since the preview"):
        prune(plan)
    assert bodies() == ["old", "new", "old"]


def test_an_open_reader_goes_on_and_never_gets_another_record():
    run(("a", "goes"), ("b", "stays"))
    run(("a", "new"))
    with Archive.open(ARCHIVE) as reader:
        stale = next(reader.captures())
        assert b"".join(reader.body(stale)) == b"goes"
        pruned(1)
        assert b"".join(reader.body(reader.latest(f"{SITE}/b"))) == b"stays"
        with pytest.raises(ArchiveError):
            b"".join(reader.body(stale))


def test_the_command_previews_refuses_bad_limits_and_keeps_the_folders_names():
    run(("a", "first"), ("b", "%PDF-1.4", FILE))
    for version in ("second", "third"):
        run(("A", "later"), ("a", version), ("b", "%PDF-1.5", JSON))
    warcsieve("export", "-o", "site")
    before, names = snapshot(ARCHIVE / "warcs"), snapshot("site/site.test")
    for words, error in [
        (["--keep-runs", 0], "1 or more"),
        (["--keep-runs", 1, "--before", "2026-13-01"], "--before: expected a date"),
    ]:
        assert error in warcsieve("prune", *words, status=2).stderr
    (preview,) = json_lines("prune", "--keep-runs", 1, "--dry-run")
    assert (preview["captures"], preview["runs_dropped"]) == (5, [1, 2])
    assert snapshot(ARCHIVE / "warcs") == before
    assert "Dropped 5 captures and 2 whole runs" in warcsieve("prune", "--keep-runs", 1).stdout
    warcsieve("export", "-o", "site")
    assert snapshot("site/site.test") == names
