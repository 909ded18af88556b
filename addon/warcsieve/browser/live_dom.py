"""The links in what probe.js reads from a frame."""

import json
from dataclasses import dataclass, replace

from warcsieve import limits, links, urls
from warcsieve.crawl.fetching.fetcher import Link
from warcsieve.errors import LimitExceeded


@dataclass(frozen=True, slots=True)
class Reading:
    """`routes` are fragments such as `/guide`, behind which the page loads other content."""

    links: tuple[Link, ...] = ()
    routes: tuple[str, ...] = ()


def parse_reading(text: object, page_url: str) -> Reading:
    """The page's scripts can tamper with the probe, so nothing in `text` is taken on trust."""
    if not isinstance(text, str) or len(text) > limits.PARSED_BYTES:
        return Reading()
    try:
        read = json.loads(text)
        base = urls.resolve(page_url, str(read["base"])) or page_url
        opened = (urls.resolve(base, str(reference)) for reference in read["opened"])
        found = (
            *_links_in(str(read["markup"]), "text/html", base),
            *_links_in(str(read["css"]), "text/css", base),
            *(Link(url, embedded=False) for url in opened if url),
        )
        return Reading(found, tuple(map(str, read["routes"])))
    except (ValueError, KeyError, TypeError, RecursionError, LimitExceeded):
        return Reading()


def _links_in(text: str, media_type: str, base: str) -> list[Link]:
    # The browser has applied <base> already.
    scan = replace(links.scan(text.encode(errors="replace"), media_type, "utf-8"), base=None)
    resolved = links.Resolver().resolve(scan, base)
    actions = links.actions_of(scan, resolved)
    return [
        Link(url, False, actions[url]) if url in actions else Link(url, target.embedded)
        for target, url in zip(scan.targets, resolved, strict=True)
        if url and target.crawled
    ]
