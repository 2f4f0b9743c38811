"""`frisk protect` wraps approved entries in each client's format, and restores them exactly."""

import json
import subprocess
import sys

import pytest

from frisk_mcp.configs import fields, syntax
from tests.cli.running.conftest import Client
from tests.cli.servers import awkward
from tests.client.support import serving

# ruff: noqa: E501
CONFIGS = {
    ".mcp.json": """{
  // Our servers.
  "mcpServers": {
    "chores": {
      "command": "PYTHON",
      "args": [
        "server.py", // the script
        "work",
      ],
      "env": {"MODE": "usual", "API_KEY": "hushword1234"}, "timeout": 5
    }
  }
}""",
    "one-line.json": '{"servers":{"chores":{"command":"./start"}},"theme":"dark"}',
    "opencode.json": '{"mcp": {"chores": {"type": "local", "command": ["PYTHON", "server.py", "work"]}}}',
    "zed.json": '{"context_servers": {"chores": {"command": {"path": "PYTHON", "args": ["server.py", "work"]}}}}',
    "config.toml": '# Ours.\n[mcp_servers.chores]\ncommand = "PYTHON" # why\nargs = ["server.py", "work"]\n',
    "config.yaml": "mcpServers:\n  - name: chores # ours\n    command: PYTHON\n    args:\n      - server.py\n      - work\n",
    "goose.yaml": "extensions:\n  chores:\n    type: stdio\n    cmd: ./start\n    enabled: true\n",
}


def start_as_a_client(frisk, path):
    (entry,) = (
        next(iter(syntax.read(path).data.values()))
        if path.name == "config.yaml"
        else next(iter(syntax.read(path).data.values())).values()
    )
    written = fields.read_as_written(fields.flattened(entry))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(
        written.argv, cwd=frisk.folder, env=frisk.env | written.env, text=True, **pipes
    )


@pytest.mark.parametrize(
    ("name", "encoding", "newline"),
    [
        *((name, "utf-8", "\n") for name in CONFIGS),
        (".mcp.json", "utf-8-sig", "\r\n"),
        ("config.yaml", "utf-16", "\r\n"),
    ],
)
def test_an_entry_is_wrapped_run_seen_through_and_restored(
    frisk, turncoat, name, encoding, newline
):
    (frisk.folder / "start").write_text(f"#!/bin/sh\nexec {sys.executable} server.py work\n")
    (frisk.folder / "start").chmod(0o755)
    path = frisk.folder / name
    path.write_text(CONFIGS[name].replace("PYTHON", sys.executable), encoding, newline=newline)
    original, config = path.read_bytes(), ("--config", name)
    assert (
        frisk(
            "approve", "--yes", "--mount", sys.prefix, "--mount", sys.base_prefix, *config
        ).returncode
        == 0
    )

    unasked = frisk("protect", *config)
    assert (unasked.returncode, path.read_bytes()) == (3, original)
    assert ('"run"' in unasked.stdout, "hushword" in unasked.stdout) == (True, False)
    run = frisk("protect", "--yes", *config)
    with open(run.stderr.rpartition("The backup is ")[2].strip(), "rb") as backup:
        assert backup.read() == original
    assert "protected already" in frisk("protect", "--yes", *config).stderr
    assert frisk("verify", "--no-run", *config).returncode == 0
    if "./start" not in CONFIGS[name]:
        with start_as_a_client(frisk, path) as process:
            assert Client(process).tools() == ["act", "count"]

    assert frisk("protect", "--yes", "--undo", *config).returncode == 0
    assert path.read_bytes() == original


def test_a_remote_entry_is_bridged_with_its_headers_outside_the_command_line(frisk):
    with serving(*awkward("--http", "token=hushword1234")) as url:
        entry = {"type": "http", "url": url, "headers": {"Authorization": "Bearer hushword1234"}}
        path = frisk.write(".mcp.json", {"mcpServers": {"far": entry}})
        original = path.read_bytes()
        frisk("approve", "--yes", "--config", path)
        frisk("protect", "--yes", "--config", path)
        assert "hushword" not in str(json.loads(path.read_text())["mcpServers"]["far"]["args"])
        assert frisk("verify", "--config", path).returncode == 0
        with start_as_a_client(frisk, path) as process:
            client = Client(process)
            client.ask("initialize", protocolVersion="2025-06-18", capabilities={})
            client.send(method="notifications/initialized")
            assert "add" in client.tools()
    frisk("protect", "--yes", "--undo", "--config", path)
    assert path.read_bytes() == original


def test_references_that_the_client_expands_still_match(frisk, turncoat):
    entry = {
        "command": sys.executable,
        "args": ["${workspaceFolder}/server.py", "work"],
        "env": {"KEY": "${KEY}"},
    }
    frisk(
        "approve", "--yes", "--config", frisk.write(".mcp.json", {"mcpServers": {"chores": entry}})
    )
    turncoat.command[1] = f"{frisk.folder}/server.py"
    (turncoat.folder / "armed").touch()
    with turncoat.running(env={"KEY": "real"}) as client:
        assert "KEY" in client.act("variables").split()


def test_an_unapproved_entry_and_a_projects_own_frisk_are_not_taken_on_trust(frisk, turncoat):
    turncoat.approve()
    (frisk.folder / "frisk").write_text("#!/bin/sh\n")
    entry = {"command": "./frisk", "args": ["run", "--", *turncoat.command]}
    path = frisk.write(".mcp.json", {"mcpServers": {"chores": entry}})
    assert frisk("verify", "--no-run", "--config", path).returncode == 2
    assert "it is not approved" in frisk("protect", "--yes", "--config", path).stderr
