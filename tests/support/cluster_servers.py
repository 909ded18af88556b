"""A real PostgreSQL and a real S3-compatible server (MinIO), each on loopback."""

import glob
import http.client
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from support.commands import REPOSITORY, wait_until

HOST = "127.0.0.1"
USER = "crawler"
PASSWORD = "hunter2-of-the-database"
S3_SECRET = "hunter2-of-the-store"


class NotInstalled(Exception):
    pass


def _require(program, *folders):
    if found := shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *folders])):
        return Path(found).resolve()
    raise NotInstalled(f"{program} is not installed; .ci/run installs it")


class _Server:
    """A context manager. After `stop`, `start` brings it back with its port and its data."""

    stop_signal = signal.SIGKILL

    def __enter__(self):
        with socket.create_server((HOST, 0)) as listener:
            self.port = listener.getsockname()[1]
        # Not under pytest's folder, which another user may not enter.
        self.folder = Path(tempfile.mkdtemp(prefix="warcsieve-server-"))
        self._numbers = itertools.count(1)
        self.process = None
        try:
            self._set_up()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        if self.process:
            return
        log = self.folder / "output.log"
        with log.open("ab") as output:
            self.process = self._spawn(stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        wait_until(lambda: self.process.poll() is not None or self._is_ready(), "a server")
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()
            self.process = None


class Postgres(_Server):
    """Stopping it is a crash. Unless it is `durable`, it does not wait for the disk."""

    stop_signal = signal.SIGQUIT

    def __init__(self, durable=False):
        self._programs = _require("initdb", *glob.glob("/usr/lib/postgresql/*/bin")).parent
        self._durable = durable
        # It refuses to run as root.
        self._as_owner = {"user": "nobody"} if os.geteuid() == 0 else {}

    def url(self, database="postgres"):
        return f"postgresql://{USER}:{PASSWORD}@{HOST}:{self.port}/{database}"

    def new_database(self):
        """Gives its URL."""
        import psycopg

        name = f"crawls{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _set_up(self):
        password = self.folder / "password"
        password.write_text(PASSWORD)
        if self._as_owner:
            for path in (self.folder, password):
                shutil.chown(path, **self._as_owner)
        options = ["--no-sync", "--no-locale", "-E", "UTF8", "-A", "scram-sha-256", "-U", USER]
        command = [self._programs / "initdb", *options, "--pwfile=password", "data"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True, **self._as_owner)

    def _spawn(self, **streams):
        options = ["-h", HOST, "-p", str(self.port), "-k", "", *([] if self._durable else ["-F"])]
        command = [self._programs / "postgres", "-D", "data", *options]
        return subprocess.Popen(command, cwd=self.folder, **streams, **self._as_owner)

    def _is_ready(self):
        command = [self._programs / "pg_isready", "-q", "-h", HOST, "-p", str(self.port)]
        return subprocess.run(command).returncode == 0


class S3(_Server):
    def __init__(self):
        self._program = _require("minio", str(REPOSITORY / ".venv-minio" / "bin"))

    @property
    def environment(self):
        """The usual variables, for a client of this server."""
        return {
            "AWS_ENDPOINT_URL": f"http://{HOST}:{self.port}",
            "AWS_ACCESS_KEY_ID": USER,
            "AWS_SECRET_ACCESS_KEY": S3_SECRET,
            "AWS_REGION": "us-east-1",
        }

    def new_bucket(self):
        """Gives its name."""
        name = f"bucket{next(self._numbers)}"
        login = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{USER}:{S3_SECRET}"]
        command = ["curl", "-fsS", "--noproxy", "*", "-X", "PUT", *login]
        subprocess.run([*command, f"http://{HOST}:{self.port}/{name}"], check=True)
        return name

    def _set_up(self):
        (self.folder / "data").mkdir()

    def _spawn(self, **streams):
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "MINIO_ROOT_USER": USER,
            "MINIO_ROOT_PASSWORD": S3_SECRET,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",  # or it would ask its makers for news
        }
        command = [self._program, "server", "--quiet", "--address", f"{HOST}:{self.port}", "data"]
        return subprocess.Popen(command, cwd=self.folder, env=environment, **streams)

    def _is_ready(self):
        with suppress(OSError), closing(http.client.HTTPConnection(HOST, self.port)) as connection:
            connection.request("GET", "/minio/health/cluster")
            return connection.getresponse().status == 200
        return False
