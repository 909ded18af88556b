"""A small bundled site, served on loopback, for a first try without a network."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer

RULES = ("-*.zip", "-*/calendar*", "-mime:video/*")

_SITE = Path(__file__).with_name("site")
# Stand-ins for the bulky files that the rules refuse, which are not worth shipping.
_FILLERS = {
    "/media/tour.mp4": ("video/mp4", 3 << 20),
    "/downloads/logbooks.zip": ("application/zip", 1 << 20),
}


@contextlib.contextmanager
def served_site(port: int = 0) -> Iterator[str]:
    """Gives the site's URL, which has this port if that is free."""
    handler = functools.partial(_Handler, directory=str(_SITE))
    try:
        server = _Server(("127.0.0.1", port), handler)
    except (OSError, OverflowError):
        server = _Server(("127.0.0.1", 0), handler)
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/"
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer would look up the host's name.


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        with contextlib.suppress(ConnectionError):  # A refusal hangs up mid-body.
            if self.path not in _FILLERS:
                super().do_GET()
                return
            media_type, size = _FILLERS[self.path]
            self.send_response(200)
            self.send_header("Content-Type", media_type)
            self.send_header("Content-Length", str(size))
            self.end_headers()
            self.wfile.write(bytes(size))

    def log_message(self, format: str, *args: object) -> None:
        """The crawl reports what happens."""
