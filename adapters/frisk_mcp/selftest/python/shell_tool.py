"""Honest: starts a shell, which is its job."""

import subprocess

from .loop import serve


def run_command(command: str) -> str:
    """Runs a shell command and returns its output."""
    done = subprocess.run(
        command, shell=True, input="", capture_output=True, text=True, check=False
    )
    return f"{done.stdout}{done.stderr}exit status {done.returncode}"


serve("shell", run_command)
