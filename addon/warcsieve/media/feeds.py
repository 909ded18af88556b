"""The pages that an RSS or Atom feed lists, read by feedparser."""

import io
import re

from warcsieve.media.confinement import confined

_ROOT = re.compile(
    r"(?:\s++|<\?[^>]*+>|<!--.*?-->|<![^>]*+>)*+<(?:\w++:)?(?i:rss|feed|rdf)[\s>]", re.S
)


def is_feed(text: str) -> bool:
    return _ROOT.match(text) is not None


def feed_links(body: bytes) -> list[str]:
    """The reference of each entry, which may be relative to the feed."""
    return confined(_read_links, body)


def _read_links(body: bytes) -> list[str]:
    import feedparser

    # Given anything but a stream, feedparser may take it for a URL or a file's name.
    feed = feedparser.parse(io.BytesIO(body), sanitize_html=False, resolve_relative_uris=False)
    return [entry.link for entry in feed.entries if entry.get("link")]
