"""What the form "New mirror" comes to: a job's order, and the command line that does the same."""

import os
import re
import shlex
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from msgspec import Struct

from warcsieve import urls
from warcsieve.archive import opening
from warcsieve.archive.secrets.redaction import redact_text, redact_url
from warcsieve.dashboard.advice import without_advice
from warcsieve.dashboard.routing import Number, Text
from warcsieve.errors import UsageError
from warcsieve.jobs.supervising import JobAction, JobOrder
from warcsieve.settings import JobSource
from warcsieve.settings.files import presets
from warcsieve.settings.table import SETTINGS

_HIDDEN_LOGIN = "USER:PASSWORD"
# A preset's `only` ones exclude each other.
_PRESETS = {
    "html-and-images": ("Pages and pictures", "No scripts, video or downloads", True),
    "documents": ("Documents", "PDF and office files, and the pages that lead to them", True),
    "no-video": ("Video", "Files and streams", False),
    "small-images": ("Large pictures", "Those over 100 KB", False),
    "no-trackers": ("Trackers", "Well-known analytics and advertising", False),
    "no-traps": ("Endless views", "Logout links, and the same content sorted anew", False),
}


class MirrorForm(Struct, frozen=True):
    address: Text
    folder: Text = ""
    preset: list[Text] = []
    rules: Text = ""
    depth: Number | None = None
    browser: bool = False
    robots: bool = True
    insecure: bool = False
    log_in: bool = False
    user: Text = ""
    password: Text = ""


class FieldError(UsageError):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(without_advice(message))
        self.field = field


class MirrorPlan(NamedTuple):
    """`address` and `commands` hold no secret."""

    order: JobOrder
    address: str
    commands: list[str]
    note: str | None


def preset_choices() -> list[dict[str, Any]]:
    return [
        {"name": name, "label": label, "detail": detail, "only": only}
        for name, (label, detail, only) in _PRESETS.items()
        if name in presets()
    ]


def plan(form: MirrorForm) -> MirrorPlan:
    """Raises FieldError. Writes nothing."""
    typed = form.address.strip()
    if slip := re.match(r"(https?);?//", typed, re.I):  # It would pass for a host's name.
        raise FieldError("address", f"a colon is missing: write {slip[1]}://")
    try:
        url, login = urls.parse_seed(typed)
    except urls.BadUrl as error:
        raise FieldError("address", redact_text(str(error))) from None
    folder = _folder(form.folder.strip(), url)
    if form.user:
        login = form.user, form.password
    # A seed without a scheme stays so, since the crawl then tries both.
    seed = url if re.match(r"https?:", typed, re.I) else url.partition("://")[2]
    chosen: dict[str, Any] = {
        "preset": form.preset,
        "rules": form.rules.strip(),
        "depth": form.depth,
        "browser": form.browser or None,
        "robots": None if form.robots else False,
        "insecure": form.insecure or None,
        "auth": login and ":".join(login),
    }
    settings = {key: value for key, value in chosen.items() if value not in (None, "", [])}
    for key, value in settings.items():
        try:
            JobSource({key: value}, default_job_file=False).load()
        except UsageError as error:
            raise FieldError(key, str(error)) from None
    order = JobOrder(
        JobAction.UPDATE,
        str(folder / "_archive"),
        str(folder),
        settings | {"seeds": [seed]},
        log_in=form.log_in,
    )
    notes = [_whereabouts(form.folder, folder), _contents(folder)]
    note = " ".join(filter(None, notes)) or None
    return MirrorPlan(order, redact_url(url), _commands(order, settings, seed), note)


def typed_folder(typed: str) -> Path:
    """File managers copy a path in quotes, or as a file: address."""
    text = re.sub(r"""^(["'])(.*)\1$""", r"\2", typed.strip())
    if text.startswith("file:///"):
        text = unquote(text.removeprefix("file://")).replace("\0", "%00")
    return Path(os.path.expanduser(text))


def _folder(typed: str, url: str) -> Path:
    """By default one for each site, in the folder Websites of the user's home."""
    name = urls.authority(url).removeprefix("www.").replace(":", "_")
    folder = Path(os.path.abspath(typed_folder(typed or f"~/Websites/{name}")))
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not os.path.isdir(nearest):
        raise FieldError("folder", f"{nearest} is a file, not a folder")
    if not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        raise FieldError("folder", f"you may not write in {nearest}")
    if max(len(os.fsencode(part)) for part in folder.parts) > os.pathconf(nearest, "PC_NAME_MAX"):
        raise FieldError("folder", "this name is too long for a folder")
    if opening.exists(folder):
        raise FieldError("folder", "this is an archive's own folder; choose another")
    return folder


def _whereabouts(typed: str, folder: Path) -> str | None:
    """Nobody can see the dashboard's working folder."""
    is_plain = not typed.strip() or typed_folder(typed).is_absolute()
    return None if is_plain else f"That is {folder}."


def _contents(folder: Path) -> str | None:
    if opening.exists(folder / "_archive"):
        return "This folder holds a mirror. The site is added to it, or updated if it is there."
    if folder.is_dir() and any(folder.iterdir()):
        return "This folder holds other files. They stay, and the copy is put among them."
    return None


def _commands(order: JobOrder, settings: dict[str, Any], seed: str) -> list[str]:
    def flags(keys: Any) -> list[str]:
        return [word for key in settings if key in keys for word in _words(key, settings[key])]

    mirror = ["mirror", seed, "-o", str(order.folder), *flags(settings)]
    commands = [mirror]
    if order.log_in:
        own = flags(("preset", "rules", "insecure"))
        browse = ["browse", seed, "-a", order.archive, *own, "--refused", "pass"]
        commands = [browse, [*mirror, "--profile"]]
    return [shlex.join(["warcsieve", *map(redact_text, words)]) for words in commands]


def _words(key: str, value: object) -> list[str]:
    flag = SETTINGS[key].flag
    if isinstance(value, bool):
        return [flag if value else f"--no-{flag[2:]}"]
    if isinstance(value, list):
        return [word for each in value for word in (flag, each)]
    return [flag, _HIDDEN_LOGIN if key == "auth" else str(value)]
