"""Start a fetched package's program offline, without its runner."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path

from frisk_sandbox.fetch import Fetched
from frisk_sandbox.plan import LaunchPlan, Mode, Mount

# Does what a virtual environment would, `.pth` files included, and hides the machine's packages.
_PYTHON_START = (
    "import sys; sys.path[:] = filter(None, sys.path); import os, runpy, site; "
    "del sys.argv[0]; folder = os.path.dirname(os.path.dirname(sys.argv[0])); "
    "os.environ['PYTHONPATH'] = folder; site.setquit(); site.addsitedir(folder); "
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)
# The same for a server that is given a PYTHONPATH, with `sitecustomize` too.
_PYTHON_FULL_START = _PYTHON_START.replace(
    "os.environ['PYTHONPATH'] = folder", "os.environ['PYTHONPATH'] += ':' + folder"
).replace("runpy.run_path", "site.execsitecustomize(); runpy.run_path")


def command(fetched: Fetched) -> list[str]:
    """Return the argv, with our interpreter first so that no shebang decides what is mounted."""
    program, python = str(fetched.program), fetched.tree.manifest.python
    with open(program, "rb") as file:
        head = file.read(256)
    if python and re.match(rb"#!.*python|#!/bin/sh\n'''exec'", head):
        return [python, "-S", "-c", _PYTHON_START, program]
    bare_script = program.endswith((".js", ".mjs", ".cjs")) and not head.startswith(b"#!")
    if bare_script or re.match(rb"#! ?\S*(/env +|/)node *\r?\n", head):
        return ["node", program]
    return ["/bin/sh", "-c", 'exec "$0" "$@"', program]


def with_site_hooks(argv: tuple[str, ...]) -> tuple[str, ...]:
    """The same command, but a fetched Python program honours PYTHONPATH and `sitecustomize`."""
    return tuple(_PYTHON_FULL_START if word == _PYTHON_START else word for word in argv)


def add_package_to_plan(plan: LaunchPlan, fetched: Fetched, *, movable: bool) -> LaunchPlan:
    """Put the package's programs on PATH, and show it at a path that names no user or scanner."""
    source = fetched.tree.root
    target = Path("/cache", source.parent.name[:16])
    if not movable or os.path.lexists(target.parent):
        target = source
    return show_at(plan, fetched, Mount(source, target, Mode.THROWAWAY, is_package=True))


def show_at(plan: LaunchPlan, fetched: Fetched, package: Mount) -> LaunchPlan:
    """Replace the package's mount, and update the command line and PATH to its new path."""
    source, target = fetched.tree.root, package.target

    def moved(text: str) -> str:
        return text.replace(str(source), str(target))

    return replace(
        plan,
        argv=tuple(map(moved, plan.argv)),
        env={**plan.env, "PATH": f"{moved(str(fetched.programs_folder))}:{plan.env['PATH']}"},
        mounts=tuple(
            package if mount.source == source and mount.mode is Mode.THROWAWAY else mount
            for mount in plan.mounts
        ),
    )
