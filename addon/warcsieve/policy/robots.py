"""robots.txt, as RFC 9309 defines it, with the common Crawl-delay and Sitemap lines."""

from __future__ import annotations

import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import quote_from_bytes

from warcsieve import limits, urls

_FIELD = re.compile(rb"([A-Za-z-]+)[ \t]*:(.*)", re.S)
_PRODUCT_TOKEN = re.compile(r"[a-z0-9_-]+")
_ESCAPE = re.compile(r"%([0-9A-Fa-f]{2})")
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_NEVER_ESCAPED = "%/?:@!&()+,;=[]"
_BYTE_ORDER_MARK = re.compile(rb"\A\xef(?:\xbb\xbf?)?")
_SECONDS = re.compile(rb"\d{1,9}(?:\.\d*)?|\.\d+")
_HEAD = 3


def product_token(user_agent: str) -> str:
    """The name by which robots.txt knows a crawler: `mybot` in `MyBot/1.0 (...)`."""
    lowered = user_agent.lower()
    found = _PRODUCT_TOKEN.search(lowered.partition("(compatible;")[2] or lowered)
    return found[0] if found else "*"


@dataclass(frozen=True, slots=True)
class PathRule:
    """An Allow or Disallow line. `pieces` are the literals between its `*`s."""

    allows: bool
    text: str
    line: int
    pieces: tuple[str, ...]
    anchored: bool

    @classmethod
    def parse(cls, allows: bool, pattern: bytes, line: int) -> PathRule:
        text = f"{'Allow' if allows else 'Disallow'}: {pattern.decode(errors='replace')}"
        pieces = tuple(map(_canonical, pattern.removesuffix(b"$").split(b"*")))
        return cls(allows, text, line, pieces, pattern.endswith(b"$"))

    @property
    def precedence(self) -> tuple[int, bool]:
        return len("*".join(self.pieces)) + self.anchored, self.allows

    def matches(self, target: str) -> bool:
        """Taking each piece at its first place is always right, so nothing is tried twice."""
        if not target.startswith(self.pieces[0]):
            return False
        position = len(self.pieces[0])
        if len(self.pieces) == 1:
            return not self.anchored or position == len(target)
        for piece in self.pieces[1:-1]:
            if (position := target.find(piece, position)) < 0:
                return False
            position += len(piece)
        if self.anchored:
            return target.endswith(self.pieces[-1], position)
        return target.find(self.pieces[-1], position) >= 0


class _RuleIndex:
    """Files each rule under its rarest piece, and tries only those whose piece a target holds."""

    def __init__(self, rules: Iterable[PathRule]) -> None:
        self.rules = sorted(rules, key=lambda rule: rule.precedence, reverse=True)
        sharers = Counter(piece for rule in self.rules for piece in set(rule.pieces))
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for place, rule in enumerate(self.rules):
            key = min(rule.pieces, key=lambda piece: (not piece, sharers[piece], -len(piece)))
            self._places[key].append(place)
        self._short_keys = [key for key in self._places if len(key) < _HEAD]
        # By their first characters, the lengths of the other keys.
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)
        for key in self._places.keys() - self._short_keys:
            self._lengths[key[:_HEAD]].add(len(key))

    def first_match(self, target: str) -> PathRule | None:
        pieces = {key for key in self._short_keys if key in target}
        for start in range(len(target)):
            if lengths := self._lengths.get(target[start : start + _HEAD]):
                pieces.update([target[start : start + length] for length in lengths])
        best = len(self.rules)
        for key in self._places.keys() & pieces:
            for place in self._places[key]:
                if place > best:
                    break
                if self.rules[place].matches(target):
                    best = place
        return self.rules[best] if best < len(self.rules) else None


@dataclass(slots=True)
class _Group:
    agents: set[str] = field(default_factory=set)
    rules: list[PathRule] = field(default_factory=list)
    # Each agent's first Crawl-delay. That line ends no group, but is not for agents named later.
    delays: dict[str, float] = field(default_factory=dict)
    awaiting_delay: list[str] = field(default_factory=list)
    closed: bool = False


class Robots:
    """One origin's robots.txt. If it is `unreachable`, everything is forbidden."""

    def __init__(self, *, unreachable: bool = False) -> None:
        self.unreachable = unreachable
        self.sitemaps: list[str] = []
        self._groups: list[_Group] = []
        self._by_agent: dict[str, tuple[_RuleIndex, float | None]] = {}

    @classmethod
    def from_reply(cls, status: int | None, body: bytes) -> Robots:
        """`status` is the last one after redirects, or None if the request failed."""
        if status is None or status >= 500:
            return cls(unreachable=True)
        return cls.parse(body) if 200 <= status < 300 else cls()

    @classmethod
    def parse(cls, body: bytes) -> Robots:
        robots = cls()
        lines = _BYTE_ORDER_MARK.sub(b"", body[: limits.ROBOTS_BYTES]).splitlines()
        if len(body) > limits.ROBOTS_BYTES:
            lines.pop()  # Half a rule would cover more than the whole one does.
        for number, line in enumerate(lines, 1):
            if found := _FIELD.match(line.partition(b"#")[0].strip()):
                robots._read(found[1].lower(), found[2].strip(), number)
        return robots

    def allows(self, agent: str, url: str) -> bool:
        if self.unreachable:
            return False
        rule = self.deciding_rule(agent, url)
        return rule is None or rule.allows

    def deciding_rule(self, agent: str, url: str) -> PathRule | None:
        index = self._for_agent(agent)[0]
        if not index.rules or urls.path(url) == "/robots.txt":
            return None
        return index.first_match(_canonical(url.removeprefix(urls.origin(url)).encode()))

    def crawl_delay(self, agent: str) -> float | None:
        return self._for_agent(agent)[1]

    def _for_agent(self, agent: str) -> tuple[_RuleIndex, float | None]:
        if agent not in self._by_agent:
            token = product_token(agent)
            if not any(token in group.agents for group in self._groups):
                token = "*"
            groups = [group for group in self._groups if token in group.agents]
            index = _RuleIndex(rule for group in groups for rule in group.rules)
            delays = [group.delays[token] for group in groups if token in group.delays]
            self._by_agent[agent] = index, max(delays, default=None)
        return self._by_agent[agent]

    def _read(self, name: bytes, value: bytes, line: int) -> None:
        if name == b"sitemap" and value:
            self.sitemaps.append(value.decode(errors="replace"))
        elif name == b"user-agent":
            self._add_agent(value.decode("latin-1").lower())
        elif self._groups and name in (b"allow", b"disallow"):
            self._groups[-1].closed = True
            if value:
                self._groups[-1].rules.append(PathRule.parse(name == b"allow", value, line))
        elif self._groups and name == b"crawl-delay" and _SECONDS.fullmatch(value):
            group = self._groups[-1]
            group.delays.update(dict.fromkeys(group.awaiting_delay, float(value)))
            group.awaiting_delay.clear()

    def _add_agent(self, value: str) -> None:
        if not self._groups or self._groups[-1].closed:
            self._groups.append(_Group())
        token = _PRODUCT_TOKEN.match(value)
        agent = token[0] if token else "".join(value.split()[:1])
        self._groups[-1].agents.add(agent)
        self._groups[-1].awaiting_delay.append(agent)


def _canonical(path: bytes) -> str:
    """One spelling for comparison. A literal `*` or `$` is escaped, as a rule must write it."""
    escaped = quote_from_bytes(path, _NEVER_ESCAPED)
    return _ESCAPE.sub(_canonical_escape, escaped) if "%" in escaped else escaped


def _canonical_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[1], 16))
    return character if character in _UNRESERVED else escape[0].upper()
