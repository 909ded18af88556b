"""Where a crawl goes when no rule has a say: each seed's directory and below."""

from collections import Counter
from collections.abc import Iterable

from warcsieve.policy.matching import normal_form


def directory_of(seed: str) -> str:
    """`www.example.com/test/` for `https://www.example.com/test/index.html?from=/a`."""
    location = normal_form(seed).partition("://")[2].partition("?")[0]
    return location[: location.rindex("/") + 1]


class Scope:
    def __init__(self, seeds: Iterable[str]) -> None:
        self.seeds: set[str] = set()
        self.redirects: list[tuple[str, str]] = []
        self._anchors: set[str] = set()
        self._directories: Counter[str] = Counter()
        self._lengths: list[int] = []
        for seed in seeds:
            self._anchor(seed)

    def __contains__(self, url: str) -> bool:
        location = normal_form(url).partition("://")[2].lower()
        for length in self._lengths:  # noqa: SIM110 (a generator costs more than the look-ups)
            if location[:length] in self._directories:
                return True
        return False

    def redirect(self, old: str, new: str) -> None:
        """Moves a seed's part of the scope to where that seed leads."""
        if old not in self.seeds:
            return
        self.redirects.append((old, new))
        if old in self._anchors:
            self._anchors.remove(old)
            directory = directory_of(old).lower()
            self._directories[directory] -= 1
            if not self._directories[directory]:
                del self._directories[directory]
        self._anchor(new)

    def _anchor(self, seed: str) -> None:
        if seed in self._anchors:
            return
        self.seeds.add(seed)
        self._anchors.add(seed)
        directory = directory_of(seed).lower()
        self._directories[directory] += 1
        if len(directory) not in self._lengths:
            self._lengths.append(len(directory))
