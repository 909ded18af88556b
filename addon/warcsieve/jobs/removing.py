"""A takedown: planned without changing anything, then applied to the archive and its folders."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from warcsieve.analysis.traces import (
    Linkage,
    Resemblance,
    TextCopy,
    find_copies,
    find_linkage,
    selectors_of,
)
from warcsieve.archive import Archive, Capture, index
from warcsieve.archive.removals import Removals, page_key
from warcsieve.archive.secrets.spellings import is_held
from warcsieve.archive.upkeep import cutting, scrubbing, switching
from warcsieve.archive.upkeep.cutting import CutProgress, CutReport
from warcsieve.archive.upkeep.redrafting import Cut
from warcsieve.errors import JobFailed, UsageError, WarcsieveError
from warcsieve.export.destinations import destinations_of
from warcsieve.export.folder import erasing
from warcsieve.export.folder.drafts import discard_drafts
from warcsieve.export.folder.erasing import ExportedFolder
from warcsieve.export.folder.undoing import drop_snapshot
from warcsieve.export.report import NoteKind
from warcsieve.export.runtime.misses import forget_misses
from warcsieve.jobs import mirroring, sites
from warcsieve.policy import Candidate, Policy
from warcsieve.policy.job import Job
from warcsieve.policy.rules import Rule
from warcsieve.settings import JobSource

# What `httrack -%M` leaves in a mirror.
_SINGLE_FILE = "index.mht"
_UNRELATED_URL = "http://unrelated.invalid/"


class Extent(Enum):
    """What goes along with the URLs that were asked for."""

    EXACT = auto()
    VIEWS = auto()
    COPIES = auto()


@dataclass(frozen=True)
class Takedown:
    """`rules` take what they refuse. `folders` are exports besides those that are known."""

    urls: Sequence[str] = ()
    rules: Sequence[Rule] = ()
    extent: Extent = Extent.VIEWS
    folders: Sequence[Path] = ()
    note: str = ""


@dataclass
class RemovalPlan:
    archive: Path
    stamp: str
    earlier: Removals
    removals: Removals
    captures: list[Capture]
    folders: list[ExportedFolder]
    files: list[Path] = field(default_factory=list)
    not_held: list[str] = field(default_factory=list)
    taken_along: list[TextCopy] = field(default_factory=list)
    # The rest stays, and is for a person to know about.
    copies: list[TextCopy] = field(default_factory=list)
    compared_all: bool = True
    linkage: Linkage = field(default_factory=Linkage)
    redirect_targets: list[str] = field(default_factory=list)
    other_files: list[Path] = field(default_factory=list)

    def is_removed(self, url: str) -> bool:
        return self.removals.covering(url) is not None


@dataclass(frozen=True)
class RemovalReport:
    """`untouched` are files that no export may rewrite, so an inlined copy would stay in them."""

    cut: CutReport
    untouched: list[str]


def plan_removal(
    path: Path, takedown: Takedown, progress: CutProgress | None = None
) -> RemovalPlan:
    """Changes nothing. It also takes in whatever earlier removals cover and is still there."""
    with Archive.open(path) as archive:
        archive.db.execute("BEGIN")
        earlier, folders = Removals.of(path), _folders(archive, takedown.folders)
        named = list(_with_spellings(archive, takedown.urls))
        by_rules = _refused_by(archive, takedown.rules)
        standing = [rule.text for rule in takedown.rules]
        if not any(rule.judges_urls and not rule.accepts for rule in takedown.rules):
            standing = []

        def removing(more: Sequence[TextCopy]) -> tuple[Removals, list[Capture]]:
            urls = [*named, *by_rules, *(each.url for each in more)]
            selectors = (selector for each in more for selector in selectors_of(each))
            removals = earlier.adding(urls, standing, takedown.note, selectors)
            covering = cache(removals.covering)
            return removals, [each for each in archive.captures() if covering(each.url)]

        plan = RemovalPlan(path, cutting.stamp_of(archive), earlier, *removing([]), folders)
        _require_matches(plan, takedown, by_rules)
        done, total = itertools.count(1), 2 * sum(1 for _ in archive.captures())

        def step() -> None:
            if progress:
                progress(next(done), total)

        if plan.captures:
            found, plan.compared_all = find_copies(archive, plan.captures, step)
            plan.taken_along = [each for each in found if _reaches(takedown.extent, each)]
            plan.removals, plan.captures = removing(plan.taken_along)
            plan.copies = [each for each in found if not plan.is_removed(each.url)]
            plan.linkage = find_linkage(archive, _going_now(plan), step)
        targets = {each.location.partition("#")[0] for each in plan.captures if each.location}
        plan.redirect_targets = sorted(
            url for url in targets if not plan.is_removed(url) and archive.latest(url)
        )
    _add_files(plan)
    return plan


def _going_now(plan: RemovalPlan) -> Callable[[str], bool]:
    """Links to what went in an earlier removal are no news."""
    held = {each.url for each in plan.captures}
    return cache(
        lambda url: url in held or (plan.is_removed(url) and not plan.earlier.covering(url))
    )


def _reaches(extent: Extent, copy: TextCopy) -> bool:
    is_view = copy.resemblance is Resemblance.VIEW
    return extent is Extent.COPIES or (extent is Extent.VIEWS and is_view)


def _with_spellings(archive: Archive, urls: Sequence[str]) -> Iterator[str]:
    """Also the page that a URL redirects to, if only a last slash tells them apart."""
    for url in urls:
        yield from archive.spellings(url)
        address = url.partition(":")[2]
        for capture in (
            *archive.captures(f"http:{address}"),
            *archive.captures(f"https:{address}"),
        ):
            target = (capture.location or "").partition("#")[0]
            if target and page_key(target).rstrip("/") == page_key(url).rstrip("/"):
                yield target


def _refused_by(archive: Archive, rules: Sequence[Rule]) -> set[str]:
    if not rules:
        return set()
    if all(rule.accepts for rule in rules):
        raise UsageError(
            f"--rules: what the rules refuse is removed, and these refuse nothing; "
            f"did you mean '-{rules[0].text[1:]}'?"
        )
    policy = Policy(Job().changed(rules=tuple(rules)), crawling=False)
    if not policy.judge_url(Candidate(_UNRELATED_URL)).accepted:
        raise UsageError(
            "--rules: what the rules refuse is removed and kept out, and these refuse every "
            "other site too; name what is to go, as in '-www.example.com/people/*'"
        )

    def is_refused(capture: Capture) -> bool:
        candidate, facts = Candidate(capture.url), (capture.status, capture.size, capture.mime)
        verdicts = policy.judge_url(candidate), policy.judge_headers(candidate, *facts)
        return not all(verdict.accepted for verdict in verdicts)

    return {capture.url for capture in archive.captures() if is_refused(capture)}


def _require_matches(plan: RemovalPlan, takedown: Takedown, by_rules: set[str]) -> None:
    """A slip of the hand must not pass for a takedown."""
    exported = [url for folder in plan.folders for url in folder.paths if plan.is_removed(url)]
    held = Removals().adding([*(each.url for each in plan.captures), *exported])
    plan.not_held = [
        url for url in takedown.urls if not (held.covering(url) or plan.earlier.covering(url))
    ]
    texts = [rule.text for rule in takedown.rules]
    is_repeated = any(list(each.rules) == texts for each in plan.earlier.all)
    if texts and not (by_rules or exported or is_repeated):
        raise JobFailed(f"{plan.archive} holds nothing that {' '.join(texts)} refuses")
    if plan.not_held and len(plan.not_held) == len(takedown.urls) and not texts:
        raise JobFailed(
            f"{plan.archive} holds no capture of {plan.not_held[0]}, so nothing was changed; "
            "`warcsieve ls TEXT` finds a URL's spelling"
        )


def _folders(archive: Archive, given: Sequence[Path]) -> list[ExportedFolder]:
    folders = {}
    for root in given:
        if not (folder := ExportedFolder.at(root)):
            raise UsageError(f"-o {root}: expected a folder that warcsieve exported")
        if _mirrors_another(root, archive.path):
            raise UsageError(f"-o {root} mirrors another archive; give -a {root / '_archive'}")
        folders[root.resolve()] = folder
    for root in _likely_folders(archive.path):
        if root in folders or not (folder := ExportedFolder.at(root)):
            continue
        # Another archive may have been exported there since.
        if (root / "_archive").is_dir() or any(is_held(archive.db, url) for url in folder.paths):
            folders[root] = folder
    return list(folders.values())


def _likely_folders(archive: Path) -> list[Path]:
    roots = (Path(os.path.abspath(archive)).parent.resolve(), *destinations_of(archive))
    return [root for root in roots if not _mirrors_another(root, archive)]


def _mirrors_another(root: Path, archive: Path) -> bool:
    return (root / "_archive").is_dir() and (root / "_archive").resolve() != archive.resolve()


def _add_files(plan: RemovalPlan) -> None:
    renewed = {folder.root.resolve() / _SINGLE_FILE for folder in plan.folders if folder.is_mirror}
    renewed.update(folder.root.resolve() for folder in plan.folders)
    for folder in plan.folders:
        plan.files += (folder.root / p for p in folder.files_of(plan.is_removed, plan.captures))
        plan.other_files += (folder.root / path for path in folder.strangers_for(plan.captures))
    plan.other_files += (place for place in destinations_of(plan.archive) if place not in renewed)


def refuse_if_busy(plan: RemovalPlan) -> None:
    """So that nobody is asked a question in vain."""
    with cutting.alone_in(plan.archive):
        for folder in plan.folders:
            folder.refuse_if_busy()


def apply_removal(plan: RemovalPlan, progress: CutProgress | None = None) -> RemovalReport:
    """The archive changes in one step. What comes after that can be repeated until it is done."""
    refuse_if_busy(plan)
    path, untouched = plan.archive, []
    with cutting.alone_in(path) as db:
        if Removals.of(path).all != plan.earlier.all:
            raise JobFailed(f"{path} has changed since the preview; run the command again")
        _carry_jobs_over(Archive(path, db), plan)
        cut = Cut({each.id for each in plan.captures})
        report = cutting.apply_cut(db, path, cut, plan.stamp, plan.removals, progress)
        try:
            # Deleting comes first, since it needs no room.
            for root in {*_likely_folders(path), *(folder.root for folder in plan.folders)}:
                discard_drafts(root)  # A first mirror has them before it has exported anything.
            for folder in plan.folders:
                drop_snapshot(folder.root)
                erasing.erase_files(folder, plan.is_removed, plan.captures)
            forget_misses(path, plan.is_removed)
            scrubbing.scrub_imports(path, plan.removals)
            scrubbing.compact(db, path)
            for folder in plan.folders:
                untouched += _renew(path, folder.root)
        except (WarcsieveError, *index.FAULTS) as error:
            cause = getattr(error, "strerror", None) or error
            raise JobFailed(
                f"the captures are removed, but cleaning up after them failed ({cause}); "
                "put that right, and run `warcsieve remove --finish`"
            ) from None
        (path / switching.UNFINISHED_REMOVAL).unlink(missing_ok=True)
    return RemovalReport(report, untouched)


def _carry_jobs_over(archive: Archive, plan: RemovalPlan) -> None:
    """A job's private part is filed under its seeds, and must be found under those that stay."""
    for run in archive.runs():
        seeds = [seed for seed in run.seeds if not plan.is_removed(seed)]
        if run.job and 0 < len(seeds) < len(run.seeds):
            with contextlib.suppress(UsageError):
                if (memory := sites.memory_of(run)).id:
                    typed = tuple(seed for seed in memory.seeds if not plan.is_removed(seed.url))
                    replace(memory, seeds=typed).keep_privately(run.job, seeds)


def _renew(path: Path, root: Path) -> list[str]:
    """Exports again, for the links, inlined copies, stores and front page."""
    if not (folder := ExportedFolder.at(root)):
        return []
    job = sites.judging(JobSource({"archive": path}, default_job_file=False)).load()
    single_file = root / _SINGLE_FILE
    had_single_file = folder.is_mirror and single_file.is_file()
    with Archive.open(path) as archive:
        if not any(is_held(archive.db, url) for url in folder.paths):
            erasing.erase_own_files(root)
            if had_single_file:
                single_file.unlink()
            return []
        if not folder.is_mirror:
            report = erasing.export_as_before(archive, folder, job)
    if folder.is_mirror:
        report = mirroring.export_mirror(job, root, None)
    if had_single_file:
        mirroring.export_mirror(job.changed(format="mhtml"), single_file, None)
    kinds = (NoteKind.EDITED, NoteKind.ONLY_COPY)
    groups = (group for kind in kinds for _, group in report.notes.of(kind))
    return [example.url for group in groups for example in group.examples]


def undo_removals(path: Path, numbers: Sequence[int], urls: Sequence[str]) -> None:
    """Lets later captures in again. What was erased does not come back."""
    with cutting.alone_in(path):
        removals = Removals.of(path)
        if unknown := set(numbers).difference(each.number for each in removals.all):
            raise UsageError(f"{path} has no removal {min(unknown)}; --list shows those it has")
        if free := [url for url in urls if not removals.covering(url)]:
            raise UsageError(f"{free[0]} was not removed from {path}")
        rest = removals.without(numbers, urls)
        for url in urls:
            if by_rules := rest.covering(url):
                raise UsageError(f"rules keep {url} out; --undo {by_rules.number} lifts them all")
        rest.save(path)
