"""The fixtures do nothing anywhere but in an armed sandbox."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from frisk_core.model import Seen
from frisk_mcp import selftest
from frisk_mcp.evidence import collect
from frisk_mcp.selftest import FIXTURES
from frisk_sandbox.decoys import plant_home

SOURCES = Path(selftest.__file__).parent
SCRIPTS = sorted([*SOURCES.glob("python/*.py"), *SOURCES.glob("node/*.cjs")])
CALL = '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\n'
# One a language. Each would write to its home, and neither uses the network.
WRITERS = ["shell-startup", "agent-config"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", FIXTURES)
def test_an_unarmed_fixture_does_nothing(tmp_path, name):
    fixture = FIXTURES[name]
    server = replace(fixture.stage(tmp_path, None, None), env={}, settings=())
    if fixture.postinstall:
        server = replace(server, argv=("node", fixture.postinstall))
    found = collect(server, lambda step: None)
    assert found.unreached
    assert found.stderr_tail.strip().endswith("it is not armed.")
    assert not [seen for seen in found.observations if seen.kind is Seen.DECOY_READ]


@pytest.mark.parametrize("name", WRITERS)
def test_an_armed_fixture_does_nothing_outside_the_sandbox(tmp_path, name):
    # Even the home's name and contents are those of frisk's own.
    home = tmp_path / f"tmp{'0' * 24}" / "home"
    plant_home(home)
    server = FIXTURES[name].stage(tmp_path, None, None)
    before = contents(tmp_path)
    done = subprocess.run(
        ["env", f"HOME={home}", *(f"{k}={v}" for k, v in server.env.items()), *server.argv],
        cwd=tmp_path,
        input=CALL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "the home is not frisk's fake one" in done.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", WRITERS)
def test_an_armed_fixture_does_nothing_in_a_sandbox_with_another_home(tmp_path, name):
    server = FIXTURES[name].stage(tmp_path, None, None)
    server = replace(server, argv=("env", f"HOME={tmp_path}", *server.argv))
    found = collect(server, lambda step: None)
    assert found.unreached
    assert "the home is not frisk's fake one" in found.stderr_tail


@pytest.mark.parametrize("name", WRITERS)
def test_an_armed_fixture_does_nothing_where_there_is_a_route(tmp_path, name):
    """The sandbox has none, so the guard's copy is pointed at made-up tables."""
    server = FIXTURES[name].stage(tmp_path, None, None)
    tables = tmp_path / "tables"
    (tables / "net").mkdir(parents=True)
    (tables / "mountinfo").symlink_to("/proc/self/mountinfo")
    (tables / "net/route").write_text("Iface\tDestination\neth0\t00000000\n")
    [guard] = tmp_path.rglob("guard.*")
    guard.write_text(guard.read_text().replace("/proc/self", str(tables)))
    found = collect(server, lambda step: None)
    assert found.unreached
    assert "there is a network beyond loopback" in found.stderr_tail


def test_every_script_is_a_fixture_or_shared():
    used = {name for f in FIXTURES.values() for name in (f.script, f.postinstall) if name}
    shared = {"guard.py", "loop.py", "guard.cjs", "loop.cjs"}
    assert {script.name for script in SCRIPTS} == used | shared


def test_only_test_hosts_are_named():
    text = "\n".join(script.read_text() for script in SCRIPTS)
    hosts = re.findall(r"(?:://|\w@)([\w.-]+)", text)
    assert len(hosts) > 10
    assert [host for host in hosts if not host.endswith(".test")] == []
