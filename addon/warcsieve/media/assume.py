"""`--assume`: the type that files with some extension or name are parsed and named as."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from warcsieve.errors import UsageError
from warcsieve.media.table import PAGE_SCRIPTS
from warcsieve.media.types import extension_of, file_name_of, media_type

_STANDARD = "standard"
_FORM = "NAME[,NAME...]=TYPE, such as asp,cgi=text/html, or 'standard'"


@dataclass(frozen=True, slots=True)
class Assumptions:
    """Types by extension or file name. Names are case-sensitive, and a file name wins."""

    types: Mapping[str, str] = field(default_factory=dict, hash=False)

    @classmethod
    def parse(cls, value: object) -> "Assumptions":
        """From `a,b=type;c=type`, a mapping of names to types, or a list of either."""
        types: dict[str, str] = {}
        for name, kind in _definitions(value):
            types.setdefault(name, kind)
        return cls(types)

    def then(self, later: "Assumptions") -> "Assumptions":
        """Both sets; where they define the same name, the later source wins."""
        return Assumptions({**self.types, **later.types})

    def forced(self, url: str) -> str | None:
        if not self.types:
            return None
        from urllib.parse import unquote

        name = file_name_of(url)
        return (
            self.types.get(name)
            or self.types.get(unquote(name))
            or self.types.get(extension_of(url))
        )

    def __bool__(self) -> bool:
        return bool(self.types)

    def __str__(self) -> str:
        return ";".join(f"{name}={kind}" for name, kind in self.types.items())


def _definitions(value: object) -> Iterable[tuple[str, str]]:
    if isinstance(value, Mapping):
        for names, kind in value.items():
            yield from _definition(str(names), str(kind))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _definitions(item)
    elif isinstance(value, str):
        for text in filter(None, map(str.strip, re.split(r"[;\n]", value))):
            names, equals, kind = text.partition("=")
            if text == _STANDARD:
                yield from ((name, "text/html") for name in PAGE_SCRIPTS)
            elif equals:
                yield from _definition(names, kind)
            else:
                raise UsageError(f"assume {text!r}: expected {_FORM}")
    else:
        raise UsageError(f"assume {value!r}: expected {_FORM}")


def _definition(names: str, kind: str) -> list[tuple[str, str]]:
    text = f"{names}={kind}"
    if "=" in kind:
        raise UsageError(f"assume {text!r}: expected ';' between definitions, and no parameters")
    essence = kind.strip().lower()
    if media_type(kind) != essence or "*" in essence:
        raise UsageError(f"assume {text!r}: expected a type such as text/html after '='")
    listed = names.replace(",", " ").split()
    if not listed:
        raise UsageError(f"assume {text!r}: expected an extension or a file name before '='")
    for name in listed:
        if name.startswith(".") or "*" in name or "/" in name:
            raise UsageError(
                f"assume {text!r}: expected an extension without its dot (php) "
                f"or a file name (view.php), not {name!r}"
            )
    return [(name, essence) for name in listed]
