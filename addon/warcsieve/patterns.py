"""Regular expressions that are compiled at their first use.

Compiling those of the scanners takes a tenth of a second, in every process of a mirror, and most
runs need only a few of them.
"""

import re
from typing import Any, cast


class _LazyPattern:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)  # So that the next use costs nothing extra.
        return value


def lazy[T: (str, bytes)](pattern: T, flags: int = 0) -> re.Pattern[T]:
    """For calling its methods; the functions of `re` do not take it."""
    return cast("re.Pattern[T]", _LazyPattern(pattern, flags))
