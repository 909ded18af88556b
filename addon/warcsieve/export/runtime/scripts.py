"""A script's source, and the forms of it that the runtime can run."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property

from warcsieve.export.runtime.spots import Spot, find_spots
from warcsieve.export.site import File, Site
from warcsieve.media import decode_text

JAVASCRIPT = "text/javascript"
# It starts with a literal, which `re` finds far faster than the end of the statement before.
_EXPORT = re.compile(rb"export\s*(?:[{*]|(?:default|const|let|var|class|function) )")
_INDENT_BYTES = 200
_LOCATION_WRITES = {
    "owner": "warcsieve.window(",
    "outer": "warcsieve.document(",
    "owned": ")",
    "own": "warcsieve.window(self).location",
}


def js_literal(value: object) -> str:
    """ASCII, so that no page's encoding matters, and safe inside a script element."""
    text = json.dumps(value, separators=(",", ":"))
    return text.replace("<", r"\u003c").replace("&", r"\u0026").replace("]]>", r"]]\u003e")


class PageScript:
    """`url` is None for inline code, which goes by the address of its page."""

    def __init__(self, text: str, url: str | None = None) -> None:
        self.source = text.encode(errors="replace")
        self.url = url

    @classmethod
    def of(cls, site: Site, file: File) -> "PageScript":
        return cls(decode_text(site.read(file), file.charset, JAVASCRIPT), file.url)

    @cached_property
    def spots(self) -> list[Spot]:
        return find_spots(self.source)

    @property
    def is_module(self) -> bool:
        has_imports = any(spot.kind in ("static", "meta") for spot in self.spots)
        exports = (found.start() for found in _EXPORT.finditer(self.source))
        return has_imports or any(map(self._starts_statement, exports))

    def _starts_statement(self, place: int) -> bool:
        before = self.source[max(0, place - _INDENT_BYTES) : place].rstrip(b" \t\r\f\v")
        return not before or before.endswith((b";", b"}", b"\n"))

    def edited(self, edit: Callable[[Spot], str | None]) -> str:
        """The source with each spot replaced by what `edit` returns, unless that is None."""
        return "".join(
            text if spot is None or (new := edit(spot)) is None else new
            for text, spot in self._pieces()
        )

    def adapted(self) -> str | None:
        """A classic script that asks the runtime for `location` and `import()`, if it has any."""
        return self.edited(self._stand_in) if self.spots else None

    def parts(self) -> list[str]:
        """A module as adapted code and the specifiers of its static imports, in turn."""
        runs: list[list[str]] = [[]]
        for text, spot in self._pieces():
            if spot and spot.kind == "static":
                runs += [spot.specifier], []
            else:
                runs[-1].append((spot and self._stand_in(spot)) or text)
        return ["".join(run) for run in runs]

    def _stand_in(self, spot: Spot) -> str | None:
        base = js_literal(self.url) if self.url else ""
        match spot.kind:
            case "import":
                return f"warcsieve.importer({base})"
            case "meta":
                return f"warcsieve.meta({base})"
            case "location" | "window":
                return f"warcsieve.{spot.kind}({self.source[spot.start : spot.end].decode()})"
        return _LOCATION_WRITES.get(spot.kind)

    def _pieces(self) -> Iterator[tuple[str, Spot | None]]:
        position = 0
        for spot in self.spots:
            yield self.source[position : spot.start].decode(), None
            yield self.source[spot.start : spot.end].decode(), spot
            position = spot.end
        yield self.source[position:].decode(), None
