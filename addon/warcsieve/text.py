"""Small helpers for text that people read or type."""

import difflib
import re
from collections.abc import Iterable

# Control characters, lone surrogates, and the marks that reorder or break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SIZE = re.compile(r"(\d{1,18}(?:\.\d+)?)\s*(?:([kmgt])i?)?b?", re.I)


def printable(text: str) -> str:
    """One line that cannot steer a terminal or forge a header: control characters are escaped."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def human_size(size: float) -> str:
    """Bytes in steps of 1024, as scan rules count them."""
    for unit in ("B", "KB", "MB", "GB"):
        if abs(size) < 1024:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1024
    return f"{size:.1f} TB"


def parse_size(value: object) -> int:
    if not (found := _SIZE.fullmatch(str(value).strip())):
        raise ValueError(f"expected a size such as 4096, 500K or 2G, not {str(value)!r}")
    return round(float(found[1]) * (1 << 10 * " kmgt".index((found[2] or " ").lower())))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """The tail of an error about an unknown word: the nearest known one, if any is near."""
    nearest = difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=0.5)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""
