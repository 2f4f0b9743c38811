"""`frisk doctor`."""

from __future__ import annotations

import platform
import shutil

import click

from frisk_cli import console
from frisk_cli.servers import NO_SANDBOX
from frisk_core.version import __version__
from frisk_core.visible import visible


@click.command("doctor")
def command() -> None:
    """Check that this machine can run servers in a sandbox."""
    from frisk_sandbox import backends

    lines = [f"frisk {__version__}, Python {platform.python_version()}, {platform.system()}"]
    lines += ["", "Sandboxes"]
    lines += (_row(*result) for result in backends.diagnose() if result[0] != NO_SANDBOX)
    lines += ["", "Packages"]
    lines += (_program(name, "npx targets need it: install Node.js") for name in ("node", "npm"))
    lines.append(_uv())
    console.write_text("\n".join(lines) + "\n")
    # With no sandbox this raises, saying how to get one.
    console.write_text(f"\nServers will run under {backends.choose().name}.\n")


def _row(name: str, usable: bool, detail: str) -> str:
    return f"  {'ok' if usable else 'no'}  {name:<10} {visible(detail)}".rstrip()


def _program(name: str, advice: str) -> str:
    path = shutil.which(name)
    return _row(name, bool(path), path or f"not on PATH; {advice}")


def _uv() -> str:
    try:
        import uv

        return _row("uv", True, uv.find_uv_bin())
    except (ImportError, FileNotFoundError):
        return _row("uv", False, "missing; uvx and pipx targets need it: install frisk again")
