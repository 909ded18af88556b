"""What a URL's spelling says: which URLs are alike, and which of its parameters may be idle."""

import re
from collections.abc import Collection, Iterable
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_plus
from zlib import crc32

_NAMED_FOLDERS = 3
_SAMPLE = 16
_PATH_PARAMETER = re.compile(r";(\w++)=([^;/]*+)")
_SEPARATOR = re.compile(r"&|;(?=\w+=)")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_DIGITS = re.compile(r"-?\d+")
_ESCAPE = re.compile("%[0-9A-Fa-f]{2}")
_NAMESPACE = re.compile(r"(?:[^\W\d]|%[89A-F]\w)++(?::|%3A)")
_NOT_LITERAL = re.compile(r"[^\w/.%~=:&?,+@!-]+", re.A)
_EXTENSION = re.compile(r"\.[a-z][a-z\d]{1,4}$|\.7z$", re.I)
_PAGE_EXTENSION = re.compile(
    r"\.(?:[sxp]?html?|php\d?|as[ph]?x?|jspa?|cgi|cfm|pl|py|do|action|ics|rss|atom|xml|json)", re.I
)
_VERB_NAME = re.compile(r"a|act|action|cmd|do|func|mode?|module|op|tab|task|view|format|feed", re.I)
_VERB = re.compile(r"[A-Za-z_-]{1,24}")
_TOOL = re.compile(r"edit|history|diff|print|reply|quote|feed|revisions|raw|source|share|embed")
_PAGING_NAME = re.compile(r"p|pg|.*page.*|.*start.*|.*offset|skip|from|first", re.I)
_DATE_NAME = re.compile(r"(?:.*[-_])?(?:year|yr|month|week|day|date|ym)|cal.*", re.I)
_DATE = re.compile(
    r"(?<![^/=_-])(?:[12]\d{3}[-/](?:1[0-2]|0?\d)(?:[-/][0-3]?\d)?"
    r"|(?:19|20)\d\d(?:0\d|1[0-2])(?:[0-3]\d)?)(?:/?$|[&.?])"
)
_NUMBER = re.compile(r"-?\d{1,9}|")
_TOKEN = re.compile(
    r"\d{10,}(?:\.\d+)?|0?\.\d{6,}|[\da-f]{16,}|(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{8,}"
    r"|(?=(?:[a-z_-]*+\d++[a-z]){2})[\w.!-]{12,}",
    re.I,
)
# Names that have one use on the whole web. Even these are dropped only on evidence.
_TAG_NAME = re.compile(
    r"phpsessid|jsessionid|aspsessionid\w*|cfid|cftoken|oscsid|zenid|utm_\w+|[fg]b?clid|msclkid"
    r"|mc_[ce]id|_ga|_gl",
    re.I,
)


class Shape(NamedTuple):
    """`pattern` and `family` are patterns of scan rules. A family holds many shapes."""

    pattern: str
    family: str
    names: tuple[str, ...]
    is_file: bool  # by its extension
    is_dated: bool
    is_numbered: bool  # Nothing but numbers tells its URLs apart.
    verbs: tuple[str, ...]  # values that say what to do, such as `edit`

    @property
    def is_namespaced(self) -> bool:
        return ":*" in self.pattern or "%3A*" in self.pattern

    @property
    def is_tool(self) -> bool:
        return any(map(_TOOL.fullmatch, self.verbs))

    @property
    def is_paged(self) -> bool:
        return any(map(_PAGING_NAME.fullmatch, self.names))


class Values(StrEnum):
    """Which values of a parameter are idle."""

    ANY = "any"
    TOKENS = "tokens"
    PLAIN = "plain"  # words and short numbers


class IdleParameter(NamedTuple):
    """`place` is a host, or a pattern of its paths."""

    place: str
    name: str
    values: Values


class IdleParameters:
    """The parameters that were found not to change a page."""

    def __init__(self, rows: Iterable[IdleParameter] = ()) -> None:
        self.rows = set(rows)

    def plain(self, url: str, kinds: Collection[Values] = tuple(Values)) -> str:
        """The one spelling of a URL: without its idle parameters."""
        if not self.rows or not ("?" in url or ";" in url):
            return url
        host, place = url.split("/", 3)[2], place_of(url)
        idle = {
            name
            for name, value in parameters(url)
            for kind in (Values.ANY, values_like(value))
            if kind in kinds
            and ((host, name, kind) in self.rows or (place, name, kind) in self.rows)
        }
        return without(url, idle) if idle else url


def parameters(url: str) -> list[tuple[str, str]]:
    """Those of the query and those like `;jsessionid=`. A lone token has the empty name."""
    location, _, query = url.partition("?")
    found = _PATH_PARAMETER.findall(location) if ";" in location else []
    return found + [_parameter(pair) for pair in _pairs(query)]


def without(url: str, names: Collection[str]) -> str:
    location, _, query = url.partition("?")
    location = _PATH_PARAMETER.sub(lambda found: "" if found[1] in names else found[0], location)
    kept = "&".join(
        ";".join(pairs)
        for group in query.split("&")
        if (pairs := [pair for pair in _pairs(group) if _parameter(pair)[0] not in names])
    )
    return f"{location}?{kept}" if kept else location


def is_token(value: str) -> bool:
    """Whether a value looks made by a clock or by chance."""
    return len(value) >= 8 and bool(_TOKEN.fullmatch(value))


def is_tag(name: str) -> bool:
    return bool(_TAG_NAME.fullmatch(name))


def values_like(value: str) -> Values:
    return Values.TOKENS if is_token(value) else Values.PLAIN


@lru_cache(4096)
def fleeting_names(url: str) -> frozenset[str]:
    """The parameters that look like session ids, cache busters or tracking tags."""
    return frozenset(name for name, value in parameters(url) if is_tag(name) or is_token(value))


def steady(url: str) -> str:
    names = fleeting_names(url) if "?" in url or ";" in url else None
    return without(url, names) if names else url


def words_of(url: str) -> list[str]:
    """The words and numbers of a URL's path and query, in lower case."""
    return _WORD.findall(unquote_plus(url.split("/", 3)[-1]).lower())


def is_step(url: str, other: str) -> bool:
    """Whether only numbers differ, as between two pages of a list or two months."""
    url, other = steady(url), steady(other)
    return url != other and _DIGITS.sub("0", url) == _DIGITS.sub("0", other)


def is_later_page(url: str, other: str) -> bool:
    """Whether `other` only adds a page number, which a first page usually goes without."""
    location, _, query = other.partition("?")
    if not query or location != url.partition("?")[0]:
        return False
    own, fields = set(parameters(steady(url))), set(parameters(steady(other)))
    if not own < fields or len(fields) > len(own) + 1:
        return False
    ((name, value),) = fields - own
    return value.isdecimal() and bool(_PAGING_NAME.fullmatch(name))


def is_sample(url: str) -> bool:
    """True for a few URLs of any shape, and for the same ones in each run."""
    return crc32(url.encode()) % _SAMPLE == 0


def place_of(url: str) -> str:
    """Where a parameter has one meaning: a script, a file, or pages of one folder."""
    location = _PATH_PARAMETER.sub("", url.partition("?")[0])
    extension = _EXTENSION.search(location)
    if extension and "htm" not in extension[0]:
        return location.partition("://")[2]
    return shape_of(location).pattern


@lru_cache(4096)
def shape_of(url: str) -> Shape:
    location, _, query = url.partition("?")
    host, _, path = location.partition("://")[2].partition("/")
    bare_path = _PATH_PARAMETER.sub("", path) if ";" in path else path
    segments = bare_path.split("/")
    pairs = [pair.partition("=") for pair in query.split("&") if pair]
    template = _template(segments, has_query=bool(pairs))
    place = f"{host}/{template}" + ("*" if bare_path != path and template[-1:] != "*" else "")
    is_dated = bool(_DATE.search(f"/{bare_path}"))
    if not pairs:
        extension = _EXTENSION.search(segments[-1])
        is_file = extension is not None and not _PAGE_EXTENSION.fullmatch(extension[0])
        return Shape(place, f"{host}/*[path]", (), is_file, is_dated, _is_numbered(segments), ())
    verbs = tuple(value for name, _, value in pairs if _is_verb(name, value))
    fields = "&".join(_field(*pair, has_verb=bool(verbs)) for pair in pairs)
    fleeting = fleeting_names(url)
    telling = [(name, value) for name, _, value in pairs if name not in fleeting]
    free = [value for name, value in telling if not _is_verb(name, value)]
    return Shape(
        f"{place}?{fields}",
        f"{place}?*",
        tuple(name for name, _ in telling),
        False,
        is_dated
        or bool(_DATE.search(query))
        or any(_DATE_NAME.fullmatch(name) and _DIGITS.match(value) for name, value in telling),
        all(map(_NUMBER.fullmatch, free)) if free else _is_numbered(segments),
        verbs,
    )


def _is_numbered(segments: list[str]) -> bool:
    return any(map(_is_id, segments[-3:])) and not any(map(_NAMESPACE.match, segments))


def _template(segments: list[str], has_query: bool) -> str:
    *folders, last = segments
    if not last and folders and not has_query:
        return _template(folders, has_query) + "/"
    named, is_namespaced = _folder_template(*folders)
    if is_namespaced:
        return "/".join(named)
    if namespace := _NAMESPACE.match(last):
        return "/".join([*named[:_NAMED_FOLDERS], namespace[0] + "*"])
    if folders and _TOOL.fullmatch(last):
        return "/".join([*named[:-1], "*", last])
    if (has_query or not last or (folders and folders[-1].isdigit())) and not _has_digit(last):
        return "/".join([*named, _literal(last)])
    extension = _EXTENSION.search(last)
    # A bare `host/*` would be the rule for a whole site.
    return "/".join([*named, ("*" if named else "*[name]") + (extension[0] if extension else "")])


@lru_cache(1024)
def _folder_template(*folders: str) -> tuple[tuple[str, ...], bool]:
    """Its segments, and whether a namespace has ended it."""
    named = ["*" if _has_digit(each) else _literal(each) for each in folders[:_NAMED_FOLDERS]]
    for position, folder in enumerate(folders):
        if namespace := _NAMESPACE.match(folder):
            return (*named[:position], namespace[0] + "*"), True
    return (*named, "*") if len(folders) > _NAMED_FOLDERS else tuple(named), False


def _field(name: str, equals: str, value: str, has_verb: bool) -> str:
    if not equals:
        return "*" if _has_digit(name) or len(name) > 24 else _literal(name)
    if _is_verb(name, value):
        return f"{name}={value}"
    namespace = _NAMESPACE.match(value) if not has_verb else None
    return f"{_DIGITS.sub('*', _literal(name))}={namespace[0] if namespace else ''}*"


def _is_verb(name: str, value: str) -> bool:
    return bool(_VERB_NAME.fullmatch(name) and _VERB.fullmatch(value))


def _is_id(segment: str) -> bool:
    return _has_digit(segment) and not is_token(segment)


def _has_digit(text: str) -> bool:
    return bool(_DIGITS.search(_ESCAPE.sub("", text) if "%" in text else text))


def _literal(text: str) -> str:
    return _NOT_LITERAL.sub("*", text)


def _pairs(query: str) -> list[str]:
    """Some programs put `;` between parameters."""
    return [pair for pair in _SEPARATOR.split(query) if pair]


def _parameter(pair: str) -> tuple[str, str]:
    name, equals, value = pair.partition("=")
    return ("", pair) if not equals and is_token(pair) else (name, value)
