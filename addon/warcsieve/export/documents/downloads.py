"""Keeps downloads downloading, under their own names. `download.js` says how."""

import base64
import html
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from warcsieve import limits, urls
from warcsieve.export.compressed import published_chunks
from warcsieve.export.disposition import Disposition
from warcsieve.export.documents.document import Document
from warcsieve.export.site import SUPPORT, UNREADABLE, File, Site, relative
from warcsieve.links import Role
from warcsieve.media import first_bytes, is_compressed

WANT = "download:"

SCRIPT_PATH = f"{SUPPORT}/download.js"
_FILE_BYTES = 8 * limits.MIB
_TOTAL_BYTES = 64 * limits.MIB


def offer_downloads(page: Document, site: Site) -> list[str]:
    """Adds the script to a page that needs it, and returns the page's wants."""
    offers = {}
    roles = (Role.DOWNLOAD, Role.PAGE) if site.has_attachments else (Role.DOWNLOAD,)
    for target, url in zip(page.scan.targets, page.urls, strict=True):
        if target.role not in roles:
            continue
        is_marked = target.role == Role.DOWNLOAD
        file = found[0] if url and (found := site.find(url)) else None
        if not file or file.is_error or file.size > _FILE_BYTES:
            continue
        if is_marked or file.attachment:
            offered = Disposition.parse(site.capture(file).disposition).name
            name = offered or unquote(urls.path(file.url)).rpartition("/")[2]
            name = name if offered or "." in name else file.path.rpartition("/")[2]
            if (is_marked and not offered) or not _downloads_as(file, name):
                offers[file.url] = {
                    "href": relative(page.file.path, file.path),
                    "id": f"{file.source:x}",
                    "name": name,
                    "named": bool(offered),
                    "attachment": file.attachment,
                }
    if offers:
        files = html.escape(json.dumps(list(offers.values())))
        source = relative(page.file.path, SCRIPT_PATH)
        page.add_to_head(f'<script src="{source}" data-files="{files}"></script>')
    return [WANT + url for url in offers]


def support_files(site: Site, wants: Iterable[str]) -> Iterator[tuple[str, Iterable[bytes]]]:
    """The smallest go first, so that a site of many documents is not stored twice."""
    files = {file.source: file for want in wants if (file := site.files.get(want[len(WANT) :]))}
    yield SCRIPT_PATH, [Path(__file__).with_name("download.js").read_bytes()]
    room = _TOTAL_BYTES
    for file in sorted(files.values(), key=lambda file: (file.size, file.source)):
        try:
            body = first_bytes(published_chunks(site, file), _FILE_BYTES + 1)
        except UNREADABLE:
            continue
        if len(body) > min(room, _FILE_BYTES):
            continue
        room -= len(body)
        script = [b'document.currentScript.deliver("', base64.b64encode(body), b'");\n']
        yield data_path(file.source), script


def data_path(source: int) -> str:
    return f"{SUPPORT}/downloads/{source:x}.js"


def _downloads_as(file: File, name: str) -> bool:
    """Whether a plain link does all that is needed: no browser shows an archive."""
    is_archive = file.type.startswith("application/") and is_compressed(file.type)
    return is_archive and file.path.endswith(f"/{name}")
