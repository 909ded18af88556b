"""Turns "refuse this host, folder or type" and "accept this" into an edit that is sure to work."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from warcsieve import urls
from warcsieve.archive.secrets.redaction import REDACTED, TAGGED
from warcsieve.dashboard import insertion
from warcsieve.dashboard.history import explain
from warcsieve.dashboard.site_rules import SiteRules
from warcsieve.dashboard.wording import without_flags
from warcsieve.errors import UsageError
from warcsieve.policy import Candidate, Rule, Source, Verdict
from warcsieve.policy.gates import Gates
from warcsieve.policy.rules import parse_rule
from warcsieve.policy.scope import Scope
from warcsieve.policy.verdict import GATES, Stage

if TYPE_CHECKING:
    from warcsieve.analysis import Why
    from warcsieve.archive import Archive
    from warcsieve.dashboard.editor import Editable, Editor
    from warcsieve.policy.job import Job, SiteJob

ACTIONS = ("host", "folder", "type", "accept", "rule")


class _Futile(Exception):
    """Says why no scan rule would do it."""


class _Overruled(_Futile):
    """The rule would have to stand in a later text."""


class _Accepted(_Futile):
    """All that the URL lacks is a run."""


@dataclass(slots=True)
class _Draft:
    """A text with rules added at its end. `job` is for the whole archive."""

    editor: Editor
    file: Editable
    text: str
    job: Job
    rules: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, rule: str) -> None:
        name = self.file.name
        if isinstance(self.file, SiteRules) or not self.file.is_job_file:
            self.text = insertion.add_to_rules_file(self.text, rule)
            self.job = self.editor.job_with(self.file, self.text)
        else:
            expected = [*_rules_in(self.job, name), rule]
            self.text = insertion.add_to_job_file(self.text, name, rule)
            advice = f"{rule} cannot be added to {name} automatically"
            try:
                self.job = self.editor.job_with(self.file, self.text)
            except UsageError as error:
                raise _Futile(f"{advice}: {error}") from None
            if _rules_in(self.job, name) != expected:
                raise _Futile(f"{advice}; add it in the editor.")
        self.rules.append(rule)

    def rules_for(self, found: Why) -> tuple[Rule, ...]:
        return _site_of(self.job, found).job.rules


def propose(
    archive: Archive, editor: Editor, action: str, url: str, rule: str = ""
) -> dict[str, Any]:
    """The edited text, not yet saved, or the `problem` that stands in the way."""
    problem = "This archive has no run yet, and so no rules to add to."
    for file in _places(editor, explain(archive, editor.job_for_export(), url)):
        try:
            draft = _Draft(editor, file, file.text, editor.job_with(file, file.text))
        except UsageError as error:
            return {"problem": without_flags(f"Mend the saved rules first: {error}")}
        found = explain(archive, draft.job, url)
        try:
            if action == "accept":
                _accept(archive, draft, found)
            elif action == "rule":
                _add_as_given(draft, rule, found)
            else:
                _refuse(draft, action, found)
        except _Overruled as overruled:
            problem = str(overruled)
        except _Futile as futile:
            lacks_a_run = {"accepted": True} if isinstance(futile, _Accepted) else {}
            return {"problem": without_flags(str(futile)), **lacks_a_run}
        else:
            added = {"text": draft.text, "rules": draft.rules, "notes": draft.notes}
            return {"file": file.as_json(), **added}
    return {"problem": without_flags(problem)}


def _places(editor: Editor, found: Why) -> list[Editable]:
    """The last file, and then the rules of the URL's own site. A file with no rules comes last."""
    job, run = editor.job_for_export(), found.run
    files: list[Editable] = [*[file for file in editor.files() if file.version][-1:]]
    seeds, sites = _site_of(job, found).seeds, editor.sites()
    if run and run.kind == "crawl":
        own = [site for site in sites if site.runs[-1].kind == "crawl"]
        own = [site for site in own if seeds in (site.runs[-1].seeds, site.seeds)]
    else:
        own = [site for site in sites if run and run.id in (each.id for each in site.runs)]
    if own and own[-1].rules and files and not _rules_in(job, files[0].name):
        return [own[-1], *files]
    return [*files, *own[-1:]]


def _site_of(job: Job, found: Why) -> SiteJob:
    return job.sites_of(found.run.id if found.run else None, found.candidate.url)[0]


def _add_as_given(draft: _Draft, text: str, found: Why) -> None:
    if len(text.split()) != 1:
        raise UsageError("rule: expected one scan rule")
    rule = parse_rule(text.strip(), Source("rule"))
    if rule.text in (each.text for each in draft.rules_for(found)[-1:]):
        raise _Accepted(f"{rule.text} is already in use.")
    draft.add(rule.text)
    if rule.text not in (each.text for each in draft.rules_for(found)[-1:]):
        raise _Overruled(f"{rule.text} cannot be made the last rule.")


def literal(text: str) -> str:
    """A pattern for just this text. A URL has no white space: that is escaped in its identity."""
    pattern = text.replace("*", r"*(\*)")
    return re.sub("(?<=mime):", "*(:)", pattern)  # Or else it could be read as a type rule.


def _refuse(draft: _Draft, action: str, found: Why) -> None:
    url, mime = found.candidate.url, found.mime
    if action != "type":
        folder = "/" if action == "host" else urls.path(url).rpartition("/")[0] + "/"
        rule = f"-{literal(urls.authority(url) + folder)}*"
    elif mime:
        rule = f"-mime:{literal(mime)}"
        draft.notes.append("A type is known from the headers, so these URLs are still requested.")
    else:
        raise _Futile("No type is on record for this URL.")

    def verdict() -> Verdict:
        gates = Gates(draft.rules_for(found), Scope(()))
        return gates.judge_mime(mime) if action == "type" else gates.judge_url(Candidate(url))

    if (before := verdict()).rule == rule:
        raise _Futile(f"{rule} is already in use, at {before.source}.")
    draft.add(rule)
    if (after := verdict()).accepted:
        raise _overruled(after)
    if action != "type" and url in found.seeds:
        draft.notes.append("This URL is a seed, and a seed is fetched whatever the URL rules say.")


def _accept(archive: Archive, draft: _Draft, found: Why) -> None:
    url = found.candidate.url
    if found.verdict.accepted:
        raise _Accepted("The rules as they are now accept this URL. The next visit will fetch it.")
    if found.verdict.stage != Stage.MIME:
        # The archive holds no passwords, so any will do.
        draft.add(f"+whole:{TAGGED.sub('*', literal(url)).replace(f'={REDACTED}', '=*')}*[]")
        draft.notes.append(
            "It comes with its redirect target, styles and images, but not its links."
        )
        found = explain(archive, draft.job, url)
    if found.verdict.stage == Stage.MIME and found.mime:
        draft.add(f"+mime:{literal(found.mime)}")
        draft.notes.append(f"A type rule cannot name a URL, so this lets in all of {found.mime}.")
        found = explain(archive, draft.job, url)
    if not found.verdict.accepted:
        raise _overruled(found.verdict)
    if found.history and found.history[-1].stage in (Stage.ADDRESS, Stage.LIMIT):
        raise _Futile(f"No scan rule can change this: {found.history[-1].reason}.")
    if found.mime is None and any(rule.is_mime for rule in draft.rules_for(found)):
        draft.notes.append("Its type is not known yet, and a mime: rule may still refuse it.")


def _overruled(verdict: Verdict) -> _Futile:
    if verdict.stage in (None, *GATES) and verdict.rule and verdict.source:
        return _Overruled(f"{verdict.rule} from {verdict.source} comes later, and so wins.")
    if verdict.stage in (None, *GATES) and not verdict.rule:
        return _Overruled("No file at hand has a say in this site's rules.")
    return _Futile(f"No scan rule can change this. It is {verdict.describe()}.")


def _rules_in(job: Job, name: str) -> list[str]:
    return [rule.text for rule in job.rules if rule.source.name == name]
