"""One HTML page with all the differences. It loads nothing and runs nothing."""

import base64
import html
import os
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from warcsieve import limits, media
from warcsieve.analysis.changes.review import Review, detail_of
from warcsieve.analysis.changes.versions import Comparer, Diff
from warcsieve.analysis.changes.words import Fate, abridged
from warcsieve.archive import Capture
from warcsieve.archive.model import Run
from warcsieve.archive.queries.changes import Change, ChangeKind
from warcsieve.archive.secrets.redaction import redact_text
from warcsieve.errors import JobFailed, WarcsieveError
from warcsieve.text import counted, printable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_TAGS = {Fate.REMOVED: "del", Fate.ADDED: "ins"}
_PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_PICTURE_BYTES = 200 * limits.KIB
_URLS_SHOWN = 200


def write_report(
    path: Path, comparer: Comparer, reviews: list[Review], with_bytes: bool, title: str | None
) -> None:
    """The file is replaced only once the new one is whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(_page(comparer, reviews, with_bytes, title))
        draft.replace(path)
    except OSError as error:
        raise JobFailed(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _text(text: str) -> str:
    lines = redact_text(text).replace("\r\n", "\n").replace("\t", "  ").split("\n")
    return html.escape("\n".join(map(printable, lines)))


def _page(
    comparer: Comparer, reviews: list[Review], with_bytes: bool, title: str | None
) -> Iterator[str]:
    heading = _text(f"Changes to {title or ', '.join(each.site for each in reviews)}")
    yield f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>{heading}</title>
<style>{files(__package__).joinpath("report.css").read_text("utf-8")}</style>
<h1>{heading}</h1>
"""
    for review in reviews:
        if len(reviews) > 1:
            yield f"<h2>{_text(review.site)}</h2>\n"
        yield from _site(comparer, review, with_bytes)


def _site(comparer: Comparer, review: Review, with_bytes: bool) -> Iterator[str]:
    runs = " → ".join(_run(run) for run in (review.old, review.new) if run)
    yield f'<p class="faint">{runs}</p>\n<p class="summary">{review.summary(with_bytes)}</p>\n'
    yield from (f'<p class="caveat">{_text(caveat)}</p>\n' for caveat in review.caveats)
    for kind in (ChangeKind.CHANGED, ChangeKind.NEW, ChangeKind.GONE):
        for change in review.listed(with_bytes):
            if change.kind is kind:
                yield from _change(comparer, change)
    if review.bytes_only and not with_bytes:
        yield _folded(review.bytes_note, [change.url for change in review.bytes_only])
    if review.unchecked:
        rows = [f"{copy.url} ({obstacle})" for copy, obstacle in review.unchecked]
        yield _folded("The URLs that could not be compared", rows)


def _run(run: Run) -> str:
    return _text(f"Run {run.id}, {run.started_at[:16].replace('T', ' ')} UTC")


def _folded(summary: str, rows: list[str]) -> str:
    items = "".join(f"<li>{_text(row)}</li>\n" for row in rows)
    return f"<details><summary>{summary}</summary><ul>{items}</ul></details>\n"


def _change(comparer: Comparer, change: Change) -> Iterator[str]:
    url = _text(change.url)
    name = f'<a href="{url}">{url}</a>' if url.startswith(("http://", "https://")) else url
    label = "bytes" if change.bytes_only else change.kind
    facts = _text(", ".join(filter(None, (change.mime, detail_of(change)))))
    yield f'<section><h3><span class="badge {label}">{label}</span> {name}'
    yield f' <span class="faint">{facts}</span></h3>\n'
    if change.kind is ChangeKind.CHANGED:
        yield from _differences(
            comparer.diff(change.before, change.after, source=change.bytes_only)
        )
        if change.before and change.after and not change.bytes_only:
            yield _picture(comparer, change.before, "Before")
            yield _picture(comparer, change.after, "After")
    yield "</section>\n"


def _differences(diff: Diff) -> Iterator[str]:
    yield from (f"<p>{_text(note)}</p>\n" for note in diff.notes)
    shown, left_out = abridged(diff.passages)
    for passage in shown:
        yield f'<p class="passage{" source" * (diff.of_source or diff.is_code)}" dir="auto">'
        for fate, text in passage:
            tag = _TAGS.get(fate)
            yield f"<{tag}>{_text(text)}</{tag}>" if tag else _text(text)
        yield "</p>\n"
    if left_out:
        yield _more(left_out, "more passage")
    for heading, urls in (("Links", diff.links), ("Embedded files", diff.files)):
        if any(urls):
            yield f"<h4>{heading}</h4><ul>"
            for tag, sign, group in (("del", "−", urls.removed), ("ins", "+", urls.added)):
                yield from (
                    f"<li>{sign} <{tag}>{_text(u)}</{tag}></li>" for u in group[:_URLS_SHOWN]
                )
            yield "</ul>\n"
        if more := sum(len(group[_URLS_SHOWN:]) for group in urls):
            yield _more(more, "more URL")


def _more(count: int, noun: str) -> str:
    return f'<p class="faint"><code>warcsieve diff</code> shows {counted(count, noun)}.</p>\n'


def _picture(comparer: Comparer, capture: Capture, caption: str) -> str:
    if capture.mime in _PICTURE_TYPES and capture.status == 200:
        with suppress(WarcsieveError):
            body = media.first_bytes(comparer.archive.body(capture), _PICTURE_BYTES)
            if len(body) < _PICTURE_BYTES:
                source = f"data:{capture.mime};base64,{base64.b64encode(body).decode()}"
                picture = f'<img src="{source}" alt="">'
                return f"<figure>{picture}<figcaption>{caption}</figcaption></figure>\n"
    return ""
