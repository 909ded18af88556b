"""warcsieve httrack"""

from pathlib import Path
from typing import Any

import click

from warcsieve.archive import Archive, Run, opening
from warcsieve.cli import output
from warcsieve.cli.arguments import url_argument
from warcsieve.cli.crawling import export_mirror, run_mirror
from warcsieve.cli.options import examples_text
from warcsieve.httrack import project
from warcsieve.httrack.translation import Translation, translate
from warcsieve.jobs import sites
from warcsieve.policy import Candidate, Policy
from warcsieve.policy.job import Job
from warcsieve.settings import JobSource, load_job
from warcsieve.settings.edits import read_edits
from warcsieve.settings.memory import Memory
from warcsieve.settings.seeds import Seed
from warcsieve.settings.table import SETTINGS

_EXAMPLES = [
    "warcsieve httrack www.example.com/docs/ -O site -r3 '+*.gif' '-*.zip'",
    "warcsieve httrack --update -O site",
    "warcsieve httrack www.example.com -O site -n -c8 --print-job > job.yaml",
]


class _Unparsed(click.Command):
    """HTTrack's syntax is not click's."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing and (not args or {"--help", "-h"} & set(args)):
            return super().parse_args(ctx, ["--help"])
        ctx.params["words"] = tuple(args)
        return []


@click.command(
    "httrack",
    cls=_Unparsed,
    options_metavar="URL... -O DIR [OPTIONS] [+RULE|-RULE]...",
    epilog=examples_text(_EXAMPLES),
)
def command(words: tuple[str, ...]) -> None:
    """Run an HTTrack command line, with HTTrack's meanings. Any other option is an error.

    \b
    -O DIR   --path          -rN   --depth (the seed is 1)  -n    --near
    -cN      --sockets       -%cN  --connection-per-second  -AN   --max-rate
    -mN,H    --max-files     -MN   --max-size               -EN   --max-time
    -TN      --timeout       -RN   --retries                -sN   --robots
    -F TEXT  --user-agent    -P HOST:PORT  --proxy          -bN   --cookies
    -%S FILE --urllist       -%L FILE      --list           -%A   --assume
    -%X TEXT --headers       -%l TEXT      --language       -%M   --mime-html
    -%NN     --delayed-type-check          -%DN  --cached-delayed-type-check
    -q       --quiet         -v    --verbose                -%v   --display
    -%Y URL  --why           -i    --continue               --update

    --print-job prints the equivalent job file, and fetches nothing.
    """
    translation = translate(words)
    if translation.why is not None:
        output.show(_why(translation.why, translation.settings.get("rules", [])))
        return
    reuses = project.reuses_job(translation)
    memory, seeds = _last_site(translation) if reuses else (None, [])
    settings = project.job_settings(translation, memory)
    source = JobSource(settings, default_job_file=False)
    if memory is not None:
        source = source.recalling(memory, seeds)
    job = source.load()
    output.set_up(quiet=job.display.quiet, verbose=job.display.verbose)
    if translation.print_job:
        print(project.as_job_file(_printable(source, job) | settings), end="")
        return
    single_file = translation.folder / "index.mht"
    if translation.resume and not translation.update and _is_finished(job):
        output.say("The mirror is finished; --update fetches what has changed.")
        export_mirror(job, translation.folder)
    else:
        run_mirror(source, [source])
    if translation.mime_html or (reuses and single_file.exists()):
        output.say(f"Wrote {export_mirror(job.changed(format='mhtml'), single_file).output}")


def _last_site(translation: Translation) -> tuple[Memory, list[Seed]]:
    if not (last := _last_crawl(project.archive_of(translation))):
        raise project.no_mirror(translation)
    edits = read_edits(project.archive_of(translation))
    memory = sites.edited_memory(last, edits) if last.job else project.format_1_memory(translation)
    return memory, sites.typed_again(memory, last.seeds)


def _printable(source: JobSource, job: Job) -> dict[str, object]:
    """What is reused, as far as it holds no secret."""
    reused: dict[str, Any] = {"seeds": list(job.seeds)} if source.reused else {}
    for value in filter(lambda value: value.may_travel, source.reused):
        key = value.key.removesuffix("_file")
        reused[key] = [*reused.get(key, []), value.value] if SETTINGS[key].many else value.value
    return reused


def _last_crawl(path: Path) -> Run | None:
    if not opening.exists(path):
        return None
    with Archive.open(path) as archive:
        return next((run for run in reversed(archive.runs()) if run.kind == "crawl"), None)


def _is_finished(job: Job) -> bool:
    last = _last_crawl(job.archive)
    return last is not None and last.state == "finished" and last.seeds == job.seeds


def _why(typed: str, rules: list[str]) -> str:
    """HTTrack's line, which knows nothing of scope, size or type. Scripts parse it."""
    job = load_job({"rules": rules})
    verdict = Policy(job, crawling=False).judge_url(Candidate(url_argument(typed)))
    numbers = [number for number, rule in enumerate(job.rules, 1) if rule.text == verdict.rule]
    if not numbers:
        return f"{typed}: no rule matches, so the scope decides"
    outcome = "accepted" if verdict.accepted else "rejected"
    return f"{typed}: {outcome} by rule #{numbers[-1]} ({verdict.rule})"
