"""A job's messages end in advice on what to type. The page has buttons for that."""

import re

from warcsieve.dashboard.wording import without_flags

_ABOUT_TYPING = re.compile(r"(?<![\w/-])--[a-z]|`warcsieve |same command|DISPLAY")
_OPENING_FLAG = re.compile(r"^(?:--[a-z-]+|-o)(?: \S+)?: ")


def without_advice(message: str) -> str:
    cause, *rest = re.split(r"; |(?<=\.) (?=[A-Z`])", _OPENING_FLAG.sub("", message))
    cause = re.sub(r" \([^()]*\)", lambda aside: _unless_typed(aside[0]), cause)
    cause = re.sub(r" at --[a-z-]+(?::\d+)?", "", cause)
    cause = cause.replace("no seed was captured", "nothing could be fetched from the address")
    return without_flags("; ".join([cause, *filter(_unless_typed, rest)]))


def _unless_typed(text: str) -> str:
    return "" if _ABOUT_TYPING.search(text) else text
