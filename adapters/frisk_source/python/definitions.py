"""Reads the statements that bind names: assignments, functions and classes."""

from __future__ import annotations

import ast

from frisk_source.python import vocabulary
from frisk_source.python import vocabulary as known
from frisk_source.python.calls import Calls
from frisk_source.python.parsing import last_name
from frisk_source.python.values import (
    ENVIRON,
    GAP,
    UNKNOWN,
    Class,
    Function,
    Scope,
    Value,
    marks_of,
)

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef


class Definitions(Calls):
    def write(self, name: str, value: Value) -> None:
        if holder := self.scope.outer.get(name):
            holder.read.add(name)
            self.share(holder, name, value)
        else:
            self.scope.bind(name, value)

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.write(target.id, value)
        elif isinstance(target, ast.Attribute):
            owner = self.value(target.value).code
            if isinstance(owner, Class):
                self.share(owner.members, target.attr, value)
            else:
                self.grow(target.value, target.attr, value)
        elif isinstance(target, ast.Subscript):
            self.value(target.value)
            key = self.value(target.slice)
            self.grow(target.value, key.text if key.known else GAP, value)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, value.opaque())
        elif isinstance(target, ast.Tuple | ast.List):
            matched = len(value.parts) == len(target.elts)
            # Both halves of a connection, such as a reader and a writer, are that connection.
            rest = value if value.name[:-2] in known.CLIENTS else value.opaque()
            for index, each in enumerate(target.elts):
                self.assign(each, value.parts[index][1] if matched else rest)

    def grow(self, target: ast.expr, key: str | None, value: Value) -> None:
        """Put a value into the container or object that `target` names."""
        while isinstance(target, ast.Subscript | ast.Attribute):
            if isinstance(target, ast.Attribute) and isinstance(
                self._place(target.value).code, Class
            ):
                break
            target, key = target.value, GAP
        old = self._place(target)
        is_import = old.name and "()" not in old.name
        if old.code or (is_import and (old.name != ENVIRON or not value.marks)):
            return
        is_whole = old.parts or (old.constant and old.text == GAP and not old.marks)
        parts = old.parts
        if is_whole and len(parts) < vocabulary.PARTS:
            parts = (*parts, (key, value._replace(parts=())))
        elif is_whole:
            parts = ()
        constant = old.constant and value.constant
        self.update(
            target, old._replace(constant=constant, marks=marks_of((old, value)), parts=parts)
        )

    def _place(self, target: ast.expr) -> Value:
        """Return what a name, or an attribute of a name, holds, without reading any call again."""
        match target:
            case ast.Name(name):
                return self.look_up(name)
            case ast.Attribute(ast.Name(name), attribute):
                return self.attribute(self.look_up(name), attribute)
        return UNKNOWN

    def update(self, target: ast.expr, value: Value) -> None:
        """Change an object in place, in whichever scope holds it."""
        if isinstance(target, ast.Name):
            holder = self.scope.holder(target.id)
            if holder is self.scope:
                holder.bind(target.id, value)
            elif holder:
                self.share(holder, target.id, value)
        elif isinstance(target, ast.Attribute):
            owner = self._place(target.value).code
            if isinstance(owner, Class):
                self.share(owner.members, target.attr, value)

    def define(self, node: ast.Lambda | FunctionNode) -> Value:
        return Value(code=self._function(node, self.scope.label))

    def define_function(self, node: FunctionNode) -> None:
        function = self._function(node, self._label(node.name))
        decorators = [last_name(decorator) for decorator in node.decorator_list]
        function.owner = None if "staticmethod" in decorators else self.scope.owner
        function.is_property = "property" in decorators or "cached_property" in decorators
        for decorator, name in zip(node.decorator_list, decorators, strict=True):
            self.value(decorator)
            if name in known.HANDLER_DECORATORS:
                function.label = _given_name(decorator) or node.name
                self.handle(function)
        if "setter" not in decorators:
            self.write(node.name, Value(code=function))

    def define_class(self, node: ast.ClassDef) -> None:
        for extra in (*node.decorator_list, *node.keywords):
            self.value(extra)
        outer = self.scope
        members = Scope(outer, self._label(node.name))
        members.owner = Class(members, [self.value(base) for base in node.bases])
        self.scope = members
        try:
            self.block(node.body)
        finally:
            self.scope = outer
        self.write(node.name, Value(code=members.owner))

    def _label(self, name: str) -> str:
        return f"{self.scope.label}.{name}"[-200:] if self.scope.label else name

    def _function(self, node: ast.Lambda | FunctionNode, label: str) -> Function:
        closure = self.scope
        while closure.owner and closure.parent:  # a method does not see its class's names
            closure = closure.parent
        function, spec = Function(node, closure, label), node.args
        positional = [*spec.posonlyargs, *spec.args]
        defaults = [
            *zip(reversed(positional), reversed(spec.defaults), strict=False),
            *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
        ]
        function.defaults = {p.arg: self.value(default) for p, default in defaults if default}
        for parameter in (*positional, *spec.kwonlyargs):
            if parameter.annotation:
                kind = self.value(parameter.annotation)
                if kind.name in known.CLIENTS:
                    function.types[parameter.arg] = Value(name=f"{kind.name}()")
                elif isinstance(kind.code, Class):
                    function.types[parameter.arg] = kind
        self.waiting.append((function, ()))
        return function


def _given_name(decorator: ast.expr) -> str:
    if isinstance(decorator, ast.Call):
        for keyword in decorator.keywords:
            match keyword:
                case ast.keyword("name", ast.Constant(str(name))):
                    return name[:200]
    return ""
