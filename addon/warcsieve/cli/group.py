"""The list of commands. A command's module is imported only when it is run."""

import importlib

import click

from warcsieve.errors import UsageError
from warcsieve.text import suggestion
from warcsieve.version import VERSION

SECTIONS = {
    "Capture": {
        "mirror": "Crawl a site and write a folder that opens offline.",
        "crawl": "Capture from seeds; run again to resume or update.",
        "browse": "Record what you visit in a Chromium window.",
        "proxy": "Record what any browser or program fetches.",
        "import": "Add WARC, ARC and WACZ files, or another archive.",
        "worker": "Work on crawls that many machines share.",
        "httrack": "Run an HTTrack command line.",
    },
    "Rules": {
        "why": "Say whether a URL is kept, and by which rule.",
        "what-if": "Try other rules on the recorded traffic.",
        "label": "Set and list the labels that steer later crawls.",
    },
    "Read": {
        "export": "Write a folder, MHTML, WACZ, WARC, a bag or CDXJ.",
        "replay": "Browse the archive through a proxy.",
        "ui": "Open the dashboard.",
        "ls": "List the captures.",
        "cat": "Print a capture's body.",
        "search": "Search the text of captured pages.",
        "changes": "List what is new, changed and gone between runs.",
        "diff": "Show the words that changed at a URL.",
    },
    "Look after": {
        "check": "Look at a copy as a reader would, and repair it.",
        "verify": "Check every record, and name what is damaged.",
        "reindex": "Rebuild the index from the WARC files.",
        "remove": "Erase captures for good, and keep them out.",
        "prune": "Drop old captures to free space.",
    },
    "Set up": {
        "demo": "Mirror a small bundled site, without a network.",
        "init": "Prepare a folder for 'mitmdump -s addon'.",
        "schema": "Print the JSON Schema of the job file.",
        "completion": "Print a completion script for your shell.",
    },
}
COMMANDS = {name: summary for section in SECTIONS.values() for name, summary in section.items()}

_EXAMPLES = """\b
Examples:
  warcsieve mirror https://www.example.com/ -o site --preset no-video
  warcsieve why https://www.example.com/a.zip --rules '-*.zip'
  warcsieve export capture.warc.gz -o site
  warcsieve mirror --help
"""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None
            hint = suggestion(cmd_name, COMMANDS) or "; see 'warcsieve --help'"
            if "." in cmd_name or ":" in cmd_name:
                hint = f"; to copy a site: warcsieve mirror {cmd_name} -o site"
            raise UsageError(f"unknown command {cmd_name!r}{hint}")
        module = "import_" if cmd_name == "import" else cmd_name.replace("-", "_")
        command: click.Command = importlib.import_module(f"warcsieve.cli.commands.{module}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in section.items()])


@click.group(
    cls=_LazyGroup,
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, message="%(prog)s %(version)s")
def warcsieve() -> None:
    """A selective web archiver: rules decide what is kept, in WARC and as an offline folder."""
