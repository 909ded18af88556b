"""When to ask again."""

from __future__ import annotations

import re
import time

from warcsieve.http.cookies import http_date
from warcsieve.http.messages import Response

BUSY_STATUSES = frozenset({429, 503})
RETRY_STATUSES = BUSY_STATUSES | {408, 500, 502, 504, 520, 521, 522, 523, 524}
# The longest that a host can make a crawl wait, by Retry-After or Crawl-delay.
LONGEST_WAIT = 300


def backoff(attempts: int) -> float:
    """Seconds to wait after this many failed attempts."""
    return min(30.0, 0.25 * 2.0 ** min(attempts, 10))


def busy_wait(response: Response, attempts: int) -> float:
    """Seconds that a busy host is left alone: what it asks for, or else a growing pause."""
    asked = (response.headers.get("retry-after") or "").strip()
    if re.fullmatch(r"[0-9]{1,18}(\.[0-9]*)?", asked):
        return float(asked)
    if moment := http_date(asked):
        # By the server's own clock, which may be far from ours.
        return max(0, moment - (http_date(response.headers.get("date") or "") or time.time()))
    return 2 * backoff(attempts)
