"""Reading and writing a page's script elements."""

from __future__ import annotations

import html
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warcsieve.export.documents.document import Document
    from warcsieve.export.site import File, Site
    from warcsieve.links import Mark

_DROPPED = frozenset({"src", "type", "integrity", "crossorigin", "charset"})
_ATTRIBUTE_NAME = re.compile(r"[A-Za-z_:@][\w:.@-]*", re.A)


def source_of(site: Site, page: Document, mark: Mark) -> File | None:
    """The exported file that a script element loads."""
    url = page.urls[mark.target] if mark.target >= 0 else None
    found = site.find(url) if url else None
    return found[0] if found and not found[0].is_error else None


def script_tag(mark: Mark, **changes: str) -> str:
    """The element's start tag, with a new source and type. Scripts often read the rest of it."""
    kept = {name: value for name, value in mark.attributes.items() if name not in _DROPPED}
    return start_tag(kept | {name.replace("_", "-"): value for name, value in changes.items()})


def start_tag(attributes: Mapping[str, str]) -> str:
    text = "".join(
        f' {name}="{html.escape(value)}"'
        for name, value in attributes.items()
        if _ATTRIBUTE_NAME.fullmatch(name)
    )
    return f"<script{text}>".encode("ascii", "xmlcharrefreplace").decode()
