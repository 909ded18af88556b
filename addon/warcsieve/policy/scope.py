"""Where a crawl goes when no rule has a say: each seed's directory and below."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from warcsieve import urls
from warcsieve.policy.matching import normal_form


def directory_of(seed: str) -> str:
    """`www.example.com/test/` for `https://www.example.com/test/index.html?from=/a`."""
    location = normal_form(seed).partition("://")[2].partition("?")[0]
    return location[: location.rindex("/") + 1]


class Scope:
    """`seeds` are the typed ones and all that they have led to. `redirects` is how, in order."""

    def __init__(self, seeds: Iterable[str]) -> None:
        self.seeds: set[str] = set(seeds)
        self.redirects: list[tuple[str, str]] = []
        self._moved: dict[str, str] = {}
        # By typed seed, the URLs from it to where it leads; and by each of those, the typed seeds.
        self._routes: dict[str, list[str]] = {}
        self._typed_behind: defaultdict[str, set[str]] = defaultdict(set)
        self._directories: Counter[str] = Counter()
        self._lengths: list[int] = []
        # By site, the origins at which its seeds have ended up.
        self._homes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for seed in sorted(self.seeds):
            self._trace(seed)

    def __contains__(self, url: str) -> bool:
        location = normal_form(url).partition("://")[2].lower().removeprefix("www.")
        for length in self._lengths:  # noqa: SIM110 (a generator costs more than the look-ups)
            if location[:length] in self._directories:
                return True
        return False

    def has_site_of(self, url: str) -> bool:
        return bool(self._homes.get(urls.site(url)))

    def at_home(self, url: str) -> str | None:
        """For a URL on the www twin of the host where the seeds live, the same URL on that host."""
        authority = urls.authority(url)
        homes = self._homes.get(authority.removeprefix("www."))
        if not homes or f"https://{authority}" in homes or f"http://{authority}" in homes:
            return None
        return max(homes) + url.removeprefix(urls.origin(url))

    def redirect(self, old: str, new: str) -> None:
        """Notes where a seed leads. If that is a URL that led here, the route ends there."""
        if old not in self.seeds:
            return
        self.redirects.append((old, new))
        self.seeds.add(new)
        self._moved[old] = new
        affected = set(self._typed_behind[old])
        if old in self._route_from(new):
            del self._moved[new]
            affected |= self._typed_behind[new]
        for typed in affected:
            self._count(self._routes[typed], -1)
            self._trace(typed)

    def _route_from(self, url: str) -> list[str]:
        route = [url]
        while (target := self._moved.get(route[-1])) and target not in route:
            route.append(target)
        return route

    def _trace(self, typed: str) -> None:
        route = self._routes[typed] = self._route_from(typed)
        for url in route:
            self._typed_behind[url].add(typed)
        self._count(route, 1)

    def _count(self, route: list[str], change: int) -> None:
        _adjust(self._homes[urls.site(route[-1])], urls.origin(route[-1]), change)
        for directory in _directories_of(route):
            key = directory.lower().removeprefix("www.")
            _adjust(self._directories, key, change)
            if len(key) not in self._lengths:
                self._lengths.append(len(key))


def _adjust(counts: Counter[str], key: str, change: int) -> None:
    counts[key] += change
    if not counts[key]:
        del counts[key]


def _directories_of(route: list[str]) -> Iterable[str]:
    """Where a seed ends up, and what was typed, also on each host to which that has moved."""
    typed, end = route[0], route[-1]
    yield directory_of(end)
    path = urls.path(typed)
    name = path.rpartition("/")[2]
    for url in route[:-1]:
        if urls.path(url) != path:
            continue
        # `/docs` turns out to be a folder, or a short link, which says nothing of its neighbours.
        is_short_link = "." not in name and urls.site(url) != urls.site(end)
        is_folder = name and (is_short_link or f"/{name}/" in urls.path(end))
        yield directory_of(f"{urls.origin(url)}{path}/" if is_folder else url)
