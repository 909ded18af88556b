"""The job of an HTTrack-style project, and the copy of it that --update and --continue reuse."""

import re
from pathlib import Path
from typing import Any

import yaml

from warcsieve.errors import UsageError
from warcsieve.httrack.translation import Translation, near_rules

_SAVED = "httrack.yaml"
_PATH_KEYS = ("seeds_file", "cookies")
_USERINFO = re.compile(r"^([a-z]+://)?[^/?#]*@", re.I)


def archive_of(command: Translation) -> Path:
    return command.archive or command.folder / "_archive"


def job_settings(command: Translation) -> dict[str, Any]:
    """The job keys for a command. One without URLs builds on what its folder remembers."""
    has_urls = bool(command.settings.keys() & {"seeds", "seeds_file"})
    reuses = not has_urls and (command.update or command.resume)
    settings: dict[str, Any] = _remembered(command) if reuses else {"requisites": False}
    for key, value in command.settings.items():
        settings[key] = [*settings.get(key, []), *value] if isinstance(value, list) else value
    if command.near is not None:
        near = near_rules()
        own = [rule for rule in settings.get("rules", []) if not (reuses and rule in near)]
        settings |= {"requisites": command.near, "rules": near + own if command.near else own}
    if (cookies := command.folder / "cookies.txt").is_file() and settings.get("cookie_jar", True):
        settings["cookies"] = str(cookies)
    settings |= {"output": str(command.folder), "archive": str(archive_of(command))}
    return {key: value for key, value in settings.items() if value is not None and value != []}


def as_job_file(settings: dict[str, Any]) -> str:
    return yaml.safe_dump(settings, allow_unicode=True, width=200)


def remember(command: Translation, settings: dict[str, Any], seeds: tuple[str, ...]) -> None:
    """Leaves out logins and headers, since people publish the folder."""
    private = {"output", "archive", "header", "quiet", "verbose", *_PATH_KEYS}
    kept = {key: value for key, value in settings.items() if key not in private}
    kept |= {"seeds": list(seeds), "mime_html": command.mime_html}
    if proxy := kept.get("upstream_proxy"):
        kept["upstream_proxy"] = _USERINFO.sub(r"\1", proxy)
    path = archive_of(command) / _SAVED
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".new")
    draft.write_text(as_job_file(kept), encoding="utf-8")
    draft.replace(path)


def _remembered(command: Translation) -> dict[str, Any]:
    path = archive_of(command) / _SAVED
    advice = "give the URLs and options again"
    try:
        settings = yaml.safe_load(path.read_bytes())
    except FileNotFoundError:
        if (command.folder / "hts-cache").is_dir():
            advice = (
                "HTTrack's own cache cannot be read; run the first command with a new -O folder"
            )
        raise UsageError(f"{command.folder} holds no mirror by this command: {advice}") from None
    except yaml.YAMLError:
        settings = None
    if not isinstance(settings, dict):
        raise UsageError(f"{path} is damaged: {advice}")
    command.mime_html |= bool(settings.pop("mime_html", False))
    return settings
