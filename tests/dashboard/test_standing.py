"""The word for how a mirror stands, and a job's messages in the page's words."""

import pytest

from warcsieve.archive import Run
from warcsieve.dashboard.advice import without_advice
from warcsieve.dashboard.standing import standing
from warcsieve.jobs.board import JobEnding, JobNotice, JobStage


def ended(ending, at="5"):
    return JobNotice("0", JobStage.ENDED, ending=JobEnding(ending), ended_at=at)


@pytest.mark.parametrize(
    ("notice", "runs", "state"),
    [
        (None, [], "empty"),
        (None, ["crawl failed"], "failed"),
        (None, ["crawl running"], "crawling"),
        (ended("finished"), ["crawl finished", "proxy running"], "recording"),
        (JobNotice("0", JobStage.EXPORTING), ["crawl finished"], "exporting"),
        (ended("limit"), ["crawl interrupted"], "limit"),
        (ended("interrupted", None), ["crawl finished"], "interrupted"),
        (ended("finished"), ["crawl interrupted"], "stopped"),
        (ended("lapsed", "1"), ["crawl interrupted", "browse finished"], "stopped"),
        (ended("failed", "1"), ["crawl failed", "crawl finished"], "finished"),
    ],
)
def test_the_state(notice, runs, state):
    made = [
        Run(number, run.split()[0], str(number), None, run.split()[1], ())
        for number, run in enumerate(runs, 1)
    ]
    assert standing(notice, made)["state"] == state


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "the login for h.test has lapsed; with a new login, the same command goes on",
            "the login for h.test has lapsed",
        ),
        (
            "Chromium cannot open a window: there is no display (DISPLAY is not set)",
            "Chromium cannot open a window: there is no display",
        ),
        (
            "no seed was captured: h.test: a bad certificate (see --trust-ca and --insecure)",
            "nothing could be fetched from the address: h.test: a bad certificate",
        ),
        ("it had a login; give --cookies or --auth", "it had a login"),
        ("http://h.test/a--b: 404 (Not Found)", "http://h.test/a--b: 404 (Not Found)"),
    ],
)
def test_advice_on_what_to_type_is_left_out(message, shown):
    assert without_advice(message) == shown
