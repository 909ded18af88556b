"""Warnings about rules and filters that are valid but surely unintended, with the likely fix."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from warcsieve import media
from warcsieve.policy.filters import build_filter
from warcsieve.policy.filters.base import FilterKind
from warcsieve.policy.gates import Gates
from warcsieve.policy.overriding import overridden_rules, sample_of
from warcsieve.policy.patterns import ANYTHING
from warcsieve.policy.rules import MIME_PREFIX, Rule
from warcsieve.policy.scope import Scope, directory_of
from warcsieve.policy.spelling import misspelling
from warcsieve.policy.verdict import Candidate
from warcsieve.text import printable

if TYPE_CHECKING:
    from warcsieve.policy.job import Job

Finding = tuple[Rule, str]

_PAGE_EXTENSION = r"\.(?:[sx]?html?|php\d?|aspx?|jsp|cgi|cfm)"
# Any host, then nothing more, a path, a query or the extension of a page.
_ANY_HOST = re.compile(
    rf"(?:https?://|\*://)?\*+(?:$|[/?](?!/)|\.\*$|{_PAGE_EXTENSION}(?:$|[*?]))", re.I
)
_OTHER_EXTENSION = re.compile(rf"(?!{_PAGE_EXTENSION})\.\w+\*?$", re.I)
_STRANGER = "unrelated.invalid"


def warnings(job: Job) -> list[str]:
    """One line for each likely mistake, starting with its file and line."""
    lines = [f"{rule.source}: '{rule.text}' {problem}" for rule, problem in _rule_findings(job)]
    for spec in job.filters:
        problems = list(build_filter(spec).mistakes())
        limit = spec.params.max_depth if spec.kind is FilterKind.MAX_DEPTH else None
        if limit is not None and job.scope.depth is not None and job.scope.depth > limit:
            problems.append(f"it stops the crawl at {limit}, although depth is {job.scope.depth}")
        lines += [f"{spec.source}: {spec.kind} filter: {problem}" for problem in problems]
    return [printable(line) for line in lines]


def _rule_findings(job: Job) -> list[Finding]:
    """At most one for each rule. Presets are tested, and an exception to one is no mistake."""
    if all(rule.source.is_preset for rule in job.rules):
        return []
    gates = Gates(job.rules, Scope(job.seeds))
    problems = {rule: problem for rule in job.rules if (problem := misspelling(rule))}
    for rule, problem in (
        *_overridden(job.rules),
        *_cancelled_presets(job.rules),
        *_opening_the_web(job, gates),
        *_idle_exceptions(job.rules),
        *_types_out_of_reach(job, gates),
        *_wasting_requests(job.rules),
    ):
        problems.setdefault(rule, problem)
    return [
        (rule, problems.pop(rule))
        for rule in job.rules
        if rule in problems and not rule.source.is_preset
    ]


def _overridden(rules: Sequence[Rule]) -> Iterator[Finding]:
    for rule, later in overridden_rules(rules):
        winner = f"the later '{later.text}' ({later.source})"
        yield rule, f"never decides, as {winner} always overrides it; swap them, or drop one"


def _cancelled_presets(rules: Sequence[Rule]) -> Iterator[Finding]:
    """A rule for a whole site outranks all the earlier rules with the other sign."""
    for position, rule in enumerate(rules):
        if not rule.judges_urls or (rule.pattern.literals and not _covers_a_site(rule)):
            continue
        presets = dict.fromkeys(
            earlier.source.name
            for earlier in rules[:position]
            if earlier.source.is_preset and earlier.judges_urls and earlier.accepts != rule.accepts
        )
        if presets:
            fix = "narrow it, or copy the preset's rules after it"
            yield rule, f"cancels {' and '.join(presets)} wherever it matches; {fix}"


def _opening_the_web(job: Job, gates: Gates) -> Iterator[Finding]:
    site = directory_of(job.seeds[0]).partition("/")[0] if job.seeds else "www.example.com"
    after_a_refusal = False
    for rule in job.rules:
        after_a_refusal = after_a_refusal or not rule.accepts
        # Without seeds, `-* +*.html` picks pages out of what a person visits.
        if not rule.accepts or not rule.judges_urls or (after_a_refusal and not job.seeds):
            continue
        outline = sample_of(rule.pattern, "*")
        if not _ANY_HOST.match(outline) or _OTHER_EXTENSION.search(outline):
            continue
        rest = re.sub(r"^(?:https?://|\*://)?\*+", "", outline).replace("*", "a")
        witnesses = (f"{scheme}://{_STRANGER}/a{rest}" for scheme in ("http", "https"))
        if any(gates.judge_url(Candidate(url)).accepted for url in witnesses):
            pattern = re.sub(r"^(?:https?://|\*://)", "", rule.text[1:])
            fix = f"+{site}{'' if pattern.startswith('*/') else '/'}{pattern}"
            yield rule, f"opens the crawl to the whole web; name the site, as in '{fix}'"


def _idle_exceptions(rules: Sequence[Rule]) -> Iterator[Finding]:
    """`+mime:` and a bare `+` size rule admit nothing: they only cancel an earlier refusal."""
    refuses_types = refuses_sizes = False
    for rule in rules:
        if not rule.accepts:
            refuses_types = refuses_types or rule.is_mime
            refuses_sizes = refuses_sizes or rule.pattern.sizes is not None
        elif rule.is_mime and not refuses_types:
            fix = "put -mime:*/* before it to keep only some types, or admit files by URL"
            yield rule, f"has no effect, as +mime: only cancels an earlier -mime: rule; {fix}"
        elif not rule.is_mime and not rule.judges_urls and not refuses_sizes:
            opposite = re.findall(r"[<>][\d.]+", rule.text.translate(str.maketrans("<>", "><")))
            fix = " ".join(f"-*[{test}]" for test in opposite)
            yield rule, f"never gets anything requested; to refuse the other sizes, write '{fix}'"


def _types_out_of_reach(job: Job, gates: Gates) -> Iterator[Finding]:
    wanted = [rule for rule in job.rules if rule.is_mime and rule.accepts]
    if not wanted:
        return
    places = [directory_of(seed) + "*" for seed in job.seeds[:100]] or [f"{_STRANGER}/*"]
    places += [
        sample_of(rule.pattern, "*") for rule in job.rules if rule.accepts and rule.judges_urls
    ]
    for rule in wanted:
        mime = rule.text[1:].removeprefix(MIME_PREFIX).lower()
        extensions = [f".{name.lstrip('.')}" for name in media.extensions_for(mime)]
        if not extensions or media.is_page(mime):
            continue
        witnesses = (url for place in places for url in _files_at(place, extensions))
        if not any(gates.judge_url(Candidate(url)).accepted for url in witnesses):
            fix = f"add a URL rule such as '+*{extensions[0]}'"
            yield rule, f"admits nothing, as the URL rules refuse such files first; {fix}"


def _files_at(outline: str, extensions: Sequence[str]) -> Iterator[str]:
    """URLs of that outline with one of the extensions."""
    location = re.sub(r"^(?:https?|\*)://", "", outline.lower())
    if "/" not in location:
        location = f"{_STRANGER}/{location}" if location.startswith("*") else f"{location}/*"
    for extension in extensions:
        ending = location[:-1] + "a" + extension if location.endswith("*") else location
        if ending.endswith(extension):
            yield from (f"{scheme}://{ending.replace('*', 'a')}" for scheme in ("http", "https"))


def _wasting_requests(rules: Sequence[Rule]) -> Iterator[Finding]:
    sites = [rule for rule in rules if rule.accepts and _covers_a_site(rule)]
    if not sites:
        return
    site = sample_of(sites[0].pattern, "*").rstrip("*")
    for rule in rules:
        if rule.is_mime:
            wasteful = not rule.accepts and rule.text[1:] in ("mime:*/*", "mime:*")
        else:
            for_every_url = not rule.pattern.literals or _covers_a_site(rule)
            wasteful = rule.pattern.sizes is not None and for_every_url
        if wasteful:
            problem = f"can only abort downloads, after every URL under {site} is requested"
            fix = f"URL rules such as '-*.zip' or '-* +{site}*.html' refuse without a request"
            yield rule, f"{problem}; {fix}"


def _covers_a_site(rule: Rule) -> bool:
    pattern = rule.pattern
    if rule.is_mime or not pattern.literals or pattern.exact_end:
        return False
    if pattern.names_host:
        return True
    open_ended = pattern.sizes is not None or pattern.parts[-1] == ANYTHING
    return open_ended and bool(re.fullmatch(r"(?:\w+://)?[^/]*\w/", pattern.literals[-1]))
