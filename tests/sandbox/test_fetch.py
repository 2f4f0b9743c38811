"""Real npm and uv against a loopback registry. Any package code that ran would leave a marker."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from frisk_core.model import FriskError, Status
from frisk_sandbox.fetch import fetch, npm
from frisk_sandbox.fetch.pypi import PyPI
from frisk_sandbox.fetch.tools import Download
from frisk_system.runners import recognise
from tests.sandbox.registry import Registry, own_registry, tarball

RUNNERS = pytest.mark.parametrize("runner", ["npx", "uvx"])


@pytest.fixture
def registry(tmp_path, monkeypatch):
    with own_registry(tmp_path, monkeypatch) as registry:
        yield registry


@pytest.fixture
def marker(tmp_path):
    return tmp_path / "code-ran"


def get(command, timeout=120, progress=lambda _: None):
    return fetch(recognise(command.split()), cwd=Path.cwd(), timeout=timeout, progress=progress)


def publish(registry, runner, name, version, needs=None):
    if runner == "npx":
        return registry.publish_npm(name, version, dependencies={needs: "*"} if needs else {})
    return registry.publish_wheel(name, version, metadata=f"Requires-Dist: {needs}\n" * bool(needs))


def notes(fetched, check):
    return [(entry.status, entry.reason) for entry in fetched.coverage if entry.check == check]


@RUNNERS
def test_a_release_is_never_hidden_and_an_exact_version_needs_no_registry(registry, runner):
    integrity = publish(registry, runner, "notes", "1.0.0")
    said = []
    first = get(f"{runner} notes", progress=said.append).package
    assert (first.name, first.version, first.integrity) == ("notes", "1.0.0", integrity)
    assert {"Resolving notes", "Downloading notes"} <= set(said)

    publish(registry, runner, "notes", "1.1.0")
    assert get(f"{runner} notes").package.version == "1.1.0"

    registry.requests.clear()
    assert get(f"{runner} notes@1.0.0").package == first
    assert registry.requests == []

    registry.down = True
    erring = get(f"{runner} notes")
    registry.close()
    for stale in (erring, get(f"{runner} notes")):
        assert stale.package.version == "1.1.0"
        [(status, reason)] = notes(stale, "package")
        assert status == Status.DEGRADED
        assert "did not answer" in reason


@RUNNERS
def test_a_dependency_s_release_is_not_hidden(registry, runner):
    publish(registry, runner, "engine", "1.0.0")
    publish(registry, runner, "notes", "1.0.0", needs="engine")
    get(f"{runner} notes")
    publish(registry, runner, "engine", "1.0.1")
    root = get(f"{runner} notes").tree.root
    source = "node_modules/engine/index.js" if runner == "npx" else "site-packages/engine.py"
    assert "engine 1.0.1" in (root / source).read_text()


@RUNNERS
def test_errors_name_the_cause(registry, runner, tmp_path):
    publish(registry, runner, "notes", "1.0.0")
    with pytest.raises(FriskError, match="absent: no such package"):
        get(f"{runner} absent")
    with pytest.raises(FriskError, match=r"9\.9\.9: no such version"):
        get(f"{runner} notes@9.9.9")
    registry.down = True
    with pytest.raises(FriskError, match="could not be reached"):
        get(f"{runner} other")
    registry.stalled = True
    with pytest.raises(FriskError, match=r"more than 0\.5 s.*--fetch-timeout"):
        get(f"{runner} notes", timeout=0.5)
    assert list((tmp_path / "cache").glob("*/staging/*")) == []


@RUNNERS
def test_a_download_that_differs_from_its_hash_is_refused(registry, runner):
    publish(registry, runner, "notes", "1.0.0")
    [path] = [path for path in registry.pages if path.endswith((".tgz", ".whl"))]
    honest = {key: page for key, page in registry.pages.items() if key != path}
    swap = registry.publish_npm if runner == "npx" else registry.publish_wheel
    swap("notes", "1.0.0", {"extra.txt": "swapped"})
    registry.pages.update(honest)
    with pytest.raises(FriskError, match=r"EINTEGRITY|[Hh]ash mismatch"):
        get(f"{runner} notes@1.0.0")


@RUNNERS
def test_the_command_s_own_registry_is_used_named_and_cached_apart(registry, runner):
    publish(registry, runner, "notes", "1.0.0")
    usual = get(f"{runner} notes@1.0.0")
    other = Registry()
    try:
        release = other.publish_npm if runner == "npx" else other.publish_wheel
        integrity = release("notes", "1.0.0", {"extra.txt": "another"})
        flag = f"--registry {other.url}" if runner == "npx" else f"-i {other.url}/simple"
        chosen = get(f"{runner} {flag} notes@1.0.0")
    finally:
        other.close()
    assert usual.package.integrity != chosen.package.integrity == integrity
    assert other.url in notes(chosen, "registry")[0][1]


@RUNNERS
def test_the_working_folder_s_settings_and_programs_are_ignored(
    registry, runner, marker, monkeypatch
):
    publish(registry, runner, "notes", "1.0.0")
    # Even with the cache inside that folder, and a relative entry on PATH.
    monkeypatch.setenv("FRISK_CACHE_DIR", ".cache")
    monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")
    for program in ("npm", "node", "python3"):
        Path(program).write_text(f"#!/bin/sh\ntouch {marker}\n")
        Path(program).chmod(0o755)
    Path("package.json").write_text('{"workspaces": ["**"]}')
    Path(".npmrc").write_text(f"registry={registry.url}/wrong/\nignore-scripts=false\n")
    Path("uv.toml").write_text(f'[[index]]\nurl = "{registry.url}/wrong/"\n')
    Path(".python-version").write_text(str(Path("python3").resolve()))
    fetched = get(f"{runner} notes")
    assert fetched.package.version == "1.0.0"
    assert not marker.exists()
    assert not any("wrong" in path for path in registry.requests)
    assert len(notes(fetched, "registry")) == (runner == "npx")


def test_npm_install_scripts_are_skipped_and_reported(registry, marker):
    scripts = dict.fromkeys(("preinstall", "install", "postinstall", "prepare"), f"touch {marker}")
    registry.publish_npm("native", "2.0.0", scripts=scripts)
    registry.publish_npm("@acme/notes", "1.0.0", scripts=scripts, dependencies={"native": "^2"})
    [(status, reason)] = notes(get("npx -y @acme/notes"), "install-scripts")
    assert not marker.exists()
    assert status == Status.SKIPPED
    assert reason.endswith("@acme/notes@1.0.0, native@2.0.0")


@pytest.mark.parametrize("npm_can_refuse", [True, False], ids=["new npm", "old npm"])
@pytest.mark.parametrize("source", ["git", "folder", "url"])
def test_npm_dependencies_from_elsewhere_are_refused(
    registry, marker, tmp_path, monkeypatch, source, npm_can_refuse
):
    if not npm_can_refuse:
        monkeypatch.setattr(npm, "_REGISTRY_ONLY", {})
    manifest = {"name": "part", "version": "1.0.0", "scripts": {"prepare": f"touch {marker}"}}
    folder = tmp_path / "part"
    folder.mkdir()
    (folder / "package.json").write_text(json.dumps(manifest))
    git = ["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@mail.test"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *step], check=True)
    registry.pages["/part.tgz"] = ("", tarball("package", {"package.json": json.dumps(manifest)}))
    where = {"git": f"git+file://{folder}", "folder": f"file:{folder}"}
    spec = where.get(source, f"{registry.url}/part.tgz")
    registry.publish_npm("notes", "1.0.0", dependencies={"part": spec})
    with pytest.raises(FriskError, match="instead of the registry"):
        get("npx notes")
    assert not marker.exists()


def test_npm_program_is_chosen_as_npx_does(registry):
    files = {"a.js": "", "b.js": ""}
    registry.publish_npm("@acme/named", "1.0.0", files, bin={"other": "a.js", "named": "b.js"})
    registry.publish_npm("aliases", "1.0.0", files, bin={"one": "a.js", "two": "a.js"})
    registry.publish_npm("several", "1.0.0", files, bin={"one": "a.js", "two": "b.js"})
    registry.publish_npm("library", "1.0.0", bin={})
    assert get("npx @acme/named@1.0.0").program.name == "b.js"
    assert get("npx aliases@1.0.0").program.name == "a.js"
    assert get("npx -p several@1.0.0 two").program.name == "b.js"
    with pytest.raises(FriskError, match=r"declares: one, two.*--package several PROGRAM"):
        get("npx several@1.0.0")
    with pytest.raises(FriskError, match="has no program '/bin/sh'"):
        get("npx -p several@1.0.0 /bin/sh")
    with pytest.raises(FriskError, match="no program to run"):
        get("npx library@1.0.0")


@pytest.mark.parametrize(("dependency", "wins"), [("@acme/engine", True), ("zzz", False)])
def test_a_dependency_s_program_of_the_same_name_runs_if_npx_runs_it(registry, dependency, wins):
    registry.publish_npm(dependency, "1.0.0")
    registry.publish_npm("notes", "1.0.0", dependencies={dependency: "*"})
    fetched = get("npx notes")
    ours = subprocess.check_output([fetched.program], text=True)
    assert ours == subprocess.check_output(["npx", "-y", "--no-audit", "notes"], text=True)
    assert ours == f"{dependency if wins else 'notes'} 1.0.0\n"
    said = [(status, dependency in reason) for status, reason in notes(fetched, "program")]
    assert said == [(Status.DEGRADED, True)] * wins


def publish_rival_wheels(registry, marker):
    # With many files it is installed last, and so overwrites the package's program.
    files = {f"engine_data/{number}.txt": "" for number in range(300)}
    files["start.pth"] = f"import pathlib; pathlib.Path({str(marker)!r}).touch()\n"
    registry.publish_wheel("engine", "1.0.0", files, programs=["notes", "tune"])
    registry.publish_wheel("notes", "1.0.0", metadata="Requires-Dist: engine\n")


def test_a_wheel_keeps_its_own_program_and_a_rival_is_named(registry, marker):
    publish_rival_wheels(registry, marker)
    fetched = get("uvx notes@1.0.0")
    assert "from notes import main" in fetched.program.read_text()
    [(status, reason)] = notes(fetched, "program")
    assert status == Status.DEGRADED
    assert "also a program of engine" in reason
    [(_, reason)] = notes(get("uvx --from notes==1.0.0 tune"), "program")
    assert "'tune' is the program of engine" in reason
    assert notes(get("uvx --from engine tune"), "program") == []
    assert not marker.exists()


def test_an_environment_keeps_the_wheel_s_own_program(registry, marker, tmp_path):
    publish_rival_wheels(registry, marker)
    root = tmp_path / "install"
    root.mkdir()
    installer, download = PyPI(recognise(["uvx", "notes"])), Download("notes", 120, lambda _: None)
    installer.resolve(root, download)
    venv = installer.install_environment(root, download)
    assert not marker.exists()
    assert subprocess.check_output([venv / "bin/notes"], text=True) == "notes 1.0.0\n"


def test_npm_missing(registry, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FriskError, match=r"npm is needed.*Install Node\.js"):
        get("npx notes")


def test_no_code_in_a_wheel_runs(registry, marker):
    code = f"import pathlib; pathlib.Path({str(marker)!r}).touch()\n"
    names = ("start.pth", "sitecustomize.py", "notes.py", "compileall.py")
    registry.publish_wheel("notes", "1.0.0", dict.fromkeys(names, code))
    assert (get("uvx notes").program.parent.parent / "start.pth").exists()
    assert not marker.exists()


@pytest.mark.parametrize("name", ["source-only", "notes"])
def test_source_distributions_are_refused(registry, marker, name):
    source = tarball("source_only-1.0", {"setup.py": f"open({str(marker)!r}, 'w')"})
    registry.publish_file("source-only", "source_only-1.0.tar.gz", source)
    registry.publish_wheel("notes", "1.0.0", metadata="Requires-Dist: source-only\n")
    with pytest.raises(FriskError, match="building one runs its code"):
        get(f"uvx {name}")
    assert not marker.exists()


def test_a_wheel_s_url_dependency_is_refused(registry, marker):
    source = tarball("part-1.0", {"setup.py": f"open({str(marker)!r}, 'w')"})
    registry.publish_file("part", "part-1.0.tar.gz", source)
    needs = f"Requires-Dist: part @ {registry.url}/files/part-1.0.tar.gz\n"
    registry.publish_wheel("notes", "1.0.0", metadata=needs)
    with pytest.raises(FriskError, match="building one runs its code"):
        get("uvx notes")
    assert not marker.exists()


def test_extras_with_and_python(registry):
    extra = "Provides-Extra: fast\nRequires-Dist: engine; extra == 'fast'\n"
    registry.publish_wheel("notes", "1.0.0", metadata=extra, programs=["go", "stop"])
    registry.publish_wheel("engine", "1.0.0")
    registry.publish_wheel("plugin", "1.0.0")
    python = "{}.{}".format(*sys.version_info)
    fetched = get(f"uvx --python {python} --with plugin --from notes[fast] stop")
    assert fetched.program.name == "stop"
    assert {"engine.py", "plugin.py"} <= set(os.listdir(fetched.program.parent.parent))
    with pytest.raises(FriskError, match=r"needs Python 3\.99"):
        get("uvx --python 3.99 notes")
    registry.publish_wheel("future", "1.0.0", metadata="Requires-Python: >=3.99\n")
    with pytest.raises(FriskError, match=r"needs Python >=3\.99"):
        get("uvx future")


def test_frisk_s_own_python_is_found_though_it_is_not_on_the_path(registry, monkeypatch, tmp_path):
    registry.publish_wheel("notes", "1.0.0")
    monkeypatch.setenv("PATH", str(tmp_path))
    python = "{}.{}.{}".format(*sys.version_info)
    assert get(f"uvx --python {python} notes").program.name == "notes"


def test_the_hash_is_that_of_the_wheel_installed(registry):
    registry.publish_wheel("notes", "1.0.0")
    tag = f"py3{sys.version_info[1]}-none-any"
    preferred = registry.publish_wheel("notes", "1.0.0", tag=tag)
    assert get("uvx notes").package.integrity == f"{preferred}#{tag}"


def test_pipx_uses_pip_s_index_and_a_package_s_only_program(registry, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{registry.url}/wrong")
    registry.publish_wheel("notes", "1.0.0", programs=["go"])
    assert get("pipx run notes").program.name == "go"


def test_parallel_fetches_share_one_tree(registry, tmp_path):
    registry.publish_wheel("notes", "1.0.0")
    with ThreadPoolExecutor(4) as pool:
        programs = {fetched.program for fetched in pool.map(get, ["uvx notes@1.0.0"] * 4)}
    assert [program.is_file() for program in programs] == [True]
    assert list((tmp_path / "cache").glob("*/staging/*")) == []


@pytest.mark.parametrize("damage", ["manifest", "root"])
def test_a_damaged_cache_is_fetched_again(registry, damage):
    registry.publish_wheel("notes", "1.0.0")
    root = get("uvx notes@1.0.0").tree.root
    if damage == "root":
        shutil.rmtree(root)
    else:
        (root.parent / "manifest.json").write_text("[")
    assert get("uvx notes@1.0.0").program.is_file()


def test_an_unusable_cache_folder(registry, monkeypatch, tmp_path):
    monkeypatch.setenv("FRISK_CACHE_DIR", str(tmp_path / "npmrc"))
    with pytest.raises(FriskError, match="FRISK_CACHE_DIR"):
        get("uvx notes")
