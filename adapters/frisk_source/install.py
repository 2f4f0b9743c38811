"""Finds code that runs automatically: install scripts, and the code in .pth files."""

from __future__ import annotations

import ast
import json
import os
import re
import shlex
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from frisk_source import gaps, readers, walk
from frisk_source.decoding import Form
from frisk_source.facts import Fact, FactKind, TaintSource
from frisk_source.gaps import Gaps
from frisk_source.walk import SourceFile

_LIFECYCLE = (
    *("preinstall", "install", "postinstall"),
    *("prepublish", "preprepare", "prepare", "postprepare"),
)
_CALLED_SCRIPT = (
    r"\b(?:(?:npm|pnpm|yarn|bun)\s++run(?:-script)?|yarn|pnpm)\s++(?>-\S++\s++)*+(\S++)"
)
_SHELL_FILE = r"(?<![\w./-])[\w./-]+\.(?:sh|bash|ps1|bat|cmd)\b"
_INLINE = (
    (Form.JAVASCRIPT, r"node", ("-e", "--eval", "-p", "--print")),
    (Form.PYTHON, r"python[\d.]*", ("-c",)),
)


def install_facts(file: SourceFile, root: Path) -> Iterator[Fact]:
    path = PurePosixPath(file.path)
    if path.name == "package.json":
        yield from _lifecycle_scripts(file.text, lambda name: _read(root, path.parent / name))
    elif path.name == "binding.gyp":
        yield from _gyp_commands(file.text)
    elif path.name == "setup.py":
        yield from _setup_commands(file.text)
    elif path.suffix == ".pth":
        yield from _startup_lines(file.text)


def _read(root: Path, path: PurePosixPath) -> str:
    location = Path(os.path.realpath(root / path))
    if not location.is_relative_to(os.path.realpath(root)) or not os.path.isfile(location):
        return ""
    # The walk reports this file's gaps.
    file = walk.read(str(location), str(path), Gaps())
    return file.text if file else ""


def _lifecycle_scripts(text: str, read: Callable[[str], str]) -> Iterator[Fact]:
    try:
        manifest = json.loads(text)
    except ValueError as error:
        yield Fact(FactKind.UNANALYSED, getattr(error, "lineno", 1), detail="invalid JSON")
        return
    declared = manifest.get("scripts") if isinstance(manifest, dict) else None
    if not isinstance(declared, dict):
        return
    scripts = {name: line for name, line in declared.items() if isinstance(line, str)}
    placed: list[tuple[str, Fact]] = []
    for name in _LIFECYCLE:
        if not scripts.get(name):
            continue
        key = re.compile(rf'"{name}"\s*+:').search(text, max(0, text.find('"scripts"')))
        place = _fact_at(text, key.start() if key else 0, name)
        commands = _with_called_scripts(name, scripts)
        files = dict.fromkeys(re.findall(_SHELL_FILE, "\n".join(commands)))
        whole = "\n".join((*commands, *map(read, files)))
        if len(whole) > gaps.MAX_SCRIPT_CHARS:
            reason = f"an install script of over {gaps.MAX_SCRIPT_CHARS:,} characters"
            yield Fact(FactKind.UNANALYSED, place.line, detail=reason)
        yield replace(place, detail=whole[: gaps.MAX_SCRIPT_CHARS])
        placed += ((command, place) for command in commands)
    # Read inline code last, so that code which crashes a reader can't hide a later script.
    for command, place in placed:
        yield from _inline_code(command, place)


def _with_called_scripts(name: str, scripts: dict[str, str]) -> list[str]:
    reached = {name: scripts[name]}
    pending = [name]
    while pending:
        for called in re.findall(_CALLED_SCRIPT, scripts[pending.pop()]):
            for step in (prefix + called.strip("\"';&)") for prefix in ("pre", "", "post")):
                if step in scripts and step not in reached:
                    reached[step] = scripts[step]
                    pending.append(step)
    return [command[: gaps.MAX_SCRIPT_CHARS + 1] for command in reached.values()]


def _inline_code(command: str, place: Fact) -> Iterator[Fact]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        yield Fact(FactKind.UNANALYSED, place.line, detail="an install script with an open quote")
        return
    for program, flag, code in zip(words, words[1:], words[2:], strict=False):
        for form, name, flags in _INLINE:
            if flag in flags and re.fullmatch(name, program.rpartition("/")[2]):
                for fact in readers.facts(form, code, "inline"):
                    yield replace(fact, line=place.line, column=place.column, scope=place.name)


def _gyp_commands(text: str) -> Iterator[Fact]:
    """Report the shell commands in binding.gyp (`<!(...)`, actions), which npm runs on install."""
    expansions = re.findall(r"<!@?\(([^\n]*)", text)
    actions = re.findall(r"""["']action["']\s*+:\s*+\[([^\]]*+)""", text)
    commands = [*expansions, *(re.sub(r"""["',\s]+""", " ", action) for action in actions)]
    first = re.search(r"""<!@?\(|["']action["']""", text)
    place = _fact_at(text, first.start() if first else 0, "node-gyp")
    yield replace(place, detail="\n".join(commands))


def _setup_commands(text: str) -> Iterator[Fact]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return  # the Python reader reports it
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg == "cmdclass":
            yield Fact(FactKind.INSTALL_SCRIPT, node.lineno, node.col_offset, name="cmdclass")


def in_setup_script(fact: Fact) -> Fact:
    """Relabel a plain shell command in setup.py as an install script: it runs at build time."""
    is_plain_command = fact.kind is FactKind.SHELL and fact.feed in (
        TaintSource.CONSTANT,
        TaintSource.UNKNOWN,
    )
    return replace(fact, kind=FactKind.INSTALL_SCRIPT) if is_plain_command else fact


def _startup_lines(text: str) -> Iterator[Fact]:
    for number, line in enumerate(text.split("\n"), 1):
        # Python splits these files at form feeds and the like, too.
        for part in line.splitlines():
            if part.startswith(("import ", "import\t")):
                yield Fact(FactKind.STARTUP_HOOK, number, name="import")
                for fact in readers.facts(Form.PYTHON, part, "inline"):
                    yield replace(fact, line=number)


def _fact_at(text: str, offset: int, name: str) -> Fact:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset) - 1
    return Fact(FactKind.INSTALL_SCRIPT, line, column, name=name)
