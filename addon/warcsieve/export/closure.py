"""Narrows an export to one page and all that it embeds."""

import contextlib

from warcsieve.errors import JobFailed
from warcsieve.export.addresses import FinalUrls
from warcsieve.export.rewriting import Rewriter
from warcsieve.export.site import UNREADABLE, File, Site


def narrow_to_page(site: Site, url: str) -> File:
    """Drops every other file, and the redirects that lead to those."""
    if not (found := site.find(url)):
        among = f" ({site.selection})" if str(site.selection) else ""
        raise JobFailed(f"{site.archive.path} has no whole capture of {url}{among}")
    rewriter = Rewriter(site, FinalUrls(site))
    needed, queue = {found[0].url}, [found[0]]
    for file in queue:
        with contextlib.suppress(*UNREADABLE):
            for embedded in rewriter.embedded_files(file):
                if embedded.url not in needed:
                    needed.add(embedded.url)
                    queue.append(embedded)
    site.files = {url: file for url, file in site.files.items() if url in needed}
    site.redirects = {url: to for url, to in site.redirects.items() if site.find(url)}
    return found[0]
