"""The files under _warcsieve/: the runtime itself, and the data that it loads on demand."""

import base64
import gzip
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from functools import cached_property
from importlib import resources
from itertools import chain
from operator import attrgetter
from os.path import commonpath

from warcsieve import limits, links, urls
from warcsieve.archive import Capture
from warcsieve.archive.secrets.redaction import (
    REDACTED,
    has_secret,
    redact_request,
    redact_response,
    redact_url,
)
from warcsieve.export.runtime import traffic
from warcsieve.export.runtime.catalog import Holding, RuntimeCatalog, data_name
from warcsieve.export.runtime.misses import ScriptUses
from warcsieve.export.runtime.needs import Needs, needs_of
from warcsieve.export.runtime.scripts import JAVASCRIPT, PageScript, js_literal
from warcsieve.export.site import SUPPORT, UNREADABLE, File, Site
from warcsieve.http.messages import REDIRECT_STATUSES
from warcsieve.media import extension_of, first_bytes, is_page

log = logging.getLogger(__name__)

type SupportFile = tuple[str, Iterable[bytes]]

RUNTIME_PATH = f"{SUPPORT}/runtime.js"
# What a page can ask for, besides the runtime: see `SupportFiles`.
WANT_RUNTIME, WANT_ADAPTED, WANT_CODE, WANT_TRAFFIC = "runtime", "adapted", "code", "traffic"
WANT_TEXT = "text"

# They share one scope, and run in this order.
_RUNTIME_PARTS = (
    *("patching", "addresses", "silence", "store", "misses", "matching", "catalog", "requests"),
    *("styles", "elements", "modules", "navigation", "location", "handlers", "watching"),
    *("workers", "cookies", "rescue", "exposing"),
)
# Few but scripts have a use for these, so they are offered even if no script was seen to ask.
_DATA_TYPE = re.compile(r".*[/+](json|yaml|csv|markdown|wasm)|application/xml")
_DATA_BYTES = 8 * limits.MIB
# Any of these may be fetched, but most never are: their second copies are packed, and bounded.
_TEXT_TYPE = re.compile(r"text/.*|.*\+xml")
_TEXT_BUDGET, _BYTES_BUDGET = 256 * limits.MIB, 16 * limits.MIB
_PACKED_FILES = 20_000
_STREAM_BUDGET = 512 * limits.MIB
_WORKER_EXTRAS = 50
_SELECTING_NAMES = 100
_REQUEST_BODY_BYTES = 256 * limits.KIB
_CSS_MODULE = re.compile(rb"""type["']?\s*:\s*["']css["']""")
_HEADER = re.compile(rb"[\w!#$%&'*+.^`|~-]+: [^\0\r\n]*")
_UNWANTED_HEADER = re.compile(
    rb"cookie|auth|token|secret|-encoding|content-(length|range)|connection|keep-alive|-policy"
    rb"|report|^nel$|alt-svc|^date$|^server$|^vary$|access-control|strict-transport",
    re.I,
)


def adapted_path(file: File) -> str:
    return f"{SUPPORT}/{data_name('adapted', file.url)}.js"


def runtime_source() -> bytes:
    folder = resources.files(__package__) / "js"
    parts = "\n".join((folder / f"{name}.js").read_text() for name in _RUNTIME_PARTS)
    title = "// warcsieve's runtime. It answers this page's scripts from the files in this folder."
    return f'{title}\n(() => {{\n"use strict";\n\n{parts}}})();\n'.encode()


def _data_path(name: str) -> str:
    return f"{SUPPORT}/data/{name}.js"


def _data_file(name: str, value: object) -> SupportFile:
    text = f"warcsieve.deliver({js_literal(name)},{js_literal(value)});\n"
    return _data_path(name), [text.encode()]


class SupportFiles:
    """Yields each file as soon as it is known, so that only one body is in memory at a time.

    WANT_TRAFFIC offers what scripts were seen to fetch, WANT_CODE the source of each script for
    use as a module or worker, and WANT_ADAPTED copies of the classic scripts that need changes.
    WANT_TEXT offers pages and other text. `routes` gives the path of each route's file. `keep`
    says whether a path is there already, and spares it if so.
    """

    def __init__(
        self, site: Site, wants: Set[str], routes: Mapping[str, str], keep: Callable[[str], bool]
    ) -> None:
        self._site = site
        self._wants = wants
        self._routes = routes
        self._keep = keep
        self._read = ScriptUses.of(site.archive.path).read
        self._asked_for: set[str] = set()
        self._catalog = RuntimeCatalog()
        self._entries: dict[str, Holding] = {}
        self._bodies: set[str] = set()
        self._imports_css = False
        self._stream_room = _STREAM_BUDGET

    def __iter__(self) -> Iterator[SupportFile]:
        yield RUNTIME_PATH, [runtime_source()]
        yield f"{SUPPORT}/hold.js", [b"warcsieve.resumeParser();\n"]
        files = sorted(self._site.files.values(), key=lambda file: file.url)
        self._entries = {file.url: {"url": file.url, "file": file.path} for file in files}
        scripts = [file for file in files if file.type == JAVASCRIPT and not file.is_error]
        with_code = (
            WANT_CODE in self._wants
            or any(file.url in self._read for file in scripts)
            or (WANT_ADAPTED in self._wants and any(map(self._loads_code, scripts)))
        )
        if with_code or WANT_ADAPTED in self._wants:
            for file in scripts:
                yield from _skipping_damage(file.url, self._script(file, with_code))
        for asked in traffic.script_requests(self._site, with_gets=WANT_TRAFFIC in self._wants):
            yield from _skipping_damage(asked.capture.url, self._asked(asked))
        for url in sorted(self._read):
            yield from _skipping_damage(url, self._missed(url))
        for file in files:
            yield from _skipping_damage(file.url, self._data(file))
            if links.is_playlist(file.type) and WANT_TEXT in self._wants:
                yield from _skipping_damage(file.url, self._playlist(file))
        for file in self._to_pack(files) if WANT_TEXT in self._wants else ():
            yield from _skipping_damage(file.url, self._packed(file))
        self._fill_catalog()
        yield from (_data_file(name, value) for name, value in self._catalog.data())

    def _fill_catalog(self) -> None:
        for url, location in sorted(self._site.redirects.items()):
            self._catalog.add(url, {"location": location}, near_matches=True)
        for url, entry in self._entries.items():
            file = self._site.files.get(url)
            is_plain_page = file and is_page(file.type) and url not in self._asked_for
            self._catalog.add(url, entry, near_matches=not is_plain_page)
        for url, path in self._routes.items():
            entry = self._entries.get(url, {}) | {"url": url, "file": path, "isRoute": True}
            self._catalog.add(url, entry, near_matches=False)
        for url, names in _selecting_names(self._site).items():
            self._catalog.add_selecting(url, names)

    def _loads_code(self, file: File) -> bool:
        try:
            return Needs.CODE in needs_of(self._site.read(file))
        except UNREADABLE:
            return False

    def _script(self, file: File, with_code: bool) -> Iterator[SupportFile]:
        script, entry = PageScript.of(self._site, file), self._entries[file.url]
        if not script.is_module and (adapted := script.adapted()):
            entry["adapted"] = adapted_path(file)
            yield adapted_path(file), [adapted.encode("utf-8-sig")]
        if with_code:
            entry["code"] = name = data_name("code", file.url)
            yield _data_file(name, script.parts())
            self._imports_css |= _CSS_MODULE.search(script.source) is not None
            if b"importScripts" in script.source:
                entry["imports"] = self._imported_by(file, script)

    def _imported_by(self, worker: File, script: PageScript) -> list[str]:
        """The scripts that a worker names, or was seen to load."""
        literals = re.findall(rb"""["']([^"'\s]{1,500}\.js(?:\?[^"'\s]*)?)["']""", script.source)
        named = {urls.resolve(worker.url, literal.decode()) for literal in literals}
        missed = (url for url in self._read if extension_of(url) == "js")
        nearest = sorted(missed, key=lambda url: (-len(commonpath([url, worker.url])), url))
        named.update(nearest[:_WORKER_EXTRAS])
        return sorted(
            file.url
            for file in self._site.files.values()
            if file.type == JAVASCRIPT and (file.url in named or self._referer(file) == worker.url)
        )

    def _referer(self, file: File) -> str | None:
        return self._site.archive.request(self._site.capture(file)).headers.get("referer")

    def _asked(self, asked: traffic.Asked) -> Iterator[SupportFile]:
        capture, request = asked
        if capture.method == "GET":
            file = self._site.files.get(capture.url)
            if capture.status in REDIRECT_STATUSES or (capture.status == 206 and not file):
                return
            if file and _stands_in(chosen := self._site.capture(file), capture):
                capture = chosen
            entry = self._entries.setdefault(capture.url, {"url": capture.url})
            self._asked_for.add(capture.url)
            yield from self._reply(capture, entry)
        elif len(request.body) <= _REQUEST_BODY_BYTES:
            entry = {"url": capture.url}
            if capture.status in REDIRECT_STATUSES and capture.location:
                entry = {"location": capture.location, "keepsMethod": capture.status >= 307}
            else:
                yield from self._reply(capture, entry)
            # Even an archive that keeps secrets must not hand them to the export.
            safe = redact_request(request)
            self._catalog.add_variant(safe.url, entry, capture.method, _body_text(safe.body))

    def _missed(self, url: str) -> Iterator[SupportFile]:
        """Whatever a script was seen to lack, even an error, which it may well expect."""
        site = self._site
        if found := site.find(url):
            capture: Capture | None = site.capture(found[0])
        else:
            capture = site.archive.latest(url, at=site.selection.at)
            if not capture or capture.status < 400 or not site.selection.admits(capture):
                return
        if capture and "reply" not in (
            entry := self._entries.setdefault(capture.url, {"url": capture.url})
        ):
            self._asked_for.add(capture.url)
            yield from self._reply(capture, entry)

    def _playlist(self, file: File) -> Iterator[SupportFile]:
        """A script's player gets only the renditions that are here, and may read their parts."""
        parts: list[File] = []

        def address(reference: str) -> str | None:
            url = urls.resolve(file.url, reference)
            if not (url and (found := self._site.find(url))) or found[0].is_error:
                return None
            parts.append(found[0])
            return redact_url(reference)

        body = links.local_playlist(self._site.read(file), file.type, address)
        name = data_name("body", f"playlist {file.url}")
        yield _data_file(name, _body_value(body))
        self._entries[file.url]["reply"] = _plain_reply(file, name)
        for part in parts:
            entry = self._entries[part.url]
            is_due = "reply" not in entry and not links.is_playlist(part.type)
            if is_due and part.size <= min(self._stream_room, limits.PARSED_BYTES):
                self._stream_room -= part.size
                yield from self._reply(self._site.capture(part), entry)

    def _to_pack(self, files: list[File]) -> Iterator[File]:
        """The smallest go first. A file of no known type is as likely a download as data."""
        room = {True: _TEXT_BUDGET, False: _BYTES_BUDGET}
        unread = (file for file in files if "reply" not in self._entries[file.url])
        for file in sorted(unread, key=attrgetter("size"))[:_PACKED_FILES]:
            is_text = _TEXT_TYPE.fullmatch(file.type) is not None
            is_offered = is_text or file.type == "application/octet-stream"
            if is_offered and not file.is_download and file.size <= min(room[is_text], _DATA_BYTES):
                room[is_text] -= file.size
                yield file

    def _packed(self, file: File) -> Iterator[SupportFile]:
        hides = is_page(file.type) and self._has_secret_urls
        name = data_name("body", f"packed {file.source} {hides}")
        if name not in self._bodies and not self._keep(_data_path(name)):
            body = self._site.read(file)
            packed = gzip.compress(self._without_secrets(file, body) if hides else body, 1, mtime=0)
            yield _data_file(name, {"gzip": base64.b64encode(packed).decode()})
        self._bodies.add(name)
        self._entries[file.url]["reply"] = _plain_reply(file, name)

    @cached_property
    def _has_secret_urls(self) -> bool:
        held = chain(self._site.files, self._site.redirects)
        return any(REDACTED in url or has_secret(url) for url in held)

    def _without_secrets(self, page: File, body: bytes) -> bytes:
        """The page's own file does not show the secrets in its links either."""
        scan = self._site.scan(page, body)
        texts = (target.text for target in scan.targets)
        return links.rewrite(body, scan, [redact_url(t) if has_secret(t) else None for t in texts])

    def _data(self, file: File) -> Iterator[SupportFile]:
        entry = self._entries[file.url]
        is_data = _DATA_TYPE.fullmatch(file.type) or (self._imports_css and file.type == "text/css")
        if is_data and "reply" not in entry:
            capture = self._site.capture(file)
            if capture.size <= _DATA_BYTES:
                yield from self._reply(capture, entry)

    def _reply(self, capture: Capture, entry: Holding) -> Iterator[SupportFile]:
        partial = capture.status == 206
        name = data_name("body", capture.url if partial else capture.digest)
        if name not in self._bodies and (partial or not self._keep(_data_path(name))):
            body = first_bytes(self._site.chunks_of(capture), limits.PARSED_BYTES + 1)
            if len(body) > limits.PARSED_BYTES:
                log.warning("%s is too large for a script to read from disk", capture.url)
                return
            yield _data_file(name, _body_value(body))
        self._bodies.add(name)
        response = redact_response(self._site.archive.response(capture))
        entry["reply"] = {
            "status": 200 if partial else capture.status,
            "statusText": re.sub(rb"[^ -~]", b"", b"OK" if partial else response.reason).decode(),
            "type": response.headers.content_type or "",
            "headers": [
                (field.decode(), value.decode("latin-1"))
                for field, value in response.headers
                if _HEADER.fullmatch(b"%s: %s" % (field, value))
                and not _UNWANTED_HEADER.search(field)
            ],
            "body": name,
        }


def _plain_reply(file: File, body: str) -> Holding:
    kind = re.sub(r"[^ -~]", "", file.type + (f"; charset={file.charset}" if file.charset else ""))
    return {
        "status": min(file.status, 599) if file.is_error else 200,
        "statusText": "" if file.is_error else "OK",
        "type": kind,
        "headers": [("content-type", kind)],
        "body": body,
    }


def _selecting_names(site: Site) -> dict[str, set[str]]:
    """For each address without a query, the parameters with which it gave some other page."""
    names: dict[str, set[str]] = defaultdict(set)
    for file in site.files.values():
        plain, _, query = file.url.partition("?")
        if query and not (plain in site.files and site.files[plain].source == file.source):
            names[plain].update(field.partition("=")[0] for field in query.split("&"))
    return {url: set(sorted(found)[:_SELECTING_NAMES]) for url, found in names.items()}


def _stands_in(chosen: Capture, asked: Capture) -> bool:
    """The export's choice is the better one, unless the server gives scripts something else."""
    if asked.status >= 400:
        return True
    may_be_fragment = is_page(asked.mime or "") and asked.run_id == chosen.run_id
    return chosen.mime == asked.mime and (asked.status != 200 or not may_be_fragment)


def _body_text(body: bytes) -> str:
    """As js/requests.js reads a request's body: binary ones must stay distinct."""
    try:
        return body.decode()
    except UnicodeDecodeError:
        return body.decode("latin-1")


def _body_value(body: bytes) -> dict[str, str]:
    try:
        return {"text": body.decode()}
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(body).decode()}


def _skipping_damage(url: str, outputs: Iterator[SupportFile]) -> Iterator[SupportFile]:
    try:
        yield from outputs
    except UNREADABLE as error:
        log.warning("scripts will not find %s: %s", url, error)
