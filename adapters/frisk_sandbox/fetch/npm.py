"""Fetch from an npm registry with the user's own npm, running none of the packages' code."""

from __future__ import annotations

import json
import os
import platform
import re
import shutil
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from frisk_core.model import FriskError
from frisk_sandbox.fetch.cache import Manifest, Package, Tree
from frisk_sandbox.fetch.tools import Download, Mismatch, NeedsBuilding, read_settings
from frisk_sandbox.fetch.variables import token_variables
from frisk_system.programs import quote, search_path
from frisk_system.runners import PackageRequest, Spec

_FLAGS = (
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
    "--no-update-notifier",
    "--no-color",
    "--no-json",
    "--loglevel=http",
    "--prefer-online",
    "--no-prefer-offline",
    "--fetch-retries=1",
    "--fetch-retry-mintimeout=200",
    "--fetch-retry-maxtimeout=1000",
    # The user's settings must not move or reshape the tree.
    "--no-global",
    "--location=project",
    "--no-dry-run",
    "--save",
    "--package-lock",
    "--bin-links",
    "--lockfile-version=3",
    "--install-strategy=hoisted",
    # With this, only what came from outside the registry has `resolved` in the lock.
    "--omit-lockfile-registry-resolved",
)
# These are environment variables, not flags, so that an older npm ignores them.
_REGISTRY_ONLY = {
    f"npm_config_allow_{kind}": "none" for kind in ("git", "remote", "file", "directory")
}
_OWN_FILES = "--allow-file=root"
_NETWORK_ERROR = (
    r"E(CONN\w+|NOTFOUND|AI_AGAIN|\w*TIME(D)?OUT|\w+UNREACH|NOTCACHED|PIPE|429|5\d\d)"
    r"|ERR_SOCKET\w+|FETCH_ERROR"
)


class Npm:
    # Files in the working folder with which the real runner might fetch something else.
    project_settings = (".npmrc",)

    def __init__(self, request: PackageRequest) -> None:
        self._request = request

    def settings(self) -> list[str]:
        """Return the user's choice of registries, since one name can differ between two."""
        env = {name.lower(): value for name, value in os.environ.items()}
        text = read_settings(Path(env.get("npm_config_userconfig") or Path.home() / ".npmrc"))
        return [
            *re.findall(r"(?m)^\s*(?:@\S+:)?registry\s*=.*", text),
            *sorted(f"{k}={v}" for k, v in env.items() if re.fullmatch("npm_config_.*registry", k)),
        ]

    def pinned(self, spec: Spec, version: str) -> str:
        return f"{spec.name}@{version}"

    def resolve(self, root: Path, download: Download) -> object:
        (root / "package.json").write_text("{}")
        if self._request.lock:
            (root / "package-lock.json").write_text(self._request.lock, "utf-8")
        specs = [spec.text for spec in self._request.specs]
        log = self._install("Resolving", ["--package-lock-only", "--", *specs], root, download)
        # npm answers from its own cache, and succeeds, when the registry is down. After a 5xx
        # it even logs "revalidated", so only the failure of its one retry gives that away.
        if "(cache stale)" in log or "attempt 2 failed" in log:
            raise download.unreachable("npm had only its own stored answer")
        locked = _locked(root)
        _refuse_foreign(locked, download)
        return [locked, os.uname().sysname, platform.machine()]

    def install(self, root: Path, download: Download, *options: str) -> Manifest:
        self._install("Downloading", ["--no-package-lock-only", *options], root, download)
        locked = _locked(root)
        packages = []
        for spec in self._request.specs:
            path = f"node_modules/{spec.name}"
            entry = locked[path]
            programs = _distinct_programs(entry.get("bin") or {})
            variables = token_variables(spec.name, _own_files(root / path))
            packages.append(
                Package(spec.name, entry["version"], entry.get("integrity"), programs, variables)
            )
        scripts = {
            f"{_name_at(path)}@{entry.get('version')}"
            for path, entry in locked.items()
            if (root / path).is_dir()
            and (entry.get("hasInstallScript") or (root / path / "binding.gyp").exists())
        }
        return Manifest(packages, sorted(scripts))

    def default_program(self, package: Package) -> str | None:
        """Choose as npx does: the only program, or else the one named like the package."""
        if len(package.programs) == 1:
            return package.programs[0]
        unscoped = package.name.rpartition("/")[2]
        return unscoped if unscoped in package.programs else None

    def programs_folder(self, tree: Tree) -> Path:
        return tree.root / "node_modules" / ".bin"

    def other_program(self, tree: Tree, package: Package, name: str) -> str | None:
        """Return a warning if the link in `.bin` leads to another package. npx follows it too."""
        modules = tree.root / "node_modules"
        program = (modules / ".bin" / name).resolve()
        if program.is_relative_to(modules / package.name):
            return None
        first, *rest = program.relative_to(modules).parts
        owner = f"{first}/{rest[0]}" if first.startswith("@") else first
        return (
            f"{name!r} is the program of {owner}, here as under npx; "
            f"no program of {package.name} itself was started"
        )

    def download_alone(self, root: Path, download: Download) -> Path:
        """Download the first package's archive into an empty folder, without its dependencies."""
        # `npm pack` counts the registry's own archive as a remote one.
        options = [f"--pack-destination={root}", "--allow-remote=all", *self._request.options]
        arguments = [*options, "--", self._request.specs[0].text]
        result = run_npm("Downloading", "pack", arguments, root, download)
        archive = next(root.glob("*.tgz"), None)
        if result.returncode != 0 or archive is None:
            raise _failure(result.stderr, download)
        return archive

    def install_archive(self, archive: Path, download: Download) -> Manifest:
        """Install an archive into its own folder, with its dependencies from the registry."""
        root, name = archive.parent, self._request.specs[0].name
        source = f"file:{archive.name}"
        (root / "package.json").write_text(json.dumps({"dependencies": {name: source}}))
        self._install("Resolving", ["--package-lock-only", _OWN_FILES], root, download)
        locked = _locked(root)
        del locked[f"node_modules/{name}"]
        _refuse_foreign(locked, download)
        return self.install(root, download, _OWN_FILES)

    def _install(self, step: str, arguments: list[str], root: Path, download: Download) -> str:
        result = run_npm(step, "install", [*self._request.options, *arguments], root, download)
        if result.returncode != 0:
            raise _failure(result.stderr, download)
        return result.stderr


def run_npm(
    step: str, command: str, arguments: list[str], root: Path, download: Download
) -> CompletedProcess[str]:
    """Run npm in `root`, with no_spawn.cjs preloaded so that it can't start any program."""
    npm = _find_npm(download)
    guard = json.dumps(str(Path(__file__).with_name("no_spawn.cjs")), ensure_ascii=False)
    env = {
        **{k: v for k, v in os.environ.items() if k.lower() not in _REGISTRY_ONLY},
        **_REGISTRY_ONLY,
        "PATH": search_path(),
        "NODE_OPTIONS": f"{os.environ.get('NODE_OPTIONS', '')} --require {guard}",
    }
    # --prefix also stops npm from looking for a project's .npmrc in the folders above.
    return download.run(step, [npm, command, f"--prefix={root}", *_FLAGS, *arguments], root, env)


def run_install_scripts(root: Path, download: Download) -> None:
    """Run the install scripts of every package in a tree, with no sandbox."""
    argv = [_find_npm(download), "rebuild", f"--prefix={root}", "--no-global"]
    argv += ["--no-ignore-scripts", "--no-update-notifier", "--no-color"]
    env = {**os.environ, "PATH": search_path()}
    result = download.run("Running the install scripts of", argv, root, env)
    if result.returncode != 0:
        raise FriskError(
            f"An install script of {download.subject} failed: {quote(result.stderr)} "
            "Install what it needs, or try without the scripts."
        )


def _find_npm(download: Download) -> str:
    npm = shutil.which("npm", path=search_path())
    if npm is None:
        raise FriskError(
            f"npm is needed to fetch {download.subject}, and is not on PATH. "
            "Install Node.js, which includes it."
        )
    return npm


def own_programs(root: Path, name: str) -> dict[str, str]:
    """Map a package's programs to their paths. `.bin` isn't used: a dependency can take a link."""
    folder = f"node_modules/{name}"
    paths = {
        program: (root / folder / path).resolve()
        for program, path in _locked(root)[folder].get("bin", {}).items()
    }
    return {
        program: str(path.relative_to(root))
        for program, path in paths.items()
        if path.is_relative_to(root / folder) and path.is_file()
    }


def installed_paths(root: Path) -> list[str]:
    """Return each installed package's path, skipping lock entries for other platforms."""
    return [path for path in _locked(root) if (root / path).is_dir()]


def _locked(root: Path) -> dict[str, dict[str, Any]]:
    try:
        packages = json.loads((root / "package-lock.json").read_bytes())["packages"]
    except (FileNotFoundError, ValueError, KeyError):
        raise FriskError("npm wrote no lock that frisk can read. Use npm 9 or newer.") from None
    return {path: entry for path, entry in packages.items() if path}


def _name_at(path: str) -> str:
    return path.rpartition("node_modules/")[2]


def _distinct_programs(programs: dict[str, str]) -> list[str]:
    """Return the programs' names, or only the first if they all name the same file."""
    names = list(programs)
    return names[:1] if len(set(programs.values())) == 1 else names


def _own_files(folder: Path) -> list[Path]:
    files: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != "node_modules")
        files += (Path(parent, name) for name in sorted(names))
    return files


def _refuse_foreign(locked: dict[str, dict[str, Any]], download: Download) -> None:
    for path, entry in locked.items():
        if entry.get("resolved") or entry.get("link"):
            raise _foreign(download, f"{_name_at(path)} comes from {entry.get('resolved')}")


def _foreign(download: Download, detail: str) -> FriskError:
    return NeedsBuilding(
        f"{download.subject} depends on a git repository, URL or folder instead of the registry: "
        f"{quote(detail)} frisk refuses these, because installing them can run their code. "
        "Install it in a throw-away machine and scan its command there."
    )


def _failure(log: str, download: Download) -> FriskError:
    lines = re.findall(r"(?m)^npm (?:error|ERR!) (?!A complete log)(.*)", log)
    code = next((line[5:].strip() for line in lines if line.startswith("code ")), "")
    detail = " ".join(line for line in lines[:4] if not line.startswith("code ")) or log[-600:]
    if code.startswith("EALLOW") or code in ("ENOSPAWN", "EUNSUPPORTEDPROTOCOL"):
        return _foreign(download, detail)
    if code == "EINTEGRITY":
        return Mismatch(
            f"A download for {download.subject} differs from the registry's own hash (EINTEGRITY). "
            "Try again; if it still differs, do not trust this registry."
        )
    is_network_error = re.fullmatch(_NETWORK_ERROR, code)
    # An older npm fetches a dependency's URL before frisk can refuse it. No registry's has this.
    if is_network_error and re.search(r"request to \S+\.tar\.gz failed", detail):
        return _foreign(download, detail)
    if is_network_error:
        return download.unreachable(detail)
    absent = re.search(r"'((?:@[\w.-]+/)?[\w.-]+)@[^']*' is not in this registry", detail)
    if code == "E404" and absent and absent[1] not in download.subject:
        return FriskError(
            f"Can't fetch {download.subject}: its dependency {absent[1]} is not on the registry. "
            "Try another version, or check that your registry has that package."
        )
    cause, advice = {
        "E404": ("no such package", "Check the name, and your registry settings if it is private."),
        "ETARGET": ("no such version", "`npm view NAME versions` lists those that exist."),
        "E401": ("the registry wants a login", "Run `npm login`."),
        "E403": ("the registry refused", "Check your access with `npm view NAME`."),
    }.get(code, (f"npm failed {code}".strip(), "Check that `npm view NAME` works."))
    return FriskError(
        f"Can't fetch {download.subject}: {cause}. npm said: {quote(detail)} {advice}"
    )
