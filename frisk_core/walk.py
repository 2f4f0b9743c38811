"""List every key and string in a definition, each with its path."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from frisk_core.limits import MAX_DEPTH
from frisk_core.model import AmbiguousObject

# A path is a linked list, (parent, step), so that walking allocates no strings.
Path = tuple[Any, ...]
ROOT: Path = ()
KEY = object()
_CONTAINERS = (dict, list, tuple)

# Structural keywords of JSON Schema and MCP. Skipping them changes no result.
STRUCTURAL = frozenset(
    {
        *("type", "properties", "required", "description", "title", "name", "items", "default"),
        *("enum", "anyOf", "oneOf", "allOf", "additionalProperties", "format", "minimum"),
        *("maximum", "inputSchema", "outputSchema", "annotations", "$schema", "$ref"),
        *("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"),
        *("minLength", "maxLength"),
        *("object", "string", "number", "integer", "boolean", "array", "null", ""),
    }
)


class Walk:
    """Collects a definition's texts, parameters and repeated keys in one pass."""

    __slots__ = ("parameters", "repeated", "texts", "too_deep")

    def __init__(self, data: Any, *, skip: frozenset[str] = STRUCTURAL) -> None:
        self.texts: list[tuple[str, Path]] = []
        # Each entry of a `properties` object, at any depth: name, schema, path.
        self.parameters: list[tuple[str, Any, Path]] = []
        self.repeated: list[Path] = []
        self.too_deep = False
        if isinstance(data, str):
            self.texts.append((data, ROOT))
        else:
            self._visit(data, ROOT, 0, skip)

    def _visit(self, node: Any, path: Path, depth: int, skip: frozenset[str]) -> None:
        if depth > MAX_DEPTH:
            self.too_deep = True
            return
        texts = self.texts
        if isinstance(node, dict):
            pairs: Any = node.items()
            if type(node) is AmbiguousObject:
                pairs = [*node.shadowed, *pairs]
                self.repeated.extend((path, key) for key, _ in node.shadowed)
            for key, value in pairs:
                if key not in skip:
                    texts.append((str(key), ((path, key), KEY)))
                if isinstance(value, str):
                    if value not in skip:
                        texts.append((value, (path, key)))
                elif isinstance(value, _CONTAINERS):
                    here = (path, key)
                    if key == "properties" and isinstance(value, dict):
                        for name, schema in value.items():
                            self.parameters.append((str(name), schema, (here, name)))
                    self._visit(value, here, depth + 1, skip)
        elif isinstance(node, _CONTAINERS):
            for index, value in enumerate(node):
                if not isinstance(value, str):
                    self._visit(value, (path, index), depth + 1, skip)
                elif value not in skip:
                    texts.append((value, (path, index)))


def fields(data: Any) -> list[tuple[str, Path]]:
    """Return every key and string, the values of repeated keys included."""
    return Walk(data, skip=frozenset()).texts


def steps(path: Path) -> list[Any]:
    found = []
    while path:
        path, step = path
        found.append(step)
    return found[::-1]


def format_path(path: Path, spell: Callable[[str], str] = str) -> str:
    """Spell a path as `a.b[0].c`, with `#key` where the key itself is meant."""
    parts = [
        "#key" if step is KEY else f"[{step}]" if isinstance(step, int) else f".{spell(str(step))}"
        for step in steps(path)
    ]
    return "".join(parts).removeprefix(".") or "raw"
