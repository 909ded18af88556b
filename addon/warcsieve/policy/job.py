"""The job: every setting of a run. Each is a job file key, and most are flags too."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import structs

from warcsieve import urls
from warcsieve.http.messages import HARMLESS_HEADERS
from warcsieve.media import Assumptions
from warcsieve.policy.filters.base import FilterSpec
from warcsieve.policy.labelling import LabelRule
from warcsieve.policy.rules import Rule
from warcsieve.policy.topics import (
    TOPIC_OF,
    BrowserSettings,
    CollectionSettings,
    CrawlSettings,
    DisplaySettings,
    ExportSettings,
    Inputs,
    NetworkSettings,
    ProxySettings,
    RequestSettings,
    ScopeSettings,
)


@dataclass(frozen=True, slots=True)
class Credentials:
    """A user name and password for basic authentication at one `host[:port]`."""

    authority: str
    user: str
    password: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Job:
    """Checked and merged settings. `topics` says how each is written and what it does."""

    archive: Path = Inputs().archive
    seeds: tuple[str, ...] = ()
    bare_seeds: frozenset[str] = frozenset()  # Typed without a scheme, so either may be meant.
    sitemap: tuple[str, ...] = ()
    allow_private: bool = False
    auth: tuple[Credentials, ...] = ()
    # These hold the rules and filters of presets and files too, in their order.
    rules: tuple[Rule, ...] = ()
    filters: tuple[FilterSpec, ...] = ()
    labels: tuple[LabelRule, ...] = ()
    assume: Assumptions = field(default_factory=Assumptions)
    at: str | None = None  # As typed, since export and replay read a coarse date differently.
    forget: bool = False

    scope: ScopeSettings = field(default_factory=ScopeSettings)
    crawl: CrawlSettings = field(default_factory=CrawlSettings)
    requests: RequestSettings = field(default_factory=RequestSettings, repr=False)
    network: NetworkSettings = field(default_factory=NetworkSettings, repr=False)
    browsing: BrowserSettings = field(default_factory=BrowserSettings)
    proxy: ProxySettings = field(default_factory=ProxySettings, repr=False)
    export: ExportSettings = field(default_factory=ExportSettings)
    collection: CollectionSettings = field(default_factory=CollectionSettings)
    display: DisplaySettings = field(default_factory=DisplaySettings)

    # The keys whose values come from someone else's archive. These lift no guard.
    foreign: frozenset[str] = frozenset()
    # For a command that reads an archive: by run, the sites that it captured.
    sites: Mapping[int, tuple[SiteJob, ...]] = field(default_factory=dict, hash=False)

    def setting(self, key: str) -> Any:
        """By its job key. None for one that is folded into another, as `preset` is."""
        return getattr(getattr(self, TOPIC_OF[key]) if key in TOPIC_OF else self, key, None)

    def changed(self, **settings: Any) -> Job:
        """With other values for these job keys, whatever their topics."""
        own = {key: value for key, value in settings.items() if key not in TOPIC_OF}
        for key in settings.keys() - own.keys():
            topic = own.get(TOPIC_OF[key]) or getattr(self, TOPIC_OF[key])
            own[TOPIC_OF[key]] = structs.replace(topic, **{key: settings[key]})
        return replace(self, **own)

    @property
    def secret_headers(self) -> list[str]:
        return [name for name, _ in self.requests.header if name.lower() not in HARMLESS_HEADERS]

    @property
    def has_login(self) -> bool:
        return bool(
            self.requests.cookies or self.requests.profile or self.auth or self.secret_headers
        )

    @property
    def site_jobs(self) -> list[Job]:
        jobs = {id(site): site.job for sites in self.sites.values() for site in sites}
        return list(jobs.values()) or [self]

    def sites_of(self, run: int | None, url: str) -> tuple[SiteJob, ...]:
        """Those whose jobs judge a URL that this run met: its host's, or else all of the run."""
        sites = self.sites.get(run or 0) or (SiteJob((), self, False),)
        if len(sites) == 1:
            return sites
        host = urls.authority(url)
        return tuple(site for site in sites if host in site.hosts) or sites


@dataclass(frozen=True)
class SiteJob:
    """The job that now governs some seeds. With `own_rules`, it has the rules of their crawl."""

    seeds: tuple[str, ...]
    job: Job
    own_rules: bool

    @cached_property
    def hosts(self) -> frozenset[str]:
        return frozenset(map(urls.authority, self.seeds))
