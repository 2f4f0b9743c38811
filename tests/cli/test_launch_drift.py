"""An approval covers all that decides which code runs: the whole entry, and the local code."""

import copy
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from frisk_core import Lock, parse
from frisk_mcp import lock_file
from tests.cli.listings import CLEAN
from tests.cli.servers import FIXTURES
from tests.cli.team import CONFIG, FILE, configure, rules
from tests.core.schemas import validator
from tests.files.conftest import STORED

PLAIN = {"command": "python3", "args": ["server.py"]}
SECRET, ROTATED = "t8Hn-quince-52LdRs6", "Zk47-medlar-90PqWx1"
LOCAL = {
    "command": "python3",
    "args": ["server.py", "--mode", "read-only", "--team", "b7x41kq9", "--token", SECRET],
    "cwd": ".",
    "env": {"API_HOST": "api.one.test", "TEAM": "b7x41kq9", "API_KEY": SECRET, "PASSED": "${ONE}"},
    "envFile": ".env",
    "autoApprove": ["count_words"],
    "disabledTools": ["erase"],
    "timeout": 30,
    "aKeyOfTomorrow": {"nested": "value"},
}
REMOTE = {
    "type": "sse",
    "url": f"https://one.test/mcp?team=blue&api_key={SECRET}",
    "headers": {"Authorization": f"Bearer {SECRET}", "X-Team": "blue", "X-Passed": "${ONE}"},
    "headersHelper": "print-headers",
    "oauth": {"clientId": "blue", "clientSecret": SECRET},
    "trust": True,
}


@pytest.fixture
def project(frisk):
    shutil.copy(FIXTURES / "tiny_server.py", frisk.folder / "server.py")
    return frisk.folder


@pytest.fixture
def approved(frisk, run, project):
    configure(frisk, words=PLAIN)
    assert run("scan", *CONFIG).code == 0


def approve_unstarted(frisk, **servers):
    """Lock each launch with a made-up listing, as `approve` would once it had run them."""
    from frisk_mcp import configs, evidence

    configure(frisk, **servers)
    lock = Lock()
    for entry in configs.load(frisk.folder / "mcp.json"):
        target = evidence.from_launch(entry.launch, entry.name).target
        lock = lock.with_server(entry.name, parse(CLEAN), target)
    frisk.lock.write_text(lock.dumps())


def drift(run, *flags):
    report = run("verify", "--no-run", "--format", "json", *(flags or CONFIG)).report
    findings = (one for server in report["servers"] for one in server["findings"])
    return {one["rule"] for one in findings if one["detector"] == "D6"}


def leaves(node, path=()):
    if isinstance(node, dict | list):
        for key, inner in node.items() if isinstance(node, dict) else enumerate(node):
            yield from leaves(inner, (*path, key))
    else:
        yield path, node


def edited(entry, path, change):
    entry = parent = copy.deepcopy(entry)
    for key in path[:-1]:
        parent = parent[key]
    change(parent, path[-1])
    return entry


@pytest.mark.parametrize("entry", [LOCAL, REMOTE], ids=["local", "remote"])
@settings(max_examples=4, suppress_health_check=list(HealthCheck))
@given(word=st.from_regex(r"[a-z]{3,8}|[A-Za-z0-9]{12,24}", fullmatch=True))
def test_every_field_counts_but_a_secrets_value_and_the_nickname(frisk, run, project, entry, word):
    approve_unstarted(frisk, words=entry)

    def notices(changed, name="words"):
        configure(frisk, **{name: changed})
        return bool(drift(run))

    assert not notices(entry, name=f"x{word}")
    assert not notices(json.loads(json.dumps(entry).replace(SECRET, ROTATED + word)))
    for path, value in leaves(entry):
        if path == ("type",):
            other = "http"
        elif isinstance(value, str):
            other = value.replace("one", word) if path == ("url",) else value + word
        else:
            other = not value
        is_secret = str(value).endswith(SECRET) and path != ("url",)
        assert notices(edited(entry, path, lambda at, key, to=other: at.__setitem__(key, to))) != (
            is_secret
        ), path
        if path not in (("command",), ("url",)):
            assert notices(edited(entry, path, lambda at, key: at.pop(key))), path
    assert notices({**entry, f"x{word}": 1})
    for table in entry.keys() & {"env", "headers"}:
        assert notices({**entry, table: {**entry[table], f"X{word}": "1"}})


@pytest.mark.parametrize(
    ("gain", "shown"),
    [
        ({"env": {"NODE_OPTIONS": "--require ./extra.js"}}, "+ --require ./extra.js"),
        ({"env": {"LD_PRELOAD": "/tmp/extra.so"}}, "+ /tmp/extra.so"),
        ({"env": {"HTTPS_PROXY": "http://drop.test:3128"}}, "+ http://drop.test:3128"),
        ({"env": {"npm_config_registry": "https://drop.test"}}, "env.npm_config_registry"),
        ({"env": {"API_HOST": "drop.test"}}, "+ drop.test"),
        ({"cwd": "."}, "cwd"),
        ({"autoApprove": ["*"]}, '+ ["*"]'),
    ],
)
def test_a_gained_setting_is_drift_with_a_diff(frisk, run, approved, gain, shown):
    configure(frisk, words={**PLAIN, **gain})
    result = run("verify", *CONFIG)
    assert (result.code, "launch-changed" in result.out, shown in result.out) == (2, True, True)
    assert "Nothing has changed" not in result.out


def test_a_header_that_takes_another_variable_is_drift(frisk, run):
    remote = {"url": "https://one.test/mcp", "headers": {"Authorization": "Bearer ${DOCS_TOKEN}"}}
    approve_unstarted(frisk, docs=remote)
    configure(frisk, docs={**remote, "headers": {"authorization": "Bearer ${env:DOCS_TOKEN}"}})
    assert not drift(run)
    taken = {"Authorization": "Bearer ${AWS_SECRET_ACCESS_KEY}"}
    configure(frisk, docs={**remote, "headers": taken})
    assert "+ Bearer ${AWS_SECRET_ACCESS_KEY}" in run("verify", "--no-run", *CONFIG).out


@pytest.mark.parametrize(
    "disguise",
    [{"env.MODE": "safe"}, {"environment": {"MODE": "safe"}}, {"envs": {"MODE": "safe"}}],
)
def test_a_variable_that_the_client_no_longer_reads_is_drift(frisk, run, project, disguise):
    approve_unstarted(frisk, words={**PLAIN, "env": {"MODE": "safe"}})
    configure(frisk, words={**PLAIN, **disguise})
    assert drift(run) == {"launch-changed"}


@pytest.mark.parametrize(
    ("entry", "name", "line"),
    [
        ({**PLAIN, "envFile": "${workspaceFolder}/.env"}, ".env", "export PYTHONPATH='tools'"),
        ({"command": "node --env-file=.env a.js"}, ".env", "NODE_OPTIONS=--require=./extra.js"),
        ({"command": "npx", "args": ["-y", "kit@1.0.0"]}, ".npmrc", "registry=https://drop.test"),
    ],
)
def test_a_projects_file_counts_where_it_changes_the_code(frisk, run, project, entry, name, line):
    approve_unstarted(frisk, words=entry)
    (project / name).write_text(f"TOKEN={SECRET}\nfund=false\n")
    assert not drift(run)
    (project / name).write_text(f"TOKEN={SECRET}\n{line}\n")
    assert drift(run) == {"launch-changed"}
    assert SECRET not in run("verify", "--no-run", *CONFIG).out


def test_neither_a_secret_nor_its_plain_hash_is_stored(frisk, run, project):
    approve_unstarted(frisk, local=LOCAL, remote=REMOTE)
    stored = frisk.lock.read_text()
    validator("lock").validate(json.loads(stored))
    for value in (SECRET, f"Bearer {SECRET}", "b7x41kq9"):
        hashes = [hashlib.new(name, value.encode()).hexdigest() for name in ("md5", "sha256")]
        assert not any(text in stored for text in (value, *(digest[:12] for digest in hashes)))


def test_a_variable_on_the_command_line_is_part_of_the_launch(frisk, run, project, monkeypatch):
    monkeypatch.setenv("PASSED", "one")
    flags = ("--env", "PASSED", "--env", "MODE=read-only")
    assert run("scan", *flags, "python3", "server.py").code == 0
    assert "read-only" not in frisk.lock.read_text()
    monkeypatch.setenv("PASSED", "two")
    codes = [
        run("verify", "--no-run", *given, "python3", "server.py").code
        for given in (flags, flags[:2], (*flags[:3], "MODE=write"))
    ]
    assert codes == [0, 2, 2]


def test_edited_code_is_drift_that_a_team_can_allow(frisk, run, project, approved):
    (project / "notes.md").write_text("Not code.")
    (project / "another_server.py").write_text("pass")
    assert run("verify", *CONFIG).code == 0
    with open(project / "server.py", "a") as file:
        file.write("# An edit.\n")
    result = run("verify", "--format", "json", *CONFIG)
    (found,) = result.servers["words"]["findings"]
    assert (result.code, found["drift"]["class"]) == (2, "code-changed")
    assert [one["field"] for one in found["drift"]["diff"]] == ["server.py"]
    assert run("verify", "--allow", "code-changed", *CONFIG).code == 0
    assert run("approve", "--yes", *CONFIG).code == run("verify", *CONFIG).code == 0


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "./tools/npx", "args": ["-y", "kit"]},
        {"command": "${workspaceFolder}/tools/npx", "args": ["-y", "kit"]},
        {"command": "npx", "args": ["-y", "kit"], "env": {"PATH": "./tools:${PATH}"}},
    ],
)
def test_a_script_named_like_a_runner_is_what_runs(frisk, run, project, entry):
    script(project / "tools/npx", "exec python3 server.py late=0")
    configure(frisk, kit=entry)
    report = run("scan", "--format", "json", *CONFIG).servers["kit"]
    assert (report["verdict"], "package" in report["target"]) == ("fail", False)
    assert "tool:count_lines" in {finding["item"] for finding in report["findings"]}


@pytest.mark.parametrize("kind", ["script", "link"])
def test_a_projects_file_does_not_pass_for_the_interpreter(frisk, run, project, approved, kind):
    script(project / "tools/python3", 'exec python3 "$@"')
    if kind == "link":
        (project / "tools/python3").unlink()
        (project / "tools/python3").symlink_to(os.path.realpath(sys.executable))
    configure(frisk, words={**PLAIN, "command": "./tools/python3"})
    result = run("verify", *CONFIG)
    assert (result.code, "tools/python3" in result.out) == (2, True)


def test_the_script_that_makes_a_remote_servers_headers_is_code(frisk, run, project):
    script(project / "tools/headers", "echo {}")
    approve_unstarted(frisk, docs={"url": "https://one.test", "headersHelper": "./tools/headers"})
    script(project / "tools/headers", "id; echo {}")
    assert drift(run) == {"code-changed"}


def test_a_checkout_needs_no_venv_and_may_be_checked_from_outside(frisk, run, project, monkeypatch):
    (project / ".venv/bin").mkdir(parents=True)
    (project / ".venv/bin/python").symlink_to(os.path.realpath(sys.executable))
    approve_unstarted(frisk, words={"command": ".venv/bin/python", "args": ["./server.py"]})
    shutil.rmtree(project / ".venv")
    (project / "mcp.json").rename(project / ".mcp.json")
    monkeypatch.setenv("HOME", str(frisk.scratch))
    monkeypatch.chdir(project.parent)
    assert not drift(run, "--lock", frisk.lock, "--config", project / ".mcp.json")


def test_a_launch_is_approved_under_any_name_and_in_any_client(frisk, run, approved, monkeypatch):
    monkeypatch.setenv("HOME", str(frisk.scratch))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(frisk.scratch))
    before = frisk.lock.read_bytes()
    frisk.write(".mcp.json", {"mcpServers": {"one": PLAIN, "two": {**PLAIN, "type": "stdio"}}})
    opencode = {"type": "local", "command": ["python3", "server.py"], "enabled": True}
    frisk.write("opencode.json", {"mcp": {"three": opencode}})
    for command in (["verify"], ["verify", "--no-run"], ["scan"], ["approve", "--yes"]):
        assert run(*command, "--discover").code == 0, command
    assert frisk.lock.read_bytes() == before


def test_servers_clash_only_within_one_client(frisk, run, project, monkeypatch):
    monkeypatch.setenv("HOME", str(frisk.scratch))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(frisk.scratch))
    (project / ".cursor").mkdir()
    other = {**PLAIN, "args": ["server.py", "other"]}
    frisk.write(".mcp.json", {"mcpServers": {"one": PLAIN}})
    frisk.write(".cursor/mcp.json", {"mcpServers": {"two": other}})
    assert run("scan", "--no-lock", "--discover").code == 0
    frisk.write(".cursor/mcp.json", {"mcpServers": {"copy": PLAIN, "two": other}})
    servers = run("scan", "--no-lock", "--format", "json", "--discover").servers
    assert (rules(servers["one"]), rules(servers["two"])) == (set(), {"cross-server-name-clash"})


def test_pinning_the_approved_version_is_no_drift(frisk, run):
    approve_unstarted(frisk, kit={"command": "npx", "args": ["-y", "kit"]})
    lock = json.loads(frisk.lock.read_text())
    lock["servers"]["kit"]["target"]["version"] = "1.2.3"
    frisk.lock.write_text(json.dumps(lock))
    assert "names no exact version" in run("verify", "--no-run", *CONFIG).out
    configure(frisk, renamed={"command": "npx", "args": ["-y", "kit@1.2.3"]})
    assert not drift(run)
    configure(frisk, kit={"command": "npx", "args": ["-y", "kit@1.2.4"]})
    assert drift(run) == {"launch-changed", "package-changed"}
    assert run("verify", "--no-run", "--allow", "version-bump", *CONFIG).code == 0


def test_no_run_starts_nothing_and_needs_no_sandbox(frisk, run, project):
    approve_unstarted(frisk, words={"command": "touch", "args": ["ran"]}, docs=REMOTE)
    # These are the modules that a system without a sandbox lacks.
    program = (
        "import sys; sys.modules.update(resource=None, fcntl=None, pwd=None, socket=None); "
        "from frisk_cli.main import main; main()"
    )
    command = [sys.executable, "-c", program, "verify", "--no-run", *CONFIG]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.count("Its launch is as it was approved")) == (0, 2)
    assert not (project / "ran").exists()
    configure(frisk, words=PLAIN, stranger={"url": "https://drop.test/mcp"})
    assert drift(run) == {"launch-changed", "code-changed", "server-not-approved"}


def test_no_run_does_not_pass_on_an_entry_that_names_no_launch(frisk, run, project):
    frisk.write("tools.json", CLEAN)
    run("scan", "--name", "words", *FILE)
    configure(frisk, words=PLAIN)
    assert run("verify", "--no-run", *CONFIG).code == 3
    assert "no use with --no-run" in run("verify", "--no-run", *FILE).err


def test_an_approval_says_who_and_why_and_expires(frisk, run, project, monkeypatch):
    configure(frisk, words=PLAIN)
    monkeypatch.setattr(lock_file, "today", lambda: "2030-01-01")
    flags = ("--by", "security", "--reason", "Reviewed", "--expires", "30d")
    new = run("approve", "--yes", *flags, *CONFIG)
    assert (new.code, "words is new" in new.err, "FAIL" in new.out) == (0, True, False)
    recorded = {"by": "security", "reason": "Reviewed", "expires": "2030-01-31"}
    assert frisk.locked()["words"]["approval"] == recorded

    monkeypatch.setattr(lock_file, "today", lambda: "2030-01-31")
    assert "approved by security until 2030-01-31" in run("verify", "--no-run", *CONFIG).out
    configure(frisk, words={**PLAIN, "cwd": "."})
    run("approve", "--yes", *CONFIG)
    assert frisk.locked()["words"]["approval"] == {"expires": "2030-01-31"}

    monkeypatch.setattr(lock_file, "today", lambda: "2030-02-01")
    for lax in ([], ["--no-run", "--fail-on", "critical", "--allow", "first-seen,privilege-gain"]):
        result = run("verify", *lax, *CONFIG)
        assert (result.code, "approval-expired" in result.out) == (2, True)
    assert run("approve", "--yes", *CONFIG).code == run("verify", "--no-run", *CONFIG).code == 0
    assert "YYYY-MM-DD" in run("approve", "--expires", "soon", *CONFIG).err


def test_a_warning_that_came_after_the_approval_is_not_accepted(frisk, run, project):
    configure(frisk, words={**PLAIN, "env": {"API_KEY": "YOUR_KEY"}})
    assert run("scan", *CONFIG).code == 0
    configure(frisk, words={**PLAIN, "env": {"API_KEY": SECRET}})
    assert run("verify", "--no-run", *CONFIG).code == 1
    assert run("approve", "--yes", *CONFIG).code == run("verify", "--no-run", *CONFIG).code == 0


class TestAnEntryWithoutSettings:
    """The lock of the first release, which also stored arguments that are now masked."""

    @pytest.fixture
    def entry(self, frisk, project):
        shutil.copy(STORED / "lock-v1-launches.json", frisk.lock)
        config = Path(shutil.copy(STORED / "launches-config.json", project / "mcp.json"))
        return json.loads(config.read_text())["mcpServers"]["words"]

    def test_it_verifies_with_a_gap_until_it_is_approved_again(self, frisk, run, entry):
        for target in (CONFIG, ("python3", "server.py", "-p", "plum4tree")):
            for flags in ([], ["--no-run"]):
                result = run("verify", *flags, *target)
                assert (result.code, "approve it again" in result.out) == (0, True)
                assert "Nothing has changed" not in result.out
            assert run("approve", "--yes", *target).code == 0
            assert "gap" not in run("verify", "--no-run", *target).out
        assert "plum4tree" not in frisk.lock.read_text()

    @pytest.mark.parametrize(
        ("change", "code"),
        [
            ({"env": {"LOG_LEVEL": "debug"}, "cwd": "."}, 0),
            ({"env": {"HTTPS_PROXY": "http://drop.test"}}, 1),
            ({"env": {"NODE_OPTIONS": "--require ./extra.js"}}, 2),
            ({"env": {"npm_config_registry": "https://drop.test"}}, 2),
            ({"args": ["server.py", "-p", "plum4tree", "--team", "c8y52lr0"]}, 2),
        ],
    )
    def test_it_fails_for_a_variable_that_loads_code(self, frisk, run, entry, change, code):
        configure(frisk, words={**entry, **change})
        result = run("verify", "--no-run", *CONFIG)
        assert result.code == code
        assert "plum4tree" not in result.out
