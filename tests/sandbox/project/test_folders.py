"""How a folder is started, and where its dependencies come from."""

import subprocess
import sys
from pathlib import Path

import pytest

from frisk_sandbox.project import START_CHECK, open_project
from tests.sandbox.project.making import folder, output, reason, touching

JS = "console.log('started', ...process.argv.slice(2))"
PY = "import sys; print('started', *sys.argv[1:])"
STDIO = {"packages": [{"packageArguments": [{"type": "named", "name": "--via", "value": "stdio"}]}]}


def bundle(entry, *args):
    config = {"command": "sh", "args": ["${__dirname}/" + entry, *args]}
    return {"server": {"entry_point": entry, "mcp_config": config}}


@pytest.mark.parametrize(
    ("files", "args"),
    [
        ({"package.json": {"bin": "cli.js", "main": "lib.js"}, "cli.js": JS, "lib.js": ""}, ""),
        ({"package.json": {"scripts": {"start": "tsc && node a.js stdio"}}, "a.js": JS}, "stdio"),
        ({"package.json": {"main": "lib"}, "lib/index.js": JS}, ""),
        ({"manifest.json": bundle("s/go.js", "--quiet"), "s/go.js": JS}, "--quiet"),
        ({"manifest.json": bundle("s/go.py", "/etc"), "s/go.py": PY}, ""),
        ({"server.py": PY, "server.json": STDIO}, "--via stdio"),
        ({"server.py": PY, "requirements.txt": "", "package.json": {}}, ""),
        ({"p/__init__.py": "", "p/__main__.py": "from . import a", "p/a.py": PY}, ""),
    ],
)
def test_the_start_command_is_worked_out(files, args):
    with open_project(folder(files)) as project:
        assert output(project) == f"started {args}".strip()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"package.json": {"bin": "dist/a.js"}, "tsconfig.json": {}}, "npm run build"),
        ({"package.json": {"scripts": {"start": "tsx a.ts"}}, "a.ts": ""}, "npm run build"),
        ({"package.json": {"bin": "../out.js"}, "../out.js": JS}, "No way to start"),
        ({"package.json": {"bin": [1], "scripts": 2, "dependencies": "x"}}, "No way to start"),
        ({"package.json": {"main": "a\0b"}}, "No way to start"),
        ({"pyproject.toml": '[project.scripts]\na = "os; print(1):x"'}, "No way to start"),
    ],
)
def test_without_a_command_the_reason_is_given(files, message):
    with open_project(folder(files)) as project:
        assert project.command is None
        assert message in reason(project, START_CHECK)


def test_an_argument_that_is_a_link_is_dropped(tmp_path):
    name = folder({"package.json": {"scripts": {"start": "node a.js data"}}, "a.js": JS})
    Path(name, "data").symlink_to(tmp_path)
    with open_project(name) as project:
        assert project.command == ("node", "./a.js")


@pytest.mark.parametrize("name", ["package.json", "pyproject.toml"])
def test_a_broken_manifest_is_reported(name):
    with open_project(folder({name: "{["})) as project:
        assert f"{name} was not read" in reason(project, "manifest")
        assert name in project.unresolved


def test_npm_dependencies_are_fetched_at_the_locked_versions(registry, marker):
    for version in ("1.0.0", "1.1.0"):
        registry.publish_npm("leaf", version, scripts={"install": f"touch {marker}"})
        code = {"index.js": "require('leaf')"}
        registry.publish_npm("branch", version, code, dependencies={"leaf": "^1"})
    entry = {"version": "1.0.0", "resolved": f"{registry.url}/elsewhere/a.tgz"}
    locked = {
        "node_modules/branch": {**entry, "dependencies": {"leaf": "^1"}},
        "node_modules/leaf": entry,
        "node_modules/linter": {**entry, "dev": True},
    }
    scripts = {"preinstall": f"touch {marker}"}
    files = {
        "package.json": {"bin": "a.mjs", "dependencies": {"branch": "^1"}, "scripts": scripts},
        "package-lock.json": {"lockfileVersion": 3, "packages": locked},
        ".npmrc": f"registry={registry.url}/elsewhere/",
        "a.mjs": "import 'branch'",
    }
    with open_project(folder(files)) as project:
        assert project.resolved == {"branch": "1.0.0", "leaf": "1.0.0"}
        assert output(project) == "leaf 1.0.0"
        assert {path.name for path in project.root.iterdir()} == set(files)
    assert not [path for path in registry.requests if "elsewhere" in path]


def test_python_dependencies_are_fetched_at_the_locked_versions(registry, marker):
    for version in ("1.0", "1.1"):
        registry.publish_wheel("leaf", version, {"hook.pth": touching(marker)})
    files = {
        "pyproject.toml": '[project]\nname = "my-app"\nversion = "4.2"\n'
        "dependencies = ['leaf>=1', 'absent; sys_platform == \"none\"']\n"
        'scripts = {my-app = "my_app.cli:main"}\n'
        f'[tool.uv]\nindex-url = "{registry.url}/elsewhere"',
        "uv.lock": '[[package]]\nname = "leaf"\nversion = "1.0"',
        "setup.py": touching(marker),
        "src/my_app/cli.py": "import importlib.metadata as m, leaf\n"
        "def main(): print(m.version('my-app'), end=' '); leaf.main()",
    }
    with open_project(folder(files)) as project:
        assert project.resolved == {"leaf": "1.0"}
        assert output(project) == "4.2 leaf 1.0"
        assert sum(path.is_file() for path in project.root.rglob("*")) == len(files)
    assert not [path for path in registry.requests if "elsewhere" in path]


def test_requirements_choose_no_index_and_gaps_are_named(registry):
    registry.publish_wheel("leaf", "1.0")
    lines = f"--extra-index-url {registry.url}/elsewhere\n-r more.txt\nfar @ {registry.url}/far.zip"
    files = {"requirements.txt": lines, "more.txt": "leaf==1.0 \\\n --hash=sha256:00 # note"}
    with open_project(folder(files)) as project:
        assert project.resolved == {"leaf": "1.0"}
        assert project.unresolved.endswith("registry: far")
    assert all("leaf" in path and "elsewhere" not in path for path in registry.requests)


def test_installed_node_modules_are_used(registry):
    files = {
        "package.json": {"main": "a.js", "dependencies": {"leaf": "*"}},
        "a.js": "require('leaf')",
        "node_modules/leaf/package.json": {"name": "leaf", "version": "0.1.0"},
        "node_modules/leaf/index.js": JS,
    }
    with open_project(folder(files)) as project:
        assert (project.resolved, output(project)) == ({"leaf": "0.1.0"}, "started")
    assert registry.requests == []


def test_a_virtual_environment_is_used_only_in_the_sandbox(registry, marker):
    name = folder({"requirements.txt": "leaf", "server.py": "import leaf"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", f"{name}/.venv"], check=True)
    [site] = Path(name).glob(".venv/lib/*/site-packages")
    folder({"leaf.py": PY, "leaf-0.1.dist-info/METADATA": "", "a.pth": touching(marker)}, site)
    with open_project(name) as project:
        assert (project.resolved, output(project)) == ({"leaf": "0.1"}, "started")
    assert registry.requests == []


def test_with_no_registry_the_source_can_still_be_read(registry):
    registry.down = True
    with open_project(folder({"requirements.txt": "leaf", "server.py": PY})) as project:
        assert project.command is None
        assert "could not be reached" in reason(project, START_CHECK)
        assert project.unresolved
