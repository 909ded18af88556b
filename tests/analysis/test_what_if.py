import shutil

import pytest

from support.commands import json_lines, warcsieve
from support.policies import job_of
from warcsieve.analysis import trial, what_if
from warcsieve.archive import Archive
from warcsieve.errors import UsageError

KB = 1024


def try_job(site, rules, *filters, archive=None, run=None, thorough=False, **settings):
    settings = {"seeds": (), "robots": True, **settings}
    with Archive.open(archive or site.archive) as opened:
        return what_if(opened, job_of(rules, *filters, **settings), run, thorough)


def by_cause(site, side):
    return {
        group.cause[:2]: sorted(change.url.removeprefix(site.url("")) for change in group.changes)
        for group in side.groups
    }


def urls_of(side):
    return {change.url for group in side.groups for change in group.changes}


def kept_in(path):
    with Archive.open(path) as archive:
        return {capture.url for capture in archive.captures()}


def test_the_same_job_changes_nothing(site):
    report = try_job(site, site.rules)
    assert (report.gained.urls, report.lost.urls, report.never_fire) == (0, 0, [])
    assert report.kept_urls == len(kept_in(site.archive))


def test_losses_include_what_only_lost_pages_lead_to(site):
    report = try_job(site, f"{site.rules} -*/old/*")
    assert by_cause(site, report.lost) == {
        ("refused", "-*/old/*"): ["/site/old/"],
        ("knock-on", "-*/old/*"): ["/img/old.png", "/site/leaf.html", "/site/only.html"],
    }
    assert report.exact


def test_a_search_that_is_cut_short_says_so(site, monkeypatch):
    monkeypatch.setattr(trial, "PAGES_SEARCHED", 1)
    rules = f"{site.rules} -*/old/*"
    hasty, thorough = try_job(site, rules), try_job(site, rules, thorough=True)
    assert (hasty.exact, thorough.exact) == (False, True)
    assert urls_of(hasty.lost) > urls_of(thorough.lost)


def test_gains_name_what_was_lifted_or_what_admits_them(site):
    report = try_job(site, "-mime:audio/* +*/outside.*", robots=False, follow_logout=True)
    assert by_cause(site, report.gained) == {
        ("lifted", "-*.png*[>8]"): ["/img/big.png"],
        ("lifted", "-mime:video/*"): ["/site/clip"],
        ("lifted", "-*.zip"): ["/site/a.zip", "/site/b.zip"],
        ("lifted", "robots_txt (Disallow: /site/secret)"): ["/site/secret"],
        ("lifted", "logout"): ["/site/logout"],
        ("accepted", "+*/outside.*"): ["/outside.html"],
    }
    assert (report.gained.bytes, report.gained.unknown_sizes) == (12 * KB, 5)
    changes = [change for group in report.gained.groups for change in group.changes]
    assert all(change.undecided == (change.size is None) for change in changes)


@pytest.mark.parametrize(
    "options",
    [{"rules": "-*/old/* -*.png*[<2]"}, {"rules": "-*/new.html -mime:image/*", "depth": 2}],
    ids=["sizes", "depth"],
)
def test_the_prediction_comes_true(site, options, tmp_path):
    report = try_job(site, **options)
    site.crawl(tmp_path / "again", *(f"--{key}={value}" for key, value in options.items()))
    predicted = kept_in(site.archive) - urls_of(report.lost) | urls_of(report.gained)
    assert predicted == kept_in(tmp_path / "again")


def test_losing_a_page_can_put_another_out_of_depth(site):
    """shared.html is 2 links away through old/, and 4 without it."""
    shared = {site.url("/site/shared.html"), site.url("/img/shared.png")}
    rules = f"{site.rules} -*/old/*"
    assert urls_of(try_job(site, rules, depth=3).lost) >= shared
    assert urls_of(try_job(site, rules, depth=4).lost).isdisjoint(shared)


def test_depths_count_from_the_seeds_of_the_job_that_is_tried(site):
    report = try_job(site, site.rules, seeds=[site.url("/site/only.html")], depth=1)
    assert urls_of(report.lost).isdisjoint(
        {site.url("/site/only.html"), site.url("/site/leaf.html")}
    )


def test_filters_are_tried_too(site):
    report = try_job(site, site.rules, ("budget", {"by": "host", "limit": 2}))
    assert kept_in(site.archive) - urls_of(report.lost) == {site.url("/site"), site.url("/site/")}


def test_rules_that_never_fire(site):
    report = try_job(site, "+*/a.zip -*.zip -*.exe -*.png*[>99] -mime:audio/* -mime:video/*")
    assert [(idle.rule, idle.matches) for idle in report.never_fire] == [
        ("+*/a.zip", 1),
        ("-*.exe", 0),
        ("-*.png*[>99]", 3),
        ("-mime:audio/*", 0),
    ]


def test_sizes_are_remembered_from_before_a_rule_was_tightened(site, tmp_path):
    archive = shutil.copytree(site.archive, tmp_path / "copy")
    site.crawl(archive, f"--rules={site.rules} -*/old.png")
    report = try_job(site, site.rules, archive=archive)
    assert (urls_of(report.gained), report.gained.bytes) == ({site.url("/img/old.png")}, 2 * KB)
    assert try_job(site, site.rules, archive=archive, run=1).gained.urls == 0
    with pytest.raises(UsageError, match="has no run 9"):
        try_job(site, "", archive=archive, run=9)


def test_captures_without_verdicts_count_as_kept(site, tmp_path):
    warcsieve("import", *(site.archive / "warcs").iterdir(), "-a", tmp_path / "imported")
    report = try_job(site, "-mime:image/*", archive=tmp_path / "imported")
    assert (report.lost.urls, report.lost.bytes) == (2, 3 * KB)


def test_the_command(site):
    arguments = ["what-if", "-a", site.archive, "--rules=-*/old/* -*.exe", "--preset", "no-video"]
    requests = len(site.origin.requests)
    text = warcsieve(*arguments).stdout
    (report,) = json_lines(*arguments)
    assert len(site.origin.requests) == requests
    assert "reached only through pages refused by -*/old/* (--rules): 3 URLs, 2.0 KB" in text
    assert "no longer refused by -*.zip (--rules): 1 URL of unknown size" in text
    assert "-*.exe (--rules) matches nothing on record" in text
    assert "rules of preset no-video" in text
    assert (report["lost"]["urls"], report["gained"]["bytes"]) == (4, 9 * KB)
    assert report["gained"]["by_rule"][0]["examples"][0]["url"] == site.url("/img/big.png")


def test_the_command_needs_an_archive():
    assert "archive" in warcsieve("what-if", status=1).stderr
