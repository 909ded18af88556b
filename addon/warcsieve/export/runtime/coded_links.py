"""Links that a page's scripts look for by their address, to decode a hidden e-mail address, say.

The export rewrites them like any other, and the runtime gives them back before scripts see them.
"""

from __future__ import annotations

import re
from collections.abc import Set
from typing import TYPE_CHECKING

from warcsieve.archive.secrets.redaction import has_secret
from warcsieve.links import Role

if TYPE_CHECKING:
    from warcsieve.export.documents.document import Document

# The last segment of a path in a string or a pattern, with the mark that a payload follows.
_SOUGHT = re.compile(rb"/([\w.-]{2,40})(?:\\?([#?])|\\?(/)[\"'`(])")
_MARKED = re.compile(r"([\w.-]{2,40})([#?/])")
_PAYLOAD = re.compile(r"[#=/](?:[\da-f]{16,}|(?=\w*[A-Z])(?=\w*\d)(?=\w*[a-z])[\w+%]{16,}=*)$")
_MOST = 200


def sought_by(source: bytes) -> frozenset[str] | None:
    """Such as `protection#` for a script with "/mail/protection#". None if it reads no links."""
    if b"href" not in source and b".hash" not in source:
        return None
    return frozenset(b"".join(found).decode() for found in _SOUGHT.findall(source))


def coded_links(page: Document, sought: Set[str]) -> dict[str, str]:
    """From what the export writes for each such link to what the page had, less the fragment."""
    scan = page.scan
    found: dict[str, str] = {}
    for index, end, stop in zip(scan.target_ids, scan.ends, scan.stops, strict=True):
        written, target = page.replacements[index], scan.targets[index]
        if written is None or target.role != Role.PAGE or written in found:
            continue
        if written.rpartition("/")[2] == target.text.rpartition("/")[2] and "//" not in written:
            continue  # It has kept its name.
        reference = target.text + page.body[end:stop].decode("latin-1")
        # Only a payload's last marker counts: every link has folders that some script names.
        marks = _MARKED.findall(reference)
        is_named = bool(marks) and "".join(marks[-1]) in sought
        has_payload = _PAYLOAD.search(reference) is not None
        is_coded = is_named and (has_payload or marks[-1][1] != "/")
        if (is_coded or (has_payload and stop > end)) and not has_secret(reference):
            found[written.partition("#")[0]] = target.text
            if len(found) == _MOST:
                break
    return found
