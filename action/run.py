"""The GitHub Action's one step: run frisk as its inputs say, and publish the verdict."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from frisk_core.escape import visible, without_ci_commands

WARNED, INCONCLUSIVE = 1, 3


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name}", "").strip()


def arguments(sarif: Path, capture: Path | None) -> list[str]:
    """Build the command line. The command is split as a shell would, but no shell runs it."""
    mode = given("MODE") or "scan"
    if mode not in ("scan", "verify", "detonate"):
        raise ValueError("set `mode` to scan, verify or detonate")
    if bool(given("COMMAND")) == bool(given("CONFIG")):
        raise ValueError("give either `command` or `config`")
    flags = [] if mode == "verify" else ["--no-lock"]
    if capture:
        flags.append(f"--capture={capture}")
    for name in ("FAIL_ON", "POLICY", "BASELINE", "CONFIG", "SERVER"):
        if value := given(name):
            flags.append(f"--{name.lower().replace('_', '-')}={value}")
    command = shlex.split(given("COMMAND"))
    if command and command[0].startswith("-"):
        raise ValueError("`command` must begin with a program or a URL")
    return [mode, "--format=sarif", f"--output={sarif}", *flags, *command]


def capture_path() -> Path | None:
    if given("MODE") != "detonate":
        return None
    # It becomes a line of the step's outputs.
    if not given("CAPTURE").isprintable():
        raise ValueError("`capture` must be a file's name, on one line")
    return Path(given("CAPTURE") or "network.jsonl")


def prepare_runner() -> None:
    """Give GitHub's throw-away runner the full sandbox. Nobody's own machine is changed.

    A job's container has no such rights. frisk then uses Landlock, or says what is missing.
    """
    is_hosted = os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted"
    is_url = given("COMMAND").lstrip("'\"").startswith(("http://", "https://"))
    if is_url or not is_hosted or sys.platform != "linux" or not shutil.which("sudo"):
        return
    steps = ["sysctl -e -q -w kernel.apparmor_restrict_unprivileged_userns=0"]
    if given("MODE") == "detonate" and not shutil.which("strace"):
        steps += ["apt-get update -qq", "apt-get install -qq -y --no-install-recommends strace"]
    for step in steps:
        subprocess.run(["sudo", "-n", *step.split()], check=False)


def run() -> tuple[dict[str, str], int]:
    """Return the step's outputs and its exit code."""
    sarif = Path(given("SARIF") or "frisk.sarif")
    capture = capture_path()
    command = [sys.executable, "-I", "-m", "frisk_cli", *arguments(sarif, capture)]
    # An earlier step's files must not pass for this one's.
    for path in filter(None, (sarif, capture)):
        path.unlink(missing_ok=True)
    prepare_runner()
    status = subprocess.run(command, check=False).returncode
    if not sarif.exists():
        return {"verdict": "inconclusive"}, INCONCLUSIVE
    report = json.loads(sarif.read_bytes())["runs"][0]
    for result in report["results"]:
        print(f"- {result['ruleId']}: {_inert(result['message']['text'])}")
    outputs = {"verdict": report["properties"]["verdict"]}
    if capture and capture.exists():
        outputs["capture"] = str(capture)
    # With no threshold, a warning is reported and does not fail the job.
    return outputs, 0 if status == WARNED else status


def _inert(text: str) -> str:
    """Keep a server's words from reading as a command to the runner."""
    return without_ci_commands(visible(" ".join(text.split())))


def main() -> int:
    try:
        outputs, status = run()
    except (ValueError, OSError) as error:
        print(f"::error::frisk: {_inert(str(error))}")
        outputs, status = {"verdict": "inconclusive"}, INCONCLUSIVE
    print(f"frisk: {outputs['verdict']}")
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as published:
        published.writelines(f"{name}={value}\n" for name, value in outputs.items())
    return status


if __name__ == "__main__":
    sys.exit(main())
