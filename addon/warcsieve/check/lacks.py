"""What a look shows a page to lack, and why the copy lacks it."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from warcsieve import limits, links, urls
from warcsieve.archive import Archive, Capture, RecordedVerdict
from warcsieve.archive.removals import Removals
from warcsieve.archive.secrets.redaction import REDACTED
from warcsieve.check.folder import CopyFolder
from warcsieve.check.looking import Act, Look, Stint
from warcsieve.errors import ArchiveError, LimitExceeded
from warcsieve.export.check_report import Trouble
from warcsieve.export.runtime.misses import Miss, Use
from warcsieve.export.site import SUPPORT
from warcsieve.http.messages import REDIRECT_STATUSES
from warcsieve.media import DecodeError, first_bytes
from warcsieve.policy import Candidate, FilterKind, Policy, Verdict
from warcsieve.policy.job import Job
from warcsieve.policy.verdict import Stage

_USES = {
    "Document": Use.FRAME,
    "Script": Use.SCRIPT,
    "Stylesheet": Use.STYLE,
    "Image": Use.IMAGE,
    "Font": Use.IMAGE,
    "Media": Use.MEDIA,
    "XHR": Use.DATA,
    "Fetch": Use.DATA,
}
LINK_USES = (Use.PAGE, Use.ROUTE)
_STATIC_FILE = re.compile(r"\.(?!php|aspx?|jsp|cgi|do|pl|action)\w{2,8}$")
_STARTS = 10
_ANSWER_BYTES = 32 * limits.MIB


class Lack(NamedTuple):
    """`hops` counts the links that a router followed since the page's file was opened.

    What is `withheld` is never fetched, for the reason given.
    """

    miss: Miss
    act: Act
    hops: int = 0
    withheld: tuple[Trouble, str] | None = None


class SiteCrawl(NamedTuple):
    """The job that governs a page. It `is_finished` unless its crawl has more to do."""

    job: Job
    is_finished: bool


def is_own_site(url: str, page: str) -> bool:
    host, home = urls.authority(url), urls.authority(page).removeprefix("www.")
    return host == home or host.endswith(f".{home}")


def lacks_of(folder: CopyFolder, path: str, hops: int, look: Look) -> list[Lack]:
    """A miss is charged to the file that Chromium showed, whatever the page says."""
    found: dict[tuple[Use, str], Lack] = {}
    for stint in look.stints:
        for miss, action in _misses(folder, stint, look.sight.has_runtime):
            lack = Lack(miss, stint.act, hops)
            if folder.pages[path] != miss.page:
                lack = lack._replace(hops=0)
            elif stint.act is Act.FOLLOWING and miss.use is not Use.ROUTE:
                lack = lack._replace(hops=hops + 1)
            if look.word and look.word[:-1] in unquote(urls.query(miss.url) or "").lower():
                lack = _without_search(lack)
            if miss.use is Use.SENT:
                lack = lack._replace(withheld=(Trouble.NEEDS_SERVER, "not a GET request"))
            elif action:
                lack = lack._replace(withheld=(Trouble.REFUSED, action))
            known = found.setdefault((miss.use, lack.miss.url), lack)
            if miss.is_noticed and not known.miss.is_noticed and known.miss.url == miss.url:
                found[miss.use, miss.url] = known._replace(miss=miss)
    return list(found.values())


def _without_search(lack: Lack) -> Lack:
    """The word was ours. A page of results may work for any word, and a reply will not."""
    if lack.miss.use in LINK_USES:
        bare = lack.miss.url.partition("?")[0]
        return lack._replace(miss=lack.miss._replace(url=bare, is_noticed=False))
    return lack._replace(withheld=(Trouble.NEEDS_SERVER, "a search"))


def _misses(folder: CopyFolder, stint: Stint, has_runtime: bool) -> Iterator[tuple[Miss, str]]:
    """Each with the sign in its markup that it acts, if there is one."""
    reported: list[tuple[str, Use, str | None, bool]] = []
    for document, line in stint.happenings.lines:
        if miss := Miss.parse(line):
            reported.append((document, miss.use, miss.url, miss.is_noticed))
    for document, load in stint.happenings.failed:
        page, path = folder.path_at(document) or "", folder.path_at(load.url)
        use = Use.PAGE if load.is_top else _USES.get(load.kind)
        if not use or page not in folder.pages or path in folder.deleted:
            continue
        if not load.url.startswith("file:"):
            if not (has_runtime and folder.holding(load.url)):
                reported.append(
                    (document, use, load.url, is_own_site(load.url, folder.pages[page]))
                )
        elif not has_runtime and not (path or "").startswith(f"{SUPPORT}/"):
            # The runtime tries again what fails so, and reports it if it is missing.
            reported.append((document, use, folder.web_url(load.url, page), True))
    shown = (*stint.links.missing, *stint.links.opened)
    reported += ((stint.document, Use.PAGE, reference, True) for reference in shown)
    actions = _actions(stint.links.markup, folder.pages.get(folder.path_at(stint.document) or ""))
    for document, use, reference, is_noticed in reported:
        page_url = folder.pages.get(folder.path_at(document) or "")
        url = page_url and reference and urls.resolve(page_url, reference)
        if page_url and url and len(url) <= limits.URL_LENGTH:
            yield Miss(use, url, page_url, is_noticed), actions.get(_ending(url), "")


def _actions(markup: str, page: str | None) -> dict[str, str]:
    if not (markup and page):
        return {}
    try:
        scan = links.scan(markup.encode(errors="replace"), "text/html", "utf-8")
    except LimitExceeded:
        return {}
    resolved = links.Resolver().resolve(scan, page)
    return {_ending(url): sign for url, sign in links.actions_of(scan, resolved).items()}


def _ending(url: str) -> str:
    """The same however a router or a <base> has resolved a relative link."""
    return f"{urls.path(url).rstrip('/').rpartition('/')[2]}?{urls.query(url)}"


class Records:
    """What the archive and the jobs say about a URL. A folder may have neither."""

    def __init__(self, archive: Archive | None, site_of: Callable[[str], SiteCrawl | None]) -> None:
        self.archive = archive
        self.removals = Removals.of(archive.path) if archive else Removals()
        self._site_of = site_of
        self._policies: dict[tuple[str, ...], Policy] = {}

    def last_verdict(self, url: str) -> RecordedVerdict | None:
        verdicts = self.archive.verdicts(url) if self.archive else ()
        return next(iter(deque(verdicts, maxlen=1)), None)

    def has_answer(self, url: str) -> bool:
        return self.end_of(url)[1] is not None

    def start_urls(self) -> list[str]:
        """Where the seeds lead, the latest run's first."""
        runs = reversed(self.archive.runs()) if self.archive else ()
        seeds = dict.fromkeys(seed for run in runs for seed in run.seeds)
        return [self.end_of(seed)[0] for seed in islice(seeds, _STARTS)]

    def is_news(self, lack: Lack) -> bool:
        """The crawl has dealt with most links, and the front page says how."""
        url = lack.miss.url
        if lack.miss.use not in LINK_USES:
            return True
        return bool(self.archive) and not (self.last_verdict(url) or self.has_answer(url))

    def cause_of(self, lack: Lack) -> tuple[Trouble, str]:
        if held_back := self.held_back(lack):
            return held_back
        miss = lack.miss
        url, capture = self.end_of(miss.url)
        verdict, site = self.last_verdict(url), self._site_of(miss.page)
        if capture and capture.status >= 400:
            return Trouble.SITE_ERROR, f"HTTP {capture.status}"
        if verdict and verdict.verdict == "refuse":
            return Trouble.REFUSED, verdict.rule or verdict.reason or ""
        if verdict and verdict.verdict == "fail":
            is_needed = miss.is_noticed and is_own_site(miss.url, miss.page)
            return Trouble.FAILED if is_needed else Trouble.ASIDE, verdict.reason or ""
        if refusal := self._refusal(miss.page, url, miss.use, lack.hops):
            return Trouble.REFUSED, refusal.rule or refusal.reason
        if not miss.is_noticed:
            return Trouble.ASIDE, ""
        if capture:
            return Trouble.UNREACHABLE, miss.use
        return (
            Trouble.UNFINISHED if site and not site.is_finished else Trouble.NOT_CAPTURED,
            miss.use,
        )

    def held_back(self, lack: Lack) -> tuple[Trouble, str] | None:
        """What the crawl could not know against fetching it."""
        miss = lack.miss
        if self.removals and self.removals.covering(miss.url):
            return Trouble.REFUSED, "removed"  # Even to refuse it, the crawl would note it down.
        if lack.withheld or not (site := self._site_of(miss.page)):
            return lack.withheld
        if REDACTED in miss.url:
            return Trouble.NEEDS_SERVER, "its address holds a secret"
        if self.is_too_deep(miss.page, lack.hops + (miss.use in LINK_USES)):
            return Trouble.REFUSED, "beyond the job's depth"
        if site.job.scope.follow_actions:
            return None
        verdict = self.last_verdict(miss.url)
        if verdict and verdict.stage in (Stage.ACTION, Stage.LOGOUT):
            return Trouble.REFUSED, verdict.reason or ""
        is_static = miss.use not in (Use.DATA, Use.PAGE) or _STATIC_FILE.search(urls.path(miss.url))
        if lack.act is Act.PRESSING and site.job.has_login and not is_static:
            return Trouble.REFUSED, "a button asks for it, and with a login it may act"
        return None

    def is_too_deep(self, page: str, hops: int) -> bool:
        refusal = hops and self._refusal(page, page, Use.IMAGE, hops)
        return bool(refusal and refusal.stage == FilterKind.MAX_DEPTH)

    def answer(self, method: str, url: str) -> tuple[int, list[tuple[str, str]], bytes] | None:
        """A reply as it was captured, for a tab that shows the page at its web address."""
        if not self.archive:
            return None
        # As in the copy, a query that a script added leads to the captured page.
        bare = url.partition("?")[0]
        if not (capture := self.archive.latest(url, method) or self.archive.latest(bare, method)):
            return None
        kind = capture.mime or "application/octet-stream"
        headers = [
            ("Content-Type", f"{kind}; charset={capture.charset}" if capture.charset else kind),
            ("Access-Control-Allow-Origin", "*"),
            *([("Location", capture.location)] if capture.location else []),
        ]
        try:
            return capture.status, headers, first_bytes(self.archive.body(capture), _ANSWER_BYTES)
        except (ArchiveError, DecodeError, LimitExceeded):
            return None

    def end_of(self, url: str) -> tuple[str, Capture | None]:
        """Where a URL's redirects lead."""
        for _ in range(limits.REDIRECTS):
            capture = self.archive.latest(url) if self.archive else None
            if not capture or capture.status not in REDIRECT_STATUSES:
                break
            url = urls.resolve(url, capture.location or "") or url
        return url, capture

    def _refusal(self, page: str, url: str, use: Use, hops: int) -> Verdict | None:
        if not (site := self._site_of(page)):
            return None
        if not (policy := self._policies.get(site.job.seeds)):
            policy = Policy(site.job.changed(robots=False), crawling=True)
            self._policies[site.job.seeds] = policy
            for seed in site.job.seeds:
                policy.seed_redirected(seed, self.end_of(seed)[0])
        is_link, way = use in LINK_USES, self.last_verdict(page)
        depth = ((way and way.depth) or 0) + hops + is_link
        verdict = policy.judge_url(Candidate(url, depth, not is_link, via=page), admitted=True)
        return None if verdict.accepted else verdict
