"""Finds the files whose URL gets a new token on each visit, so that each stays one file."""

from __future__ import annotations

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from warcsieve import urls
from warcsieve.archive.secrets.redaction import REDACTED, TAGGED, redact_url, untagged
from warcsieve.export.site import UNREADABLE
from warcsieve.http.secret_names import Secret, secret_in
from warcsieve.media import is_page

if TYPE_CHECKING:
    from warcsieve.export.picking import ChosenCapture
    from warcsieve.export.site import Site

# A signature comes with the time for which it holds.
_TERM = re.compile(r"(x-\w+-)?(date|expires?)|exp|e|se|st|sk[te]|ts|timestamp|policy", re.I)


def merge_renewed(site: Site, choices: Sequence[ChosenCapture]) -> dict[str, str]:
    """Turns each superseded file into a redirect. Gives the URL that now stands for each."""
    families: dict[str, list[ChosenCapture]] = defaultdict(list)
    for choice in choices:
        families[_family(choice.file.url)].append(choice)
    successors: dict[str, str] = {}
    for family in families.values():
        for old, new in _successions(site, family) if len(family) > 1 else ():
            del site.files[old.file.url]
            successors[old.file.url] = new.file.url
    for old_url in reversed(successors):
        new_url = successors[old_url]
        site.redirects[old_url] = successors[old_url] = successors.get(new_url, new_url)
    return successors


def _family(url: str) -> str:
    """The URL without its tokens. A password or PIN is never renewed, so it stays."""
    shown = redact_url(url, shown=True)
    fields = []
    for field in (urls.query(shown) or "").split("&"):
        name = field.partition("=")[0]
        if secret_in(name.encode(), b"value") in (Secret.PASSWORD, Secret.CARD):
            fields.append(field)
        elif not _TERM.fullmatch(name):
            fields.append(TAGGED.sub(REDACTED, field))
    return f"{untagged(shown.partition('?')[0])}?{'&'.join(fields)}"


def _successions(
    site: Site, family: list[ChosenCapture]
) -> Iterator[tuple[ChosenCapture, ChosenCapture]]:
    """Pairs of a file and the one that takes its place. Those of one run are never paired."""
    arrivals: dict[int, list[ChosenCapture]] = defaultdict(list)
    for choice in sorted(family, key=lambda choice: choice.history()[0].id):
        arrivals[choice.history()[0].run_id].append(choice)
    current: dict[int, ChosenCapture] = {}
    for run, arrived in sorted(arrivals.items()):
        gone = [choice for choice in current.values() if choice.history()[-1].run_id < run]
        current |= {choice.capture.id: choice for choice in arrived}
        for old, new in _pairs(site, gone, arrived):
            if new.file.is_error and not old.file.is_error:
                old, new = new, old
            del current[old.capture.id]
            yield old, new


def _pairs(
    site: Site, gone: list[ChosenCapture], new: list[ChosenCapture]
) -> Iterator[tuple[ChosenCapture, ChosenCapture]]:
    """By the whole URL, then by content, then by the page that links there."""
    for sign in (_whole_url, _content, _titled_place, _place):
        olds: dict[object, list[ChosenCapture]] = defaultdict(list)
        news: dict[object, list[ChosenCapture]] = defaultdict(list)
        for groups, choices in ((olds, gone), (news, new)):
            for choice in choices:
                groups[sign(site, choice)].append(choice)
        paired = set()
        for key, group in olds.items():
            # If links have gone as well, there is no telling which were renewed.
            if key is None or (sign in (_titled_place, _place) and len(news[key]) < len(group)):
                continue
            for pair in zip(group, news[key], strict=False):
                if sign is not _place or any(choice.file.is_error for choice in pair):
                    paired |= {choice.capture.id for choice in pair}
                    yield pair
        gone, new = ([c for c in each if c.capture.id not in paired] for each in (gone, new))


def _whole_url(site: Site, choice: ChosenCapture) -> object:
    """An older run may have stored it in clear."""
    return redact_url(choice.file.url, shown=True)


def _content(site: Site, choice: ChosenCapture) -> object:
    return None if choice.file.is_error else choice.capture.digest


def _place(site: Site, choice: ChosenCapture) -> object:
    via = next((each.via for each in site.archive.verdicts(choice.file.url) if each.via), None)
    return via and _family(via)


def _titled_place(site: Site, choice: ChosenCapture) -> object:
    title = None
    with contextlib.suppress(*UNREADABLE):
        title = site.scan(choice.file).title if is_page(choice.file.type) else None
    place = _place(site, choice)
    return place and (place, choice.file.type, title)
