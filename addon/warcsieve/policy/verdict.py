"""The question that a policy is asked, and its answer."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

import msgspec

from warcsieve.policy.rules import Rule


class Stage(StrEnum):
    """What can refuse a URL. So can a filter, whose stage is its kind."""

    URL = "url"
    SIZE = "size"
    MIME = "mime"
    TRAP = "trap"
    LOGOUT = "logout"
    ACTION = "action"
    ADDRESS = "address"
    LIMIT = "limit"
    ARCHIVE = "archive"
    REMOVED = "removed"
    RESTED = "rested"
    IDLE_PARAMETER = "idle parameter"
    # The filters whose refusals a crawl and the proxy treat in a way of their own.
    ROBOTS_TXT = "robots_txt"
    RECRAWL = "recrawl"


GATES = (Stage.URL, Stage.SIZE, Stage.MIME)


class Candidate(msgspec.Struct, frozen=True, gc=False):
    """A URL and how it was reached. `written` is the URL as typed, if that is not its identity."""

    url: str
    depth: int = 0
    embedded: bool = False
    seed: bool = False
    via: str | None = None
    written: str | None = None
    action: str | None = None  # The sign, other than in the URL, that asking for it acts.
    redirected: bool = False  # `via` is no page that links to it, but a redirect.


@dataclass(frozen=True, slots=True)
class Verdict:
    """`stage` is the gate, filter kind or guard that refused. `source` is where `rule` stands."""

    accepted: bool
    stage: str | None = None
    rule: str | None = None
    source: str | None = None
    reason: str = ""
    overrode: tuple[Rule, ...] = ()

    @property
    def cause(self) -> str:
        """A short name for what decided, by which summaries group URLs."""
        if self.accepted:
            return self.rule or "in scope"
        if self.stage is None or self.stage in GATES:
            return self.rule or "out of scope"
        is_named = self.rule and self.stage != Stage.RESTED  # Shapes have a list of their own.
        return f"{self.stage} ({self.rule})" if is_named else self.stage

    def describe(self) -> str:
        outcome = "accepted" if self.accepted else "refused"
        if self.stage is None or self.stage in GATES:
            decider = f" by rule {self.rule}" if self.rule else ""
        elif self.stage == Stage.REMOVED:
            decider = ""
        else:
            decider = (
                f" as {self.rule} is rested" if self.stage == Stage.RESTED else f" by {self.cause}"
            )
        where = f" at {self.source}" if self.source else ""
        return f"{outcome}{decider}{where}: {self.reason}"


@dataclass(frozen=True, slots=True)
class Step:
    """One check on the way to a verdict. One that could not be made has only a `note`."""

    stage: str
    verdict: Verdict | None
    note: str = ""


@dataclass(frozen=True, slots=True)
class Explanation:
    """A verdict with every check, those after the first refusal included."""

    verdict: Verdict
    steps: tuple[Step, ...]
