"""Works out what is known of each expression."""

from __future__ import annotations

import ast
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from frisk_source.python import vocabulary
from frisk_source.python.parsing import last_name, selects
from frisk_source.python.state import State
from frisk_source.python.values import (
    CODES,
    CONSTANT,
    DECODED,
    ENVIRON,
    ENVIRONMENT,
    GAP,
    NUMBER,
    UNKNOWN,
    Scope,
    Value,
    concatenated,
    container,
    either,
    element,
    member,
    mixed,
    some_variables,
)

_PERCENT_FIELD = re.compile(r"%[-#0 +.\d]{0,8}[sdrif]")
_SHORTEST_SPELLING = 8  # `chr` calls in a row


class Expressions(State):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._readers: dict[type, Callable[[Any], Value]] = {
            ast.Constant: self._constant,
            ast.Name: lambda node: self.look_up(node.id),
            ast.Attribute: self._field,
            ast.Call: self.call,
            ast.Lambda: self.define,
            ast.JoinedStr: self._formatted,
            ast.BinOp: self._operation,
            ast.Subscript: self._subscript,
            ast.Dict: self._dict,
            ast.BoolOp: lambda node: self._any_of(node.values),
            ast.IfExp: self._conditional,
            ast.Compare: self._comparison,
            ast.NamedExpr: self._walrus,
            ast.Await: lambda node: self.value(node.value),
            ast.Starred: lambda node: self.value(node.value).opaque(),
            **dict.fromkeys((ast.Yield, ast.YieldFrom), self.give),
            **dict.fromkeys((ast.List, ast.Tuple, ast.Set), self._sequence),
            **dict.fromkeys(
                (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), self._comprehension
            ),
        }

    @abstractmethod
    def call(self, node: ast.Call) -> Value: ...

    @abstractmethod
    def define(self, node: ast.Lambda) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    def value(self, node: ast.AST) -> Value:
        self.steps += 1
        if reader := self._readers.get(type(node)):
            return reader(node)
        inner = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        return mixed([self.value(child) for child in inner])

    def give(self, node: ast.Return | ast.Yield | ast.YieldFrom) -> Value:
        if node.value:
            value, earlier = self.value(node.value), self.scope.result
            self.scope.result = value if earlier is None else either(earlier, value)
        return UNKNOWN

    def decoded(self, node: ast.expr, text: str | None) -> Value:
        value = Value(GAP if text is None else text, True, frozenset([DECODED]), assembled=True)
        if text is not None:
            self.collector.encoded(node, text)
        return self.collector.address(node, value)

    def _field(self, node: ast.Attribute) -> Value:
        whole = self.value(node.value)
        if whole.parts and (given := dict(whole.parts).get(node.attr)):
            return given
        value = self.attribute(whole, node.attr)
        # A field of an object that was made from the environment is one setting.
        is_setting = whole.marks and whole.name != ENVIRON and node.attr != "__dict__"
        return some_variables(value) if is_setting else value

    def _constant(self, node: ast.Constant) -> Value:
        text = node.value
        if isinstance(text, bytes):
            text = text.decode("latin-1")
        elif not isinstance(text, str):
            if isinstance(text, int) and text <= 0x10FFFF:
                return Value(str(int(text)), True, name=NUMBER)
            return CONSTANT
        width = (node.end_col_offset or 0) - node.col_offset
        if width > 3.5 * len(text) > 10 and self._is_escaped(node, text):
            return self.decoded(node, text)
        value = Value(text, True)
        return self.collector.address(node, value) if "://" in text else value

    def _is_escaped(self, node: ast.Constant, text: str) -> bool:
        # Printable ASCII never needs escapes. The parts of an f-string all claim its whole width.
        return (
            node.lineno == node.end_lineno
            and text.isascii()
            and text.isprintable()
            and f"\\x{ord(text[0]):02x}\\x{ord(text[1]):02x}" in self.escapes
        )

    def _formatted(self, node: ast.JoinedStr) -> Value:
        pieces = []
        for piece in node.values:
            if isinstance(piece, ast.FormattedValue):
                pieces.append(self.value(piece.value))
                if piece.format_spec:
                    self.value(piece.format_spec)
            elif isinstance(piece, ast.Constant):
                pieces.append(Value(str(piece.value), True))
        value = concatenated(pieces)
        is_literal = node.values and isinstance(node.values[0], ast.Constant)
        return self.collector.address(node, value) if is_literal else value

    def _operation(self, node: ast.BinOp) -> Value:
        operator = type(node.op)
        operands: list[ast.expr] = []
        left: ast.expr = node
        while isinstance(left, ast.BinOp) and type(left.op) is operator:
            operands.append(left.right)
            left = left.left
        values = [self.value(operand) for operand in (left, *reversed(operands))]
        if operator is ast.Add:
            value = added(values)
            spelled = sum(last_name(operand) == "chr" for operand in operands)
            if spelled >= _SHORTEST_SPELLING and value.known:
                return self.decoded(node, value.text)
            return value
        if operator is ast.Div and values[0].name != NUMBER:
            return concatenated(values, "/")
        if operator is ast.Mod and values[0].name != NUMBER:
            fields = [value for _, value in values[1].parts] or values[1:]
            return filled(values[0], _PERCENT_FIELD, fields, values[1:])
        if operator is ast.BitOr and any(value.name == ENVIRON for value in values):
            return mixed(values)._replace(name=ENVIRON)
        return mixed(values)

    def _subscript(self, node: ast.Subscript) -> Value:
        whole, key = self.value(node.value), self.value(node.slice)
        match node.slice:
            case ast.Slice(None, None, ast.UnaryOp(ast.USub(), ast.Constant(1))) if whole.known:
                text = whole.text[: -vocabulary.TEXT : -1]
                return Value(text, whole.constant, whole.marks, assembled=True).marked(DECODED)
            case ast.Slice():
                return whole.opaque()
        return self.item(node, whole, key)

    def item(self, node: ast.expr, whole: Value, key: Value) -> Value:
        self.sensitive |= whole.name == ENVIRON
        if whole.name in ("sys.modules", "globals()", "builtins") or whole.name.endswith(
            "__dict__"
        ):
            self.collector.looked_up(node, key)
            if not key.known:
                return UNKNOWN
            if whole.name == "sys.modules":
                return self.imported(key.text)
            if whole.name == "globals()":
                return self.look_up(key.text)
            return self.attribute(Value(name=whole.name.removesuffix(".__dict__")), key.text)
        return member(whole, key)

    def _sequence(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        values = [self.value(each) for each in node.elts]
        if len(values) > 1 and all(value.name == NUMBER and value.known for value in values):
            text = "".join(chr(int(value.text)) for value in values[: vocabulary.TEXT])
            return Value(text, True, name=CODES)
        if len(values) > vocabulary.PARTS and all(value.known for value in values):
            values = [concatenated(values)]  # enough for `"".join`
        return container([(None, value) for value in values])

    def _dict(self, node: ast.Dict) -> Value:
        members: list[tuple[str | None, Value]] = []
        is_environment = False
        for key_node, value_node in zip(node.keys, node.values, strict=True):
            key, value = self.value(key_node) if key_node else UNKNOWN, self.value(value_node)
            is_environment |= key_node is None and value.name == ENVIRON
            members.append((key.text if key.known else GAP, value))
            if key.marks:
                members.append((GAP, key))
        whole = container(members)
        return whole._replace(name=ENVIRON) if is_environment else whole

    def _any_of(self, nodes: Sequence[ast.expr]) -> Value:
        value = self.value(nodes[0])
        for node in nodes[1:]:
            value = either(value, self.value(node))
        return value

    def _conditional(self, node: ast.IfExp) -> Value:
        self.value(node.test)
        return self._any_of((node.body, node.orelse))

    def _comparison(self, node: ast.Compare) -> Value:
        for operand in (node.left, *node.comparators):
            self.value(operand)
        return UNKNOWN

    def _walrus(self, node: ast.NamedExpr) -> Value:
        value = self.value(node.value)
        self.assign(node.target, value)
        return value

    def _comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
    ) -> Value:
        outer = self.scope
        self.scope = Scope(outer, outer.label)
        try:
            source = UNKNOWN
            for loop in node.generators:
                source = self.value(loop.iter)
                self.assign(loop.target, iterated(source, any(map(selects, loop.ifs))))
                for test in loop.ifs:
                    self.value(test)
            if isinstance(node, ast.DictComp):
                table = mixed([self.value(node.key), self.value(node.value)])
                return table._replace(name=ENVIRON) if ENVIRONMENT in table.marks else table
            value = self.value(node.elt)
        finally:
            self.scope = outer
        match node.elt:
            case ast.Call(ast.Name("chr"), [ast.Name()]) if source.name == CODES:
                return container([(None, self.decoded(node, source.text))])
            case ast.Call(ast.Name("chr")) | ast.BinOp(_, ast.BitXor()) if value.constant:
                return self.decoded(node, None)
        return value.opaque()


def iterated(whole: Value, selective: bool) -> Value:
    """Return a loop's variable. A loop that selects from the environment reads some variables."""
    value = element(whole)
    return some_variables(value) if selective else value


def added(values: Sequence[Value]) -> Value:
    if any(value.parts for value in values):
        return container([part for v in values for part in v.parts or [(None, v.opaque())]])
    if any(value.name in (NUMBER, CODES) for value in values):
        return mixed(values)
    return concatenated(values)


def filled(
    template: Value, field: re.Pattern[str], positional: Sequence[Value], given: Sequence[Value]
) -> Value:
    """Return a format string with its fields filled in. Named fields stay unknown."""
    pieces = []
    fills = iter(positional)
    for text in field.split(template.text[: vocabulary.TEXT], vocabulary.PARTS):
        pieces += [Value(text), next(fills, UNKNOWN)]
    whole = mixed([template, *given])
    return whole._replace(text=concatenated(pieces[:-1]).text, assembled=True)
