"""The job: every setting of a run. Each field is a job file key and a command-line flag."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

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

    @property
    def has_login(self) -> bool:
        secret_header = any(name.lower() not in HARMLESS_HEADERS for name, _ in self.header)
        return bool(self.cookies or self.profile or self.auth or secret_header)
