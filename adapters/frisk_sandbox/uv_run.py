"""Do what `uv run` would, but fetch the dependencies first and run none of their code to do so."""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from frisk_core.ingest.toml import load_toml
from frisk_core.model import Coverage, FriskError, Status
from frisk_sandbox.fetch import Fetched, fetch_tree, launch
from frisk_sandbox.fetch.cache import Tree
from frisk_sandbox.fetch.pypi import SITE, own_python
from frisk_sandbox.project.dependencies import CHECK, pypi_request
from frisk_sandbox.project.manifests import (
    Declared,
    Files,
    declared,
    listed,
    requirement_lines,
    strings,
    table,
)
from frisk_sandbox.start import Start
from frisk_system import runners
from frisk_system.programs import quote

_Options = Mapping[str, list[str]]
# A script's inline metadata, as PEP 723 defines it.
_METADATA = r"(?m)^# /// script$\n((?:^#(?: .*)?$\n)+)^# ///$"
# With one of these options, the project's own environment is not enough.
_ADDS_PACKAGES = {"extra", "editable", "requirements"}
_SET_UP = (
    "import sys; sys.path[:] = filter(None, sys.path); import os, runpy, site; del sys.argv[0]; "
    "site.setquit(); "
)
_ADD_PACKAGES = (
    "site.addsitedir({0!r}); "
    "os.environ['PYTHONPATH'] = ':'.join(filter(None, (os.environ.get('PYTHONPATH'), {0!r}))); "
)
_RUN_SCRIPT = (
    "sys.path.insert(0, os.path.dirname(os.path.realpath(sys.argv[0]))); "
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)
_RUN_MODULE = (
    "sys.path.insert(0, os.getcwd()); "
    "runpy.run_module(sys.argv[0], run_name='__main__', alter_sys=True)"
)
_RUN_CODE = "sys.path.insert(0, ''); exec(sys.argv[0], {'__name__': '__main__'})"


def prepare(start: Start, timeout: float, progress: Callable[[str], None]) -> Start:
    """Return what to run in place of a uv command. Any but `uv run` is left as it is."""
    try:
        parsed = runners.read_uv_run(start.argv)
    except FriskError:
        # In a project that is already installed, uv itself can run offline with any option.
        if any(_has_venv(start.cwd / word) for word in (".", *start.argv)):
            return start
        raise
    if parsed is None:
        return start
    given, words = parsed
    cwd = _folder(start.cwd, given, "directory")
    is_script = "script" in given or (words[0].endswith(".py") and "module" not in given)
    metadata = _inline_metadata(cwd / words[0]) if is_script else None
    root = None
    if metadata is None and "no_project" not in given:
        root = _project_root(_folder(cwd, given, "project"))
    if metadata is None and _has_venv(root or cwd) and not given.keys() & _ADDS_PACKAGES:
        return start

    project = Files(root or cwd)
    about = declared(project, runners.PYPI) if root else Declared()
    document = project.toml("pyproject.toml") if root else metadata or {}
    fetch = partial(_fetch_tree, timeout=timeout, progress=progress, cached=bool(start.approved))
    fetched, notes = _fetch(given, document, about, project if root else None, cwd, fetch)
    importable = [cwd / path for path in given.get("editable", [])]
    if root and (about.programs or "build-system" in document):
        importable.append(root)
    paths = [str(folder) for top in importable for folder in (top / "src", top) if folder.is_dir()]
    paths += filter(None, [start.env.get("PYTHONPATH")])
    if "module" in given or is_script:
        words = ["python", *["-m"] * ("module" in given), *words]
    return replace(
        start,
        argv=_command(words, about, fetched),
        env={**start.env, "PYTHONPATH": os.pathsep.join(paths)} if paths else start.env,
        cwd=cwd,
        fetched=fetched,
        coverage=notes,
    )


def _has_venv(folder: Path) -> bool:
    return os.path.isfile(folder / ".venv/bin/python")


def _folder(base: Path, given: _Options, role: str) -> Path:
    folder = Path(os.path.realpath(base / given.get(role, ["."])[-1]))
    if not folder.is_dir():
        raise FriskError(f"uv's --{role} is not a folder: {quote(str(folder))} Check the path.")
    return folder


def _project_root(folder: Path) -> Path | None:
    holders = (one for one in (folder, *folder.parents) if os.path.isfile(one / "pyproject.toml"))
    return next(holders, None)


def _inline_metadata(script: Path) -> dict[str, Any] | None:
    if not os.path.isfile(script):
        raise FriskError(f"there is no script {quote(str(script))} Check the path.")
    real = script.resolve()
    if not (block := re.search(_METADATA, Files(real.parent).text(real.name))):
        return None
    try:
        return table(load_toml(re.sub(r"(?m)^# ?", "", block[1])))
    except (FriskError, ValueError, RecursionError):
        raise FriskError(
            f"the `# /// script` block in {script.name} is not valid TOML. Correct it."
        ) from None


def _fetch(
    given: _Options,
    document: dict[str, Any],
    about: Declared,
    project: Files | None,
    cwd: Path,
    fetch: Callable[[runners.PackageRequest], tuple[Tree, Status, str]],
) -> tuple[Fetched | None, tuple[Coverage, ...]]:
    """Fetch what a project or a script declares in `document`, and what the options add."""
    lines = [*about.requirements, *map(str, listed(document.get("dependencies")))]
    for name, extra in table(document, "project", "optional-dependencies").items():
        if name in given.get("optional", []) or "all_optional" in given:
            lines += map(str, listed(extra))
    for path in (cwd / path for path in given.get("editable", [])):
        lines += declared(Files(path.resolve()), runners.PYPI).requirements
    for path in (cwd / path for path in given.get("requirements", [])):
        lines += requirement_lines(Files(path.resolve().parent), path.name, set())
    # A package of the same name on the index would be someone else's.
    elsewhere = set(map(canonicalize_name, table(document, "tool", "uv", "sources")))
    request, _, foreign = pypi_request(project, replace(about, requirements=tuple(lines)))
    foreign += (spec.name for spec in request.specs if spec.name in elsewhere)
    added = runners.pypi_request("uv run", given)
    request = replace(
        added,
        specs=(*added.specs, *(spec for spec in request.specs if spec.name not in elsewhere)),
        python=added.python or _other_python(table(document, "project") or document),
        lock="" if added.specs else request.lock,
    )
    notes = []
    if gap := (foreign and f"these are not on the index: {', '.join(foreign)}") or about.gap:
        notes.append(Coverage(CHECK, Status.DEGRADED, f"not all were fetched: {gap}"))
    if not request.specs:
        return None, tuple(notes)
    tree, status, how = fetch(request)
    notes.append(Coverage(CHECK, status, f"those that `uv run` would install were {how}"))
    programs = tree.root / SITE / "bin"
    return Fetched(tree, tree.manifest.packages[0], programs, programs, ()), tuple(notes)


def _fetch_tree(
    request: runners.PackageRequest, timeout: float, progress: Callable[[str], None], cached: bool
) -> tuple[Tree, Status, str]:
    request = replace(request, prefers_cache=cached)
    return fetch_tree(request, timeout=timeout, progress=progress, subject="its dependencies")


def _other_python(project: dict[str, Any]) -> str | None:
    """Return the versions that are required, unless frisk's own Python is one of them."""
    try:
        wanted = SpecifierSet(strings(project).get("requires-python", ""))
    except InvalidSpecifier:
        return None
    return None if platform.python_version() in wanted else str(wanted)


def _command(words: Sequence[str], about: Declared, fetched: Fetched | None) -> tuple[str, ...]:
    name, *args = words
    call = re.fullmatch(r"([\w.]+) *: *([\w.]+)", about.programs.get(name, ""), re.ASCII)
    if re.fullmatch(r"python[\d.]*", name):
        while args and re.fullmatch(r"-[BOsu]+", args[0]):
            del args[0]
        run = {"-m": _RUN_MODULE, "-c": _RUN_CODE}.get(args[0] if args else "", _RUN_SCRIPT)
        args = args[run != _RUN_SCRIPT :]
        if not args or args[0].startswith("-"):
            raise FriskError(
                "frisk can't tell what this `uv run python` starts. Give it a script, -m or -c."
            )
    elif call:
        run, args = f"import {call[1]}; sys.exit(sys.modules[{call[1]!r}].{call[2]}())", [*words]
    elif fetched and "/" not in name and (program := fetched.programs_folder / name).is_file():
        return (*launch.command(replace(fetched, program=program)), *args)
    else:
        return tuple(words)
    python = (fetched and fetched.tree.manifest.python) or own_python()
    packages = _ADD_PACKAGES.format(str(fetched.tree.root / SITE)) if fetched else ""
    return (python, "-u", "-S", "-c", f"{_SET_UP}{packages}site.execsitecustomize(); {run}", *args)
