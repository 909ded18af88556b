"""Quicker forms of what mitmproxy does many times for each request, with the same results."""

import functools
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from mitmproxy import http, optmanager
from mitmproxy.net.http.http1 import read
from mitmproxy.proxy.context import Context

type RequestLine = tuple[str, int, bytes, bytes, bytes, bytes, bytes]

_ABSOLUTE_FORM = re.compile(rb"(?!CONNECT )([A-Z]+ http://[^/?#\s]+)(/\S*)( HTTP/1\.[01])")
_IMMUTABLE = (bool, int, str, type(None))

_their_request_line = read._read_request_line
_their_current = optmanager._Option.current
_their_headers_init = http.Headers.__init__
_remembered = functools.lru_cache(256)(_their_request_line)


def _read_request_line(line: bytes) -> RequestLine:
    """Checks each origin once. Bytes beyond ASCII may stand in the path, as inside a tunnel."""
    if parts := _ABSOLUTE_FORM.fullmatch(line):
        start, path, end = parts.groups()
        with suppress(ValueError):  # The error should quote the real line.
            host, port, method, scheme, authority, _, version = _remembered(start + b"/" + end)
            return host, port, method, scheme, authority, path, version
    return _their_request_line(line)


def _skip_type_checks(self: http.MessageData) -> None:
    """As under `python -O`."""


def _headers_init(
    self: http.Headers, fields: Iterable[tuple[bytes, bytes]] = (), **headers: str
) -> None:
    self.fields = tuple(map(tuple, fields))  # type: ignore[arg-type]
    if headers or not all(type(name) is type(value) is bytes for name, value in self.fields):
        _their_headers_init(self, self.fields, **headers)


def _get_header(self: http.Headers, key: str | bytes, default: object = None) -> object:
    wanted = (key.encode(errors="surrogateescape") if isinstance(key, str) else key).lower()
    values = [value for name, value in self.fields if name.lower() == wanted]
    return b", ".join(values).decode(errors="surrogateescape") if values else default


def _has_header(self: http.Headers, key: str | bytes) -> bool:
    return _get_header(self, key) is not None


def _current_option(self: optmanager._Option) -> object:
    """Copies only what could be changed."""
    value = self._default if self.value is optmanager.unset else self.value
    return value if type(value) in _IMMUTABLE else _their_current(self)


def _fork_context(self: Context) -> Context:
    """Makes no server connection just to throw it away."""
    fork = object.__new__(Context)
    fork.client, fork.server, fork.options = self.client, self.server, self.options
    fork.layers = self.layers.copy()
    return fork


SHORTCUTS: tuple[tuple[Any, str, Callable[..., object]], ...] = (
    (read, "_read_request_line", _read_request_line),
    (http.Headers, "__init__", _headers_init),
    (http.Headers, "get", _get_header),
    (http.Headers, "__contains__", _has_header),
    (optmanager._Option, "current", _current_option),
    (Context, "fork", _fork_context),
    *([(http.MessageData, "__post_init__", _skip_type_checks)] if __debug__ else []),
)
