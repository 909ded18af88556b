"""The three gates of the scan rules: URL, size and MIME type. In each, the last match wins."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from msgspec import structs

from warcsieve import urls
from warcsieve.http.messages import REDIRECT_STATUSES, has_body
from warcsieve.media import is_page
from warcsieve.policy.matching import PatternIndex, forms_of
from warcsieve.policy.rules import Rule
from warcsieve.policy.scope import Scope
from warcsieve.policy.verdict import Candidate, Stage, Verdict

UNKNOWN_TYPE = "unknown/unknown"
URLS_KEPT = 16_384  # So many keep their verdicts, or their parts of one.

_SEED = Verdict(True, reason="it is a seed")
_NO_SEEDS = Verdict(True, reason="no rule matches, and without seeds everything is in scope")
_IN_SCOPE = Verdict(True, reason="no rule matches, and it is in a seed's directory or below")
_REQUISITE = Verdict(True, reason="no rule matches, and an accepted page embeds it")
OUT_OF_SCOPE = Verdict(
    False, Stage.URL, reason="no rule matches, and it is out of the seeds' scope"
)
_OUT_OF_SCOPE_AT_SIZE = Verdict(
    False, Stage.SIZE, reason="no rule matches at its size, and it is out of the seeds' scope"
)
_HANDED_OVER = Verdict(True, reason="no rule matches, and an accepted link redirects to this file")
_PAGE_OUT_OF_SCOPE = Verdict(
    False, Stage.MIME, reason="no rule matches, and it is a page out of the seeds' scope"
)
_PAGE_NAME = re.compile(r"\.[sx]?html?$", re.I)
_NO_MIME_RULE = Verdict(True, reason="no mime: rule matches")


def has_content(status: int) -> bool:
    """Whether the size and MIME gates judge a reply with this status."""
    return has_body("GET", status) and status not in REDIRECT_STATUSES


class Gates:
    def __init__(self, rules: Sequence[Rule], scope: Scope, requisites: bool = True) -> None:
        self.scope = scope
        self._requisites = requisites
        self._rules = [rule for rule in rules if not rule.is_mime]
        self._index = PatternIndex([rule.pattern for rule in self._rules])
        self.has_size_rules = any(rule.pattern.sizes for rule in self._rules)
        url_rules = [rule for rule in self._rules if rule.judges_urls]
        self._url_index = self._index
        if self.has_size_rules:
            self._url_index = PatternIndex([rule.pattern for rule in url_rules])
        self._url_verdicts = [
            _verdict(rule, Stage.URL, "it is the last rule that matches the URL")
            for rule in url_rules
        ]
        # A URL meets the rules when it is found, in its turn, and on its answer.
        self._last_match = lru_cache(URLS_KEPT)(self._find_last_match)
        self._size_verdict_at = lru_cache(1024)(lambda position: _size_verdict(url_rules[position]))
        self._whole = {rule.text: place for place, rule in enumerate(url_rules) if rule.is_whole}
        self._url_rules = url_rules
        self.has_whole_rules = bool(self._whole)
        # By URL, the +whole: rule of the page that needs it.
        self.brought: dict[str, str] = {}
        self._mime_rules = [rule for rule in rules if rule.is_mime]
        self._mime_index = PatternIndex([rule.pattern for rule in self._mime_rules], urls=False)
        self.judge_mime = lru_cache(maxsize=1024)(self._judge_mime)

    def is_seed(self, candidate: Candidate) -> bool:
        return candidate.seed or candidate.url in self.scope.seeds

    def judge_url(self, candidate: Candidate) -> Verdict:
        if self.is_seed(candidate):
            return _SEED
        if self._whole and (bringer := self._bringer(candidate)):
            reason = "a page that it accepts embeds this, or redirects to it"
            return _verdict(bringer, Stage.URL, reason)
        if self._url_verdicts:
            if (position := self._last_match(candidate.url, candidate.written)) >= 0:
                return self._url_verdicts[position]
            if at_home := not candidate.embedded and self.scope.at_home(candidate.url):
                # A link to the www twin is fetched from the seeds' host, if the rules allow that.
                verdict = self.judge_url(structs.replace(candidate, url=at_home, written=None))
                if not verdict.accepted:
                    return verdict
        return self._judge_scope(candidate)

    def whole_rule(self, url: str) -> str | None:
        """The +whole: rule that accepts what this URL embeds or redirects to."""
        matches = self.rules_matching_url(Candidate(url)) if self._whole else ()
        own = next((rule.text for rule in matches if rule.is_whole), None)
        return own or (self.brought[url] if self.brought.get(url) in self._whole else None)

    def note_needs(self, needs: Iterable[tuple[str, str]]) -> None:
        """Each pair is a URL, and one that it embeds or redirects to. Their order is free."""
        needs_of: dict[str, list[str]] = {}
        for page, url in needs:
            needs_of.setdefault(page, []).append(url)
        pending = list(needs_of)
        while pending:
            if (page := pending.pop()) in needs_of and (rule := self.whole_rule(page)):
                self.brought |= dict.fromkeys(needs_of[page], rule)
                pending += needs_of.pop(page)

    def _bringer(self, candidate: Candidate) -> Rule | None:
        """The +whole: rule of a page that needs the URL, unless a later rule matches the URL."""
        if candidate.via and (candidate.embedded or candidate.redirected):
            self.note_needs([(candidate.via, candidate.url)])
        if (place := self._whole.get(self.brought.get(candidate.url, ""))) is None:
            return None
        last = self._last_match(candidate.url, candidate.written)
        return self._url_rules[place] if place > last else None

    def _find_last_match(self, url: str, written: str | None) -> int:
        """The position of the last URL rule that matches, or -1."""
        return next(self._url_index.matching(forms_of(url, written)), -1)

    def judge_size(self, candidate: Candidate, size: int) -> Verdict:
        if self.has_size_rules or self._whole or self.is_seed(candidate):
            for rule in self._size_gate_rules(candidate):
                if rule.pattern.sizes is None or size in rule.pattern.sizes:
                    return _size_verdict(rule)
        elif self._rules and (position := self._last_match(candidate.url, candidate.written)) >= 0:
            return self._size_verdict_at(position)
        verdict = _SEED if self.is_seed(candidate) else self._judge_scope(candidate)
        return verdict if verdict.accepted else _OUT_OF_SCOPE_AT_SIZE

    def judge_handed_over(self, candidate: Candidate, mime: str | None) -> Verdict | None:
        """A redirect may lead out of the scope to a file. This refuses a page that comes so."""
        is_wrong = candidate.redirected and is_page(mime or "")
        return (
            _PAGE_OUT_OF_SCOPE if is_wrong and self.judge_url(candidate) is _HANDED_OVER else None
        )

    def size_limit(self, candidate: Candidate) -> int | None:
        """The largest size that is accepted: None if there is no largest, and -1 if none is."""
        if not self.has_size_rules:
            return None
        edges = {0}
        for rule in self._size_gate_rules(candidate):
            if rule.pattern.sizes is None:
                break
            edges |= {rule.pattern.sizes.first, rule.pattern.sizes.stop or 0}
        # The verdict is the same for every size from one edge up to the next.
        limit = None
        for edge in sorted(edges, reverse=True):
            if self.judge_size(candidate, edge).accepted:
                break
            limit = edge - 1
        return limit

    def rules_matching_url(self, candidate: Candidate) -> Iterator[Rule]:
        """The URL and size rules whose URL part matches, last first."""
        for position in self._index.matching(forms_of(candidate.url, candidate.written)):
            yield self._rules[position]

    def rules_matching_mime(self, mime: str) -> Iterator[Rule]:
        for position in self._mime_index.matching((mime.encode(errors="replace"),)):
            yield self._mime_rules[position]

    def explain_url(self, candidate: Candidate) -> Verdict:
        matches = [rule for rule in self.rules_matching_url(candidate) if rule.judges_urls]
        return _overriding(self.judge_url(candidate), matches)

    def explain_size(self, candidate: Candidate, size: int) -> Verdict:
        matches = [
            rule
            for rule in self._size_gate_rules(candidate)
            if rule.pattern.sizes is None or size in rule.pattern.sizes
        ]
        return _overriding(self.judge_size(candidate, size), matches)

    def explain_mime(self, mime: str) -> Verdict:
        return _overriding(self.judge_mime(mime), list(self.rules_matching_mime(mime)))

    def _judge_mime(self, mime: str) -> Verdict:
        for rule in self.rules_matching_mime(mime):
            return _verdict(rule, Stage.MIME, f"it is the last rule that matches the type {mime}")
        return _NO_MIME_RULE

    def _judge_scope(self, candidate: Candidate) -> Verdict:
        if not self.scope.seeds:
            return _NO_SEEDS
        if candidate.url in self.scope:
            return _IN_SCOPE
        if candidate.embedded:
            return _REQUISITE if self._requisites else OUT_OF_SCOPE
        return (
            _HANDED_OVER
            if candidate.redirected and self._may_be_file(candidate.url)
            else OUT_OF_SCOPE
        )

    def _may_be_file(self, url: str) -> bool:
        """Storage hosts name files by bare keys. On the seeds' own site, such a name is a page."""
        name = urls.path(url).rpartition("/")[2]
        if not name or _PAGE_NAME.search(name):
            return False
        return "." in name or "?" in url or not self.scope.has_site_of(url)

    def _size_gate_rules(self, candidate: Candidate) -> Iterator[Rule]:
        rules = self.rules_matching_url(candidate)
        if self._whole and (bringer := self._bringer(candidate)):
            later = self._rules[self._rules.index(bringer) :]
            rules = iter([*(rule for rule in rules if rule in later), bringer])
        if self.is_seed(candidate):
            # Or else `-*`, which spares a seed before the request, would drop it after.
            return (rule for rule in rules if rule.accepts or rule.pattern.sizes)
        return rules


def _verdict(rule: Rule, stage: Stage, reason: str) -> Verdict:
    refusing_stage = None if rule.accepts else stage
    return Verdict(rule.accepts, refusing_stage, rule.text, str(rule.source), reason)


def _size_verdict(rule: Rule) -> Verdict:
    return _verdict(rule, Stage.SIZE, "it is the last rule that matches the URL and size")


def _overriding(verdict: Verdict, matches: list[Rule]) -> Verdict:
    losers = matches[1:] if verdict.rule else matches
    return replace(verdict, overrode=tuple(reversed(losers)))
