"""Which captures an export may use: those of a run, up to a date, or passing their site's rules."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from warcsieve import dates, limits
from warcsieve.archive import Archive, Capture
from warcsieve.archive.queries import exporting, traffic
from warcsieve.errors import UsageError, WarcsieveError
from warcsieve.export_formats import EXPORT_FORMATS, Contents
from warcsieve.http.messages import ByteRange
from warcsieve.media import DecodeError, decode_chunks
from warcsieve.policy import Candidate, Policy
from warcsieve.policy.job import Job, SiteJob
from warcsieve.policy.rules import Source
from warcsieve.text import human_size

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    """`refused` gives the refusing rule by capture, for all captures up to `last_judged`."""

    run: int | None = None
    at: str | None = None
    rules: tuple[str, ...] = ()
    refused: Mapping[int, str] = field(default_factory=dict)
    last_judged: int | None = None
    presets: tuple[str, ...] = ()  # By name, in place of their rules.

    @classmethod
    def of(cls, job: Job, archive: Archive) -> "Selection":
        if job.export.run is not None and job.export.run not in (
            known := [run.id for run in archive.runs()]
        ):
            held = f"its last run is {max(known)}" if known else "it has none"
            raise UsageError(f"--run {job.export.run}: {archive.path} has no such run; {held}")
        try:
            at = dates.parse_date(job.at, end=True) if job.at else None
        except ValueError as error:
            raise UsageError(f"--at: {error}") from None
        jobs = job.site_jobs
        if not any(
            each.rules or each.scope.max_file_size or each.scope.max_page_size for each in jobs
        ):
            return cls(job.export.run, at)
        # Rules that only some sites have do not describe the whole.
        described = set(map(_rules_and_presets, jobs))
        rules, presets = described.pop() if len(described) == 1 else ((), ())
        refused, last = _Judge(job, archive, at).refusals()
        return cls(job.export.run, at, rules, refused, last, presets)

    def __str__(self) -> str:
        parts = (
            self.run and f"run {self.run}",
            self.at and f"as of {self.at[:19].replace('T', ' ')} UTC",
            *self.presets,
            self.rules and "rules " + " ".join(self.rules),
        )
        return ", ".join(part for part in parts if isinstance(part, str) and part)

    def admits(self, capture: Capture) -> bool:
        return self.is_in_period(capture) and capture.id not in self.refused

    def captures(self, archive: Archive) -> Iterator[Capture]:
        """Every admitted capture, of any method and status."""
        return filter(self.admits, archive.captures(run=self.run))

    def is_in_period(self, capture: Capture) -> bool:
        in_time = self.at is None or capture.captured_at <= self.at
        is_judged = self.last_judged is None or capture.id <= self.last_judged
        return in_time and is_judged and self.run in (None, capture.run_id)

    def refusing_rule(self, capture: Capture) -> str | None:
        return self.refused.get(capture.id)


def preset_at(source: str | None) -> str | None:
    """Such as "preset no-video", if that is where a rule stands."""
    return source.partition(":")[0] if source and Source(source).is_preset else None


def _rules_and_presets(job: Job) -> tuple[tuple[str, ...], tuple[str, ...]]:
    own = tuple(rule.text for rule in job.rules if not rule.source.is_preset)
    presets = (rule.source.name for rule in job.rules if rule.source.is_preset)
    return own, tuple(dict.fromkeys(presets))


def _judges_replies(job: Job) -> bool:
    """Whether more than its URL can have a capture refused."""
    by_rule = any(rule.is_mime or rule.pattern.sizes for rule in job.rules)
    return bool(by_rule or job.scope.max_file_size or job.scope.max_page_size)


class _Judge:
    """A capture is left out only if every site that has its URL refuses it."""

    def __init__(self, job: Job, archive: Archive, at: str | None) -> None:
        self._job = job
        self._archive = archive
        self._at = at
        self._policies: dict[int, tuple[Policy, frozenset[str]]] = {}
        self._unpacked: dict[tuple[str, int], int] = {}

    def refusals(self) -> tuple[dict[int, str], int]:
        refused, last = {}, exporting.last_capture_id(self._archive)
        goes_by_url = not any(map(_judges_replies, self._job.site_jobs))
        for url, one_run in exporting.stored_urls(self._archive, last):
            if goes_by_url and self._accepts_url(url, one_run):
                continue
            captures = list(self._archive.captures(url))
            others = {capture.run_id for capture in captures}
            for capture in captures:
                rule = capture.url == url and self._refusal(capture, capture.run_id)
                if rule and all(self._refusal(capture, run) for run in others - {capture.run_id}):
                    refused[capture.id] = rule
        return refused, last

    def _accepts_url(self, url: str, run: int) -> bool:
        for site in self._job.sites_of(run, url):
            policy, seeds = self._policy_of(site)
            if url in seeds or policy.judge_url(Candidate(url)).accepted:
                return True
        return False

    def _refusal(self, capture: Capture, run: int) -> str | None:
        rules = [self._by_site(capture, site) for site in self._job.sites_of(run, capture.url)]
        return rules[0] if all(rules) else None

    def _by_site(self, capture: Capture, site: SiteJob) -> str | None:
        policy, seeds = self._policy_of(site)
        candidate = Candidate(capture.url, seed=capture.url in seeds)
        verdict = policy.judge_url(candidate)
        if verdict.accepted:
            part = ByteRange.parse(capture.content_range) if capture.status == 206 else None
            size = part.total if part else capture.size
            verdict = policy.judge_headers(candidate, capture.status, size, capture.mime)
        if not verdict.accepted:
            return preset_at(verdict.source) or verdict.rule or verdict.reason
        setting, ceiling = policy.ceiling(capture.mime)
        unpacks = (
            capture.content_encoding
            and EXPORT_FORMATS[self._job.export.format].contents is not Contents.CAPTURES
        )
        if ceiling and unpacks and self._unpacked_size(capture, ceiling) > ceiling:
            return f"{setting}, once unpacked"
        return None

    def _unpacked_size(self, capture: Capture, ceiling: int) -> int:
        """Counts no further than it takes to pass the ceiling."""
        if (key := (capture.digest, ceiling)) not in self._unpacked:
            size = 0
            try:
                whole = self._archive.whole(capture, at=self._at)
                for chunk in decode_chunks(whole.chunks(), capture.content_encoding):
                    if (size := size + len(chunk)) > ceiling:
                        limit = human_size(ceiling)
                        log.warning("%s: left out, as it unpacks to over %s", capture.url, limit)
                        break
            except (WarcsieveError, DecodeError):
                pass  # The export reports the damage.
            self._unpacked[key] = size
        return self._unpacked[key]

    def _policy_of(self, site: SiteJob) -> tuple[Policy, frozenset[str]]:
        """Scope and filters steer a crawl, and what is in the archive has been through them."""
        job = site.job
        if id(job) not in self._policies:
            rules = Job().changed(
                rules=job.rules,
                max_file_size=job.scope.max_file_size,
                max_page_size=job.scope.max_page_size,
            )
            # As in a crawl, URL rules spare the seeds and their redirects, under either scheme.
            seeds = (*job.seeds, *(site.seeds if site.own_rules else ()))
            starts = (f"{s}:{seed.partition(':')[2]}" for seed in seeds for s in ("http", "https"))
            spared = frozenset(url for start in starts for url in self._redirect_chain(start))
            policy = Policy(rules, crawling=False)
            if policy.gates.has_whole_rules:
                policy.gates.note_needs(traffic.needs(self._archive))
            self._policies[id(job)] = policy, spared
        return self._policies[id(job)]

    def _redirect_chain(self, url: str) -> Iterator[str]:
        for _ in range(limits.REDIRECTS):
            capture = self._archive.latest(url, at=self._at)
            yield capture.url if capture else url
            if capture is None or not capture.location:
                return
            url = capture.location.partition("#")[0]
