"""Finds the parameters that do not change a page, by comparing it with and without them. No I/O.

Two spellings that show the same only raise the suspicion, since two missing topics look alike
too. The proof is the URL without the parameter, for several pages that differ from each other.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from warcsieve import shapes, urls
from warcsieve.shapes import IdleParameter, IdleParameters, Values

_PAGES_KEPT = 20_000
_PAGES_HANDED_ON = 2000
_TRIALS = 6
_SAMPLES = 24
_PLAIN_PAGES = 3
_PLAIN_VALUES = 5
_FILE_VALUES = 3
_SESSION_NAME = re.compile(r"s|sid|.*sess.*", re.I)
_TRACKING_NAME = re.compile(r"ref\w*|src|source|from|via|campaign|cmp|trk|track\w*", re.I)
# Short lists and untranslated pages ignore these, while others do not.
_CHOOSING_NAME = re.compile(
    r"p|pg|.*page.*|start|offset|skip|limit|l|hl|.*lang.*|locale|tab|view|sort.*|order.*", re.I
)


class Showing(NamedTuple):
    """What a URL gave. `loose` overlooks the numbers in it."""

    exact: int | str
    loose: int | str


@dataclass(slots=True)
class _Case:
    """The evidence on one parameter in one place."""

    pages: set[int | str] = field(default_factory=set)
    values: set[str] = field(default_factory=set)
    trials: int = 0
    is_refuted: bool = False


class _Spelling(NamedTuple):
    url: str
    names: frozenset[str]
    showing: Showing


@dataclass(slots=True)
class IdleEvidence:
    """What a learner has gathered that proves nothing yet."""

    cases: list[tuple[IdleParameter, _Case]] = field(default_factory=list)
    shown: list[tuple[str, Showing]] = field(default_factory=list)
    waiting: list[tuple[str, list[_Spelling]]] = field(default_factory=list)
    asked: set[str] = field(default_factory=set)
    confirmed: int = 0


class IdleLearner:
    """`changed` is for the caller to clear, once it has stored `parameters`."""

    def __init__(self, parameters: IdleParameters) -> None:
        self.parameters = parameters
        self.changed = False
        self._cases: dict[IdleParameter, _Case] = {}
        self._shown: dict[str, Showing] = {}
        # By the URL without some parameters: those with them, until that one has been seen.
        self._waiting: dict[str, list[_Spelling]] = {}
        self._asked: set[str] = set()
        self._confirmed = 0

    @property
    def wants_samples(self) -> bool:
        return self._confirmed < _SAMPLES

    def evidence(self) -> IdleEvidence:
        """For another learner to `take_up`."""
        newest = slice(-_PAGES_HANDED_ON, None)
        return IdleEvidence(
            list(self._cases.items())[newest],
            list(self._shown.items())[newest],
            list(self._waiting.items())[newest],
            self._asked,
            self._confirmed,
        )

    def take_up(self, evidence: IdleEvidence) -> None:
        self._cases, self._shown = dict(evidence.cases), dict(evidence.shown)
        self._waiting, self._asked = dict(evidence.waiting), evidence.asked
        self._confirmed = evidence.confirmed

    def awaits(self, url: str) -> bool:
        return url in self._asked

    def observe(self, url: str, showing: Showing, *, is_page: bool = True) -> list[str]:
        """Gives the URLs to fetch, or to look at again, for a comparison."""
        _make_room(self._shown)
        self._shown[url] = showing
        self._asked.discard(url)
        for spelling in self._waiting.pop(url, ()):
            self._compare(spelling, showing, is_page)
        fleeting = shapes.fleeting_names(url)
        singles = {frozenset({name}) for name, _ in shapes.parameters(url)} if is_page else set()
        tags = frozenset(filter(shapes.is_tag, fleeting))
        wanted = []
        for names in sorted(filter(None, {fleeting, tags, *singles}), key=sorted):
            spelling, bare = _Spelling(url, names, showing), shapes.without(url, names)
            if bare in self._shown:
                self._compare(spelling, self._shown[bare], is_page)
            elif self._wait(spelling, bare):
                self._asked.add(bare)
                wanted.append(bare)
        return wanted

    def _wait(self, spelling: _Spelling, bare: str) -> bool:
        """Says whether the bare URL is worth a request."""
        _make_room(self._waiting)
        others = self._waiting.setdefault(bare, [])
        others[:] = [other for other in others if other.url != spelling.url]
        has_twin = any(other.showing.exact == spelling.showing.exact for other in others)
        suspects = list(_suspects(spelling))
        if len(others) < _PLAIN_VALUES:
            others.append(spelling)
        is_session = all(map(_is_session, suspects)) and spelling.names == shapes.fleeting_names(
            spelling.url
        )
        if bare in self._asked or not (has_twin or is_session) or not all(map(_may_idle, suspects)):
            return False
        cases = [self._case(suspect) for suspect in suspects]
        if any(case.is_refuted or case.trials >= _TRIALS for case in cases):
            return False
        for case in cases:
            case.trials += 1
        return True

    def _compare(self, spelling: _Spelling, bare: Showing, is_page: bool) -> None:
        values = dict(shapes.parameters(spelling.url))
        for suspect in filter(_may_idle, _suspects(spelling)):
            case, is_session = self._case(suspect), _is_session(suspect)
            if spelling.showing.exact == bare.exact or (
                is_session and spelling.showing.loose == bare.loose
            ):
                self._confirmed += (
                    suspect.values is Values.PLAIN and suspect in self.parameters.rows
                )
                if not case.is_refuted and suspect not in self.parameters.rows:
                    case.pages.add(bare.loose)
                    case.values.add(values[suspect.name])
                    if _is_proved(suspect, case, is_page):
                        self.parameters.rows.add(suspect)
                        self.changed = True
            elif len(spelling.names) == 1 and not is_session:
                case.is_refuted = True
                self.changed |= suspect in self.parameters.rows
                self.parameters.rows.discard(suspect)

    def _case(self, suspect: IdleParameter) -> _Case:
        return self._cases.setdefault(suspect, _Case())


def _suspects(spelling: _Spelling) -> list[IdleParameter]:
    host, suspects = urls.authority(spelling.url), []
    for name, value in shapes.parameters(spelling.url):
        if name not in spelling.names:
            continue
        kind = shapes.values_like(value)
        if shapes.is_tag(name):
            suspects.append(IdleParameter(host, name, Values.ANY))
        elif kind is Values.TOKENS and _SESSION_NAME.fullmatch(name):
            suspects.append(IdleParameter(host, name, kind))
        else:
            suspects.append(IdleParameter(shapes.place_of(spelling.url), name, kind))
    return suspects


def _is_session(suspect: IdleParameter) -> bool:
    """Such a parameter means the same all over its host."""
    return "/" not in suspect.place


def _may_idle(suspect: IdleParameter) -> bool:
    return suspect.values is not Values.PLAIN or not _CHOOSING_NAME.fullmatch(suspect.name)


def _is_proved(suspect: IdleParameter, case: _Case, is_page: bool) -> bool:
    if suspect.values is Values.ANY:
        return True
    if suspect.values is Values.TOKENS:
        return len(case.pages) > 1 or (not is_page and len(case.values) >= _FILE_VALUES)
    is_varied = len(case.values) >= _PLAIN_VALUES or _TRACKING_NAME.fullmatch(suspect.name)
    return len(case.pages) >= _PLAIN_PAGES and bool(is_varied)


def _make_room[T](recent: dict[str, T]) -> None:
    if len(recent) >= _PAGES_KEPT:
        for url in list(recent)[: _PAGES_KEPT // 2]:
            del recent[url]
