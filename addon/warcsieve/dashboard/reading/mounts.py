"""Where the browser finds an archived URL, and what it may do there.

    named   http://12.KEY.localhost:PORT/docs/a.html
    plain   http://127.0.0.1:PORT/.archived/12.KEY/https://h.test/docs/a.html

KEY is a secret that stands for an archive, and 12 is the capture whose visit is shown. A named
mount keeps a page's paths, so its scripts work as they did. A plain one is for browsers that do
not resolve such names; there, only the sandbox gives a page another origin than the dashboard's.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from warcsieve import urls

PREFIX = "/.archived/"
_LABELS = r"(\d{1,18})\.([0-9a-f]{32})"
_NAMED = re.compile(rf"{_LABELS}\.localhost(:\d+)?")
_PLAIN = re.compile(rf"{re.escape(PREFIX)}{_LABELS}/")
_INLINE = "data: blob: 'unsafe-inline' 'unsafe-eval'"


@dataclass(frozen=True)
class Mount:
    """`authority` is the dashboard's. `home` is the origin that a named mount stands for."""

    authority: str
    key: str
    visit: int
    is_named: bool
    home: str | None = None
    runs_scripts: bool = False

    @classmethod
    def asked_for(cls, host: str, target: str, authority: str) -> Mount | None:
        if found := _NAMED.fullmatch(host):
            return cls(authority, found[2], int(found[1]), is_named=True)
        if found := _PLAIN.match(target):
            return cls(host, found[2], int(found[1]), is_named=False)
        return None

    @property
    def origin(self) -> str:
        return self._named(self.visit) if self.is_named else f"http://{self.authority}"

    @property
    def prefix(self) -> str:
        return PREFIX if self.is_named else f"{PREFIX}{self.visit}.{self.key}/"

    @property
    def entry(self) -> str:
        return self.origin + self.prefix

    def at_home_of(self, url: str) -> Mount:
        return replace(self, home=urls.origin(url)) if self.is_named else self

    def link(self, url: str) -> str:
        """Other sites' files come from this origin too, so that no page needs leave for them."""
        path = url.removeprefix(self.home or "")
        is_own = path.startswith("/") and not path.startswith(("//", PREFIX))
        return path if is_own else self.prefix + url

    def wanted(self, target: str) -> str:
        """A URL, a copy's path, or the name of something of our own."""
        if target.startswith(self.prefix):
            return target.removeprefix(self.prefix)
        return self.home + target if self.home else target.removeprefix("/")

    def headers(self) -> dict[str, str]:
        """For every answer, since a worker goes by those of its own script."""
        if self.is_named:
            reach, origin = f"{self._named('*')}/", " allow-same-origin"
        else:
            reach, origin = f"{self.origin}{PREFIX}", ""
        policy = (
            f"default-src {reach} {_INLINE}; form-action {reach}; "
            f"sandbox allow-scripts allow-forms{origin}"
        )
        if not self.runs_scripts:
            # No page knows the key when it is written. A data: frame's markup is not rewritten.
            policy += f"; script-src 'nonce-{self.key}'; frame-src {reach}; object-src {reach}"
        return {
            "Cache-Control": "no-store",
            # The policy does not cover WebRTC and preconnecting.
            "Connection-Allowlist": f'("{reach}*"); redirects=allow; webrtc=block',
            "Content-Security-Policy": policy,
            "Referrer-Policy": "no-referrer",
            "X-DNS-Prefetch-Control": "off",
        }

    def _named(self, label: int | str) -> str:
        return f"http://{label}.{self.key}.localhost:{self.authority.rpartition(':')[2]}"
