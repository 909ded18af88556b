"""The files of a DASH manifest, most of which only templates name."""

import math
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple
from urllib.parse import urljoin

from warcsieve import limits
from warcsieve.errors import LimitExceeded
from warcsieve.patterns import lazy

type Address = Callable[[str], str | None]

_MANIFEST_BYTES = 4 * limits.MIB
_FULL_HD = 1080
_FIELD = lazy(r"\$(?:(\w++)(?:%0(\d{1,2})d)?)?\$")
_DURATION = lazy(r"P(?:0+Y)?(?:0+M)?(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_SEGMENT_ELEMENTS = ("segment_templates", "segment_lists", "segment_bases")
_MALFORMED = (ValueError, TypeError, LookupError, ArithmeticError, RecursionError)


def rank(height: int, bandwidth: int) -> tuple[int, ...]:
    """The best rendition is the richest up to full HD, or else the smallest above it."""
    return (1, bool(height), bandwidth) if height <= _FULL_HD else (1, 1, -bandwidth)


class _Stream(NamedTuple):
    """A representation, after the manifest, period and adaptation set that it inherits from."""

    levels: tuple[Any, Any, Any, Any]
    seconds: float

    def inherited(self, element: str, name: str) -> Any:
        nodes = (node for level in self.levels[:0:-1] for node in getattr(level, element) or ())
        return next((value for node in nodes if (value := getattr(node, name)) is not None), None)

    def files(self) -> Iterator[str]:
        """Its initialization segment, if it has one, and then its media."""
        base = ""
        for level in self.levels:
            for each in (level.base_urls or ())[:1]:
                base = _joined(base, (each.base_url_value or "").strip())
        names = chain(filter(None, [self.initialization()]), self._media())
        return (_joined(base, name) for name in names)

    def initialization(self) -> str | None:
        if template := self.inherited("segment_templates", "initialization"):
            return self._filled(template, 0, 0)
        nodes = (self.inherited(element, "initializations") for element in _SEGMENT_ELEMENTS)
        return next((found[0].source_url for found in nodes if found), None)

    def _media(self) -> Iterator[str]:
        if template := self.inherited("segment_templates", "media"):
            first = self.inherited("segment_templates", "start_number")
            for number, time in enumerate(self._times(), 1 if first is None else first):
                yield self._filled(template, number, time)
        elif listed := self.inherited("segment_lists", "segment_urls"):
            yield from (each.media or "" for each in listed)
        else:
            yield ""

    def _times(self) -> Iterator[int]:
        start = self.inherited("segment_templates", "presentation_time_offset") or 0
        end = start + round(
            self.seconds * (self.inherited("segment_templates", "timescale") or 1), 6
        )
        if not (timelines := self.inherited("segment_templates", "segment_timelines")):
            if step := self.inherited("segment_templates", "duration"):
                yield from range(start, math.ceil(end), step)
            return
        runs, time = timelines[0].Ss or [], 0
        for run, following in zip(runs, [*runs[1:], None], strict=False):
            time = time if run.t is None else run.t
            count = (run.r or 0) + 1
            if count <= 0:  # It repeats up to the next run.
                count = math.ceil(((following and following.t) or end) / run.d - time / run.d)
            yield from range(time, time + count * run.d, run.d)
            time += count * run.d

    def _filled(self, template: str, number: int, time: int) -> str:
        own = self.levels[3]
        values: dict[str | None, object] = {"RepresentationID": own.id, "Bandwidth": own.bandwidth}
        values |= {"Number": number, "Time": time, None: "$"}
        name = _FIELD.sub(
            lambda field: str(values.get(field[1], field[0]))[:256].zfill(int(field[2] or 0)),
            template[: limits.URL_LENGTH],
        )
        return name[: limits.URL_LENGTH]


def segments(body: bytes) -> Iterator[str]:
    """The files of one picture, one sound and all subtitles, in each period."""
    room = limits.PARSED_BYTES // 4
    try:
        for streams in _periods(_parsed(body)):
            for reference in chain.from_iterable(stream.files() for stream in _chosen(streams)):
                if (room := room - len(reference) - 64) < 0:
                    raise LimitExceeded("the manifest names too many segments")
                yield reference
    except _MALFORMED:
        return


def local_manifest(body: bytes, address: Address) -> bytes:
    """Only the representations that have addresses, each with a plain list of its files."""
    from mpegdash.parser import MPEGDASHParser

    try:
        manifest = _parsed(body)
        held = {
            stream.levels[3]: _listed(stream, address)
            for streams in _periods(manifest)
            for stream in _chosen([s for s in streams if address(next(s.files(), ""))])
        }
        if not held:
            return body
        manifest.base_urls = manifest.locations = None
        for period in manifest.periods:
            for group in period.adaptation_sets or ():
                group.representations = [r for r in group.representations or () if r in held]
                _set_segments(group, {})
            period.adaptation_sets = [g for g in period.adaptation_sets or () if g.representations]
            _set_segments(period, {})
        for representation, elements in held.items():
            _set_segments(representation, elements)
        written: bytes = MPEGDASHParser.get_as_doc(manifest).toxml("utf-8")
    except _MALFORMED:
        return body
    return written


def _parsed(body: bytes) -> Any:
    from xml.dom import minidom
    from xml.parsers.expat import ExpatError

    from mpegdash.nodes import MPEGDASH

    if len(body) > _MANIFEST_BYTES:
        raise LimitExceeded("the manifest is too large to parse")
    if b"<!ENTITY" in body.replace(b"\0", b""):
        raise ValueError("entities can multiply a document's size")
    manifest = MPEGDASH()
    try:
        # Not through MPEGDASHParser, which opens any text that it takes for a URL.
        manifest.parse(minidom.parseString(body.lstrip()).documentElement)
    except ExpatError as error:
        raise ValueError(error) from error
    return manifest


def _periods(manifest: Any) -> Iterator[list[_Stream]]:
    periods, start = manifest.periods or [], 0.0
    for period, following in zip(periods, [*periods[1:], None], strict=False):
        start = _seconds(period.start) or start
        end = _seconds((following and following.start) or manifest.media_presentation_duration)
        seconds = _seconds(period.duration) or max(end - start, 0)
        yield [
            _Stream((manifest, period, group, representation), seconds)
            for group in period.adaptation_sets or ()
            for representation in group.representations or ()
        ]
        start += seconds


def _seconds(duration: str | None) -> float:
    found = _DURATION.fullmatch(duration or "")
    parts = zip(found.groups("0"), (86400, 3600, 60, 1), strict=True) if found else ()
    return sum(float(count) * unit for count, unit in parts)


def _chosen(streams: list[_Stream]) -> list[_Stream]:
    """Of sounds, that of the first adaptation set, since the others are other languages."""
    choices: dict[object, list[_Stream]] = {}
    for stream in streams:
        group, own = stream.levels[2:]
        medium = (group.content_type or own.mime_type or group.mime_type or "video").split("/")[0]
        rivals = choices.setdefault(medium if medium in ("audio", "video") else group, [])
        if medium != "audio" or not rivals or rivals[0].levels[2] is group:
            rivals.append(stream)
    return [max(rivals, key=_rank_of) for rivals in choices.values()]


def _rank_of(stream: _Stream) -> tuple[int, ...]:
    group, own = stream.levels[2:]
    sides = filter(None, (own.height or group.height, own.width or group.width))
    return rank(min(sides, default=0), own.bandwidth or 0)


def _listed(stream: _Stream, address: Address) -> dict[str, list[Any]]:
    """The elements that name a representation's files by their addresses."""
    from mpegdash import nodes

    def node(kind: type, **values: Any) -> Any:
        made = kind()
        vars(made).update(values)
        return made

    files = [address(name) or name for name in islice(stream.files(), limits.LINKS_PER_PAGE)]
    is_template = bool(stream.inherited("segment_templates", "media"))
    listed = stream.inherited("segment_lists", "segment_urls")
    element = _SEGMENT_ELEMENTS[0 if is_template else 1 if listed else 2]
    kind = nodes.SegmentList if is_template or listed else nodes.SegmentBase
    # A list needs no numbers, and FFmpeg skips as many segments as `startNumber` says.
    names = vars(kind()).keys() - {"segment_urls", "start_number", "end_number"}
    segments = node(kind, **{name: stream.inherited(element, name) for name in names})
    span = segments.initializations[0].range if segments.initializations else None
    if stream.initialization():
        segments.initializations = [node(nodes.URL, source_url=files.pop(0), range=span)]
    elif span and listed:  # It is a part of the one file that holds the media too.
        segments.initializations = [node(nodes.URL, source_url=files[0], range=span)]
    if not (is_template or listed):
        base = node(nodes.BaseURL, base_url_value=files[0])
        has_index = segments.index_range or segments.initializations
        return {"base_urls": [base], "segment_bases": [segments] if has_index else []}
    ranges = [vars(each) for each in listed] if not is_template else [{}] * len(files)
    segments.segment_urls = [
        node(nodes.SegmentURL, **values | {"media": file})
        for values, file in zip(ranges, files, strict=False)
    ]
    return {"segment_lists": [segments]}


def _set_segments(level: Any, elements: dict[str, list[Any]]) -> None:
    for name in ("base_urls", *_SEGMENT_ELEMENTS):
        setattr(level, name, elements.get(name))


def _joined(base: str, reference: str) -> str:
    """Like resolving a URL, where the base may itself be relative."""
    if not base or not reference or "://" in reference or reference.startswith("//"):
        return reference or base
    if base.startswith("/") or "://" in base or reference.startswith("/"):
        return urljoin(base, reference)
    return "".join(base.partition("?")[0].rpartition("/")[:2]) + reference
