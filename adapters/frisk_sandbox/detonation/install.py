"""Runs install scripts in the sandbox, one at a time, and keeps account of how each ended."""

import os
import select
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from frisk_core.model import Coverage, Observation, Seen, Status
from frisk_core.phrases import first_few
from frisk_sandbox.detonation import limits
from frisk_sandbox.detonation.scripts import Script, Scripts
from frisk_sandbox.plan import LaunchPlan

CHECK = "install-scripts"

# The sandbox ends with this shell. If the script left anything running, the shell says so by
# printing $1, and stays until its input is closed.
_SHELL = (
    '(cd "$2" && unset OLDPWD && shift 2 && eval "$npm_lifecycle_script") </dev/null; status=$?; '
    'if kill -s 0 -- -1 2>/dev/null; then echo "$1"; read -r _; fi; exit $status'
)


class Installer:
    def __init__(self, scripts: Scripts, *, results_kept: bool) -> None:
        self._scripts = scripts
        self._results_kept = results_kept
        self._phases: list[Observation] = []
        # What went wrong with each script that was started; empty if nothing did.
        self._problems: dict[Script, str] = {}

    def run(
        self,
        plan: LaunchPlan,
        spawn: Callable[[LaunchPlan], subprocess.Popen[bytes]],
        timeout: float,
        stopped: Callable[[], bool],
    ) -> None:
        deadline = time.monotonic() + timeout
        waiting = self._waiting()
        for script in waiting:
            left = deadline - time.monotonic()
            if left <= 0 or stopped():
                return
            self._phases.append(Observation(Seen.PHASE, "install", script.package, at=time.time()))
            sign = os.urandom(8).hex()
            argv = ("/bin/sh", "-c", _SHELL, "sh", sign, str(script.folder))
            env = script.environment(plan.env, plan.cwd)
            process = spawn(replace(plan, argv=argv, env=env))
            # One that hangs must leave time for the rest.
            share = left if script is waiting[-1] else left / 2
            self._problems[script] = _see_out(process, sign.encode(), share)

    def observations(self) -> tuple[Observation, ...]:
        return tuple(self._phases)

    def coverage(self) -> tuple[Coverage, ...]:
        ran = [_named(s) for s, problem in self._problems.items() if not problem]
        failed = [f"{_named(s)} {problem}" for s, problem in self._problems.items() if problem]
        lost = [] if self._results_kept else ran
        notes = (
            (ran, Status.RAN, "run in the sandbox"),
            (failed, Status.DEGRADED, "run in the sandbox, but may not have done all they would"),
            (lost, Status.DEGRADED, "the project is too large to copy, so these left nothing"),
            (list(map(_named, self._waiting())), Status.SKIPPED, "not run"),
            (self._scripts.native, Status.SKIPPED, "not built with node-gyp, as npm would have"),
            (self._scripts.unreadable, Status.SKIPPED, "package.json could not be read in"),
        )
        return tuple(
            Coverage(CHECK, status, f"{text}: {_listed(names)}")
            for names, status, text in notes
            if names
        )

    def _waiting(self) -> list[Script]:
        return [script for script in self._scripts.to_run if script not in self._problems]


def _see_out(process: subprocess.Popen[bytes], sign: bytes, seconds: float) -> str:
    """Wait for a script's end, discarding what it prints. Return what went wrong, if anything."""
    assert process.stdin
    deadline = time.monotonic() + seconds
    with process:
        try:
            if _prints(process, sign, deadline):
                grace = min(deadline, time.monotonic() + limits.BACKGROUND_SECONDS)
                _prints(process, None, grace)
                deadline += limits.BACKGROUND_SECONDS
            with suppress(BrokenPipeError):
                process.stdin.close()
            status = process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            return "ran out of time"
        finally:
            process.kill()
    return f"ended with status {status}" if status else ""


def _prints(process: subprocess.Popen[bytes], sign: bytes | None, deadline: float) -> bool:
    """Read until `sign` is printed, the output ends or the time is up."""
    assert process.stdout and process.stderr
    tails = {process.stdout.fileno(): b"", process.stderr.fileno(): b""}
    poller = select.poll()
    for pipe in tails:
        poller.register(pipe, select.POLLIN)
    while tails and (left := deadline - time.monotonic()) > 0:
        for pipe, _ in poller.poll(left * 1000):
            if not (data := os.read(pipe, 65536)):
                poller.unregister(pipe)
                del tails[pipe]
            elif sign:
                if sign in tails[pipe] + data:
                    return True
                tails[pipe] = data[-len(sign) :]
    return False


def _named(script: Script) -> str:
    return f"{script.package[:100]} ({script.event})"


def _listed(names: Sequence[str]) -> str:
    return first_few(names, limits.SCRIPTS_NAMED)
