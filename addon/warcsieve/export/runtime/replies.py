"""What `fetch` and XMLHttpRequest are answered with. A page can read no file, so each body that a
script may want has a second copy in a data file.
"""

import base64
import logging
import re
from collections.abc import Callable, Iterator, MutableMapping, Set
from functools import cached_property
from itertools import chain

from warcsieve import limits, links, urls
from warcsieve.archive import Capture
from warcsieve.archive.secrets.redaction import (
    REDACTED,
    has_secret,
    redact_request,
    redact_response,
    redact_url,
)
from warcsieve.archive.side_files.spilling_map import SpillingMap
from warcsieve.export.runtime import traffic
from warcsieve.export.runtime.catalog import (
    Holding,
    RuntimeCatalog,
    SupportFile,
    data_file,
    data_name,
    data_path,
)
from warcsieve.export.runtime.packing import DATA_BYTES, packed_file, packed_name, worth_packing
from warcsieve.export.site import UNREADABLE, File, Site
from warcsieve.http.messages import REDIRECT_STATUSES
from warcsieve.media import first_bytes, is_page

log = logging.getLogger(__name__)

# Few but scripts have a use for these, so they are offered even if no script was seen to ask.
_DATA_TYPE = re.compile(r".*[/+](json|yaml|csv|markdown|wasm)|application/xml")
_STREAM_BUDGET = 512 * limits.MIB
_REQUEST_BODY_BYTES = 256 * limits.KIB
_HEADER = re.compile(rb"[\w!#$%&'*+.^`|~-]+: [^\0\r\n]*")
_UNWANTED_HEADER = re.compile(
    rb"cookie|auth|token|secret|-encoding|content-(length|range)|connection|keep-alive|-policy"
    rb"|report|^nel$|alt-svc|^date$|^server$|^vary$|access-control|strict-transport",
    re.I,
)


class Replies:
    """Adds a `reply` to entries. `keep` says whether a path is there already, and spares it."""

    def __init__(
        self,
        site: Site,
        catalog: RuntimeCatalog,
        entries: MutableMapping[str, Holding],
        keep: Callable[[str], bool],
    ) -> None:
        self.asked_for = SpillingMap[str, bool](bool)
        self._site = site
        self._catalog = catalog
        self._entries = entries
        self._keep = keep
        self._bodies = SpillingMap[str, bool](bool)
        self._stream_room = _STREAM_BUDGET

    def to_requests(self, missed: Set[str], *, with_gets: bool) -> Iterator[SupportFile]:
        """For what scripts asked of the live site, and what they have missed in the copy."""
        for asked in traffic.script_requests(self._site, with_gets=with_gets):
            yield from skipping_damage(asked.capture.url, self._asked(asked))
        for url in sorted(missed):
            yield from skipping_damage(url, self._missed(url))

    def of_data(self, *, with_css: bool) -> Iterator[SupportFile]:
        for file in self._site.files.values():
            if _DATA_TYPE.fullmatch(file.type) or (with_css and file.type == "text/css"):
                yield from skipping_damage(file.url, self._data(file))

    def of_text(self) -> Iterator[SupportFile]:
        for file in self._site.files.values():
            if links.is_playlist(file.type):
                yield from skipping_damage(file.url, self._playlist(file))
        unread = (file for file in self._site.files.values() if not self._has_reply(file.url))
        for file in worth_packing(unread):
            yield from skipping_damage(file.url, self._packed(file))

    def _asked(self, asked: traffic.Asked) -> Iterator[SupportFile]:
        capture, request = asked
        if capture.method == "GET":
            file = self._site.files.get(capture.url)
            if capture.status in REDIRECT_STATUSES or (capture.status == 206 and not file):
                return
            if file and _stands_in(chosen := self._site.capture(file), capture):
                capture = chosen
            self.asked_for[capture.url] = True
            yield from self._offer(capture)
        elif len(request.body) <= _REQUEST_BODY_BYTES:
            entry: Holding = {"url": capture.url}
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
        if capture and not self._has_reply(capture.url):
            self.asked_for[capture.url] = True
            yield from self._offer(capture)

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
        yield data_file(name, _body_value(body))
        self._entries[file.url] |= {"reply": _plain_reply(file, name)}
        for part in parts:
            is_due = not self._has_reply(part.url) and not links.is_playlist(part.type)
            if is_due and part.size <= min(self._stream_room, limits.PARSED_BYTES):
                self._stream_room -= part.size
                yield from self._offer(self._site.capture(part))

    def _packed(self, file: File) -> Iterator[SupportFile]:
        hides = is_page(file.type) and self._has_secret_urls
        name = packed_name(file, hides)
        if name not in self._bodies and not self._keep(data_path(name)):
            body = self._site.read(file)
            yield packed_file(name, self._without_secrets(file, body) if hides else body)
        self._bodies[name] = True
        self._entries[file.url] |= {"reply": _plain_reply(file, name)}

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
        if not self._has_reply(file.url) and file.size <= DATA_BYTES:
            yield from self._offer(self._site.capture(file))

    def _has_reply(self, url: str) -> bool:
        return "reply" in self._entries.get(url, ())

    def _offer(self, capture: Capture) -> Iterator[SupportFile]:
        entry = self._entries.setdefault(capture.url, {"url": capture.url})
        yield from self._reply(capture, entry)
        self._entries[capture.url] = entry

    def _reply(self, capture: Capture, entry: Holding) -> Iterator[SupportFile]:
        partial = capture.status == 206
        name = data_name("body", capture.url if partial else capture.digest)
        if name not in self._bodies and (partial or not self._keep(data_path(name))):
            body = first_bytes(self._site.chunks_of(capture), limits.PARSED_BYTES + 1)
            if len(body) > limits.PARSED_BYTES:
                log.warning("%s is too large for a script to read from disk", capture.url)
                return
            yield data_file(name, _body_value(body))
        self._bodies[name] = True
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


def skipping_damage(url: str, outputs: Iterator[SupportFile]) -> Iterator[SupportFile]:
    try:
        yield from outputs
    except UNREADABLE as error:
        log.warning("scripts will not find %s: %s", url, error)
