import json

import click

from warcsieve.cli.options import examples_text
from warcsieve.settings.schema import job_schema


@click.command("schema", epilog=examples_text(["warcsieve schema > job.schema.json"]))
def command() -> None:
    """Print the JSON Schema of the job file, so that an editor can check and complete it."""
    print(json.dumps(job_schema(), indent=2))
