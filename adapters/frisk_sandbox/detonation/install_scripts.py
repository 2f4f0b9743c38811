"""Find the scripts that npm would run while installing, and run them in the sandbox in turn."""

import json
import os
import select
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from frisk_core.model import Coverage, Observation, Seen, Status
from frisk_core.phrases import first_few
from frisk_sandbox.detonation.copies import PACKAGE_JSON_BYTES
from frisk_sandbox.fetch.npm import installed_paths
from frisk_sandbox.mounts.lookup import find_program
from frisk_sandbox.mounts.programs import words_of
from frisk_sandbox.plan import LaunchPlan

_SCRIPTS_NAMED = 10
# How long an install script's background processes may keep running.
_BACKGROUND_SECONDS = 2.0
_EVENTS = ("preinstall", "install", "postinstall")
_NODE_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts")


@dataclass(frozen=True)
class Script:
    name: str
    version: str
    event: str
    line: str
    folder: Path  # as the sandbox shows it

    @property
    def package(self) -> str:
        return f"{self.name}@{self.version}" if self.version else self.name

    def environment(self, base: Mapping[str, str], cwd: Path) -> dict[str, str]:
        programs = (f"{folder}/node_modules/.bin" for folder in (self.folder, *self.folder.parents))
        node, npm = (str(find_program(name, cwd, base["PATH"]) or name) for name in ("node", "npm"))
        return {
            **base,
            "PATH": ":".join([*programs, base["PATH"]]),
            "INIT_CWD": str(cwd),
            "NODE": node,
            "npm_node_execpath": node,
            "npm_execpath": npm,
            "npm_command": "install",
            "npm_config_cache": f"{base['HOME']}/.npm",
            "npm_config_user_agent": "npm/10.9.2 node/v22.14.0 linux x64 workspaces/false",
            "npm_lifecycle_event": self.event,
            "npm_lifecycle_script": self.line,
            "npm_package_json": str(self.folder / "package.json"),
            "npm_package_name": self.name,
            "npm_package_version": self.version,
        }


@dataclass
class Scripts:
    to_run: list[Script] = field(default_factory=list)
    # Packages that npm would compile with node-gyp, though they have no script for it.
    native: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)

    def add_tree(self, root: Path, shown_at: Path) -> None:
        """Add the scripts of every package in a fetched tree, in npm's order: depth, then path."""
        for path in sorted(installed_paths(root), key=lambda p: (p.count("node_modules/"), p)):
            self.add(root / path, shown_at / path)

    def add(self, folder: Path, shown_at: Path) -> None:
        manifest = _manifest(folder)
        if manifest is None:
            self.unreadable.append(folder.name)
            return
        name, version = _text(manifest.get("name")) or folder.name, _text(manifest.get("version"))
        declared = manifest.get("scripts")
        lines = {e: _text(declared.get(e)) for e in _EVENTS} if isinstance(declared, dict) else {}
        self.to_run += [
            Script(name, version, e, line, shown_at) for e, line in lines.items() if line
        ]
        # Every package's preinstall comes before any package's install, and so on.
        self.to_run.sort(key=lambda script: _EVENTS.index(script.event))
        builds_itself = lines.get("preinstall") or lines.get("install")
        wanted = manifest.get("gypfile") is not False and not builds_itself
        if wanted and os.path.isfile(folder / "binding.gyp"):
            self.native.append(name)


def own_project(argv: Sequence[str], cwd: Path) -> Path | None:
    """The folder of the package.json that the launched Node.js script belongs to."""
    for word in (argv[0], *words_of(argv)):
        path = Path(os.path.realpath(cwd / word))
        is_script = path.suffix in _NODE_SUFFIXES or "node_modules" in path.parts
        is_main = Path(argv[0]).name == "node" and os.path.isdir(path)
        if is_main or (is_script and os.path.isfile(path)):
            folders = (path,) if is_main else path.parents
            return next((f for f in folders if os.path.isfile(f / "package.json")), None)
    return None


def _manifest(folder: Path) -> dict[str, Any] | None:
    try:
        with open(folder / "package.json", "rb") as file:
            manifest = json.loads(file.read(PACKAGE_JSON_BYTES))
    except (OSError, ValueError, RecursionError):
        return None
    return manifest if isinstance(manifest, dict) else None


def _text(value: object) -> str:
    """Return the string without NULs or lone surrogates, or "" if it is not a string."""
    if not isinstance(value, str):
        return ""
    return value.encode(errors="replace").decode().replace("\0", "")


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
            Coverage(CHECK, status, f"{text}: {first_few(names, _SCRIPTS_NAMED)}")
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
                grace = min(deadline, time.monotonic() + _BACKGROUND_SECONDS)
                _prints(process, None, grace)
                deadline += _BACKGROUND_SECONDS
            with suppress(BrokenPipeError):
                process.stdin.close()
            status = process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            return "ran out of time"
        finally:
            process.kill()
    return f"ended with status {status}" if status else ""


def _prints(process: subprocess.Popen[bytes], sign: bytes | None, deadline: float) -> bool:
    """Return True once `sign` is printed, or False if the output ends or the deadline passes."""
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
