"""Builds commands whose flags come from the table of settings."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from warcsieve.cli import output
from warcsieve.errors import UsageError
from warcsieve.settings.files import presets
from warcsieve.settings.table import SETTINGS, Setting

_BUNDLES = {
    "policy": ("rules",),
    "crawl": ("scope", "crawl", "types", "chromium", "network", "secrets", "about", "compare"),
    "proxy": ("proxy", "network", "secrets", "about"),
    "replay": ("date", "replay", "open", "chromium"),
    "export": ("output", "export", "date", "types", "about"),
}


def job_command(
    name: str, groups: Iterable[str] = (), examples: str | Sequence[str] = ()
) -> Callable[[Callable[..., None]], click.Command]:
    """Makes a command of a function, which gets `source`, a JobSource, and its own parameters.

    `groups` names bundles, groups of settings or single keys. Every command has --archive,
    --config, --json, --quiet and --verbose. A parameter of the function that is named after a
    setting, such as an argument `seeds`, goes into the source unless the function takes it.
    """
    wanted = {"archive", "report"}
    for group in groups:
        wanted.update(_BUNDLES.get(group, (group,)))
    settings = [setting for setting in SETTINGS.values() if wanted & {setting.group, setting.key}]

    def decorate(function: Callable[..., None]) -> click.Command:
        command = click.command(name, cls=_JobCommand, epilog=examples_text(examples))(function)
        code = function.__code__
        taken = set(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
        own = {parameter.name for parameter in command.params}
        command.params += [_option(setting) for setting in settings if setting.key not in own]
        command.params.append(
            click.Option(
                ["-c", "--config"],
                type=click.Path(path_type=Path),
                metavar="FILE",
                help="The job file.  [default: warcsieve.yaml, if there is one]",
            )
        )

        def run(config: Path | None, **values: Any) -> None:
            from warcsieve.settings.source import JobSource  # Not for --help.

            context = click.get_current_context()
            given = {
                key: value
                for key, value in values.items()
                if key in SETTINGS
                and not (key in own and key in taken)
                and context.get_parameter_source(key) is ParameterSource.COMMANDLINE
            }
            source = JobSource(given, config)
            job = source.load()
            output.set_up(quiet=job.display.quiet, verbose=job.display.verbose)
            function(source=source, **{key: values[key] for key in values if key in own & taken})

        command.callback = run
        return command

    return decorate


def examples_text(examples: str | Sequence[str]) -> str | None:
    lines = examples.strip().splitlines() if isinstance(examples, str) else examples
    if not lines:
        return None
    return "\b\nExamples:\n" + "\n".join(f"  {line.strip()}" for line in lines if line.strip())


class _JobCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = list(args)
        try:
            rest = super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            _refuse_stray_rule(word for word in typed if word.startswith(error.option_name))
            raise
        if not ctx.resilient_parsing:
            _refuse_stray_rule(ctx.params.get("seeds") or ())
        return rest

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in _TITLES.values()}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                setting = SETTINGS.get(parameter.name or "")
                group = setting.group if setting else parameter.name
                sections[_TITLES.get(group, "Options")].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def _refuse_stray_rule(words: Iterable[str]) -> None:
    """HTTrack's users type rules straight after the URL."""
    for word in words:
        if re.match(r"\+|-[^-]*[*/]", word):
            raise UsageError(f"{word} looks like a scan rule; write --rules '{word}'")


_TITLES: dict[str | None, str] = {
    None: "Options",
    "config": "What is kept",
    "rules": "What is kept",
    "scope": "What is kept",
    "types": "What is kept",
    "secrets": "What is kept",
    "crawl": "Crawling",
    "proxy": "Proxy",
    "network": "Network",
    "about": "The collection",
    "compare": "The collection",
    "ui": "Dashboard",
    "report": "Messages",
    "help": "Messages",
}


def _option(setting: Setting) -> click.Option:
    default = setting.default
    short = [setting.short] if setting.short else []
    if setting.is_switch:
        # The negative form lets the command line undo a job file.
        flags = f"{setting.flag}/--no-{setting.flag[2:]}"
        help_text = f"{setting.help}  [default: on]" if default else setting.help
        option_type = click.Option if default else _PositiveSwitch
        return option_type([*short, flags, setting.key], help=help_text)
    has_default = isinstance(default, int | float | str | Path) and setting.key != "user_agent"
    choices = list(presets()) if setting.key == "preset" else setting.choices
    return click.Option(
        [*short, setting.flag, setting.key],
        metavar=setting.metavar,
        multiple=setting.many,
        type=click.Path() if setting.metavar in ("FILE", "DIR", "PATH") else str,
        help=f"{setting.help}  [default: {default}]" if has_default else setting.help,
        shell_complete=_completer(choices) if choices else None,
    )


class _PositiveSwitch(click.Option):
    """A switch that is off by default. Its --no- form works, but would only crowd the help."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return ", ".join(self.opts), self.help or ""


def _completer(choices: Sequence[str]) -> Callable[..., list[str]]:
    return lambda _context, _option, typed: [name for name in choices if name.startswith(typed)]
