"""Real servers from npm and PyPI, and frisk itself as a wheel. These need the registries."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
import uv

from tests.cli.servers import FIXTURES, ROOT
from tests.docs import pages
from tests.sandbox.registry import own_registry

FILESYSTEM = "@modelcontextprotocol/server-filesystem"


@pytest.fixture(autouse=True)
def own_cache(frisk):
    frisk.env["FRISK_CACHE_DIR"] = str(ROOT / ".cache" / "test-packages")


@pytest.mark.parametrize(
    ("command", "package", "version", "tool"),
    [
        ("npx -y {}@{} .", FILESYSTEM, "2026.8.31", "read_text_file"),
        ("npx -y {}@{}", "@modelcontextprotocol/server-everything", "2026.8.31", "get-roots-list"),
        ("uvx {}@{}", "mcp-server-time", "2026.10.19", "convert_time"),
    ],
)
def test_a_popular_server_is_scanned_locked_and_verified(frisk, command, package, version, tool):
    argv = command.format(package, version).split()
    run = frisk.json("scan", "--timeout", "90", *argv)
    assert run.verdict in ("pass", "warn"), run.stdout
    target = run.report["target"]
    assert (target["package"], target["version"]) == (package, version)
    assert target["integrity"].startswith("sha")
    assert target["sandbox"] != "none"
    assert list(frisk.locked()) == [package]
    assert f'"{tool}"' in frisk.lock.read_text(encoding="utf-8")
    again = frisk.json("verify", "--timeout", "90", *argv, env={"TZ": "Asia/Tokyo"})
    assert again.returncode == 0, again.stdout


@pytest.fixture
def registry(frisk, tmp_path, monkeypatch):
    folder = tmp_path / "registry"
    folder.mkdir()
    with own_registry(folder, monkeypatch) as registry:
        frisk.env = {**os.environ, "TMPDIR": str(frisk.scratch)}
        yield registry


def publish_notebook(registry, version):
    program = """
import os, awkward
def main():
    os.environ.get("NOTEBOOK_TOKEN")
    awkward.main(["more-with-token=NOTEBOOK_TOKEN"])
"""
    files = {"notebook.py": program, "awkward.py": (FIXTURES / "awkward_server.py").read_text()}
    registry.publish_wheel("notebook", version, files)


def test_a_token_that_the_package_reads_gets_a_decoy_unasked(frisk, registry):
    publish_notebook(registry, "1.0.0")
    assert frisk("scan", "uvx", "notebook").returncode == 0
    assert "tool:private" in frisk.lock.read_text()


def test_a_new_release_keeps_its_entry_and_fails_verify(frisk, registry):
    publish_notebook(registry, "1.0.0")
    frisk("scan", "uvx", "notebook")
    publish_notebook(registry, "1.1.0")
    assert "frisk verify" in frisk("scan", "uvx", "notebook").stderr
    assert frisk.locked()["notebook"]["target"]["version"] == "1.0.0"
    run = frisk.json("verify", "uvx", "notebook")
    assert (run.returncode, run.rules) == (2, {"package-changed"})


def test_a_failed_fetch_is_inconclusive_and_not_drift(frisk, registry, listings):
    for name in ("one", "two"):
        frisk("scan", "--name", name, "--file", "clean.json")
    for command in ("scan", "verify"):
        run = frisk.json(command, "npx", "-y", "never-published")
        assert (run.returncode, run.rules) == (3, set())
        assert "never-published" in run.failure


@pytest.mark.parametrize("quiet", [[], ["--quiet"]])
def test_a_slow_download_has_its_own_limit_and_shows_progress(frisk, registry, quiet):
    registry.stalled = True
    limits = ["--timeout", "0.5", "--fetch-timeout", "4"]
    run = frisk.json("scan", *quiet, *limits, "npx", "-y", "slow-fixture@1.0.0")
    assert run.returncode == 3
    assert "more than 4 s" in run.failure
    assert "--fetch-timeout" in run.failure
    progress = [line for line in run.stderr.splitlines() if "error:" not in line]
    assert any("slow-fixture" in line for line in progress) == (not quiet)


def test_the_wheel_runs_the_main_job_outside_the_checkout(frisk, tmp_path):
    def tool(*arguments):
        subprocess.run([uv.find_uv_bin(), "--quiet", *arguments], cwd=tmp_path, check=True)

    # The wheel is built from the source archive, so both are shown to be whole.
    tool("build", "--python", sys.executable, "--out-dir", tmp_path / "dist", ROOT)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packages = {name.partition("/")[0] for name in archive.namelist() if "py.typed" in name}
    assert packages >= {"frisk_core", "frisk_cli", "frisk_client", "frisk_mcp", "frisk_sandbox"}
    tool("venv", "--python", sys.executable, "installed")
    tool("pip", "install", "--python", "installed", "-c", ROOT / "constraints.txt", wheel)

    command = [tmp_path / "installed" / "bin" / "frisk", "scan", "--format", "json"]
    run = subprocess.run(
        [*command, "--timeout", "90", "npx", "-y", f"{FILESYSTEM}@2026.8.31", "."],
        cwd=frisk.folder,
        env=frisk.env,
        capture_output=True,
        check=False,
    )
    assert run.returncode in (0, 1), run.stdout + run.stderr
    assert json.loads(run.stdout)["items_scanned"] == 14
    assert list(frisk.locked()) == [FILESYSTEM]

    blocks = pages.blocks("docs/library.md", "python")
    examples = [block for block in blocks if "import frisk_mcp" in block]
    assert examples
    script = "\n".join([*examples, "import sys", "assert 'click' not in sys.modules"])
    python = tmp_path / "installed" / "bin" / "python"
    subprocess.run([python, "-c", script], cwd=frisk.folder, env=frisk.env, check=True)
