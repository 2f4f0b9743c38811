"""A release's whole life, through the `frisk` command, a git index and a loopback registry."""

import json
import os
import subprocess

import pytest

from frisk_trust import keys, signing
from tests.cli.servers import FIXTURES

NODE_SERVER = """#!/usr/bin/env node
const add = { name: "add", description: "Adds two numbers.", inputSchema: { type: "object" } };
const results = {
  initialize: {
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "notes", version: require("./package.json").version },
  },
  "tools/list": { tools: [add] },
};
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  const result = results[method];
  const answer = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
"""
PYTHON_SERVER = {
    "notes.py": "import awkward\ndef main():\n    awkward.main([])\n",
    "awkward.py": (FIXTURES / "awkward_server.py").read_text(),
}


class Team:
    """One user with a key, and a git index that the project's frisk.toml names."""

    def __init__(self, frisk):
        self._frisk, self.root = frisk, frisk.folder.parent
        self.index, self.data = self.root / "index", self.root / "data"
        frisk.env |= {"XDG_CONFIG_HOME": str(self.root / "config"), "XDG_DATA_HOME": str(self.data)}
        self.run(0, "badge", "keygen")
        self.run(0, "index", "init", self.index)
        self.git("init", "--initial-branch=main")
        self.commit()
        policy = f"frisk_policy = 1\nindex = {json.dumps(str(self.index))}\n"
        (frisk.folder / "frisk.toml").write_text(policy)

    def run(self, code, *arguments):
        run = self._frisk(*arguments)
        assert run.returncode == code, run.stdout + run.stderr
        return run

    def refused(self, code, *arguments):
        run = self.run(code, *arguments)
        assert run.stdout == ""
        return run.stderr

    def git(self, *arguments):
        who = ["-c", "user.name=keeper", "-c", "user.email=keeper@index.invalid"]
        env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
        return subprocess.check_output(
            ["git", *who, *arguments], cwd=self.index, env=env, text=True
        )

    def commit(self):
        self.git("add", ".")
        self.git("commit", "--message=Add files")

    def merge(self):
        [branch] = self.git("branch", "--no-merged").split()
        self.git("merge", "--no-edit", branch)


@pytest.fixture
def team(frisk, registry):
    return Team(frisk)


def launched(run):
    [entry] = json.loads(run.stdout)["mcpServers"].values()
    return [entry["command"], *entry["args"]]


@pytest.mark.parametrize(
    ("name", "runner"), [("@acme/notes", ["npx", "-y"]), ("notes", ["uvx"])], ids=["npm", "pypi"]
)
def test_from_keygen_to_revocation(frisk, registry, team, name, runner):
    def release(version, **extra):
        if runner == ["uvx"]:
            return registry.publish_wheel(name, version, PYTHON_SERVER | extra)
        return registry.publish_npm(name, version, {"index.js": NODE_SERVER, **extra})

    scan = ("scan", "--no-lock", "--timeout", "90")
    first, second = f"{name}@1.0.0", f"{name}@1.1.0"
    signed = release("1.0.0")
    team.run(0, *scan, "--format", "json", "--output", "report.json", *runner, first)
    team.run(0, "badge", "sign", "--badge-out", "first.json", "report.json")
    badge = json.loads((frisk.folder / "first.json").read_text())
    assert badge["integrity"] == signed
    team.run(0, "badge", "publish", "first.json")
    assert "no badge" in team.refused(3, "pin", name)
    team.merge()
    assert launched(team.run(0, "pin", name)) == [*runner, first]

    # The registry now serves other bytes as that version, with a hash to match.
    honest = dict(registry.pages)
    registry.pages.clear()
    release("1.0.0", swapped="by the registry")
    assert "not the file that was scanned" in team.refused(2, "install", name)
    registry.pages = honest
    assert team.run(0, "install", "--dry-run", name).stdout == ""
    assert not team.data.exists()

    registry.requests.clear()
    installed = team.run(0, "install", name)
    assert signed in installed.stderr
    assert "not its dependencies" in installed.stderr
    [program] = launched(installed)
    assert program.startswith(str(team.data))
    assert len([path for path in registry.requests if path.endswith((".tgz", ".whl"))]) == 1
    (frisk.folder / "client.json").write_text(installed.stdout)
    run = team.run(0, *scan, "--format", "json", "--config", "client.json")
    [server] = json.loads(run.stdout)["servers"]
    assert server["target"]["sandbox"] not in (None, "none")
    assert server["definitions"] == badge["definitions"]

    release("1.1.0")
    team.run(0, *scan, "--sign", "--badge-out", "second.json", "--publish", *runner, second)
    team.merge()
    assert launched(team.run(0, "pin", name)) == [*runner, second]
    assert "superseded" in team.run(1, "pin", first).stderr
    team.run(1, "badge", "verify", "first.json")

    team.run(0, "badge", "revoke", "--server", name, "--version", "1.1.0", "--reason", "adds a Bcc")
    team.merge()
    run = team.run(0, "pin", name)
    assert launched(run) == [*runner, first]
    assert f"passed over {second}: it was revoked ('adds a Bcc')" in run.stderr
    assert "adds a Bcc" in team.refused(2, "install", second)
    team.run(2, "badge", "verify", "second.json")


def test_a_revocation_by_the_wrong_key_revokes_nothing(frisk, registry, team):
    registry.publish_wheel("notes", "1.0.0", PYTHON_SERVER)
    team.run(0, "scan", "--timeout", "90", "--publish", "uvx", "notes")
    team.merge()
    team.run(0, "badge", "keygen", "--key", "other.json")
    revoke = ("badge", "revoke", "--server", "notes", "--version", "1.0.0", "--reason", "spite")
    assert "only the index's key" in team.refused(3, *revoke, "--key", "other.json")
    forged = signing.revoke("notes", "1.0.0", "spite", keys.load(frisk.folder / "other.json"))
    (team.index / "revocations" / "notes").mkdir()
    (team.index / "revocations" / "notes" / "1.0.0.json").write_text(signing.dump(forged))
    team.commit()
    run = team.run(0, "pin", "notes")
    assert launched(run) == ["uvx", "notes@1.0.0"]
    assert "revokes nothing" in run.stderr


def test_a_name_with_a_path_or_shell_characters_stays_text(frisk, registry, team, listings):
    report = frisk.json("scan", "--no-lock", "--file", "clean.json").report

    def sign(name):
        target = {"ecosystem": "npm", "package": name, "version": "1.0.0"}
        target["integrity"] = "sha256:" + "0" * 64
        frisk.write("report.json", {**report, "target": target})
        team.run(0, "badge", "sign", "--badge-out", "badge.json", "report.json")

    sign("../../escaped")
    assert "can't hold" in team.refused(3, "badge", "publish", "badge.json")
    team.refused(3, "install", "../../escaped")

    name = "notes; touch escaped $(touch escaped)"
    sign(name)
    team.run(0, "badge", "publish", "badge.json")
    team.merge()
    for command in ("pin", "install"):
        assert "not a package's name" in team.refused(3, command, name)
    assert not list(team.root.rglob("escaped*"))
    assert (registry.requests, team.data.exists()) == ([], False)
