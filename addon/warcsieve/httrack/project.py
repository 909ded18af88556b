"""The job of an HTTrack-style project. Without URLs, a command builds on the remembered one."""

from pathlib import Path
from typing import Any

import yaml

from warcsieve.errors import UsageError
from warcsieve.httrack.translation import Translation, near_rules
from warcsieve.settings.memory import Memory, Value
from warcsieve.settings.table import SETTINGS

_FORMAT_1_JOB = "httrack.yaml"


def archive_of(command: Translation) -> Path:
    return command.archive or command.folder / "_archive"


def reuses_job(command: Translation) -> bool:
    has_urls = bool(command.settings.keys() & {"seeds", "seeds_file"})
    return not has_urls and (command.update or command.resume)


def job_settings(command: Translation, memory: Memory | None = None) -> dict[str, Any]:
    """The job keys for a command. As in HTTrack, its lists add to the remembered ones."""
    settings: dict[str, Any] = {"requisites": False} if memory is None else {}

    def remembered(key: str) -> list[object]:
        values = memory.settings if memory else ()
        # A stranger's rules must not pass for typed ones, which can lift a guard.
        return [v.value for v in values if v.key == key and not (v.foreign and _accepts(v))]

    for key, value in command.settings.items():
        settings[key] = [*remembered(key), *value] if isinstance(value, list) else value
    if command.near is not None:
        near, rules = near_rules(), settings.get("rules", remembered("rules"))
        own = [rule for rule in rules if not (memory and rule in near)]
        settings |= {"requisites": command.near, "rules": near + own if command.near else own}
    if (cookies := command.folder / "cookies.txt").is_file() and settings.get("cookie_jar", True):
        settings["cookies"] = str(cookies)
    settings |= {"output": str(command.folder), "archive": str(archive_of(command))}
    if memory is None:
        return {key: value for key, value in settings.items() if value not in (None, [])}
    return {key: [] if value is None else value for key, value in settings.items()}


def _accepts(rule: Value) -> bool:
    return rule.key == "rules" and str(rule.value).startswith("+")


def as_job_file(settings: dict[str, Any]) -> str:
    return yaml.safe_dump(settings, allow_unicode=True, width=200)


def no_mirror(command: Translation) -> UsageError:
    advice = "give the URLs and options again"
    if (command.folder / "hts-cache").is_dir():
        advice = "HTTrack's own cache cannot be read; run the first command with a new -O folder"
    return UsageError(f"{command.folder} holds no mirror by this command: {advice}")


def format_1_memory(command: Translation) -> Memory:
    """Format 1 had no job in its runs, and kept this command's in a file."""
    path = archive_of(command) / _FORMAT_1_JOB
    try:
        settings = yaml.safe_load(path.read_bytes())
    except FileNotFoundError:
        raise no_mirror(command) from None
    except yaml.YAMLError:
        settings = None
    if not isinstance(settings, dict):
        raise UsageError(f"{path} is damaged: give the URLs and options again")
    values = [
        Value(key, value, SETTINGS[key].flag)
        for key, given in settings.items()
        if key in SETTINGS
        for value in (given if isinstance(given, list) else [given])
    ]
    left_out = tuple(v.key for v in values if v.key in ("robots", "upstream_proxy"))
    return Memory.of_stranger(values, private=left_out)
