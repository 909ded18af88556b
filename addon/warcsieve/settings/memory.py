"""A run's job as it is remembered: in the archive, and in the user's private data folder.

Archives get passed around, so the archive's record holds only what shapes a crawl. The whole job is
a private file, named after the digest of that record and its seeds. A record that has no such file
is therefore someone else's, or was edited, and nothing in it is taken on trust.
"""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from warcsieve import private
from warcsieve.errors import UsageError
from warcsieve.http.messages import HARMLESS_HEADERS
from warcsieve.settings.seeds import Seed

log = logging.getLogger(__name__)

_SHAPING_KEYS = """
    preset rules rules_file assume max_file_size max_page_size filters labels depth requisites
    concurrency connections delay bandwidth timeout retries sitemaps sitemap type_check
    cached_type_check user_agent cookie_jar tabs settle runtime check exhaustive title description
    operator rights ignore_selector ignore_pattern
"""
# These hold a secret or a path, start a program, use a proxy or lift a guard.
_PRIVATE_KEYS = """
    header cookies auth profile upstream_proxy trust_ca browser chromium insecure allow_private
    robots follow_logout follow_actions keep_secrets
"""
SHAPING_KEYS = frozenset(_SHAPING_KEYS.split())
REMEMBERED_KEYS = SHAPING_KEYS | frozenset(_PRIVATE_KEYS.split())
_FOLDER = "jobs"


class Value(Struct, frozen=True, omit_defaults=True):
    """One value of a setting, as it was given. Those of `rules_file` are the file's rules."""

    key: str
    value: Any
    source: str
    line: int | None = None
    job_file: str | None = None  # The name of the job file that gave it.
    foreign: bool = False

    @property
    def may_travel(self) -> bool:
        if self.key == "header":
            return str(self.value).partition(":")[0].strip().lower() in HARMLESS_HEADERS
        return self.key in SHAPING_KEYS


class Memory(Struct, frozen=True, omit_defaults=True):
    """`private` names the settings that this record leaves out."""

    settings: tuple[Value, ...] = ()
    private: tuple[str, ...] = ()
    login: bool = False
    # Random, so that nobody can write a record that leads to another's private file.
    id: str = ""
    seeds: tuple[Seed, ...] = ()
    # For the record alone: it holds for one run, and is never reused.
    accept_stand_ins: bool = False

    @classmethod
    def of_stranger(cls, settings: Iterable[Value], **facts: Any) -> "Memory":
        return cls(tuple(replace(v, foreign=True) for v in settings if v.may_travel), **facts)

    @classmethod
    def recall(cls, record: str, seeds: Sequence[str]) -> "Memory":
        """Raises UsageError for a record that cannot be read."""
        try:
            return _decode(_private_file(record, seeds).read_text(encoding="utf-8"))
        except (OSError, UsageError):
            public = _decode(record)
        return cls.of_stranger(public.settings, private=public.private, login=public.login)

    def record(self, redact: Callable[[str], str]) -> str:
        """What goes into the archive."""
        kept = (
            replace(value, value=_each_text(value.value, redact), foreign=False)
            for value in self.settings
            if value.may_travel
        )
        left_out = {value.key for value in self.settings if not value.may_travel}
        return _encode(
            replace(self, settings=tuple(kept), private=tuple(sorted(left_out)), seeds=())
        )

    def following(self, earlier: "Memory") -> "Memory":
        """A job that is repeated keeps its id, and so its private file."""
        same = earlier.id and _encode(replace(self, id=earlier.id)) == _encode(earlier)
        return replace(self, id=earlier.id if same else os.urandom(8).hex())

    def keep_privately(self, record: str, seeds: Sequence[str]) -> None:
        try:
            private.make_folder(_FOLDER)
            private.write_file(_private_file(record, seeds), _encode(self))
        except OSError as error:
            loses = self.login or not all(value.may_travel for value in self.settings)
            level = logging.WARNING if loses else logging.INFO
            log.log(level, "the next run will lack this one's private settings: %s", error)


def _private_file(record: str, seeds: Sequence[str]) -> Path:
    digest = hashlib.sha256(json.dumps([record, sorted(seeds)]).encode()).hexdigest()
    return private.data_folder(_FOLDER, f"{digest[:32]}.json")


def _encode(memory: Memory) -> str:
    return json.dumps(msgspec.to_builtins(memory, enc_hook=str, str_keys=True))


def _decode(text: str) -> Memory:
    try:
        return msgspec.convert(json.loads(text), Memory)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"the remembered job is damaged ({error}); --forget drops it") from None


def _each_text(value: object, change: Callable[[str], str]) -> object:
    if isinstance(value, dict):
        return {key: _each_text(member, change) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_each_text(member, change) for member in value]
    return change(value) if isinstance(value, str) else value
