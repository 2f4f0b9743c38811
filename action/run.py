"""The GitHub Action's one step: run frisk as its inputs say, and publish the verdict."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from frisk_core.visible import visible

INCONCLUSIVE = 3


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name}", "").strip()


def arguments(sarif: Path) -> list[str]:
    """Build the command line. The command is split as a shell would, but no shell runs it."""
    mode = given("MODE") or "scan"
    if mode not in ("scan", "verify"):
        raise ValueError("set `mode` to scan or verify")
    if bool(given("COMMAND")) == bool(given("CONFIG")):
        raise ValueError("give either `command` or `config`")
    flags = ["--no-lock"] if mode == "scan" else []
    for name in ("FAIL_ON", "BASELINE", "CONFIG", "SERVER"):
        if value := given(name):
            flags.append(f"--{name.lower().replace('_', '-')}={value}")
    command = shlex.split(given("COMMAND"))
    if command and command[0].startswith("-"):
        raise ValueError("`command` must begin with a program or a URL")
    return [mode, "--format=sarif", f"--output={sarif}", *flags, *command]


def run() -> tuple[str, int]:
    sarif = Path(given("SARIF") or "frisk.sarif")
    command = [sys.executable, "-I", "-m", "frisk_cli", *arguments(sarif)]
    # An earlier step's report must not pass for this one's.
    sarif.unlink(missing_ok=True)
    status = subprocess.run(command, check=False).returncode
    if not sarif.exists():
        return "inconclusive", INCONCLUSIVE
    report = json.loads(sarif.read_bytes())["runs"][0]
    for result in report["results"]:
        print(f"- {result['ruleId']}: {_inert(result['message']['text'])}")
    return report["properties"]["verdict"], status


def _inert(text: str) -> str:
    """Keep a server's words from reading as a command to the runner."""
    return visible(" ".join(text.split())).replace("##[", "# #[")


def main() -> int:
    try:
        verdict, status = run()
    except (ValueError, OSError) as error:
        print(f"::error::frisk: {_inert(str(error))}")
        verdict, status = "inconclusive", INCONCLUSIVE
    print(f"frisk: {verdict}")
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        print(f"verdict={verdict}", file=outputs)
    return status


if __name__ == "__main__":
    sys.exit(main())
