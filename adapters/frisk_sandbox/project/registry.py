"""Make a project of a package on npm or PyPI."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from frisk_core.model import Coverage, Target
from frisk_sandbox.fetch import fetch_tree
from frisk_sandbox.fetch.cache import Package, Tree
from frisk_sandbox.fetch.installed import distributions, recorded
from frisk_sandbox.fetch.tools import NeedsBuilding
from frisk_sandbox.project.declared import declared
from frisk_sandbox.project.dependencies import Dependencies, in_tree
from frisk_sandbox.project.files import Files, copy, inside
from frisk_sandbox.project.folder import startable
from frisk_sandbox.project.model import Project, by_name, no_command
from frisk_sandbox.project.spec import PackageSpec
from frisk_sandbox.project.start import NoStart, choose_program, find_entry, published_arguments
from frisk_system.runners import NPM, Request, recognise


def from_registry(
    wanted: PackageSpec, scratch: Path, *, timeout: float, progress: Callable[[str], None]
) -> Project:
    ecosystem, spec = wanted
    request = Request(ecosystem, "npx" if ecosystem == NPM else "uvx", (spec,), None, ())
    try:
        tree, status, how = fetch_tree(request, timeout=timeout, progress=progress)
    except NeedsBuilding as error:
        from frisk_sandbox.project.unbuilt import from_archive_alone

        return from_archive_alone(request, error, scratch, timeout=timeout, progress=progress)
    [package] = tree.manifest.packages
    installed, releases = in_tree(tree, ecosystem)
    root = installed / package.name
    if ecosystem != NPM:
        root = scratch / "source"
        copy(installed, _wheel_files(installed, package.name), root)
    files = Files(root)
    about = declared(files, ecosystem)
    (scratch / "work").mkdir()
    project = Project(
        root,
        ecosystem,
        ecosystem,
        Target(
            ecosystem=ecosystem,
            package=package.name,
            version=package.version,
            integrity=package.integrity,
        ),
        cwd=scratch / "work",
        dependencies=about.dependencies,
        resolved=by_name(releases),
        installed=installed,
        install_scripts=about.install_scripts,
    )
    notes = [Coverage("package", status, f"{package.name} {package.version} was {how}")]
    if program := choose_program(package.programs, package.name):
        runner = _runner(request, package, program, tree, timeout)
        project = replace(project, command=(*runner, *published_arguments(files)))
    else:
        try:
            needs = Dependencies(releases, installed, tree.manifest.python, fetched=True)
            project = startable(project, find_entry(files, about), about, needs, scratch)
        except NoStart:
            advice = "Check that it is the server's package, and not a library."
            notes.append(no_command(f"{package.name} has no program to run. {advice}"))
    return replace(project, coverage=(*notes, *files.coverage()))


def _runner(
    request: Request, package: Package, program: str, tree: Tree, timeout: float
) -> tuple[str, ...]:
    """A runner's command line that the sandbox answers with this same tree."""
    [spec] = request.specs

    def command(text: str) -> tuple[str, ...]:
        if request.ecosystem == NPM:
            alone = len(package.programs) == 1
            return ("npx", "-y", text) if alone else ("npx", "-y", "-p", text, "--", program)
        return ("uvx", text) if program == spec.name else ("uvx", "--from", text, "--", program)

    extras = spec.text[len(spec.name) :].rpartition("]")
    version = f"@{package.version}"
    if request.ecosystem != NPM:
        version = f"{extras[0]}{extras[1]}=={package.version}"
    exact = recognise(command(spec.name + version))
    # The exact version may have been cached earlier, with older dependencies.
    same = exact and fetch_tree(exact, timeout=timeout, progress=lambda _: None)[0] == tree
    return command(spec.name + version if same else spec.text)


def _wheel_files(site: Path, name: str) -> list[str]:
    paths = {path for line in recorded(distributions(site)[name]) if (path := inside(site, line))}
    return sorted(str(path.relative_to(site)) for path in paths)
