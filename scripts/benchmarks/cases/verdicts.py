"""Judge 20,000 distinct URLs, of which a rule refuses every fourth, under 10 and 1,000 rules."""

import random
import time
from pathlib import Path
from statistics import median

from benchmarks.report import Failed, Target, at_most, print_table
from benchmarks.sites import Prose
from warcsieve.policy import Candidate, Policy
from warcsieve.settings import load_job

RUNS = 7
_URLS = 20_000
_SITE = "https://www.example.com"
# A rule, and a URL that only it refuses.
_SHAPES = (
    ("-*.x{n}z", "{site}/{folder}/{page}.x{n}z"),
    ("-*/section{n}/*", "{site}/section{n}/{page}.html"),
    ("-ads{n}.example.net/*", "https://ads{n}.example.net/{folder}/{page}.js"),
    ("-*?*sort{n}=*", "{site}/{folder}/{page}.php?id=7&sort{n}=up"),
    ("-*/thumb{n}-*[0-9].png", "{site}/{folder}/{page}/thumb{n}-640.png"),
)


def run(work: Path, runs: int) -> list[Target]:
    rounds = [[time_verdicts(rules, _URLS) for rules in (10, 1000)] for _ in range(runs)]
    few, many = map(median, zip(*rounds, strict=True))
    rows = [["10", f"{few * 1e6:.1f} µs"], ["1,000", f"{many * 1e6:.1f} µs"]]
    print_table(["Rules", "For each URL"], rows)
    return [at_most("the cost of 1,000 rules against 10", many / few, 3, "x")]


def time_verdicts(rule_count: int, url_count: int) -> float:
    """With a new policy, so the time includes compiling each rule when it is first needed."""
    rules = [_SHAPES[n % len(_SHAPES)][0].format(n=n) for n in range(rule_count)]
    chance, words = random.Random(1), Prose().take(100_000).split()
    candidates, expected = [], []
    for number in range(url_count):
        n, refused = chance.randrange(rule_count), number % 4 == 0
        shape = _SHAPES[n % len(_SHAPES)][1] if refused else "{site}/{folder}/{page}.html"
        folder, page = "/".join(chance.sample(words, 2)), f"{chance.choice(words)}-{number}"
        candidates.append(Candidate(shape.format(site=_SITE, folder=folder, page=page, n=n), 1))
        expected.append(rules[n] if refused else None)
    policy = Policy(load_job({"seeds": [_SITE], "rules": rules, "robots": False}), crawling=True)
    began = time.perf_counter()
    deciding = [policy.judge_url(candidate).rule for candidate in candidates]
    seconds = time.perf_counter() - began
    for candidate, rule, wanted in zip(candidates, deciding, expected, strict=True):
        if rule != wanted:
            raise Failed(f"{candidate.url} was decided by {rule}, not by {wanted}")
    return seconds / url_count
