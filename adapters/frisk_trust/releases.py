"""A package's release, and the entry that starts it in each client's config."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from frisk_core.badge import Badge
from frisk_core.model import FriskError

NPM = "npm"
PYPI = "pypi"

_WORD = r"[A-Za-z0-9][\w.-]*"
_SHAPES = {
    NPM: (rf"(@{_WORD}/)?{_WORD}", r"\d+\.\d+\.\d+(-[A-Za-z0-9.-]+)?"),
    PYPI: (_WORD, r"\d[A-Za-z0-9.!+]*"),
}
# npm and uv take a word that ends like this for a local file.
_FILE_ENDINGS = (".tgz", ".tar", ".gz", ".bz2", ".xz", ".zst", ".zip", ".whl", ".py")
_MAX_CHARS = 214


@dataclass(frozen=True, slots=True)
class Release:
    ecosystem: str
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def label(self) -> str:
        """The server's name in a client's config. Several clients allow only these characters."""
        return re.sub(r"[^A-Za-z0-9_]+", "-", self.name).strip("-")

    def runner(self, program: str | None) -> list[str]:
        """The command that fetches and starts exactly this version."""
        if self.ecosystem == NPM:
            return ["npx", "-y", *(("-p", str(self), program) if program else (str(self),))]
        if program:
            return ["uvx", "--from", f"{self.name}=={self.version}", program]
        return ["uvx", str(self)]


def release_of(badge: Badge) -> Release:
    """Return a badge's release. Its name and version are validated, as a signer may be hostile."""
    if badge.ecosystem not in _SHAPES or not badge.package:
        raise FriskError(
            "its badge is not for a package on npm or PyPI, so there is nothing to fetch"
        )
    parts = {"name": badge.package, "version": badge.version}
    for (what, text), shape in zip(parts.items(), _SHAPES[badge.ecosystem], strict=True):
        if not _fits(shape, text) or text.lower().endswith(_FILE_ENDINGS):
            raise FriskError(
                f"its badge gives {text[:_MAX_CHARS]!r}, which is not a package's {what} "
                f"on {badge.ecosystem}"
            )
    return Release(badge.ecosystem, badge.package, badge.version)


def is_program_name(text: str) -> bool:
    return _fits(_WORD, text)


def _fits(shape: str, text: str) -> bool:
    return len(text) <= _MAX_CHARS and re.fullmatch(shape, text, re.ASCII) is not None


_Writer = Callable[[str, str, list[str]], str]


def _inline(value: object) -> str:
    """Write a value as JSON that is also valid TOML and YAML, which lack surrogate pairs."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)


def _json(section: str, **fixed: str) -> _Writer:
    def write(name: str, program: str, args: list[str]) -> str:
        return json.dumps({section: {name: {**fixed, "command": program, "args": args}}}, indent=2)

    return write


def _opencode(name: str, program: str, args: list[str]) -> str:
    return json.dumps({"mcp": {name: {"type": "local", "command": [program, *args]}}}, indent=2)


def _codex(name: str, program: str, args: list[str]) -> str:
    return f"[mcp_servers.{name}]\ncommand = {_inline(program)}\nargs = {_inline(args)}"


def _continue(name: str, program: str, args: list[str]) -> str:
    fields = f"    command: {_inline(program)}\n    args: {_inline(args)}"
    return f"mcpServers:\n  - name: {_inline(name)}\n{fields}"


def _goose(name: str, program: str, args: list[str]) -> str:
    fields = {"name": name, "type": "stdio", "enabled": True, "cmd": program, "args": args}
    lines = (f"    {key}: {_inline(value)}" for key, value in fields.items())
    return "\n".join(["extensions:", f"  {_inline(name)}:", *lines])


def _shell(name: str, program: str, args: list[str]) -> str:
    return shlex.join([program, *args])


DEFAULT_CLIENT = "claude-desktop"
CLIENTS: dict[str, _Writer] = {
    "claude-desktop": _json("mcpServers"),
    "claude-code": _json("mcpServers", type="stdio"),
    "cursor": _json("mcpServers"),
    "vscode": _json("servers", type="stdio"),
    "windsurf": _json("mcpServers"),
    "codex": _codex,
    "gemini": _json("mcpServers"),
    "zed": _json("context_servers"),
    "cline": _json("mcpServers"),
    "continue": _continue,
    "goose": _goose,
    "opencode": _opencode,
    "shell": _shell,
}


def launch_entry(client: str, label: str, argv: Sequence[str]) -> str:
    return CLIENTS[client](label, argv[0], list(argv[1:])) + "\n"
