"""Finds obfuscated code. Short names and long lines, as in minified code, don't count."""

from __future__ import annotations

import re

from tree_sitter import Node

from frisk_source.facts import Fact, FactKind, Obfuscation
from frisk_source.javascript import apis
from frisk_source.javascript.decoding import BUFFERS, ENCODINGS, readable
from frisk_source.javascript.handlers import outermost
from frisk_source.javascript.sinks import Placed, computed_names
from frisk_source.javascript.syntax import (
    CALLS,
    MEMBERS,
    STRINGS,
    arguments,
    callee,
    field,
    node_text,
)
from frisk_source.javascript.values import GAP, Values

_HEX_NAME = re.compile(rb"_0x[0-9a-f]{4,8}\b")
_SIGNATURES = {
    "a packer's wrapper": re.compile(rb"function\s*\(p,\s*a,\s*c,\s*k,\s*e,\s*[dr]\)"),
    "a rotated string array": re.compile(rb"""\[["']push["']\]\([\w$]+\[["']shift["']\]\(\)\)"""),
    "code in brackets and signs alone": re.compile(rb"\(!\[\]\+\[\]\)\[[\[\]()!+]{200}"),
}
# Letters and digits never need an escape.
_ESCAPED_LETTERS = re.compile(rb"\\(?:x|u00)[46][1-9a-fA-F](?:\\(?:x|u00)[2-7][0-9a-fA-F]){3,}")
_DECODER_WORDS = ("atob", "Buffer", "fromCharCode", "fromCodePoint", "unescape")
_GRAVE_NAMES = frozenset({"eval", "Function", "child_process", "exec", "execSync", "spawn", "vm"})


def obfuscation_facts(values: Values, sinks: list[tuple[Node, str]]) -> Placed:
    yield from _obfuscator(values)
    yield from _escaped(values)
    yield from _decoded(values)
    looked_up = [*computed_names(values.source), *(callee(call) for call, _ in sinks)]
    for node in dict.fromkeys(looked_up):
        yield from _hidden_name(values, node)


def _fact(how: Obfuscation, detail: str) -> Fact:
    return Fact(FactKind.OBFUSCATION, 0, name=how, detail=detail[: apis.DETAIL])


def _obfuscator(values: Values) -> Placed:
    source = values.source
    names: dict[bytes, Node] = {}
    for match in _HEX_NAME.finditer(source.data):
        if match[0] not in names and (node := source.at(match.start())).type == "identifier":
            names[match[0]] = node
            if len(names) == apis.OBFUSCATED_NAMES:
                yield next(iter(names.values())), _fact(Obfuscation.OBFUSCATOR, "many _0x names")
                return
    for what, signature in _SIGNATURES.items():
        for match in signature.finditer(source.data):
            node = source.at(match.start())
            if node.type not in ("comment", "string_fragment", "regex_pattern"):
                yield node, _fact(Obfuscation.OBFUSCATOR, what)
                return


def _encoded_text(node: Node, text: str) -> Placed:
    if len(text) >= apis.SHORTEST_ENCODED_TEXT and (plain := readable(text)):
        yield node, _fact(Obfuscation.ENCODED_TEXT, plain)


def _escaped(values: Values) -> Placed:
    source, done = values.source, 0
    for match in _ESCAPED_LETTERS.finditer(source.data):
        literal = source.parent(source.at(match.start())) if match.start() >= done else None
        if literal and literal.type in STRINGS:
            done = literal.end_byte
            yield from _encoded_text(literal, values.text(literal))


def _decoded(values: Values) -> Placed:
    for decoder in _DECODER_WORDS:
        for node in values.source.word(decoder):
            call = _call_of(values, node) if node.type.endswith("identifier") else None
            if call is None or not (given := arguments(call)):
                continue
            name = values.name(callee(call))
            if name in BUFFERS:
                if not given[1:] or values.text(given[1]) not in ENCODINGS:
                    continue
            elif not apis.DECODING.fullmatch(name):
                continue
            outer = values.source.parent(values.source.parent(call) or call)
            if outer and outer.type in CALLS and values.name(callee(outer)).startswith("zlib."):
                call = outer
            if GAP not in (text := values.text(call)):
                yield from _encoded_text(call, text)


def _call_of(values: Values, node: Node) -> Node | None:
    above = values.source.parent(node)
    while above and above.type in MEMBERS:
        above = values.source.parent(outermost(values, above))
    return above if above and above.type in CALLS else None


def _hidden_name(values: Values, node: Node) -> Placed:
    if node.type == "subscript_expression":
        key = field(node, "index")
    elif node.type == "call_expression" and (given := arguments(node)):
        key = given[0]
    else:
        return
    name = values.text(key).removeprefix("node:")
    if name in _GRAVE_NAMES and name not in node_text(values.literal(key)):
        yield node, _fact(Obfuscation.HIDDEN_NAME, name)
