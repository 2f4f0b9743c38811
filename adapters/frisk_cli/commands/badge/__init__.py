"""`frisk badge`."""

from __future__ import annotations

import importlib

import click

_COMMANDS = ("keygen", "sign", "verify", "svg", "publish", "revoke")


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        found: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return found


@click.group("badge", cls=_LazyGroup)
def command() -> None:
    """Sign a scan's result, and check what others have signed."""
