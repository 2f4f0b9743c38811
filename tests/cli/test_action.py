import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
POISONED_SERVER = [sys.executable, str(ROOT / "examples" / "poisoned_server.py")]


def run_action(folder, **inputs):
    outputs = folder / "outputs"
    env = {f"INPUT_{name.upper()}": value for name, value in inputs.items()}
    done = subprocess.run(
        [sys.executable, "-I", ROOT / "action" / "run.py"],
        cwd=folder,
        env={**os.environ, **env, "GITHUB_OUTPUT": str(outputs)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert "Traceback" not in done.stderr
    return done.returncode, outputs.read_text(), done.stdout


def test_a_poisoned_command_fails_the_job(tmp_path):
    status, outputs, log = run_action(tmp_path, command=shlex.join(POISONED_SERVER))
    assert (status, outputs) == (2, "verdict=fail\n")
    assert "governs-other-tool" in log
    assert not (tmp_path / "frisk.lock").exists()


def test_a_config_is_scanned_and_anchors_the_findings(tmp_path):
    program, *args = POISONED_SERVER
    servers = {"inbox": {"command": program, "args": args}, "other": {"command": "absent"}}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    status, outputs, _ = run_action(
        tmp_path, config=".mcp.json", server="inbox", fail_on="critical"
    )
    assert (status, outputs) == (0, "verdict=fail\n")
    results = json.loads((tmp_path / "frisk.sarif").read_text())["runs"][0]["results"]
    places = {r["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for r in results}
    assert places == {".mcp.json"}


@pytest.mark.parametrize(
    "inputs",
    [
        {},
        {"command": "a", "config": "b"},
        {"command": "'unclosed"},
        {"command": "--no-sandbox server"},
        {"command": "a", "mode": "approve"},
        {"command": "a", "fail_on": "sometimes"},
    ],
)
def test_bad_inputs_are_inconclusive_despite_an_old_report(tmp_path, inputs):
    passed = {"runs": [{"results": [], "properties": {"verdict": "pass"}}]}
    (tmp_path / "frisk.sarif").write_text(json.dumps(passed))
    assert run_action(tmp_path, **inputs)[:2] == (3, "verdict=inconclusive\n")
