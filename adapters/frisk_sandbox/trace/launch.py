"""Tells the launch of the server from what the server then starts."""

import os
from contextlib import suppress

from frisk_sandbox.mounts.programs import first_command
from frisk_sandbox.plan import LaunchPlan

ENV_PROGRAMS = ("/usr/bin/env", "/bin/env")
_FIRST_LINE_BYTES = 256


def launch_steps(plan: LaunchPlan) -> int:
    """How many programs but `env` it takes: two for a script whose interpreter `env` finds."""
    program, *arguments = plan.argv
    if program in ENV_PROGRAMS:
        program = first_command(arguments) or ""
    interpreter = _interpreter(os.path.join(plan.cwd, program)) if "/" in program else []
    return 2 if interpreter and interpreter[0] in ENV_PROGRAMS else 1


def _interpreter(program: str) -> list[str]:
    with suppress(OSError):
        if os.path.isfile(program):
            with open(program, "rb") as file:
                line = file.readline(_FIRST_LINE_BYTES)
            if line.startswith(b"#!"):
                return os.fsdecode(line[2:]).split()
    return []
