"""Workers and submitting commands, as processes around a real database and a store."""

import asyncio
import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import threading
from concurrent.futures import Future
from pathlib import Path

import psycopg

from support.commands import WARCSIEVE, wait_until, warcsieve
from warcsieve.archive import Archive

_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n"


class Running:
    """A command in the background, whose output can be read while it runs."""

    def __init__(self, arguments, log, environment, terminal=False):
        self._log = log
        command = [WARCSIEVE, *map(str, arguments)]
        if terminal:
            command = ["script", "-qefc", f"exec {shlex.join(command)}", "/dev/null"]
            environment = environment | {"TERM": "xterm", "COLUMNS": "200"}
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
                cwd=log.parent,
            )

    @property
    def output(self):
        return self._log.read_text()

    def says(self, text):
        wait_until(lambda: text in self.output or self.process.poll() is not None, repr(text))
        assert text in self.output, self.output
        return self

    def send(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ends(self, status=0):
        assert self.process.wait(240) == status, self.output
        assert "Traceback" not in self.output, self.output
        return self.output

    def stop(self):
        self.send(signal.SIGTERM)
        return self.ends()


class Cluster:
    """A context manager that ends what it has started."""

    def __init__(self, url, store, folder, environment=()):
        self.url = url
        self.store = store
        self.folder = Path(folder)
        # For what killed workers leave. Not in `folder`: Chromium's socket needs a short path.
        self._temporary = tempfile.TemporaryDirectory(prefix="ws-", ignore_cleanup_errors=True)
        self.environment = {**os.environ, "TMPDIR": self._temporary.name, **dict(environment)}
        self.started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in self.started:
            each.kill()
            print(each.process.args[1], "said:", each.output[-3000:], sep="\n")
        self._temporary.cleanup()

    def start(self, *arguments, **options):
        log = self.folder / f"{arguments[0]}-{len(self.started)}.log"
        self.started.append(Running(arguments, log, self.environment, **options))
        return self.started[-1]

    def worker(self, *options, private=True):
        allowed = ["--allow-private"] if private else []
        return self.start("worker", "--cluster", self.url, *allowed, *options)

    def submit(self, *arguments, **options):
        shared = "--cluster", self.url, "--store", self.store
        return self.start("crawl", *arguments, *shared, **options)

    def run(self, *arguments, command="crawl", **options):
        shared = ("--cluster", self.url, "--store", self.store)
        return warcsieve(command, *arguments, *shared, env=self.environment, **options)

    def rows(self, sql, *parameters):
        with psycopg.connect(self.url, autocommit=True, options="-c search_path=warcsieve") as db:
            cursor = db.execute(sql, parameters or None)
            return cursor.fetchall() if cursor.description else []


def links(*targets):
    return "".join(f'<a href="{target}">{target}</a> ' for target in targets)


def captures_in(archive, run=None):
    with Archive.open(archive) as opened:
        return list(opened.captures(run=run))


def kept_in(archive, run=None):
    """With a URL as often as it was captured."""
    return sorted((each.url, each.status, each.digest) for each in captures_in(archive, run))


def verdicts_in(archive):
    """Each URL's last."""
    with Archive.open(archive) as opened:
        return {v.url: (v.verdict, v.stage, v.rule, v.source) for v in opened.verdicts()}


@contextlib.contextmanager
def many_hosts(count, page):
    """One thread answers for many loopback addresses, with `page(origin, target)`. Gives them."""

    async def answer(reader, writer):
        origin = "http://{}:{}".format(*writer.get_extra_info("sockname"))
        with contextlib.closing(writer), contextlib.suppress(EOFError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                body = page(origin, head.split()[1].decode()).encode()
                writer.write(_HEAD % len(body) + body)

    async def serve():
        async with contextlib.AsyncExitStack() as stack:
            origins = []
            for number in range(1, count + 1):
                server = await asyncio.start_server(answer, f"127.0.1.{number}", 0)
                stack.callback(server.close)
                origins.append("http://{}:{}".format(*server.sockets[0].getsockname()))
            listening.set_result(origins)
            await asyncio.wrap_future(ending)

    listening, ending = Future(), Future()
    thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
    thread.start()
    try:
        yield listening.result(60)
    finally:
        ending.set_result(None)
        thread.join()
