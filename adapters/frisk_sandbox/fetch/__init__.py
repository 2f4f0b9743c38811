"""Fetch what `npx`, `uvx` or `pipx run` would run, with none of its code running."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from frisk_core.model import Coverage, FriskError, Status
from frisk_core.phrases import first_few
from frisk_sandbox.fetch.cache import Cache, Package, Tree, digest
from frisk_sandbox.fetch.tools import Download, Unreachable, read_settings
from frisk_system.programs import quote, without_credentials
from frisk_system.runners import NPM, PackageRequest

if TYPE_CHECKING:
    from frisk_sandbox.fetch.npm import Npm
    from frisk_sandbox.fetch.pypi import PyPI

_LISTED_SCRIPTS = 10


@dataclass(frozen=True, slots=True)
class Fetched:
    tree: Tree
    # The package whose program was asked for.
    package: Package
    program: Path
    programs_folder: Path
    coverage: tuple[Coverage, ...]

    @property
    def documents(self) -> list[Path]:
        """The folders that may hold the package's README and manifests."""
        root, name = self.tree.root, self.package.name
        if self.tree.manifest.python is None:
            return [root / "node_modules" / name]
        from frisk_sandbox.fetch.pypi import SITE, distributions

        return [distributions(root / SITE)[name]]


def fetch(
    request: PackageRequest, *, cwd: Path, timeout: float, progress: Callable[[str], None]
) -> Fetched:
    tree, status, how = fetch_tree(request, timeout=timeout, progress=progress)
    installer = _installer(request)
    package, name, program = _choose_program(request, installer, tree)
    other = installer.other_program(tree, package, name)
    coverage = (
        Coverage("package", status, f"{package.name} {package.version} was {how}"),
        *([Coverage("program", Status.DEGRADED, other)] if other else []),
        *_caveats(request, installer, tree, package, cwd),
    )
    return Fetched(tree, package, program, installer.programs_folder(tree), coverage)


def fetch_tree(
    request: PackageRequest, *, timeout: float, progress: Callable[[str], None], subject: str = ""
) -> tuple[Tree, Status, str]:
    """Return the installed tree, a coverage status, and a phrase saying where it came from.

    Only a request for exact versions is answered from the cache without asking the registry.
    """
    installer = _installer(request)
    cache = Cache()
    texts = [spec.text for spec in request.specs]
    settings = [request.ecosystem, request.python, request.options, installer.settings()]
    settings += [request.lock] if request.lock else []
    key = digest(texts, settings)
    tree = earlier = cache.last_resolved(key)
    status, how = Status.RAN, "taken from the cache"
    if tree is None or not (request.exact or request.prefers_cache):
        try:
            download = Download(subject or " and ".join(texts), timeout, progress)
            name, tree = _download(request, installer, cache, download)
            cache.remember(key, name)
            versions = (package.version for package in tree.manifest.packages)
            pinned = digest(list(map(installer.pinned, request.specs, versions)), settings)
            if cache.last_resolved(pinned) is None:
                cache.remember(pinned, name)
            how = "resolved with the registry"
        except Unreachable:
            if earlier is None:
                raise
            tree, status = earlier, Status.DEGRADED
            how = "taken from the cache, as the registry did not answer: a newer one may exist"
        except OSError as error:
            raise FriskError(
                f"Can't fetch into {cache.folder}: {error}. "
                "Make room there, or name another folder in FRISK_CACHE_DIR."
            ) from error
    return tree, status, how


def _installer(request: PackageRequest) -> Npm | PyPI:
    if request.ecosystem == NPM:
        from frisk_sandbox.fetch.npm import Npm

        return Npm(request)
    from frisk_sandbox.fetch.pypi import PyPI

    return PyPI(request)


def _download(
    request: PackageRequest, installer: Npm | PyPI, cache: Cache, download: Download
) -> tuple[str, Tree]:
    with cache.staging() as root:
        # The whole tree is resolved, since a change can arrive through a dependency.
        name = digest([spec.name for spec in request.specs], installer.resolve(root, download))
        return name, cache.tree(name) or cache.store(name, root, installer.install(root, download))


def _choose_program(
    request: PackageRequest, installer: Npm | PyPI, tree: Tree
) -> tuple[Package, str, Path]:
    packages = tree.manifest.packages
    name = request.program or installer.default_program(packages[0])
    folder = installer.programs_folder(tree)
    if name and os.path.basename(name) == name and (folder / name).is_file():
        program = (folder / name).resolve()
        if program.is_relative_to(tree.root):
            return next((p for p in packages if name in p.programs), packages[0]), name, program
    first = packages[0]
    if not first.programs:
        raise FriskError(
            f"{first.name} {first.version} has no program to run. Check that it is the server's "
            "package, and not a library."
        )
    flag = {"uvx": "--from", "pipx run": "--spec"}.get(request.runner, "--package")
    problem = f"has no program {name!r}" if name else "has no program of its own name"
    raise FriskError(
        f"{first.name} {first.version} {problem}. It declares: {quote(', '.join(first.programs))} "
        f"Choose with `{request.runner} {flag} {first.name} PROGRAM`."
    )


def _caveats(
    request: PackageRequest, installer: Npm | PyPI, tree: Tree, package: Package, cwd: Path
) -> list[Coverage]:
    notes = []
    if scripts := tree.manifest.skipped_scripts:
        names = first_few(scripts, _LISTED_SCRIPTS)
        reason = f"neither run nor examined, though a real install runs them: {names}"
        notes.append(Coverage("install-scripts", Status.SKIPPED, reason))
    if package.integrity is None:
        notes.append(Coverage("integrity", Status.DEGRADED, "the registry gave no usable hash"))
    if request.registries:
        urls = ", ".join(map(without_credentials, request.registries))
        notes.append(Coverage("registry", Status.RAN, f"the command line chose {urls}"))
    for name in installer.project_settings:
        if cwd != Path.home() and "registry" in read_settings(cwd / name):
            reason = f"./{name} was ignored; `{request.runner}` would use it, so may fetch another"
            notes.append(Coverage("registry", Status.DEGRADED, f"{reason} package"))
    return notes
