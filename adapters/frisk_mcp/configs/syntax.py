"""Read JSON with comments, TOML or YAML, and find the line that a key is on.

A parser's own message may quote the file, and so a secret. Only its position is passed on.
"""

from __future__ import annotations

import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from frisk_core.ingest import guess_syntax_mistake, load_edited, object_from
from frisk_core.model import FriskError
from frisk_system import files

Keys = tuple[str | int, ...]

# Servers are declared no deeper than `projects.PATH.mcpServers.NAME`.
_DEEPEST_SERVER = 4
_MAX_MERGED_KEYS = 10_000
_MAX_ALIASED_CHARS = 1_000_000
JSON_TOKEN = r"""//[^\n]*+|/\*.*?\*/|"(?>[^"\\]|\\.)*+"|'(?>[^'\\]|\\.)*+'|[\w$]++|[{}\[\],\n]"""
_TOML_PART = r"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')"""
_TOML_KEY = rf"[ \t]*+(\[*+)[ \t]*+({_TOML_PART}(?>[ \t]*+\.[ \t]*+{_TOML_PART})*+)[ \t]*+[\]=]"


class Document(NamedTuple):
    data: Any
    lines: dict[Keys, int]

    def line_of(self, keys: Keys) -> int:
        """Return the line of these keys, or of the nearest that encloses them."""
        found = (self.lines.get(keys[:depth]) for depth in range(len(keys), 0, -1))
        return next(filter(None, found), 1)


class _MalformedError(Exception):
    def __init__(self, language: str, line: int, cause: str = ""):
        self.language, self.line, self.cause = language, line, cause


def read(path: Path) -> Document:
    return parse(path, files.read_text(path))


def parse(path: Path, text: str) -> Document:
    if not text.strip():
        return Document(None, {})
    try:
        return {"JSON": _json, "TOML": _toml, "YAML": _yaml}[language(path, text)](text)
    except _MalformedError as error:
        line = "".join(text.split("\n")[error.line - 1 : error.line])
        slip = error.cause or guess_syntax_mistake(line)
        if error.language == "YAML" and re.match(r" *\t", line):
            slip = "the line is indented with a tab (use spaces)"
        raise FriskError(
            f"{path} is not valid {error.language} at line {error.line}{slip and ': '}{slip}. "
            "Correct it there.",
            line=error.line,
        ) from None
    except (RecursionError, ValueError):
        raise FriskError(
            f"{path} is nested too deeply or holds a value out of range. Simplify it."
        ) from None


def language(path: Path, text: str) -> str:
    known = {".json": "JSON", ".jsonc": "JSON", ".toml": "TOML", ".yaml": "YAML", ".yml": "YAML"}
    if named := known.get(path.suffix.lower()):
        return named
    if text.lstrip().startswith(("{", "/")):
        return "JSON"
    return "TOML" if re.search(r"(?m)^\[?mcp_servers\b", text) else "YAML"


def _json(text: str) -> Document:
    with suppress(FriskError):
        # This keeps every value of a repeated key.
        return Document(load_edited(text), _json_lines(text)[0])
    import pyjson5

    try:
        data = pyjson5.decode(text, maxdepth=200)
    except pyjson5.Json5Exception as error:
        near = re.search(r"near (\d+)", str(error.message))
        offset = int(near[1]) - 1 if near else len(text.rstrip())
        raise _MalformedError("JSON", text.count("\n", 0, offset) + 1) from None
    lines, repeat = _json_lines(text)
    if repeat:
        raise _MalformedError("JSON", repeat, "a key is repeated")
    return Document(data, lines)


def _json_lines(text: str) -> tuple[dict[Keys, int], int]:
    """Return the line of each key, and the first line that repeats one, in text that parses."""
    lines: dict[Keys, int] = {}
    keys: list[str | int] = []
    line, starts_member, repeat = 1, False, 0
    for match in re.finditer(JSON_TOKEN, text, re.DOTALL):
        token = match[0]
        if token[0] in "/\n":
            line += token.count("\n")
            continue
        if starts_member and token not in ("}", "]") and len(keys) <= _DEEPEST_SERVER:
            if isinstance(keys[-1], str):
                keys[-1] = unquoted(token)
            repeat = repeat or line * (tuple(keys) in lines)
            lines[tuple(keys)] = line
        starts_member = token in ("{", "[", ",")
        if token in ("{", "["):
            keys.append("" if token == "{" else 0)
        elif token in ("}", "]"):
            keys.pop()
        elif token == "," and isinstance(keys[-1], int):
            keys[-1] += 1
    return lines, repeat


def unquoted(key: str) -> str:
    try:
        return str(json.loads(key))
    except ValueError:
        return key.strip("'\"")


def _toml(text: str) -> Document:
    import tomllib

    from frisk_core.ingest.toml import load_toml

    try:
        data = load_toml(text)
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"\(at line (\d+), column \d+\)$", str(error))
        raise _MalformedError("TOML", int(at[1]) if at else text.count("\n") + 1) from None
    lines: dict[Keys, int] = {}
    table: Keys = ()
    for number, line in enumerate(text.split("\n"), 1):
        if match := re.match(_TOML_KEY, line):
            parts = tuple(part.strip("'\"") for part in re.findall(_TOML_PART, match[2]))
            table, keys = (parts, parts) if match[1] else (table, table + parts)
            lines.setdefault(keys[:2], number)
    return Document(data, lines)


def _yaml(text: str) -> Document:
    import yaml

    class Loader(yaml.SafeLoader):
        def flatten_mapping(self, node: yaml.MappingNode) -> None:
            super().flatten_mapping(node)
            # Nested merge keys can grow exponentially.
            if len(node.value) > _MAX_MERGED_KEYS:
                raise ValueError

    def construct_table(loader: Loader, node: yaml.MappingNode) -> dict[Any, Any]:
        """Keep every value of a repeated key. A key that overrides a merged one is no repeat."""
        own = [pair for pair in node.value if pair[0].tag != "tag:yaml.org,2002:merge"]
        table: dict[Any, Any] = loader.construct_mapping(node, deep=True)
        pairs = [(loader.construct_object(k), loader.construct_object(v)) for k, v in own]
        written = {key for key, _ in pairs}
        return object_from([*(pair for pair in table.items() if pair[0] not in written), *pairs])

    Loader.add_constructor("tag:yaml.org,2002:map", construct_table)

    @cache
    def expanded_size(node: yaml.Node | tuple[yaml.Node, yaml.Node]) -> int:
        """Return a node's size with its aliases expanded, to detect a YAML bomb."""
        inner = node if isinstance(node, tuple) else node.value
        return 1 + (len(inner) if isinstance(inner, str) else sum(map(expanded_size, inner)))

    try:
        loader = Loader(text)
        root = loader.get_single_node()
        if root and expanded_size(root) > 2 * len(text) + _MAX_ALIASED_CHARS:
            raise ValueError
        data = loader.construct_document(root) if root else None
    except (yaml.YAMLError, LookupError, AttributeError) as error:
        mark = getattr(error, "problem_mark", None)
        raise _MalformedError("YAML", mark.line + 1 if mark else 1) from None
    lines: dict[Keys, int] = {}
    for section, members in root.value if isinstance(root, yaml.MappingNode) else ():
        if isinstance(members, yaml.CollectionNode):
            for index, member in enumerate(members.value):
                named = isinstance(member, tuple)
                node = member[0] if named else member
                lines[section.value, node.value if named else index] = node.start_mark.line + 1
    return Document(data, lines)
