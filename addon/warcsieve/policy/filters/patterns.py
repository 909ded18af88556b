"""The filters that hold lists of patterns: `regex_patterns` and `url_patterns`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Protocol

import msgspec

from warcsieve import values
from warcsieve.policy.filters.base import Filter, FilterKind
from warcsieve.policy.regexes import Matcher, whole_matcher
from warcsieve.policy.rules import Source
from warcsieve.policy.state import PolicyState
from warcsieve.policy.verdict import Candidate, Verdict
from warcsieve.values import Model, Scalar, written

_LOOK_AROUND = re.compile(r"\(\?<?[=!]")
_BACK_REFERENCE = re.compile(r"\\[1-9]|\(\?P=")
_LEADING_EXCLUSION = re.compile(r"\^?\(\?!((?:[^()]|\([^()]*\))+)\)(.+)")


class UrlParts(Model, frozen=True):
    protocol: Scalar | None = None
    username: Scalar | None = None
    password: Scalar | None = None
    hostname: Scalar | None = None
    port: Scalar | None = None
    pathname: Scalar | None = None
    search: Scalar | None = None
    hash: Scalar | None = None
    base_url: Scalar | None = None


class ListedPattern(Protocol):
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
        text = values.as_typed(value)
        try:
            return cls(text, whole_matcher([text]))
        except ValueError as error:
            problem = _regex_advice(text) or error
            raise ValueError(f"bad regex {values.shown(text)}: {problem}") from None

    def matches(self, url: str) -> bool:
        return bool(self.matcher(url.encode()))

    def mistake(self) -> str | None:
        if re.match(r"\^?(?:/|\\\.|(?![hH][tT])\w\w)", self.text) and "|" not in self.text:
            body = self.text.removeprefix("^")
            fix = f".*{body}" if body.endswith(("$", ".*")) else f".*{body}.*"
            return f"'{self.text}' never matches, as a regex must match the whole URL; try '{fix}'"
        return None


def _regex_advice(text: str) -> str | None:
    """What to write in place of the things that other regex dialects allow."""
    if _LOOK_AROUND.search(text):
        allow, deny = ".*/docs/.*", ".*/old/.*"
        if (found := _LEADING_EXCLUSION.fullmatch(text)) and len(_LOOK_AROUND.findall(text)) == 1:
            allow, deny = found[2], f"(?:{found[1]}).*"
        return (
            "look-around is not supported, so that no regex can stall; "
            f"put what it excludes under deny, as in {{allow: ['{allow}'], deny: ['{deny}']}}"
        )
    if _BACK_REFERENCE.search(text):
        return "back-references are not supported, so that no regex can stall; list the cases"
    if r"\Z" in text:
        return r"\Z is not supported; leave it out, as a regex always matches the whole URL"
    if text.startswith("*"):
        return f"in a regex, any text is .*, as in '{re.escape(text).replace(r'\*', '.*')}'"
    return None


@dataclass(frozen=True, slots=True)
class UrlPattern:
    text: str
    components: Mapping[str, str] = field(compare=False)
    compiled: Any = field(compare=False, repr=False)

    @classmethod
    def read(cls, value: Any) -> UrlPattern:
        from urlpattern import URLPattern

        init: Any
        if isinstance(value, str):
            text, components, init = value, {}, value
        else:
            parts = values.read(value, UrlParts)
            given = (key for key in value if value[key] is not None)
            components = {key: getattr(parts, key) for key in given}
            text = "{" + ", ".join(f"{key}: {part}" for key, part in components.items()) + "}"
            init = {key.replace("base_url", "baseURL"): part for key, part in components.items()}
        try:
            return cls(text, components, URLPattern(init))
        except (ValueError, TypeError) as error:
            detail = " ".join(str(error).split())
            advice = "a pattern in one string starts with its protocol, as in https://example.com/*"
            if components:
                advice = "each key holds one part, as in {hostname: example.com, port: 8080}"
            raise ValueError(f"bad URL pattern {text}: {detail}; {advice}") from None

    def matches(self, url: str) -> bool:
        return bool(self.compiled.test(url))

    def mistake(self) -> str | None:
        if list(self.components) == ["base_url"]:
            return f"{self.text} matches that one path; add pathname: '*' for those below it"
        if self.compiled.port in ("80", "443"):
            protocol = "http" if self.compiled.port == "80" else "https"
            return f"{self.text} misses URLs on their default port; add protocol: {protocol}"
        if "/" in self.components.get("hostname", ""):
            return f"{self.text} has a path in its hostname; give that as pathname"
        if re.match(r"\w", self.compiled.pathname):
            return f"{self.text} never matches, as a pathname starts with /"
        return None


_Regexes = tuple[Annotated[Any, written(Regex.read, type="string")], ...]
_URL_PARTS = msgspec.json.schema_components([UrlParts])[1]["UrlParts"]
_UrlPatterns = tuple[
    Annotated[Any, written(UrlPattern.read, anyOf=[_URL_PARTS, {"type": "string"}])], ...
]


class RegexPatternsParams(Model, frozen=True):
    allow: _Regexes = ()
    deny: _Regexes = ()
    default_allow: bool = False


class UrlPatternsParams(Model, frozen=True):
    allow: _UrlPatterns = ()
    deny: _UrlPatterns = ()
    default_allow: bool = False


class _PatternLists(Filter):
    """Deny wins, then allow, then the default."""

    governs_browsing = True

    def __init__(
        self,
        source: Source,
        allow: Sequence[ListedPattern],
        deny: Sequence[ListedPattern],
        default_allow: bool,
    ) -> None:
        super().__init__(source)
        self._entries = [
            (entry, self.verdict(accepted, entry.text, f"it matches this entry of {name}"))
            for name, accepted, entries in (("deny", False, deny), ("allow", True, allow))
            for entry in entries
        ]
        rule = f"default_allow: {values.as_typed(default_allow)}"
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
    kind = FilterKind.REGEX_PATTERNS
    Params = RegexPatternsParams


class UrlPatterns(_PatternLists):
    kind = FilterKind.URL_PATTERNS
    Params = UrlPatternsParams

    def _subject(self, candidate: Candidate) -> str:
        # Only the written URL still has a user name and a fragment.
        return candidate.written or candidate.url
