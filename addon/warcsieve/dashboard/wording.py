"""Messages that were written for the command line, in the words of the page."""

import re

from warcsieve.settings.table import SETTINGS

_FLAG = re.compile(r"(?<![^\s(])--(no-)?([a-z]+(?:-[a-z]+)*)\b(?![/*=.]\S)")
_RULES = "the rules given at the start"


def without_flags(message: str) -> str:
    """Each flag becomes the setting as a job file has it."""

    def setting(found: re.Match[str]) -> str:
        key = found[2].replace("-", "_")
        if key not in SETTINGS:
            return found[0]
        if key == "rules":
            return _RULES
        value = f": {str(not found[1]).lower()}" if SETTINGS[key].is_switch else ""
        return f"the setting “{key}{value}”"

    return _FLAG.sub(setting, message)
