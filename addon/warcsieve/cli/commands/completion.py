import click
from click.shell_completion import get_completion_class

from warcsieve.cli.group import warcsieve
from warcsieve.cli.options import examples_text

_EXAMPLES = [
    'eval "$(warcsieve completion bash)"',
    "warcsieve completion fish > ~/.config/fish/completions/warcsieve.fish",
]


@click.command("completion", epilog=examples_text(_EXAMPLES))
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def command(shell: str) -> None:
    """Print a script that completes commands, flags and presets in your shell."""
    completer = get_completion_class(shell)
    assert completer is not None
    print(completer(warcsieve, {}, "warcsieve", "_WARCSIEVE_COMPLETE").source())
