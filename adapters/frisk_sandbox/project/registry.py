"""Make a project of a package on npm or PyPI. One that needs building is read from its archive."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from frisk_core.model import Coverage, FriskError, Status, Target
from frisk_sandbox.fetch import fetch_tree
from frisk_sandbox.fetch.cache import Package, Tree
from frisk_sandbox.fetch.npm import Npm
from frisk_sandbox.fetch.pypi import PyPI, distributions, recorded
from frisk_sandbox.fetch.tools import Download, NeedsBuilding
from frisk_sandbox.project import archive, model
from frisk_sandbox.project.dependencies import Dependencies, in_tree
from frisk_sandbox.project.folder import startable
from frisk_sandbox.project.manifests import Files, copy, declared, inside
from frisk_sandbox.project.model import Project, by_name, no_command
from frisk_sandbox.project.start import NoStart, choose_program, find_entry, published_arguments
from frisk_system.runners import NPM, PYPI, PackageRequest, PackageSpec, recognise


def from_archive_alone(
    request: PackageRequest,
    why: FriskError,
    scratch: Path,
    *,
    timeout: float,
    progress: Callable[[str], None],
) -> Project:
    [spec], ecosystem, folder = request.specs, request.ecosystem, scratch / "download"
    folder.mkdir()
    download, version = Download(spec.text, timeout, progress), None
    if ecosystem == NPM:
        path = Npm(request).download_alone(folder, download)
    else:
        entry = PyPI(request).locate_alone(folder, download)
        version = entry.get("version")
        path = _download(entry.get("sdist") or entry["wheels"][0], folder, download, timeout)
    root, notes = archive.unpack(path, scratch / "source")
    files = Files(root)
    about = declared(files, ecosystem)
    version = version or about.version
    reason = f"{spec.name} was unpacked and read, but not installed"
    return Project(
        root,
        ecosystem,
        ecosystem,
        Target(
            ecosystem=ecosystem, package=spec.name, version=version, integrity=archive.digest(path)
        ),
        cwd=root,
        dependencies=about.dependencies,
        resolved={spec.name: version} if version else {},
        unresolved="they can't be resolved without building a package",
        install_scripts=about.install_scripts,
        coverage=(
            Coverage("package", Status.DEGRADED, reason),
            no_command(why),
            *notes,
            *files.coverage(),
        ),
    )


def _download(file: dict[str, Any], folder: Path, download: Download, timeout: float) -> Path:
    url = urlsplit(file.get("url", ""))
    if url.scheme in ("http", "https"):
        path = folder / re.sub(r"[^\w.+-]", "_", "_" + unquote(url.path).rpartition("/")[2][-100:])
        save_url(file["url"], path, download, timeout)
    else:  # the user's index is a folder
        path = folder / (file.get("path") or unquote(url.path))
    expected = file.get("hashes", {}).get("sha256")
    if expected and archive.digest(path) != f"sha256:{expected}":
        raise FriskError(
            f"The archive of {download.subject} does not match the index's hash. Try again; "
            "if it still differs, do not trust this index."
        )
    return path


def save_url(url: str, path: Path, download: Download, timeout: float) -> None:
    import httpx2

    from frisk_system.proxies import ProxiedTransport

    deadline = time.monotonic() + timeout
    try:
        with (
            httpx2.Client(transport=ProxiedTransport()) as client,
            client.stream(
                "GET",
                url,
                headers={"Accept-Encoding": "identity"},
                follow_redirects=True,
                timeout=timeout,
            ) as response,
            open(path, "wb") as saved,
        ):
            if not response.is_success:
                raise download.unreachable(f"its archive gave status {response.status_code}")
            for chunk in response.iter_raw():
                saved.write(chunk)
                if time.monotonic() > deadline:
                    raise download.unreachable(f"its archive took more than {timeout:g} s")
                if saved.tell() > model.ARCHIVE_BYTES:
                    raise FriskError(
                        f"The archive of {download.subject} is over {model.ARCHIVE_BYTES:,} "
                        "bytes. Unpack it yourself and audit the folder."
                    )
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise download.unreachable(str(error)) from error


def from_registry(
    wanted: PackageSpec, scratch: Path, *, timeout: float, progress: Callable[[str], None]
) -> Project:
    ecosystem, spec = wanted
    request = PackageRequest(ecosystem, "npx" if ecosystem == NPM else "uvx", (spec,), None, ())
    try:
        tree, status, how = fetch_tree(request, timeout=timeout, progress=progress)
    except NeedsBuilding as error:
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


def command_as_released(project: Project, scratch: Path, timeout: float) -> tuple[str, ...]:
    """Return a PyPI package's command with the dependencies of its release day, or ()."""
    request = recognise(project.command) if project.command else None
    if not (project.command and request and project.kind == request.ecosystem == PYPI):
        return ()
    download = Download(request.specs[0].text, timeout, lambda step: None)
    wheel = PyPI(request).locate_alone(scratch, download).get("wheels", [{}])[0]
    if not isinstance(uploaded := wheel.get("upload-time"), datetime):
        return ()
    limit = (uploaded + timedelta(days=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    return (project.command[0], f"--exclude-newer={limit}", *project.command[1:])


def _runner(
    request: PackageRequest, package: Package, program: str, tree: Tree, timeout: float
) -> tuple[str, ...]:
    """Return an npx or uvx command for which the sandbox will fetch this same cached tree."""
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
