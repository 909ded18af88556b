"""Totals, and the bars of the charts by host, type and rule."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from warcsieve.archive.queries.overview import Row, Share
from warcsieve.dashboard.wording import without_flags
from warcsieve.policy import Verdict

_BARS = 5

# A bar's label, and the filter that lists its URLs.
type _Subject = tuple[str, tuple[tuple[str, str], ...]]


@dataclass(slots=True)
class _Amount:
    kept_urls: int = 0
    kept_bytes: int = 0
    refused_urls: int = 0
    refused_bytes: int = 0

    def add(self, share: Share) -> None:
        if share.verdict == "accept":
            self.kept_urls += share.urls
            self.kept_bytes += share.bytes
        elif share.verdict == "refuse":
            self.refused_urls += share.urls
            self.refused_bytes += share.bytes

    def by_bytes(self) -> tuple[int, int]:
        return self.kept_bytes + self.refused_bytes, self.kept_urls + self.refused_urls

    def by_urls(self) -> tuple[int, int]:
        return self.by_bytes()[::-1]


def cause_of(row: Row | Share) -> str | None:
    if row.verdict == "fail":
        return None
    return without_flags(Verdict(row.verdict == "accept", row.stage, row.rule).cause)


def summary(shares: Sequence[Share]) -> dict[str, Any]:
    total = _Amount()
    for share in shares:
        total.add(share)
    judged = [share for share in shares if share.verdict != "fail"]
    return {
        "total": asdict(total)
        | {
            "failed": sum(share.urls for share in shares if share.verdict == "fail"),
            "errors": sum(share.errors for share in shares),
        },
        "host": _chart(judged, lambda share: (share.host, (("host", share.host),))),
        "type": _chart(judged, _type_of),
        "rule": _chart(judged, _rule_of),
    }


def _type_of(share: Share) -> _Subject:
    return share.mime or "type unknown", (("mime", share.mime or ""),)


def _rule_of(share: Share) -> _Subject:
    rule = (("rule", share.rule or ""),)
    if share.verdict == "accept":
        return str(cause_of(share)), (*rule, ("outcome", "kept"))
    return str(cause_of(share)), rule if share.rule else (*rule, ("stage", share.stage or ""))


def _chart(shares: Sequence[Share], subject_of: Callable[[Share], _Subject]) -> dict[str, Any]:
    """The largest bars by each measure, and how many there are in all."""
    amounts: dict[_Subject, _Amount] = {}
    for share in shares:
        amounts.setdefault(subject_of(share), _Amount()).add(share)

    def largest(measure: Callable[[_Amount], tuple[int, int]]) -> list[dict[str, Any]]:
        ranked = sorted(amounts.items(), key=lambda item: measure(item[1]), reverse=True)
        return [
            {"label": label, "filter": dict(wanted), **asdict(amount)}
            for (label, wanted), amount in ranked[:_BARS]
        ]

    return {
        "count": len(amounts),
        "bytes": largest(_Amount.by_bytes),
        "urls": largest(_Amount.by_urls),
    }
