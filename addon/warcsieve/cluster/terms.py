"""A job as its workers get it. It is data: it names no program and no file of theirs."""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import Struct

from warcsieve import urls
from warcsieve.archive.queries.lending import run_of
from warcsieve.archive.removals import Removal
from warcsieve.archive.secrets import private_key
from warcsieve.archive.stand_ins.table import likenesses_before
from warcsieve.cluster.database import decode
from warcsieve.cluster.store import Store
from warcsieve.crawl.context import Context
from warcsieve.crawl.crawler import rules_digest
from warcsieve.errors import UsageError
from warcsieve.http.cookies import CookieJar
from warcsieve.policy.job import Job
from warcsieve.settings import JobSource
from warcsieve.settings.files import read_text
from warcsieve.settings.memory import SHAPING_KEYS, Memory, Value
from warcsieve.settings.seeds import Seed

_LIFTING_KEYS = "header auth browser insecure allow_private robots follow_logout follow_actions"
_SHARED_KEYS = SHAPING_KEYS | frozenset(_LIFTING_KEYS.split())


@dataclass(frozen=True, slots=True)
class Machine:
    """What only the person who starts a worker can decide."""

    allow_private: bool
    chromium: str | None
    upstream_proxy: str | None
    batches: int
    batch_time: float
    patience: float


class Terms(Struct, frozen=True):
    settings: tuple[Value, ...]
    seeds: tuple[Seed, ...]
    store: str
    folder: str
    # How many batches may work on one host's pages at a time. 0 without a browser.
    lanes: int
    max_urls: int | None
    max_bytes: int | None
    max_time: float | None
    accept_stand_ins: bool
    has_login: bool
    login: str  # changes when the login does
    needs_proxy: bool
    certificates: str | None
    removals: tuple[Removal, ...]
    key: bytes
    rules: str  # their digest
    # The run, as the warcinfo records describe it:
    started_at: str
    record: str | None
    likenesses: tuple[str, ...]  # of the stand-ins that earlier runs have met

    @classmethod
    def of(cls, source: JobSource, context: Context, cookies: CookieJar, store: Store) -> Terms:
        """`source` must have been loaded last for the context's job."""
        job, run = context.job, run_of(context.writer)
        memory, crawl, network = source.as_memory(job), job.crawl, job.network
        logins = [(each.authority, each.user, each.password) for each in job.auth]
        login = [(c.domain, c.name, c.value) for c in cookies], job.requests.header, logins
        terms = cls(
            tuple(value for value in memory.settings if value.key in _SHARED_KEYS),
            memory.seeds,
            store.place,
            store.folder,
            crawl.concurrency if job.browsing.browser else 0,
            crawl.max_urls,
            crawl.max_bytes,
            crawl.max_time,
            crawl.accept_stand_ins,
            job.has_login,
            private_key.signature(ascii(login).encode()),
            bool(network.upstream_proxy),
            read_text(network.trust_ca) if network.trust_ca else None,
            context.writer.removals.all,
            private_key.current(),
            rules_digest(job),
            run.started_at,
            run.job,
            tuple(sorted(likenesses_before(context.writer.db, run.id))),
        )
        return cls.unpack(terms.pack())  # So that it equals a stored one.

    def suit(self, job: Job, place: str) -> bool:
        """Whether the rows of a job that has these terms can serve this one."""
        return self.store == place and bool(self.lanes) == job.browsing.browser

    def pack(self) -> bytes:
        plain = msgspec.to_builtins(self, enc_hook=str, str_keys=True)
        return zlib.compress(json.dumps(plain).encode())

    @classmethod
    def unpack(cls, packed: bytes) -> Terms:
        return decode(zlib.decompress(packed), cls)

    def job_on(self, machine: Machine, folder: Path) -> Job:
        """Leaves out any other setting, whoever has put it there. Raises UsageError."""
        shared = Memory(tuple(value for value in self.settings if value.key in _SHARED_KEYS))
        try:
            seeds = [seed._replace(url=urls.normalize(seed.url)) for seed in self.seeds]
        except urls.BadUrl as error:
            raise UsageError(f"a seed of the job: {error}") from None
        source = JobSource({"archive": folder}, default_job_file=False)
        job = source.recalling(shared, seeds).load()
        certificates = folder.with_suffix(".pem")
        if self.certificates:
            certificates.write_text(self.certificates)
        # The cookies come from the database; `profile` only says that they are a login.
        return job.changed(
            profile=self.has_login,
            accept_stand_ins=self.accept_stand_ins,
            max_bytes=self.max_bytes,
            trust_ca=certificates if self.certificates else None,
            chromium=machine.chromium,
            upstream_proxy=machine.upstream_proxy,
        )
