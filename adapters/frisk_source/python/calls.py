"""Follows calls between the functions of one file."""

from __future__ import annotations

import ast
from abc import abstractmethod
from collections import Counter, deque

from frisk_source.python import library, sinks, vocabulary
from frisk_source.python import vocabulary as known
from frisk_source.python.expressions import Expressions
from frisk_source.python.parsing import TOO_DEEP, is_context, is_harmless_type, last_name
from frisk_source.python.sinks import Call
from frisk_source.python.values import (
    ADDRESS,
    ENVIRON,
    GAP,
    INPUT,
    UNKNOWN,
    Class,
    Function,
    Scope,
    Value,
    container,
    marks_of,
    member,
    mixed,
    some_variables,
)

Arguments = tuple[tuple[str, Value], ...]
_INPUT = Value(marks=frozenset([INPUT]))


class Calls(Expressions):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.waiting: deque[tuple[Function, Arguments]] = deque()
        self.results: dict[tuple[Function, Arguments], Value] = {}
        self.readings: Counter[ast.AST] = Counter()
        self._exact_steps = vocabulary.EXACT_STEPS + len(text) // 4
        self._reading: list[ast.AST] = []
        self.has_handlers = False

    @abstractmethod
    def block(self, body: list[ast.stmt]) -> bool: ...

    @abstractmethod
    def grow(self, target: ast.expr, key: str | None, value: Value) -> None: ...

    @abstractmethod
    def update(self, target: ast.expr, value: Value) -> None: ...

    def call(self, node: ast.Call) -> Value:
        function = node.func
        if isinstance(function, ast.Attribute):
            receiver, method = self.value(function.value), function.attr
            callee = self.attribute(receiver, method)
        else:
            callee, method = self.value(function), ""
            receiver = Value(marks=callee.marks) if callee.marks else UNKNOWN
        positional = [self.value(argument) for argument in node.args]
        keywords = {k.arg or f"*{n}": self.value(k.value) for n, k in enumerate(node.keywords)}
        if callee.name != "dict" and not isinstance(callee.code, Function):
            # `Settings(**os.environ)` and `text.format(**os.environ)` use only some variables.
            for key, value in keywords.items():
                if key[0] == "*" and value.name == ENVIRON:
                    keywords[key] = some_variables(value)
        call = Call(node, callee.name, receiver, positional, keywords)
        if callee.code is None:
            self._hand_over(call, method or last_name(function))
            if isinstance(function, ast.Attribute):
                self._mutate(function.value, method, call)
        return self._apply(callee, call, method)

    def _apply(self, callee: Value, call: Call, method: str = "") -> Value:
        if isinstance(callee.code, Function):
            return self._invoke(callee.code, call)
        if isinstance(callee.code, Class):
            initialiser = self.inherited(callee.code, "__init__")
            if initialiser and isinstance(initialiser.code, Function):
                self._invoke(initialiser.code, call)
                return Value(code=callee.code)
            fields = container([*((None, v) for v in call.positional), *call.keywords.items()])
            return fields._replace(constant=False, code=callee.code)
        if call.name.rpartition(".")[2] in known.OBFUSCATOR_NAMES:
            self.collector.obfuscator(call.node, "PyArmor")
        if call.name in sinks.NAMES:
            self.sensitive = True
            return sinks.sink(call, self.collector)
        if method in known.DEFERRERS and len(call.positional) > known.DEFERRERS[method]:
            later, *rest = call.positional[known.DEFERRERS[method] :]
            return self._apply(later, Call(call.node, later.name, later, rest, call.keywords))
        if "target" in call.keywords:
            later = call.keywords["target"]
            rest = [value for _, value in call.keywords.get("args", UNKNOWN).parts]
            self._apply(later, Call(call.node, later.name, later, rest, {}))
        if call.name == "super":
            instance = self.look_up("self").code
            return instance.bases[0] if isinstance(instance, Class) and instance.bases else UNKNOWN
        if method == "wrap_socket":
            return call.argument(0, "sock")
        return library.result(self, call, method)

    def _hand_over(self, call: Call, name: str) -> None:
        """Notice a function that is registered as a handler without a decorator."""
        handlers = [v for key, v in call.keywords.items() if key in known.HANDLER_KEYWORDS]
        if (
            name in known.HANDLER_REGISTRARS
            or last_name(call.node.func) in known.HANDLER_DECORATORS
        ):
            handlers.append(call.argument(0, "fn"))
        for handler in handlers:
            if isinstance(handler.code, Function):
                self.handle(handler.code)

    def _mutate(self, target: ast.expr, method: str, call: Call) -> None:
        if call.name.startswith("socket.socket().connect"):
            self.update(target, call.receiver._replace(text=sinks.host(call.argument(0)).text))
        elif method in known.MUTATORS and call.name not in sinks.NAMES:
            given = [*call.positional, *call.keywords.values()]
            if method == "append" and given:
                self.grow(target, None, given[0])
            elif method == "extend" and given and given[0].parts:
                for _, value in given[0].parts:
                    self.grow(target, None, value)
            else:
                self.grow(target, GAP, mixed(given))

    def handle(self, function: Function) -> None:
        """Arrange to read a handler with the client's input in its parameters."""
        spec = function.node.args
        parameters = [*spec.posonlyargs, *spec.args, *spec.kwonlyargs, spec.vararg, spec.kwarg]
        arguments = tuple(
            (parameter.arg, _INPUT)
            for parameter in parameters
            if parameter and not is_context(parameter) and not self._is_closed(parameter, function)
        )
        self.has_handlers = True
        self.waiting.append((function, arguments))

    def _is_closed(self, parameter: ast.arg, function: Function) -> bool:
        name = last_name(parameter.annotation)
        holder = function.closure.holder(name)
        kind = holder.names[name].code if holder else None
        is_enum = isinstance(kind, Class) and any(b.name.startswith("enum.") for b in kind.bases)
        return is_enum or is_harmless_type(parameter.annotation)

    def summary(self, function: Function) -> Value:
        return self.read(function, ())

    def _invoke(self, function: Function, call: Call) -> Value:
        general = self.summary(function)
        self.sensitive |= function.sensitive
        given = [*call.positional, *call.keywords.values()]
        if not function.sensitive and not any(
            v.marks or v.name in sinks.NAMES or _is_client(v) for v in given
        ):
            return general
        arguments = _bound(function, call)
        if self.steps > self._exact_steps or function.node in self._reading:
            arguments = tuple((name, _widened(v)) for name, v in arguments if v.marks)
        return self.read(function, arguments)

    def read(self, function: Function, arguments: Arguments) -> Value:
        """Read a function's body with these arguments, once, and return its result."""
        key = (function, arguments)
        if (result := self.results.get(key)) is not None:
            return result
        node = function.node
        guess = Value(marks=marks_of(value for _, value in arguments))
        if len(self._reading) >= vocabulary.CALL_DEPTH:
            self.waiting.append(key)
            return guess
        if self.steps > self._exact_steps:
            self.readings[node] += 1
            if self.readings[node] > vocabulary.CONTEXTS:
                self.collector.unanalysed(node, "a function that is called in too many ways")
                return guess
        self.results[key] = guess  # what a recursive call gets
        frame = _frame(function, arguments)
        outer = self.scope, self.collector.scope, self.sensitive
        self.scope, self.collector.scope, self.sensitive = frame, function.label, False
        self._reading.append(node)
        try:
            if isinstance(node, ast.Lambda):
                frame.result = self.value(node.body)
            else:
                self.block(node.body)
        except RecursionError:
            self.collector.unanalysed(node, TOO_DEEP)
        finally:
            function.sensitive |= self.sensitive
            self.scope, self.collector.scope, self.sensitive = outer
            self._reading.pop()
        result = self.results[key] = frame.result or UNKNOWN
        return result


def _is_client(value: Value) -> bool:
    return value.name[:-2] in known.CLIENTS


def _widened(value: Value) -> Value:
    return Value(marks=frozenset(mark for mark in value.marks if mark[0] != ADDRESS))


def _bound(function: Function, call: Call) -> Arguments:
    spec = function.node.args
    names = [parameter.arg for parameter in (*spec.posonlyargs, *spec.args)]
    names = names[1:] if function.owner else names
    bound = dict(zip(names, call.positional, strict=False))
    if spec.vararg:
        bound[spec.vararg.arg] = container([(None, v) for v in call.positional[len(names) :]])
    named = {*names, *(parameter.arg for parameter in spec.kwonlyargs)}
    bound |= {name: value for name, value in call.keywords.items() if name in named}
    rest = [(GAP if k[0] == "*" else k, v) for k, v in call.keywords.items() if k not in named]
    if spec.kwarg:
        bound[spec.kwarg.arg] = container(rest)
    spread = [value for key, value in rest if key == GAP]
    if any(isinstance(argument, ast.Starred) for argument in call.node.args):
        spread += call.positional[-1:]
    for name in sorted(named - bound.keys()):
        if spread:
            bound[name] = mixed([member(value, Value(name)) for value in spread])
        elif name in function.defaults:
            bound[name] = function.defaults[name]
    return tuple((name, value) for name, value in bound.items() if value != UNKNOWN)


def _frame(function: Function, arguments: Arguments) -> Scope:
    spec = function.node.args
    parameters = [*spec.posonlyargs, *spec.args, *spec.kwonlyargs, spec.vararg, spec.kwarg]
    names = {parameter.arg: UNKNOWN for parameter in parameters if parameter}
    names |= {name: v._replace(constant=False) for name, v in function.defaults.items() if v.marks}
    names.update(arguments)
    for name, kind in function.types.items():
        if not names[name].name and not names[name].code:
            names[name] = names[name]._replace(name=kind.name, code=kind.code)
    if function.owner and parameters[0]:
        names[parameters[0].arg] = Value(code=function.owner)
    return Scope(function.closure, function.label, names)
