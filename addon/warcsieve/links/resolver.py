"""Turns a scan's references into URLs. The pages of a site share most of theirs."""

import re

from warcsieve import limits, urls
from warcsieve.links.import_map import ImportMap
from warcsieve.links.model import Role, Scan
from warcsieve.patterns import lazy

_REMEMBERED_BYTES = 8 * limits.MIB
_BYTES_OF_AN_ENTRY = 130
_SAME_IN_EVERY_FOLDER = ("/", "http://", "https://")
# A path in which the URL Standard has nothing to encode or to remove.
_PLAIN_PATH = lazy(r"/?+(?:[\w~-][\w.~-]*+/?+)++", re.A)


class Resolver:
    def __init__(self) -> None:
        # By an origin or a folder, and an encoding.
        self._known: dict[tuple[str, str], dict[str, str | None]] = {}
        self._remembered = 0

    def base_of(self, scan: Scan, page_url: str) -> str:
        return _rebased(page_url, scan.base, scan.encoding)

    def resolve(self, scan: Scan, page_url: str) -> list[str | None]:
        """The identity URL of each target, or None where it has none."""
        if self._remembered > _REMEMBERED_BYTES:
            self._known.clear()
            self._remembered = 0
        base, encoding = self.base_of(scan, page_url), scan.encoding
        origin, folder = urls.origin(base), base.partition("?")[0].rpartition("/")[0] + "/"
        on_site = self._known.setdefault((origin, encoding), {})
        in_folder = self._known.setdefault((folder, encoding), {})
        self._remembered += _BYTES_OF_AN_ENTRY + len(folder)
        imports, bare = None, Role.BARE
        resolved: list[str | None] = []
        for text, role, _, inner_base in scan.targets:
            if role is bare:
                imports = imports or _import_map(scan, base)
                url = imports.resolve(text, base)
            elif inner_base is not None:
                own = _rebased(base, inner_base, encoding) if inner_base else page_url
                url = urls.resolve(own, text, encoding)
            elif not (url := on_site.get(text) or in_folder.get(text)):
                is_rooted = text.startswith(_SAME_IN_EVERY_FOLDER)
                if _PLAIN_PATH.fullmatch(text):
                    url = (origin if is_rooted else folder) + text
                else:
                    url = urls.resolve(base, text, encoding)
                if is_rooted or not _depends_on_file_name(text):
                    (on_site if is_rooted else in_folder)[text] = url
                    self._remembered += _BYTES_OF_AN_ENTRY + len(text) + len(url or "")
            resolved.append(url)
        return resolved


def _import_map(scan: Scan, base: str) -> ImportMap:
    imports = ImportMap()
    for text in scan.import_maps:
        imports.add(text, base)
    return imports


def _rebased(url: str, href: str | None, encoding: str) -> str:
    return (urls.resolve(url, href, encoding) if href else None) or url


def _depends_on_file_name(reference: str) -> bool:
    return reference.partition("?")[0].lower() in ("", "http:", "https:")
