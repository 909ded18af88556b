"""The verdicts that come of what a crawl learns about traps, and what lifts them."""

import re

from warcsieve import urls
from warcsieve.policy.judge import Policy
from warcsieve.policy.overriding import sample_of
from warcsieve.policy.rules import Rule
from warcsieve.policy.scope import directory_of
from warcsieve.policy.verdict import Candidate, Stage, Verdict

_ANY_FILE = re.compile(r"\**(?:\.\w+\**)?")


def rest_verdict(pattern: str, reason: str) -> Verdict:
    return Verdict(
        False, Stage.RESTED, pattern, reason=f"{reason}; --exhaustive or +{pattern} fetches it"
    )


def idle_verdict(plain_url: str) -> Verdict:
    return Verdict(False, Stage.IDLE_PARAMETER, reason=f"it is the same page as {plain_url}")


def lifts_rest(policy: Policy, candidate: Candidate, pattern: str) -> bool:
    """Whether the job asks for the URL in particular, and not just for its whole site."""
    job = policy.job
    return job.scope.exhaustive or any(
        rule.accepts and (rule.text[1:] == pattern or _is_narrow(rule, candidate.url, job.seeds))
        for rule in policy.gates.rules_matching_url(candidate)
    )


def _is_narrow(rule: Rule, url: str, seeds: tuple[str, ...]) -> bool:
    outline = sample_of(rule.pattern, "*").split("://", 1)[-1]
    host, _, path = outline.partition("/")
    if not path and host.strip("*").lower() not in urls.authority(url):
        path = host
    folder, _, name = path.rpartition("/")
    if not _ANY_FILE.fullmatch(name):
        return True
    place = f"{urls.authority(url)}/{folder}/"
    return bool(folder.strip("*/")) and not any(
        directory_of(seed).startswith(place) for seed in seeds
    )
