"""The sites in an archive, each with the job that it was last crawled by."""

import logging
from collections.abc import Container, Iterable, Sequence
from functools import cache
from ipaddress import ip_address
from pathlib import Path

from msgspec.structs import replace

from warcsieve import urls
from warcsieve.archive import Archive, Run, opening
from warcsieve.archive.queries import traffic
from warcsieve.archive.runs import by_precedence
from warcsieve.archive.secrets.redaction import REDACTED, redact_text, redact_url, untagged
from warcsieve.errors import JobFailed, LoginLacking, UsageError
from warcsieve.http.addresses import known_addresses
from warcsieve.logs import NOTICE
from warcsieve.policy.job import Job
from warcsieve.settings import JobSource
from warcsieve.settings.edits import RULE_KEYS, RuleEdit, read_edits
from warcsieve.settings.memory import Memory, Value
from warcsieve.settings.seeds import Seed
from warcsieve.settings.source import RememberedSite, Texts

log = logging.getLogger(__name__)

_SHOWN_LENGTH = 60
_SECRET_KEYS = ("auth", "header", "upstream_proxy")


def sites_to_crawl(source: JobSource) -> list[JobSource]:
    """The given seeds, or else all in the archive: one source for each job that they need."""
    job = source.load()
    if not job.seeds and "seeds_file" in source.given:
        raise UsageError("the file of seeds holds no URL")
    if not _exists(job.archive):
        return [source]
    with Archive.open(job.archive) as archive:
        crawls = [run for run in archive.runs() if run.kind == "crawl"]
        if job.seeds:
            groups = [] if job.forget else _by_job(source, crawls, read_edits(job.archive))
        else:
            sites = _all_sites(archive, source, job, crawls)
            groups = [_again(source, job, run, seeds) for run, seeds in sites]
    sources = [source.recalling(memory, seeds) for memory, seeds in groups]
    if not job.seeds and len(sources) > 1 and (given := _private_headers(source, job)):
        raise UsageError(f"{given} would go to every site in {job.archive}; give its site's URL")
    return sources or [source]


def judging(source: JobSource, replacing: Texts | None = None) -> JobSource:
    """The source for a command that reads an archive: each site keeps its remembered job."""
    job = source.load(replacing)
    if not _exists(job.archive) or job.forget:
        return source
    edits = read_edits(job.archive)
    with Archive.open(job.archive) as archive:
        runs = archive.runs()
    last_runs = _last_runs(run for run in runs if run.kind == "crawl")
    # A job file with seeds is about those sites alone.
    named = {_place(seed) for seed in job.seeds if "seeds" not in source.overrides}

    @cache
    def site(run: Run) -> RememberedSite:
        memory = edited_memory(run, edits)
        is_named = not (named and run.seeds) or not named.isdisjoint(map(_place, run.seeds))
        reused = source.reusable(memory, with_job_file=is_named, replacing=replacing)
        return RememberedSite(run.id, run.seeds, memory, reused, is_named)

    sites = {}
    for run in runs:
        seeds = run.seeds if run.kind == "crawl" else ()
        governing = {last_runs[_place(seed)].id: last_runs[_place(seed)] for seed in seeds}
        sites[run.id] = [site(each) for each in governing.values()] or [site(run)]
    last = next((run for run in reversed(by_precedence(runs)) if run.job), None)
    recalled = source.recalling(site(last).memory if last else Memory(), replacing=replacing)
    recalled.sites = sites
    return recalled


def remember(source: JobSource, job: Job, *, crawling: bool) -> str:
    """The job's record for the archive. Only a crawl is ever repeated, and has a private part."""
    memory = source.as_memory(job)
    if not crawling:
        return memory.record(redact_text)
    memory = memory.following(source.memory)
    record = memory.record(redact_text)
    memory.keep_privately(record, [_stored(seed, job) for seed in job.seeds])
    return record


def require_login(source: JobSource, job: Job) -> None:
    """Without it, a site would show its login page in place of what the archive holds."""
    gone = (
        "cookies" not in source.given
        and job.requests.cookies
        and not job.requests.cookies.is_file()
    )
    if hidden := [seed for seed in job.seeds if "seeds" in job.foreign and REDACTED in seed]:
        raise JobFailed(f"{hidden[0]} needs a login that archives do not keep; give the whole URL")
    if gone:
        raise _lacking_login(job.seeds[0], f"{job.requests.cookies} is gone")
    if source.memory.login and not job.has_login:
        raise _lacking_login(job.seeds[0])
    _require_typed_http(job)


def changes_of(source: JobSource, job: Job, but: Container[str] = ()) -> list[str]:
    """How the job differs from the remembered one, for each key."""
    old, new = _by_key(source.memory.settings), _by_key(source.as_memory(job).settings)
    return [
        f"{key} {_shown(key, old.get(key))} -> {_shown(key, new.get(key))}"
        if key not in _SECRET_KEYS or key not in new
        else key
        for key in old | new
        if old.get(key) != new.get(key) and key not in but
    ]


def report_reuse(source: JobSource, job: Job) -> None:
    reused = [
        key if key in _SECRET_KEYS else f"{key} {_shown(key, values)}"
        for key, values in _by_key(source.reused).items()
    ]
    if not {"seeds", "seeds_file"} & source.given:
        more = f" and {len(job.seeds) - 1:,} more" if len(job.seeds) > 1 else ""
        reused.insert(0, f"seeds {job.seeds[0]}{more}")
    changed = changes_of(source, job) if source.memory != Memory() else []
    parts = [f"{w}: {', '.join(of)}." for w, of in (("Reused", reused), ("Changed", changed)) if of]
    if parts:
        log.log(NOTICE, "%s", " ".join(parts))
    if lacking := [key for key in source.memory.private if key not in source.given]:
        names = ", ".join(lacking)
        log.warning("the last run also set %s, which an archive does not pass on", names)


def memory_of(run: Run) -> Memory:
    return Memory.recall(run.job, run.seeds) if run.job else Memory()


def edited_memory(run: Run, edits: Iterable[RuleEdit]) -> Memory:
    """With the edits that its rules have had since."""
    memory = memory_of(run)
    for edit in edits:
        if edit.amends(run.id, run.job):
            rules = [value for value in memory.settings if value.key in RULE_KEYS]
            others = [value for value in memory.settings if value.key not in RULE_KEYS]
            memory = replace(memory, settings=(*others, *edit.applied_to(rules)))
    return memory


def _exists(archive: Path) -> bool:
    """Refuses a mirror's folder, lest it pass for an empty archive and get a second one."""
    if opening.exists(archive / "_archive"):
        opening.require(archive)
    return opening.exists(archive)


def _lacking_login(seed: str, lack: str = "this run has none") -> LoginLacking:
    return LoginLacking(
        f"{seed} was crawled with a login, and {lack}; give --cookies, --profile, "
        "--auth or --header, or start from the defaults with --forget"
    )


def _require_typed_http(job: Job) -> None:
    """An `http://` from an archive is not one that the user typed."""
    cookies, output = job.requests.cookies, job.export.output
    # The cookies.txt of an HTTrack project is as much its own as its seeds are.
    is_own = cookies and output and cookies.absolute().parent == output.absolute()
    if "seeds" not in job.foreign or not (job.changed(cookies=None) if is_own else job).has_login:
        return
    for seed in job.seeds:
        is_local = any(ip_address(a).is_loopback for a in known_addresses(urls.hostname(seed)))
        if seed.startswith("http:") and not is_local:
            raise UsageError(
                f"the archive names {seed}, which would get your login unencrypted; "
                "give that URL yourself, or its https:// form"
            )


def _stored(seed: str, job: Job) -> str:
    return seed if job.requests.keep_secrets else redact_url(seed)


def _place(seed: str) -> str:
    """The same for a seed as it is typed and as it is stored, under either scheme."""
    return untagged(seed).partition(":")[2]


def shares_seed(run: Run, job: Job) -> bool:
    return not set(map(_place, run.seeds)).isdisjoint(map(_place, job.seeds))


def _last_runs(crawls: Iterable[Run]) -> dict[str, Run]:
    return {_place(seed): run for run in by_precedence(crawls) for seed in run.seeds}


def _by_job(
    source: JobSource, crawls: list[Run], edits: list[RuleEdit]
) -> list[tuple[Memory, list[Seed]]]:
    """Seeds share a run only if they reuse the same values, so that no login reaches another."""
    last_runs = _last_runs(crawls)
    by_run: dict[int, list[Seed]] = {}
    for seed in source.seeds:
        run = last_runs.get(_place(seed.url))
        by_run.setdefault(run.id if run else 0, []).append(seed)
    groups: dict[str, tuple[Memory, list[Seed]]] = {}
    for seeds in by_run.values():
        run = last_runs.get(_place(seeds[0].url))
        memory = edited_memory(run, edits) if run else Memory()
        if "auth" not in source.given:
            logins = {_place(seed.url): seed.login for seed in memory.seeds}
            seeds = [s._replace(login=s.login or logins.get(_place(s.url))) for s in seeds]
        reused = repr([(value.key, value.value) for value in source.reusable(memory)])
        known, members = groups.get(reused, (Memory(), []))
        groups[reused] = (known if known.login or not run else memory), members + seeds
    return list(groups.values())


def _all_sites(
    archive: Archive, source: JobSource, job: Job, crawls: list[Run]
) -> list[tuple[Run, list[str]]]:
    """Each last run with its seeds, the unfinished first. A seed that never worked is no site."""
    worked = {_place(seed) for run in crawls if run.state != "failed" for seed in run.seeds}
    last_runs = _last_runs(crawls)
    sites = []
    for run in crawls:
        own = [seed for seed in run.seeds if last_runs[_place(seed)] is run]
        if not (seeds := [seed for seed in own if _place(seed) in worked or not worked]):
            continue
        has_rules = job.forget or source.given & {"rules", "rules_file", "preset", "filters"}
        if not (run.job or has_rules) and traffic.refused_by_rules(archive, run.id):
            raise UsageError(
                f"the crawl of {seeds[0]} had rules, and this older archive does not remember "
                "them; give them once more, or --forget to go on without"
            )
        has_login = job.has_login or "auth" in source.given  # Without seeds, it has no host yet.
        if not (run.job or job.forget or has_login) and traffic.shows_login(archive, run.id):
            raise _lacking_login(seeds[0])
        sites.append((run, seeds))
    return sorted(sites, key=lambda site: site[0].state != "interrupted")


def _again(source: JobSource, job: Job, run: Run, stored: list[str]) -> tuple[Memory, list[Seed]]:
    try:
        memory = edited_memory(run, read_edits(job.archive))
    except UsageError:
        if not job.forget:
            raise
        memory = Memory()
    seeds = typed_again(memory, stored)
    if job.forget or "auth" in source.given:
        seeds = [seed._replace(login=None) for seed in seeds]
    return Memory() if job.forget else memory, seeds


def typed_again(memory: Memory, stored: Sequence[str]) -> list[Seed]:
    places = set(map(_place, stored))
    typed = [seed for seed in memory.seeds if _place(seed.url) in places]
    return typed or [Seed.of_stranger(url) for url in stored]


def _private_headers(source: JobSource, job: Job) -> str | None:
    if "auth" in source.given:
        return "--auth"
    return "--header" if "header" in source.given and job.secret_headers else None


def _by_key(values: Iterable[Value]) -> dict[str, list[object]]:
    found: dict[str, list[object]] = {}
    for value in values:
        found.setdefault(value.key, []).append(value.value)
    return found


def _shown(key: str, values: list[object] | None) -> str:
    if values is None:
        return "default"
    if key in _SECRET_KEYS or key in ("filters", "labels"):
        return f"({len(values)})"
    text = " ".join(
        str(v).lower() if isinstance(v, bool) else f"{v:g}" if isinstance(v, float) else str(v)
        for v in values
    )
    return text if len(text) <= _SHOWN_LENGTH else f"{text[:_SHOWN_LENGTH]}..."
