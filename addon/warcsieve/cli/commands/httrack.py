"""warcsieve httrack"""

from dataclasses import replace

import click

from warcsieve.cli import output
from warcsieve.cli.arguments import url_argument
from warcsieve.cli.mirroring import export_mirror, run_mirror
from warcsieve.cli.options import examples_text
from warcsieve.httrack import project
from warcsieve.httrack.translation import Translation, translate
from warcsieve.policy import Candidate, Policy
from warcsieve.policy.job import Job
from warcsieve.settings import JobSource, load_job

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
    settings = project.job_settings(translation)
    source = JobSource(settings, default_job_file=False)
    job = source.load()
    output.set_up(quiet=job.quiet, verbose=job.verbose)
    if translation.print_job:
        print(project.as_job_file(settings), end="")
        return
    if translation.resume and not translation.update and _is_finished(job):
        output.say("The mirror is finished; --update fetches what has changed.")
        export_mirror(job, translation.folder)
    else:
        _mirror(translation, source, job)
    if translation.mime_html:
        report = export_mirror(replace(job, format="mhtml"), translation.folder / "index.mht")
        output.say(f"Wrote {report.output}")


def _mirror(translation: Translation, source: JobSource, job: Job) -> None:
    from warcsieve.jobs.crawling import prepare_crawl

    prepare_crawl(job)  # Nothing is written for a command that cannot run.
    project.remember(translation, source.overrides, job.seeds)
    run_mirror(source)


def _is_finished(job: Job) -> bool:
    from warcsieve.archive import Archive

    if not (job.archive / "warcs").is_dir():
        return False
    with Archive.open(job.archive) as archive:
        crawls = [run for run in archive.runs() if run.kind == "crawl"]
    return bool(crawls) and crawls[-1].state == "finished" and crawls[-1].seeds == job.seeds


def _why(typed: str, rules: list[str]) -> str:
    """HTTrack's line, which knows nothing of scope, size or type. Scripts parse it."""
    job = load_job({"rules": rules})
    verdict = Policy(job, crawling=False).judge_url(Candidate(url_argument(typed)))
    numbers = [number for number, rule in enumerate(job.rules, 1) if rule.text == verdict.rule]
    if not numbers:
        return f"{typed}: no rule matches, so the scope decides"
    outcome = "accepted" if verdict.accepted else "rejected"
    return f"{typed}: {outcome} by rule #{numbers[-1]} ({verdict.rule})"
