"""Says whether a file would be rewritten as it was, without reading it.

A rewritten file takes from the site only what it looks up there. Each URL that it looked up is
noted as a number, and its key sums up the shares that the site holds under those numbers. So a page
stays up to date while other parts of the site come and go. Two URLs of one number cost a needless
rewrite at worst.
"""

from __future__ import annotations

import contextlib
import hashlib
import zlib
from array import array
from binascii import a2b_base64, b2a_base64
from collections.abc import Iterable, Iterator
from functools import cached_property

from warcsieve.archive.queries import exporting
from warcsieve.archive.secrets.redaction import untagged
from warcsieve.archive.side_files.spilling_map import SpillingMap
from warcsieve.export.compressed import keeps_coding
from warcsieve.export.documents.rewriting import may_change
from warcsieve.export.ledger import key_of
from warcsieve.export.picking import may_be_renewed
from warcsieve.export.site import UNREADABLE, WHOLE_SITE, File, Site
from warcsieve.media import is_page
from warcsieve.shapes import without
from warcsieve.version import VERSION

# Raise it when the same archive would be rewritten differently, so that old folders catch up.
_REWRITING = 4
_KEY_MASK = (1 << 56) - 1
_WHOLE_SITE_NUMBER = 0


def number_of_url(site: Site, url: str) -> int:
    """The same for all spellings that `Site.find` tries for one another."""
    if url == WHOLE_SITE:
        return _WHOLE_SITE_NUMBER
    if may_be_renewed(url):
        url = untagged(url)
    if site.idle.rows and ("?" in url or ";" in url):
        # Whether a parameter is idle may depend on the spelling of the host.
        url = without(url, site.idle_names).removesuffix("?")
    place = url.partition("://")[2]
    while place.startswith("www."):
        place = place[4:]
    return zlib.crc32(place.encode(errors="replace")) or 1


def packed(numbers: Iterable[int]) -> str:
    return b2a_base64(array("I", sorted(set(numbers))), newline=False).decode()


def share_of(file: File) -> int:
    """Stands for all that another file can take from this one."""
    content = file.attachment and file.source if is_page(file.type) else file.source
    return _share(f"{file.url} {file.path} {file.type} {file.is_error} {content}")


def share_of_redirect(site: Site, url: str, location: str) -> int:
    found = site.find(url)
    return _share(f"{url} {location} {found and (share_of(found[0]), found[1])}")


def _share(facts: str) -> int:
    return int.from_bytes(hashlib.blake2s(facts.encode()).digest()[:7])


class FileKeys:
    """The key that a file has when it is up to date, given the shares of what it looked up."""

    def __init__(self, site: Site, with_runtime: bool) -> None:
        self._site = site
        self.common = key_of(VERSION, _REWRITING, with_runtime, sorted(site.idle.rows))

    def key(self, file: File, shares: int) -> int:
        if may_change(file):
            encodings = not is_page(file.type) and self._site.every_page_is_utf8
            return (file.source ^ self.common ^ shares ^ encodings) & _KEY_MASK
        with contextlib.suppress(*UNREADABLE):
            if keeps_coding(self._site, file):
                return key_of(file.source, "as sent")  # Older exports wrote it decoded.
        return file.source


class SiteKeys:
    """The keys of a site whose files all have their paths. `uses` is what checks have learnt.

    `of_all` stands for all that goes into the folder, but for its front page.
    """

    def __init__(self, site: Site, with_runtime: bool, uses: bytes) -> None:
        self._keys = FileKeys(site, with_runtime)
        self._site = site
        total = sources = 0
        for _, share, source in self._all_shares():
            total += share
            sources += share * source
        others = exporting.other_methods(site.archive), site.selection.run, site.selection.at
        facts = (others if others[0][0] else None, uses, site.every_page_is_utf8)
        self.of_all = key_of(total, sources, self._keys.common, *facts)

    def key(self, file: File, looked_up: str) -> int:
        try:
            numbers = array("I", a2b_base64(looked_up))
        except ValueError:
            return -1
        return self._keys.key(file, sum(filter(None, self._shares.values_for(numbers))))

    @cached_property
    def _shares(self) -> SpillingMap[int, int]:
        shares = SpillingMap[int, int](int)
        for url, share, _ in self._all_shares():
            number = number_of_url(self._site, url)
            shares[number] = (shares.get(number, 0) + share) & _KEY_MASK
        shares[_WHOLE_SITE_NUMBER] = self.of_all
        return shares

    def _all_shares(self) -> Iterator[tuple[str, int, int]]:
        """Each with its URL, and a file's with its source."""
        site = self._site
        for file in site.files.values():
            yield file.url, share_of(file), file.source
        for url, location in site.redirects.items():
            yield url, share_of_redirect(site, url, location), 0
        for url, path in site.only_copies.items():
            yield url, _share(f"{url} {path}"), 0
