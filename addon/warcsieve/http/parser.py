"""HTTP/1 heads and chunks, read as Chromium reads them. No I/O: every way in feeds it bytes."""

import re
from enum import Enum, auto
from functools import lru_cache

from warcsieve import limits
from warcsieve.http.errors import BadMessage
from warcsieve.http.messages import Headers, Request, Response, has_body

END_OF_HEAD = re.compile(rb"\n\r?\n")
TOKEN = re.compile(rb"[-!#$%&'*+.^_`|~0-9A-Za-z]+")

# Blank lines may come first, and four bytes of anything, such as a byte-order mark.
_START = re.compile(rb"\s*+.{0,4}?(?=HTTP)", re.I | re.S)
_START_BYTES = 8
_STATUS_LINE = re.compile(rb"HTTP(?:/(\d)(?:\.(\d))?)?[^ \t]*[ \t]*(\d*)[ \t]*(.*)", re.I | re.S)
# From the start of a line: a name, its value, and the lines that continue it.
_FIELD = re.compile(
    rb"(?:\A|[\r\n]\n?)(%b+)[ \t]*+:([^\r\n]*+)((?:[\r\n]++[ \t][^\r\n]*+)*+)" % TOKEN.pattern
)
_CHUNK_SIZE = re.compile(rb"[ \t]*0*([0-9a-fA-F]{1,16})[ \t]*(?:;.*)?\r?")
_CHUNK_LINE_BYTES = 16 * limits.KIB
_NOT_HTTP = "the reply is not HTTP"


def parse_fields(lines: bytes) -> Headers:
    """Folded lines are joined, and a line that is no field is passed over."""
    fields = [
        (name, _unfolded(value, folds) if folds else value.strip(b" \t"))
        for name, value, folds in _FIELD.findall(lines)
    ]
    return Headers(tuple(fields), parsed=True)


def _unfolded(value: bytes, folds: bytes) -> bytes:
    lines = [value, *filter(None, folds.splitlines())]
    return b" ".join([line.strip(b" \t") for line in lines]).strip(b" ")


def parse_response(head: bytes) -> Response:
    """One head, with or without its blank line. A status line that has no number means 200."""
    if not (start := _START.match(head)):
        raise BadMessage(_NOT_HTTP)
    status_line, fields = _first_line(head[start.end() :])
    status, reason, protocol = _parse_status_line(status_line)
    return Response(status, reason, parse_fields(fields), protocol)


@lru_cache(32)
def _parse_status_line(line: bytes) -> tuple[int, bytes, str]:
    found = _STATUS_LINE.match(line)
    assert found
    major, minor, digits, reason = found.groups(b"")
    status = digits.lstrip(b"0") if digits else b"200"
    if len(status) != 3:
        raise BadMessage(f"{digits[:20].decode()} is not an HTTP status")
    protocol = "HTTP/1.1" if (major, minor) >= (b"1", b"1") else "HTTP/1.0"
    return int(status), reason.rstrip() if digits else b"", protocol


def split_request(head: bytes) -> tuple[list[bytes], Headers]:
    """The words of the request line, which are at least a method and a target, and the fields."""
    request_line, fields = _first_line(head.lstrip())
    words = request_line.split()
    if len(words) < 2 or not words[0].isascii() or words[0].endswith(b":"):
        raise BadMessage("the request is not HTTP")
    return words, parse_fields(fields)


def parse_request(head: bytes, url: str, body: bytes = b"") -> Request:
    words, headers = split_request(head)
    return Request(words[0].decode(), url, headers, body)


def _first_line(head: bytes) -> tuple[bytes, bytes]:
    line = head.partition(b"\n")[0].partition(b"\r")[0]
    return line, head[len(line) :]


def find_response(data: bytes | bytearray) -> tuple[Response, int] | None:
    """The final head that `data` begins with, past any interim ones, and where its body starts.

    None if more bytes are needed. Raises BadMessage if no more could help.
    """
    place = 0
    while start := _START.match(data, place):
        if not (end := END_OF_HEAD.search(data, start.end(), limits.HEADER_BYTES)):
            break
        response, place = parse_response(bytes(data[start.end() : end.start()])), end.end()
        if response.status >= 200 or response.status == 101:
            return response, place
    if not start and len(data[place:].lstrip()) >= _START_BYTES:
        raise BadMessage(_NOT_HTTP)
    if len(data) >= limits.HEADER_BYTES:
        raise BadMessage("the reply's headers are too long")
    return None


def check_response(response: Response) -> None:
    """Raises BadMessage for a head that may have been tampered with on its way, as browsers do.

    This is for live replies. What an archive already holds is read in any case.
    """
    headers = response.headers
    if b"\0" in b"".join([value for _, value in headers.fields]):
        raise BadMessage("the reply's headers hold a null byte")
    repeats_a_name = len(headers.by_name) < len(headers.fields)
    if not (repeats_a_name or b"," in headers.by_name.get("content-length", [b""])[0]):
        return
    lengths = {text.lstrip("0") for text in headers.members("content-length")}
    if len(lengths) > 1 and not response.is_chunked:
        raise BadMessage("the reply declares two different lengths")
    for name in ("Location", "Content-Disposition"):
        if len(set(headers.get_all(name))) > 1:
            raise BadMessage(f"the reply has two different {name} headers")


def body_length(method: str, response: Response) -> int | None:
    """None for a body that ends with its last chunk, or else with the connection."""
    return response.content_length if has_body(method, response.status) else 0


def keeps_alive(response: Response) -> bool:
    values = response.headers.by_name.get
    said = b",".join([*values("connection", ()), *values("proxy-connection", ())])
    options = list(map(bytes.strip, said.lower().split(b",")))
    return b"close" not in options and (response.protocol == "HTTP/1.1" or b"keep-alive" in options)


class _Expecting(Enum):
    SIZE = auto()
    END_OF_CHUNK = auto()
    TRAILER = auto()
    NOTHING = auto()


class Dechunker:
    """Takes a chunked body in pieces of any size, and gives its content. Trailers are dropped."""

    def __init__(self) -> None:
        # What was fed after the body's end.
        self.surplus = b""
        self._expecting = _Expecting.SIZE
        self._left = 0
        self._line = b""
        self._room = _CHUNK_LINE_BYTES

    @property
    def whole(self) -> bool:
        """Whether the last chunk has come. Only trailers and a blank line can be missing."""
        return self._expecting in (_Expecting.TRAILER, _Expecting.NOTHING)

    @property
    def ended(self) -> bool:
        return self._expecting is _Expecting.NOTHING

    def feed(self, data: bytes) -> bytes:
        """Raises BadMessage if the framing is broken."""
        content, place = [], 0
        while place < len(data) and not self.ended:
            if self._left:
                content.append(piece := data[place : place + self._left])
                self._left -= len(piece)
                place += len(piece)
                continue
            end = data.find(b"\n", place) + 1 or len(data)
            self._room -= end - place
            if self._room < 0:
                if self.whole:
                    raise BadMessage("the trailers are too long")
                raise BadMessage("a chunk line is too long")
            self._line += data[place:end]
            place = end
            if self._line.endswith(b"\n"):
                line, self._line = self._line[:-1], b""
                self._take_line(line)
        self.surplus += data[place:]
        return b"".join(content)

    def _take_line(self, line: bytes) -> None:
        if self._expecting is _Expecting.TRAILER:
            if not line.strip():
                self._expecting = _Expecting.NOTHING
        elif self._expecting is _Expecting.END_OF_CHUNK:
            if line.strip():
                raise BadMessage("a chunk of the body is longer than declared")
            self._expecting, self._room = _Expecting.SIZE, _CHUNK_LINE_BYTES
        elif not (found := _CHUNK_SIZE.fullmatch(line)):
            raise BadMessage("the body's chunk framing is broken")
        elif size := int(found[1], 16):
            self._expecting, self._left = _Expecting.END_OF_CHUNK, size
        else:
            self._expecting, self._room = _Expecting.TRAILER, limits.HEADER_BYTES
