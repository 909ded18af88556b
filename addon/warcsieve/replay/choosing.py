"""Picks the capture that answers a request."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

from warcsieve import dates, limits
from warcsieve.archive.learning import idle_parameters
from warcsieve.archive.queries.changes import urls_starting
from warcsieve.archive.queries.lookalikes import Lookalikes
from warcsieve.archive.secrets.login_forms import LoginForms
from warcsieve.archive.secrets.redaction import redact_request, redact_url, request_digest, untagged
from warcsieve.errors import UsageError
from warcsieve.http.messages import REDIRECT_STATUSES, Request
from warcsieve.media import is_page
from warcsieve.replay import matching
from warcsieve.replay.variants import variant_first
from warcsieve.urls import www_twins

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture

_END_OF_TIME = "9999-01-01T00:00:00.000000Z"
# These answer the conditions of one request, and say nothing of the resource.
_CONDITIONAL_STATUSES = (304, 412, 416)
_BODIES_COMPARED = 2_000
_QUERIES_COMPARED = 500
_PAGING = re.compile(r"p|pg|paged?|offset|start|skip|cursor|after|before|(.*[_-])?id", re.I)


class Chooser:
    def __init__(self, archive: Archive, at: str | None) -> None:
        try:
            start = dates.parse_date(at) if at else _END_OF_TIME
            end = dates.parse_date(at, end=True) if at else start
        except ValueError as error:
            raise UsageError(f"--at: {error}") from None
        self._start, self._end = dates.moment_of(start), dates.moment_of(end)
        self._archive = archive
        self._idle = idle_parameters(archive.db)
        self._forms = LoginForms(archive)
        self.index = Lookalikes(archive, lambda url: matching.url_key(untagged(url)), start)
        self._stored_fields = lru_cache(_BODIES_COMPARED)(self._read_fields)

    def candidates(self, request: Request) -> Iterator[Capture]:
        """Best first: by how exactly the URL matches, then by wholeness, then by date."""
        if request.method in ("GET", "HEAD"):
            yield from variant_first(self._archive, request, self._without_loop(request.url))
            if request.method == "GET":
                return
        # A password field of an unusual name is known, and was redacted, only by its form.
        versions = dict.fromkeys([request, self._forms.redact(request)])
        for urls in self._spellings(request.url):
            for version in versions:
                yield from self._ranked([c for url in urls for c in self._same_body(url, version)])
                yield from self._similar_body(urls, version)

    def _spellings(self, url: str) -> Iterator[list[str]]:
        """Groups of captured URLs that can stand for this one, the closest group first."""
        exact = self._archive.spellings(url)
        yield exact
        if (plain := self._idle.plain(url)) != url:
            yield self._archive.spellings(plain)
        url = redact_url(url, shown=True)
        scheme, spelling = url.partition(":")[0], matching.plain_escapes(url)
        fields = set(matching.query_fields(url))

        def remoteness(other: str) -> tuple[bool, bool, int]:
            shared = len(fields.intersection(matching.query_fields(other)))
            same_scheme = other.partition(":")[0] == scheme
            return not same_scheme, matching.plain_escapes(other) != spelling, -shared

        others = sorted(set(self._urls_like(url)).difference(exact), key=remoteness)
        for _, group in groupby(others, remoteness):
            yield list(group)
        yield [form for twin in www_twins(plain) for form in self._archive.spellings(twin)]

    def _urls_like(self, url: str) -> list[str]:
        return self.index.urls_like(url)

    def _ranked(self, captures: list[Capture]) -> list[Capture]:
        usable = [capture for capture in captures if capture.status not in _CONDITIONAL_STATUSES]
        return sorted(usable, key=self._rank)

    def _rank(self, capture: Capture) -> tuple[object, ...]:
        moment = dates.moment_of(capture.captured_at)
        outside = not self._start <= moment <= self._end
        distance = abs(moment - (self._end if moment > self._end else self._start))
        return capture.truncated is not None, outside, distance, -capture.id

    def _fetches(self, url: str) -> Iterator[Capture]:
        for urls in self._spellings(url):
            yield from self._ranked([c for other in urls for c in self.index.of_url(other, "GET")])

    def _without_loop(self, url: str) -> Iterator[Capture]:
        """Captures of other dates, or of the other scheme, can redirect to one another."""
        loop = self._loop_through(url)
        if not loop:
            yield from self._fetches(url)
        elif ways_out := self._ways_out(url, loop):
            yield from ways_out
        elif any(self._ways_out(other, loop) for other in loop):
            yield from self._fetches(url)

    def _ways_out(self, url: str, loop: list[str]) -> list[Capture]:
        return [capture for capture in self._fetches(url) if _target(capture) not in loop]

    def _loop_through(self, url: str) -> list[str]:
        chain = [url]
        while len(chain) <= limits.REDIRECTS:
            target = _target(next(self._fetches(chain[-1]), None))
            if target is None or target in chain:
                return chain if target == url else []
            chain.append(target)
        return []

    def _same_body(self, url: str, request: Request) -> list[Capture]:
        return self.index.with_body(url, request.method, request_digest(request))

    def _similar_body(self, urls: list[str], request: Request) -> Iterator[Capture]:
        if (fields := matching.body_fields(redact_request(request))) is None:
            return
        stable = matching.stable_fields(fields)
        shared: dict[Capture, int] = {}
        for url in urls:
            for sample in self.index.one_per_body(url, request.method, _BODIES_COMPARED):
                their_stable, theirs = self._stored_fields(sample)
                if their_stable == hash(stable):
                    alike = self.index.with_body(url, request.method, sample.request_digest)
                    shared |= dict.fromkeys(alike, len(theirs.intersection(map(hash, fields))))
        yield from sorted(self._ranked(list(shared)), key=lambda capture: -shared[capture])

    def _read_fields(self, capture: Capture) -> tuple[int | None, frozenset[int]]:
        """Hashes, to keep the cache small: of all stable fields, and of each volatile one."""
        fields = matching.body_fields(redact_request(self._archive.request(capture)))
        if fields is None:
            return None, frozenset()
        stable = matching.stable_fields(fields)
        return hash(stable), frozenset(map(hash, set(fields).difference(stable)))


class VisitChooser(Chooser):
    """Shows the site as it was when `visit` was captured, and reads nothing else to get ready."""

    def __init__(self, archive: Archive, visit: Capture) -> None:
        super().__init__(archive, visit.captured_at)
        self._visit = visit

    def candidates(self, request: Request) -> Iterator[Capture]:
        # What was asked for by its date is shown even if it is an error or a stand-in.
        is_for_reader = request.method == "GET" and request.headers.get("sec-fetch-dest") != "empty"
        if is_for_reader and request.url == self._visit.url:
            yield from self._ranked([self._visit])
        yield from super().candidates(request)
        if is_for_reader:
            yield from self._pages_without_query(request.url)

    def _pages_without_query(self, url: str) -> list[Capture]:
        """As in a copy: a query that no run met is for the page's script, a site search's say."""
        plain, names = url.partition("?")[0], _parameters(url)
        if not names or any(map(_PAGING.fullmatch, names)) or any(self._archive.verdicts(url)):
            return []
        others = urls_starting(self._archive, f"{plain}?", _QUERIES_COMPARED)
        if any(names & _parameters(other) for other in others):
            return []
        return [each for each in self._fetches(plain) if each.status == 200 and is_page(each.mime)]

    def _urls_like(self, url: str) -> list[str]:
        key, place = matching.url_key(untagged(url)), url.partition(":")[2].partition("?")[0]
        near = (
            other
            for start in (f"http:{place}", f"https:{place}")
            for other in (start, *urls_starting(self._archive, f"{start}?", _QUERIES_COMPARED))
        )
        return [other for other in near if matching.url_key(untagged(other)) == key]

    def _rank(self, capture: Capture) -> tuple[object, ...]:
        """The visit's own run, then what was known before it, and only then what came later."""
        distance = dates.moment_of(capture.captured_at) - self._start
        is_other_run = capture.run_id != self._visit.run_id
        is_later = is_other_run and capture.captured_at > self._visit.captured_at
        is_spoilt = capture.truncated is not None or capture.status >= 500 or capture.status == 429
        return is_spoilt, is_other_run, is_later, abs(distance), -capture.id


def _parameters(url: str) -> set[str]:
    return {field.partition("=")[0] for field in url.partition("?")[2].split("&") if field}


def _target(capture: Capture | None) -> str | None:
    if capture and capture.status in REDIRECT_STATUSES and capture.location:
        return capture.location.partition("#")[0]
    return None
