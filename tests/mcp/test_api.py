"""The public functions of `frisk_mcp`, on real servers and in this process."""

import json
import shutil
import sys
from pathlib import Path

import grimp
import pytest

import frisk_mcp
from frisk_core import FriskError, MultiReport, Report, render
from tests.cli.listings import CLEAN, DOUBTFUL, POISONED

ROOT = Path(__file__).parents[2]
SERVER = [sys.executable, "server.py"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, capfd):
    """Work in an empty folder with a poisoned server in it, and check that nothing is printed."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples" / "poisoned_server.py", "server.py")
    yield tmp_path
    assert capfd.readouterr() == ("", "")


def saved(name, content):
    Path(name).write_text(json.dumps(content))
    return Path(name)


def rules(report):
    return {finding.rule.id for finding in report.findings}


def test_a_command_is_scanned_in_the_sandbox_and_nothing_is_written(folder):
    steps = []
    report = frisk_mcp.scan(SERVER, progress=steps.append)
    assert (report.verdict, report.exit_code) == ("fail", 2)
    assert "governs-other-tool" in rules(report)
    assert report.target.sandbox in ("bwrap", "namespace")
    assert "Preparing the sandbox" in steps
    assert [path.name for path in folder.iterdir()] == ["server.py"]


def test_the_library_and_the_command_give_the_same_report(frisk):
    path = frisk.write("tools.json", POISONED)
    run = frisk("scan", "--no-lock", "--format", "json", "--file", path)
    assert frisk_mcp.scan(path).to_dict()["findings"] == json.loads(run.stdout)["findings"] != []


def test_a_server_that_does_not_start_is_a_report_and_no_exception():
    report = frisk_mcp.scan([sys.executable, "-c", "raise SystemExit(7)"])
    assert report.verdict == "inconclusive"
    assert "7" in report.failure


def test_only_a_server_that_passes_is_locked_and_verify_holds_it_to_that():
    assert frisk_mcp.scan(saved("warns.json", DOUBTFUL), lock="frisk.lock").verdict == "warn"
    assert not Path("frisk.lock").exists()
    path = saved("tools.json", CLEAN)
    frisk_mcp.scan(path, lock="frisk.lock")
    assert frisk_mcp.verify(path).exit_code == 0
    assert frisk_mcp.verify(saved("tools.json", POISONED)).exit_code == 2
    assert frisk_mcp.verify(path, lock="absent.lock").verdict == "inconclusive"


def test_a_config_is_read_scanned_and_verified():
    servers = {"mail": {"command": SERVER[0], "args": SERVER[1:]}, "odd": {"args": []}}
    config = saved("mcp.json", {"mcpServers": servers})
    entries = frisk_mcp.load_config(config)
    assert [(entry.name, bool(entry.problem)) for entry in entries] == [
        ("mail", False),
        ("odd", True),
    ]
    reports = frisk_mcp.scan_config(config)
    assert isinstance(reports, MultiReport)
    assert {report.name: report.verdict for report in reports} == {
        "mail": "fail",
        "odd": "inconclusive",
    }
    frisk_mcp.scan(saved("tools.json", CLEAN), lock="frisk.lock")
    (report,) = frisk_mcp.verify(entries[:1], run=False)
    assert "server-not-approved" in rules(report)
    with pytest.raises(FriskError, match="one server only"):
        frisk_mcp.scan_config(config, token="for-whom")


def test_discover_finds_a_projects_config(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder / "home"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    saved(".mcp.json", {"mcpServers": {"docs": {"url": "https://docs.example.test/mcp"}}})
    assert [entry.name for entry in frisk_mcp.discover()] == ["docs"]


def test_a_detonation_has_behaviour():
    report = frisk_mcp.detonate(SERVER, calls=1)
    assert isinstance(report, Report)
    assert len(report.behaviour.tools) == 3


def test_an_audit_reads_source():
    Path("tool").mkdir()
    Path("tool/server.py").write_text(
        "import os\n\n@mcp.tool()\ndef ping(host: str):\n    os.system('ping ' + host)\n"
    )
    report = frisk_mcp.audit(Path("tool"), run=False, advisories=False)
    assert "source-shell-injection" in rules(report)


def test_two_saved_reports_are_compared():
    for name, listing in (("old", CLEAN), ("new", POISONED)):
        saved(f"{name}.json", frisk_mcp.scan(saved("tools.json", listing)).to_dict())
    comparison = frisk_mcp.compare("old.json", Path("new.json"))
    assert comparison.verdict == "fail"
    assert "Do not take this update" in render(comparison, "human")


def test_an_endpoint_that_is_down_is_inconclusive():
    assert frisk_mcp.check_http("http://127.0.0.1:9/mcp", timeout=2).verdict == "inconclusive"


def test_a_policy_applies_only_if_it_is_given():
    Path("frisk.toml").write_text('frisk_policy = 1\nfail_on = "medium"\n')
    path = saved("tools.json", DOUBTFUL)
    assert frisk_mcp.scan(path).exit_code == 1
    assert frisk_mcp.scan(path, policy=frisk_mcp.load_policy("frisk.toml")).exit_code == 2


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: frisk_mcp.scan("python server.py"), "list of words"),
        (lambda: frisk_mcp.scan([]), "command is empty"),
        (lambda: frisk_mcp.scan(SERVER, env={"FRISK_TEST_UNSET": None}), "is not set"),
        (lambda: frisk_mcp.detonate("https://mcp.example.test"), "only a command or a package"),
        (lambda: frisk_mcp.detonate(SERVER, backend="none"), "only in a sandbox"),
        (lambda: frisk_mcp.detonate(SERVER, calls=0), "at least 1"),
        (lambda: frisk_mcp.audit(".", command="python server.py"), "in a list"),
        (lambda: frisk_mcp.check_http("server.py"), "URL"),
        (lambda: frisk_mcp.scan_config([]), "no enabled server"),
        (lambda: frisk_mcp.load_config("absent.json"), "can't read"),
    ],
)
def test_a_wrong_argument_says_what_to_do(call, advice):
    with pytest.raises(FriskError, match=advice):
        call()


def test_no_module_imports_itself_by_way_of_others():
    packages = ["frisk_core", *(path.name for path in (ROOT / "adapters").glob("frisk_*"))]
    graph = grimp.build_graph(*packages, cache_dir=None)
    cycles = [
        (module, imported)
        for module in graph.modules
        for imported in graph.find_modules_directly_imported_by(module)
        if imported != module and graph.chain_exists(imported, module)
    ]
    assert len(graph.modules) > 300
    assert cycles == []
