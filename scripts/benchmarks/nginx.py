"""The origin: nginx on loopback, with a log of what each tool asked of it."""

import http.client
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.programs import output_of, require
from benchmarks.servers import HOST, free_port, serving

# One process and no workers, so that it reads files as the user who starts it, root too.
_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{ worker_connections 4096; }}
http {{
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    types {{
        text/html html; text/css css; text/javascript js; text/plain txt; text/xml xml;
        image/png png; image/svg+xml svg; application/json json;
    }}
    default_type application/octet-stream;
    log_format brief '$status $request_uri';
    access_log access.log brief;
    log_not_found off; sendfile on; keepalive_requests 1000000;
    server {{
        listen {host}:{port};
        root "{root}";
        location = /no-such-file {{ access_log off; return 204; }}
        {extra}
    }}
}}
"""
_TLS = "listen {host}:{port} ssl; ssl_certificate origin.pem; ssl_certificate_key origin.key;"


class Hit(NamedTuple):
    status: int
    target: str


@dataclass(frozen=True)
class Origin:
    folder: Path
    port: int
    tls_port: int | None

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def front_page(self) -> str:
        return f"{self.url}/index.html"

    @property
    def tls_url(self) -> str:
        return f"https://{HOST}:{self.tls_port}"

    @property
    def certificate(self) -> Path:
        return self.folder / "origin.pem"

    def take_hits(self) -> list[Hit]:
        """The requests since the last call."""
        # nginx logs a request after its reply, but before it answers another.
        with closing(http.client.HTTPConnection(HOST, self.port)) as connection:
            connection.request("HEAD", "/no-such-file")
            connection.getresponse()
        log = self.folder / "access.log"
        lines = [line.partition(" ") for line in log.read_text().splitlines()]
        os.truncate(log, 0)
        return [Hit(int(status), target) for status, _, target in lines]


@contextmanager
def serve(
    root: Path, work: Path, locations: str = "", *, tls_for: Sequence[str] = ()
) -> Iterator[Origin]:
    """`tls_for` are the addresses in its certificate, if it is to have one."""
    program, folder = require("nginx"), work / "nginx"
    folder.mkdir(exist_ok=True)
    origin = Origin(folder, free_port(), free_port() if tls_for else None)
    if tls_for:
        _make_certificate(folder, tls_for)
        locations += _TLS.format(host=HOST, port=origin.tls_port)
    config = _CONFIG.format(host=HOST, port=origin.port, root=root, extra=locations)
    (folder / "nginx.conf").write_text(config)
    with serving([program, "-p", str(folder), "-c", "nginx.conf"], origin.port, folder):
        yield origin


def _make_certificate(folder: Path, hosts: Sequence[str]) -> None:
    arguments = (
        "req -x509 -newkey rsa:2048 -nodes -days 2 -keyout origin.key -out origin.pem "
        f"-subj /CN={HOST} -addext subjectAltName=IP:{',IP:'.join(hosts)}"
    )
    output_of([require("openssl"), *arguments.split()], folder)
