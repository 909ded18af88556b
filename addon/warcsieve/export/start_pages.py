"""The pages that an export starts from: the seeds, or one page with all that it embeds."""

import contextlib

from warcsieve.errors import JobFailed
from warcsieve.export.documents.addresses import FinalUrls
from warcsieve.export.documents.rewriting import Rewriter
from warcsieve.export.site import UNREADABLE, File, Site
from warcsieve.media import is_page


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
    site.files = {file.url: file for file in site.files.values() if file.url in needed}
    site.redirects = {url: to for url, to in site.redirects.items() if site.find(url)}
    return found[0]


def start_files(site: Site) -> list[File]:
    """What the seeds lead to, the latest run's first."""
    seeds = (seed for run in reversed(site.archive.runs()) for seed in run.seeds)
    # A seed typed without a scheme may have been captured under the other one.
    found = (
        site.find(seed) or site.find("http:" + seed.partition(":")[2])
        for seed in dict.fromkeys(seeds)
    )
    return list({place[0].url: place[0] for place in found if place}.values())


def title_of(site: Site, file: File) -> str | None:
    try:
        return site.scan(file).title if is_page(file.type) else None
    except UNREADABLE:
        return None


def prominence(file: File) -> tuple[bool, bool, int, int, str]:
    """Sorts the pages that best introduce a site first."""
    depth = file.url.rstrip("/").count("/")
    return not is_page(file.type), "?" in file.url, depth, len(file.url), file.url
