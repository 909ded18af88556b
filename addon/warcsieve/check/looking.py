"""One look at one page: what a reader would do there, and what went wrong on the way."""

import asyncio
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import msgspec

from warcsieve.check.offline import Answerer, Frozen, Happenings, OfflineTab
from warcsieve.export.check_report import Trouble
from warcsieve.export.runtime.misses import Miss, Use

_LOOK_SECONDS = 120
_PATIENCE_MS = 2500
_LATE_CHANGES = 3
_SCROLLS = 3
_LAYERS = 3
_FILES_OF_A_SEARCH = 40
_PRESSES_OF_MORE = 30
_WAITING = re.compile(r"\W*(?:(?:loading|please wait|laden|chargement|cargando)\b.{0,20})?", re.I)
_NOT_FOUND = re.compile(
    r"\b404\b|not found|(?:could not|couldn.t|cannot|can.t) be found|nicht gefunden|introuvable"
    r"|no encontrada|application error",
    re.I,
)
_SHORT_TEXT = 200
_SEARCH_WORD = re.compile(r"(?<![\w-])[^\W\d_]{4,14}(?![\w-])")

# Is told a search box and the words of its page, and gives what to type, if anything.
type WordChooser = Callable[[str, list[str]], str]


class Act(Enum):
    READING = auto()
    PRESSING = auto()
    SEARCHING = auto()
    FOLLOWING = auto()


class Sight(msgspec.Struct, frozen=True):
    text: str = ""
    headings: tuple[str, ...] = ()
    has_picture: bool = True
    has_runtime: bool = False

    @property
    def symptom(self) -> Trouble | None:
        if _WAITING.fullmatch(self.text) and not self.has_picture:
            return Trouble.BLANK
        lines = (*self.headings, self.text)
        says_so = any(len(line) < _SHORT_TEXT and _NOT_FOUND.search(line) for line in lines)
        return Trouble.NOT_FOUND if says_so else None


class ShownLinks(msgspec.Struct, frozen=True):
    """`missing` are URLs that the copy lacks, and `markup` has the tags that may show an action."""

    missing: tuple[str, ...] = ()
    opened: tuple[str, ...] = ()
    markup: str = ""
    routes: tuple[str, ...] = ()


class _Pressed(msgspec.Struct, frozen=True):
    pressed: bool = False
    wants_more: bool = False


class Stint(NamedTuple):
    """What happened during one act, and the links that `document` showed after it."""

    act: Act
    happenings: Happenings
    document: str
    links: ShownLinks


@dataclass(slots=True)
class Look:
    sight: Sight = field(default_factory=Sight)
    stints: list[Stint] = field(default_factory=list)
    symptom: Trouble | None = None
    moment: str = ""  # When the symptom showed, if not at once.
    screenshot: bytes = b""
    word: str = ""  # What was typed.
    link: str = ""  # The text of the link that was followed.


class Plan(NamedTuple):
    """`leaves` also follows a link that no router takes. `link` is the text of the one meant."""

    word_for: WordChooser | None = None
    follows: bool = False
    leaves: bool = False
    link: str = ""


async def look_at(
    tab: OfflineTab, address: str, plan: Plan, answerer: Answerer | None = None
) -> Look:
    """A page gets a second chance before it is called frozen: the machine may have been busy."""
    for _ in range(2):
        reader = _Reader(tab, address, plan, answerer)
        try:
            await asyncio.wait_for(reader.read(), _LOOK_SECONDS)
        except Frozen:
            reader.look.symptom = Trouble.FROZEN
            tab.discard()
        except TimeoutError:  # A page that is merely slow has been seen for long enough.
            tab.discard()
        if reader.look.symptom is not Trouble.FROZEN:
            break
    reader.look.stints.append(Stint(reader.act, tab.happenings, tab.document, ShownLinks()))
    return reader.look


async def photograph(tab: OfflineTab, address: str) -> bytes:
    try:
        await tab.open(address)
        return await tab.screenshot()
    except Frozen:
        tab.discard()
        return b""


def _is_felt(note: tuple[str, str]) -> bool:
    miss = Miss.parse(note[1])
    return bool(miss and miss.is_noticed and miss.use in (Use.DATA, Use.SCRIPT))


class _Reader:
    def __init__(
        self, tab: OfflineTab, address: str, plan: Plan, answerer: Answerer | None
    ) -> None:
        self.look = Look()
        self.act = Act.READING
        self._tab = tab
        self._address = address
        self._plan = plan
        self._answerer = answerer

    async def read(self) -> None:
        await self._open()
        self.look.sight = await self._see("")
        for _ in range(_SCROLLS):
            if not await self._try("scroll"):
                break
        await self._try("zoom")
        await self._end_stint(Act.PRESSING)
        if await self._press():
            await self._end_stint(Act.SEARCHING)
        self.act = Act.SEARCHING
        if self.look.symptom:
            return
        if self._plan.word_for:
            await self._search(self._plan.word_for)
        if self._plan.follows:
            self.act = Act.FOLLOWING
            await self._follow()

    async def _open(self) -> None:
        await self._tab.open(self._address, self._answerer)

    async def _press(self) -> bool:
        for turn in range(1, _PRESSES_OF_MORE + 1):
            result = await self._ask(_Pressed, "press")
            if result.pressed:
                await self._tab.settle()
            if not result.pressed or (turn >= _LAYERS and not result.wants_more):
                break
        return result.pressed or turn > 1

    async def _search(self, word_for: WordChooser) -> None:
        tab = self._tab
        await self._try("openSearch")
        box = await self._ask(str, "focusSearch")
        if not (box and (word := word_for(box, _SEARCH_WORD.findall(self.look.sight.text)))):
            return
        self.look.word = word
        # The original gets all the time that it needs to show a fault that the copy has.
        files = math.inf if self._answerer else _FILES_OF_A_SEARCH
        await self._tab.settle()
        await tab.type(word)
        await tab.settle(files)
        if await self._ask(bool, "maySubmit"):
            await tab.press_key("Enter")
            await tab.settle(files)
        await self._end_stint(Act.FOLLOWING)
        if self._plan.follows and tab.shows_error:
            await self._open()

    async def _follow(self) -> None:
        before = await self._ask(str, "address")
        await self._tab.touch()
        self.look.link = await self._ask(str, "follow", self._plan.link, self._plan.leaves)
        await self._tab.settle()
        has_moved = await self._ask(str, "address") != before
        if has_moved and not self._tab.shows_error:
            moment = f"after a click on “{self.look.link[:60] or 'a link'}”"
            reached = await self._see(moment)
            await self._tab.reload()
            reloaded = await self._see(f"{moment} and a reload")
            if reloaded.text == self.look.sight.text != reached.text:
                await self._note(Trouble.LOST_ON_RELOAD, moment)

    async def _see(self, moment: str) -> Sight:
        sight = await self._ask(Sight, "sight")
        for _ in range(_LATE_CHANGES):
            # Behind a link, a miss explains the symptom: it is either repaired or meant.
            is_explained = moment and any(map(_is_felt, self._tab.happenings.lines))
            if not sight.symptom or is_explained or self._tab.shows_error:
                break
            if await self._tab.do("nextChange", _PATIENCE_MS) is False:
                break
            await self._tab.settle()
            sight = await self._ask(Sight, "sight")
        if sight.symptom and not self._tab.shows_error:
            await self._note(sight.symptom, moment)
        return sight

    async def _note(self, symptom: Trouble, moment: str) -> None:
        if not self.look.symptom:
            self.look.symptom, self.look.moment = symptom, moment
            self.look.screenshot = await self._tab.screenshot()

    async def _end_stint(self, next_act: Act) -> None:
        links, tab = await self._ask(ShownLinks, "links"), self._tab
        self.look.stints.append(Stint(self.act, tab.happenings, tab.document, links))
        self.act, tab.happenings = next_act, Happenings()

    async def _try(self, act: str) -> bool:
        if did := await self._ask(bool, act):
            await self._tab.settle()
        return did

    async def _ask[T](self, kind: type[T], act: str, *arguments: object) -> T:
        """An answer of the wrong shape counts as none."""
        answer = await self._tab.do(act, *arguments)
        try:
            return msgspec.convert(answer, kind)
        except (msgspec.ValidationError, UnicodeError):
            return kind()
