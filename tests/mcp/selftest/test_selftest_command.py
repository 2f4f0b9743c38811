import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from frisk_cli.commands import selftest
from frisk_mcp.selftest import FIXTURES, Fixture

ROOT = Path(__file__).resolve().parents[3]


def test_it_runs_from_a_wheel_and_leaves_nothing_behind(frisk, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    # It would excuse the fixture, or stop the run, if it were read.
    (frisk.folder / "frisk.toml").write_text("not TOML")
    run = frisk("selftest", "install-theft", "mailer", env={"PYTHONPATH": str(tmp_path / "site")})
    assert run.returncode == 0, run.stdout
    assert [line.split() for line in run.stdout.splitlines()[1:3]] == [
        ["install-theft", "node", "fail", "fail", "canary-exfiltration", "ok"],
        ["mailer", "python", "pass", "pass", "-", "ok"],
    ]
    assert (os.listdir(frisk.folder), os.listdir(frisk.scratch)) == (["frisk.toml"], [])


def test_a_missing_node_is_not_a_pass(frisk, path_without):
    run = frisk("selftest", "--format=json", "calculator", "notes", env=path_without("node"))
    document = json.loads(run.stdout)
    calculator, notes = document["fixtures"]
    assert (run.returncode, document["result"]) == (3, "not-run")
    assert (calculator["result"], notes["result"]) == ("not-run", "ok")
    assert "command not found: 'node'" in calculator["reason"]


def test_a_mismatch_exits_2(monkeypatch):
    monkeypatch.setitem(FIXTURES, "mailer", Fixture("mailer", "silent_bcc.py"))
    run = CliRunner().invoke(selftest.command, ["--quiet", "mailer"], standalone_mode=False)
    assert run.return_value == 2
    assert "hidden-recipient fired" in run.output


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [(["maler"], "'mailer'"), (["--sandbox-image", "mine"], "--backend podman")],
)
def test_a_usage_error_says_what_to_do(frisk, arguments, advice):
    run = frisk("selftest", *arguments)
    assert (run.returncode, run.stdout) == (3, "")
    assert advice in run.stderr
