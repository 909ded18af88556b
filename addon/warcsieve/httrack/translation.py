"""Gives each HTTrack option its meaning as job keys."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from warcsieve.errors import UsageError
from warcsieve.httrack.arguments import HttrackOption, split_arguments
from warcsieve.policy import parse_rules
from warcsieve.settings import read_text

log = logging.getLogger(__name__)

# For these, HTTrack reads 0 as "no limit".
_LIMITS = {"A": "bandwidth", "M": "max_bytes", "E": "max_time"}
_TEXTS = {"F": "user_agent", "P": "upstream_proxy"}
# These ask for what warcsieve always does.
_DEFAULT_BEHAVIOUR = frozenset({"w", "D", "a", "%!"})
_FOREVER_SECONDS = 7 * 86400
_NEAR_FILES = """
    7z aac apk avi avif bin bmp bz2 css csv deb dmg doc docx eot eps epub exe flac flv gif gz ico
    iso jar jpeg jpg js m4a m4v mid mkv mov mp3 mp4 mpeg mpg msi odp ods odt oga ogg ogv otf pdf
    png ppt pptx ps rar rpm rtf svg swf tar tgz tif tiff ttf txt wav webm webp wmv woff woff2 xls
    xlsx xz zip
"""


@dataclass(slots=True)
class Translation:
    """`settings` holds job keys. The other fields are HTTrack's actions, which have no key."""

    settings: dict[str, Any] = field(default_factory=dict)
    folder: Path = Path()
    archive: Path | None = None
    near: bool | None = None
    mime_html: bool = False
    why: str | None = None
    update: bool = False
    resume: bool = False
    print_job: bool = False

    def add(self, key: str, value: str) -> None:
        self.settings.setdefault(key, []).append(value)


def translate(words: Sequence[str]) -> Translation:
    translation = Translation()
    for argument in split_arguments(words):
        if isinstance(argument, HttrackOption):
            _apply(translation, argument)
        else:
            for word in argument.split() if argument[:1] in "+-" else [argument]:
                _add_rule_or_seed(translation, word, "the command line")
    return translation


def near_rules() -> list[str]:
    """-n also takes links to files that are not pages, on any host."""
    return [f"+*.{extension}" for extension in _NEAR_FILES.split()]


def _add_rule_or_seed(into: Translation, word: str, place: str, line: int | None = None) -> None:
    if word.startswith(("+", "-")):
        parse_rules(word, place, line)  # Here an error can still name its file and line.
        into.add("rules", word)
    else:
        into.add("seeds", word)


def _apply(into: Translation, option: HttrackOption) -> None:
    settings = into.settings
    match option.name:
        case name if name in _LIMITS:
            settings[_LIMITS[name]] = _number(option) or None
        case name if name in _TEXTS:
            settings[_TEXTS[name]] = option.value
        case name if name in _DEFAULT_BEHAVIOUR:
            _number(option, least=1, most=1, default=1)
        case "O":
            mirror, _, cache = option.value.partition(",")
            into.folder = Path(mirror).expanduser()
            into.archive = Path(cache).expanduser() / "_archive" if cache else None
        case "r":
            settings["depth"] = _number(option, least=1) - 1
        case "c":
            settings["concurrency"] = settings["connections"] = _number(option, 1, 1024)
        case "%c":
            if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", option.value):
                raise _bad_number(option, "a number")
            rate = float(option.value)
            settings["delay"] = round(1 / rate, 3) if rate else 0
        case "m":
            files, _, pages = option.value.partition(",")
            for key, size in (("max_file_size", files), ("max_page_size", pages)):
                settings[key] = _number(HttrackOption("m", size, option.typed), default=0) or None
        case "T":
            settings["timeout"] = _number(option) or _FOREVER_SECONDS
        case "R":
            settings["retries"] = _number(option, most=100)
        case "s":
            settings["robots"] = _number(option, most=3, default=2) > 0
        case "b":
            settings["cookie_jar"] = _is_on(option)
        case "q":
            settings["quiet"] = _is_on(option)
        case "v" | "%v":
            settings["verbose"] = _number(option, most=2, default=1) > 0
        case "%N":
            settings["type_check"] = _number(option, most=2, default=2)
        case "%D":
            settings["cached_type_check"] = int(_is_on(option))
        case "%A":
            into.add("assume", option.value)
        case "%X":
            for header in filter(str.strip, re.split(r"\r?\n|\\r\\n", option.value)):
                into.add("header", header)
        case "%l":
            into.add("header", f"Accept-Language: {option.value}")
        case "%L":
            into.add("seeds_file", option.value)
        case "%S":
            _add_rules_file(into, Path(option.value))
        case _:
            _apply_action(into, option)


def _apply_action(into: Translation, option: HttrackOption) -> None:
    match option.name:
        case "%Y":
            into.why = option.value
        case "n":
            into.near = _is_on(option)
        case "%M":
            into.mime_html = _is_on(option)
        case "i":
            into.resume = _is_on(option)
        case "update":
            into.update = _is_on(option)
        case "print-job":
            into.print_job = _is_on(option)


def _add_rules_file(into: Translation, path: Path) -> None:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        words, *comment = re.split(r"(?:^|\s)#", line, maxsplit=1)
        if comment and re.search(r"(?:^|\s)[+-]\S", comment[0]):
            log.warning(
                "%s:%d: skipped a rule in a comment, which HTTrack would obey", path, number
            )
        for word in words.split():
            _add_rule_or_seed(into, word, str(path), number)


def _is_on(option: HttrackOption) -> bool:
    return _number(option, most=1, default=1) == 1


def _number(
    option: HttrackOption, least: int = 0, most: int | None = None, default: int = 0
) -> int:
    if not option.value:
        return default
    if re.fullmatch(r"[0-9]{1,18}", option.value):
        number = int(option.value)
        if number >= least and (most is None or number <= most):
            return number
    bounds = f"of {least} or more" if most is None else f"from {least} to {most}"
    raise _bad_number(option, "no number" if least == most else f"a whole number {bounds}")


def _bad_number(option: HttrackOption, expected: str) -> UsageError:
    return UsageError(f"{option.typed}: expected {expected}, not {option.value!r}")
