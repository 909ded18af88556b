"""A line for each request through the proxy: on a terminal, or else only with --verbose."""

from __future__ import annotations

import logging
import sys
from typing import TYPE_CHECKING

from warcsieve.logs import NOTICE
from warcsieve.policy import Candidate, Verdict
from warcsieve.text import human_size

if TYPE_CHECKING:
    from warcsieve.capture import Outcome

log = logging.getLogger(__name__)

_LEVEL = NOTICE if sys.stderr and sys.stderr.isatty() else logging.INFO


def log_request(what: str, url: str, detail: str) -> None:
    log.log(_LEVEL, "%-9s %s  (%s)", what, url, detail)


def log_outcome(candidate: Candidate, outcome: Outcome) -> None:
    if not log.isEnabledFor(_LEVEL):
        return
    if isinstance(outcome, str):
        log_request("failed", candidate.url, outcome)
    elif isinstance(outcome, Verdict):
        log_request("refused", candidate.url, outcome.cause)
    else:
        detail = f"{outcome.status}, {human_size(outcome.size)}"
        log_request("unchanged" if outcome.not_modified else "kept", candidate.url, detail)
