"""Builds jobs and policies from short descriptions."""

from warcsieve.policy import Candidate, Policy, Source, parse_filter, parse_rules
from warcsieve.policy.job import Job
from warcsieve.policy.state import BlankState

SEED = "http://h.test/dir/"


class World(BlankState):
    """A policy's state, held in dictionaries."""

    def __init__(self, labels=None, fetched=None, robots=None):
        super().__init__()
        self.labels, self.fetched, self.files = labels or {}, fetched or {}, robots or {}

    def url_labels(self, url):
        return self.labels.get(url, {})

    host_labels = url_labels

    def last_fetched(self, url, this_run_only):
        return self.fetched.get(url)

    def robots(self, origin):
        return self.files.get(origin)


def job_of(rules="", *filters, seeds=(SEED,), robots=False, **settings):
    """Each filter is a pair of kind and params."""
    specs = [
        parse_filter({"kind": kind, "params": params}, Source("job.yaml", line))
        for line, (kind, params) in enumerate(filters, 1)
    ]
    parsed = parse_rules(rules, "rules.txt")
    return Job().changed(
        seeds=tuple(seeds), rules=tuple(parsed), filters=tuple(specs), robots=robots, **settings
    )


def policy_of(rules="", *filters, state=None, crawling=True, **settings):
    return Policy(job_of(rules, *filters, **settings), state, crawling=crawling)


def refusing_stage(policy, url, size=None, mime=None, **how):
    """Takes a URL through the gates as a capture does. None means that it is kept."""
    candidate = Candidate(url, **how)
    verdict = policy.judge_url(candidate)
    if verdict.accepted and (size is not None or mime is not None):
        verdict = policy.judge_headers(candidate, 200, size, mime)
    return verdict.stage
