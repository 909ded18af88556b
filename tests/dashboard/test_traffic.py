"""The routes of the Traffic view."""

import pytest

from support.archives import store
from warcsieve.archive import ArchiveWriter


def paths(site, rows):
    return {url.removeprefix(site.url("")) for url in rows}


def test_each_url_comes_with_its_verdict_and_rule(site, dashboard):
    rows = dashboard.rows(run=2)

    def facts(url):
        return tuple(rows[url][name] for name in ("verdict", "cause", "status", "mime", "size"))

    assert facts(site.url("/img/logo.png"))[::2] == ("accept", 200, 3000)
    assert facts(site.url("/files/charts.zip")) == ("refuse", "-*.zip", None, None, None)
    assert facts(site.url("/media/clip")) == ("refuse", "-mime:video/*", 200, "video/mp4", 5000)
    assert facts("http://other.test/a/b.html")[:2] == ("refuse", "out of scope")
    assert facts(site.url("/broken"))[:2] == ("fail", None)
    assert rows[site.url("/files/charts.zip")]["source"] == "warcsieve.yaml:3"


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"outcome": "errors", "run": 1}, {"/broken", "/missing.html"}),
        ({"outcome": "errors", "run": 2}, {"/broken", "/missing.html", "/old.html"}),
        ({"text": "DOCS/"}, {"/docs/tides.html", "/docs/hostile.html"}),
        ({"text": "mime:video"}, {"/media/clip"}),
        ({"text": "%"}, set()),
        ({"host": "other.test"}, {"http://other.test/a/b.html"}),
        ({"mime": "image/png", "outcome": "kept"}, {"/img/logo.png"}),
        ({"mime": "image/png", "outcome": "refused"}, set()),
    ],
)
def test_filters_narrow_the_traffic(site, dashboard, filters, expected):
    assert paths(site, dashboard.rows(**filters)) == expected


def test_the_totals_add_up_the_rows(dashboard):
    rows = dashboard.rows(run=2).values()
    kept = [row["size"] for row in rows if row["verdict"] == "accept"]

    assert dashboard.get("charts", run=2)["total"] == {
        "kept_urls": len(kept),
        "kept_bytes": sum(kept),
        "refused_urls": 4,
        "refused_bytes": 5000,
        "failed": 1,
        "errors": 3,
    }


@pytest.mark.parametrize("chart", ["host", "type", "rule"])
def test_the_filter_of_a_bar_lists_what_the_bar_counts(dashboard, chart):
    bars = dashboard.get("charts", run=2)[chart]["bytes"]

    sizes = [bar["kept_bytes"] + bar["refused_bytes"] for bar in bars]
    assert len(bars) > 1
    assert sizes == sorted(sizes, reverse=True)
    for bar, size in zip(bars, sizes, strict=True):
        rows = [row for row in dashboard.rows(run=2, **bar["filter"]).values() if row["cause"]]
        assert len(rows) == bar["kept_urls"] + bar["refused_urls"], bar
        assert sum(row["size"] or 0 for row in rows) == size


def test_paging_meets_each_url_once_whether_it_was_judged_or_imported(start_dashboard):
    urls = [f"http://h.test/{number}" for number in range(120)]
    with ArchiveWriter.open("archive", "import") as writer:
        for url in urls[:60]:
            store(writer, url)
    with ArchiveWriter.open("archive", "proxy") as writer:
        for url in urls[60:]:
            writer.record_verdict(url, "refuse", stage="url", rule="-*")
    dashboard = start_dashboard(archive="archive")

    pages = [dashboard.get("traffic")]
    while pages[-1]["older"] is not None:
        pages.append(dashboard.get("traffic", before=pages[-1]["older"]))

    assert [len(page["rows"]) for page in pages] == [50, 50, 20]
    assert [row["url"] for page in pages for row in page["rows"]] == urls[::-1]


def test_an_older_run_shows_its_own_times(dashboard):
    first, second = dashboard.get("status")["runs"]

    times = {run: [row["at"] for row in dashboard.rows(run=run).values()] for run in (1, 2)}

    assert first["started_at"] <= min(times[1]) <= max(times[1]) <= first["finished_at"]
    assert second["started_at"] <= min(times[2])
