from dataclasses import replace
from functools import cache

import pytest

from support.commands import REPOSITORY
from support.policies import refusing_stage
from warcsieve.policy import Policy, Source, warnings
from warcsieve.settings import load_job

SITE = "http://h.test/"
BIG = 101 * 1024
HTML = "text/html"

# For each preset: a link or embedded file, its size and type, and the stage that refuses it.
CASES = {
    "no-video": [
        ("a.MP4?t=1", 9, "video/mp4", "url"),
        ("watch?v=1", 9, "video/webm", "mime"),
        ("live", 9, "application/x-mpegURL", "mime"),
        ("main.ts", 9, "text/plain", None),
        ("song.mp3", 9, "audio/mpeg", None),
    ],
    "html-and-images": [
        ("a.zip", 9, "application/zip", "url"),
        ("get.php?id=1", 9, "application/pdf", "mime"),
        ("app.js", 9, "text/javascript", "mime"),
        ("wiki/Node.js", 9, HTML, None),
        ("thumb.php", 9, "image/png", None),
        ("site.css", 9, "text/css", None),
        ("a.woff2", 9, "font/woff2", None),
    ],
    "small-images": [
        ("a.jpg", BIG, "image/jpeg", "size"),
        ("a.png?w=9", BIG, "image/png", "size"),
        ("a.jpg", 100 * 1024, "image/jpeg", None),
        ("a.png.html", BIG, HTML, None),
        ("a.pdf", BIG, "application/pdf", None),
    ],
    "documents": [
        ("a.png", 9, "image/png", "url"),
        ("thumb.php", 9, "image/png", "mime"),
        ("app.js", 9, "application/x-javascript", "mime"),
        ("a.pdf", BIG, "application/pdf", None),
        ("a.docx", 9, "application/octet-stream", None),
    ],
    "no-trackers": [
        ("https://www.google-analytics.com/analytics.js", 9, "text/javascript", "url"),
        ("https://doubleclick.net/pixel", 9, "image/gif", "url"),
        ("https://www.facebook.com/tr?id=1", 9, "image/gif", "url"),
        ("stats/matomo.php?idsite=1", 9, "image/gif", "url"),
        ("about/www.doubleclick.net/", 9, HTML, None),
        ("https://notdoubleclick.net/a.png", 9, "image/png", None),
    ],
    "no-traps": [
        ("account/logout?next=/", 9, HTML, "url"),
        ("a.jsp;jsessionid=A1", 9, HTML, None),
        ("a?x=1&PHPSESSID=a1", 9, HTML, None),
        ("topic?t=1&sid=0123456789abcdef", 9, HTML, None),
        ("calendar.php?month=4", 9, HTML, "url"),
        ("calendar/2031/04", 9, HTML, "url"),
        ("w/index.php?title=A&action=history", 9, HTML, "url"),
        ("wiki/Special:RecentChanges", 9, HTML, "url"),
        ("story?sid=12", 9, HTML, None),
        ("calendar/", 9, HTML, None),
        ("how-to-logout.html", 9, HTML, None),
        ("list?transaction=edit", 9, HTML, None),
    ],
}


@cache
def job_with(*presets):
    return load_job({"preset": list(presets), "seeds": [SITE]}, None)


def stages(presets, cases):
    policy = Policy(job_with(*presets), crawling=False)
    return [
        refusing_stage(policy, url if "://" in url else SITE + url, size, mime, embedded=True)
        for url, size, mime, _ in cases
    ]


def test_every_preset_has_a_comment_and_cases():
    files = list((REPOSITORY / "rules").glob("*.yaml"))
    assert {file.stem for file in files} == set(CASES)
    assert all(file.read_text().startswith("# ") for file in files)


@pytest.mark.parametrize("preset", CASES)
def test_what_it_keeps_and_refuses(preset):
    cases = [*CASES[preset], ("page.html", BIG, HTML, None)]
    assert stages([preset], cases) == [stage for *_, stage in cases]


@pytest.mark.parametrize("preset", CASES)
def test_it_admits_no_url_and_would_earn_no_warning(preset):
    job = job_with(preset)
    assert not any(rule.accepts and not rule.is_mime for rule in job.rules)
    as_typed = tuple(replace(rule, source=Source("--rules")) for rule in job.rules)
    assert warnings(replace(job, rules=as_typed)) == []


@pytest.mark.parametrize("order", [list(CASES), list(CASES)[::-1]], ids=["forward", "backward"])
def test_together_they_refuse_what_any_of_them_refuses(order):
    cases = [case for preset in CASES.values() for case in preset]
    alone = zip(*(stages([preset], cases) for preset in order), strict=True)
    assert [bool(stage) for stage in stages(order, cases)] == [any(row) for row in alone]
