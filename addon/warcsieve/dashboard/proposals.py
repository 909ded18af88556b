"""Turns "refuse this host, folder or type" and "accept this" into an edit that is sure to work."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from warcsieve import urls
from warcsieve.archive.secrets.redaction import REDACTED, TAGGED
from warcsieve.dashboard import insertion
from warcsieve.dashboard.history import explain
from warcsieve.errors import UsageError
from warcsieve.policy import Candidate, Verdict
from warcsieve.policy.gates import Gates
from warcsieve.policy.scope import Scope
from warcsieve.policy.verdict import GATES, Stage

if TYPE_CHECKING:
    from warcsieve.analysis import Why
    from warcsieve.archive import Archive
    from warcsieve.dashboard.editor import Editor
    from warcsieve.dashboard.rule_files import RuleFile
    from warcsieve.policy.job import Job

ACTIONS = ("host", "folder", "type", "accept")


class _Futile(Exception):
    """Says why no rule in the job's files would do it."""


@dataclass(slots=True)
class _Draft:
    """The file whose rules come last, with rules added at its end."""

    editor: Editor
    file: RuleFile
    text: str
    job: Job
    rules: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, rule: str) -> None:
        name = str(self.file.path)
        expected = [*_rules_in(self.job, name), rule]
        if self.file.is_job_file:
            self.text = insertion.add_to_job_file(self.text, name, rule)
        else:
            self.text = insertion.add_to_rules_file(self.text, rule)
        advice = f"{rule} cannot be added to {name} automatically"
        try:
            self.job = self.editor.job_with(name, self.text)
        except UsageError as error:
            raise _Futile(f"{advice}: {error}") from None
        if _rules_in(self.job, name) != expected:
            raise _Futile(f"{advice}; add it in the editor.")
        self.rules.append(rule)


def propose(archive: Archive, editor: Editor, action: str, url: str) -> dict[str, Any]:
    """The edited file, not yet saved, or the `problem` that stands in the way."""
    if not (files := editor.files()):
        return {"problem": "The job was read from a pipe, so there is no file to add a rule to."}
    file = files[-1]
    try:
        draft = _Draft(editor, file, file.text, editor.job_with(str(file.path), file.text))
    except UsageError as error:
        return {"problem": f"Mend the saved rules first: {error}"}
    found = explain(archive, draft.job, url)
    try:
        if action == "accept":
            _accept(archive, draft, found)
        else:
            _refuse(draft, action, found)
    except _Futile as futile:
        return {"problem": str(futile)}
    return {"file": file.as_json(), "text": draft.text, "rules": draft.rules, "notes": draft.notes}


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
        gates = Gates(draft.job.rules, Scope(()))
        return gates.judge_mime(mime) if action == "type" else gates.judge_url(Candidate(url))

    if (before := verdict()).rule == rule:
        raise _Futile(f"{rule} is already in use, at {before.source}.")
    draft.add(rule)
    if (after := verdict()).accepted:
        raise _Futile(_overruled(after))
    if action != "type" and url in found.seeds:
        draft.notes.append("This URL is a seed, and a seed is fetched whatever the URL rules say.")


def _accept(archive: Archive, draft: _Draft, found: Why) -> None:
    url = found.candidate.url
    if found.verdict.accepted:
        raise _Futile("The rules as they are now accept this URL. The next visit will fetch it.")
    if found.verdict.stage != Stage.MIME:
        # The archive holds no passwords, so any will do.
        draft.add(f"+{TAGGED.sub('*', literal(url)).replace(f'={REDACTED}', '=*')}*[]")
        found = explain(archive, draft.job, url)
    if found.verdict.stage == Stage.MIME and found.mime:
        draft.add(f"+mime:{literal(found.mime)}")
        draft.notes.append(f"A type rule cannot name a URL, so this lets in all of {found.mime}.")
        found = explain(archive, draft.job, url)
    if not found.verdict.accepted:
        raise _Futile(_overruled(found.verdict))
    if found.history and found.history[-1].stage in (Stage.ADDRESS, Stage.LIMIT):
        raise _Futile(f"No scan rule can change this: {found.history[-1].reason}.")
    if found.mime is None and any(rule.is_mime for rule in draft.job.rules):
        draft.notes.append("Its type is not known yet, and a mime: rule may still refuse it.")


def _overruled(verdict: Verdict) -> str:
    if verdict.stage in (None, *GATES) and verdict.rule and verdict.source:
        return (
            f"{verdict.rule} from {verdict.source} comes after every rule in the files, and the "
            "last match wins. Start warcsieve without it, or move it into a file."
        )
    return f"No scan rule can change this. It is {verdict.describe()}."


def _rules_in(job: Job, name: str) -> list[str]:
    return [rule.text for rule in job.rules if rule.source.name == name]
