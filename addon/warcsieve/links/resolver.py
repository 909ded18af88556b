"""Turns a scan's references into URLs. The pages of one folder share most of theirs."""

from warcsieve import urls
from warcsieve.links.import_map import ImportMap
from warcsieve.links.model import Role, Scan

_MAX_REMEMBERED = 50_000


class Resolver:
    def __init__(self) -> None:
        self._folders: dict[tuple[str, str], dict[str, str | None]] = {}
        self._remembered = 0

    def base_of(self, scan: Scan, page_url: str) -> str:
        return _rebased(page_url, scan.base, scan.encoding)

    def resolve(self, scan: Scan, page_url: str) -> list[str | None]:
        """The identity URL of each target, or None where it has none."""
        if self._remembered > _MAX_REMEMBERED:
            self._folders.clear()
            self._remembered = 0
        base, encoding = self.base_of(scan, page_url), scan.encoding
        known = self._folders.setdefault((base.partition("?")[0].rpartition("/")[0], encoding), {})
        known_before = len(known)
        imports = None
        resolved: list[str | None] = []
        for text, role, _, inner_base in scan.targets:
            if role == Role.BARE:
                imports = imports or _import_map(scan, base)
                url = imports.resolve(text, base)
            elif inner_base is not None:
                own = _rebased(base, inner_base, encoding) if inner_base else page_url
                url = urls.resolve(own, text, encoding)
            elif (url := known.get(text)) is None:
                url = urls.resolve(base, text, encoding)
                if not _depends_on_file_name(text):
                    known[text] = url
            resolved.append(url)
        self._remembered += len(known) - known_before + 1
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
