"""Turns a survey into findings, and tells the copy's faults from those that the site has too."""

import re
from collections import defaultdict
from collections.abc import Iterator

from warcsieve import dates, urls
from warcsieve.archive.queries import exporting
from warcsieve.archive.secrets.redaction import redact_text
from warcsieve.check.lacks import LINK_USES, Lack, is_own_site
from warcsieve.check.looking import Act, Look, look_at, photograph
from warcsieve.check.offline import OfflineTab, Tabs
from warcsieve.check.survey import Seen, Survey, View
from warcsieve.export.check_report import CHECK_FOLDER, CheckReport, Finding, FindingGroup, Trouble
from warcsieve.export.ledger import key_of
from warcsieve.export.runtime.misses import Use

_EXAMPLES = 25
_SCREENSHOTS_PER_CAUSE = 3
_COMPARISONS = 50
_PASSING = re.compile(r"\w+:/\S+|\d+")
# What a browser holds against any page that is closed early, or plays without being asked to.
_FAILED_LOAD = re.compile(r"Failed to (?:fetch|load)|NetworkError|Network Error|ChunkLoadError")
_NOISE = re.compile(r"^(?:AbortError|NotAllowedError)|ResizeObserver loop")


class Reporter:
    """`excused` are the digests of faults that the site was once seen to have too."""

    def __init__(self, survey: Survey, excused: set[int]) -> None:
        self.screenshots: dict[str, bytes] = {}
        self._survey = survey
        self._folder = survey.folder
        self._records = records = survey.records
        self._removals = records.removals
        # With the archive at hand, the page as it was captured is the better witness.
        self._excused = set() if records.archive else set(excused)
        self._pictures: dict[View, bytes] = {}

    async def compare(self, tabs: Tabs) -> None:
        """Does to each troubled page, as it was captured, what was done to its copy."""
        troubled = {
            frozenset(faults): view
            for view, seen in reversed(self._survey.seen.items())
            # The site has no page for a route that goes by its URL.
            if (faults := self._faults(view, seen.look)) and not view.route.startswith("http")
        }

        async def look_at_original(tab: OfflineTab, view: View) -> None:
            look, _, plan = self._survey.seen[view]
            if self._excused.issuperset(self._faults(view, look)):
                return
            same = plan._replace(word_for=lambda *_: look.word, link=look.link)
            address = self._survey.url_of(view)
            original = await look_at(tab, address, same, self._records.answer)
            self._excused.update(self._faults(view, original))

        views = list(troubled.values()) if self._records.archive else []
        await tabs.each(
            views[: None if self._survey.every_page else _COMPARISONS], look_at_original
        )

    async def photograph(self, tabs: Tabs) -> None:
        views = {
            view: None
            for cause, found in self._findings().items()
            if cause.is_broken and cause is not Trouble.FROZEN
            for _, view in list(found.values())[:_SCREENSHOTS_PER_CAUSE]
            if view and view.path not in self._folder.deleted
        }

        async def take_picture(tab: OfflineTab, view: View) -> None:
            seen = self._survey.seen.get(view)
            if not (seen and seen.look.symptom is Trouble.FROZEN):
                address = self._survey.address_of(view)
                picture = (seen and seen.look.screenshot) or await photograph(tab, address)
                self._pictures[view] = picture

        await tabs.each(views, take_picture)

    def report(self) -> CheckReport:
        folder, survey, findings = self._folder, self._survey, self._findings()
        opened = {view.path for view in survey.seen} | set(filter(folder.has_scripts, survey.sound))
        scripted = sum(map(folder.has_scripts, folder.pages))
        report = CheckReport(dates.now(), len(folder.pages), scripted, len(opened))
        report.routes = sum(bool(view.route) for view in survey.seen)
        report.key, report.needy, report.excused = folder.key, survey.needy, self._excused
        report.saw_changes = any("/" in path for path in folder.deleted | folder.edited)
        report.sound = opened - self._unsound
        for cause in filter(findings.__contains__, Trouble):
            found = list(findings[cause].values())
            examples = [self._shown(finding, view, cause) for finding, view in found[:_EXAMPLES]]
            report.groups.append(FindingGroup(cause, len(found), examples))
        return report

    def _shown(self, finding: Finding, view: View | None, cause: Trouble) -> Finding:
        page = path = screenshot = ""
        if view and not self._removals.are_named_in(self._survey.url_of(view)):
            page, path = self._survey.url_of(view), view.path
        if view and page and cause.is_broken and (picture := self._pictures.get(view)):
            screenshot = f"{CHECK_FOLDER}/{list(self._pictures).index(view) + 1}.jpg"
            self.screenshots[screenshot] = picture
        subject, detail, page = map(redact_text, (finding.subject, finding.detail, page))
        return Finding(subject, detail, page, path, screenshot)

    def _findings(self) -> dict[Trouble, dict[str, tuple[Finding, View | None]]]:
        """By cause and subject, each with the first page that showed it."""
        found: dict[Trouble, dict[str, tuple[Finding, View | None]]] = defaultdict(dict)
        self._unsound: set[str] = set()
        everything: list[tuple[Trouble, Finding, View | None]] = [*self._without_browser()]
        for view, seen in self._survey.seen.items():
            everything += ((cause, finding, view) for cause, finding in self._on_page(view, seen))
        for cause, finding, place in everything:
            if place and cause.is_broken:
                self._unsound.add(place.path)
            if not any(map(self._removals.are_named_in, (finding.subject, finding.detail))):
                found[cause].setdefault(finding.subject, (finding, place))
        return found

    def _without_browser(self) -> Iterator[tuple[Trouble, Finding, View | None]]:
        folder, archive = self._folder, self._records.archive
        for path in sorted(folder.deleted):
            url = folder.files[path].url
            verdict = self._records.last_verdict(url) if url else None
            finding = Finding(url, path) if url else Finding(path)
            yield Trouble.DELETED, finding, self._view_of(verdict.via if verdict else None)
        for path in sorted(filter(folder.pages.__contains__, folder.edited)):
            for named in folder.dead_references(path):
                yield Trouble.DELETED, Finding(named, "an edited page names it"), View(path)
            if not folder.has_scripts(path) and folder.is_empty(path):
                yield Trouble.BLANK, Finding(folder.pages[path], f"{path} was edited"), View(path)
        for missing in exporting.missing_urls(archive, None, None) if archive else ():
            via = self._view_of(missing.via) if missing.failed else None
            is_own = via and is_own_site(missing.url, folder.pages[via.path])
            if (
                is_own
                and not folder.holding(missing.url)
                and not self._records.has_answer(missing.url)
            ):
                yield Trouble.FAILED, Finding(missing.url, missing.reason or ""), via

    def _view_of(self, url: str | None) -> View | None:
        """The page at a URL, or the one that loads the style sheet or script there."""
        for _ in range(3):
            if url and (line := self._folder.holding(url)) and line.path in self._folder.pages:
                return View(line.path)
            verdict = self._records.last_verdict(url) if url else None
            url = verdict.via if verdict else None
        return None

    def _on_page(self, view: View, seen: Seen) -> Iterator[tuple[Trouble, Finding]]:
        look = seen.look
        # The page as captured lacks these too, and so proves nothing about the live site.
        suspects: list[tuple[Trouble, Lack]] = []
        for lack in filter(self._records.is_news, seen.lacks):
            miss, (cause, detail) = lack.miss, self._cause_of(lack)
            if miss.use in (Use.SCRIPT, Use.DATA, Use.SENT) and cause is not Trouble.SITE_ERROR:
                suspects.append((cause, lack))
            is_worth_naming = cause.is_broken or cause is Trouble.UNFINISHED
            if miss.use not in LINK_USES or (miss.use is Use.PAGE and is_worth_naming):
                yield cause, Finding(miss.url, detail)
        loaded = (url for stint in look.stints for url in stint.happenings.loaded)
        edited = sorted(self._folder.edited.intersection(map(self._folder.path_at, loaded)))
        blame = [f"{path} was edited" for path in edited[:1]]
        if suspects:
            cause, lack = min(suspects, key=lambda suspect: list(Trouble).index(suspect[0]))
            blame.append(f"it lacks {lack.miss.url} ({cause.heading.lower()})")
        for digest, (cause, subject) in self._faults(view, look).items():
            moment = look.moment if cause is not Trouble.ERROR else ""
            finding = Finding(subject, "; ".join(filter(None, (moment, *blame))))
            if suspects and _only_follows(cause, subject, moment, suspects):
                continue
            if digest not in self._excused or _may_be_lost(cause, suspects):
                yield cause, finding
            elif not any(each.is_broken for each, _ in suspects):
                yield Trouble.AS_CAPTURED, Finding(subject, finding.detail or cause.heading.lower())

    def _cause_of(self, lack: Lack) -> tuple[Trouble, str]:
        cause, detail = self._records.cause_of(lack)
        is_left_out = not self._folder.is_mirror and not self._folder.holding(lack.miss.url)
        if cause is Trouble.UNREACHABLE and is_left_out:
            return Trouble.REFUSED, "left out of this export"
        return cause, detail

    def _faults(self, view: View, look: Look) -> dict[int, tuple[Trouble, str]]:
        """By a digest that a page and its original share."""
        page = self._survey.url_of(view)
        faults = {key_of(page, look.symptom): (look.symptom, page)} if look.symptom else {}
        for stint in look.stints:
            for _, (message, script) in stint.happenings.thrown:
                line = self._folder.files.get(self._folder.path_at(script) or "")
                # From a server, an error page is not run as a script.
                if not _NOISE.search(message) and not (
                    line and line.naming and line.naming.is_error
                ):
                    digest = key_of(urls.authority(page), _PASSING.sub("", message))
                    faults.setdefault(digest, (Trouble.ERROR, message))
        return faults


def _only_follows(
    cause: Trouble, subject: str, moment: str, suspects: list[tuple[Trouble, Lack]]
) -> bool:
    """Whether a fault says no more than a lack does, or lies behind a link out of the copy."""
    if cause is Trouble.ERROR:
        return bool(_FAILED_LOAD.search(subject))
    behind = (each for each, lack in suspects if lack.act is Act.FOLLOWING and lack.miss.is_noticed)
    return bool(moment) and any(each in (Trouble.REFUSED, Trouble.UNFINISHED) for each in behind)


def _may_be_lost(cause: Trouble, suspects: list[tuple[Trouble, Lack]]) -> bool:
    """Whether a symptom may come from what the page lacks. An article on 404s is not lost."""
    if cause is not Trouble.NOT_FOUND:
        return cause is not Trouble.ERROR and bool(suspects)
    misses = (lack.miss for _, lack in suspects if lack.miss.use is not Use.SENT)
    return any(miss.is_noticed and is_own_site(miss.url, miss.page) for miss in misses)
