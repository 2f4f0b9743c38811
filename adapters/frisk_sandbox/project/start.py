"""Work out the command that starts a project's server.

The sandbox mounts the paths on a server's command line. So a manifest may choose only a file
inside the project and simple arguments, never a whole command.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from frisk_core.model import FriskError
from frisk_sandbox.project.manifests import Declared, Files, inside, listed, strings, table
from frisk_system.programs import quote
from frisk_system.runners import NPM, PYPI

_NODE = (".js", ".mjs", ".cjs")
_TYPESCRIPT = (".ts", ".mts", ".cts", ".tsx")
_PYTHON_FILES = ("server.py", "mcp_server.py", "main.py", "app.py", "__main__.py")
_NOT_THE_SERVER = ("test", "tests", "docs", "examples", "scripts", "benchmarks")
_WORD = r"[\w-]{1,80}(?:=[\w-]{1,80})?"


class NoStart(FriskError):
    """The project has nothing that can be started as it stands."""


class EntryPoint(NamedTuple):
    ecosystem: str
    # A file's path in the project; for Python also MODULE or MODULE:FUNCTION.
    what: str
    is_file: bool = True
    args: tuple[str, ...] = ()


def find_entry(files: Files, about: Declared) -> EntryPoint:
    found = [*_bundled(files)]
    if about.ecosystem != PYPI:
        found += _node_entries(files, about)
    if about.ecosystem != NPM:
        found += _python_entries(files, about)
    for entry in found:
        if about.ecosystem in (None, entry.ecosystem):
            return entry._replace(args=entry.args or published_arguments(files))
    if about.ecosystem == NPM and _has_typescript(files):
        raise _unbuilt("it has no built JavaScript")
    raise NoStart(
        "No way to start the server was found. Name its program under `bin` in package.json or "
        "[project.scripts] in pyproject.toml, or audit the folder that holds the server."
    )


def choose_program(programs: Iterable[str], package: str | None) -> str | None:
    """Return the program named after the package, or else prefer "mcp", then "serve", in a name."""
    own = canonicalize_name((package or "").rpartition("/")[2])

    def rank(name: str) -> tuple[bool, bool, bool, int, str]:
        plain = canonicalize_name(name)
        return plain != own, "mcp" not in plain, "serve" not in plain, len(name), name

    return min(programs, key=rank, default=None)


def published_arguments(files: Files) -> tuple[str, ...]:
    """The fixed arguments that server.json gives a stdio package."""
    for package in map(table, listed(files.json("server.json").get("packages"))):
        if table(package, "transport").get("type", "stdio") != "stdio":
            continue
        words: list[object] = []
        for argument in map(table, listed(package.get("packageArguments"))):
            value = argument.get("value", argument.get("default"))
            pair = [argument.get("name"), value] if argument.get("type") == "named" else [value]
            words += _plain(files, pair)
        return _plain(files, words)
    return ()


def python_command(python: str, entry: EntryPoint, folders: Sequence[Path]) -> tuple[str, ...]:
    """Start `entry` as if `folders` were installed, their `.pth` files included."""
    module, _, function = entry.what.partition(":")
    if entry.is_file:
        run = f"sys.path.insert(0, {os.path.dirname(entry.what) or '.'!r}); "
        run += f"runpy.run_path({entry.what!r}, run_name='__main__')"
    elif function:
        run = f"import {module} as _; sys.exit(sys.modules[{module!r}].{function}())"
    else:
        run = f"runpy.run_module({module!r}, run_name='__main__', alter_sys=True)"
    paths = [str(folder) for folder in folders]
    setup = f"import runpy, site, sys; sys.path[:1] = {paths!r}; "
    setup += "".join(f"site.addsitedir({path!r}); " for path in paths)
    return (python, "-c", setup + run, *entry.args)


def _bundled(files: Files) -> Iterator[EntryPoint]:
    """The entry point of an MCPB bundle."""
    server = table(files.json("manifest.json"), "server")
    name = strings(server).get("entry_point", "")
    words = listed(table(server, "mcp_config").get("args"))
    after = next((i + 1 for i, word in enumerate(words) if str(word).endswith(name)), len(words))
    if path := _relative(files, name):
        if path.endswith(_NODE):
            yield EntryPoint(NPM, path, args=_plain(files, words[after:]))
        elif path.endswith(".py"):
            yield _python_file(files, path)._replace(args=_plain(files, words[after:]))


def _node_entries(files: Files, about: Declared) -> Iterator[EntryPoint]:
    manifest = files.json("package.json")
    named: list[tuple[str, tuple[str, ...]]] = []
    if (program := choose_program(about.programs, about.name)) is not None:
        named.append((about.programs[program], ()))
    with suppress(ValueError):
        words = shlex.split(strings(manifest, "scripts").get("start", "")[:2000])
        scripts = [i for i, word in enumerate(words) if word.endswith(_NODE + _TYPESCRIPT)]
        named += [(words[i], _plain(files, words[i + 1 :])) for i in scripts[-1:]]
    if main := strings(manifest).get("main"):
        named.append((main, ()))
    if not named:
        usual = ("server", "index", "dist/index", "build/index", "src/index", "server/index")
        named = [(stem + suffix, ()) for stem in usual for suffix in _NODE]
    for name, args in named:
        path = next(
            filter(None, (_relative(files, name + s) for s in ("", ".js", "/index.js"))), ""
        )
        if path and not path.endswith(_TYPESCRIPT):
            yield EntryPoint(NPM, path, args=args)
            return
        # The `bin` program isn't built. Don't fall back to `main`, which would be the library.
        if about.programs and not path and _has_typescript(files):
            raise _unbuilt(f"this is not there: {quote(name).rstrip('.')}")


def _python_entries(files: Files, about: Declared) -> Iterator[EntryPoint]:
    if program := choose_program(about.programs, about.name):
        call = about.programs[program].partition("[")[0].replace(" ", "")
        if all(part.isidentifier() for part in re.split(r"[.:]", call)) and call.count(":") < 2:
            yield EntryPoint(PYPI, call, is_file=False)
    for pattern in ("src/*/__main__.py", "*/__main__.py", *_PYTHON_FILES, "src/*/server.py",
                    "*/server.py", "src/main.py"):  # fmt: skip
        for path in sorted(files.root.glob(pattern)):
            name = _relative(files, path)
            if name and not name.startswith((".", *(f"{n}/" for n in _NOT_THE_SERVER))):
                yield _python_file(files, name)


def _python_file(files: Files, name: str) -> EntryPoint:
    """A file in a package is run as a module, so that its relative imports work."""
    parts = name.removeprefix("src/").removesuffix(".py").split("/")
    in_package = files.has(os.path.join(os.path.dirname(name), "__init__.py"))
    if len(parts) > 1 and in_package and all(map(str.isidentifier, parts)):
        return EntryPoint(PYPI, ".".join(parts), is_file=False)
    return EntryPoint(PYPI, name)


def _relative(files: Files, name: str | Path) -> str | None:
    path = inside(files.root, name)
    # The sandbox would read whatever follows a "," or "=" as another path to mount.
    if path is None or re.search("[,=]", relative := str(path.relative_to(files.root))):
        return None
    return relative


def _plain(files: Files, words: Sequence[object]) -> tuple[str, ...]:
    """Return all of the words, or () if any could name a path or is a placeholder."""
    texts = tuple(word for word in words if isinstance(word, str) and re.fullmatch(_WORD, word))
    paths = (files.root / part for text in texts for part in (text, text.rpartition("=")[2]))
    return texts if len(texts) == len(words) and not any(map(os.path.islink, paths)) else ()


def _has_typescript(files: Files) -> bool:
    patterns = ("tsconfig.json", "*.ts", "src/*.ts")
    return any(any(files.root.glob(pattern)) for pattern in patterns)


def _unbuilt(detail: str) -> NoStart:
    return NoStart(
        f"The project is TypeScript and has not been built ({detail}), and building runs its "
        "code. If it is yours, run `npm install && npm run build` and audit the folder again; "
        "if not, audit its published package, as npm:NAME."
    )
