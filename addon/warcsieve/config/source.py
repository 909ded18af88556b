"""Merges presets, the job file, rule files and the command line into a Job, in that order."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from warcsieve import urls
from warcsieve.config.entries import Entry, given_entries
from warcsieve.config.files import STANDARD_INPUT, Stamp, read_text, stamp_of
from warcsieve.config.settings import SETTINGS
from warcsieve.errors import UsageError
from warcsieve.media import Assumptions
from warcsieve.policy import Rule, Source, parse_filter, parse_label_rule, parse_rules
from warcsieve.policy.job import Credentials, Job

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
        for entry in _only("seeds_file", from_file + given):
            path = entry.parsed()
            name = "standard input" if path == STANDARD_INPUT else str(path)
            entries += _seeds_by_line(self._text_read_once(path), Source(name, 1))
        job = _build(list(_one_value_each(entries)))
        if not edits:
            self.files = tuple(path for path in stamps if path.is_file())
            self.given = frozenset(entry.setting.key for entry in entries)
        return job

    def _text(self, path: Path, edits: Mapping[Path, str]) -> str:
        if path.resolve() in edits:
            return edits[path.resolve()]
        if path != STANDARD_INPUT and path.is_file():
            return read_text(path)
        return self._text_read_once(path)

    def _text_read_once(self, path: Path) -> str:
        """For pipes, which cannot be read again, and for seed lists, which need not be."""
        if path not in self._read_once:
            self._read_once[path] = read_text(path)
        return self._read_once[path]

    def _job_file(self, path: Path, name: str, edits: Mapping[Path, str]) -> list[Entry]:
        from warcsieve.config.job_file import read_entries  # PyYAML is slow to import.

        return read_entries(self._text(path, edits), name, path.parent)


def _seeds_by_line(text: str, start: Source) -> Iterator[Entry]:
    for offset, line in enumerate(text.split("\n")):
        if seed := re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip():
            # Spreadsheets quote a URL that holds a comma.
            unquoted = seed[1:-1] if seed[0] == seed[-1] == '"' else seed
            source = Source(start.name, start.line and start.line + offset)
            yield Entry(SETTINGS["seeds"], unquoted, source)


def _one_value_each(entries: list[Entry]) -> Iterator[Entry]:
    """Splits a block of seeds, and a mapping of headers."""
    for entry in entries:
        if entry.setting.key == "seeds" and isinstance(entry.value, str) and "\n" in entry.value:
            yield from _seeds_by_line(entry.value, entry.source)
        elif entry.setting.key == "header" and isinstance(entry.value, Mapping):
            yield from (replace(entry, value={name: text}) for name, text in entry.value.items())
        else:
            yield entry


def _only(key: str, entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.setting.key == key]


def _build(entries: list[Entry]) -> Job:
    fields: dict[str, Any] = {
        entry.setting.key: entry.parsed() for entry in entries if not entry.setting.many
    }
    seeds = [entry.parsed() for entry in _only("seeds", entries)]
    fields["seeds"] = tuple(dict.fromkeys(url for url, _ in seeds))
    fields["bare_seeds"] = frozenset(
        url
        for entry, (url, _) in zip(_only("seeds", entries), seeds, strict=True)
        if not re.match(r"\s*https?:", str(entry.value), re.I)
    )
    fields["auth"] = _credentials(seeds, fields.get("auth"))
    fields["rules"] = tuple(rule for entry in _only("rules", entries) for rule in _rules(entry))
    fields["assume"] = _assumptions(_only("assume", entries))
    for key, parse in (("filters", parse_filter), ("labels", parse_label_rule)):
        fields[key] = tuple(parse(e.value, e.source, e.locate) for e in _only(key, entries))
    for key in ("header", "sitemap"):
        fields[key] = tuple(entry.parsed() for entry in _only(key, entries))
    return Job(**fields)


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


def _credentials(
    seeds: list[tuple[str, tuple[str, str] | None]], login: str | None
) -> tuple[Credentials, ...]:
    """A login inside a seed's URL is for that host. The `auth` setting is for the other seeds'."""
    logins: dict[str, tuple[str, str]] = {}
    if login:
        user, _, password = login.partition(":")
        logins = {urls.authority(url): (user, password) for url, _ in seeds}
    logins |= {urls.authority(url): own for url, own in seeds if own}
    return tuple(Credentials(authority, *pair) for authority, pair in logins.items())
