"""Chooses the pages to look at, looks at them, and says what a repair should fetch."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from warcsieve import urls
from warcsieve.check.fence import Fence, fences
from warcsieve.check.folder import CopyFolder, Template
from warcsieve.check.lacks import LINK_USES, Lack, Records, is_own_site, lacks_of
from warcsieve.check.looking import Act, Look, Plan, ShownLinks, look_at
from warcsieve.check.offline import OfflineTab, Tabs
from warcsieve.export.check_report import Trouble
from warcsieve.export.runtime.misses import Miss, Use

VIEWS = 1000
_SAMPLE = 3
_MIXED_SAMPLE = 10
_TEMPLATES = 50
_SHELL_WORDS = 30
_TRIES_OF_A_MOVING_URL = 5
_RANDOM_VALUE = re.compile(r"(?<=[?=])(?=[^&=]*\d)[^&=]{8,}(?=&|$)")
_DATA_FILE = re.compile(r"\.(?:\w*json|md|ya?ml|csv|xml|txt|wasm|pbf|svg)$")
_OPEN_ENDED = (Trouble.NOT_CAPTURED, Trouble.UNREACHABLE, Trouble.UNFINISHED)

# Is told the pages looked at, and how many are planned by now.
type CheckProgress = Callable[[int, int], None]


class View(NamedTuple):
    """A page, or a route of its router, `hops` links from it. A route is a fragment or a URL."""

    path: str
    route: str = ""
    hops: int = 0


class Seen(NamedTuple):
    look: Look
    lacks: list[Lack]
    plan: Plan


class Survey:
    """`needy` are pages known to need files of their own. The `sound` need no second look.

    It `is_fenced` if what the pages ask for will be fetched.
    """

    def __init__(
        self,
        folder: CopyFolder,
        records: Records,
        *,
        every_page: bool,
        is_fenced: bool,
        needy: Iterable[str] = (),
        sound: Iterable[str] = (),
    ) -> None:
        self.folder = folder
        self.records = records
        self.seen: dict[View, Seen] = {}
        self.needy = set(needy)
        self.sound = set(sound)
        self.is_cut_short = False
        self._starts = [line.path for line in map(folder.holding, records.start_urls()) if line]
        self.every_page = every_page
        self._is_fenced = is_fenced
        self._stale: set[View] = set()
        self._routes: dict[str, dict[str, View]] = {}
        self._entrances = folder.route_files()
        self._hops: dict[str, int] = {}
        self._boxes: dict[str, View] = {}
        self._offered: set[tuple[Use, str]] = set()
        self._tries: Counter[tuple[View, str]] = Counter()

    def address_of(self, view: View) -> str:
        if entrance := self._entrances.get(view.route):
            return self.folder.address(entrance.path)
        return self.folder.address(view.path) + view.route

    def url_of(self, view: View) -> str:
        is_url = view.route.startswith("http")
        return view.route if is_url else self.folder.pages[view.path] + view.route

    def due(self, *, widely: bool) -> dict[View, Plan]:
        """The samples and what a repair has changed. `widely` adds whole templates."""
        plans = {view: self.seen[view].plan for view in sorted(self._stale)}
        room = VIEWS - len(self.seen)
        for view, plan in self._planned(widely):
            if view in self.seen or view in plans:
                continue
            if room <= 0 and not self.every_page:
                self.is_cut_short = True
                break
            plans[view], room = plan, room - 1
        return {view: plan for view, plan in plans.items() if view.path in self.folder.pages}

    async def look(self, tabs: Tabs, due: dict[View, Plan], progress: CheckProgress | None) -> None:
        total = len(self.seen.keys() | due.keys())
        self._stale = set(due) & self.seen.keys()
        fence_for = fences(self.folder, self.records)

        async def look_at_view(tab: OfflineTab, view: View) -> None:
            fence = fence_for(self.folder.pages[view.path]) if self._is_fenced else None
            tab.confine(fence.admit if fence else None)
            look = await look_at(tab, self.address_of(view), due[view])
            self._take(view, look, due[view], fence)
            if progress:
                progress(len(self.seen) - len(self._stale), total)

        await tabs.each(due, look_at_view)
        self._note_needy()

    def wanted(self) -> dict[View, list[Miss]]:
        """What the pages lack, and no repair has been offered yet."""
        found = {
            view: [lack.miss for lack in seen.lacks if self._is_wanted(view, seen, lack)]
            for view, seen in self.seen.items()
        }
        return {view: misses for view, misses in found.items() if misses}

    def note_repair(self, wanted: dict[View, list[Miss]]) -> None:
        """A page is looked at again if it has got something that may lead on to more."""
        self.folder.read()
        self._entrances |= self.folder.route_files()
        self.seen = {v: seen for v, seen in self.seen.items() if v.path in self.folder.pages}
        for view in wanted.keys() & self.seen.keys():
            misses, (look, lacks, _) = wanted[view], self.seen[view]
            self._offered.update((miss.use, miss.url) for miss in misses)
            self._tries.update({(view, _steady(miss.url)) for miss in misses})
            came = {miss for miss in misses if self.records.has_answer(miss.url)}
            leaves = (*LINK_USES, Use.IMAGE, Use.MEDIA) if look.sight.has_runtime else ()
            is_unwell = look.symptom or any(stint.happenings.thrown for stint in look.stints)
            if any(is_unwell or miss.use not in leaves for miss in came):
                self._stale.add(view)
            lacks[:] = (lack for lack in lacks if lack.miss not in came)

    def _is_wanted(self, view: View, seen: Seen, lack: Lack) -> bool:
        miss = lack.miss
        if (miss.use, miss.url) in self._offered or self.records.held_back(lack):
            return False
        if self._tries[view, _steady(miss.url)] >= (
            _TRIES_OF_A_MOVING_URL if miss.is_noticed else 1
        ):
            return False
        if miss.is_noticed or is_own_site(miss.url, miss.page):
            return True
        # Another site's code and data may be what the page is made of. Its pings are not.
        is_data = seen.look.symptom or _DATA_FILE.search(urls.path(miss.url))
        return miss.use in (Use.SCRIPT, Use.STYLE) or bool(miss.use is Use.DATA and is_data)

    def _take(self, view: View, look: Look, plan: Plan, fence: Fence | None) -> None:
        lacks = lacks_of(self.folder, view.path, view.hops, look)
        if fence:
            lacks = [self._behind(fence, lack) for lack in lacks]
        elif self._is_fenced:  # It could hand what it has read to a page that is repaired.
            lacks = [lack for lack in lacks if lack.miss.page == self.folder.pages[view.path]]
        has_router = any(lack.miss.use is Use.ROUTE for lack in lacks)
        news = [lack for lack in lacks if self.records.is_news(lack)]
        # Where a router has taken one link without a file, it knows the like of it too.
        news += [
            lack._replace(miss=lack.miss._replace(use=Use.ROUTE, is_noticed=False))
            for lack in news
            if has_router and lack.miss.use is Use.PAGE and _may_be_route(lack.miss)
        ]
        for lack in news:
            if lack.miss.use is Use.ROUTE:
                self._hops.setdefault(lack.miss.url, view.hops + 1)
        self.seen[view] = Seen(look, news, plan)
        self._stale.discard(view)
        self._note_routes(view, look)
        look.stints = [stint._replace(links=ShownLinks()) for stint in look.stints]  # For memory.

    def _behind(self, fence: Fence, lack: Lack) -> Lack:
        """A file that the copy has is not missing for being kept from a page."""
        if self.folder.holding(lack.miss.url) and fence.is_rival(lack.miss.url):
            return lack._replace(withheld=(Trouble.REFUSED, "a repair keeps sites apart"))
        return lack

    def _note_routes(self, view: View, look: Look) -> None:
        if self.records.is_too_deep(self.folder.pages[view.path], view.hops + 1):
            return
        routes = self._routes.setdefault(view.path, {})
        for stint in look.stints:
            is_here = self.folder.path_at(stint.document) == view.path
            for route in stint.links.routes if is_here else ():
                bare = route.partition("?")[0]
                if bare.startswith("#") and bare.strip("#!/") and len(routes) < 10 * VIEWS:
                    routes.setdefault(bare, View(view.path, bare, view.hops + 1))

    def _planned(self, widely: bool) -> Iterator[tuple[View, Plan]]:
        folder = self.folder
        templates = folder.templates if self.every_page else self._main_templates()
        starts = list(filter(folder.has_scripts, self._starts))
        for path in starts:
            yield View(path), self._thorough(View(path), leaves=True)
        for template in templates:
            first, *others = self._sample(template)
            yield View(first), self._thorough(View(first), leaves=not starts)
            yield from ((View(path), Plan()) for path in others)
        yield from (
            (View(path), Plan()) for path in filter(folder.has_scripts, sorted(folder.edited))
        )
        if not widely:
            return
        for url, entrance in self._entrances.items():
            yield View(entrance.router, url, self._hops.setdefault(url, 1)), Plan(follows=True)
        for path, routes in self._routes.items():
            views = list(routes.values())
            is_whole = self.every_page or self._has_pages_in_routes(path)
            yield from ((view, Plan()) for view in (views if is_whole else views[:_SAMPLE]))
        for template in folder.templates:
            if self.every_page or not self.needy.isdisjoint(template.paths):
                unknown = (path for path in template.paths if path not in self.sound)
                yield from ((View(path), Plan()) for path in unknown)

    def _main_templates(self) -> list[Template]:
        """A site that is unlisted as a whole says nothing by that about any one page."""
        templates = self.folder.templates
        listed = {each.paths[0].partition("/")[0] for each in templates if not each.is_unlisted}
        return [
            each
            for each in templates
            if not each.is_unlisted
            or each.paths[0].partition("/")[0] not in listed
            or not set(each.paths).isdisjoint(self._starts)
        ][:_TEMPLATES]

    def _thorough(self, view: View, *, leaves: bool) -> Plan:
        def word_for(box: str, words: list[str]) -> str:
            is_first = self._boxes.setdefault(box, view) == view
            return self.folder.rarest(words, view.path).lower() if is_first else ""

        return Plan(word_for, follows=True, leaves=leaves)

    def _sample(self, template: Template) -> list[str]:
        """The most prominent page, and others from as far apart as can be."""
        paths = sorted(
            template.paths, key=lambda path: (path not in self._starts, path.count("/"), path)
        )
        count = _MIXED_SAMPLE if template.is_mixed else _SAMPLE
        if len(paths) <= count:
            return paths
        spread = [paths[(len(paths) - 1) * step // (count - 1)] for step in range(count)]
        known = [path for path in paths if View(path) in self.seen]
        return list(dict.fromkeys([*known, *spread]))[:count]

    def _has_pages_in_routes(self, path: str) -> bool:
        """A route that only opens a section of the page leaves the rest of it in place."""
        if not (home := self.seen.get(View(path))):
            return False
        words = set(home.look.sight.text.split())
        others = (self.seen.get(view) for view in self._routes[path].values())
        return any(words - set(seen.look.sight.text.split()) for seen in others if seen)

    def _note_needy(self) -> None:
        for template in self.folder.templates:
            seen = {
                path: self.seen[View(path)] for path in template.paths if View(path) in self.seen
            }
            if len(seen) == len(template.paths) or not self.needy.isdisjoint(template.paths):
                continue
            needs = {path: self._needs(each) for path, each in seen.items()}
            askers = Counter(url for asked in needs.values() for url in asked)
            for path, asked in needs.items():
                has_own = len(seen) > 1 and any(askers[url] == 1 for url in asked)
                if has_own or self._is_drawn_by_scripts(path):
                    self.needy.add(path)

    def _needs(self, seen: Seen) -> set[str]:
        """Of the acts that every page gets. What a repair has fetched since counts too."""
        lacks = (lack for lack in seen.lacks if lack.act in (Act.READING, Act.PRESSING))
        return {
            _steady(lack.miss.url) if not lack.miss.is_noticed else lack.miss.url
            for lack in lacks
            if self.records.cause_of(lack)[0] in _OPEN_ENDED
        }

    def _is_drawn_by_scripts(self, path: str) -> bool:
        """Nothing but a look can find the links and pictures of such a page."""
        written = len(self.folder.text_of(path).split())
        shown = len(self.seen[View(path)].look.sight.text.split())
        return written <= _SHELL_WORDS and shown > 2 * written + 2


def _steady(url: str) -> str:
    """Without the values that only keep caches from answering."""
    return _RANDOM_VALUE.sub("", url)


def _may_be_route(miss: Miss) -> bool:
    name = urls.path(miss.url).rpartition("/")[2]
    return urls.origin(miss.url) == urls.origin(miss.page) and "." not in name
