"""Builds archives without a crawl, and looks into exported folders."""

import html
import re
from pathlib import Path
from urllib.parse import unquote

from support.origin import Reply
from warcsieve import dates
from warcsieve.archive import Archive, ArchiveWriter, Exchange
from warcsieve.export import export_archive
from warcsieve.http.messages import Headers, Request, Response
from warcsieve.settings import load_job

SITE = "http://h.test"


def record(replies, archive="archive", at=None, seeds=(), verdicts=()):
    """One run. `replies` maps a URL, or a target on SITE, to HTML or a Reply; pairs may repeat."""
    with ArchiveWriter.open(Path(archive), kind="crawl", seeds=seeds) as writer:
        for url, reply in replies.items() if isinstance(replies, dict) else replies:
            writer.append(_exchange(writer, url if "://" in url[:8] else SITE + url, reply, at))
        for url, verdict, facts in verdicts:
            writer.record_verdict(url, verdict, **facts)


def _exchange(writer, url, reply, at):
    """The made-up headers Truncated and Asked-As say how the transfer ended and who wanted it."""
    reply = reply if isinstance(reply, Reply) else Reply(reply)
    headers = dict(reply.headers) | ({"Content-Type": reply.type} if reply.type else {})
    truncated = headers.pop("Truncated", None)
    purpose = [("Sec-Fetch-Dest", headers.pop("Asked-As"))] if "Asked-As" in headers else []
    if purpose == [("Sec-Fetch-Dest", "document")]:
        purpose.append(("Sec-Fetch-Mode", "navigate"))
    asked = Headers.of(purpose)
    body = reply.body.encode() if isinstance(reply.body, str) else reply.body
    spool = writer.spool()
    for chunk in [body] if isinstance(body, bytes) else body:
        spool.write(chunk)
    response = Response(reply.status, b"", Headers.of(headers.items()))
    moment = dates.parse_date(at) if at else dates.now()
    return Exchange(Request("GET", url, asked), response, spool, moment, truncated=truncated)


def export(output="out", archive="archive", **settings):
    with Archive.open(archive) as opened:
        return export_archive(opened, Path(output), load_job(settings))


def contents(folder="out/h.test"):
    paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def links_of(page):
    return [html.unescape(link) for link in re.findall(r'(?:href|src)="([^"]*)"', page.read_text())]


def file_behind(page, link):
    return (page.parent / unquote(re.split("[?#]", link)[0])).resolve()
