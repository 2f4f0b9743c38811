"""Fetch a Python package with uv, running none of its code, and read what each wheel installed.

The folder is not a virtual environment: starting one's Python would run its `.pth` files.
"""

from __future__ import annotations

import csv
import hashlib
import os
import platform
import re
import shutil
import sys
from itertools import product
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from frisk_core.lock.launch import PLATFORM_MARK
from frisk_core.model import FriskError
from frisk_core.phrases import first_few
from frisk_sandbox.fetch.cache import Manifest, Package, Tree
from frisk_sandbox.fetch.tools import Download, NeedsBuilding, read_settings
from frisk_sandbox.fetch.variables import token_variables
from frisk_system.programs import quote, search_path
from frisk_system.runners import PackageRequest, Spec

_MAX_LINE_CHARS = 10_000
# Matches a program's RECORD path, in either a --target folder or a virtual environment.
_PROGRAM = re.compile(r"(?:(?:\.\./){3})?bin/([^/]+)")


def site_of(venv: Path) -> Path:
    return next(venv.glob("lib/*/site-packages"))


def distributions(site: Path) -> dict[str, Path]:
    """Each package's `.dist-info` folder, by its normalised name."""
    folders = sorted(site.glob("*.dist-info"))
    return {canonicalize_name(info.stem.rpartition("-")[0]): info for info in folders}


def recorded(info: Path) -> list[str]:
    lines = read_settings(info / "RECORD").splitlines()
    # Parse each line alone, truncated, as a wheel can have a line that is too long for `csv`.
    return [next(csv.reader([line[:_MAX_LINE_CHARS]]))[0] for line in lines if line]


def program_owners(site: Path) -> dict[str, list[str]]:
    """The packages that installed a program of each name."""
    owners: dict[str, list[str]] = {}
    for package, info in distributions(site).items():
        for path in dict.fromkeys(recorded(info)):
            if match := _PROGRAM.fullmatch(path):
                owners.setdefault(match[1], []).append(package)
    return owners


def contested_programs(site: Path, package: str) -> list[str]:
    """A package's programs that another may have overwritten, as uv installs them all at once."""
    owners = program_owners(site)
    return [name for name in owners if package in owners[name] and len(owners[name]) > 1]


SITE = "site-packages"
_FLAGS = ("--no-python-downloads", "--no-progress", "--color=never")
_OWNERS_NAMED = 3
_WHEELS_ONLY = "--only-binary=:all:"
# These would move the install, or point uv at the working folder.
_UNWANTED = r"UV_(PROJECT|WORKING_DIR\w*|SYSTEM_PYTHON|NO_BINARY\w*)|VIRTUAL_ENV|PYTHON(PATH|HOME)"
_NETWORK_ERROR = (
    r"error sending request|Request failed after|tcp connect|dns error|timed out"
    r"|status server error|network was disabled|Network connectivity is disabled"
)


class PyPI:
    project_settings = ()  # uvx and pipx read none either

    def __init__(self, request: PackageRequest, *, may_build: bool = False) -> None:
        self._request = request
        self._sources = [] if may_build else [_WHEELS_ONLY]
        self._python = ""
        self._locked: list[dict[str, Any]] = []

    def settings(self) -> list[str]:
        """Return the user's choice of indexes and Python, since a download depends on both."""
        home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        chosen = r"UV_(\w*INDEX(_URL)?|FIND_LINKS|CONFIG_FILE|PYTHON)"
        return [
            own_python(),
            read_settings(home / "uv" / "uv.toml"),
            *sorted(f"{k}={v}" for k, v in self._env().items() if re.fullmatch(chosen, k)),
        ]

    def pinned(self, spec: Spec, version: str) -> str:
        return re.split(r"[<>=!~]", spec.text)[0] + f"=={version}"

    def resolve(self, root: Path, download: Download) -> object:
        # uv stops looking for a project's settings at the first such file.
        (root / "uv.toml").write_text("")
        (root / "wanted.in").write_text("\n".join(spec.text for spec in self._request.specs))
        (root / "locked.in").write_text(self._request.lock)
        options = [*self._sources, "--constraints=locked.in", *self._request.options]
        self._lock(options, root, download)
        files = [
            [entry["name"], entry.get("version"), [_hash(w, root) for w in entry.get("wheels", [])]]
            for entry in self._locked
        ]
        return [files, self._python, platform.machine()]

    def install(self, root: Path, download: Download) -> Manifest:
        arguments = ["pip", "install", "--requirements=pylock.toml", f"--target={root / SITE}"]
        # A copy, so that nothing done to this tree can reach uv's own cache.
        arguments += [f"--python={self._python}", _WHEELS_ONLY, "--link-mode=copy"]
        arguments += ["--compile-bytecode", *self._request.options]
        self._run("Downloading", arguments, root, download)
        for spec in reversed(self._request.specs):
            if contested_programs(root / SITE, spec.name):
                again = [*arguments, f"--reinstall-package={spec.name}"]
                self._run("Downloading", again, root, download)
        _remove_inputs(root)
        return Manifest([self._describe(s, root) for s in self._request.specs], [], self._python)

    def default_program(self, package: Package) -> str | None:
        for program in package.programs:
            if canonicalize_name(program) == package.name:
                return program
        # pipx settles for a package's only program; uvx does not.
        only = len(package.programs) == 1 and self._request.runner == "pipx run"
        return package.programs[0] if only else None

    def programs_folder(self, tree: Tree) -> Path:
        return tree.root / SITE / "bin"

    def other_program(self, tree: Tree, package: Package, name: str) -> str | None:
        """Return a warning if another package has a program of this name, or else None."""
        owners = program_owners(tree.root / SITE).get(name, [])
        others = first_few([owner for owner in owners if owner != package.name], _OWNERS_NAMED)
        if not others:
            return None
        if package.name not in owners:
            return (
                f"{name!r} is the program of {others}; "
                f"no program of {package.name} itself was started"
            )
        return (
            f"{name!r} is also a program of {others}, which was not started; "
            "uv keeps whichever it installs last, so a real run may start that one"
        )

    def locate_alone(self, root: Path, download: Download) -> dict[str, Any]:
        """Return the first package's pylock.toml entry, which may list only a source archive."""
        spec = self._request.specs[0]
        # uv builds a source archive to learn its dependencies. Here it is told not to look for
        # them, and is given the answer as well; either alone prevents the build.
        answer = f'[[dependency-metadata]]\nname = "{spec.name}"\nrequires-dist = []\n'
        (root / "uv.toml").write_text(answer)
        (root / "wanted.in").write_text(spec.text)
        self._lock(["--no-deps"], root, download)
        return self._locked[0]

    def install_environment(self, root: Path, download: Download) -> Path:
        """Install what `resolve` chose into a virtual environment that can be moved."""
        for entry in self._locked:
            is_direct = entry.keys() & {"archive", "vcs", "directory"}
            if is_direct and self._sources and entry["name"] != self._request.specs[0].name:
                raise NeedsBuilding(
                    f"{download.subject} has a dependency from outside the index: "
                    + quote(entry["name"])
                )
        venv, spec = root / "venv", self._request.specs[0]
        self._make_environment(venv, ["--requirements=pylock.toml"], download)
        if contested := contested_programs(site_of(venv), spec.name):
            # A second install into the same environment could start its Python.
            alone = root / "alone"
            self._make_environment(alone, ["--no-deps", spec.text], download)
            for name in contested:
                os.replace(alone / "bin" / name, venv / "bin" / name)
            shutil.rmtree(alone)
        _remove_inputs(root)
        return venv

    def _make_environment(self, venv: Path, wanted: list[str], download: Download) -> None:
        create = ["venv", "--relocatable", "--no-project", f"--python={self._python}", str(venv)]
        fill = ["pip", "install", *wanted, f"--python={venv}", *self._sources]
        # Compiling starts the environment's Python, which would run the packages' `.pth` files.
        fill += ["--link-mode=copy", "--no-compile-bytecode"]
        for arguments in (create, fill):
            self._run("Installing", arguments, venv.parent, download)

    def _run(self, step: str, arguments: list[str], root: Path, download: Download) -> None:
        result = download.run(step, _uv(arguments), root, self._env())
        if result.returncode != 0:
            raise _failure(result.stderr, download)

    def _lock(self, options: list[str], root: Path, download: Download) -> None:
        """Resolve wanted.in, and retry with another Python version if a package requires one."""
        import tomllib

        wanted = self._request.python or os.environ.get("UV_PYTHON")
        self._python = self._find_python(wanted, root, download) if wanted else own_python()
        error = self._compile(options, root, download)
        needs = re.search(r"(?:depends? on|requires?)\s+Python\s*([<>=][\d.,<>=!*]*\d)", error)
        if needs and not wanted:
            self._python = self._find_python(needs[1], root, download)
            error = self._compile(options, root, download)
        if error:
            raise _failure(error, download)
        self._locked = tomllib.loads((root / "pylock.toml").read_text("utf-8"))["packages"]

    def _compile(self, options: list[str], root: Path, download: Download) -> str:
        """Write pylock.toml, and return uv's complaint if it could not."""
        arguments = ["pip", "compile", "wanted.in", "--output-file=pylock.toml", "--quiet"]
        arguments += [f"--python={self._python}", "--refresh", "--no-header", *options]
        result = download.run("Resolving", _uv(arguments), root, self._env())
        return (result.stderr or "uv failed") if result.returncode else ""

    def _find_python(self, wanted: str, root: Path, download: Download) -> str:
        arguments = ["python", "find", "--system", "--no-project", wanted]
        env = self._env()
        # frisk's own Python may be the one that is wanted, and need not be on PATH.
        env["PATH"] += os.pathsep + os.path.dirname(own_python())
        result = download.run("Finding a Python for", _uv(arguments), root, env)
        if result.returncode != 0:
            raise FriskError(
                f"{download.subject} needs Python {wanted}, and none was found. "
                f"Install one, for example with `uv python install '{wanted}'`."
            )
        return os.path.realpath(result.stdout.strip())

    def _env(self) -> dict[str, str]:
        env = {k: v for k, v in os.environ.items() if not re.fullmatch(_UNWANTED, k)}
        if self._request.runner == "pipx run":
            env |= _pip_indexes()
        return env | {"PATH": search_path(), "UV_HTTP_RETRIES": env.get("UV_HTTP_RETRIES", "1")}

    def _describe(self, spec: Spec, root: Path) -> Package:
        site = root / SITE
        entry = next(entry for entry in self._locked if entry["name"] == spec.name)
        info = distributions(site)[spec.name]
        paths = [path for path in recorded(info) if not path.startswith("/") and ".." not in path]
        programs = sorted(path[4:] for path in paths if re.fullmatch("bin/[^/]+", path))
        wheel = _installed_wheel(entry.get("wheels", []), read_settings(info / "WHEEL"))
        integrity = _hash(wheel, root) if wheel else None
        if wheel and integrity and "py3-none-any" not in wheel_tags(wheel):
            integrity += PLATFORM_MARK + min(wheel_tags(wheel))
        variables = token_variables(spec.name, [site / path for path in paths])
        return Package(spec.name, entry["version"], integrity, programs, variables)


def _remove_inputs(root: Path) -> None:
    # The lock's URLs may hold a login.
    for name in ("pylock.toml", "wanted.in", "locked.in", "uv.toml"):
        (root / name).unlink()


def _uv(arguments: list[str]) -> list[str]:
    import uv

    try:
        return [uv.find_uv_bin(), *arguments, *_FLAGS]
    except FileNotFoundError:
        raise FriskError("The `uv` package has lost its program. Reinstall frisk.") from None


def own_python() -> str:
    """Return the base interpreter of frisk's venv, so that the server can't see frisk."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def _pip_indexes() -> dict[str, str]:
    """Translate pip's indexes for uv, which doesn't read them; pipx would have used them."""
    import configparser

    home = Path.home()
    config = configparser.RawConfigParser(strict=False)
    files: list[str | Path] = [
        "/etc/pip.conf",
        home / ".pip/pip.conf",
        home / "Library/Application Support/pip/pip.conf",
        Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config") / "pip/pip.conf",
        os.environ.get("PIP_CONFIG_FILE", ""),
    ]
    try:
        config.read(files, "utf-8")
    except (configparser.Error, UnicodeError):
        raise FriskError("pip's settings can't be read. Check `pip config list`.") from None
    found = {}
    for option, variable in (("index-url", "UV_DEFAULT_INDEX"), ("extra-index-url", "UV_INDEX")):
        value = (
            os.environ.get("PIP_" + option.upper().replace("-", "_"))
            or config.get("install", option, fallback="")
            or config.get("global", option, fallback="")
        )
        if value:
            found[variable] = " ".join(value.split())
    return found


def _installed_wheel(wheels: list[dict[str, Any]], metadata: str) -> dict[str, Any] | None:
    """Pick, among a version's wheels, the one whose name has the installed tags."""
    if len(wheels) == 1:
        return wheels[0]
    installed = set(re.findall(r"(?m)^Tag: *(\S+)", metadata))
    matches = [wheel for wheel in wheels if wheel_tags(wheel) & installed]
    return matches[0] if len(matches) == 1 else None


def wheel_tags(wheel: dict[str, Any]) -> set[str]:
    name = wheel.get("name") or wheel.get("url") or wheel["path"]
    parts = name.partition(".whl")[0].split("-")[-3:]
    return {"-".join(tag) for tag in product(*(part.split(".") for part in parts))}


def _hash(wheel: dict[str, Any], root: Path) -> str | None:
    if value := wheel.get("hashes", {}).get("sha256"):
        return f"sha256:{value}"
    path = wheel.get("path")
    if wheel.get("url", "").startswith("file:"):
        from urllib.parse import unquote, urlsplit

        path = unquote(urlsplit(wheel["url"]).path)
    if path is None:
        return None
    with open(root / path, "rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def _failure(log: str, download: Download) -> FriskError:
    log = " ".join(line for line in log.splitlines() if not line.startswith("warning:"))
    text = re.sub(r"[\s│]+", " ", log)
    if re.search(_NETWORK_ERROR, text):
        return download.unreachable(text)
    kind = FriskError
    if re.search(r"no usable wheels|building from source is disabled|URL dependenc", text, re.I):
        kind = NeedsBuilding
        cause = "it, or a dependency, has no wheel on the index, and building one runs its code"
        advice = "Install it in a throw-away machine and scan its command there."
    elif "not found in the" in text:
        cause, advice = "no such package", "Check the name, and your index if it is private."
    elif "there is no version of" in text or re.search(r"only \S+ (is|are) available", text):
        cause, advice = "no such version", "`pip index versions NAME` lists those that exist."
    else:
        cause, advice = "uv failed", "Check the requirement and your uv settings."
    return kind(f"Can't fetch {download.subject}: {cause}. uv said: {quote(text)} {advice}")
