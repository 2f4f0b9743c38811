"""`frisk completion`."""

from __future__ import annotations

import click

from frisk_cli import console
from frisk_cli.lazy_group import SHELLS, completion_script


@click.command("completion")
@click.argument("shell", type=click.Choice(SHELLS, case_sensitive=False), metavar="|".join(SHELLS))
def command(shell: str) -> None:
    """Print the script that sets up tab completion in a shell.

    Add the line for your shell to ~/.bashrc, to ~/.zshrc after compinit, or to config.fish:

    \b
      eval "$(frisk completion bash)"
      eval "$(frisk completion zsh)"
      frisk completion fish | source
    """
    console.write_text(completion_script(shell))
