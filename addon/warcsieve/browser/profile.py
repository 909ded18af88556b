"""An archive's browser profile, with the cookies that it leaves for a crawl.

A profile holds live logins, while archives get published, by `mirror` even inside the exported
folder. So the archive holds only the profile's name, and the profile stays in the user's home.
"""

import json
import re
import secrets
from pathlib import Path
from typing import Any

from warcsieve import private
from warcsieve.browser.cookies import from_browser
from warcsieve.errors import JobFailed, UsageError
from warcsieve.http.cookies import Cookie

_PROFILES = "profiles"
_NAME_FILE = "profile-name"
_NAME = re.compile(r"[0-9a-f]{32}")


class Profile:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._cookie_file = folder / "cookies.json"

    @classmethod
    def of(cls, archive: Path) -> "Profile":
        """Makes the profile if the archive has none on this machine."""
        try:
            if not (name := _name_in(archive)):
                name = secrets.token_hex(16)
                (archive / _NAME_FILE).write_text(f"{name}\n")
            folder = private.make_folder(_PROFILES, name)
        except OSError as error:
            raise JobFailed(f"cannot make the browser profile: {error}") from None
        return cls(folder)

    def saved_cookies(self) -> list[dict[str, Any]] | None:
        """As Chromium reported them. Unlike its own store, this has the session cookies too."""
        try:
            saved = json.loads(self._cookie_file.read_bytes())
        except (OSError, ValueError):
            return None
        return saved if isinstance(saved, list) else None

    def save_cookies(self, cookies: list[dict[str, Any]]) -> None:
        try:
            private.write_file(self._cookie_file, json.dumps(cookies))
        except OSError as error:
            raise JobFailed(f"cannot save the browser's cookies: {error}") from None


def cookies(archive: Path) -> list[Cookie]:
    """What `crawl --profile` starts with."""
    name = _name_in(archive)
    saved = Profile(private.data_folder(_PROFILES, name)).saved_cookies() if name else None
    if saved is None:
        raise UsageError(
            f"--profile: {archive} has no browser profile of this user; "
            f"log in first with `warcsieve browse -a {archive} URL`"
        )
    return [from_browser(cookie) for cookie in saved]


def _name_in(archive: Path) -> str | None:
    """The archive may be a stranger's, so only a plain name is taken from it."""
    try:
        name = (archive / _NAME_FILE).read_text(errors="replace").strip()
    except OSError:
        return None
    return name if _NAME.fullmatch(name) else None
