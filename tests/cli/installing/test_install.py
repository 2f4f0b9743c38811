"""What `frisk install` downloads, runs and leaves behind. The packages only print their names."""

import hashlib
import shlex
import subprocess

import pytest
from packaging.tags import sys_tags

from tests.sandbox.registry import tarball

pytestmark = pytest.mark.usefixtures("registry")


def install(shelf, *arguments):
    return shelf("install", "--client", "shell", *arguments)


def output_of(run):
    assert run.returncode == 0, run.stderr
    return subprocess.check_output(shlex.split(run.stdout), text=True).strip()


def assert_refused(shelf, run, code, words):
    assert (run.returncode, run.stdout) == (code, ""), run.stderr
    assert words in run.stderr
    assert not shelf.servers.parents[1].exists()


def test_npm_scripts_run_only_when_asked(shelf, registry, tmp_path):
    """Both packages call their program `serve`, and the signed one's must be started."""
    mark = tmp_path / "ran"
    registry.publish_npm("helper", "1.0.0", scripts={"install": f"echo helper >> {mark}"})
    script = {"postinstall": f"echo notes >> {mark}"}
    signed = registry.publish_npm("notes", "1.0.0", scripts=script, dependencies={"helper": "1"})
    shelf.sigil_badge("notes", "notes", "1.0.0", signed)
    run = install(shelf, "notes")
    assert output_of(run) == "notes 1.0.0"
    assert "not run for helper@1.0.0, notes@1.0.0" in run.stderr
    assert "without its scripts" in install(shelf, "--run-scripts", "notes").stderr
    assert not mark.exists()
    run = install(shelf, "--run-scripts", "--prefix", tmp_path / "my servers", "notes")
    assert output_of(run) == "notes 1.0.0"
    assert mark.read_text().split() == ["helper", "notes"]


def test_a_wheel_is_installed_with_its_dependencies_and_none_of_them_runs(
    shelf, registry, tmp_path
):
    hook = {"hook.pth": f"import os; os.makedirs({str(tmp_path / 'ran')!r}, exist_ok=True)"}
    registry.publish_wheel("helper", "1.0", hook)
    code = {"notes.py": "from helper import main"}
    signed = registry.publish_wheel("notes", "1.0", code, "Requires-Dist: helper\n", ["serve"])
    shelf.badge("notes", "1.0", "pypi", integrity=signed)
    assert_refused(shelf, install(shelf, "--program", "helper", "notes"), 3, "one of: serve")
    run = install(shelf, "notes")
    assert not (tmp_path / "ran").exists()
    assert output_of(run) == "helper 1.0"
    registry.requests.clear()
    again = install(shelf, "notes")
    assert (again.stdout, registry.requests) == (run.stdout, [])


def test_of_several_wheels_the_signed_one_is_installed(shelf, registry):
    native = str(next(iter(sys_tags())))
    signed = registry.publish_wheel("notes", "1.0")
    registry.publish_wheel(
        "notes", "1.0", {"notes.py": "main = lambda: print('later')"}, tag=native
    )
    shelf.badge("notes", "1.0", "pypi", integrity=signed)
    assert output_of(install(shelf, "notes")) == "notes 1.0"


def test_another_platforms_wheel_is_not_called_a_swap(shelf, registry):
    registry.publish_wheel("notes", "1.0")
    signed = registry.publish_wheel("notes", "1.0", tag="cp39-cp39-win32")
    shelf.badge("notes", "1.0", "pypi", integrity=f"{signed}#cp39-cp39-win32")
    assert_refused(shelf, install(shelf, "notes"), 3, "a machine like this one")


def test_a_source_archive_is_built_only_when_asked(shelf, registry, tmp_path):
    registry.publish_wheel("notes", "1.0")
    wheel = registry.pages["/files/notes-1.0-py3-none-any.whl"][1]
    del registry.pages["/simple/notes/"]
    backend = f"""
import pathlib
pathlib.Path({str(tmp_path / "ran")!r}).touch()
def build_wheel(folder, *_, **__):
    pathlib.Path(folder, name := "notes-1.0-py3-none-any.whl").write_bytes({wheel!r})
    return name
"""
    project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    source = tarball("notes-1.0", {"pyproject.toml": project, "backend.py": backend})
    signed = registry.publish_file("notes", "notes-1.0.tar.gz", source)
    shelf.badge("notes", "1.0", "pypi", integrity=signed)
    assert_refused(shelf, install(shelf, "notes"), 3, "--run-scripts")
    assert not (tmp_path / "ran").exists()
    assert output_of(install(shelf, "--run-scripts", "notes")) == "notes 1.0"


@pytest.mark.parametrize("integrity", [None, "sha1-" + "A" * 27 + "=", "git:" + "a" * 40])
def test_a_badge_with_no_usable_hash_is_refused_before_any_download(shelf, registry, integrity):
    shelf.badge("notes", "1.0.0", integrity=integrity)
    assert_refused(shelf, install(shelf, "notes"), 3, "hash, so a download can't be checked")
    assert registry.requests == []


@pytest.mark.parametrize("ecosystem", ["npm", "pypi"])
def test_a_file_swapped_behind_an_honest_listing_is_refused(shelf, registry, frisk, ecosystem):
    publish = registry.publish_npm if ecosystem == "npm" else registry.publish_wheel
    shelf.badge("notes", "1.0.0", ecosystem, integrity=publish("notes", "1.0.0"))
    listings = {path: page for path, page in registry.pages.items() if "1.0.0" not in path}
    publish("notes", "1.0.0", {"extra.txt": "swapped"})
    registry.pages |= listings
    assert_refused(shelf, install(shelf, "notes"), 2, "Nothing was installed")
    assert not list(frisk.scratch.glob("tmp*"))


@pytest.mark.parametrize("source", ["missing-version", "url"])
def test_a_dependency_that_cannot_be_had_leaves_nothing(shelf, registry, source):
    registry.publish_npm("helper", "1.0.0")
    wanted = f"{registry.url}/helper/-/1.0.0.tgz" if source == "url" else "2"
    signed = registry.publish_npm("notes", "1.0.0", dependencies={"helper": wanted})
    shelf.badge("notes", "1.0.0", integrity=signed)
    assert_refused(shelf, install(shelf, "notes"), 3, "URL" if source == "url" else "helper@2")


def test_a_folder_in_the_way_is_left_alone(shelf):
    shelf.badge("notes", "1.0.0", integrity="sha256:" + hashlib.sha256().hexdigest())
    own = shelf.servers / "npm" / "notes" / "1.0.0" / "mine.txt"
    own.parent.mkdir(parents=True)
    own.write_text("mine")
    run = install(shelf, "notes")
    assert (run.returncode, own.read_text()) == (3, "mine")
    assert "--prefix" in run.stderr


def test_a_program_that_the_scan_never_started_is_not_installed(shelf, registry):
    signed = registry.publish_npm("notes", "1.0.0")
    shelf.badge("notes", "1.0.0", integrity=signed, checks={"program": "degraded"})
    assert_refused(shelf, install(shelf, "notes"), 1, "a dependency's program")
