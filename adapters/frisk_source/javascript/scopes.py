"""A parsed file, and what its names refer to. Only the scopes that are asked about are read."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator

from tree_sitter import Node, Tree

from frisk_source.javascript import limits
from frisk_source.javascript.syntax import (
    ANY,
    ASSIGNMENTS,
    FUNCTIONS,
    MEMBERS,
    NAMES,
    Fields,
    arguments,
    bare,
    bound_names,
    field,
    key_name,
    last_name,
    parameters,
    parts,
    receiver,
    spelling,
    statements,
)

_BLOCKS = ("statement_block", "program", "for_statement", "switch_body", "ERROR")
_SCOPES = FUNCTIONS | {*_BLOCKS, "for_in_statement", "catch_clause"}
_TOO_OFTEN = "a name that is used too often to follow"
_ADDERS = ("push", "unshift", "append", "set", "add")
_WRITTEN = (
    rb"(?=(?:\.[\w$]+|\[[^\]\n]{1,80}\]){0,4}"
    rb"(?:\s*(?:\+|\|\||\?\?)?=(?![=>])|\.(?:%s)\())" % "|".join(_ADDERS).encode()
)


class OutOfSteps(Exception):
    """The file has had its share of work."""


@dataclasses.dataclass(frozen=True, slots=True)
class Write:
    """`name.into = value.out_of`"""

    value: Node
    out_of: Fields = ()
    into: Fields = ()


@dataclasses.dataclass(eq=False, slots=True)
class Binding:
    """A variable, or a member of a class (`this.name`)."""

    name: str
    scope: Node
    declared: list[Write] = dataclasses.field(default_factory=list)
    imported: str = ""  # "module" or "module.export"
    parameter: tuple[int, Fields] | None = None  # of the function that is `scope`
    writes: list[Write] | None = None


class Source:
    def __init__(self, data: bytes, tree: Tree) -> None:
        self.data = data
        self.root = tree.root_node
        self.cuts: dict[str, int] = {}  # why something was left out, and where first
        self._steps = limits.BASE_STEPS + len(data) // limits.BYTES_PER_STEP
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
        self.spend(len(self.data) // limits.SEARCHED_BYTES_PER_STEP)
        for match in re.finditer(rb"%s(?![\w$])(?<![\w$]%s)" % (spelt, spelt), self.data):
            yield self.at(match.start())

    def accesses(self, key: str) -> list[Node]:
        """Return each `anything.key`."""
        if key not in self._accesses:
            spelt = re.escape(key.encode())
            self.spend(len(self.data) // limits.SEARCHED_BYTES_PER_STEP)
            found = self._accesses[key] = []
            for match in re.finditer(rb"\.%s(?![\w$])" % spelt, self.data):
                if len(found) == limits.MENTIONS:
                    self.cut(_TOO_OFTEN, found[0])
                    break
                if (node := self.at(match.start())).type == "member_expression":
                    found.append(node)
        return self._accesses[key]

    def parent(self, node: Node) -> Node | None:
        # tree-sitter finds each parent from the root down, so keep the whole way.
        if node not in self._parents and node != self.root:
            above, depth = self.root, 0
            while above != node and (below := above.child_with_descendant(node)):
                self._parents[below] = above
                above, depth = below, depth + 1
                if depth > limits.TREE_DEPTH:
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
            return self.named(spelling(node), node)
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
        return self._table(body).get("this." + spelling(definition.child_by_field_name("name")))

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
        self.spend(10 + (scope.end_byte - scope.start_byte) // limits.SEARCHED_BYTES_PER_STEP)
        # The name comes first in the pattern, which makes the search a fast one.
        pattern = re.compile(rb"%s(?![\w$])(?<![\w$]%s)%s" % (name, name, followed_by))
        for count, match in enumerate(
            pattern.finditer(self.data, scope.start_byte, scope.end_byte)
        ):
            if count == limits.MENTIONS:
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
            self._tables[scope] = _Declarations(scope, self.parent(scope)).table
            self.spend(1 + len(self._tables[scope]) // 2)
        return self._tables[scope]


class _Declarations:
    def __init__(self, scope: Node, above: Node | None) -> None:
        self.table: dict[str, Binding] = {}
        self._scope = scope
        if scope.type in FUNCTIONS:
            self._function(scope)
        elif scope.type == "class_body":
            self._class(scope)
        elif scope.type == "catch_clause":
            if caught := scope.child_by_field_name("parameter"):
                self._pattern(caught, None)
        elif scope.type == "for_in_statement":
            if scope.child_by_field_name("kind"):
                over_values = spelling(field(scope, "operator")) == "of"
                values = field(scope, "right") if over_values else None
                self._pattern(field(scope, "left"), values, (ANY,))
        elif above is None:
            for node in statements(scope):
                self._statement(node, hoisted=True)
            self._block(scope)
        else:
            self._block(scope)

    def _add(self, name: str) -> Binding:
        if name not in self.table:
            self.table[name] = Binding(name, self._scope)
        return self.table[name]

    def _pattern(self, pattern: Node, value: Node | None, out_of: Fields = ()) -> None:
        for name, fields, default in bound_names(pattern):
            declared = self._add(name).declared
            if value:
                declared.append(Write(value, out_of + fields))
            if default:
                declared.append(Write(default))

    def _function(self, function: Node) -> None:
        for index, pattern in enumerate(parameters(function)):
            self._pattern(pattern, None)
            for name, fields, _ in bound_names(pattern):
                self.table[name].parameter = (index, fields)
        for node in statements(field(function, "body")):
            self._statement(node, hoisted=True)
        own = function.child_by_field_name("name")
        if own and function.type == "function_expression" and spelling(own) not in self.table:
            self._add(spelling(own)).declared.append(Write(function))

    def _class(self, body: Node) -> None:
        for member in parts(body):
            key = member.child_by_field_name("name") or member.child_by_field_name("property")
            value = member if member.type in FUNCTIONS else member.child_by_field_name("value")
            if key and value:
                self._add("this." + spelling(key)).declared.append(Write(value))

    def _block(self, block: Node) -> None:
        for node in block.named_children:
            nested = node.type in ("export_statement", "switch_case", "switch_default")
            for statement in node.named_children if nested else (node,):
                self._statement(statement, hoisted=False)

    def _statement(self, node: Node, *, hoisted: bool) -> None:
        kind = node.type
        if kind == ("variable_declaration" if hoisted else "lexical_declaration"):
            for declarator in node.named_children:
                if declarator.type == "variable_declarator":
                    self._pattern(
                        field(declarator, "name"), declarator.child_by_field_name("value")
                    )
        elif hoisted:
            return
        elif kind.endswith(("function_declaration", "class_declaration", "enum_declaration")):
            self._add(spelling(field(node, "name"))).declared.append(Write(node))
        elif kind == "import_statement":
            self._import(node)

    def _import(self, statement: Node) -> None:
        module = key_name(field(statement, "source"))
        waiting = parts(statement)
        while waiting:
            node = waiting.pop()
            if node.type == "identifier":
                self._add(spelling(node)).imported = module
            elif node.type == "import_specifier":
                export = field(node, "name")
                local = node.child_by_field_name("alias") or export
                self._add(spelling(local)).imported = f"{module}.{key_name(export)}"
            elif node.type != "import_attribute":
                if node.type == "import_require_clause":
                    module = key_name(bare(field(node, "source")))
                waiting += parts(node)
