"""A loopback web server that says what it saw. Tests get one from the `serve` fixture."""

import contextlib
import mimetypes
import socket
import ssl
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

_used_ports = set()


@dataclass
class Reply:
    """An iterable body goes out chunked, unless `headers` gives a Content-Length."""

    body: str | bytes | Iterable[bytes] = b""
    type: str | None = "text/html"
    status: int = 200
    headers: dict[str, str] | list[tuple[str, str]] = field(default_factory=dict)


@dataclass
class Raw:
    """Exact bytes, or a function that is given the socket. The connection closes afterwards."""

    data: object


@dataclass
class Seen:
    method: str
    target: str
    headers: Message
    body: bytes
    sent: int = 0
    finished: threading.Event = field(default_factory=threading.Event)


def bound_to_new_port(host="127.0.0.1"):
    """A socket on a port that no earlier one had, since a shared archive knows that port's URLs."""
    while True:
        bound = socket.socket()
        bound.bind((host, 0))
        if (port := bound.getsockname()[1]) not in _used_ports:
            _used_ports.add(port)
            return bound
        bound.close()


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


def folder(root):
    """A route that serves the files below `root`: `serve({"*": folder(root)})`."""

    def answer(seen):
        path = Path(root, unquote(seen.target.partition("?")[0]).lstrip("/"))
        path = path / "index.html" if path.is_dir() else path
        if not path.is_file():
            return Reply("not found", status=404)
        return Reply(path.read_bytes(), mimetypes.guess_type(path)[0] or "application/octet-stream")

    return answer


class Origin:
    """Routes map a target, a path or "*" to HTML text, a Reply, a Raw or a function of a Seen."""

    def __init__(self, routes, host="127.0.0.1", authority=None):
        self.routes = dict(routes)
        self.requests = []
        self.connections = 0
        self.host = host
        self.scheme = "https" if authority else "http"
        self.tls = None
        if authority:
            self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert(host, "localhost").configure_cert(self.tls)
        self._server = _Server((host, 0), _Handler)
        self._server.origin = self
        self.port = self._server.server_address[1]
        self.authority = f"{host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, target="/"):
        return f"{self.scheme}://{self.authority}{target}"

    @property
    def targets(self):
        """What was asked for, in order, without robots.txt."""
        return [seen.target for seen in self.requests if seen.target != "/robots.txt"]

    def seen(self, target):
        return [seen for seen in self.requests if seen.target == target]

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def answer(self, seen):
        keys = (seen.target, seen.target.partition("?")[0], "*")
        route = next((self.routes[key] for key in keys if key in self.routes), None)
        reply = route(seen) if callable(route) else route
        if reply is None:
            return Reply("not found", status=404)
        return Reply(reply) if isinstance(reply, str | bytes) else reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def server_bind(self):
        self.socket.close()
        self.socket = bound_to_new_port(self.server_address[0])
        self.server_address = self.socket.getsockname()

    def finish_request(self, request, client_address):
        self.origin.connections += 1
        # Clients hang up and refuse certificates on purpose.
        with contextlib.suppress(ConnectionError, ssl.SSLError), contextlib.ExitStack() as stack:
            if self.origin.tls:
                secured = self.origin.tls.wrap_socket(request, server_side=True)
                request = stack.enter_context(secured)
            super().finish_request(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self):
        seen = Seen(self.command, self.requestline.split()[1], self.headers, self.read_body())
        self.server.origin.requests.append(seen)
        try:
            reply = self.server.origin.answer(seen)
            if not isinstance(reply, Raw):
                self.send(reply, seen)
                return
            self.close_connection = True
            if callable(reply.data):
                reply.data(self.connection)
            else:
                self.wfile.write(reply.data)
        finally:
            seen.finished.set()

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = answer

    def read_body(self):
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        parts = []
        while size := int(self.rfile.readline().split(b";")[0].strip() or b"0", 16):
            parts.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(parts)

    def send(self, reply, seen):
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        headers = list(reply.headers.items() if isinstance(reply.headers, dict) else reply.headers)
        given = {name.lower() for name, _ in headers}
        has_content = reply.status not in (204, 304)
        chunked = "content-length" not in given and not isinstance(body, bytes)
        if reply.type and "content-type" not in given:
            headers.append(("Content-Type", reply.type))
        if has_content and chunked:
            headers.append(("Transfer-Encoding", "chunked"))
        elif has_content and "content-length" not in given:
            headers.append(("Content-Length", str(len(body))))
        self.send_response_only(reply.status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD" or not has_content:
            return
        for chunk in filter(None, [body] if isinstance(body, bytes) else body):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if chunked else chunk)
            seen.sent += len(chunk)
        if chunked:
            self.wfile.write(b"0\r\n\r\n")
