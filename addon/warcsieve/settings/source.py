"""Merges presets, the job file, rule files and the command line into a Job, in that order.

Remembered values stand where they first stood, for the keys that are not given now.
"""

import copy
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from warcsieve.errors import UsageError
from warcsieve.http.secret_names import query_holds_secret
from warcsieve.media import Assumptions
from warcsieve.policy import Rule, Source, parse_filter, parse_label_rule, parse_rules
from warcsieve.policy.job import Job, SiteJob
from warcsieve.settings.assignments import Assignment, given_assignments
from warcsieve.settings.edits import EDITS_FILE, RULE_KEYS, RuleEdit, read_edits
from warcsieve.settings.files import STANDARD_INPUT, Stamp, read_text, stamp_of
from warcsieve.settings.memory import REMEMBERED_KEYS, SHAPING_KEYS, Memory, Value
from warcsieve.settings.seeds import Seed, credentials, seeds_by_line, seeds_of
from warcsieve.settings.table import SETTINGS

DEFAULT_JOB_FILE = Path("warcsieve.yaml")

type Texts = Mapping[Path, str]


def load_job(overrides: Mapping[str, object], config: Path | None = None) -> Job:
    """A job from these values and this file alone: `warcsieve.yaml` is not looked for."""
    return JobSource(overrides, config, default_job_file=False).load()


class RememberedSite(NamedTuple):
    """`reused` are the values that nothing given now replaces."""

    run: int
    seeds: tuple[str, ...]
    memory: Memory
    reused: tuple[Value, ...]
    takes_job_file: bool


class JobSource:
    """Where a job comes from, so that it can be read again when a file is saved.

    After `load`, `files` names the job file and the rule files, `given` the keys that were set, and
    `seeds` the seeds as they were typed. `stamps` tells how the files stood just before they were
    read, also after a load that failed. `sites` gives, by run, the sites that it captured.
    """

    def __init__(
        self,
        overrides: Mapping[str, object],
        config: Path | None = None,
        *,
        default_job_file: bool = True,
    ) -> None:
        if config is None and default_job_file and DEFAULT_JOB_FILE.exists():
            config = DEFAULT_JOB_FILE
        self.overrides = dict(overrides)
        self.config = config
        self.finds_job_file = default_job_file
        self.files: tuple[Path, ...] = ()
        self.given: frozenset[str] = frozenset()
        self.seeds: Sequence[Seed] = ()
        self.stamps: dict[Path, Stamp] = {}
        self.memory = Memory()
        self.reused: tuple[Value, ...] = ()
        self.sites: Mapping[int, Sequence[RememberedSite]] = {}
        self._began_at = time.time_ns()
        self._own_seeds: Sequence[Seed] | None = None
        self._loaded: list[Assignment] = []
        self._read_once: dict[Path, str] = {}
        self._seed_lists: dict[Path, list[Seed]] = {}

    def reusable(
        self, memory: Memory, *, with_job_file: bool = True, replacing: Texts | None = None
    ) -> tuple[Value, ...]:
        """The remembered values that stay. A key that has left its job file is not among them."""
        from_file = self._from_job_file(_by_real_path(replacing)) if with_job_file else []
        stated = {each.key for each in (*from_file, *given_assignments(self.overrides))}
        name = self.config.name if self.config and with_job_file else ""
        return tuple(v for v in memory.settings if v.key not in stated and v.job_file != name)

    def recalling(
        self, memory: Memory, seeds: Sequence[Seed] | None = None, replacing: Texts | None = None
    ) -> "JobSource":
        """What is reused is settled here, so that no edit during a run drops it by the way."""
        source = copy.copy(self)
        source.overrides = dict(self.overrides)
        source.memory, source._own_seeds, source._began_at = memory, seeds, time.time_ns()
        source.reused = self.reusable(memory, replacing=replacing)
        return source

    def load(self, replacing: Texts | None = None, edits: Sequence[RuleEdit] = ()) -> Job:
        """`replacing` gives text to use in place of files, to try it before it is saved.

        `edits` apply after those that the archive has got since this source was made.
        """
        texts = _by_real_path(replacing)
        stamps = {self.config: stamp_of(self.config)} if self.config else {}
        if not texts:
            self.stamps = stamps
        from_file = _with_values(self._from_job_file(texts))
        given = _with_values(given_assignments(self.overrides))
        stamps |= {e.parsed(): stamp_of(e.parsed()) for e in _only("rules_file", from_file + given)}
        merged = self._merged(from_file, given, self.reused, texts)
        seeds = self._seeds(from_file + given) if self._own_seeds is None else self._own_seeds
        job, files = _build(merged, seeds), tuple(path for path in stamps if path.is_file())
        stamps[job.archive / EDITS_FILE] = stamp_of(job.archive / EDITS_FILE)
        recent = [edit for edit in read_edits(job.archive) if edit.at > self._began_at]
        if own_edits := [edit for edit in (*recent, *edits) if edit.is_for(job.seeds)]:
            merged = _edited(merged, own_edits)
            job = _build(merged, seeds)

        built: dict[int, SiteJob] = {}
        for site in (site for sites in self.sites.values() for site in sites):
            if id(site) not in built:
                own_file = from_file if site.takes_job_file else []
                own = self._merged(own_file, given, site.reused, texts)
                own = _edited(own, [edit for edit in edits if site.run in edit.runs])
                built[id(site)] = _site_job(site, _build(own, self._seeds(own_file + given)))
        by_run = {run: tuple(built[id(s)] for s in sites) for run, sites in self.sites.items()}
        if not texts:
            self.files = files
            self.given = frozenset(each.key for each in from_file + given)
            self.seeds, self._loaded = seeds, merged
        return replace(job, sites=by_run)

    def as_memory(self, job: Job) -> Memory:
        """What there is to remember of the last `load`."""
        own = (e for e in self._loaded if e.key in REMEMBERED_KEYS and not e.source.is_preset)
        values = tuple(value for each in own for value in _values_of(each))
        return Memory(
            values,
            login=job.has_login,
            seeds=tuple(self.seeds),
            accept_stand_ins=job.crawl.accept_stand_ins,
        )

    def _merged(
        self,
        from_file: list[Assignment],
        given: list[Assignment],
        reused: Sequence[Value],
        texts: Texts,
    ) -> list[Assignment]:
        """In the order of precedence. The value of a `rules_file` turns into the file's text."""
        own = [_assignment_of(value) for value in reused]
        for each in from_file + given:
            if each.key == "rules_file":
                path = each.parsed()
                each = replace(each, value=self._text(path, texts), source=Source(str(path), 1))
            own.append(each)
        own.sort(key=lambda each: 1 if each.key == "rules_file" else 0 if each.job_file else 2)
        presets = dict.fromkeys(each.parsed() for each in _only("preset", own))
        ready_made = (self._job_file(path, f"preset {path.stem}", {}) for path in presets)
        return [each for preset in ready_made for each in _with_values(preset)] + own

    def _seeds(self, stated: list[Assignment]) -> list[Seed]:
        seeds = [seed for each in _only("seeds", stated) for seed in seeds_of(each)]
        for each in _only("seeds_file", stated):
            seeds += self._seed_list(each.parsed())
        return seeds

    def _text(self, path: Path, texts: Texts) -> str:
        if path.resolve() in texts:
            return texts[path.resolve()]
        if path != STANDARD_INPUT and path.is_file():
            return read_text(path)
        if path not in self._read_once:  # A pipe cannot be read again.
            self._read_once[path] = read_text(path)
        return self._read_once[path]

    def _from_job_file(self, texts: Texts) -> list[Assignment]:
        return self._job_file(self.config, str(self.config), texts) if self.config else []

    def _job_file(self, path: Path, name: str, texts: Texts) -> list[Assignment]:
        from warcsieve.settings.job_file import read_assignments  # PyYAML is slow to import.

        found = read_assignments(self._text(path, texts), name, path.parent)
        return [replace(each, job_file=path.name) for each in found]

    def _seed_list(self, path: Path) -> list[Seed]:
        """Read once, since a list may be long and a run keeps its seeds."""
        if path not in self._seed_lists:
            name = "standard input" if path == STANDARD_INPUT else str(path)
            self._seed_lists[path] = list(seeds_by_line(read_text(path), Source(name, 1)))
        return self._seed_lists[path]


def _by_real_path(texts: Texts | None) -> Texts:
    return {path.resolve(): text for path, text in (texts or {}).items()}


def _edited(merged: list[Assignment], edits: Sequence[RuleEdit]) -> list[Assignment]:
    if not edits:
        return merged
    rules, others = [], []
    for each in merged:
        if each.key not in RULE_KEYS or each.source.is_preset:
            others.append(each)
            continue
        origin = (each.job_file, each.foreign)
        rules += [
            Value(each.key, r.text, r.source.name, r.source.line, *origin) for r in _rules(each)
        ]
    for edit in edits:
        rules = edit.applied_to(rules)
    return [*others, *map(_assignment_of, rules)]


def _only(key: str, assignments: list[Assignment]) -> list[Assignment]:
    return [each for each in assignments if each.key == key]


def _with_values(assignments: Iterable[Assignment]) -> list[Assignment]:
    return [each for each in assignments if each.value is not None]


def _assignment_of(kept: Value) -> Assignment:
    source = Source(kept.source, kept.line)
    return Assignment(
        SETTINGS[kept.key], kept.value, source, job_file=kept.job_file, foreign=kept.foreign
    )


def _values_of(each: Assignment) -> Iterator[Value]:
    """In forms that mean the same in any working folder, with no folder in their source."""

    def value(content: object, source: Source = each.source) -> Value:
        name = Path(source.name).name
        return Value(each.key, content, name, source.line, each.job_file, each.foreign)

    if each.key in RULE_KEYS:
        yield from (value(rule.text, rule.source) for rule in _rules(each))
    elif each.key == "header":
        yield from (value(f"{name}: {text}") for name, text in _headers(each))
    elif each.setting.many:
        yield value(each.parsed() if each.key == "sitemap" else each.value)
    elif isinstance(parsed := each.parsed(), Path):
        if parsed.is_file():  # A pipe cannot be read again.
            yield value(str(parsed.absolute()))
    elif each.key == "chromium" and "/" in parsed:
        yield value(str(Path(parsed).expanduser().absolute()))
    elif each.key in SHAPING_KEYS or parsed != Job().setting(each.key):
        yield value(parsed)  # A private one at its default is nothing that a later run could lack.


def _site_job(site: RememberedSite, job: Job) -> SiteJob:
    crawled_by = {str(v.value) for v in site.memory.settings if v.key in RULE_KEYS}
    own_rules = bool(crawled_by) and crawled_by <= {rule.text for rule in job.rules}
    return SiteJob(site.seeds, job, own_rules or all(rule.source.is_preset for rule in job.rules))


def _build(merged: list[Assignment], seeds: Sequence[Seed]) -> Job:
    fields: dict[str, Any] = {each.key: each.parsed() for each in merged if not each.setting.many}
    fields["seeds"] = tuple(dict.fromkeys(seed.url for seed in seeds))
    fields["bare_seeds"] = frozenset(seed.url for seed in seeds if seed.bare)
    fields["auth"] = credentials(seeds, fields.get("auth"))
    with_rules = [each for each in merged if each.key in RULE_KEYS]
    fields["rules"] = tuple(rule for each in with_rules for rule in _rules(each))
    fields["assume"] = _assumptions(_only("assume", merged))
    for key, parse in (("filters", parse_filter), ("labels", parse_label_rule)):
        fields[key] = tuple(parse(e.value, e.source, e.locate) for e in _only(key, merged))
    fields["header"] = tuple(pair for each in _only("header", merged) for pair in _headers(each))
    for key in ("sitemap", "ignore_selector", "ignore_pattern"):
        fields[key] = tuple(each.parsed() for each in _only(key, merged))
    foreign = {each.key.removesuffix("_file") for each in merged if each.foreign}
    fields["foreign"] = frozenset(foreign | {"seeds" for seed in seeds if seed.foreign})
    job = Job().changed(**fields)
    # Credentials go over http only where that was typed.
    secure = {
        url: "https" + url.removeprefix("http")
        for url in job.bare_seeds
        if url.startswith("http:") and (job.has_login or query_holds_secret(url))
    }
    seeds_now = tuple(dict.fromkeys(secure.get(url, url) for url in job.seeds))
    bare = frozenset(secure.get(url, url) for url in job.bare_seeds)
    return replace(job, seeds=seeds_now, bare_seeds=bare)


def _headers(each: Assignment) -> list[tuple[str, str]]:
    if isinstance(each.value, Mapping):
        return [replace(each, value={name: text}).parsed() for name, text in each.value.items()]
    return [each.parsed()]


def _rules(each: Assignment) -> list[Rule]:
    value = each.value
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
        raise each.error(f'YAML reads "- {value[0]}" as a list; write the rule as "-{value[0]}"')
    if isinstance(value, dict) and len(value) == 1 and str(*value).startswith(("+", "-")):
        [(before, after)] = value.items()
        raise each.error(f'YAML reads this rule as a key; write it as "{before}:{after or ""}"')
    if not isinstance(value, str):
        raise each.error(f'expected a rule in quotes, such as "-*.zip", not {value!r}')
    return parse_rules(value, each.source.name, each.source.line)


def _assumptions(assignments: list[Assignment]) -> Assumptions:
    merged = Assumptions()
    for each in assignments:
        if not isinstance(each.value, str | Mapping):
            raise each.error("expected definitions such as asp,cgi=text/html")
        try:
            merged = merged.then(Assumptions.parse(each.value))
        except UsageError as error:
            raise each.error(str(error)) from None
    return merged
