"""A parsed file, and what its names refer to. Only the scopes that are asked about are read."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node, Tree

from frisk_source.javascript import apis
from frisk_source.javascript.declarations import Binding, Declarations, Write
from frisk_source.javascript.syntax import (
    ANY,
    ASSIGNMENTS,
    FUNCTIONS,
    MEMBERS,
    NAMES,
    Fields,
    arguments,
    field,
    key_name,
    last_name,
    node_text,
    receiver,
)

_BLOCKS = ("statement_block", "program", "for_statement", "switch_body", "ERROR")
_SCOPES = FUNCTIONS | {*_BLOCKS, "for_in_statement", "catch_clause"}
_TOO_OFTEN = "a name that is used too often to follow"
_LOOK_AHEAD = 1_000  # bytes after a name in which an assignment to it is looked for
_ADDERS = ("push", "unshift", "append", "set", "add")
_WRITTEN = (
    rb"(?=(?:\.[\w$]+|\[[^\]\n]{1,80}\]){0,4}"
    rb"(?:\s*(?:\+|\|\||\?\?)?=(?![=>])|\.(?:%s)\())" % "|".join(_ADDERS).encode()
)


class OutOfSteps(Exception):
    """The analysis of this file exceeded its step limit."""


class ParsedFile:
    def __init__(self, data: bytes, tree: Tree) -> None:
        self.data = data
        self.root = tree.root_node
        self.cuts: dict[str, int] = {}  # why something was left out, and where first
        self._steps = apis.BASE_STEPS + len(data) // apis.BYTES_PER_STEP
        self._parents: dict[Node, Node] = {}
        self._tables: dict[Node, dict[str, Binding]] = {}
        self._bindings: dict[Node, Binding | None] = {}
        self._mentions: dict[Binding, list[Node]] = {}
        self._accesses: dict[str, list[Node]] = {}

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise OutOfSteps

    def cut(self, why: str, node: Node) -> None:
        self.cuts.setdefault(why, node.start_byte)

    def at(self, offset: int) -> Node:
        self.spend()
        return self.root.named_descendant_for_byte_range(offset, offset + 1) or self.root

    def word(self, name: str) -> Iterator[Node]:
        """Yield the nodes in which a word is written."""
        spelt = re.escape(name.encode())
        self.spend(len(self.data) // apis.SEARCHED_BYTES_PER_STEP)
        for match in re.finditer(rb"%s(?![\w$])(?<![\w$]%s)" % (spelt, spelt), self.data):
            yield self.at(match.start())

    def accesses(self, key: str) -> list[Node]:
        """Return each `anything.key`."""
        if key not in self._accesses:
            spelt = re.escape(key.encode())
            self.spend(len(self.data) // apis.SEARCHED_BYTES_PER_STEP)
            found = self._accesses[key] = []
            for match in re.finditer(rb"\.%s(?![\w$])" % spelt, self.data):
                if len(found) == apis.MENTIONS:
                    self.cut(_TOO_OFTEN, found[0])
                    break
                if (node := self.at(match.start())).type == "member_expression":
                    found.append(node)
        return self._accesses[key]

    def parent(self, node: Node) -> Node | None:
        # tree-sitter finds a parent by walking down from the root, so cache the whole path.
        if node not in self._parents and node != self.root:
            above, depth = self.root, 0
            while above != node and (below := above.child_with_descendant(node)):
                self._parents[below] = above
                above, depth = below, depth + 1
                if depth > apis.TREE_DEPTH:
                    self.cut("code that is nested too deeply", node)
                    break
            self.spend(depth // 8)
        return self._parents.get(node)

    def ancestors(self, node: Node) -> Iterator[Node]:
        while above := self.parent(node):
            yield above
            node = above

    def binding(self, node: Node) -> Binding | None:
        """Return what a name or `this.name` refers to; None for a global or anything else."""
        if node not in self._bindings:
            self._bindings[node] = self._look_up(node)
        return self._bindings[node]

    def _look_up(self, node: Node) -> Binding | None:
        if node.type in NAMES:
            return self.named(node_text(node), node)
        if node.type == "member_expression" and receiver(node).type == "this":
            for scope in self.ancestors(node):
                if scope.type == "class_body":
                    name = "this." + last_name(node)
                    return self._table(scope).setdefault(name, Binding(name, scope))
        return None

    def named(self, name: str, place: Node) -> Binding | None:
        for scope in self.ancestors(place):
            if scope.type in _SCOPES and (found := self._table(scope).get(name)):
                return found
        return None

    def method(self, definition: Node) -> Binding | None:
        body = self.parent(definition)
        if body is None or body.type != "class_body":
            return None
        return self._table(body).get("this." + node_text(definition.child_by_field_name("name")))

    def mentions(self, binding: Binding) -> list[Node]:
        if binding not in self._mentions:
            self._mentions[binding] = list(self._search(binding, b""))
        return self._mentions[binding]

    def writes(self, binding: Binding) -> list[Write]:
        """Return all that is ever put in a variable or its fields, in whatever order."""
        if binding.writes is None:
            later = [write for node in self._search(binding, _WRITTEN) for write in self._put(node)]
            binding.writes = binding.declared + later
        return binding.writes

    def _search(self, binding: Binding, followed_by: bytes) -> Iterator[Node]:
        name, scope = re.escape(binding.name.encode()), binding.scope
        self.spend(10 + (scope.end_byte - scope.start_byte) // apis.SEARCHED_BYTES_PER_STEP)
        # The name comes first in the pattern, which makes the search a fast one.
        pattern = re.compile(rb"%s(?![\w$])(?<![\w$]%s)%s" % (name, name, followed_by))
        # A plain search is faster still, and most names are used in a small part of their scope.
        start = self.data.find(binding.name.encode(), scope.start_byte, scope.end_byte)
        last = self.data.rfind(binding.name.encode(), scope.start_byte, scope.end_byte)
        end = min(last + len(name) + _LOOK_AHEAD, scope.end_byte)
        for count, match in enumerate(pattern.finditer(self.data, start, end) if last >= 0 else ()):
            if count == apis.MENTIONS:
                self.cut(_TOO_OFTEN, scope)
                return
            node: Node | None = self.at(match.end() - 1)
            if node and scope.type == "class_body":
                node = self.parent(node)
            if node and self.binding(node) is binding:
                yield node

    def _put(self, node: Node) -> Iterator[Write]:
        into: Fields = ()
        while (above := self.parent(node)) and above.type in MEMBERS and receiver(above) == node:
            index = above.child_by_field_name("index")
            named = key_name(index) if index and index.type == "string" else last_name(above)
            node, into = above, (*into, named or ANY)
        if above and above.type in ASSIGNMENTS and field(above, "left") == node:
            yield Write(field(above, "right"), into=into)
        elif above and above.type == "call_expression" and into and into[-1] in _ADDERS:
            for value in arguments(above):
                yield Write(value, into=(*into[:-1], ANY))

    def _table(self, scope: Node) -> dict[str, Binding]:
        if scope not in self._tables:
            self._tables[scope] = Declarations(scope, self.parent(scope)).table
            self.spend(1 + len(self._tables[scope]) // 2)
        return self._tables[scope]
