"""Show a server its interpreter, its code and the paths that its command line names."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from urllib.parse import unquote, urlsplit

from frisk_core.model import FriskError
from frisk_sandbox.mounts import View, in_kernel_tree
from frisk_sandbox.mounts.lookup import find_program, is_program
from frisk_sandbox.mounts.private import is_secret

SHELLS = frozenset({"sh", "bash", "dash", "zsh"})
CODE_SUFFIXES = frozenset({".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".php", ".sh"})
_PROJECT_FILES = ("package.json", "pyproject.toml", "setup.py", "deno.json", "Gemfile")
# Never `etc`, `var` or the top of a prefix, where its tools keep their tokens.
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "share", "ssl/cacert.pem")
_BREW_PARTS = ("Cellar", "opt", "bin", "lib", "etc/ca-certificates", "etc/openssl@3/openssl.cnf")
_MAX_SIBLINGS = 200
# Under the home. Only the user's own installers make venvs in these.
_VENV_STORES = (
    ".local/pipx/venvs",
    ".local/share/pipx/venvs",
    ".local/share/uv/tools",
    ".cache/pypoetry/virtualenvs",
    ".virtualenvs",
)


def is_project(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in _PROJECT_FILES)


class Programs:
    """Adds programs to a view, and notes the environment that they need to find each other."""

    def __init__(self, view: View, cwd: Path, search_path: str | None, package: Path | None):
        self.path: list[str] = []
        self.env: dict[str, str] = {}
        # Editable installs that are not shown, because only an untrusted venv names them.
        self.withheld: list[Path] = []
        self._view = view
        self._cwd = cwd
        self._search_path = search_path
        self._package = package
        self._seen: set[Path] = set()

    def add_named(self, name: str, script: Path | None = None) -> Path | None:
        program = find_program(name, self._cwd, self._search_path)
        if program:
            self.add(program, script)
        return program

    def add(self, program: Path, script: Path | None = None) -> None:
        """Add a program that the user named, or that the shebang of `script` names."""
        if program in self._seen or not is_program(program):
            return
        self._seen.add(program)
        self.path.append(str(program.parent))
        real = self._view.follow(program)
        self._view.show_system(real)
        for folder in (self._view.follow(program.parent), real.parent):
            if os.path.isfile(folder.parent / "pyvenv.cfg"):
                self._add_venv(folder.parent, Path(os.path.normpath(script or program)))
        if shebang := shebang_of(real):
            self.add_script(real)
            self._add_interpreter(program, shebang)
        else:
            self._add_prefix(real)
        if program.name in SHELLS:
            # What a shell will run can't be known, but it is nearly always one of these.
            self.add_named("node")
            self.add_named("python3")

    def add_script(self, real: Path) -> None:
        """Show the code that a script can import."""
        if self._package and real.is_relative_to(self._package):
            return
        for folder in real.parents:
            if folder.name == "node_modules":
                self._view.show(folder)
            elif folder not in self._view.private:
                self._show_parts(folder, ("node_modules",))
        if "node_modules" in real.parts or (real.parent.name == "bin" and not _in_project(real)):
            return
        for folder in real.parents:
            if folder in self._view.private:
                break
            if is_project(folder):
                if self._view.show_folder(folder) is None:
                    return
                break
        # A script outside a project may be next to private files, so show only the code there.
        if real.parent not in self._view.private:
            with suppress(OSError):
                code = filter(_is_code, sorted(real.parent.iterdir()))
                for sibling in islice(code, _MAX_SIBLINGS):
                    (self._view.show_folder if sibling.is_dir() else self._view.show)(sibling)

    def _add_interpreter(self, script: Path, shebang: list[str]) -> None:
        name = shebang[0]
        if Path(name).name == "env":
            self.add_named(name)
            name = first_command(shebang[1:]) or name
        if self.add_named(name, script) is None:
            raise FriskError(
                f"{script} needs the interpreter {name!r}, which was not found. "
                "Install it, or put the interpreter first on the command line."
            )

    def _add_prefix(self, real: Path) -> None:
        prefix = real.parent.parent
        if "Cellar" in real.parts:  # Homebrew links libraries across its packages
            self._show_parts(Path(*real.parts[: real.parts.index("Cellar")]), _BREW_PARTS)
        elif real.parent.name == "bin" and os.path.isdir(prefix / "lib"):
            if prefix.name == ".local":
                self._view.show_system(prefix / "lib")
            elif prefix not in self._view.private or self._view.private.is_settings(prefix):
                self._show_parts(prefix, _PREFIX_PARTS)
                if real.name == "java":
                    self._show_parts(prefix, ("conf",))
        if version := re.fullmatch(r"python3\.\d+", real.name):
            user_base = Path(os.path.expanduser("~/.local"))
            packages = user_base / "lib" / version[0] / "site-packages"
            if os.path.isdir(packages):  # pip install --user
                self._view.show(packages)
                self.env["PYTHONUSERBASE"] = str(user_base)

    def _add_venv(self, venv: Path, started: Path) -> None:
        """Show a venv. It may come from an untrusted project, so each path it names is checked."""
        if venv in self._seen:
            return
        self._seen.add(venv)
        self._show_parts(venv, ("pyvenv.cfg", *_PREFIX_PARTS))
        self.path.append(str(venv / "bin"))
        self._add_python(venv / "bin" / "python")
        # A venv made with --copies has no link to the Python whose library it uses.
        if base := re.search(r"^home *= *(/.*?)\s*$", _text(venv / "pyvenv.cfg"), re.MULTILINE):
            self._add_python(Path(base[1]) / "python3")
        for record in venv.glob("lib/python*/site-packages/*.dist-info/direct_url.json"):
            if (source := _editable_source(record)) and is_project(source):
                real = Path(os.path.realpath(source))
                if _may_show(real, venv, started):
                    self._view.show_folder(source)
                else:
                    self.withheld.append(real)

    def _add_python(self, program: Path) -> None:
        real = Path(os.path.realpath(program))
        has_library = any(real.parent.parent.glob("lib*/py*3*/os.py*"))
        if has_library and is_program(real) and not shebang_of(real):
            self._view.show_system(program)
            self._add_prefix(real)

    def _show_parts(self, prefix: Path, parts: Iterable[str]) -> None:
        for part in parts:
            # A stranger's project could ship a venv whose `share` is a link to anywhere.
            real = Path(os.path.realpath(prefix / part))
            if real.is_relative_to(os.path.realpath(prefix)):
                self._view.show(prefix / part)


def first_command(words: Iterable[str]) -> str | None:
    """The program in the arguments of `env`."""
    return next((word for word in words if not word.startswith("-") and "=" not in word), None)


def _may_show(source: Path, venv: Path, started: Path) -> bool:
    """Whether an editable install belongs with the program that was started."""
    if (
        source.is_relative_to(venv.parent)
        and started.is_relative_to(venv.parent)
        and is_project(venv.parent)
    ):
        return True
    home = Path(os.path.expanduser("~"))
    is_users_own = venv == Path(sys.prefix).resolve() or any(
        venv.parent == (home / store).resolve() for store in _VENV_STORES
    )
    return is_users_own and (started.is_relative_to(venv) or started.parent == home / ".local/bin")


def _in_project(script: Path) -> bool:
    return is_project(script.parent.parent)


def _is_code(path: Path) -> bool:
    if os.path.islink(path):
        return False
    return path.suffix in CODE_SUFFIXES or os.path.isfile(path / "__init__.py")


def shebang_of(program: Path) -> list[str]:
    try:
        with program.open("rb") as file:
            line = file.readline(512)
    except OSError:
        return []
    return os.fsdecode(line[2:]).split() if line.startswith(b"#!") and b"\0" not in line else []


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace") if path.is_file() else ""
    except OSError:
        return ""


def _editable_source(record: Path) -> Path | None:
    try:
        origin = json.loads(_text(record))
        if origin["dir_info"]["editable"]:
            return Path("/", unquote(urlsplit(origin["url"]).path))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    return None


def words_of(argv: Sequence[str]) -> Iterator[str]:
    """Every part of the arguments that could be a path."""
    arguments = list(argv[1:])
    if Path(argv[0]).name in SHELLS:
        for argument in argv[1:]:
            with suppress(ValueError):
                arguments += shlex.split(argument)
    for argument in arguments:
        value = argument.partition("=")[2]
        for word in (argument, value, *(value or argument).split(",")):
            if word := word.removeprefix("file://"):
                yield word


def show_named(view: View, programs: Programs, path: Path) -> None:
    if not os.path.exists(path):
        return
    real = view.follow(path)
    if in_kernel_tree(real):
        return
    if real.is_dir():
        if view.private.is_settings(real) and not is_project(real):
            view.blank(real)
            reason: str | None = "it is among the home's settings"
        else:
            reason = view.show_folder(real)
        if reason:
            view.notes.append(f"{real} is shown empty: {reason}")
    elif not real.is_file() or _is_withheld(view, path, real):
        view.mask(real)
        view.notes.append(f"{real} is shown empty: it may hold secrets (--mount shows a file)")
    else:
        view.show(real)
        if real.suffix in CODE_SUFFIXES or "node_modules" in real.parts:
            programs.add_script(real)


def _is_withheld(view: View, path: Path, real: Path) -> bool:
    if is_secret(path) or is_secret(real):
        return True
    if real.suffix in CODE_SUFFIXES or os.access(real, os.X_OK):
        return False
    if view.private.is_settings(real):
        return not any(is_project(f) and f not in view.private for f in real.parents)
    # Withhold system files that aren't world-readable, which frisk could read if run as root.
    return real.parts[1] in ("etc", "run", "var", "boot") and not _world_readable(real)


def _world_readable(real: Path) -> bool:
    if real.is_relative_to("/var/tmp"):
        return True
    return bool(real.stat().st_mode & 0o004) and all(f.stat().st_mode & 0o001 for f in real.parents)
