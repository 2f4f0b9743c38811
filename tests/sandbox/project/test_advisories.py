"""The real `npm audit` and `pip-audit`, against a loopback database."""

import gzip
import json
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from frisk_core import scan
from frisk_core.model import Status, Target
from frisk_sandbox.advisories import advisories
from frisk_sandbox.project import Project, open_project
from tests.core.listings import tool
from tests.sandbox.project.making import folder, touching

GHSA = "GHSA-2222-3333-4444"


class Database(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        asked = json.loads(gzip.decompress(body) if self.headers["Content-Encoding"] else body)
        self.server.asked.append(asked)
        self.reply(200, self.server.answer(asked))

    def do_GET(self):
        self.reply(404, {})

    def reply(self, status, answer):
        body = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def ask(monkeypatch):
    def ask(project, port):
        monkeypatch.setenv("npm_config_registry", f"http://127.0.0.1:{port}/")
        monkeypatch.setenv("PIP_AUDIT_VULNERABILITY_SERVICE", "osv")
        monkeypatch.setenv("PIP_AUDIT_OSV_URL", f"http://127.0.0.1:{port}/query")
        seen, [coverage] = advisories(project, timeout=120)
        report = scan([tool("Adds two numbers.", "add")], observations=seen)
        return [found for found in report.findings if found.rule.detector == "D14"], coverage

    return ask


@pytest.fixture
def database():
    with ThreadingHTTPServer(("127.0.0.1", 0), Database) as server:
        server.asked, server.answer = [], lambda asked: {}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def project_of(ecosystem, **resolved):
    return Project(Path.cwd(), "folder", ecosystem, Target(), Path.cwd(), resolved=resolved)


def npm_advisory(number, title, versions):
    about = {"id": number, "title": title, "severity": "critical", "vulnerable_versions": versions}
    return {**about, "url": f"https://advisories.test/{GHSA}"}


def test_npm_names_the_affected_version_the_id_and_the_fix(ask, database, monkeypatch):
    monkeypatch.setenv("npm_config_offline", "true")
    monkeypatch.setenv("npm_config_audit", "false")
    database.answer = lambda asked: {
        "leaf": [npm_advisory(1, "Prototype pollution", "<1.2.6")],
        "thief": [npm_advisory(2, "Malware in thief", ">=0")],
    }
    project = project_of("npm", leaf="1.0.0 || 2.0.0", thief="0.1.0", sound="1.0.0")
    findings, coverage = ask(project, database.server_port)
    assert {(found.severity, found.message) for found in findings} == {
        ("MEDIUM", f"leaf 1.0.0 is affected by {GHSA}; fixed in 1.2.6"),
        ("CRITICAL", f"thief 0.1.0 is reported as malware: {GHSA}"),
    }
    assert (coverage.status, coverage.reason) == (Status.RAN, "npm audit checked 4 packages")


def test_an_npm_advisory_blames_only_the_versions_in_its_range(ask, database):
    ranges = [npm_advisory(1, "Malware in leaf", "=1.0.0"), npm_advisory(2, "Slow", ">=2 <2.1")]
    database.answer = lambda asked: {"leaf": ranges}
    [found], _ = ask(project_of("npm", leaf="1.0.0 || 2.0.0"), database.server_port)
    assert found.message == f"leaf 1.0.0 is reported as malware: {GHSA}"


def test_npm_sees_neither_a_project_s_scripts_nor_its_settings(ask, database, registry, marker):
    scripts = dict.fromkeys(("preinstall", "prepare", "preaudit"), f"touch {marker}")
    files = {
        "package.json": {"dependencies": {"leaf": "*"}, "scripts": scripts},
        "node_modules/leaf/package.json": {"version": "1.0.0", "scripts": scripts},
        ".npmrc": f"registry={registry.url}/\nproxy={registry.url}/\nnoproxy=none.test",
    }
    with open_project(folder(files, ".")) as project:
        findings, coverage = ask(replace(project, unresolved="one is a URL"), database.server_port)
    assert (findings, database.asked, registry.requests) == ([], [{"leaf": ["1.0.0"]}], [])
    assert coverage.status is Status.DEGRADED
    assert "one is a URL" in coverage.reason


def test_pip_audit_reports_a_flaw_and_runs_nothing(ask, database, registry, marker):
    fixed = [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "1.4"}]}]
    affected = [{"package": {"name": "leaf", "ecosystem": "PyPI"}, "ranges": fixed}]
    flaw = {"id": "PYSEC-0000-1", "summary": "Path traversal", "affected": affected}
    database.answer = lambda asked: {"vulns": [flaw]} if asked["package"]["name"] == "leaf" else {}
    registry.publish_wheel("sound", "2.0")
    registry.publish_wheel("leaf", "1.0", {"a.pth": touching(marker)}, "Requires-Dist: sound\n")
    traps = dict.fromkeys(("setup.py", "pip_audit.py", "pip.py"), touching(marker))
    with open_project(folder({"requirements.txt": "leaf", **traps}, ".")) as project:
        [found], coverage = ask(project, database.server_port)
    assert found.message == "leaf 1.0 is affected by PYSEC-0000-1; fixed in 1.4"
    assert (coverage.status, coverage.reason) == (Status.RAN, "pip-audit checked 2 packages")


def assert_unknown(result, cause):
    findings, coverage = result
    assert (findings, coverage.status) == ([], Status.FAILED)
    assert all(words in coverage.reason for words in ("unknown", "--skip-audit", cause))


@pytest.mark.parametrize("ecosystem", ["npm", "pypi"])
def test_with_no_network_the_result_is_unknown(ask, ecosystem):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = ask(project_of(ecosystem, leaf="1.0.0"), closed.getsockname()[1])
    assert_unknown(result, "audit failed")


@pytest.mark.parametrize("ecosystem", ["npm", "pypi"])
def test_an_unreadable_answer_is_unknown(ask, database, ecosystem):
    database.answer = lambda asked: b"<html>Sign in</html>"
    assert_unknown(ask(project_of(ecosystem, leaf="1.0.0"), database.server_port), "audit")


def test_a_missing_tool_is_unknown(ask, database, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert_unknown(ask(project_of("npm", leaf="1.0.0"), database.server_port), "not on PATH")


def test_dependencies_that_could_not_be_resolved_are_unknown(ask, database):
    with open_project(folder({"setup.py": ""})) as project:
        assert_unknown(ask(project, database.server_port), "requirements.txt")


def test_a_name_that_is_an_option_never_reaches_a_tool(ask, database):
    project = project_of("pypi", **{"--index-url": "1.0"})
    assert_unknown(ask(project, database.server_port), "--index-url")
    assert database.asked == []
