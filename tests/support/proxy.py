"""Real proxy processes on free ports, and a client that goes through them."""

import base64
import http.client
import re
import signal
import ssl
import subprocess
import tempfile
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from urllib.parse import urlsplit

from support.commands import BIN, REPOSITORY, WARCSIEVE, wait_until
from warcsieve.archive import Archive

ADDON = REPOSITORY / "addon" / "main.py"
PATIENCE = 120


@dataclass
class Answer:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self):
        return self.body.decode()


class Client:
    def __init__(self, port, ca_file):
        self.port, self.ca_file = port, ca_file

    def connect(self, url, login=None):
        """A connection for the origin of this URL, to pass as `client` and so reuse."""
        parts = urlsplit(url)
        if parts.scheme == "http":
            return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        trust = ssl.create_default_context(cafile=self.ca_file)
        client = http.client.HTTPSConnection(
            "127.0.0.1", self.port, timeout=PATIENCE, context=trust
        )
        client.set_tunnel(parts.hostname, parts.port or 443, _login_headers(login))
        return client

    def open(self, url, method="GET", body=None, headers=None, login=None, client=None):
        """The response, with its body still unread."""
        client = client or self.connect(url, login)
        headers = dict(headers or {})
        if url.startswith("https:"):
            url = "/" + url.split("/", 3)[3]
        else:
            headers |= _login_headers(login)
        client.request(method, url, body, headers)
        response = client.getresponse()
        response.client = client
        return response

    def fetch(self, url, method="GET", body=None, headers=None, login=None, client=None):
        """Reads the whole answer. A broken transfer raises, as http.client does."""
        response = self.open(url, method, body, headers, login, client)
        try:
            return Answer(response.status, response.headers, response.read())
        finally:
            if client is None:
                response.close()
                response.client.close()


class Proxy(Client):
    """A context manager. Leaving it stops the process, unless `stop` or `wait` already did."""

    def __init__(self, command, archive, ca_dir, **options):
        self.archive = Path(archive).resolve()
        self.ca_file = Path(ca_dir).resolve() / "mitmproxy-ca-cert.pem"
        self._log = tempfile.NamedTemporaryFile("ab")  # noqa: SIM115
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            **options,
        )
        self.pid = self.process.pid
        try:
            self.port = int(self.wait_for_output(r"Listening on [^ ]+:(\d+)")[1])
        except BaseException:
            self.process.kill()
            raise
        self.url = f"http://127.0.0.1:{self.port}"

    @property
    def output(self):
        return Path(self._log.name).read_text(errors="replace")

    def wait_for_output(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.output)
            assert match or not ended, f"the proxy ended without {pattern!r}:\n{self.output}"
            return match

        return wait_until(found, pattern)

    def captures(self, url=None):
        with Archive.open(self.archive) as archive:
            return list(archive.captures(url=url))

    def captured(self, url, count=1):
        """Waits until the URL has been stored `count` times, and gives the last capture."""
        return wait_until(lambda: self.captures(url)[count - 1 :], f"a capture of {url}")[-1]

    def judged(self, url, verdict):
        """Waits until the URL's last verdict is accept, refuse or fail, and gives it."""

        def last():
            with Archive.open(self.archive) as archive:
                return [row for row in list(archive.verdicts(url))[-1:] if row.verdict == verdict]

        return wait_until(last, f"{url} to be recorded as {verdict}")[0]

    def body(self, url):
        capture = self.captured(url)
        with Archive.open(self.archive) as archive:
            return b"".join(archive.raw_body(capture))

    def wait(self, status=0):
        self.process.wait(PATIENCE)
        assert status in (None, self.process.returncode), self.output
        assert not re.search("Traceback|crashed", self.output), self.output
        return self.output

    def stop(self, status=0, how=signal.SIGTERM):
        """Ends the run cleanly, so that all that was sent is stored. Gives the output."""
        self.process.send_signal(how)
        return self.wait(status)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if failure:
                print(self.output)
            elif self.process.poll() is None:
                self.stop()
        finally:
            self.process.kill()
            self.process.wait()


def start_proxy(*arguments, command="proxy", archive="archive", ca_dir="ca", **options):
    """`warcsieve proxy`, or with `command="replay"` that one."""
    line = [WARCSIEVE, command, "-p", 0, "-a", archive, "--ca-dir", ca_dir, *arguments]
    return Proxy(line, archive, ca_dir, **options)


def mitmdump_command(*arguments, script=ADDON, ca_dir="ca", **settings):
    """Keywords become `--set key=value`, once for each item of a list."""
    line = [BIN / "mitmdump", "-s", script, "-p", 0, "--set", f"confdir={ca_dir}", *arguments]
    for key, values in settings.items():
        for value in values if isinstance(values, list) else [values]:
            line += ["--set", f"{key}={value}"]
    return list(map(str, line))


def start_mitmdump(*arguments, archive="archive", ca_dir="ca", **settings):
    line = mitmdump_command(*arguments, ca_dir=ca_dir, archive=archive, **settings)
    return Proxy(line, archive, ca_dir)


def mitmdump(*arguments, status=0, **settings):
    """Runs mitmdump to its end, as for a crawl or for bad input."""
    done = subprocess.run(
        mitmdump_command(*arguments, **settings),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )
    assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
    assert done.returncode == status, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def _login_headers(login):
    if not login:
        return {}
    return {"Proxy-Authorization": "Basic " + base64.b64encode(login.encode()).decode()}
