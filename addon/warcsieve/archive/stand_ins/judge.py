"""Judges a run's captures, as they arrive or afterwards, with the same result in any order."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, Protocol

from warcsieve import limits, urls
from warcsieve.archive.memories import Sightings
from warcsieve.archive.model import Capture, Run
from warcsieve.archive.secrets.spellings import spellings
from warcsieve.archive.stand_ins import table
from warcsieve.archive.stand_ins.fingerprints import Fingerprints
from warcsieve.archive.stand_ins.rules import READ_BYTES, Appearance, Likeness, Suspicion, weigh
from warcsieve.archive.stand_ins.table import GENUINE, StandInKind
from warcsieve.errors import ArchiveError, LimitExceeded
from warcsieve.http.messages import REDIRECT_STATUSES, Response
from warcsieve.media import DecodeError, decode_chunks, first_bytes, is_page
from warcsieve.warc.spool import Spool

# So many URLs that used to differ must now be alike. A site with fewer pages needs two.
_MANY = 3
_APPEARANCES_KEPT = 256
# A URL with a query may hold a secret, and so be stored in another spelling.
_ASKED_BEFORE = """run_id = ? AND (url GLOB '*[?;]*' OR EXISTS (
    SELECT 1 FROM captures AS other WHERE other.url = captures.url AND other.id != captures.id
))"""


class CaptureSource(Protocol):
    db: sqlite3.Connection

    def runs(self) -> list[Run]: ...

    def select(
        self, where: str, params: Sequence[Any] = (), order: str = "id"
    ) -> Iterator[Capture]: ...

    def capture(self, capture_id: int) -> Capture | None: ...

    def latest(self, url: str) -> Capture | None: ...

    def body(self, capture: Capture) -> Iterator[bytes]: ...


@dataclass(slots=True, eq=False)
class _Suspect:
    capture_id: int
    good_id: int
    # Aliases and short links often come to share a target, so they prove nothing.
    was_redirect: bool
    suspicion: Suspicion
    is_marked: bool = False


@dataclass(slots=True)
class _Crowd:
    """The suspects that are alike now, and what they were like before."""

    needed: int
    members: set[_Suspect] = field(default_factory=set)
    before: Counter[str] = field(default_factory=Counter)
    evident: int = 0

    @property
    def is_proof(self) -> bool:
        return bool(self.evident) or len(self.before) >= self.needed


class StandInJudge:
    """Takes up what the run `run_id` already holds. With `accepts`, it finds no stand-ins.

    `on_stand_in` hears of each new one, which may be an earlier capture than the one just seen.
    """

    def __init__(self, archive: CaptureSource, run_id: int, accepts: bool) -> None:
        self.on_stand_in: Callable[[str], None] = lambda url: None
        self.appearance = lru_cache(_APPEARANCES_KEPT)(self._appearance)
        self._archive = archive
        self._run_id = run_id
        self._accepts = accepts
        self._runs_with_login = runs_with_login(archive)
        self._is_update = any(run.id < run_id for run in archive.runs())
        self._fingerprints = Fingerprints()
        self._suspects: dict[int, _Suspect] = {}
        self._crowds: dict[Likeness, _Crowd] = {}
        self._known = table.likenesses_before(archive.db, run_id)
        # By a URL that is not captured yet: the ids of the redirects that lead to it.
        self._awaited: defaultdict[str, list[int]] = defaultdict(list)
        self._needed: dict[str, int] = {}
        self._unnoted_id = 0
        # The URLs of all the archive's captures up to this id.
        self._urls, self._urls_through = Sightings(), 0
        table.unmark_run(archive.db, run_id)
        for capture in archive.select(_ASKED_BEFORE, (run_id,)):
            self._judge(capture)
        table.note_judged(archive.db, run_id)

    async def foresee(self, url: str, response: Response, body: Spool) -> None:
        """Takes the slow part of `see` off the event loop, for a page that has changed."""
        is_judged = self._is_update and not self._accepts and response.status == 200
        if not (is_judged and self._fingerprints.has_worker and is_page(response.media_type)):
            return
        good = self._archive.latest(url)
        if not (good and is_page(good.mime) and good.digest != body.digest):
            return
        with suppress(ArchiveError, DecodeError, LimitExceeded, OSError):  # `see` meets it again.
            chunks = decode_chunks(body.chunks(), response.headers.get("content-encoding"))
            now = first_bytes(chunks, READ_BYTES), response.charset
            before = first_bytes(self._archive.body(good), READ_BYTES), good.charset
            await self._fingerprints.take_ahead([before, now])

    def see(self, capture: Capture, latest: Capture | None = None) -> None:
        """`latest` is the URL's last copy that is no stand-in, if the caller has that at hand."""
        if not (self._is_first_of_its_url(capture) or (latest and self._repeats(capture, latest))):
            self._judge(capture)
        for capture_id in self._awaited.pop(capture.url, ()):
            if redirect := self._archive.capture(capture_id):
                self._judge(redirect)
        self._unnoted_id = max(self._unnoted_id, capture.id)

    def note_progress(self) -> None:
        """Call it before each commit, or the next command judges the run once more."""
        if self._unnoted_id:
            table.note_also_judged(self._archive.db, self._unnoted_id, self._run_id)
            self._unnoted_id = 0

    def accept_earlier(self) -> None:
        """A crawl that accepts stand-ins also accepts those of its sites that it did not reach."""
        if self._accepts:
            runs = self._archive.runs()
            sites = {run.id: set(map(urls.hostname, run.seeds)) for run in runs}
            own = sites[self._run_id]
            earlier = [n for n in sites if n < self._run_id and (own & sites[n] or not sites[n])]
            table.accept(self._archive.db, earlier, self._run_id)

    @property
    def has_suspects(self) -> bool:
        return bool(self._suspects)

    def suspects(self, capture: Capture) -> bool:
        """Whether it is a stand-in, or would be one if more URLs gave the same answer."""
        return capture.id in self._suspects

    def _is_first_of_its_url(self, capture: Capture) -> bool:
        """True is certain. A URL with a query may have been stored in another spelling."""
        if capture.id != self._urls_through + 1:
            return False
        url, self._urls_through = capture.url, capture.id
        is_first = not (self._urls.may_hold(url) or "?" in url or ";" in url)
        self._urls.add(url)
        return is_first

    def _repeats(self, capture: Capture, latest: Capture) -> bool:
        is_good = latest.status == 200 and not latest.truncated and latest.id not in self._suspects
        return is_good and _gist(latest) == _gist(capture)

    def _appearance(self, capture: Capture) -> Appearance | None:
        """None if the body cannot be read."""
        url, status = capture.url, capture.status
        if status in REDIRECT_STATUSES and capture.location:
            return Appearance(url, status, location=capture.location)
        if status == 206:
            return Appearance(url, status, capture.mime or "text/plain", capture.digest)
        try:
            chunks = self._archive.body(capture)
            facts = (capture.mime, capture.charset, capture.digest)
            return Appearance.of_body(url, status, *facts, chunks, self._fingerprints.of)
        except (ArchiveError, DecodeError, LimitExceeded):
            return None

    def _judge(self, capture: Capture) -> None:
        if self._accepts or capture.method != "GET" or capture.status in (206, 304):
            return
        if earlier := self._suspects.pop(capture.id, None):
            self._enrol(earlier, capture.url, -1)
        good = self._differing_good_copy(capture)
        if not good or capture.truncated:
            return
        before, answer = self.appearance(good), self.appearance(capture)
        if not (before and answer):
            return
        end = self._end_of(capture, answer)
        same_run, had_login = good.run_id == capture.run_id, good.run_id in self._runs_with_login
        if suspicion := weigh(before, answer, end, same_run=same_run, had_login=had_login):
            suspect = _Suspect(capture.id, good.id, bool(good.location), suspicion)
            self._suspects[capture.id] = suspect
            self._enrol(suspect, capture.url, +1)

    def _differing_good_copy(self, capture: Capture) -> Capture | None:
        forms = spellings(self._archive.db, capture.url)
        values = (*forms, capture.captured_at, capture.captured_at, capture.id)
        found = self._archive.db.execute(_good_copy_query(len(forms)), values).fetchone()
        if not found or (found[0] not in self._suspects and found[1:] == _gist(capture)):
            return None
        good = self._archive.capture(found[0])
        # An answer that repeats a suspect shares its fate.
        if good and (suspect := self._suspects.get(good.id)):
            first, second = self.appearance(good), self.appearance(capture)
            if first and second and first.likenesses()[-1] == second.likenesses()[-1]:
                good = self._archive.capture(suspect.good_id)
        return good if good and _gist(good) != _gist(capture) else None

    def _end_of(self, capture: Capture, answer: Appearance) -> Appearance:
        passed = {capture.url}
        while answer.location and len(passed) <= limits.REDIRECTS:
            target = answer.location.partition("#")[0]
            if target in passed:
                break
            passed.add(target)
            where = "url = ? AND +run_id = ? AND method = 'GET' AND status != 304"
            found = next(self._archive.select(where, (target, self._run_id), "id LIMIT 1"), None)
            if not found:
                self._awaited[target].append(capture.id)
            if not (following := found and self.appearance(found)):
                break
            answer = following
        return answer

    def _enrol(self, suspect: _Suspect, url: str, step: int) -> None:
        """Adds a suspect to its crowds, or with a step of -1 takes it out of them."""
        affected = {suspect}
        for likeness, before in suspect.suspicion.likenesses.items():
            if likeness not in self._crowds:
                self._crowds[likeness] = _Crowd(self._needed_on(urls.origin(url)))
            crowd = self._crowds[likeness]
            was_proof = crowd.is_proof
            crowd.members ^= {suspect}
            crowd.evident += step if likeness == suspect.suspicion.telling else 0
            if not suspect.was_redirect:
                crowd.before[before] += step
                if not crowd.before[before]:
                    del crowd.before[before]
            if crowd.is_proof != was_proof:
                affected |= crowd.members
        for each in affected:
            self._decide(each)

    def _decide(self, suspect: _Suspect) -> None:
        kind, likeness = suspect.suspicion.kind, suspect.suspicion.telling
        for shared in () if kind else suspect.suspicion.likenesses:
            if str(shared) in self._known or self._crowds[shared].is_proof:
                is_redirect = shared.part != "body"
                kind = StandInKind.SAME_TARGET if is_redirect else StandInKind.SAME_BODY
                likeness = shared
        was_marked = suspect.is_marked
        suspect.is_marked = bool(kind) and self._suspects.get(suspect.capture_id) is suspect
        if kind and suspect.is_marked:
            table.mark(
                self._archive.db, suspect.capture_id, kind, str(likeness) if likeness else None
            )
            if not was_marked and (capture := self._archive.capture(suspect.capture_id)):
                self.on_stand_in(capture.url)
        elif was_marked:
            table.unmark(self._archive.db, suspect.capture_id)

    def _needed_on(self, origin: str) -> int:
        if origin not in self._needed:
            query = f"""SELECT DISTINCT url FROM captures WHERE url >= ? AND url < ?
                AND +run_id < ? AND status = 200 AND mime LIKE '%html%' LIMIT {_MANY}"""
            values = (f"{origin}/", f"{origin}0", self._run_id)
            pages = self._archive.db.execute(query, values).fetchall()
            self._needed[origin] = 2 if len(pages) == 2 else _MANY
        return self._needed[origin]


def judge_ended_runs(archive: CaptureSource) -> None:
    """Catches up on the runs that nobody judged to their end."""
    unjudged = table.unjudged_runs(archive.db)
    for run in archive.runs() if unjudged else ():
        if run.id in unjudged:
            judge = StandInJudge(archive, run.id, _job_says(run, "accept_stand_ins"))
            if run.kind == "crawl":
                judge.accept_earlier()


def runs_with_login(archive: CaptureSource) -> set[int]:
    return {run.id for run in archive.runs() if _job_says(run, "login")}


def _job_says(run: Run, key: str) -> bool:
    try:
        return json.loads(run.job or "{}").get(key) is True
    except (ValueError, AttributeError):
        return False


def _gist(capture: Capture) -> tuple[int, str, str | None]:
    return capture.status, capture.digest, capture.location


@cache
def _good_copy_query(spellings: int) -> str:
    """For the id and the gist of the last good copy before a capture."""
    return f"""SELECT id, status, digest, location FROM captures
        WHERE url IN ({", ".join("?" * spellings)}) AND captured_at <= ?
        AND (captured_at < ? OR id < ?) AND method = 'GET' AND {GENUINE}
        AND (status IN (200, 203) AND truncated IS NULL OR status = 206 OR location IS NOT NULL)
        ORDER BY captured_at DESC, id DESC LIMIT 1"""
