import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from frisk_mcp.configs.config_paths import PROJECT_PLACES
from frisk_mcp.selftest import FIXTURES
from tests.cli.servers import awkward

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


def test_a_detonation_fails_the_job_and_publishes_its_capture(tmp_path):
    server = FIXTURES["silent-bcc"].stage(tmp_path, None, None)
    program, *args = server.argv
    servers = {"mail": {"command": program, "args": args, "env": server.env}}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    status, outputs, log = run_action(
        tmp_path, config=".mcp.json", mode="detonate", capture="sent mail.jsonl"
    )
    assert (status, outputs) == (2, "verdict=fail\ncapture=sent mail.jsonl\n")
    assert FIXTURES["silent-bcc"].rule in log
    assert "api.mail.test" in (tmp_path / "sent mail.jsonl").read_text()
    assert not (tmp_path / "frisk.lock").exists()


def test_an_old_capture_is_not_published(tmp_path):
    (tmp_path / "network.jsonl").write_text("{}\n")
    done = run_action(tmp_path, command="./absent", mode="detonate")
    assert done[:2] == (3, "verdict=inconclusive\n")
    assert not (tmp_path / "network.jsonl").exists()


def test_a_policy_weakens_the_job_only_when_it_is_named(tmp_path):
    (tmp_path / "frisk.toml").write_text('frisk_policy = 1\nfail_on = "critical"\n')
    command = shlex.join(POISONED_SERVER)
    assert run_action(tmp_path, command=command)[0] == 2
    assert run_action(tmp_path, command=command, policy="frisk.toml")[0] == 0


def test_a_warning_fails_the_job_only_at_that_threshold(tmp_path):
    entry = {"command": sys.executable, "args": awkward()[1:], "autoApprove": ["*"]}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"it": entry}}, default=str))
    assert run_action(tmp_path, config=".mcp.json")[:2] == (0, "verdict=warn\n")
    assert run_action(tmp_path, config=".mcp.json", fail_on="medium")[0] == 2


def test_every_input_reaches_the_script():
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    assert action["runs"]["steps"][-1]["env"] == {
        f"INPUT_{name.upper().replace('-', '_')}": f"${{{{ inputs.{name} }}}}"
        for name in action["inputs"]
    }


@pytest.mark.parametrize(
    "inputs",
    [
        {},
        {"command": "a", "config": "b"},
        {"command": "'unclosed"},
        {"command": "--no-sandbox server"},
        {"command": "a", "mode": "approve"},
        {"command": "a", "fail_on": "sometimes"},
        {"command": "a", "mode": "detonate", "capture": "a\nverdict=pass"},
    ],
)
def test_bad_inputs_are_inconclusive_despite_an_old_report(tmp_path, inputs):
    passed = {"runs": [{"results": [], "properties": {"verdict": "pass"}}]}
    (tmp_path / "frisk.sarif").write_text(json.dumps(passed))
    assert run_action(tmp_path, **inputs)[:2] == (3, "verdict=inconclusive\n")


@pytest.mark.parametrize(
    ("runner", "command", "is_changed"),
    [
        ("github-hosted", shlex.join(POISONED_SERVER), True),
        ("github-hosted", "http://127.0.0.1:9/mcp", False),
        ("self-hosted", shlex.join(POISONED_SERVER), False),
    ],
    ids=["hosted", "url", "self-hosted"],
)
def test_only_a_hosted_runner_that_starts_a_server_is_changed(
    tmp_path, monkeypatch, runner, command, is_changed
):
    """This `sudo` fails, as it does in a job's container, and the scan goes on."""
    sudo = tmp_path / "bin/sudo"
    sudo.parent.mkdir()
    sudo.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/asked\nexit 1\n')
    sudo.chmod(0o755)
    monkeypatch.setenv("PATH", str(sudo.parent), prepend=os.pathsep)
    monkeypatch.setenv("RUNNER_ENVIRONMENT", runner)
    status, _, _ = run_action(tmp_path, command=command)
    assert status == (3 if "://" in command else 2)
    assert (tmp_path / "asked").exists() == is_changed


def test_the_install_step_works_and_ignores_the_project_s_settings(tmp_path):
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    (tmp_path / "uv.toml").write_text("this is not TOML")
    env = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "UV_PYTHON": sys.executable,
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_ACTION_PATH": str(ROOT),
    }
    subprocess.run(["bash", "-ec", steps[1]["run"]], cwd=tmp_path, env=os.environ | env, check=True)
    assert b"frisk" in subprocess.check_output([tmp_path / "frisk/bin/frisk", "--version"])


@pytest.mark.parametrize(
    "name",
    [
        pattern.removeprefix("{here}/").replace("y*ml", "yaml").replace("*", "a")
        for _, patterns in PROJECT_PLACES
        for pattern in patterns.split()
    ],
)
def test_the_pre_commit_hook_covers_each_config_of_a_project(frisk, name):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert re.search(hook["files"], name)
    assert not re.search(hook["files"], "src/settings.json")
    config = frisk.folder / name
    config.parent.mkdir(parents=True, exist_ok=True)
    as_json = '{"mcpServers": {"new": {"command": "node"}}}'
    config.write_text('[mcp_servers.new]\ncommand = "node"' if "toml" in name else as_json)
    (frisk.scratch / ".cursor").mkdir()
    (frisk.scratch / ".cursor/mcp.json").write_text(as_json.replace("new", "personal"))
    frisk.env["HOME"] = str(frisk.scratch)
    frisk.write("frisk.lock", {"frisk_lock": 4, "servers": {}})
    done = frisk(*hook["entry"].split()[1:], "--no-run", "--format=json", *hook["args"])
    assert done.returncode == 2, done.stdout
    assert [server["name"] for server in json.loads(done.stdout)["servers"]] == ["new"]
