"""Messages that were written for the command line, in the words of the page."""

import re

from warcsieve.settings.table import SETTINGS

_FLAG = re.compile(r"(?<![^\s(])--(no-)?([a-z]+(?:-[a-z]+)*)\b(?![/*=.]\S)")
_RULES = "the rules given at the start"
# What the commands say, and what the page has in its place.
_PAGE_WORDS = {
    r"^(--[\w-]+|-o)( \S.*?)?: ": "",
    r" with -o\b.*": "",
    r", or use another --archive": "",
    r"; `warcsieve ls TEXT` finds": "; Search finds",
    r"; (`warcsieve ls --runs` lists them|--list shows those it has)": "",
    r"; run the command again": "; preview it again",
    r"run `warcsieve remove --finish`": "remove the same again",
    r"`warcsieve remove --undo \d+` lets it in again": "“Let in again” under Keep lifts that",
}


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


def in_page_words(message: str) -> str:
    """For a message that may also advise a command."""
    for pattern, words in _PAGE_WORDS.items():
        message = re.sub(pattern, words, message)
    return without_flags(message)
