"""Edits of the rules that stand in no file at hand: remembered ones, and those of `--rules`.

They are appended to a file in the archive, where a running capture and later commands find them.
As with the remembered job, a line there is redacted, and is trusted only if its whole form is in
the user's private data folder.
"""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from warcsieve import private
from warcsieve.errors import JobFailed, UsageError
from warcsieve.policy import parse_rules
from warcsieve.settings.memory import Value

EDITS_FILE = "edited-rules.jsonl"
EDITED = "edited rules"  # The name of their source.
RULE_KEYS = ("rules", "rules_file")
_FOLDER = "edits"


class RuleEdit(Struct, frozen=True):
    """Puts the rules of `text` in the place of `before`.

    `runs` has a digest of each run's job, so that the edit lapses once that job includes it.
    A capture of one of the `seeds` that began before `at`, in nanoseconds, takes it up.
    """

    before: tuple[str, ...]
    text: str
    runs: dict[int, str]
    seeds: tuple[str, ...] | None
    at: int
    foreign: bool = False

    def amends(self, run: int, record: str | None) -> bool:
        return self.runs.get(run) == digest_of(record)

    def is_for(self, seeds: Iterable[str]) -> bool:
        if self.seeds is None:
            return False
        own, other = ({seed.partition(":")[2] for seed in each} for each in (self.seeds, seeds))
        return bool(own & other) or own == other

    def applied_to(self, rules: Sequence[Value]) -> list[Value]:
        """If `before` is no longer there in one piece, only the difference is applied."""
        texts, size = tuple(rule.value for rule in rules), len(self.before)
        after = [
            Value("rules", rule.text, EDITED, rule.source.line, foreign=self.foreign)
            for rule in parse_rules(self.text, EDITED)
        ]
        for start in range(len(texts) - size, -1, -1):
            if texts[start : start + size] == self.before:
                stop = start + size
                return [*rules[:start], *_in_place_of(rules[start:stop], after), *rules[stop:]]
        removed = set(self.before) - {rule.value for rule in after}
        added = [rule for rule in after if rule.value not in self.before]
        return [rule for rule in rules if rule.value not in removed] + added


def _in_place_of(old: Sequence[Value], new: Sequence[Value]) -> Iterator[Value]:
    """A rule that stays keeps its origin, so that giving its file again replaces it.

    Origins decide the order at the next run, so a rule takes none that would move it.
    """
    places = {rule.value: place for place, rule in enumerate(old)}
    last_old = max((at for at, rule in enumerate(new) if rule.value in places), default=-1)
    place = 0
    for at, rule in enumerate(new):
        if at > last_old:
            yield rule
            continue
        place = max(place, places.get(rule.value, 0))
        foreign = rule.foreign or (rule.value in places and old[places[rule.value]].foreign)
        yield replace(rule, key=old[place].key, job_file=old[place].job_file, foreign=foreign)


def digest_of(text: str | None) -> str:
    return hashlib.sha256((text or "").encode(errors="replace")).hexdigest()[:32]


def read_edits(archive: Path) -> list[RuleEdit]:
    """Oldest first. A line that a crash has torn is no edit."""
    path, edits = archive / EDITS_FILE, []
    try:
        lines = path.read_text("utf-8", "replace").split("\n") if path.is_file() else []
    except OSError as error:
        raise UsageError(f"{path}: cannot read this file: {error.strerror}") from None
    for line in lines:
        with contextlib.suppress(msgspec.DecodeError):
            edit = replace(msgspec.json.decode(line, type=RuleEdit), foreign=True)
            with contextlib.suppress(OSError):
                edit = msgspec.json.decode(_private_file(line).read_bytes(), type=RuleEdit)
            edits.append(edit)
    return edits


def add_edit(archive: Path, edit: RuleEdit, redact: Callable[[str], str]) -> None:
    public = replace(
        edit,
        before=tuple(map(redact, edit.before)),
        text=redact(edit.text),
        seeds=edit.seeds and tuple(map(redact, edit.seeds)),
    )
    line = msgspec.json.encode(public).decode()
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
    try:
        private.make_folder(_FOLDER)
        private.write_file(_private_file(line), msgspec.json.encode(edit).decode())
        with open(os.open(archive / EDITS_FILE, flags, 0o666), "wb") as file:
            file.write(f"\n{line}".encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise JobFailed(f"cannot save the rules in {archive}: {error.strerror}") from None


def _private_file(line: str) -> Path:
    return private.data_folder(_FOLDER, f"{digest_of(line)}.json")
