"""The names that one scope declares."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

from tree_sitter import Node

from frisk_source.javascript.syntax import (
    ANY,
    FUNCTIONS,
    Fields,
    bare,
    bound_names,
    field,
    key_name,
    node_text,
    parameters,
    parts,
    statements,
)


class Write(NamedTuple):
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


class Declarations:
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
                over_values = node_text(field(scope, "operator")) == "of"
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
        if pattern.type == "identifier" and value:  # nearly all are, in scopes of many thousands
            self._add(node_text(pattern)).declared.append(Write(value, out_of))
            return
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
        if own and function.type == "function_expression" and node_text(own) not in self.table:
            self._add(node_text(own)).declared.append(Write(function))

    def _class(self, body: Node) -> None:
        for member in parts(body):
            key = member.child_by_field_name("name") or member.child_by_field_name("property")
            value = member if member.type in FUNCTIONS else member.child_by_field_name("value")
            if key and value:
                self._add("this." + node_text(key)).declared.append(Write(value))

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
            self._add(node_text(field(node, "name"))).declared.append(Write(node))
        elif kind == "import_statement":
            self._import(node)

    def _import(self, statement: Node) -> None:
        module = key_name(field(statement, "source"))
        waiting = parts(statement)
        while waiting:
            node = waiting.pop()
            if node.type == "identifier":
                self._add(node_text(node)).imported = module
            elif node.type == "import_specifier":
                export = field(node, "name")
                local = node.child_by_field_name("alias") or export
                self._add(node_text(local)).imported = f"{module}.{key_name(export)}"
            elif node.type != "import_attribute":
                if node.type == "import_require_clause":
                    module = key_name(bare(field(node, "source")))
                waiting += parts(node)
