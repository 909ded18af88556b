"""Merges presets, the job file, rule files and the command line into a Job, in that order."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from warcsieve.errors import UsageError
from warcsieve.media import Assumptions
from warcsieve.policy import Rule, Source, parse_filter, parse_label_rule, parse_rules
from warcsieve.policy.job import Job
from warcsieve.settings.entries import Entry, given_entries
from warcsieve.settings.files import STANDARD_INPUT, Stamp, read_text, stamp_of
from warcsieve.settings.seeds import Seed, credentials, seeds_by_line, seeds_of
from warcsieve.settings.table import SETTINGS

DEFAULT_JOB_FILE = Path("warcsieve.yaml")


def load_job(overrides: Mapping[str, object], config: Path | None = None) -> Job:
    """A job from these values and this file alone: `warcsieve.yaml` is not looked for."""
    return JobSource(overrides, config, default_job_file=False).load()


class JobSource:
    """Where a job comes from, so that it can be read again when a file is saved.

    After `load`, `files` names the job file and the rule files, and `given` the keys that were set.
    `stamps` tells how the files stood just before they were read, also after a load that failed.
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
        self.files: tuple[Path, ...] = ()
        self.given: frozenset[str] = frozenset()
        self.stamps: dict[Path, Stamp] = {}
        self._read_once: dict[Path, str] = {}
        self._seed_lists: dict[Path, list[Seed]] = {}

    def load(self, replacing: Mapping[Path, str] | None = None) -> Job:
        """`replacing` gives text to use in place of files, to try an edit before it is saved."""
        edits = {path.resolve(): text for path, text in (replacing or {}).items()}
        stamps = {self.config: stamp_of(self.config)} if self.config else {}
        if not edits:
            self.stamps = stamps
        from_file = self._job_file(self.config, str(self.config), edits) if self.config else []
        given = list(given_entries(self.overrides))
        presets = [entry.parsed() for entry in _only("preset", from_file + given)]
        entries = [
            entry
            for path in dict.fromkeys(presets)
            for entry in self._job_file(path, f"preset {path.stem}", {})
        ]
        entries += from_file
        rule_files = [entry.parsed() for entry in _only("rules_file", from_file + given)]
        for path in rule_files:
            stamps[path] = stamp_of(path)
            entries.append(Entry(SETTINGS["rules"], self._text(path, edits), Source(str(path), 1)))
        entries += given
        seeds = [seed for entry in _only("seeds", entries) for seed in seeds_of(entry)]
        for entry in _only("seeds_file", from_file + given):
            seeds += self._seed_list(entry.parsed())
        job = _build(entries, seeds)
        if not edits:
            self.files = tuple(path for path in stamps if path.is_file())
            self.given = frozenset(entry.setting.key for entry in entries)
        return job

    def _text(self, path: Path, edits: Mapping[Path, str]) -> str:
        if path.resolve() in edits:
            return edits[path.resolve()]
        if path != STANDARD_INPUT and path.is_file():
            return read_text(path)
        if path not in self._read_once:  # A pipe cannot be read again.
            self._read_once[path] = read_text(path)
        return self._read_once[path]

    def _job_file(self, path: Path, name: str, edits: Mapping[Path, str]) -> list[Entry]:
        from warcsieve.settings.job_file import read_entries  # PyYAML is slow to import.

        return read_entries(self._text(path, edits), name, path.parent)

    def _seed_list(self, path: Path) -> list[Seed]:
        """Read once, since a list may be long and a run keeps its seeds."""
        if path not in self._seed_lists:
            name = "standard input" if path == STANDARD_INPUT else str(path)
            self._seed_lists[path] = list(seeds_by_line(read_text(path), Source(name, 1)))
        return self._seed_lists[path]


def _only(key: str, entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.setting.key == key]


def _build(entries: list[Entry], seeds: list[Seed]) -> Job:
    fields: dict[str, Any] = {
        entry.setting.key: entry.parsed() for entry in entries if not entry.setting.many
    }
    fields["seeds"] = tuple(dict.fromkeys(seed.url for seed in seeds))
    fields["bare_seeds"] = frozenset(seed.url for seed in seeds if seed.bare)
    fields["auth"] = credentials(seeds, fields.get("auth"))
    fields["rules"] = tuple(rule for entry in _only("rules", entries) for rule in _rules(entry))
    fields["assume"] = _assumptions(_only("assume", entries))
    for key, parse in (("filters", parse_filter), ("labels", parse_label_rule)):
        fields[key] = tuple(parse(e.value, e.source, e.locate) for e in _only(key, entries))
    fields["header"] = tuple(pair for entry in _only("header", entries) for pair in _headers(entry))
    fields["sitemap"] = tuple(entry.parsed() for entry in _only("sitemap", entries))
    return Job(**fields)


def _headers(entry: Entry) -> list[tuple[str, str]]:
    if isinstance(entry.value, Mapping):
        return [replace(entry, value={name: text}).parsed() for name, text in entry.value.items()]
    return [entry.parsed()]


def _rules(entry: Entry) -> list[Rule]:
    value = entry.value
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
        raise entry.error(f'YAML reads "- {value[0]}" as a list; write the rule as "-{value[0]}"')
    if isinstance(value, dict) and len(value) == 1 and str(*value).startswith(("+", "-")):
        [(before, after)] = value.items()
        raise entry.error(f'YAML reads this rule as a key; write it as "{before}:{after or ""}"')
    if not isinstance(value, str):
        raise entry.error(f'expected a rule in quotes, such as "-*.zip", not {value!r}')
    return parse_rules(value, entry.source.name, entry.source.line)


def _assumptions(entries: list[Entry]) -> Assumptions:
    merged = Assumptions()
    for entry in entries:
        if not isinstance(entry.value, str | Mapping):
            raise entry.error("expected definitions such as asp,cgi=text/html")
        try:
            merged = merged.then(Assumptions.parse(entry.value))
        except UsageError as error:
            raise entry.error(str(error)) from None
    return merged
