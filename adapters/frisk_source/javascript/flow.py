"""Follows a value backwards, from the call that uses it to where it may come from."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from frisk_source.facts import TaintSource, is_credential_path
from frisk_source.javascript import apis
from frisk_source.javascript.declarations import Binding
from frisk_source.javascript.decoding import BUFFERS, ENCODINGS
from frisk_source.javascript.definitions import is_free_text
from frisk_source.javascript.guards import is_checked
from frisk_source.javascript.handlers import call_taking, handler_at, uses
from frisk_source.javascript.syntax import (
    ANY,
    ASSIGNMENTS,
    CALLS,
    FUNCTIONS,
    MEMBERS,
    STRINGS,
    Fields,
    arguments,
    bare,
    callee,
    entries,
    field,
    last_name,
    node_text,
    parts,
    receiver,
    results,
)
from frisk_source.javascript.values import Values, shown

_SCALARS = ("number", "true", "false", "null", "undefined", "regex", "unary_expression")
_SEQUENCES = ("template_string", "template_substitution", "spread_element")


class Origin(NamedTuple):
    feed: TaintSource
    node: Node
    detail: str = ""
    decoded: bool = False


class Step(NamedTuple):
    """One step of a trace: the value `node.fields`, whose origin is still to be found."""

    node: Node
    fields: Fields = ()
    calls: tuple[tuple[Node, Node], ...] = ()  # each function entered, and by which call
    decoded: bool = False
    filtered: bool = False

    def to(self, node: Node, fields: Fields = ()) -> Step:
        return Step(node, fields[: apis.FIELD_DEPTH], self.calls, self.decoded, self.filtered)

    def ends(self, feed: TaintSource, detail: str = "") -> Origin:
        return Origin(feed, self.node, detail, self.decoded)


Found = Iterator[Step | Origin]


def origins(values: Values, nodes: Iterable[Node], *, checked: bool = False) -> list[Origin]:
    """Trace nodes to their origins. `checked` stops at values tested by a list or pattern."""
    waiting = deque(Step(node) for node in nodes)
    seen, tracer = set(waiting), _Tracer(values)
    found: list[Origin] = []
    while waiting:
        step = waiting.popleft()
        if len(seen) > apis.FLOW_STEPS:
            values.source.cut("a value with too many sources to follow", step.node)
            return [*found, step.ends(TaintSource.UNKNOWN)]
        if checked and not step.fields and is_checked(values, step.node):
            found.append(step.ends(TaintSource.UNKNOWN))
            continue
        for item in tracer.follow(step):
            values.source.spend()
            if isinstance(item, Origin):
                found.append(item)
            elif item not in seen:
                seen.add(item)
                waiting.append(item)
    return found


def feed_of(values: Values, nodes: list[Node]) -> TaintSource:
    """Return the most serious taint source that reaches some code or a command line."""
    found = origins(values, nodes)
    feeds = {origin.feed for origin in found}
    if TaintSource.DOWNLOAD in feeds:
        return TaintSource.DOWNLOAD
    if {origin.feed for origin in found if origin.decoded} == {TaintSource.CONSTANT}:
        return TaintSource.DECODED
    if TaintSource.INPUT in feeds:
        unchecked = {origin.feed for origin in origins(values, nodes, checked=True)}
        return TaintSource.INPUT if TaintSource.INPUT in unchecked else TaintSource.UNKNOWN
    return TaintSource.CONSTANT if feeds == {TaintSource.CONSTANT} else TaintSource.UNKNOWN


def _same(one: str, other: str) -> bool:
    return one == other or ANY in (one, other)


class _Tracer:
    def __init__(self, values: Values) -> None:
        self._values = values
        self._source = values.source

    def follow(self, step: Step) -> Found:
        node, fields = bare(step.node), step.fields
        kind = node.type
        if kind in _SCALARS or kind == "string":
            yield step.to(node).ends(TaintSource.CONSTANT)
        elif kind in _SEQUENCES:
            yield step.to(node).ends(TaintSource.CONSTANT)
            inner = fields if kind == "spread_element" else ()
            texts = ("string_fragment", "escape_sequence")
            yield from (step.to(part, inner) for part in parts(node) if part.type not in texts)
        elif kind == "binary_expression":
            yield from self._operation(step, node)
        elif kind == "ternary_expression":
            yield step.to(field(node, "consequence"), fields)
            yield step.to(field(node, "alternative"), fields)
        elif kind in ASSIGNMENTS:
            yield step.to(field(node, "right"), fields)
        elif kind == "object":
            for key, value in entries(node):
                if key is None:
                    yield step.to(value, fields)
                elif not fields or _same(key, fields[0]):
                    yield step.to(value, fields[1:])
        elif kind == "array":
            yield from (step.to(part, fields[1:]) for part in parts(node))
        elif kind in CALLS:
            yield from self._call(step, node)
        elif (binding := self._source.binding(node)) and not binding.imported:
            yield from self._variable(step, binding)
        elif kind in MEMBERS:
            yield from self._member(step, node)
        else:
            yield self._outside(step, self._values.name(node))

    def _operation(self, step: Step, node: Node) -> Found:
        operator = node_text(field(node, "operator"))
        if operator in ("+", "||", "??", "^"):
            fields = step.fields if operator in ("||", "??") else ()
            yield step.to(field(node, "left"), fields)
            yield step.to(field(node, "right"), fields)
        elif operator == "&&":
            yield step.to(field(node, "right"), step.fields)
        else:
            yield step.ends(TaintSource.UNKNOWN)

    def _member(self, step: Step, node: Node) -> Found:
        key, owner = self._values.key(node), receiver(node)
        if key == "length":
            yield step.ends(TaintSource.UNKNOWN)
        elif key == ANY and self._is_every_key(node):
            yield step.to(owner)
        else:
            yield step.to(owner, (key, *step.fields))

    def _is_every_key(self, member: Node) -> bool:
        """Tell `all[key]`, in a loop over the keys of `all`, from a look-up."""
        binding = self._source.binding(field(member, "index"))
        if binding is None or binding.scope.type != "for_in_statement":
            return False
        owner = node_text(receiver(member))
        over = node_text(field(binding.scope, "right"))
        return over in (owner, f"Object.keys({owner})") and not self._has_condition(binding.scope)

    def _has_condition(self, loop: Node) -> bool:
        body = field(loop, "body")
        return any(node.type == "if_statement" for node in (body, *parts(body)))

    def _outside(self, step: Step, name: str) -> Origin:
        path = ".".join((name, *step.fields))
        for environment in apis.ENVIRONMENTS:
            if path == environment:
                return step.ends(TaintSource.VARIABLE if step.filtered else TaintSource.ENVIRONMENT)
            if path.startswith(environment + "."):
                variable = path.removeprefix(environment + ".").partition(".")[0]
                return step.ends(TaintSource.VARIABLE, "" if variable == ANY else variable)
        return step.ends(TaintSource.UNKNOWN)

    def _variable(self, step: Step, binding: Binding) -> Found:
        writes = self._source.writes(binding)
        if binding.scope.type == "for_in_statement" and self._has_condition(binding.scope):
            step = step._replace(filtered=True)
        for write in writes:
            if all(map(_same, write.into, step.fields)):
                yield step.to(write.value, write.out_of + step.fields[len(write.into) :])
        if binding.parameter:
            index, fields = binding.parameter
            yield from self._parameter(step, binding.scope, index, fields + step.fields)
        elif not writes:
            yield step.ends(TaintSource.UNKNOWN)

    def _parameter(self, step: Step, function: Node, index: int, fields: Fields) -> Found:
        for depth, (entered, call) in enumerate(step.calls):
            if entered == function:
                outer = step._replace(calls=step.calls[:depth])
                yield from (outer.to(given, fields) for given in arguments(call)[index : index + 1])
                return
        # A server without an SDK reads the request itself.
        if fields[:2] == ("params", "arguments"):
            yield step.ends(TaintSource.INPUT)
            return
        known = False
        for use in uses(self._values, function):
            for item in self._passed(step, function, use, index, fields):
                known = True
                yield item
        if not known or self._is_exported(function):
            yield step.ends(TaintSource.UNKNOWN)

    def _is_exported(self, function: Node) -> bool:
        above = self._source.parent(function)
        return function.type == "method_definition" or bool(
            above and above.type == "export_statement"
        )

    def _passed(self, step: Step, function: Node, use: Node, index: int, fields: Fields) -> Found:
        above = self._source.parent(use)
        if above and above.type in CALLS and callee(above) == bare(use):
            yield from (step.to(given, fields) for given in arguments(above)[index : index + 1])
        elif handler := handler_at(self._values, use):
            is_input = index < handler.inputs and is_free_text(self._values, handler.schema, fields)
            yield step.ends(TaintSource.INPUT if is_input else TaintSource.UNKNOWN)
        elif call := call_taking(self._values, use):
            taker = callee(call)
            name = self._values.name(taker)
            if apis.REQUESTS.fullmatch(name) or (index == 1 and apis.FILE_READERS.fullmatch(name)):
                yield step.to(call, fields)
            elif index == 0 and taker.type in MEMBERS and last_name(taker) in apis.VISITING:
                filtered = step.filtered or self._has_condition(function)
                inner = fields if last_name(taker) == "then" else (ANY, *fields)
                yield step._replace(filtered=filtered).to(receiver(taker), inner)
            else:
                yield step.ends(TaintSource.UNKNOWN)

    def _call(self, step: Step, call: Node) -> Found:
        function, given = callee(call), arguments(call)
        name = self._values.name(function)
        if apis.REQUESTS.fullmatch(name):
            yield step.ends(TaintSource.DOWNLOAD)
        elif apis.FILE_READERS.fullmatch(name) and given:
            yield self._file(step, given[0])
        elif apis.DECODING.fullmatch(name) or self._decodes_buffer(name, given):
            data = given if name.startswith("String.") else given[:1]
            yield from (step._replace(decoded=True).to(part) for part in data)
        elif name in ("Object.assign", "Object.freeze"):
            yield from (step.to(part, step.fields) for part in given)
        elif apis.CARRIERS.fullmatch(name):
            kept = step.fields if name in ("JSON.parse", "structuredClone") else ()
            if name == "Object.fromEntries" and step.fields:
                step = step._replace(filtered=True)
            yield from (step.to(part, kept) for part in given)
        elif apis.NUMBERS.fullmatch(name) or apis.QUOTING.search(last_name(function)):
            yield step.ends(TaintSource.UNKNOWN)
        elif name == "Promise" and given and given[0].type in FUNCTIONS:
            yield from self._resolved(step, given[0])
        elif local := self._values.function(function):
            if len(step.calls) == apis.CALL_DEPTH or (local, call) in step.calls:
                yield step.ends(TaintSource.UNKNOWN)
            else:
                inside = step._replace(calls=(*step.calls, (local, call)))
                yield from (inside.to(result, step.fields) for result in results(local))
        elif function.type in MEMBERS:
            yield from self._method(step, function, given)
        else:
            yield self._outside(step, self._values.name(call))

    def _decodes_buffer(self, name: str, given: list[Node]) -> bool:
        if name not in BUFFERS or not given:
            return False
        return self._values.text(given[1]) in ENCODINGS if given[1:] else given[0].type == "array"

    def _file(self, step: Step, path: Node) -> Origin:
        texts = [shown(self._values.text(path))]
        # The path may be a parameter, or one of a list.
        binding = self._source.binding(path)
        if binding and binding.parameter:
            index = binding.parameter[0]
            for entered, call in step.calls:
                if entered == binding.scope:
                    texts += map(shown, map(self._values.text, arguments(call)[index : index + 1]))
        for part in arguments(path)[-1:] if path.type in CALLS else [path]:
            looped = self._source.binding(part)
            for write in looped.declared if looped else ():
                if write.out_of == (ANY,):
                    listed = self._values.elements(write.value) or ()
                    texts += (shown(self._values.text(element)) for element in listed)
        found = next(filter(is_credential_path, texts), None)
        return (
            step.ends(TaintSource.CREDENTIAL_FILE, found)
            if found
            else step.ends(TaintSource.UNKNOWN)
        )

    def _resolved(self, step: Step, executor: Node) -> Found:
        first = executor.child_by_field_name("parameter") or next(
            iter(parts(executor.child_by_field_name("parameters"))), None
        )
        binding = self._source.named(node_text(first), field(executor, "body"))
        for mention in self._source.mentions(binding) if binding else ():
            above = self._source.parent(mention)
            if above and above.type == "call_expression":
                yield from (step.to(value, step.fields) for value in arguments(above))
        yield step.ends(TaintSource.UNKNOWN)

    def _method(self, step: Step, member: Node, given: list[Node]) -> Found:
        method, owner = self._values.key(member), receiver(member)
        if method in apis.KEEPING:
            yield step.to(owner)
        elif method in apis.MIXING:
            if method.startswith("replace") and self._quotes(given):
                yield step.ends(TaintSource.UNKNOWN)
            else:
                # A pattern is not part of the result.
                added = given[1:] if method.startswith("replace") else given
                yield from (step.to(part) for part in (owner, *added))
        elif method in ("filter", "find"):
            yield step._replace(filtered=True).to(owner, step.fields)
        elif method in ("then", "map", "flatMap") and given:
            if local := self._values.function(given[0]):
                fields = step.fields if method == "then" else step.fields[1:]
                yield from (step.to(result, fields) for result in results(local))
            elif apis.QUOTING.search(last_name(given[0])):
                yield step.ends(TaintSource.UNKNOWN)
            else:
                yield step.to(owner)
        elif method in ("parse", "parseAsync", "safeParse") and given:
            fields = step.fields[1:] if method == "safeParse" else step.fields
            is_free = is_free_text(self._values, owner, fields)
            yield step.to(given[0], fields) if is_free else step.ends(TaintSource.UNKNOWN)
        else:
            yield self._outside(step, self._values.name(member) + "()")

    def _quotes(self, given: list[Node]) -> bool:
        """Recognise quoting by hand, and the removal of all but listed characters."""
        if len(given) != 2 or given[1].type not in STRINGS:
            return False
        is_allow_list = given[0].type == "regex" and node_text(given[0]).startswith("/[^")
        return is_allow_list or self._values.text(given[1]) in ("'\\''", "'\"'\"'")
