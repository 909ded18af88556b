"""Puts into a document the files that a browser fetches with CORS, which no file: URL passes."""

import base64
from collections import Counter

from warcsieve import limits, links, urls
from warcsieve.export.documents.addresses import Addresses
from warcsieve.export.documents.document import Document
from warcsieve.export.site import UNREADABLE, File, Site
from warcsieve.links import Role
from warcsieve.media import encoding_named

# The largest file inlined, by the role of its link. A CSS variable may feed a mask, and a relative
# link in one would start from whichever style sheet uses it.
_FILE_BYTES = {
    Role.MASK: 4 * limits.MIB,
    Role.TRACK: 4 * limits.MIB,
    Role.TRANSFORM: 4 * limits.MIB,
    Role.VARIABLE: 1_500_000,  # Chromium drops a variable of more than 2 MiB.
}
_DOCUMENT_BYTES = 16 * limits.MIB
_TYPES = {Role.TRACK: "text/vtt", Role.TRANSFORM: "text/xsl"}
_NESTED_TRANSFORMS = 4


class Inliner:
    def __init__(self, site: Site, addresses: Addresses, document: Document) -> None:
        self._site = site
        self._addresses = addresses
        self._document = document
        self._room = _DOCUMENT_BYTES

    def inline(self) -> None:
        document, scan = self._document, self._document.scan
        wanted = [index for index, target in enumerate(scan.targets) if target.role in _FILE_BYTES]
        if not wanted:
            return
        occurrences = Counter(scan.target_ids)
        for index in wanted:
            file = self._file_at(document.urls[index])
            if file == document.file:
                document.replacements[index] = ""
            elif file and (
                data := self._data_url(file, scan.targets[index].role, occurrences[index])
            ):
                document.replacements[index] = data

    def _file_at(self, url: str | None) -> File | None:
        found = self._site.find(url) if url else None
        return found[0] if found and not found[0].is_error else None

    def _data_url(self, file: File, role: Role, copies: int = 1, depth: int = 0) -> str | None:
        try:
            body = self._site.read(file, min(_FILE_BYTES[role], self._room // max(copies, 1)))
            self._room -= len(body) * copies
            if role == Role.TRANSFORM:
                body = self._relinked_transform(file, body, depth)
        except UNREADABLE:
            return None
        kind = _TYPES.get(role, file.type)
        if charset := encoding_named(file.charset):
            kind += f";charset={charset}"
        return f"data:{kind};base64,{base64.b64encode(body).decode()}"

    def _relinked_transform(self, file: File, body: bytes, depth: int) -> bytes:
        """What XSLT includes is relative to itself, and what it writes to the document."""
        scan, user = self._site.scan(file, body), self._document.file
        replacements: list[str | None] = []
        for target in scan.targets:
            if target.role == Role.TRANSFORM:
                included = self._file_at(urls.resolve(file.url, target.text))
                link = None
                if included and depth < _NESTED_TRANSFORMS:
                    link = self._data_url(included, Role.TRANSFORM, depth=depth + 1)
            else:
                # Braces mark an attribute that the transform fills in.
                url = None if "{" in target.text else urls.resolve(user.url, target.text)
                link = self._addresses.link(user, url) if url else None
            replacements.append(link)
        return links.rewrite(body, scan, replacements)
