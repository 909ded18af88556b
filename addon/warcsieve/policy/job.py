"""The job: every setting of a run. Each field is a job file key and a command-line flag."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve import urls
from warcsieve.http.messages import HARMLESS_HEADERS
from warcsieve.media import Assumptions
from warcsieve.version import VERSION

if TYPE_CHECKING:
    from warcsieve.policy import FilterSpec, LabelRule, Rule

USER_AGENT = f"warcsieve/{VERSION} (web archiver)"


@dataclass(frozen=True, slots=True)
class Credentials:
    """A user name and password for basic authentication at one `host[:port]`."""

    authority: str
    user: str
    password: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Job:
    """Checked and merged settings. `config.settings` says how each is written and what it does."""

    archive: Path = Path("archive")

    # What is kept. `rules` and `filters` hold those of presets and files too, in their order.
    seeds: tuple[str, ...] = ()
    bare_seeds: frozenset[str] = frozenset()  # Typed without a scheme, so either may be meant.
    rules: tuple[Rule, ...] = ()
    filters: tuple[FilterSpec, ...] = ()
    labels: tuple[LabelRule, ...] = ()
    assume: Assumptions = field(default_factory=Assumptions)
    max_file_size: int | None = None
    max_page_size: int | None = None
    depth: int | None = None
    robots: bool = True
    requisites: bool = True
    follow_logout: bool = False
    follow_actions: bool = False
    accept_stand_ins: bool = False
    keep_secrets: bool = False

    # How a crawl behaves. Durations are seconds and sizes are bytes.
    concurrency: int = 4
    connections: int = 32
    delay: float = 0.1
    bandwidth: int | None = None
    max_time: float | None = None
    max_bytes: int | None = None
    max_urls: int | None = None
    timeout: float = 30
    retries: int = 2
    sitemaps: bool = False
    sitemap: tuple[str, ...] = ()
    type_check: int = 2
    cached_type_check: int = 1
    allow_private: bool = False

    # What a crawl sends. `header` and `auth` go only to the seeds' hosts.
    header: tuple[tuple[str, str], ...] = ()
    user_agent: str = USER_AGENT
    cookies: Path | None = None
    cookie_jar: bool = True
    auth: tuple[Credentials, ...] = ()
    profile: bool = False
    upstream_proxy: str | None = None
    insecure: bool = False
    trust_ca: Path | None = None

    browser: bool = False
    chromium: str | None = None
    tabs: int = 2
    settle: float = 10

    port: int = 8080
    listen_host: str = "127.0.0.1"
    proxy_auth: str | None = field(default=None, repr=False)
    open_proxy: bool = False
    ca_dir: Path | None = None
    refused: str = "block"
    http2: bool = True

    # `at` is a date as typed, since export and replay read a coarse one differently.
    at: str | None = None
    record_missing: bool = False
    open: bool = False

    output: Path | None = None
    format: str = "folder"
    url: str | None = None
    run: int | None = None
    runtime: bool = True

    ui: bool = False
    ui_port: int = 0

    json: bool = False
    quiet: bool = False
    verbose: bool = False

    forget: bool = False
    # The keys whose values come from someone else's archive. These lift no guard.
    foreign: frozenset[str] = frozenset()
    # For a command that reads an archive: by run, the sites that it captured.
    sites: Mapping[int, tuple[SiteJob, ...]] = field(default_factory=dict, hash=False)

    @property
    def secret_headers(self) -> list[str]:
        return [name for name, _ in self.header if name.lower() not in HARMLESS_HEADERS]

    @property
    def has_login(self) -> bool:
        return bool(self.cookies or self.profile or self.auth or self.secret_headers)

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
