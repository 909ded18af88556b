"""What a scan finds. It does not depend on the document's URL, so it can be kept by digest."""

from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from types import MappingProxyType
from typing import Literal, NamedTuple

import msgspec

from warcsieve.links.escaping import escape


class Role(StrEnum):
    """What a browser does with a URL."""

    PAGE = "page"
    BASE = "base"  # A link to a fragment, which a <base> sends to another document.
    DOWNLOAD = "download"
    REFRESH = "refresh"
    FORM = "form"
    REFERENCE = "reference"  # Named, but never loaded.
    FRAME = "frame"
    OBJECT = "object"
    MANIFEST = "manifest"
    STYLE = "style"
    TRANSFORM = "transform"
    SCRIPT = "script"
    MODULE = "module"
    BARE = "bare"  # A module's name, which only an import map resolves.
    IMAGE = "image"
    MASK = "mask"  # An image that is fetched with CORS.
    USE = "use"
    VARIABLE = "variable"  # In a CSS custom property.
    FONT = "font"
    MEDIA = "media"
    TRACK = "track"
    ASSET = "asset"


class MarkKind(StrEnum):
    HEAD = "head"
    BODY = "body"
    BASE = "base"
    CHARSET = "charset"
    CSP = "csp"
    SCRIPT = "script"
    PRELOAD = "preload"
    PREFETCH = "prefetch"
    HOST_HINT = "host-hint"  # A <link> that only asks to look up a host, or to connect to it.
    TRACK = "track"
    USE = "use"
    INTEGRITY = "integrity"
    CROSSORIGIN = "crossorigin"
    SANDBOX = "sandbox"
    ACTION = "action"  # A link whose markup says that it acts. The value is the sign.
    REFRESH = "refresh"  # The value is the whole `content` attribute.
    MENU = "menu"  # A form that is one drop-down, whose choices are targets with no occurrence.


class ClueKind(StrEnum):
    """What the texts of a clue are."""

    NAMES = "names"  # Strings that look like files.
    PAGES = "pages"  # Strings that a handler passes to a function that opens them.
    CHUNKS = "chunks"  # The files of a bundler's table.
    PATTERN = "pattern"  # The fixed pieces of a name that a script computes.
    WORDS = "words"  # The values at one place in some data, which may fill a pattern's gap.
    PAIRS = "pairs"  # A table's keys and values in turn, which may fill two gaps.


class Clue(NamedTuple):
    """Grounds for guessing files. Unlike a target it may name none, and it is never rewritten."""

    kind: ClueKind
    texts: list[str]
    # The folder that is named near them; for words and pairs, their place in the data.
    where: str = ""


_NOT_CRAWLED = frozenset({Role.FORM, Role.REFERENCE})
_PAGE_ROLES = _NOT_CRAWLED | {Role.PAGE, Role.BASE, Role.DOWNLOAD, Role.REFRESH}


class Target(NamedTuple):
    """A reference as a browser reads it: unescaped, trimmed, and without its fragment."""

    text: str
    role: Role
    context: str = ""  # The syntaxes around it, outermost first: see `escaping`.
    # The <base> of the srcdoc document that holds it, or "" if it loads before the page's <base>.
    base: str | None = None

    @property
    def embedded(self) -> bool:
        return self.role not in _PAGE_ROLES

    @property
    def kind(self) -> Literal["page", "embed"]:
        return "embed" if self.embedded else "page"

    @property
    def crawled(self) -> bool:
        return self.role not in _NOT_CRAWLED


class Edit(NamedTuple):
    start: int
    end: int
    text: str | bytes


class Mark(NamedTuple):
    """A place, other than a link, that an offline copy may have to change or a crawl to heed."""

    kind: MarkKind
    start: int
    end: int
    value: str = ""
    target: int = -1
    attributes: Mapping[str, str] = MappingProxyType({})
    inner: tuple[int, int] = (0, 0)
    context: str = ""
    text: str = ""

    def replace(self, text: str) -> Edit:
        return Edit(self.start, self.end, escape(text, self.context))

    def before(self, text: str) -> Edit:
        return Edit(self.start, self.start, escape(text, self.context))

    def after(self, text: str) -> Edit:
        return Edit(self.end, self.end, escape(text, self.context))


def _offsets() -> array[int]:
    return array("I")


@dataclass(slots=True)
class Scan:
    """The distinct targets of a document, and the bytes that each occurrence takes up.

    Occurrence `n` names `targets[target_ids[n]]` at `starts[n]:ends[n]`, and its fragment, if it
    has one, runs on to `stops[n]`. Occurrences are in document order and never overlap.
    """

    encoding: str
    base: str | None = None
    title: str | None = None
    has_scripts: bool = False
    targets: list[Target] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    clues: list[Clue] = field(default_factory=list)
    starts: array[int] = field(default_factory=_offsets)
    ends: array[int] = field(default_factory=_offsets)
    stops: array[int] = field(default_factory=_offsets)
    target_ids: array[int] = field(default_factory=_offsets)

    @property
    def import_maps(self) -> list[str]:
        return [m.text for m in self.marks if m.value == "importmap" and m.kind == MarkKind.SCRIPT]

    def to_bytes(self) -> bytes:
        return _pack(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Scan":
        return _unpack(data)

    def __reduce__(self) -> tuple[object, tuple[bytes]]:
        return Scan.from_bytes, (self.to_bytes(),)


_pack = msgspec.msgpack.Encoder(
    enc_hook=lambda value: value.tobytes() if isinstance(value, array) else dict(value)
).encode
_unpack = msgspec.msgpack.Decoder(Scan, dec_hook=lambda _, packed: array("I", packed)).decode
