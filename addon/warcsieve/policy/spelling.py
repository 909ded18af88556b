"""Slips in a single rule that keep it from matching what its author meant."""

import re
from urllib.parse import quote

from warcsieve import media, urls
from warcsieve.policy.patterns import Wildcard
from warcsieve.policy.rules import MIME_PREFIX, WHOLE_PREFIX, Rule

_HOST = re.compile(r"(?:https?://)?([^/?]*)", re.I)
_DEFAULT_PORT = re.compile(r":(?:80|443)(?=/|$)")
_NEAR_KEYWORD = re.compile(r"\*\[(file|name|path|param)\w+\]", re.I)
# Both file extensions and top-level domains.
_AMBIGUOUS_ENDINGS = frozenset({"ai", "app", "com", "md", "org", "pl", "ps", "py", "rs", "sh"})


def misspelling(rule: Rule) -> str | None:
    """What is wrong and how to mend it, to follow the quoted rule."""
    sign = rule.text[0] + (WHOLE_PREFIX if rule.is_whole else "")
    body = rule.text.removeprefix(sign)
    if body.endswith((",", "'", '"')) or re.search(r",[+-](?:\*|mime:)", body):
        return "takes its comma or quote literally; only white space separates rules"
    if problem := _misread_wildcard(rule):
        return problem
    if rule.is_mime:
        return _misspelt_type(sign, body.removeprefix(MIME_PREFIX))
    if body.lower().startswith(MIME_PREFIX):
        return f"is read as a URL rule; write '{sign}mime:{body[len(MIME_PREFIX) :]}'"
    return _misshapen(rule, sign, body) or _unlike_any_url(rule, sign, body)


def _misread_wildcard(rule: Rule) -> str | None:
    sizes = rule.pattern.sizes
    if sizes and sizes.stop is not None and sizes.first >= sizes.stop:
        return "matches no size, as all of its tests must hold; write one rule for each"
    for part in rule.pattern.parts:
        if not isinstance(part, Wildcard):
            continue
        if re.match(r"\*[\[(][\^!]\w", part.text):
            return f"has no negation: {part.text[2]} is one more member of {part.text}"
        if found := _NEAR_KEYWORD.fullmatch(part.text):
            return f"reads {part.text} as a set of letters; write *[{found[1].lower()}]"
    return None


def _misspelt_type(sign: str, pattern: str) -> str | None:
    if ";" in pattern and "*[" not in pattern:
        fix = pattern.partition(";")[0]
        return f"never matches, as a type is judged without parameters; write '{sign}mime:{fix}'"
    if "/" not in pattern and "*" not in pattern:
        fix = media.type_for_extension(pattern.lower().lstrip(".")) or f"{pattern}/*"
        return f"never matches, as a type has two parts; write '{sign}mime:{fix}'"
    return None


def _misshapen(rule: Rule, sign: str, body: str) -> str | None:
    literals = rule.pattern.literals
    if body.startswith((".*", "^")) or any("\\." in text for text in literals):
        return "looks like a regex, but only * is special here; see the regex_patterns filter"
    if body.startswith("//"):
        return f"never matches; write '{sign}{body[2:]}'"
    if body.startswith(("/", ".", "?")):
        return f"never matches, as a pattern starts at the host; write '{sign}*{body}'"
    if rule.pattern.names_host and _is_file_name(literals[0]):
        return f"names a host; for a file, write '{sign}*/{body}'"
    if "*" not in body and re.fullmatch(r"https?://[^/]+", body, re.I):
        return f"never matches, as every URL has a path; write '{rule.text}/*'"
    if "*" not in body and body.endswith("/"):
        return f"matches only that page; write '{rule.text}*' for all below it, or end with *[]"
    return None


def _unlike_any_url(rule: Rule, sign: str, body: str) -> str | None:
    if any("#" in text for text in rule.pattern.literals):
        return "never matches, as a URL is judged without its fragment; leave out the # part"
    host = _HOST.findall(body)[0]
    if _DEFAULT_PORT.search(host):
        fix = _DEFAULT_PORT.sub("", body, count=1)
        return f"names a default port, which URLs are requested without; write '{sign}{fix}'"
    if not host.isascii() and "*" not in host and (url := urls.resolve("http://h/", f"//{host}")):
        fix = body.replace(host, urls.authority(url), 1)
        return f"misses, as hosts are matched in punycode; write '{sign}{fix}'"
    location, mark, query = body.partition("?")
    if not query.isascii() and "*[" not in query:
        fix = location + mark + re.sub(r"[^\x00-\x7f]+", lambda text: quote(text[0]), query)
        return f"misses, as a query is matched with its escapes; write '{sign}{fix}'"
    return None


def _is_file_name(text: str) -> bool:
    stem, _, ending = text.lower().rpartition(".")
    if not stem or "." in stem or ending in _AMBIGUOUS_ENDINGS:
        return False
    return ending in ("asp", "aspx", "cgi", "jsp", "php") or bool(media.type_for_extension(ending))
