"""RE2, which reads a long text many times as fast as `re` where a pattern has no fixed start."""

from functools import cache
from typing import Any


@cache
def automaton(pattern: bytes) -> Any:
    """It works on bytes, and knows neither look-around nor possessive repetition."""
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.log_errors = False
    return re2.compile(pattern, options)
