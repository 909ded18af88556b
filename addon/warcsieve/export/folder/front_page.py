"""The folder's top page: what is in it, and what is missing and why."""

import html
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from warcsieve import urls
from warcsieve.archive.learning import rested_shapes
from warcsieve.archive.queries import exporting
from warcsieve.archive.removals import Removals
from warcsieve.archive.secrets.redaction import REDACTED, redact_text, redact_url
from warcsieve.export.check_report import CheckReport, Finding, FindingGroup, current_check
from warcsieve.export.folder.output import open_output
from warcsieve.export.report import Example, ExportReport, NoteGroup, NoteKind, Notes
from warcsieve.export.selection import preset_at
from warcsieve.export.site import File, Site, relative
from warcsieve.export.start_pages import prominence, start_files, title_of
from warcsieve.media import is_page
from warcsieve.policy.topics import CollectionSettings
from warcsieve.policy.verdict import Stage
from warcsieve.text import counted, human_size, printable

_SITES = 50
_OTHER_HOSTS = 200
_RESTED = 25
_PAGES_PER_SITE = 13
_TEXT_LENGTH = 200
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' file:"
_CHECK_SECTION = re.compile(rb'<section id="check">.*?</section>', re.S)


@dataclass(slots=True)
class HostCard:
    name: str
    files: int = 0
    pages: int = 0
    size: int = 0
    shown: list[File] = field(default_factory=list)


def note_missing_urls(site: Site, notes: Notes) -> None:
    """Adds the URLs that were refused or could not be fetched."""
    for missing in exporting.missing_urls(site.archive, site.selection.run, site.selection.at):
        url, reason = missing.url, missing.reason or "no reason on record"
        # An idle parameter only gives another spelling of a page that is here.
        if url in site.only_copies or missing.stage == Stage.IDLE_PARAMETER:
            continue
        is_here = url in site.files or url in site.redirects
        if missing.failed and is_here:
            if (file := site.files.get(url)) and not file.is_error and file.path:
                notes.add(NoteKind.OLDER, reason, url, f"{reason}; kept the earlier copy")
        elif missing.failed:
            notes.add(NoteKind.FAILED, reason, url, via=missing.via)
        elif not is_here:
            source = f" ({missing.source.rpartition('/')[2]})" if missing.source else ""
            rule = preset_at(missing.source) or (missing.rule and missing.rule + source)
            notes.add(NoteKind.REFUSED, rule or reason, url, reason if rule else "", missing.via)


def front_page(
    site: Site,
    report: ExportReport,
    hosts: list[HostCard],
    period: tuple[str, str],
    about: CollectionSettings,
) -> bytes:
    removals = Removals.of(site.archive.path)
    sites = [host for host in hosts if host.shown][:_SITES]
    named = {host.name for host in sites}
    others = [host for host in hosts if host.name not in named]
    heading = sites[0].name if len(sites) == 1 else counted(len(sites) or len(hosts), "site")
    days = " to ".join(dict.fromkeys(stamp[:10] for stamp in period))
    chosen = str(site.selection)
    selection = f" · {_text(chosen)}" if chosen and not removals.are_named_in(chosen) else ""
    figures = {
        "page" if report.pages == 1 else "pages": f"{report.pages:,}",
        "file" if report.files == 1 else "files": f"{report.files:,}",
        "on disk": human_size(report.size),
        "refused": f"{report.notes.count(NoteKind.REFUSED):,}",
        "failed": f"{report.notes.count(NoteKind.FAILED) + report.notes.count(NoteKind.ERROR):,}",
    }
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{_text(about.title or f'Offline copy of {heading}')}</title>",
        f"<style>\n{Path(__file__).with_suffix('.css').read_text()}</style>",
        f'<header><p class="kicker">Offline copy</p><h1>{_text(about.title or heading)}</h1>',
        *_about(about),
        f'<p class="soft">Captured {days}{selection}</p><ul class="figures">',
        *(f"<li><b>{value}</b> {label}</li>" for label, value in figures.items()),
        "</ul></header>\n<main>",
        *(["<h2>Start here</h2>"] if sites else []),
        *(line for host in sites for line in _site_card(site, host, removals)),
        *_other_hosts(others),
        _check_section(current_check(report.output)),
        *_missing(site, report.notes, removals),
        "</main>\n<footer>Made by warcsieve. Links to what is not here lead to the live site.",
        "</footer>\n</html>\n",
    ]
    return "\n".join(lines).encode()


def _about(about: CollectionSettings) -> Iterator[str]:
    for label, value in (
        ("", about.description),
        ("Captured by ", about.operator),
        ("Rights: ", about.rights),
    ):
        if value:
            text = "<br>".join(html.escape(printable(line)) for line in str(value).splitlines())
            yield f'<p class="soft">{label}{text}</p>' if label else f"<p>{text}</p>"


def show_check(root: Path, check: CheckReport, screenshots: Mapping[str, bytes]) -> Path | None:
    """Saves a check, and puts it on the front page, unless that was edited. Returns the page."""
    with open_output(root) as output:
        check.save(root, screenshots)
        ledger = output.ledger
        line = next((line for path, line in ledger.entries.items() if "/" not in path), None)
        if not (line and ledger.is_intact(line)):
            return None
        section, closing = _check_section(check).encode(), ledger.closing
        page = _CHECK_SECTION.sub(lambda _: section, (root / line.path).read_bytes())
        output.write(line.path, [page])
        output.finish(closing)
        return root / line.path


def _check_section(check: CheckReport | None) -> str:
    lines = ['<section id="check"><h2>Does it work?</h2>']
    if not check:
        advice = "This copy is unchecked. `warcsieve check DIR` looks at it as a reader would."
        return "\n".join([*lines, f'<p class="verdict">{_prose(advice)}</p></section>'])
    state = "broken" if check.broken else "" if check.unchecked else "sound"
    lines.append(f'<p class="verdict {state}"><b>{check.verdict()}</b> {check.coverage()}')
    lines += (_prose(remark) for remark in (check.unchecked, check.stopped) if remark)
    lines.append(f'<span class="soft">{_text(check.checked_at[:10])}</span></p>')
    for is_broken in (True, False):
        groups = [group for group in check.groups if group.cause.is_broken == is_broken]
        lines += ["<h3>No fault of the copy</h3>"] if groups and not is_broken else []
        lines += (line for group in groups for line in _findings(group))
    return "\n".join([*lines, "</section>"])


def _findings(group: FindingGroup) -> Iterator[str]:
    cause = group.cause
    yield "<details open>" if cause.is_broken else "<details>"
    yield f"<summary>{cause.heading}<span>{group.count:,}</span></summary><ul>"
    if step := cause.next_step("DIR"):
        yield f'<li class="next">Next: {_prose(step)}</li>'
    shown = {""}
    for finding in group.examples:
        yield f"<li>{_finding(finding, with_picture=finding.screenshot not in shown)}</li>"
        shown.add(finding.screenshot)
    yield _rest(group.count - len(group.examples))


def _finding(finding: Finding, *, with_picture: bool) -> str:
    shown, remarks = _text(finding.subject), [_text(finding.detail)] if finding.detail else []
    if finding.path:
        route = "".join(finding.page.partition("#")[1:])
        href = html.escape(printable(f"./{relative('', finding.path)}{route}"))
        if finding.page == finding.subject:
            shown = f'<a href="{href}">{shown}</a>'
        else:
            remarks.append(
                f'on <a href="{href}">{_text(finding.page.split("/", 3)[-1] or "/")}</a>'
            )
    picture = html.escape(f"./{relative('', finding.screenshot)}")
    image = f'<a class="shot" href="{picture}"><img src="{picture}" alt="Screenshot"></a>'
    remark = f'<span class="soft">{" · ".join(remarks)}</span>'
    return f"{image if with_picture else ''}{shown} {remark}"


def _prose(text: str) -> str:
    return re.sub("`(.*?)`", r"<code>\1</code>", html.escape(printable(text)))


def host_cards(site: Site, size_of: Callable[[File], int], start: str | None) -> list[HostCard]:
    """Hosts with a seed first, then by their number of pages."""
    starts = [found[0]] if start and (found := site.find(start)) else start_files(site)
    seeds = {file.url: rank for rank, file in enumerate(starts)}
    has_pages = any(is_page(file.type) and not file.is_error for file in site.files.values())

    def order(file: File) -> tuple[object, ...]:
        return seeds.get(file.url, len(seeds)), prominence(file)

    hosts: dict[str, HostCard] = {}
    for file in site.files.values():
        name = urls.authority(file.url)
        host = hosts.get(name) or hosts.setdefault(name, HostCard(name))
        host.files += 1
        host.size += size_of(file)
        if file.is_error:
            continue
        host.pages += (is_a_page := is_page(file.type))
        if is_a_page or file.url in seeds or not has_pages:
            host.shown.append(file)
            if len(host.shown) > 20 * _PAGES_PER_SITE:
                host.shown = sorted(host.shown, key=order)[:_PAGES_PER_SITE]
    for host in hosts.values():
        host.shown = sorted(host.shown, key=order)[:_PAGES_PER_SITE]

    def host_order(host: HostCard) -> tuple[int, int, int, str]:
        rank = seeds.get(host.shown[0].url, len(seeds)) if host.shown else len(seeds)
        return rank, -host.pages, -host.files, host.name

    return sorted(hosts.values(), key=host_order)


def _site_card(site: Site, host: HostCard, removals: Removals) -> Iterator[str]:
    first, *more = host.shown
    more = [file for file in more if not removals.are_named_in(file.url)]
    captured = site.capture(first).captured_at[:16].replace("T", " ")
    heading = _title(site, first)
    by_title = {_title(site, file): file for file in reversed(more)}
    listed = sorted((title for title in by_title if title != heading), key=str.casefold)
    yield f"<article><h3>{_local_link(first, heading)}</h3>"
    yield f'<p class="soft">{_text(first.url)}</p>'
    yield f'<p class="soft">{_counts(host)} · captured {captured} UTC</p>'
    if listed:
        yield "<ul>"
        yield from (f"<li>{_local_link(by_title[title], title)}</li>" for title in listed)
        yield "</ul>"
    yield "</article>"


def _other_hosts(hosts: list[HostCard]) -> Iterator[str]:
    if not hosts:
        return
    yield f"<details><summary>Files from other hosts<span>{len(hosts):,}</span></summary><ul>"
    for host in hosts[:_OTHER_HOSTS]:
        name = _local_link(host.shown[0], host.name) if host.shown else _text(host.name)
        yield f'<li>{name} <span class="soft">{_counts(host)}</span></li>'
    yield _rest(len(hosts) - _OTHER_HOSTS)


def _missing(site: Site, notes: Notes, removals: Removals) -> Iterator[str]:
    # These are news for the person who exports, and no part of the copy.
    passing = (NoteKind.EDITED, NoteKind.SET_ASIDE)
    kinds = [kind for kind in NoteKind if kind not in passing and notes.count(kind)]
    yield "<h2>What is missing</h2>"
    if not kinds:
        yield '<p class="soft">The crawl got every URL that it found.</p>'
    for kind in kinds:
        yield f'<h3>{kind.value} <span class="soft">{notes.count(kind):,}</span></h3>'
        for reason, group in notes.of(kind):
            yield from _group(site, reason, group, removals)
    rested = [s for s in rested_shapes(site.archive.db) if not removals.are_named_in(s.pattern)]
    if rested:
        yield "<h3>Rested: these shapes of URL brought nothing new</h3>"
        yield "<p>Add a rule with <code>--rules</code> to fetch its shape, or use"
        yield "<code>--exhaustive</code>.</p><details open><summary>Rules</summary><ul>"
        for shape in rested[:_RESTED]:
            count = f'<span class="soft">{counted(shape.urls, "URL")}</span>'
            yield f"<li><code>{html.escape(printable(redact_text(shape.rule)))}</code> {count}</li>"
        yield _rest(len(rested) - _RESTED)


def _group(site: Site, reason: str, group: NoteGroup, removals: Removals) -> Iterator[str]:
    examples = [e for e in group.examples if not any(map(removals.are_named_in, (e.url, e.detail)))]
    if removals.are_named_in(reason):
        reason, examples = "Removed from the archive", []
    is_open = " open" if group.count <= 3 else ""
    yield f"<details{is_open}><summary>{_text(reason)}<span>{group.count:,}</span></summary><ul>"
    yield from (f"<li>{_example(site, example, removals)}</li>" for example in examples)
    yield _rest(group.count - len(examples))


def _example(site: Site, example: Example, removals: Removals) -> str:
    shown = _text(example.url)
    if path := site.only_copies.get(example.url):
        shown = f'<a href="{html.escape(relative("", path))}">{shown}</a>'
    elif (file := site.files.get(example.url)) and file.path and not file.is_error:
        shown = _local_link(file, example.url)
    elif example.url.startswith(("http://", "https://")) and REDACTED not in example.url:
        shown = f'<a href="{html.escape(printable(example.url))}" rel="noreferrer">{shown}</a>'
    remarks = [_text(example.detail)] if example.detail else []
    via = example.via or next((v.via for v in site.archive.verdicts(example.url) if v.via), None)
    if via and (page := site.files.get(via)) and not removals.are_named_in(page.url):
        remarks.append(f"linked from {_local_link(page, urls.path(page.url))}")
    return f'{shown} <span class="soft">{" · ".join(remarks)}</span>'


def _rest(count: int) -> str:
    return (f'<li class="soft">and {count:,} more</li>' if count > 0 else "") + "</ul></details>"


def _counts(host: HostCard) -> str:
    pages = f"{counted(host.pages, 'page')} · " if host.pages else ""
    return f"{pages}{counted(host.files, 'file')} · {human_size(host.size)}"


def _title(site: Site, file: File) -> str:
    return title_of(site, file) or file.path.partition("/")[2]


def _local_link(file: File, label: str) -> str:
    query = urls.query(redact_url(file.url))
    href = relative("", file.path) + (f"?{query}" if query else "")
    return f'<a href="{html.escape(href)}">{_text(label)}</a>'


def _text(text: str) -> str:
    text = redact_text(text)
    short = text if len(text) <= _TEXT_LENGTH else text[: _TEXT_LENGTH - 1] + "…"
    return html.escape(printable(short))
