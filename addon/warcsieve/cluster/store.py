"""Where workers put their WARC files: a folder that all can reach, or an S3 bucket."""

from __future__ import annotations

import contextlib
import copy
import os
import re
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Self

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from warcsieve.cluster.faults import Outage, StoreDown
from warcsieve.errors import UsageError
from warcsieve.warc.files import sync_path

if TYPE_CHECKING:
    from obstore.store import S3Config

# Whoever submits a job leaves this in its folder. A worker touches no folder without it.
_MARKER = "warcsieve-job"
_FOLDER = re.compile(r"[0-9a-f-]+")
_FILE = re.compile(r"[a-z]+-[0-9a-f]{32}\.warc\.gz")
_BUCKET = re.compile(r"s3://([A-Za-z0-9][\w.-]*)(?:/([^?#@]*))?", re.A)
_ENDPOINT = re.compile(r"https?://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?(?:/[\w./-]*)?", re.A)
_KEY_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_SILENCE = timedelta(seconds=30)


def place_of(typed: str) -> str:
    """As every machine must spell it. Raises UsageError, which quotes nothing that may be a key."""
    if "://" not in typed:
        return str(Path(typed).expanduser().absolute())
    if not _BUCKET.fullmatch(typed):
        raise UsageError(
            "--store: expected a folder or s3://BUCKET/PATH; "
            "the endpoint and keys come from the usual AWS_ variables"
        )
    return typed.rstrip("/")


def new_names(kind: str) -> Iterator[str]:
    while True:
        yield f"{kind}-{os.urandom(16).hex()}.warc.gz"


class Store:
    """One job's folder in the store. Any thread may use it. Raises StoreDown."""

    def __init__(self, place: str, folder: str) -> None:
        self.place = place
        self.folder = folder
        self._on_outage: Callable[[Outage], object] = lambda outage: None
        self._local: Path | None = None
        self._objects: LocalStore | S3Store
        with self._explained():
            if not _FOLDER.fullmatch(folder):
                raise ValueError("this is no job's folder")
            if bucket := _BUCKET.fullmatch(f"{place}/{folder}"):
                self._objects, self._prefix = _bucket(bucket[1]), bucket[2]
            else:
                self._local = Path(place, folder)
                self._objects, self._prefix = LocalStore(place), folder

    @classmethod
    def create(cls, place: str) -> Store:
        """With a new folder."""
        folder = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(8).hex()}"
        if not _BUCKET.fullmatch(place):
            try:
                Path(place, folder).mkdir(parents=True)
            except OSError as error:
                raise StoreDown(f"cannot use the store {place}: {error.strerror}") from None
        store = cls(place, folder)
        store._put(_MARKER, b"")
        return store

    def remove(self) -> None:
        """For a folder that has no files."""
        with self._explained():
            self._objects.delete(f"{self._prefix}/{_MARKER}")
            if self._local:
                self._local.rmdir()

    def watched(self, on_outage: Callable[[Outage], object]) -> Self:
        """The same store, for a caller whose own callers may swallow an error."""
        view = copy.copy(self)
        view._on_outage = on_outage
        return view

    def check(self) -> None:
        """Makes sure that this is the very store which the job was given, and takes files."""
        with self._explained():
            self._objects.head(f"{self._prefix}/{_MARKER}")
        self._put(probe := next(new_names("probe")), b"")
        self.discard(probe)

    def put(self, file: Path) -> None:
        """The file is safe when this returns."""
        with self._explained():
            self._objects.head(f"{self._prefix}/{_MARKER}")  # A lost mount leaves an empty folder.
        self._put(file.name, file)

    def download(self, name: str, folder: Path) -> None:
        with self._explained():
            pieces = self._objects.get(self._path(name)).stream()
            with (folder / name).open("wb") as output:
                for piece in pieces:
                    output.write(piece)

    def read(self, name: str, start: int, end: int) -> memoryview:
        with self._explained():
            return memoryview(self._objects.get_range(self._path(name), start=start, end=end))

    def discard(self, name: str) -> None:
        """A file that stays behind costs only its space."""
        with contextlib.suppress(BaseError, OSError):
            self._objects.delete(self._path(name))

    def discard_all(self, kind: str) -> None:
        with contextlib.suppress(BaseError, OSError):
            for listed in self._objects.list(self._prefix).collect():
                name = listed["path"].rpartition("/")[2]
                if name.startswith(f"{kind}-") and _FILE.fullmatch(name):
                    self.discard(name)

    def _put(self, name: str, content: Path | bytes) -> None:
        with self._explained():
            self._objects.put(f"{self._prefix}/{name}", content)
            if self._local:
                sync_path(self._local / name)
                sync_path(self._local)

    def _path(self, name: str) -> str:
        if not _FILE.fullmatch(name):
            raise ValueError(f"{name!r} is no file of a worker's")
        return f"{self._prefix}/{name}"

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            outage = StoreDown(f"cannot use the store {self.place}: {_cause(error)}")
            self._on_outage(outage)
            raise outage from None


def _bucket(name: str) -> S3Store:
    """The endpoint and the keys are this machine's own. We wait out an outage ourselves.

    Without keys, the library would ask a cloud's metadata address for some.
    """
    key, secret = (os.environ.get(variable) for variable in _KEY_VARIABLES)
    if not (key and secret):
        raise ValueError(f"set {' and '.join(_KEY_VARIABLES)}")
    config: S3Config = {"access_key_id": key, "secret_access_key": secret}
    if endpoint := os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"):
        if not _ENDPOINT.fullmatch(endpoint):
            raise ValueError("expected http(s)://HOST[:PORT] in AWS_ENDPOINT_URL")
        config["endpoint"] = endpoint
    return S3Store(
        name,
        config=config,
        client_options={
            "allow_http": True,  # Only if the endpoint is written so.
            "timeout": timedelta(hours=6),
            "read_timeout": _SILENCE,
        },
        retry_config={"max_retries": 2, "retry_timeout": _SILENCE},
    )


def _cause(error: Exception) -> str:
    """The library's message is a dump of the request, with the server's words somewhere inside."""
    text = str(error)
    if said := re.search(r"<Message>(.*?)</Message>|message: \"(.*?)\"", text):
        return said[1] or said[2]
    if isinstance(error, FileNotFoundError):
        return "it lacks this job's files, so it is not the store that the job was given"
    return text.partition("\n")[0]
