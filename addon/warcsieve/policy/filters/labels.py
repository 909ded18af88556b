"""The filters that read labels: `url_labels` and `host_labels`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import ClassVar

from msgspec import field

from warcsieve import urls
from warcsieve.policy.filters.base import Filter, FilterKind
from warcsieve.policy.rules import Source
from warcsieve.policy.state import PolicyState
from warcsieve.policy.verdict import Candidate, Verdict
from warcsieve.values import Labels, Model


class LabelFilterParams(Model, frozen=True):
    allow: Labels = field(default_factory=dict)
    deny: Labels = field(default_factory=dict)


class _LabelFilter(Filter):
    """The subject must carry all of `allow` and none of `deny`."""

    Params = LabelFilterParams
    governs_browsing = True
    subject: ClassVar[str]

    def __init__(
        self,
        source: Source,
        allow: Mapping[str, str],
        deny: Mapping[str, str],
    ) -> None:
        super().__init__(source)
        self._allow = allow
        self._deny = deny
        self._passed = self.verdict(True, None, f"the {self.subject}'s labels are as required")

    def judge(self, candidate: Candidate, state: PolicyState) -> Verdict:
        carried = self._labels(candidate.url, state)
        for key, value in self._deny.items():
            if carried.get(key) == value:
                reason = f"the {self.subject} carries that label"
                return self.verdict(False, f"deny {key}={value}", reason)
        for key, value in self._allow.items():
            if carried.get(key) != value:
                reason = f"the {self.subject} lacks that label"
                return self.verdict(False, f"allow {key}={value}", reason)
        return self._passed

    def mistakes(self) -> Iterator[str]:
        for key, value in sorted(self._allow.items() & self._deny.items()):
            yield f"it refuses everything, as {key}={value} is under both allow and deny"

    def _labels(self, url: str, state: PolicyState) -> Mapping[str, str]:
        raise NotImplementedError


class UrlLabels(_LabelFilter):
    kind = FilterKind.URL_LABELS
    subject = "URL"

    def _labels(self, url: str, state: PolicyState) -> Mapping[str, str]:
        return state.url_labels(url)


class HostLabels(_LabelFilter):
    kind = FilterKind.HOST_LABELS
    subject = "host"

    def _labels(self, url: str, state: PolicyState) -> Mapping[str, str]:
        """A label on `host` holds for all its ports, and one on `host:port` goes before it."""
        name, with_port = urls.hostname(url), urls.authority(url)
        labels = state.host_labels(name)
        return labels if with_port == name else {**labels, **state.host_labels(with_port)}
