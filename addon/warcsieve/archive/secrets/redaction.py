"""Takes cookies, credentials, passwords, tokens and card fields out of what is stored or shown.

A secret becomes `REDACTED`. In a URL a tag follows, which keeps different URLs different.
Every function leaves all other bytes as they were, and changes nothing when applied again.
"""

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

from warcsieve.archive.secrets import private_key
from warcsieve.http.messages import Field, Headers, Request, Response, set_aside_name
from warcsieve.http.secret_names import (
    MAY_HOLD_SECRET,
    Secret,
    is_secret_header,
    is_switch,
    names_a_user,
    secret_in,
)
from warcsieve.warc.digests import digest_of

REDACTED = "REDACTED"
_MARK = REDACTED.encode()
TAGGED = re.compile(rf"{REDACTED}(?:-[0-9a-f]{{4}})?-[0-9a-f]{{16}}")
_REDACTED_VALUE = re.compile(f"{TAGGED.pattern}|{REDACTED}".encode())
# From this length on, a token cannot be guessed from its digest.
_STRONG_LENGTH = 16

type Names = frozenset[bytes]
# Gives what stands in place of a secret, or None to leave it.
type Mask = Callable[[Secret, bytes], bytes | None]
_NO_NAMES: Names = frozenset()

_URL_HEADERS = frozenset({b"referer", b"location", b"content-location", b"refresh"})
# Other tools' files may hold cookies under names of their own.
_COOKIE_HEADERS = frozenset({b"cookie", b"x-wabac-preset-cookie"})
_SET_COOKIE_HEADERS = frozenset(
    {b"set-cookie", b"set-cookie2", set_aside_name(b"set-cookie").lower()}
)
# Tools that record inside a browser join a response's cookies into one field.
_FURTHER_COOKIE = re.compile(rb"([,\n]\s*+[^\s;,=]++=)[^;]*+")
_USER_AND_PASSWORD = re.compile(rb"(//[^/?#:\s]*+:)[^/?#\s]+@")
_BEYOND_A_PATH = re.compile(rb"[?;#@]")
_AUTH_SCHEME = re.compile(rb"(?:basic|bearer|digest|negotiate|ntlm|token) ", re.I)

_PATH_SESSION = re.compile(rb"(;jsessionid=)([^;/]++)", re.I)
_PAIR = re.compile(rb"(?<![^&;?#])([^&;?#=]*+)=([^&]*+)")
_AFTER_SEMICOLON = re.compile(rb";([^;=]++)=")
_JSON_STRING = rb'"(?:[^"\\]++|\\.)*+"?'
_JSON_MEMBER = re.compile(
    rb"(%s)(?:(\s*+:\s*+(?:\[\s*+)?)(%s|-?[0-9][0-9.eE+-]*+))?" % (_JSON_STRING, _JSON_STRING), re.S
)
# A GraphQL argument, inside the JSON string that holds the query.
_ARGUMENT = re.compile(rb'\b(\w++)(\s*+:\s*+\\")((?:[^"\\]++|\\\\\\.|\\[^"])*+)')
_ELEMENT = re.compile(rb"<([\w:.-]++)([^<>]*+(?<!/)>)(<!\[CDATA\[.{0,999}?]]>|[^<]*+)", re.S)
_BOUNDARY = re.compile(r'boundary\s*=\s*(?:"([^"]+)"|([^\s;]+))', re.I)
_PART_NAME = re.compile(rb'[;\s]name\s*=\s*(?:"([^"]*)"|([^\s;]+))', re.I)
# The dashboard's own `#token=` is printed on purpose.
_QUERY_IN_TEXT = re.compile(
    r"""(?:\?|#(?=\w+_token=)|;(?=jsessionid=))[^\s"<>]*[^\s"<>'.,:;)]""", re.I
)


def redact_url(url: str, shown: bool = False) -> str:
    """`shown` says that a stored page shows the URL, so that anyone may work out its tags."""
    return _masked(url, _open_tag if shown else _safe_tag) if has_secret(url) else url


def has_secret(url: str) -> bool:
    return has_parameters(url) and _has_secret(url)


def has_parameters(text: str) -> bool:
    """Only there can a secret be. Several URLs may be asked about in one text."""
    return "?" in text or ";" in text or "#" in text


@lru_cache(4096)
def _has_secret(url: str) -> bool:
    return _masked(url, _no_tag) != url


def untagged(url: str) -> str:
    """The same for all URLs that differ only in their secrets, redacted or not."""
    return TAGGED.sub(REDACTED, _masked(url, _no_tag))


def as_in_format_1(url: str) -> str:
    """Format 1 redacted only passwords, and without a tag."""
    return _masked(url, lambda kind, _: _MARK if kind is Secret.PASSWORD else None)


def is_tagged_by_stranger(url: str) -> bool:
    """Whether a tag was made with someone else's key."""
    key_names = {tag.split("-")[1] for tag in TAGGED.findall(url) if tag.count("-") == 2}
    return bool(key_names) and key_names != {_key_name()}


def redact_text(text: str) -> str:
    """Redacts the URLs that a message quotes."""
    if "@" in text:
        encoded = _USER_AND_PASSWORD.sub(rb"\1%s@" % _MARK, text.encode(errors="surrogatepass"))
        text = encoded.decode(errors="surrogatepass")
    return _QUERY_IN_TEXT.sub(lambda found: redact_url(found[0]), text)


def redact_values(value: Any) -> Any:
    """`redact_text` for every string in what is to become JSON."""
    if isinstance(value, str):
        return redact_text(value)
    if isinstance(value, dict):
        return {redact_values(key): redact_values(member) for key, member in value.items()}
    return [redact_values(each) for each in value] if isinstance(value, list | tuple) else value


def redact_request(
    request: Request, known: Names = _NO_NAMES, secret_headers: Names = _NO_NAMES
) -> Request:
    """`known` adds the names of passwords in the body, `secret_headers` those of headers."""
    headers, body = _redact_headers(request.headers, secret_headers), _redact_body(request, known)
    if body != request.body and headers.get("content-length"):
        # The old length would give away the length of the password.
        headers = headers.replacing("Content-Length", str(len(body)))
    return Request(request.method, redact_url(request.url), headers, body)


def redact_response(response: Response, secret_headers: Names = _NO_NAMES) -> Response:
    headers = _redact_headers(response.headers, secret_headers)
    return response if headers is response.headers else replace(response, headers=headers)


def may_hold_secret(headers: Headers, secret_headers: Names) -> bool:
    """A quick look, by the names, which are the same in most messages. False is certain."""
    links = _links_among(tuple(headers.by_name), secret_headers)
    return links is None or any(
        _BEYOND_A_PATH.search(b"".join(headers.by_name[name])) for name in links
    )


@lru_cache(256)
def _links_among(names: tuple[str, ...], secret_headers: Names) -> tuple[str, ...] | None:
    """The names of the fields that hold URLs. None if another field has to be redacted."""
    links = []
    for name in names:
        kind = name.encode(errors="surrogateescape")
        if kind in _URL_HEADERS or kind == b"link":
            links.append(name)
        elif _redact_field((kind, b"=x"), secret_headers) != (kind, b"=x"):
            return None
    return tuple(links)


def request_digest(request: Request) -> str | None:
    """What tells one POST to a URL from another. It ignores passwords and multipart boundaries."""
    if not request.body:
        return None
    body = _redact_body(request)
    if boundary := _boundary(request):
        body = body.replace(boundary, b"--")
    return digest_of([body])


def _no_tag(kind: Secret, value: bytes) -> bytes:
    return _MARK


def _open_tag(kind: Secret, value: bytes) -> bytes:
    """The export's js/matching.js works out the same."""
    return b"%s-%s" % (_MARK, hashlib.sha256(value).hexdigest()[:16].encode())


def _safe_tag(kind: Secret, value: bytes) -> bytes:
    if _is_strong(kind, value):
        return _open_tag(kind, value)
    return f"{REDACTED}-{_key_name()}-{private_key.signature(value)[:16]}".encode()


def _tag_in_body(kind: Secret, value: bytes) -> bytes:
    """A form replays with any password or anti-forgery token. Other tokens may pick the answer."""
    return _open_tag(kind, value) if kind is Secret.TOKEN and _is_strong(kind, value) else _MARK


def _is_strong(kind: Secret, value: bytes) -> bool:
    return kind in (Secret.TOKEN, Secret.ANTI_FORGERY) and len(value) >= _STRONG_LENGTH


def _key_name() -> str:
    return private_key.signature(b"")[:4]


def _stand_in(
    name: bytes, value: bytes, mask: Mask, short_names: bool = True, known: Names = _NO_NAMES
) -> bytes | None:
    if _REDACTED_VALUE.fullmatch(value):
        return value
    if name in known and not is_switch(value):
        return mask(Secret.PASSWORD, value)
    kind = secret_in(name, value, short_names)
    return mask(kind, value) if kind else None


def _masked(url: str, mask: Mask) -> str:
    return _redact_link(url.encode(errors="surrogatepass"), mask).decode(errors="surrogatepass")


def _redact_headers(headers: Headers, secret_headers: Names) -> Headers:
    if not may_hold_secret(headers, secret_headers):
        return headers
    fields = tuple([_redact_field(field, secret_headers) for field in headers.fields])
    return headers if fields == headers.fields else Headers(fields)


def _redact_field(field: Field, secret_headers: Names) -> Field:
    name, value = field
    kind = name.lower()
    if kind in _URL_HEADERS:
        return name, _redact_link(_USER_AND_PASSWORD.sub(rb"\1%s@" % _MARK, value), _safe_tag)
    if kind == b"link":
        return name, redact_text(value.decode("latin-1")).encode("latin-1")
    if kind in _COOKIE_HEADERS:
        return name, b";".join(map(_redact_cookie, value.split(b";")))
    if kind in _SET_COOKIE_HEADERS:
        cookie, semicolon, attributes = value.partition(b";")
        attributes = _FURTHER_COOKIE.sub(rb"\1%s" % _MARK, attributes)
        return name, _redact_cookie(cookie) + semicolon + attributes
    if kind in secret_headers or is_secret_header(kind):
        scheme = _AUTH_SCHEME.match(value)
        return name, (scheme[0] if scheme else b"") + _MARK
    return field


def _redact_cookie(cookie: bytes) -> bytes:
    name, equals, _ = cookie.partition(b"=")
    return name + equals + _MARK if equals else _MARK


def _redact_link(link: bytes, mask: Mask, nested: bool = False) -> bytes:
    address, hash_sign, fragment = link.partition(b"#")
    path, mark, query = address.partition(b"?")
    path = _PATH_SESSION.sub(
        lambda found: found[1] + (_stand_in(b"jsessionid", found[2], mask) or found[2]), path
    )
    parts = [path, mark, query, hash_sign, fragment]
    for at in (2, 4):
        if MAY_HOLD_SECRET.search(parts[at]):
            names = (pair.partition(b"=")[0] for pair in parts[at].split(b"&"))
            is_login = any(names_a_user(unquote_to_bytes(name)) for name in names)
            parts[at] = _redact_pairs(parts[at], mask, is_login, nested)
    return b"".join(parts)


def _redact_pairs(
    pairs: bytes, mask: Mask, short_names: bool, nested: bool = False, known: Names = _NO_NAMES
) -> bytes:
    def stand_in(name: bytes, value: bytes) -> bytes | None:
        return _stand_in(_unescaped(name), _unescaped(value), mask, short_names, known)

    def redact(pair: re.Match[bytes]) -> bytes:
        name, value = pair.groups()
        if masked := stand_in(name, value):
            return name + b"=" + masked
        for later in _AFTER_SEMICOLON.finditer(value):
            if stand_in(later[1], value[later.end() : later.end() + 256]):
                rest = value[later.end() :]
                return name + b"=" + value[: later.end()] + (stand_in(later[1], rest) or rest)
        if nested:
            return pair[0]
        # A value may hold a whole URL (`next=`) or JSON, with a secret of its own.
        inner = unquote_to_bytes(value)
        if _is_json(inner):
            redacted = _redact_json(inner, mask)
        else:
            redacted = _redact_link(inner, mask, nested=True)
        if redacted == inner:
            return pair[0]
        return name + b"=" + (redacted if inner == value else quote_from_bytes(redacted).encode())

    return _PAIR.sub(redact, pairs)


def _unescaped(text: bytes) -> bytes:
    return unquote_to_bytes(text.replace(b"+", b" "))


def _redact_body(request: Request, known: Names = _NO_NAMES) -> bytes:
    body = request.body
    if not body:
        return body
    if boundary := _boundary(request):
        return boundary.join(_redact_part(part, known) for part in body.split(boundary))
    if b"\0" in body:  # An upload, which could look like anything by chance.
        return body
    # Scripts send JSON and forms under any type, so the content decides.
    if _is_json(body):
        return _redact_json(body, _tag_in_body, known)
    if body[:256].lstrip().startswith(b"<"):
        return _ELEMENT.sub(lambda element: b"<" + _redact_named(element), body)
    kind = (request.headers.content_type or "").strip().lower()
    if not kind or kind.startswith("application/x-www-form-urlencoded"):
        return _redact_pairs(body, _tag_in_body, True, known=known)
    if kind.startswith("text/plain"):
        lines = body.split(b"\r\n")
        return b"\r\n".join(_redact_pairs(line, _tag_in_body, True, known=known) for line in lines)
    return body


def _boundary(request: Request) -> bytes | None:
    kind = request.headers.content_type or ""
    found = _BOUNDARY.search(kind) if "multipart/" in kind.lower() else None
    return b"--" + (found[1] or found[2]).encode() if found else None


def _redact_part(part: bytes, known: Names) -> bytes:
    head, gap, value = part.partition(b"\r\n\r\n")
    if not gap or not (found := _PART_NAME.search(head)):
        return part
    name = found[1] or found[2] or b""
    if masked := _stand_in(name, value.removesuffix(b"\r\n"), _tag_in_body, known=known):
        return head + gap + masked + b"\r\n"
    return head + gap + _redact_json(value, _tag_in_body) if _is_json(value) else part


def _is_json(body: bytes) -> bool:
    return body[:256].lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"["))


def _redact_json(body: bytes, mask: Mask, known: Names = _NO_NAMES) -> bytes:
    """Works on the text, so that layout stays, and no depth of nesting or syntax error stops it."""

    def redact(member: re.Match[bytes]) -> bytes:
        name, colon, value = member.groups()
        if not value:
            return member[0]
        if masked := _stand_in(name[1:-1], value.strip(b'"'), mask, value.startswith(b'"'), known):
            return b'%s%s"%s"' % (name, colon, masked)
        if b"?" in value and value.startswith((b'"http', b'"/')) and b"\\" not in value:
            link = value.removesuffix(b'"')
            return name + colon + _redact_link(link, mask, nested=True) + value[len(link) :]
        return name + colon + _ARGUMENT.sub(_redact_named, value)

    return _JSON_MEMBER.sub(redact, body)


def _redact_named(found: re.Match[bytes]) -> bytes:
    name, between, value = found.groups()
    masked = _stand_in(name, value.strip(), _tag_in_body, short_names=False)
    return name + between + (masked or value)
