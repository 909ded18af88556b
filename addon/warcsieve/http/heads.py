"""The heads of HTTP/1 messages: written strictly, read as leniently as browsers read them."""

import re

from warcsieve.crawl.fetcher import FetchError
from warcsieve.http.messages import Field, Headers, Response

END_OF_HEAD = re.compile(rb"\n\r?\n")

_STATUS_LINE = re.compile(rb"HTTP(?:/(\d(?:\.\d)?))?[ \t]+([1-9]\d\d)(?!\d)[ \t]*(.*)", re.I)
_TOKEN = re.compile(rb"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_LENGTH = re.compile(r"[0-9]{1,18}")


def request_head(method: str, target: str, headers: Headers) -> bytes:
    fields = b"".join([b"%b: %b\r\n" % field for field in headers.fields])
    return b"%b %b HTTP/1.1\r\n%b\r\n" % (method.encode(), target.encode(), fields)


def parse_response(head: bytes) -> Response:
    """Folded lines are joined, and a line that is no header is passed over."""
    status_line, *lines = head.lstrip().splitlines() or [b""]
    if not (found := _STATUS_LINE.fullmatch(status_line)):
        raise FetchError("the reply is not HTTP", transient=False)
    fields: list[tuple[bytes, list[bytes]]] = []
    value: list[bytes] = []
    for line in lines:
        if line.startswith((b" ", b"\t")):
            value.append(line.strip(b" \t"))
            continue
        name, colon, rest = line.partition(b":")
        name, value = name.rstrip(b" \t"), [rest.strip(b" \t")]
        if colon and _TOKEN.fullmatch(name):
            fields.append((name, value))
    joined: list[Field] = [(name, b" ".join(parts).strip(b" ")) for name, parts in fields]
    protocol = f"HTTP/{(found[1] or b'1.0').decode()}"
    return Response(int(found[2]), found[3], Headers(tuple(joined)), protocol)


def listed(response: Response, name: str) -> list[str]:
    """The members of a header that holds a list, in lower case."""
    values = response.headers.get_all(name)
    return [member.strip().lower() for value in values for member in value.split(",")]


def declared_length(response: Response) -> int | None:
    """A length that is no number counts as none. Two that differ leave the body's end unknown."""
    lengths = {int(text) for text in listed(response, "content-length") if _LENGTH.fullmatch(text)}
    if len(lengths) > 1:
        raise FetchError("the reply declares two different lengths", transient=False)
    return lengths.pop() if lengths else None


def keeps_alive(response: Response) -> bool:
    options = listed(response, "connection") + listed(response, "proxy-connection")
    return "close" not in options and (response.protocol == "HTTP/1.1" or "keep-alive" in options)
