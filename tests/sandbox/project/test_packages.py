"""Packages from a loopback registry."""

import pytest

from frisk_core.model import FriskError
from frisk_sandbox.project import START_CHECK, open_project, parse_package
from tests.sandbox.project.making import folder, output, reason, touching
from tests.sandbox.registry import tarball


@pytest.mark.parametrize(
    ("text", "ecosystem", "asked"),
    [
        ("npm:left", "npm", "left"),
        ("npm:@scope/left@1.2.3", "npm", "@scope/left@1.2.3"),
        ("@scope/left", "npm", "@scope/left"),
        ("left@^1", "npm", "left@^1"),
        ("pypi:Left_Pad@1.0", "pypi", "left-pad==1.0"),
        ("left==1.0", "pypi", "left==1.0"),
        ("left[cli]", "pypi", "left[cli]"),
    ],
)
def test_a_name_is_read(text, ecosystem, asked):
    package = parse_package(text)
    assert (package.ecosystem, package.spec.text) == (ecosystem, asked)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("left", "npm:left or pypi:left"),
        ("left@1.0.0", "Say which"),
        ("npm:", "not a package's name"),
        ("npm:--registry=x", "not a package's name"),
        ("pypi:../left", "not a package's name"),
        ("./missing", "no such folder"),
        ("missing.tgz", "no such folder"),
        ("a\0b", "no such folder"),
        ("", "no such folder"),
    ],
)
def test_an_unclear_name_is_refused_without_asking_a_registry(text, message, registry):
    with pytest.raises(FriskError, match=message), open_project(text):
        pass
    assert registry.requests == []


def test_a_folder_wins_over_a_package():
    with open_project(folder({"server.py": ""}, "@scope/left")) as project:
        assert project.kind == "folder"


def test_an_npm_package_starts_and_its_scripts_do_not_run(registry, marker):
    scripts = {"postinstall": f"touch {marker}", "test": "true"}
    registry.publish_npm("leaf", "1.0.0", scripts=scripts)
    registry.publish_npm("leaf", "2.0.0")
    registry.publish_npm("branch", "1.0.0", dependencies={"leaf": "^1"})
    needs = {"branch": "*", "leaf": "^2"}
    programs = {"setup": "other.js", "top-mcp": "index.js"}
    integrity = registry.publish_npm(
        "top", "3.0.0", {"other.js": ""}, dependencies=needs, scripts=scripts, bin=programs
    )
    with open_project("npm:top") as project:
        assert (project.target.version, project.target.integrity) == ("3.0.0", integrity)
        assert project.dependencies == needs
        assert project.resolved == {"branch": "1.0.0", "leaf": "1.0.0 || 2.0.0", "top": "3.0.0"}
        assert project.install_scripts == {"postinstall": f"touch {marker}"}
        assert {p.name for p in project.root.iterdir()} == {"index.js", "other.js", "package.json"}
        registry.down = True
        assert output(project) == "top 3.0.0"


def test_a_wheel_starts_and_its_hook_does_not_run(registry, marker):
    registry.publish_wheel("leaf", "1.0")
    hook = {"hook.pth": touching(marker)}
    registry.publish_wheel("top", "2.0", hook, "Requires-Dist: leaf>=1\n", programs=["serve"])
    with open_project("pypi:top") as project:
        assert project.dependencies == {"leaf": ">=1"}
        assert project.resolved == {"leaf": "1.0", "top": "2.0"}
        assert list(project.install_scripts) == ["hook.pth"]
        assert [path.name for path in project.root.rglob("*.py")] == ["top.py"]
        assert output(project) == "top 2.0"


def test_a_package_with_only_a_main_file_starts(registry):
    registry.publish_npm("plain", "1.0.0", bin={}, main="index.js")
    with open_project("npm:plain@1.0.0") as project:
        assert output(project) == "plain 1.0.0"


def test_a_source_distribution_is_read_and_never_built(registry, marker):
    backend = '[build-system]\nrequires = []\nbuild-backend = "setup"\nbackend-path = ["."]\n'
    body = tarball("old-1.0", {"setup.py": touching(marker), "pyproject.toml": backend})
    integrity = registry.publish_file("old", "old-1.0.tar.gz", body)
    with open_project("pypi:old") as project:
        assert (project.root / "setup.py").read_text() == touching(marker)
        assert (project.target.version, project.target.integrity) == ("1.0", integrity)
        assert list(project.install_scripts) == ["setup.py"]
        assert project.command is None
        assert "has no wheel" in reason(project, START_CHECK)
    registry.pages["/files/old-1.0.tar.gz"] = ("application/octet-stream", body + b"\0")
    with pytest.raises(FriskError, match="does not match"), open_project("pypi:old"):
        pass


def test_an_npm_package_with_a_git_dependency_is_read_alone(registry, marker):
    scripts = dict.fromkeys(("prepare", "prepack"), f"touch {marker}")
    needs = {"leaf": f"git+{registry.url}/leaf.git"}
    registry.publish_npm("top", "1.0.0", dependencies=needs, scripts=scripts)
    with open_project("npm:top") as project:
        assert (project.root / "index.js").is_file()
        assert (project.command, project.dependencies) == (None, needs)
        assert "git repository" in reason(project, START_CHECK)
