import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import BIN, warcsieve
from warcsieve.cli.group import COMMANDS
from warcsieve.cli.group import warcsieve as group
from warcsieve.settings.table import SETTINGS


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_with_examples(name):
    with group.make_context("warcsieve", [name]) as context:
        command = group.get_command(context, name)
        text = command.get_help(command.make_context(name, [], context, resilient_parsing=True))

    assert f"warcsieve {name}" in text.partition("Examples:")[2]


def test_every_flag_of_the_settings_table_is_taken_by_a_command():
    with group.make_context("warcsieve", ["ls"]) as context:
        commands = [group.get_command(context, name) for name in COMMANDS]
    flags = {flag for command in commands for option in command.params for flag in option.opts}

    assert {setting.flag for setting in SETTINGS.values() if setting.group} <= flags


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mirorr"], "unknown command 'mirorr'; did you mean 'mirror'?"),
        (["example.com"], "warcsieve mirror example.com -o site"),
        (["crawl", "http://127.0.0.1:1/", "--dept", "1"], "--depth"),
        (["crawl", "http://127.0.0.1:1/", "--depth", "x"], "--depth: expected a whole number"),
        (["crawl", "http://127.0.0.1:1/", "-*.zip"], "write --rules '-*.zip'"),
        (["crawl", "http://127.0.0.1:1/", "+*.zip"], "write --rules '+*.zip'"),
        (["crawl", "http://127.0.0.1:1/", "--rules", "*.zip"], "*.zip"),
        (["crawl", "http://127.0.0.1:1/", "-c", "absent.yaml"], "absent.yaml: cannot read"),
        (["mirror", "http://[bad", "-o", "site"], "http://[bad"),
    ],
)
def test_bad_usage_gets_one_line_and_status_2_before_anything_is_written(arguments, message):
    done = warcsieve(*arguments, status=2)

    assert message in done.stderr
    assert done.stderr.count("\n") == 1
    assert list(Path().iterdir()) == []


def test_a_rule_that_starts_with_a_dash_is_a_value():
    done = warcsieve("why", "http://a.com/a.zip", "--rules", "-*.gif", "--rules=-*.zip", "--json")

    assert json.loads(done.stdout)["rule"] == "-*.zip"


@pytest.mark.parametrize("arguments", [["--help"], ["mirror", "--help"], ["why", "a.com"]])
def test_quick_commands_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "warcsieve", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert "click" in imported
    assert not imported & {"mitmproxy", "aiohttp", "playwright"}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("warcsieve mi", "mirror"), ("warcsieve crawl --preset no-v", "no-video")],
)
def test_bash_completes_commands_and_presets(typed, offered):
    script = f"""
        eval "$(warcsieve completion bash)"
        COMP_WORDS=({typed}); COMP_CWORD={typed.count(" ")}
        _warcsieve_completion warcsieve; echo "${{COMPREPLY[@]}}"
    """
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, env=environment)

    assert done.stdout.split() == [offered]


def test_a_password_in_a_url_stays_out_of_the_log(serve):
    origin = serve({"/": '<a href="/gone?user=ann&password=hunter2">in</a>'})

    log = warcsieve("crawl", origin.url(), "--delay", "0", "-v").stderr

    assert "/gone?user=ann&password=REDACTED" in log
    assert "hunter2" not in log
