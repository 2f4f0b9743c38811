"""Change one entry in a config's text, and leave every other character as it was."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from frisk_mcp.configs.syntax import JSON_TOKEN, Keys, unquoted


@dataclass(slots=True)
class _Node:
    """Where a value is in the text, and where its key is."""

    start: int
    end: int = 0
    key: tuple[int, int] = (0, 0)
    members: dict[str | int, _Node] = field(default_factory=dict)


class SpanEditor:
    """Edits JSON with comments, or YAML. Each method takes the keys that lead to a value."""

    def __init__(self, text: str, *, is_yaml: bool) -> None:
        self.text = text
        self._is_yaml = is_yaml

    def spelling(self, keys: Keys) -> str:
        node = self._at(keys)
        return self.text[node.start : node.end]

    def set(self, keys: Keys, spelling: str) -> None:
        node = self._at(keys)
        self._splice(node.start, node.end, spelling)

    def rename(self, keys: Keys, name: str) -> None:
        self._splice(*self._at(keys).key, name if self._is_yaml else json.dumps(name))

    def prepend(self, keys: Keys, spellings: Sequence[str]) -> None:
        node = self._at(keys)
        if not node.members:
            self._splice(node.start + 1, node.start + 1, ", ".join(spellings))
            return
        start = node.members[0].start
        joint = self._joint(start, is_flow=self.text[node.start] == "[")
        self._splice(start, start, joint.join([*spellings, ""]))

    def drop_first(self, keys: Keys, count: int) -> None:
        items = self._at(keys).members
        self._splice(
            items[0].start, items[count].start if count in items else items[count - 1].end, ""
        )

    def add_list(self, after: Keys, name: str) -> None:
        """Add an empty list under a new key, which follows another."""
        node, parent = self._at(after), self._at(after[:-1])
        joint = self._joint(node.key[0], is_flow=self.text[parent.start] == "{")
        self._splice(
            node.end, node.end, f"{joint}{name if self._is_yaml else json.dumps(name)}: []"
        )

    def delete(self, keys: Keys) -> None:
        """Take out a key that is not the first of its table."""
        node = self._at(keys)
        before = max(
            one.end for one in self._at(keys[:-1]).members.values() if one.end < node.start
        )
        self._splice(before, node.end, "")

    def _joint(self, position: int, *, is_flow: bool) -> str:
        """Return what goes between two items, in the style of the one at this position."""
        line_start = self.text.rfind("\n", 0, position) + 1
        lead = self.text[line_start:position]
        newline = "\r\n" if self.text[line_start - 2 : line_start] == "\r\n" else "\n"
        if is_flow:
            return ", " if lead.strip() else f",{newline}{lead}"
        # The first key of a YAML list's item stands after its dash.
        is_key = re.match(r"[\w\"']+:\s", self.text[position:])
        return newline + (lead.replace("-", " ") if is_key else lead)

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]

    def _at(self, keys: Keys) -> _Node:
        node = _yaml_tree(self.text) if self._is_yaml else _json_tree(self.text)
        for key in keys:
            node = node.members[key]
        return node


def _json_tree(text: str) -> _Node:
    root = _Node(0)
    open_nodes, key = [root], None
    for token in re.finditer(JSON_TOKEN, text, re.DOTALL):
        parent = open_nodes[-1]
        is_table = parent is not root and text[parent.start] == "{"
        if token[0] in ("}", "]"):
            open_nodes.pop().end = token.end()
        elif token[0] == ",":
            key = None
        elif token[0][0] in "/\n":
            continue
        elif is_table and key is None:
            key = token
        else:
            node = _Node(token.start(), token.end(), key.span() if key else (0, 0))
            parent.members[unquoted(key[0]) if key and is_table else len(parent.members)] = node
            if token[0] in ("{", "["):
                open_nodes.append(node)
                key = None
    return root.members[0]


def _yaml_tree(text: str) -> _Node:
    import yaml

    def tree(value: Any, key: Any = None) -> _Node:
        place = (key.start_mark.index, key.end_mark.index) if key else (0, 0)
        node = _Node(value.start_mark.index, value.end_mark.index, place)
        if isinstance(value, yaml.MappingNode):
            node.members = {str(name.value): tree(inner, name) for name, inner in value.value}
        elif isinstance(value, yaml.SequenceNode):
            node.members = dict(enumerate(map(tree, value.value)))
        return node

    return tree(yaml.compose(text, yaml.SafeLoader))


class TomlEditor:
    """The same for TOML, in which only a local server's entry is edited."""

    def __init__(self, text: str) -> None:
        import tomlkit

        self._value = tomlkit.value
        self._document = tomlkit.parse(text)

    @property
    def text(self) -> str:
        return self._document.as_string()

    def spelling(self, keys: Keys) -> str:
        return str(self._at(keys).as_string())

    def set(self, keys: Keys, spelling: str) -> None:
        self._at(keys[:-1])[keys[-1]] = self._value(spelling)

    def prepend(self, keys: Keys, spellings: Sequence[str]) -> None:
        for position, spelling in enumerate(spellings):
            self._at(keys).insert(position, self._value(spelling))

    def drop_first(self, keys: Keys, count: int) -> None:
        del self._at(keys)[:count]

    def add_list(self, after: Keys, name: str) -> None:
        self._at(after[:-1])[name] = []

    def delete(self, keys: Keys) -> None:
        del self._at(keys[:-1])[keys[-1]]

    def _at(self, keys: Keys) -> Any:
        value: Any = self._document
        for key in keys:
            value = value[key]
        return value
