"""URL parsing and identity.

Everywhere in warcsieve a URL is a `str` in identity form: http or https, serialised as the URL
Standard says, with no fragment and no user name. The functions that take a URL apart rely on
that form, so they need no parser.
"""

import re
from urllib.parse import quote_from_bytes, unquote

import ada_url

_WEB_SCHEMES = ("http://", "https://")
_C0_AND_SPACE = "".join(map(chr, range(0x21)))
_TAB_AND_NEWLINE = dict.fromkeys(map(ord, "\t\n\r"))
_ASCII_GRAPHIC = bytes(range(0x21, 0x7F))
_SURROGATE = re.compile("[\ud800-\udfff]")
# In `localhost:8000/a` and `ann:secret@host` the first word is no scheme.
_SCHEME = re.compile(r"mailto:|[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))(?![^/?#]*@)", re.I)
_TLS_PORT = re.compile(r"[^/?#]*:8?443(?:[/?#]|$)")


class BadUrl(ValueError):
    """Text that is no http or https URL."""


def normalize(url: str) -> str:
    """The identity form of an absolute URL."""
    try:
        identity = _identity(ada_url.normalize_url(url))
    except ValueError:
        raise BadUrl(f"{url!r} is not a valid URL") from None
    if identity is None:
        raise BadUrl(f"{url!r} is not an http or https URL")
    return identity


def resolve(base: str, reference: str, charset: str = "utf-8") -> str | None:
    """Where a link leads, or None if it is broken or leaves the web. `charset` is its page's."""
    if not reference.isascii():
        reference = _encode_query(_SURROGATE.sub("\ufffd", reference), charset)
    try:
        return _identity(ada_url.join_url(base, reference))
    except ValueError:
        return None


def parse_seed(text: str) -> tuple[str, tuple[str, str] | None]:
    """A URL as a person types it, and the user name and password in it. The scheme is optional."""
    typed = text.strip()
    if not _SCHEME.match(typed):
        typed = _with_scheme(typed)
    try:
        parsed = ada_url.URL(typed)
    except ValueError:
        raise BadUrl(f"{text!r} is not a valid URL") from None
    identity = _identity(parsed.href)
    if identity is None:
        raise BadUrl(f"{text!r} is not an http or https URL")
    if parsed.username or parsed.password:
        return identity, (unquote(parsed.username), unquote(parsed.password))
    return identity, None


def authority(url: str) -> str:
    """The host, with its port unless that is the scheme's default."""
    return url.split("/", 3)[2]


def hostname(url: str) -> str:
    """The host alone. An IPv6 address keeps its brackets."""
    host = url.split("/", 3)[2]
    return host if host.endswith("]") else host.rsplit(":", 1)[0]


def origin(url: str) -> str:
    return url[: url.index("/", 8)]


def site(url: str) -> str:
    """The host and port without `www.`, since a host and its www twin are one site."""
    return authority(url).removeprefix("www.")


def www_twins(url: str) -> tuple[str, str]:
    """The same URL under the site's other name, with its own scheme and then with the other."""
    scheme, _, rest = url.partition("://")
    twin = rest.removeprefix("www.") if rest.startswith("www.") else f"www.{rest}"
    return f"{scheme}://{twin}", f"{'https' if scheme == 'http' else 'http'}://{twin}"


def path(url: str) -> str:
    return url[url.index("/", 8) :].partition("?")[0]


def query(url: str) -> str | None:
    """The text after the first `?`, which may be empty, or None if there is no `?`."""
    _, mark, text = url.partition("?")
    return text if mark else None


def fragment_of(reference: str) -> str | None:
    """The text after the first `#` of a link, or None if there is no `#`."""
    _, mark, text = reference.partition("#")
    return text.rstrip(_C0_AND_SPACE).translate(_TAB_AND_NEWLINE) if mark else None


def _identity(serialised: str) -> str | None:
    if not serialised.startswith(_WEB_SCHEMES):
        return None
    url = serialised.partition("#")[0]
    if "@" in url:
        scheme, _, host, rest = url.split("/", 3)
        return f"{scheme}//{host.rpartition('@')[2]}/{rest}"
    return url


def _with_scheme(typed: str) -> str:
    """Plain http, since a secure site redirects from there, unless the port says otherwise."""
    typed = typed.removeprefix("//")
    if typed.startswith(("/", "\\", ".", "+", "-", "*", "~")):
        raise BadUrl(f"{typed!r} is not a URL: it has no host")
    return ("https://" if _TLS_PORT.match(typed) else "http://") + typed


def _encode_query(reference: str, charset: str) -> str:
    """Browsers encode a query in its page's charset, and the rest of a URL in UTF-8."""
    before, mark, text = reference.partition("#")[0].partition("?")
    if text.isascii():
        return reference
    import webencodings

    known = webencodings.lookup(charset)
    if not known or known.name.startswith(("utf", "replacement")):
        return reference
    return (
        before + mark + re.sub(r"[^\x00-\x7f]+", lambda run: _encode_run(run[0], known.name), text)
    )


def _encode_run(run: str, encoding: str) -> str:
    import endec
    from endec.exceptions import EncodeError

    try:
        return quote_from_bytes(endec.encode(run, encoding), _ASCII_GRAPHIC.replace(b"#", b""))
    except EncodeError:
        if len(run) == 1:
            return f"%26%23{ord(run)}%3B"
        return "".join(_encode_run(character, encoding) for character in run)
