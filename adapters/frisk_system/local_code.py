"""Find and hash the files that make up a local server's own code. Nothing is run.

The search starts at the files that the command names, and follows their imports. Where it can't
tell what a file loads, it takes all the code in that file's folder. Installed dependencies are
left out, and the files that choose them are taken instead.
"""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from frisk_core.model import FriskError
from frisk_system.programs import is_launcher, own_program
from frisk_system.wrappers import unwrap

MAX_ENTRIES = 100_000
MAX_TEXT_BYTES = 64 * 1024 * 1024
# With more files than this, each folder gets one digest, so that the lock stays readable.
_MOST_LISTED = 200

_JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_SCRIPTS = (".py", ".sh", ".bash", ".zsh", ".ps1", ".bat", ".cmd", *_JAVASCRIPT)
# frisk doesn't follow these languages' imports.
_OTHER_SOURCE = (".rb", ".php", ".pl", ".lua", ".go", ".rs", ".cs", ".java", ".kt", ".ex", ".exs")
_COMPILED = (".pyc", ".pyz", ".so", ".dylib", ".dll", ".node", ".wasm", ".jar", ".exe")
_CODE = (*_SCRIPTS, *_OTHER_SOURCE, *_COMPILED)
_NODE_MANIFESTS = ("package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock")
_PYTHON_MANIFESTS = ("pyproject.toml", "requirements.txt", "uv.lock", "poetry.lock", "uv.toml")
_MANIFESTS = (
    *(*_NODE_MANIFESTS, *_PYTHON_MANIFESTS, "deno.json", "tsconfig.json", "Makefile", "Gemfile"),
    *("Cargo.toml", "Cargo.lock", "go.mod", "go.sum", "pom.xml", "build.gradle", "composer.json"),
)
_NOT_OWN_CODE = ("node_modules", "site-packages", "__pycache__", "target", "obj")

# Commands that run whatever the project's manifest specifies.
_PROJECT_RUNNER = (
    r"(?:uv|poetry|pdm|pipenv|hatch|cargo|go|dotnet|mix) (?:.* )?run\b|deno task\b|bundle exec\b"
    r"|(?:npm|pnpm|yarn|bun) (?!(?:exec|x|dlx) )|make\b|mvn\b|gradle\b"
)
_FOLDER_OPTIONS = ("--directory", "--project", "--prefix", "--cwd", "--dir", "-C", "cd")
_PACKAGE_OPTIONS = ("--from", "--with", "--with-editable", "--package", "--spec")
_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH")
# The MCP SDKs import these, so a file of such a name beside a script is run in their place.
_USUAL_MODULES = frozenset(
    {"mcp", "fastmcp", "anyio", "pydantic", "pydantic_core", "httpx", "starlette", "uvicorn"}
    | {"click", "dotenv", "jsonschema", "typing_extensions", "sitecustomize", "usercustomize"}
)
_NODE_MODULES = (
    *("fs", "fs/promises", "path", "os", "url", "util", "readline", "crypto", "events", "stream"),
    *("http", "https", "net", "child_process", "process", "assert", "zlib"),
)

_WORD = r"[^\s\"'`;|&<>()=,]++"
_FOLDER_VARIABLE = r"^(?:\$\{?\w+\}?)?/"
_QUOTED_PATH = r"""["'`]([\w./-]{1,100}+)["'`$]"""
_RUNS_MODULE = r"""-m["', ]++(\w++)"""
_SOURCED = r"""(?m)(?:^|[;&]|then|do)[ \t]*+(?:\.|source) ++["']?(?:\$\([^)\n]*+\))?([^\s"';]++)"""
_REQUIREMENTS_INCLUDE = r"(?m)^(?:-[rc]|--requirement|--constraint)[ =]*+(\S++)"
_PYTHON_IMPORT = r"(?m)(?:^|[;:])[ \t]*+(?:from[ \t]++(\.|\w++)|import[ \t]++([\w., \t]++))"
_JS_IMPORT = r"""(?:require\s*+\(|import\s*+\(?|from)\s*+["']([^"'\n]{1,300}+)["']"""
# Code with one of these works out at run time what to load.
_PYTHON_LOADERS = (
    *("import_module(", "__import__(", "spec_from_file_location(", "run_path(", "run_module("),
    *("iter_modules(", "sys.path"),
)
_JS_LOADER = r"""(?:require|import)\((?!\s*+["'][^"'\n]*+["']\s*+[,)])"""


def digests(argv: Sequence[str], env: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Return the SHA-256 of each file, by its path from the folder of the first."""
    found = loaded_by(argv, folder, env)
    base = next(iter(found), folder).parent
    named = {Path(os.path.relpath(path, base)).as_posix(): one for path, one in found.items()}
    return dict(sorted(named.items())) if len(named) <= _MOST_LISTED else _by_folder(named)


def loaded_by(argv: Sequence[str], folder: Path, env: Mapping[str, str] = {}) -> dict[Path, str]:
    """Return each of its own files that a command may load, with the file's SHA-256."""
    inner = unwrap(argv, env, folder)
    search = _Search(folder)
    try:
        search.add_command(argv, env)
        if inner.argv != tuple(argv):
            search.add_command(inner.argv, {**env, **inner.env})
        return search.run()
    except OSError as error:
        raise FriskError(
            f"can't read the server's code at {error.filename}: {error.strerror}. "
            "Check its permissions."
        ) from error


def _by_folder(named: Mapping[str, str]) -> dict[str, str]:
    groups = defaultdict(list)
    for name, digest in sorted(named.items()):
        top = re.match(r"(?>\.\./)*+[^/]*+/", name)
        groups[top[0] if top else name].append((name, digest))
    return {
        top: hashlib.sha256(ascii(files).encode()).hexdigest() if top[-1] == "/" else files[0][1]
        for top, files in groups.items()
    }


class _Search:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Where a name or a relative path is looked for, besides the folder of the file that has it.
        self._roots = [folder, folder / "src"]
        self._waiting: list[Path] = []
        self._seen: set[Path] = set()
        self._entries = 0

    def add_command(self, argv: Sequence[str], env: Mapping[str, str]) -> None:
        if program := own_program(argv[0], self._folder, env.get("PATH")):
            self._add(program)
        words = [*argv, *(word for text in argv[1:] for word in re.findall(_WORD, text))]
        pairs = list(pairwise(words))
        folders = [self._folder / word for option, word in pairs if option in _FOLDER_OPTIONS]
        self._roots += folders
        for name in _SEARCH_PATHS:
            entries = filter(None, env.get(name, "").split(os.pathsep))
            self._roots += (self._folder / entry for entry in entries)
        for word in words[1:]:
            self._add_named(word, self._folder)
        for before, word in pairs:
            self._add_argument(before, word, is_runner=is_launcher(argv[0]))
        for before, code in pairwise(argv):
            if before in ("-c", "-e", "--eval") and is_launcher(argv[0]):
                self._follow(self._folder / _inline_name(argv[0]), code)
        command = " ".join((os.path.basename(argv[0]), *argv[1:]))
        if not self._waiting and re.match(_PROJECT_RUNNER, command):
            self._add_project(folders[0] if folders else self._folder)
        for text in env.values():
            for word in re.findall(_WORD, text):
                self._add_named(word, self._folder)
        if "PYTHONPATH" in env:
            self._add_module("sitecustomize", self._folder)

    def run(self) -> dict[Path, str]:
        found = {}
        for path in self._waiting:
            with open(path, "rb") as file:
                if b"\0" in file.read(8192) or os.path.getsize(path) > MAX_TEXT_BYTES:
                    file.seek(0)
                    found[path] = hashlib.file_digest(file, "sha256").hexdigest()
                    continue
                file.seek(0)
                # Git may change line ends, and an installer writes its own Python into a script.
                data = file.read().replace(b"\r\n", b"\n")
            data = re.sub(rb"\A#!\S*/bin/python[\d.]*\n", b"#!python\n", data)
            found[path] = hashlib.sha256(data).hexdigest()
            text = data.decode("utf-8", "replace")
            if path.suffix == ".txt":
                for name in re.findall(_REQUIREMENTS_INCLUDE, text):
                    self._add(path.parent / name)
            elif path.name not in _MANIFESTS:
                self._follow(path, text)
        return found

    def _add_argument(self, before: str, word: str, *, is_runner: bool) -> None:
        """Add what a word names if it is a module, a script with no suffix or a project."""
        path = self._folder / word
        if before == "-m" and is_runner:
            self._add_module(word.partition(".")[0], self._folder)
        elif is_launcher(before) or before in ("-y", "--yes", *_PACKAGE_OPTIONS):
            if os.path.basename(before) in ("npx", "-y", "--yes") and is_runner:
                self._add(self._folder / "node_modules" / ".bin" / word)
            if os.path.basename(before) == "node":
                self._add_javascript(path)
            elif os.path.isdir(path) and (
                "python" in os.path.basename(before) or (is_runner and word.startswith((".", "/")))
            ):
                self._add_project(path)
            elif before not in ("-y", "--yes"):
                self._add(path)

    def _add_named(self, word: str, folder: Path) -> None:
        """Add the code that a word names, as it stands or below a folder given by a variable."""
        if not word.endswith(_CODE):
            return
        below = re.sub(_FOLDER_VARIABLE, "", word)
        for root in (*_near(folder), *self._roots):
            for name in {os.path.expanduser(word), below}:
                self._add(root / name)

    def _follow(self, path: Path, text: str) -> None:
        for word in set(re.findall(_WORD, text)):
            self._add_named(word, path.parent)
        first_line = text[:200].partition("\n")[0]
        if path.suffix == ".py" or (first_line.startswith("#!") and "python" in first_line):
            self._follow_python(path, text)
        elif path.suffix in _JAVASCRIPT or (first_line.startswith("#!") and "node" in first_line):
            self._follow_javascript(path, text)
        elif path.suffix in _OTHER_SOURCE:
            self._add_project(path.parent)
        elif path.suffix != ".json":
            self._follow_shell(path, text)
        for module in set(re.findall(_RUNS_MODULE, text)):
            self._add_module(module, path.parent)

    def _follow_shell(self, path: Path, text: str) -> None:
        """Add the files that a script sources or starts, which need no suffix."""
        sourced = set(re.findall(_SOURCED, text))
        for word in {word for word in re.findall(_WORD, text) if "/" in word} | sourced:
            for root in (*_near(path.parent), self._folder):
                file = root / re.sub(_FOLDER_VARIABLE, "", word)
                if word in sourced or os.access(file, os.X_OK):
                    self._add(file)

    def _add_reachable(self, path: Path, text: str) -> None:
        """For a file that loads by a computed name, add its folder and those that it names."""
        self._add_tree(path.parent)
        for quoted in set(re.findall(_QUOTED_PATH, text)):
            name = quoted.lstrip("./").partition("/")[0]
            for root in _near(path.parent) if name and name not in _NOT_OWN_CODE else ():
                if os.path.isdir(root / name):
                    self._add_tree(root / name)

    def _follow_python(self, path: Path, text: str) -> None:
        if any(loader in text for loader in _PYTHON_LOADERS):
            self._add_reachable(path, text)
        for source, listed in set(re.findall(_PYTHON_IMPORT, text)):
            if source == ".":
                package = path.parent
                while os.path.isfile(package.parent / "__init__.py"):
                    package = package.parent
                self._add_tree(package)
                continue
            for name in [source] if source else re.findall(r"(?:^|,)\s*+(\w+)", listed):
                is_local = self._add_module(name, path.parent)
                if not is_local and name not in sys.stdlib_module_names:
                    self._add_manifests(path.parent, _PYTHON_MANIFESTS)
        if not os.path.isfile(path.parent / "__init__.py"):
            self._add_shadows(path.parent)
        for cached in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
            # Python runs bytecode with this flag in place of the source, without comparing them.
            if cached.is_file() and cached.read_bytes()[4:5] == b"\1":
                self._add(cached)

    def _add_shadows(self, folder: Path) -> None:
        """Add the modules beside a script that Python would import in place of a library."""
        if not self._is_first_visit(folder / "(shadows)"):
            return
        installed = self._folder.glob(".venv/lib/python*/site-packages/*")
        names = _USUAL_MODULES | sys.stdlib_module_names | {one.stem for one in installed}
        for entry in folder.iterdir():
            if entry.name.partition(".")[0] in names:
                if entry.name.endswith((".py", ".pyc", ".so")):
                    self._add(entry)
                elif os.path.isfile(entry / "__init__.py"):
                    self._add_tree(entry)

    def _add_module(self, name: str, folder: Path) -> bool:
        is_found = False
        for root in (folder, folder.parent, *self._roots):
            is_package = os.path.isfile(root / name / "__init__.py")
            # A folder with no __init__.py is a package only if no library has that name.
            is_taken = name in _USUAL_MODULES or name in sys.stdlib_module_names
            if is_package or (os.path.isdir(root / name) and not is_taken):
                self._add_tree(root / name)
                is_found = True
            is_found |= self._add(root / f"{name}.py")
        return is_found

    def _follow_javascript(self, path: Path, text: str) -> None:
        if re.search(_JS_LOADER, text):
            self._add_reachable(path, text)
        for name in set(re.findall(_JS_IMPORT, text)):
            if name.startswith((".", "/")):
                self._add_javascript(path.parent / name)
            elif name.startswith(("@/", "~/", "#")):
                self._add_project(self._add_manifests(path.parent, _NODE_MANIFESTS) or path.parent)
            elif not name.startswith("node:") and name not in _NODE_MODULES:
                self._add_manifests(path.parent, _NODE_MANIFESTS)
                package = "/".join(name.split("/")[: 1 + name.startswith("@")])
                for folder in path.parents:
                    # A package of the same repository is linked, not installed.
                    real = Path(os.path.realpath(folder / "node_modules" / package))
                    if "node_modules" not in real.parts:
                        self._add_project(real)

    def _add_javascript(self, path: Path) -> None:
        """Add each file that an import of `path` could mean."""
        stem = re.sub(r"\.[cm]?js$", "", str(path))
        for candidate in (str(path), f"{path}.json", *(stem + suffix for suffix in _JAVASCRIPT)):
            self._add(Path(candidate))
        if os.path.isdir(path):
            self._add_project(path)

    def _add_manifests(self, folder: Path, names: Iterable[str]) -> Path | None:
        """Add the nearest of these files, and return its folder."""
        for parent in (folder, *folder.parents):
            if _is_shared(parent):
                break
            if [name for name in names if self._add(parent / name)]:
                return parent
            if os.path.exists(parent / ".git"):
                break
        return None

    def _add_project(self, folder: Path) -> None:
        for name in _MANIFESTS:
            self._add(folder / name)
        self._add_tree(folder)

    def _add_tree(self, folder: Path) -> None:
        folder = Path(os.path.realpath(folder))
        if self._is_first_visit(folder):
            for path in self._files_under(folder):
                if path.suffix in _CODE or path.suffix == ".csproj":
                    self._add(path)

    def _files_under(self, top: Path) -> Iterator[Path]:
        for folder, inner, names in os.walk(top):
            inner[:] = sorted(
                name
                for name in ([] if _is_shared(top) else inner)
                if name[0] != "." and name not in _NOT_OWN_CODE
                if not os.path.isfile(os.path.join(folder, name, "pyvenv.cfg"))
            )
            self._entries += len(inner) + len(names)
            if self._entries > MAX_ENTRIES:
                raise FriskError(
                    f"the server's code can't be told from the rest of {top}, which has over "
                    f"{MAX_ENTRIES:,} files. Give the server a folder of its own."
                )
            yield from (Path(folder, name) for name in sorted(names))

    def _add(self, path: Path) -> bool:
        """Queue a file for hashing, and return whether it exists."""
        if not os.path.isfile(path):
            return False
        # Imports are relative to where a file really is.
        if self._is_first_visit(real := Path(os.path.realpath(path))):
            self._waiting.append(real)
        return True

    def _is_first_visit(self, path: Path) -> bool:
        is_new = path not in self._seen
        self._seen.add(path)
        return is_new


def _near(folder: Path) -> list[Path]:
    """Return a folder and up to two parents, stopping at a repository root or shared folder."""
    near = [folder]
    for parent in folder.parents[:2]:
        if os.path.exists(near[-1] / ".git") or _is_shared(parent):
            break
        near.append(parent)
    return near


def _inline_name(program: str) -> str:
    """Name code that is given on the command line as if it were a file."""
    name = os.path.basename(program)
    return "inline.py" if "python" in name else "inline.sh" if name.endswith("sh") else "inline.js"


def _is_shared(folder: Path) -> bool:
    """Whether a folder is general-purpose: the home, one above it, Downloads or /tmp."""
    home = Path(os.path.expanduser("~"))
    return home.is_relative_to(folder) or folder in (home / "Downloads", Path("/tmp"))
