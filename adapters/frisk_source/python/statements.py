"""Reads a file's statements in order, and then the functions that it defines."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from frisk_source.facts import Fact
from frisk_source.python import vocabulary
from frisk_source.python.definitions import Definitions
from frisk_source.python.expressions import added, iterated
from frisk_source.python.parsing import TOO_DEEP, loop_selects, vetted
from frisk_source.python.values import INPUT, UNKNOWN, Value, either, mixed

_EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)


class Reader(Definitions):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._in_loop = False
        self._statements: dict[type, Callable[[Any], object]] = {
            ast.Expr: self._expression,
            ast.Return: self.give,
            ast.AugAssign: self._augment,
            ast.ClassDef: self.define_class,
            ast.If: self._if,
            ast.Match: self._match,
            ast.Import: self._import,
            ast.ImportFrom: self._import_from,
            **dict.fromkeys((ast.Assign, ast.AnnAssign), self._assignment),
            **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), self.define_function),
            **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), self._loop),
            **dict.fromkeys((ast.With, ast.AsyncWith), self._with),
            **dict.fromkeys((ast.Try, ast.TryStar), self._try),
            **dict.fromkeys((ast.Global, ast.Nonlocal), self._declare),
        }

    def facts(self, tree: ast.Module) -> list[Fact]:
        for statement in tree.body:
            try:
                self.block([statement])
            except RecursionError:
                self.collector.unanalysed(statement, TOO_DEEP)
        roots = list(self.waiting)
        for _ in range(vocabulary.ROUNDS):
            # Drop cached results: calls made at import time saw only the names defined so far.
            self.results.clear()
            self.readings.clear()
            self.stale = False
            while self.waiting:
                self.read(*self.waiting.popleft())
            if not self.stale:
                break
            self.waiting.extend(roots)
        return self.collector.facts()

    def block(self, body: list[ast.stmt]) -> bool:
        """Read statements, and say whether control can reach their end."""
        for statement in body:
            self._statements.get(type(statement), self.value)(statement)
        return not (body and isinstance(body[-1], _EXITS))

    def _branches(self, branches: Sequence[Callable[[], bool]]) -> bool:
        """Read each branch from the same state and merge. Return whether a name gained a mark."""
        scope, outer = self.scope, self.scope.undo
        written: dict[str, list[Value]] = {}
        continuing = 0
        for branch in branches:
            undo: dict[str, Value | None] = {}
            scope.undo = undo
            try:
                continues = branch()
            finally:
                scope.undo = outer
            continuing += continues
            for name, old in undo.items():
                if continues:
                    written.setdefault(name, []).append(scope.names[name])
                if old is not None:
                    scope.names[name] = old
                elif continues:
                    del scope.names[name]
        spread = False
        for name, values in written.items():
            old = scope.names.get(name)
            if old is not None and len(values) < continuing:
                values.append(old)
            new = reduce(either, values)
            spread |= old is not None and not new.marks <= old.marks
            scope.bind(name, new)
        return spread

    def _if(self, node: ast.If) -> None:
        chain = [node]
        while len(rest := chain[-1].orelse) == 1 and isinstance(rest[0], ast.If):
            chain.append(rest[0])
        for link in chain:
            self.value(link.test)
        branches = [partial(self._guarded, link.test, True, link.body) for link in chain]
        self._branches([*branches, partial(self._guarded, node.test, False, rest)])

    def _guarded(self, test: ast.expr, outcome: bool, body: list[ast.stmt]) -> bool:
        if self.has_handlers:
            for name, allowed in vetted(test, outcome):
                value = self.scope.names.get(name, UNKNOWN)
                if INPUT in value.marks and not (allowed and INPUT in self.value(allowed).marks):
                    self.scope.bind(name, Value(marks=value.marks - {INPUT}))
        return self.block(body)

    def _match(self, node: ast.Match) -> None:
        subject = self.value(node.subject).opaque()

        def read(case: ast.match_case) -> bool:
            for pattern in ast.walk(case.pattern):
                if name := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                    self.scope.bind(name, subject)
            if case.guard:
                self.value(case.guard)
            return self.block(case.body)

        self._branches([*(partial(read, case) for case in node.cases), _skip])

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        def read() -> bool:
            if isinstance(node, ast.While):
                self.value(node.test)
            else:
                whole = self.value(node.iter)
                self.assign(
                    node.target, iterated(whole, bool(whole.marks) and loop_selects(node.body))
                )
            self.block(node.body)
            return True

        nested, self._in_loop = self._in_loop, True
        try:
            # Only the outermost loop is read again, or nesting would cost exponential time.
            if self._branches([read, _skip]) and not nested:
                self._branches([read, _skip])
        finally:
            self._in_loop = nested
        self.block(node.orelse)

    def _with(self, node: ast.With | ast.AsyncWith) -> None:
        for item in node.items:
            value = self.value(item.context_expr)
            if item.optional_vars:
                self.assign(item.optional_vars, value)
        self.block(node.body)

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        def recover(handler: ast.ExceptHandler) -> bool:
            if handler.type:
                self.value(handler.type)
            if handler.name:
                self.scope.bind(handler.name, UNKNOWN)
            return self.block(handler.body)

        self.block(node.body)
        recoveries = [partial(recover, handler) for handler in node.handlers]
        self._branches([partial(self.block, node.orelse), *recoveries])
        self.block(node.finalbody)

    def _expression(self, node: ast.Expr) -> None:
        if not isinstance(node.value, ast.Constant):  # a docstring
            self.value(node.value)

    def _assignment(self, node: ast.Assign | ast.AnnAssign) -> None:
        if node.value:
            value = self.value(node.value)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self.assign(target, value)

    def _augment(self, node: ast.AugAssign) -> None:
        values = [self.value(node.target), self.value(node.value)]
        self.assign(node.target, added(values) if isinstance(node.op, ast.Add) else mixed(values))

    def _import(self, node: ast.Import) -> None:
        for alias in node.names:
            module = alias.name if alias.asname else alias.name.partition(".")[0]
            self.write(alias.asname or module, self.imported(module))

    def _import_from(self, node: ast.ImportFrom) -> None:
        module = "." * node.level + (node.module or "")
        for alias in node.names:
            if alias.name == "*":
                self.import_all(module)
            else:
                self.write(alias.asname or alias.name, self.imported(f"{module}.{alias.name}"))

    def _declare(self, node: ast.Global | ast.Nonlocal) -> None:
        for name in node.names:
            holder = self.scope.holder(name) if isinstance(node, ast.Nonlocal) else self.module
            if holder and holder is not self.scope:
                self.scope.outer[name] = holder


def _skip() -> bool:
    return True
