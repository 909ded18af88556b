"""What a capture shows a reader: its text, its links and the files that it embeds."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field

from warcsieve import limits, links, media
from warcsieve.analysis.changes.markup import shown_markup
from warcsieve.archive import Archive, Capture
from warcsieve.errors import LimitExceeded
from warcsieve.links import Role
from warcsieve.media.pdf import PDF, pdf_links
from warcsieve.media.pdf_text import pdf_contents
from warcsieve.policy.job import Job
from warcsieve.scanning.scanner import read_body

_LINK_ROLES = frozenset({Role.PAGE, Role.DOWNLOAD, Role.REFRESH})
_EMBEDDED_AS = {Role.STYLE: "text/css", Role.SCRIPT: "text/javascript", Role.FRAME: "text/html"}
_EMBEDDED_AS[Role.MODULE] = _EMBEDDED_AS[Role.SCRIPT]
_XML_COMMENT = re.compile(r"<!--(?:[^-]++|-(?!->))*+(?:-->)?")
_FIRST_FEED_ENTRY = re.compile(r"<(?:item|entry)[\s>]")
_FEED_DATE = re.compile(r"<(lastBuildDate|pubDate|updated|dc:date)>[^<]*+</\1>")
_BLOCK_COMMENT_AT_ENDS = re.compile(
    r"\A\s*+/\*(?:[^*]++|\*(?!/))*+\*/|/\*(?:[^*/]|/(?!\*)){0,300}\*/\s*+\Z"
)


@dataclass(frozen=True, slots=True)
class Shown:
    text: str = ""
    links: frozenset[str] = frozenset()
    files: dict[str, str] = field(default_factory=dict)  # by URL, the type that each is used as
    is_code: bool = False


def type_of(archive: Archive, capture: Capture, job: Job) -> str:
    head = b""
    with suppress(media.DecodeError, LimitExceeded):
        head = media.first_bytes(archive.body(capture), media.SNIFF_BYTES)
    return media.real_type(capture.url, capture.mime, head, job.assume)


def source_of(archive: Archive, capture: Capture, kind: str) -> str | None:
    """None for what is not text. Raises LimitExceeded and DecodeError."""
    if not (kind.startswith("text/") or kind.endswith("json") or media.is_xml(kind)):
        return None
    return media.decode_text(read_body(archive.body(capture)), capture.charset, kind)


def shown_by(archive: Archive, capture: Capture, job: Job) -> Shown | None:
    """None for a file that only its bytes tell from another. Raises as `source_of` does."""
    kind = type_of(archive, capture, job)
    if kind == PDF:
        return _pdf(read_body(archive.body(capture)))
    if (source := source_of(archive, capture, kind)) is None:
        return None
    if media.is_page(kind):
        return _page(source, capture.url, job)
    if media.is_xml(kind):
        return Shown(_xml_lines(source))
    if kind.endswith("json"):
        return Shown(_json_lines(source))
    if kind in ("text/css", "text/javascript"):  # Bundlers sign their work with the time.
        return Shown(_BLOCK_COMMENT_AT_ENDS.sub("", source), is_code=True)
    return Shown(source)


def _page(source: str, url: str, job: Job) -> Shown:
    markup = shown_markup(source, job.collection.ignore_selector)
    scan = links.scan(markup.html.encode(), "text/html", "utf-8")
    linked = set(markup.addresses.splitlines())
    files = dict.fromkeys(markup.inline_pictures.splitlines(), "")
    for target, address in zip(scan.targets, links.Resolver().resolve(scan, url), strict=True):
        if address and target.role in _LINK_ROLES:
            linked.add(address)
        elif address and target.embedded:
            files[address] = _EMBEDDED_AS.get(target.role, "image/*")
    return Shown(markup.text, frozenset(linked - {url}), files)


def _pdf(body: bytes) -> Shown | None:
    pdf = pdf_contents(body)
    pictures = {f"picture {checksum}": "" for checksum in pdf.pictures}
    return Shown(pdf.text, frozenset(pdf_links(body)), pictures) if pdf.text.strip() else None


def _xml_lines(source: str) -> str:
    """A feed's own date is often that of the request."""
    source = _XML_COMMENT.sub("", source)
    entry = _FIRST_FEED_ENTRY.search(source)
    cut = entry.start() if entry else len(source)
    if re.search(r"<(?:rss|feed|rdf:RDF)\s*[\s>]", source[: 4 * limits.KIB]):
        source = _FEED_DATE.sub("", source[:cut]) + source[cut:]
    return source.replace("><", ">\n<")


def _json_lines(source: str) -> str:
    with suppress(ValueError, RecursionError):
        return json.dumps(json.loads(source), indent="", sort_keys=True, ensure_ascii=False)
    return source
