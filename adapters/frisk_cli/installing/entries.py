"""Write a server's launch entry as each client's config has it."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable, Sequence

_Writer = Callable[[str, str, list[str]], str]


def _inline(value: object) -> str:
    """JSON's strings and lists are TOML's and YAML's too, but for its surrogate pairs."""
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
