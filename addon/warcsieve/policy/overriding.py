"""Finds the rules that a later rule with the other sign always overrides.

A pattern is turned into sample texts, with a gap in place of each wildcard. Only `*` can match a
gap, so a pattern that matches every sample matches all that the first one does. This misses some
cases that involve character classes, and reports none wrongly.
"""

from collections.abc import Iterator, Sequence

from warcsieve.policy.matching import PatternIndex, url_regex
from warcsieve.policy.patterns import Pattern, SizeRange
from warcsieve.policy.regexes import whole_matcher
from warcsieve.policy.rules import Rule

_GAP = "\0;\0"


def sample_of(pattern: Pattern, filler: str) -> str:
    """The pattern's URL part, with `filler` for each wildcard."""
    text = "".join(part if isinstance(part, str) else filler for part in pattern.parts)
    return f"{text}/{filler}" if pattern.names_host and not pattern.sizes else text


def overridden_rules(rules: Sequence[Rule]) -> Iterator[tuple[Rule, Rule]]:
    for is_mime in (False, True):
        peers = [rule for rule in rules if rule.is_mime == is_mime]
        if len({rule.accepts for rule in peers}) < 2:
            continue
        index = PatternIndex([rule.pattern for rule in peers], urls=not is_mime)
        last_of_pattern = {rule.pattern: position for position, rule in enumerate(peers)}
        for position, rule in enumerate(peers):
            samples = _samples(rule)
            for rival in (last_of_pattern[rule.pattern], *index.matching((samples[0],))):
                if rival > position and _overrides(peers[rival], rule, samples):
                    yield rule, peers[rival]
                    break


def _samples(rule: Rule) -> list[bytes]:
    pattern = rule.pattern
    texts = [sample_of(pattern, _GAP), sample_of(pattern, "")]
    if rule.is_mime:
        # Every media type has a slash, which `*` may hide.
        texts = [texts[0] if "/" in texts[0] else texts[0].replace(_GAP, f"{_GAP}/{_GAP}", 1)]
    elif not pattern.exact_end:
        texts.append(texts[0] + (_GAP if pattern.sizes else f"?{_GAP}"))
    if not rule.is_mime and pattern.names_file:
        texts += [f"{_GAP}/{text}" for text in texts]
    return [text.encode() for text in texts] + [text.encode().swapcase() for text in texts]


def _overrides(later: Rule, rule: Rule, samples: list[bytes]) -> bool:
    if later.accepts == rule.accepts or (rule.judges_urls and not later.judges_urls):
        return False
    if later.pattern.sizes and not _within(rule.pattern.sizes, later.pattern.sizes):
        return False
    if later.pattern == rule.pattern:
        return True
    matches = whole_matcher([later.pattern.regex if later.is_mime else url_regex(later.pattern)])
    return all(map(matches, samples))


def _within(inner: SizeRange | None, outer: SizeRange) -> bool:
    if inner is None or inner.first < outer.first:
        return False
    return outer.stop is None or (inner.stop is not None and inner.stop <= outer.stop)
