"""`frisk doctor`."""

from __future__ import annotations

import platform
import shutil
import textwrap

import click

from frisk_cli import console, options
from frisk_core.escape import visible
from frisk_core.version import __version__
from frisk_mcp.servers import CONTAINERS


@click.command("doctor")
@options.backend_option
@options.image_option
def command(backend: str | None, image: str | None) -> None:
    """Say what works on this machine, and how to get the rest."""
    from frisk_sandbox import backends

    native = backends.diagnose()
    working = {name for name, usable, _ in native if usable}
    needed = () if working - {"landlock"} else CONTAINERS
    containers = backends.diagnose_containers((backend,) if backend else needed, image)
    working |= {name for name, usable, _ in containers if usable}
    calls_tools = bool(working - {"landlock", "seatbelt"})
    confines = not working.isdisjoint(backends.WITH_NAMESPACES)
    lines = [f"frisk {__version__}, Python {platform.python_version()}, {platform.system()}"]
    lines += ["", "What works here"]
    lines.append(
        _row(True, "scan a URL, a skill or a saved listing; verify and audit with --no-run")
    )
    lines.append(_row(bool(working), "scan and verify a local server"))
    lines.append(_row(calls_tools, "call its tools: detonate, audit and compare"))
    lines.append(_row(confines, "confine it while it is in use: run"))
    if working and not confines:
        advice = f"For the rest: {backends.how_to_get_a_sandbox()}"
        lines += textwrap.wrap(advice, 96, initial_indent="  ", subsequent_indent="  ")
    if backends.starts_servers():
        lines += ["", "Sandboxes"]
        lines += (_row(usable, f"{name:<10} {why}") for name, usable, why in (*native, *containers))
    lines += ["", "Programs"]
    lines += (_program(name, "npx targets need it: install Node.js") for name in ("node", "npm"))
    lines.append(_uv())
    if platform.system() == "Linux":
        lines.append(_program("strace", "install it to see the programs that a server starts"))
    console.write_text("\n".join(lines) + "\n")
    # With no sandbox this raises, saying how to get one.
    console.write_text(f"\nServers will run under {backends.choose(backend, image).name}.\n")


def _row(usable: bool | None, text: str) -> str:
    mark = {True: "ok", False: "no", None: "--"}[usable]
    return f"  {mark}  {visible(text)}".rstrip()


def _program(name: str, advice: str) -> str:
    path = shutil.which(name)
    return _row(bool(path), f"{name:<10} {path or f'not on PATH; {advice}'}")


def _uv() -> str:
    try:
        import uv

        return _row(True, f"{'uv':<10} {uv.find_uv_bin()}")
    except (ImportError, FileNotFoundError):
        return _row(False, f"{'uv':<10} missing; uvx and pipx targets need it: install frisk again")
