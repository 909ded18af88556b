"""Judge 20,000 distinct URLs, of which a rule refuses every fourth, under 10 and 1,000 rules.

And as many against a robots.txt of 500 KB.
"""

import random
import time
from pathlib import Path
from statistics import median

from benchmarks.report import Failed, Target, at_most, print_table
from benchmarks.sites import Prose, robots_rules
from warcsieve.policy import Candidate, Policy, Robots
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
    robots = median(time_robots(500_000, _URLS) for _ in range(runs))
    times = {"10 scan rules": few, "1,000 scan rules": many, "robots.txt of 500 KB": robots}
    print_table(
        ["Rules", "For each URL"], ([name, f"{t * 1e6:.1f} µs"] for name, t in times.items())
    )
    return [
        at_most("the cost of 1,000 rules against 10", many / few, 3, "x"),
        at_most("a link's cost under that robots.txt", robots * 1000, 0.1, " ms"),
    ]


def time_robots(size: int, url_count: int) -> float:
    """The time includes reading the file."""
    body = f"User-agent: *\n{robots_rules(size)}".encode()
    numbers = [number % 10_000 for number in range(url_count)]
    urls = [f"{_SITE}/private/{n:09}/drafts-{place}.html" for place, n in enumerate(numbers)]
    began = time.perf_counter()
    robots = Robots.parse(body)
    allowed = [robots.allows("warcsieve", url) for url in urls]
    seconds = time.perf_counter() - began
    if allowed != [number % 2 == 1 for number in numbers]:
        raise Failed("robots.txt was misread")
    return seconds / url_count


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
