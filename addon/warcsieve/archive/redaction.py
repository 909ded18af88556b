"""Takes cookies, credentials and password fields out of what is stored.

Every function leaves all other bytes as they were, and changes nothing when applied again.
"""

import re
from dataclasses import replace
from urllib.parse import quote_from_bytes, unquote_to_bytes

from warcsieve.http.messages import Field, Headers, Request, Response
from warcsieve.warc.digests import digest_of

REDACTED = "REDACTED"
_MARK = REDACTED.encode()

type Names = frozenset[bytes]
_NO_NAMES: Names = frozenset()

_CREDENTIAL_HEADERS = frozenset(
    b"authorization proxy-authorization x-api-key x-auth-token x-access-token".split()
)
_URL_HEADERS = frozenset({b"referer", b"location", b"content-location", b"refresh"})
# Other tools' files may hold cookies under names of their own.
_COOKIE_HEADERS = frozenset({b"cookie", b"x-wabac-preset-cookie"})
_SET_COOKIE_HEADERS = frozenset({b"set-cookie", b"set-cookie2", b"x-archive-orig-set-cookie"})
_SECRET_HEADERS = _CREDENTIAL_HEADERS | _URL_HEADERS | _COOKIE_HEADERS | _SET_COOKIE_HEADERS
# Tools that record inside a browser join a response's cookies into one field.
_FURTHER_COOKIE = re.compile(rb"([,\n]\s*+[^\s;,=]++=)[^;]*+")
_USER_AND_PASSWORD = re.compile(rb"(//[^/?#:\s]*+:)[^/?#\s]+@")
_AUTH_SCHEME = re.compile(rb"(?:basic|bearer|digest|negotiate|ntlm|token) ", re.I)

_PASSWORD = re.compile(
    rb"pass[_-]?(?:word|wd|phrase|code|wort)|kennwort|contrase|mot_?de_?passe|wachtwoord"
    rb"|client[_-]?secret",
    re.I,
)
# In a query these may name content (`?pass=2`, `?pwd=/docs`), so there they need a user field.
_SHORT_NAMES = frozenset(b"pass pw pwd psw pswd passw secret pin otp senha mdp".split())
_USER_NAMES = frozenset(b"user username userid uname usr login log email account".split())
_WORD = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Switches such as `forgot_password=1` hold no secret, and tell pages apart.
_SWITCHES = frozenset({b"", b"0", b"1", b"true", b"false", b"null"})

_MAY_HOLD_PASSWORD = re.compile(rb"p(?:ass|w|sw|in)|secret|otp|senha|mdp|wo[ro]|contrase|%", re.I)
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
_QUERY_IN_TEXT = re.compile(r"\?\S+")


def redact_url(url: str) -> str:
    if "?" not in url:
        return url
    return _redact_link(url.encode(errors="backslashreplace")).decode(errors="replace")


def redact_text(text: str) -> str:
    """Redacts the URLs that a message quotes."""
    return _QUERY_IN_TEXT.sub(lambda found: redact_url(found[0]), text)


def redact_request(request: Request, known: Names = _NO_NAMES) -> Request:
    """`known` adds the names of fields in the body that are known to be passwords."""
    headers, body = _redact_headers(request.headers), _redact_body(request, known)
    if body != request.body and headers.get("content-length"):
        # The old length would give away the length of the password.
        headers = headers.replacing("Content-Length", str(len(body)))
    return Request(request.method, redact_url(request.url), headers, body)


def redact_response(response: Response) -> Response:
    headers = _redact_headers(response.headers)
    return response if headers is response.headers else replace(response, headers=headers)


def request_digest(request: Request) -> str | None:
    """What tells one POST to a URL from another. It ignores passwords and multipart boundaries."""
    if not request.body:
        return None
    body = _redact_body(request)
    if boundary := _boundary(request):
        body = body.replace(boundary, b"--")
    return digest_of([body])


def _redact_headers(headers: Headers) -> Headers:
    if _SECRET_HEADERS.isdisjoint([name.lower() for name, _ in headers.fields]):
        return headers
    return Headers(tuple(map(_redact_field, headers.fields)))


def _redact_field(field: Field) -> Field:
    name, value = field
    kind = name.lower()
    if kind in _URL_HEADERS:
        return name, _redact_link(_USER_AND_PASSWORD.sub(rb"\1%s@" % _MARK, value))
    if kind in _CREDENTIAL_HEADERS:
        scheme = _AUTH_SCHEME.match(value)
        return name, (scheme[0] if scheme else b"") + _MARK
    if kind in _COOKIE_HEADERS:
        return name, b";".join(map(_redact_cookie, value.split(b";")))
    if kind in _SET_COOKIE_HEADERS:
        cookie, semicolon, attributes = value.partition(b";")
        attributes = _FURTHER_COOKIE.sub(rb"\1%s" % _MARK, attributes)
        return name, _redact_cookie(cookie) + semicolon + attributes
    return field


def _redact_cookie(cookie: bytes) -> bytes:
    name, equals, _ = cookie.partition(b"=")
    return name + equals + _MARK if equals else _MARK


def _redact_link(link: bytes, nested: bool = False) -> bytes:
    before, mark, rest = link.partition(b"?")
    if not _MAY_HOLD_PASSWORD.search(rest):
        return link
    query, hash_sign, fragment = rest.partition(b"#")
    names = (pair.partition(b"=")[0] for pair in query.split(b"&"))
    is_login = any(not _USER_NAMES.isdisjoint(_words(unquote_to_bytes(name))) for name in names)
    return before + mark + _redact_pairs(query, is_login, nested) + hash_sign + fragment


def _redact_pairs(
    pairs: bytes, short_names: bool, nested: bool = False, known: Names = _NO_NAMES
) -> bytes:
    def redact(pair: re.Match[bytes]) -> bytes:
        name, value = pair.groups()
        plain = unquote_to_bytes(name.replace(b"+", b" "))
        if value not in _SWITCHES and (plain in known or _is_password(plain, short_names)):
            return name + b"=" + _MARK
        for later in _AFTER_SEMICOLON.finditer(value):
            if _is_password(unquote_to_bytes(later[1]), short_names):
                return name + b"=" + value[: later.end()] + _MARK
        if nested:
            return pair[0]
        # A value may hold a whole URL (`next=`) or JSON, with a password of its own.
        inner = unquote_to_bytes(value)
        redacted = _redact_json(inner) if _is_json(inner) else _redact_link(inner, nested=True)
        if redacted == inner:
            return pair[0]
        return name + b"=" + (redacted if inner == value else quote_from_bytes(redacted).encode())

    return _PAIR.sub(redact, pairs)


def _words(name: bytes) -> list[bytes]:
    return [word.lower() for word in _WORD.findall(name)]


def _is_password(name: bytes, short_names: bool = True) -> bool:
    if _PASSWORD.search(name):
        return True
    return short_names and not _SHORT_NAMES.isdisjoint(_words(name))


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
        return _redact_json(body, known)
    if body[:256].lstrip().startswith(b"<"):
        return _ELEMENT.sub(lambda element: b"<" + _redact_named(element), body)
    kind = (request.headers.get("content-type") or "").strip().lower()
    if not kind or kind.startswith("application/x-www-form-urlencoded"):
        return _redact_pairs(body, short_names=True, known=known)
    if kind.startswith("text/plain"):
        lines = body.split(b"\r\n")
        return b"\r\n".join(_redact_pairs(line, short_names=True, known=known) for line in lines)
    return body


def _boundary(request: Request) -> bytes | None:
    kind = request.headers.get("content-type") or ""
    found = _BOUNDARY.search(kind) if "multipart/" in kind.lower() else None
    return b"--" + (found[1] or found[2]).encode() if found else None


def _redact_part(part: bytes, known: Names) -> bytes:
    head, gap, value = part.partition(b"\r\n\r\n")
    if not gap or not (found := _PART_NAME.search(head)):
        return part
    name = found[1] or found[2] or b""
    if (name in known or _is_password(name)) and value.removesuffix(b"\r\n") not in _SWITCHES:
        return head + gap + _MARK + b"\r\n"
    return head + gap + _redact_json(value) if _is_json(value) else part


def _is_json(body: bytes) -> bool:
    return body[:256].lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"["))


def _redact_json(body: bytes, known: Names = _NO_NAMES) -> bytes:
    """Works on the text, so that layout stays, and no depth of nesting or syntax error stops it."""

    def redact(member: re.Match[bytes]) -> bytes:
        name, colon, value = member.groups()
        if not value or value.strip(b'"') in _SWITCHES:
            return member[0]
        if name[1:-1] in known or _is_password(name, short_names=value.startswith(b'"')):
            return b'%s%s"%s"' % (name, colon, _MARK)
        return name + colon + _ARGUMENT.sub(_redact_named, value)

    return _JSON_MEMBER.sub(redact, body)


def _redact_named(found: re.Match[bytes]) -> bytes:
    name, between, value = found.groups()
    is_secret = value.strip() not in _SWITCHES and _is_password(name, short_names=False)
    return name + between + (_MARK if is_secret else value)
