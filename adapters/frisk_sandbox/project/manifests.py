"""Read what a project's manifests declare, following no link that leaves its folder."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from email.parser import HeaderParser
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from frisk_core.ingest import load_json, miscased, text_of
from frisk_core.ingest.text_decoding import marked_encoding
from frisk_core.model import Coverage, FriskError, Status
from frisk_sandbox.project import model
from frisk_system.runners import NPM, PYPI

_MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt", "setup.py", "setup.cfg")


def inside(root: Path, name: str | Path) -> Path | None:
    """The real path of a plain file, if it is in `root`."""
    try:
        real = Path(os.path.realpath(root / name))
    except ValueError:
        return None
    return real if real.is_relative_to(root) and os.path.isfile(real) else None


def table(data: object, *keys: str) -> dict[str, Any]:
    """The object at these keys, or an empty one if anything else is there."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def strings(data: object, *keys: str) -> dict[str, str]:
    return {key: value for key, value in table(data, *keys).items() if isinstance(value, str)}


def listed(data: object) -> list[Any]:
    return data if isinstance(data, list) else []


class Files:
    """Reads a project's manifests. An unreadable one reads as empty and is noted in `problems`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.problems: dict[str, str] = {}

    def has(self, name: str) -> bool:
        return inside(self.root, name) is not None

    def text(self, name: str) -> str:
        path = inside(self.root, name)
        try:
            if path and path.stat().st_size <= model.MANIFEST_BYTES:
                data = path.read_bytes()
                # pip goes by a byte-order mark, and Python runs only UTF-8.
                encoding = "utf-8" if name.endswith((".py", ".pth")) else marked_encoding(data)
                return text_of(data.decode(encoding, "replace"))
            if os.path.lexists(self.root / name):
                self.problems[name] = "it is too large, or not a plain file in the project"
        except OSError as error:
            self.problems[name] = error.strerror or "it can't be opened"
        return ""

    def json(self, name: str) -> dict[str, Any]:
        return self._parsed(name, load_json, "JSON")

    def toml(self, name: str) -> dict[str, Any]:
        from frisk_core.ingest.toml import load_toml

        return self._parsed(name, load_toml, "TOML")

    def coverage(self) -> list[Coverage]:
        absent = [name for name in _MANIFESTS if not self.has(name)]
        names = {path.name: miscased([path.name], absent) for path in sorted(self.root.glob("*"))}
        return [
            Coverage("manifest", Status.DEGRADED, f"{name} was not read: {problem}")
            for name, problem in (names | self.problems).items()
            if problem
        ]

    def _parsed(self, name: str, parse: Callable[[str], object], form: str) -> dict[str, Any]:
        text = self.text(name)
        try:
            return table(parse(text)) if text else {}
        except FriskError as error:
            self.problems[name] = str(error)
        except (ValueError, RecursionError):
            self.problems[name] = f"it is not valid {form}"
        return {}


def copy(root: Path, names: Iterable[str], destination: Path) -> None:
    """Copy plain files, and links as links."""
    destination.mkdir(parents=True)
    size = 0
    for count, name in enumerate(names):
        status = os.lstat(root / name)
        size += status.st_size
        if count >= model.ENTRIES or size > model.UNPACKED_BYTES:
            raise FriskError(
                f"The project has more than {model.ENTRIES:,} files or "
                f"{model.UNPACKED_BYTES:,} bytes. Name the folder that holds the server alone."
            )
        if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, destination / name, follow_symlinks=False)


_NPM_EVENTS = ("preinstall", "install", "postinstall")
_PYTHON_FILES = ("pyproject.toml", "requirements.txt", "setup.py", "setup.cfg", "PKG-INFO")


@dataclass(frozen=True, slots=True)
class Declared:
    ecosystem: str | None = None
    name: str | None = None
    version: str | None = None
    dependencies: dict[str, str] = field(default_factory=dict)
    install_scripts: dict[str, str] = field(default_factory=dict)
    # Each program's name, and its file or MODULE:FUNCTION.
    programs: dict[str, str] = field(default_factory=dict)
    # Python's dependencies, line by line; one name can have several, under different markers.
    requirements: tuple[str, ...] = ()
    # Why `dependencies` may be incomplete, if it may.
    gap: str = ""


def ecosystems(files: Files) -> list[str]:
    """Return the ecosystems for which the project has a manifest."""
    python = any(map(files.has, _PYTHON_FILES)) or _dist_info(files)
    return [name for name, found in ((NPM, files.has("package.json")), (PYPI, python)) if found]


def declared(files: Files, ecosystem: str | None) -> Declared:
    if ecosystem is None:
        return Declared()
    return _npm(files) if ecosystem == NPM else _python(files)


def requirement(line: str) -> Requirement | None:
    try:
        return Requirement(line)
    except (InvalidRequirement, RecursionError):
        return None


def _npm(files: Files) -> Declared:
    manifest = files.json("package.json")
    about, scripts = strings(manifest), strings(manifest, "scripts")
    name = about.get("name")
    install = {event: scripts[event] for event in _NPM_EVENTS if scripts.get(event)}
    builds = files.has("binding.gyp") and manifest.get("gypfile") is not False
    if builds and install.keys() <= {"postinstall"}:
        install["install"] = "node-gyp rebuild"
    programs = strings(manifest, "bin")
    if "bin" in about:
        programs = {(name or "").rpartition("/")[2]: about["bin"]}
    optional = table(manifest, "peerDependenciesMeta")
    peers = strings(manifest, "peerDependencies")
    dependencies = {
        **{n: wanted for n, wanted in peers.items() if not table(optional, n).get("optional")},
        **strings(manifest, "dependencies"),
        **strings(manifest, "optionalDependencies"),
    }
    gap = "package.json could not be read" if "package.json" in files.problems else ""
    return Declared(NPM, name, about.get("version"), dependencies, install, programs, gap=gap)


def _python(files: Files) -> Declared:
    pyproject, info = files.toml("pyproject.toml"), _dist_info(files)
    project, poetry = table(pyproject, "project"), table(pyproject, "tool", "poetry")
    metadata = HeaderParser().parsestr(files.text(f"{info}/METADATA" if info else "PKG-INFO"))
    about = {key.lower(): str(value) for key, value in metadata.items()}
    about |= strings(poetry) | strings(project)
    lines = [line for line in listed(project.get("dependencies")) if isinstance(line, str)]
    lines = lines or [
        str(line)
        for line in metadata.get_all("Requires-Dist", [])
        if not re.search(r";.*\bextra\s*==", str(line))
    ]
    if not lines and not info and "dependencies" not in project:
        lines = requirement_lines(files, "requirements.txt", set())
    gap = ""
    if unread := [line for line in lines if requirement(line) is None]:
        gap = f"{len(unread)} of its requirements are not plain names and versions"
    elif files.problems:
        gap = f"{min(files.problems)} could not be read"
    elif not (lines or info or "dependencies" in project) and (
        files.has("setup.py")
        or files.has("setup.cfg")
        or table(poetry, "dependencies").keys() - {"python"}
        or "dependencies" in listed(project.get("dynamic"))
    ):
        gap = "its dependencies are in neither pyproject.toml's [project] nor requirements.txt"
    programs = strings(poetry, "scripts") | strings(project, "scripts")
    if info:
        entries = files.text(f"{info}/entry_points.txt").partition("[console_scripts]")[2]
        programs = dict(re.findall(r"(?m)^([\w.-]+) *= *([\w.:]+)", entries.partition("\n[")[0]))
    wanted = [found for line in lines if (found := requirement(line))]
    return Declared(
        PYPI,
        about.get("name"),
        about.get("version"),
        {canonicalize_name(r.name): str(r)[len(r.name) :].strip() for r in wanted},
        _python_install_scripts(files, wheel=bool(info)),
        programs,
        tuple(map(str, wanted)),
        gap,
    )


def _dist_info(files: Files) -> str | None:
    """The metadata folder, if this is an unpacked wheel."""
    if files.has("pyproject.toml") or files.has("setup.py"):
        return None
    return min((path.parent.name for path in files.root.glob("*.dist-info/WHEEL")), default=None)


def requirement_lines(files: Files, name: str, seen: set[str]) -> list[str]:
    """Return the requirement lines, without pip options. `-e PATH` stays, to be noted as a gap."""
    seen.add(name)
    lines = []
    for raw in files.text(name).replace("\\\n", " ").splitlines():
        line = re.split(r"(?:^|\s)#|\s--hash", raw)[0].strip()
        include = re.fullmatch(r"(?:-r|--requirement)[ =]*(\w[\w./-]*)", line)
        if include and name == "requirements.txt" and files.has(include[1]):
            lines += [] if include[1] in seen else requirement_lines(files, include[1], seen)
        elif line in (".", "-e ."):
            continue
        elif line and (not line.startswith("-") or re.match(r"--?[er]", line.replace("--ex", ""))):
            lines.append(line)
    return lines


def _python_install_scripts(files: Files, *, wheel: bool) -> dict[str, str]:
    paths = (*files.root.glob("*.pth"), *files.root.glob("*.data/*lib/*.pth"))
    hooks = sorted(str(path.relative_to(files.root)) for path in paths)
    # Only a line that starts with `import` is run; the others name folders.
    names = [name for name in hooks if re.search(r"(?m)^import[ \t]", files.text(name))]
    names += ["setup.py"] if files.has("setup.py") and not wheel else []
    return {n: "sha256:" + hashlib.sha256(files.text(n).encode()).hexdigest() for n in names}
