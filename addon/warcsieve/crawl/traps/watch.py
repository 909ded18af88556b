"""Puts the learners to work in a crawl, and keeps what they learn."""

from __future__ import annotations

import re
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from warcsieve import shapes
from warcsieve.crawl.traps.idle import IdleLearner, Showing
from warcsieve.crawl.traps.learner import LISTED, STEP, STRAY, VIEW, Sighting, TrapLearner
from warcsieve.crawl.traps.novelty import MARKS_KEPT, News
from warcsieve.http.messages import REDIRECT_STATUSES
from warcsieve.media import is_page
from warcsieve.policy import Candidate, Verdict
from warcsieve.policy.resting import idle_verdict, lifts_rest, rest_verdict
from warcsieve.shapes import Values

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from warcsieve.archive import Capture
    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.crawl.context import Context, Lessons
    from warcsieve.links.gist import Gist

# Parameters with plain values are dropped in a URL's turn, where that can still be taken back.
_SURE = (Values.ANY, Values.TOKENS)
_FEED = re.compile(r"[/+](?:xml|json|calendar)$")
_STATIC_ENDINGS = (".html", ".htm", "/")
_MEDIA = ("image/", "video/", "audio/")


class Lesson(NamedTuple):
    """What follows from one capture."""

    ranks: dict[str, int]  # of its links
    comparisons: list[str]  # URLs that are to be fetched or looked at again
    has_promoted: bool  # The page that led here has earned its links a better rank.


class TrapWatch:
    """Does nothing in an exhaustive crawl."""

    def __init__(self, context: Context, lessons: Lessons) -> None:
        self._context = context
        self._lessons = lessons
        self.learner = TrapLearner(lessons.records(), islice(lessons.marks(), MARKS_KEPT))
        self.idle = IdleLearner(lessons.idle_parameters())

    @property
    def _is_off(self) -> bool:
        return self._context.job.scope.exhaustive

    def has_woken(self) -> bool:
        """Whether, since the last call, a URL that was refused may have become wanted."""
        woken, self.learner.woken = self.learner.woken, False
        return woken

    def respelt(self, links: Iterable[str]) -> Iterable[str]:
        """Without session ids and the like. A link that the rules name stays as it is."""
        if not self.idle.parameters.rows or self._is_off:
            return links
        return [self._plain(link, _SURE) for link in links]

    def plain_spelling(self, entry: FrontierEntry) -> str:
        """A sample keeps its spelling, to test what was learnt. So does a redirect's target."""
        if not self.idle.parameters.rows or self._is_off or entry.seed or entry.redirects:
            return entry.url
        is_test = self.idle.wants_samples and shapes.is_sample(entry.url)
        return self._plain(entry.url, _SURE if is_test else tuple(Values))

    def refusal(self, entry: FrontierEntry, candidate: Candidate) -> Verdict | None:
        if self._is_off or entry.seed or entry.charged:
            return None
        if (plain := self.plain_spelling(entry)) != entry.url:
            return idle_verdict(plain)
        if entry.embedded or entry.redirects:
            return None
        rest = self.learner.rest_for(entry.url, entry.rank, entry.via)
        if not rest or lifts_rest(self._context.policy, candidate, rest.pattern):
            return None
        # An update keeps up what the archive holds, and so sees a rested shape come to life.
        return None if self._context.writer.latest(entry.url) else rest_verdict(*rest)

    def wants_gist(self, entry: FrontierEntry, capture: Capture) -> bool:
        if self._is_off:
            return False
        is_static = bool(capture.last_modified) and entry.url.endswith(_STATIC_ENDINGS)
        is_wanted = self.learner.wants_gist(entry.url, capture.digest, is_static=is_static)
        return is_wanted or self.idle.awaits(entry.url)

    def learn(
        self,
        entry: FrontierEntry,
        capture: Capture,
        gist: Gist | None,
        links: list[str],
        rendered_links: Sequence[str] = (),
    ) -> Lesson:
        mime = capture.mime or ""
        is_document = bool(gist) or is_page(mime)
        is_plain_asset = not entry.document and not (mime.startswith(_MEDIA) or "?" in entry.url)
        if self._is_off or is_plain_asset or capture.status >= 500:
            return Lesson(dict.fromkeys(links, LISTED), [], False)
        is_feed = not is_document and bool(_FEED.search(mime))
        page = Sighting(
            entry.url,
            entry.rank,
            capture.status,
            # Every view of a list has a feed, and each of those has its own bytes.
            "feed" if entry.rank >= VIEW and is_feed else capture.digest,
            is_document and capture.status not in REDIRECT_STATUSES,
            gist,
            rendered_links,
        )
        if entry.document:
            news = self.learner.observe(page)
        else:
            is_new = capture.status == 200 and self.learner.marks.is_new(capture.digest)
            news = News.CONTENT if is_new and mime.startswith(_MEDIA) else News.NOTHING
        lesson = Lesson(
            self.learner.ranks(page, news, links) if links else {},
            self._compare(page, is_document),
            news is News.CONTENT and self._credit(entry, is_feed),
        )
        if self.idle.changed:
            self._save_idle_parameters()
        return lesson

    def flush(self) -> None:
        """Stores what has been learnt. Call it before each commit."""
        learner = self.learner
        if learner.unsaved or learner.marks.unsaved:
            self._lessons.save(learner.unsaved.values(), learner.marks.unsaved)
            learner.unsaved.clear()
            learner.marks.unsaved.clear()

    def _plain(self, url: str, kinds: tuple[Values, ...]) -> str:
        plain = self.idle.parameters.plain(url, kinds)
        if plain == url:
            return url
        gates = self._context.policy.gates
        rules = [gates.judge_url(Candidate(each)).rule for each in (url, plain)]
        return plain if rules[0] == rules[1] else url

    def _compare(self, page: Sighting, is_document: bool) -> list[str]:
        is_tool = self.learner.is_disowned(page.url) and not self.idle.awaits(page.url)
        if page.status != 200 or (is_tool and not shapes.fleeting_names(page.url)):
            return []
        if gist := page.gist:
            # What scripts show may depend on the URL, whatever the bytes are.
            exact = page.url if gist.is_shell or page.rendered_links else gist.identity
            return self.idle.observe(page.url, Showing(exact, gist.loose))
        if is_document or not shapes.shape_of(page.url.partition("?")[0]).is_file:
            return []
        return self.idle.observe(page.url, Showing(page.digest, page.digest), is_page=False)

    def _credit(self, entry: FrontierEntry, is_feed: bool) -> bool:
        if not entry.via or self.learner.is_disowned(entry.url):
            return False
        if entry.redirects:
            self.learner.credit(entry.via, News.CONTENT)
            return False
        if entry.embedded:
            is_made_up = "?" in entry.url or shapes.shape_of(entry.via).is_dated
            return not is_made_up and self.learner.credit(entry.via, News.CONTENT)
        if not is_feed:
            self.learner.credit_index(entry.via)
        is_step = STEP <= entry.rank < STRAY
        return entry.rank != VIEW and self.learner.credit(entry.via, News.ONWARD) and not is_step

    def _save_idle_parameters(self) -> None:
        self._lessons.save_idle_parameters(self.idle.parameters)
        self.idle.changed, self.learner.woken = False, True
