"""The filters that hold lists of patterns: `regex_patterns` and `url_patterns`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

from warcsieve.policy import params
from warcsieve.policy.filters.base import Filter
from warcsieve.policy.params import Param
from warcsieve.policy.regexes import Matcher, whole_matcher
from warcsieve.policy.rules import Source
from warcsieve.policy.state import PolicyState
from warcsieve.policy.verdict import Candidate, Verdict

_NEEDS_BACKTRACKING = re.compile(r"\(\?<?[=!]|\\[1-9]|\(\?P=")
_COMPONENTS = dict.fromkeys(
    ("protocol", "username", "password", "hostname", "port", "pathname", "search", "hash"),
    params.TEXT,
) | {"base_url": params.TEXT}


class Entry(Protocol):
    @property
    def text(self) -> str: ...

    def matches(self, url: str) -> bool: ...

    def mistake(self) -> str | None: ...


@dataclass(frozen=True, slots=True)
class Regex:
    text: str
    matcher: Matcher = field(compare=False, repr=False)

    @classmethod
    def read(cls, value: object) -> Regex:
        text = params.read_text(value)
        try:
            return cls(text, whole_matcher([text]))
        except ValueError as error:
            hint = ""
            if _NEEDS_BACKTRACKING.search(text):
                hint = "; look-around and back-references are not supported: use deny to exclude"
            elif text.startswith("*"):
                hint = "; in a regex, any text is .*"
            raise ValueError(f"bad regex {params.shown(text)}: {error}{hint}") from None

    def matches(self, url: str) -> bool:
        return bool(self.matcher(url.encode()))

    def mistake(self) -> str | None:
        if re.match(r"\^?(?:/|\\\.|(?![hH])\w\w)", self.text) and "|" not in self.text:
            body = self.text.removeprefix("^")
            fix = f".*{body}" if body.endswith(("$", ".*")) else f".*{body}.*"
            return f"'{self.text}' never matches, as a regex must match the whole URL; try '{fix}'"
        return None


@dataclass(frozen=True, slots=True)
class UrlPattern:
    text: str
    components: Mapping[str, str] = field(compare=False)
    compiled: Any = field(compare=False, repr=False)

    @classmethod
    def read(cls, value: object) -> UrlPattern:
        from urlpattern import URLPattern

        init: Any
        if isinstance(value, str):
            text, components, init = value, {}, value
        else:
            components = params.read_mapping(value, _COMPONENTS, "key")
            text = "{" + ", ".join(f"{key}: {part}" for key, part in components.items()) + "}"
            init = {key.replace("base_url", "baseURL"): part for key, part in components.items()}
        try:
            return cls(text, components, URLPattern(init))
        except (ValueError, TypeError) as error:
            detail = " ".join(str(error).split())
            raise ValueError(f"bad URL pattern {text}: {detail}") from None

    def matches(self, url: str) -> bool:
        return bool(self.compiled.test(url))

    def mistake(self) -> str | None:
        if list(self.components) == ["base_url"]:
            return f"{self.text} matches that one path; add pathname: '*' for those below it"
        if self.compiled.port in ("80", "443"):
            protocol = "http" if self.compiled.port == "80" else "https"
            return f"{self.text} misses URLs on their default port; add protocol: {protocol}"
        if re.match(r"\w", self.compiled.pathname):
            return f"{self.text} never matches, as a pathname starts with /"
        return None


def _list_params(entry: Param) -> dict[str, Param]:
    entries = params.list_of(entry)
    return {"allow": entries, "deny": entries, "default_allow": params.FLAG}


class _PatternLists(Filter):
    """Deny wins, then allow, then the default."""

    governs_browsing = True

    def __init__(
        self,
        source: Source,
        allow: Sequence[Entry] = (),
        deny: Sequence[Entry] = (),
        default_allow: bool = False,
    ) -> None:
        super().__init__(source)
        self._entries = [
            (entry, self.verdict(accepted, entry.text, f"it matches this entry of {name}"))
            for name, accepted, entries in (("deny", False, deny), ("allow", True, allow))
            for entry in entries
        ]
        rule = f"default_allow: {params.read_text(default_allow)}"
        self._default = self.verdict(default_allow, rule, "it matches no entry of allow or deny")
        self._refuses_everything = not allow and not default_allow

    def judge(self, candidate: Candidate, state: PolicyState) -> Verdict:
        url = self._subject(candidate)
        for entry, verdict in self._entries:
            if entry.matches(url):
                return verdict
        return self._default

    def mistakes(self) -> Iterator[str]:
        if self._refuses_everything:
            yield "it refuses everything, having nothing under allow; add default_allow: true"
        yield from filter(None, (entry.mistake() for entry, _ in self._entries))

    def _subject(self, candidate: Candidate) -> str:
        return candidate.url


class RegexPatterns(_PatternLists):
    kind = "regex_patterns"
    params: ClassVar = _list_params(Param(Regex.read, {"type": "string"}))


class UrlPatterns(_PatternLists):
    kind = "url_patterns"
    params: ClassVar = _list_params(
        Param(UrlPattern.read, {"anyOf": [params.mapping_schema(_COMPONENTS), {"type": "string"}]})
    )

    def _subject(self, candidate: Candidate) -> str:
        # Only the written URL still has a user name and a fragment.
        return candidate.written or candidate.url
