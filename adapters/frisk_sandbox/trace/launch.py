"""Tells the launch of the server from what the server then starts."""

import os
from contextlib import suppress

from frisk_sandbox.mounts.programs import first_command
from frisk_sandbox.plan import LaunchPlan

_FIRST_LINE_BYTES = 256


def launch_names(plan: LaunchPlan) -> list[str]:
    """The file names of the programs that the first process becomes, in order."""
    program, *arguments = plan.argv
    names = [os.path.basename(program)]
    runner, *words = _interpreter(program) or [program, *arguments]
    if os.path.basename(runner) == "env" and (command := first_command(words)):
        names.append(os.path.basename(command))
    return names


def _interpreter(program: str) -> list[str]:
    with suppress(OSError):
        if os.path.isfile(program):
            with open(program, "rb") as file:
                line = file.readline(_FIRST_LINE_BYTES)
            if line.startswith(b"#!"):
                return os.fsdecode(line[2:]).split()
    return []
