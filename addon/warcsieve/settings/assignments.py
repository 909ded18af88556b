"""One value given for one setting, from a file, the command line or the Python API."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warcsieve.errors import UsageError
from warcsieve.policy import Source
from warcsieve.policy.rules import Locator
from warcsieve.settings.files import STANDARD_INPUT, preset_path
from warcsieve.settings.table import SETTINGS, Setting
from warcsieve.text import suggestion


@dataclass(frozen=True, slots=True)
class Assignment:
    """A value of None asks for the default, as an empty key in a job file does."""

    setting: Setting
    value: object
    source: Source
    folder: Path = Path()
    negated: bool = False
    locate: Locator | None = None
    job_file: str | None = None
    foreign: bool = False

    @property
    def key(self) -> str:
        return self.setting.key

    def parsed(self) -> Any:
        try:
            value = self.setting.parse(self.value)
            if self.key == "preset":
                return preset_path(value)
        except ValueError as error:
            raise self.error(str(error)) from None
        if isinstance(value, Path) and value != STANDARD_INPUT:
            return self.folder / value
        return not value if self.negated else value

    def error(self, message: str) -> UsageError:
        key = "" if self.source.line is None else f"{self.setting.key}: "
        return UsageError(f"{self.source}: {key}{message}")


def setting_for(key: str, source: Source | None = None) -> tuple[Setting, bool]:
    """Keys may be spelt as their flags are: `user-agent`, or `no-robots`, which is negated."""
    name = key.replace("-", "_")
    if name in SETTINGS:
        return SETTINGS[name], False
    if (switch := SETTINGS.get(name.removeprefix("no_"))) and switch.is_switch:
        return switch, True
    where = f"{source}: " if source else ""
    raise UsageError(f"{where}unknown key {key!r}{suggestion(name, SETTINGS)}")


def given_assignments(overrides: Mapping[str, object]) -> Iterator[Assignment]:
    for key, given in overrides.items():
        setting, negated = setting_for(key)
        source = Source(setting.flag if setting.group else setting.key, None)
        if given in ([], ()):
            yield Assignment(setting, None, source)
            continue
        for value in given if setting.many and isinstance(given, list | tuple) else [given]:
            if value is not None:
                yield Assignment(setting, value, source, negated=negated)
