"""Which captures an export may use: those of a run, up to a date, or passing scan rules."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from warcsieve import dates, limits
from warcsieve.errors import UsageError
from warcsieve.http.messages import ByteRange
from warcsieve.policy.job import Job

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture
    from warcsieve.policy import Policy, Rule


@dataclass(frozen=True)
class Selection:
    run: int | None = None
    at: str | None = None
    rules: tuple[Rule, ...] = ()
    # As in a crawl, URL rules spare the seeds and what they redirect to.
    seeds: frozenset[str] = frozenset()

    @classmethod
    def of(cls, job: Job, archive: Archive) -> Selection:
        if job.run is not None and job.run not in (known := [run.id for run in archive.runs()]):
            held = f"its last run is {max(known)}" if known else "it has none"
            raise UsageError(f"--run {job.run}: {archive.path} has no such run; {held}")
        try:
            at = dates.parse_date(job.at, end=True) if job.at else None
        except ValueError as error:
            raise UsageError(f"--at: {error}") from None
        # A seed that was typed without a scheme may have been captured under either.
        places = [seed.partition(":")[2] for seed in job.seeds if job.rules]
        spared = (f"{scheme}:{place}" for place in places for scheme in ("http", "https"))
        seeds = frozenset(url for seed in spared for url in _redirect_chain(archive, seed, at))
        return cls(job.run, at, job.rules, seeds)

    def __str__(self) -> str:
        parts = (
            self.run and f"run {self.run}",
            self.at and f"as of {self.at[:19].replace('T', ' ')} UTC",
            self.rules and "rules " + " ".join(rule.text for rule in self.rules),
        )
        return ", ".join(part for part in parts if isinstance(part, str) and part)

    def __reduce__(self) -> tuple[type[Selection], tuple[object, ...]]:
        """A worker process gets the fields alone, and compiles the rules if it needs them."""
        return Selection, (self.run, self.at, self.rules, self.seeds)

    def admits(self, capture: Capture) -> bool:
        return self.is_in_period(capture) and self.refusing_rule(capture) is None

    def captures(self, archive: Archive) -> Iterator[Capture]:
        """Every admitted capture, of any method and status."""
        return filter(self.admits, archive.captures(run=self.run))

    def is_in_period(self, capture: Capture) -> bool:
        in_time = self.at is None or capture.captured_at <= self.at
        return in_time and self.run in (None, capture.run_id)

    def refusing_rule(self, capture: Capture) -> str | None:
        if not self.rules:
            return None
        from warcsieve.policy import Candidate

        candidate = Candidate(capture.url, seed=capture.url in self.seeds)
        verdict = self._policy.judge_url(candidate)
        if verdict.accepted:
            part = ByteRange.parse(capture.content_range) if capture.status == 206 else None
            size = part.total if part else capture.size
            verdict = self._policy.judge_headers(candidate, capture.status, size, capture.mime)
        return None if verdict.accepted else verdict.rule or verdict.reason

    @cached_property
    def _policy(self) -> Policy:
        from warcsieve.policy import Policy

        # Scope and filters steer a crawl. What is in the archive has been through them.
        return Policy(Job(rules=self.rules), crawling=False)


def _redirect_chain(archive: Archive, url: str, at: str | None) -> Iterator[str]:
    for _ in range(limits.REDIRECTS):
        yield url
        capture = archive.latest(url, at=at)
        if capture is None or not capture.location:
            return
        url = capture.location.partition("#")[0]
