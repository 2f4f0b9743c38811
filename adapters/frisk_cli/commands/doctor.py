"""`frisk doctor`."""

from __future__ import annotations

import platform
import shutil

import click

from frisk_cli import console, options
from frisk_core.escape import visible
from frisk_core.version import __version__
from frisk_mcp.servers import CONTAINERS


@click.command("doctor")
@options.backend_option
@options.image_option
def command(backend: str | None, image: str | None) -> None:
    """Check that this machine can run servers in a sandbox."""
    from frisk_sandbox import backends

    lines = [f"frisk {__version__}, Python {platform.python_version()}, {platform.system()}"]
    lines += ["", "Sandboxes"]
    native = backends.diagnose()
    needed = () if any(usable for _, usable, _ in native) else CONTAINERS
    containers = backends.diagnose_containers((backend,) if backend else needed, image)
    lines += (_row(*result) for result in (*native, *containers))
    lines += ["", "Packages"]
    lines += (_program(name, "npx targets need it: install Node.js") for name in ("node", "npm"))
    lines.append(_uv())
    if platform.system() == "Linux":
        lines += ["", "Detonation"]
        lines.append(_program("strace", "install it to see the programs that a server starts"))
    console.write_text("\n".join(lines) + "\n")
    # With no sandbox this raises, saying how to get one.
    console.write_text(f"\nServers will run under {backends.choose(backend, image).name}.\n")


def _row(name: str, usable: bool | None, detail: str) -> str:
    mark = {True: "ok", False: "no", None: "--"}[usable]
    return f"  {mark}  {name:<10} {visible(detail)}".rstrip()


def _program(name: str, advice: str) -> str:
    path = shutil.which(name)
    return _row(name, bool(path), path or f"not on PATH; {advice}")


def _uv() -> str:
    try:
        import uv

        return _row("uv", True, uv.find_uv_bin())
    except (ImportError, FileNotFoundError):
        return _row("uv", False, "missing; uvx and pipx targets need it: install frisk again")
