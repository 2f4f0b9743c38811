"""Resolves an expression to a literal, an imported name or a string, using only its file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tree_sitter import Node

from frisk_source.facts import HOLE
from frisk_source.javascript import apis
from frisk_source.javascript.declarations import Binding, Write
from frisk_source.javascript.decoding import DECODERS, decode
from frisk_source.javascript.scopes import ParsedFile
from frisk_source.javascript.syntax import (
    ANY,
    CALLS,
    FUNCTIONS,
    MEMBERS,
    NAMES,
    Fields,
    arguments,
    bare,
    callee,
    entries,
    field,
    integer,
    last_name,
    node_text,
    parts,
    receiver,
    results,
    unescape,
)

GAP = "\uffff"  # a part of a text that is not constant; HOLE itself can occur in one
GLOBALS = ("globalThis", "global", "window", "self")
_REQUIRE = re.compile(r"_*(non_webpack_|nccwpck_|webpack_)?require[\d_$]*|import")
_INTEROP = re.compile(r"_*(toESM|importStar|importDefault|interop\w+|promisify)[\d$]*")
_LOADERS = ("module.createRequire()", "process.getBuiltinModule", "process.mainModule.require")
_PLAIN = re.compile(rf"^node:|[./](default|promises)(?=\.|$)|^({'|'.join(GLOBALS)})\.")
_SAME = {
    "buffer.Buffer": "Buffer",
    "fs-extra": "fs",
    "graceful-fs": "fs",
    "node-fetch": "fetch",
    "cross-fetch": "fetch",
    "undici.fetch": "fetch",
    "axios.create()": "axios",
    "got.extend()": "got",
    "ws.WebSocket": "ws",
}
_PATH_JOINS = ("path.join", "path.resolve", "path.posix.join")
_UNCHANGED = ("toString", "trim", "trimStart", "trimEnd", "href")


def whole(text: str) -> str:
    return re.sub(GAP + "+", HOLE, text)


def shown(text: str) -> str:
    return whole(text[: apis.DETAIL])


class Values:
    def __init__(self, source: ParsedFile) -> None:
        self.source = source
        self._names: dict[Node, str] = {}
        self._texts: dict[Node, str] = {}
        self._depth = 0

    @contextmanager
    def _deeper(self) -> Iterator[bool]:
        self.source.spend()
        self._depth += 1
        try:
            yield self._depth < apis.FOLDING_DEPTH
        finally:
            self._depth -= 1

    def assigned(self, binding: Binding) -> list[Write]:
        return [
            write
            for write in self.source.writes(binding)
            if not write.into and write.value.type not in ("null", "undefined")
        ]

    def key(self, member: Node) -> str:
        if member.type == "member_expression":
            return last_name(member)
        text = self.text(field(member, "index"))
        return ANY if GAP in text else text

    def literal(self, node: Node, fields: Fields = ()) -> Node | None:
        """Follow names that are set once, and fields of objects, to the expression behind them."""
        with self._deeper() as allowed:
            node = bare(node)
            if not allowed:
                return None
            if binding := self.source.binding(node):
                writes = self.assigned(binding)
                if len(writes) != 1 or binding.parameter:
                    return None if fields else node
                found = self.literal(writes[0].value, writes[0].out_of + fields)
                return found or (None if fields else node)
            if node.type in MEMBERS:
                found = self.literal(receiver(node), (self.key(node), *fields))
                return found or (None if fields else node)
            if not fields:
                return node
            value = self._member(node, fields[0])
            return self.literal(value, fields[1:]) if value else None

    def _member(self, node: Node, key: str) -> Node | None:
        if key == ANY:
            return None
        self.source.spend(node.named_child_count // 4)
        if node.type == "object":
            for name, value in reversed(list(entries(node))):
                if found := value if name == key else not name and self.literal(value, (key,)):
                    return found
        elif node.type == "array" and key.isdecimal() and len(key) < 9:
            return next(iter(parts(node)[int(key) :]), None)
        elif node.type == "enum_declaration":
            members = parts(field(node, "body"))
            return next((field(m, "value") for m in members if node_text(m.child(0)) == key), None)
        elif node.type == "new_expression":
            return self._method(self.literal(callee(node)), key)
        return self._method(node, key)

    def _method(self, owner: Node | None, key: str) -> Node | None:
        if owner and owner.type in ("class", "class_declaration"):
            for member in parts(field(owner, "body")):
                if member.type in FUNCTIONS and node_text(field(member, "name")) == key:
                    return member
        return None

    def function(self, node: Node) -> Node | None:
        found = self.literal(node)
        return found if found and found.type in FUNCTIONS else None

    def name(self, node: Node) -> str:
        """Return a dotted name, as "child_process.exec" or "https.request().write", or ""."""
        node = bare(node)
        if node not in self._names:
            with self._deeper() as allowed:
                if not allowed:
                    return ""
                self._names[node] = ""  # ends a cycle
                self._names[node] = _plain(self._name(node))
        return self._names[node]

    def _name(self, node: Node) -> str:
        if binding := self.source.binding(node):
            return self.bound_name(binding)
        if node.type in NAMES or node.type == "import":
            return node_text(node)
        if node.type in MEMBERS:
            if owner := self.name(receiver(node)):
                return f"{owner}.{self.key(node)}"
            found = self.literal(node)
            return self.name(found) if found and found != node else ""
        if node.type in CALLS:
            return self._result_name(node)
        if node.type == "assignment_expression":
            return self.name(field(node, "right"))
        if node.type == "binary_expression" and node_text(field(node, "operator")) in ("||", "??"):
            return self.name(field(node, "right")) or self.name(field(node, "left"))
        return ""

    def bound_name(self, binding: Binding) -> str:
        if binding.imported:
            return _plain(binding.imported)
        if binding.name == "require":
            return binding.name
        for write in self.assigned(binding):
            if name := self.name(write.value):
                for key in write.out_of:
                    name = _plain(f"{name}.{key}")
                return name
        return ""

    def _result_name(self, call: Node) -> str:
        function, given = callee(call), arguments(call)
        name, written = self.name(function), last_name(function) or node_text(function)[:6]
        if given and (name in _LOADERS or name == "require" or _REQUIRE.fullmatch(written)):
            module = self.text(given[0])
            return "" if GAP in module else module
        if given and (name == "util.promisify" or _INTEROP.fullmatch(written)):
            return self.name(given[0])
        if written == "bind" and function.type in MEMBERS:
            return self.name(receiver(function))
        # A minifier renames a bundler's helpers: `r(e("child_process"), 1)`.
        if name in ("", written) and given and function.type == "identifier" and len(written) <= 3:
            if given[0].type == "string":
                module = self.text(given[0])
                return module if module.startswith("node:") or module == "child_process" else ""
            if given[0].type == "call_expression" and "(" not in (inner := self.name(given[0])):
                return inner
        return f"{name}()" if name else ""

    def text(self, node: Node) -> str:
        """Return an expression's text, with GAP for each part that is not constant."""
        node = bare(node)
        if node not in self._texts:
            with self._deeper() as allowed:
                if not allowed:
                    return GAP
                self._texts[node] = GAP  # ends a cycle
                self._texts[node] = self._text(node)
        return self._texts[node]

    def _joined(self, nodes: list[Node], separator: str = "") -> str:
        texts, size = [], 0
        for node in nodes:
            texts.append(self.text(node))
            size += len(texts[-1]) + len(separator)
            if size > apis.LONGEST_TEXT:
                self.source.cut("a constant that is too long to put together", node)
                return separator.join(texts)[: apis.LONGEST_TEXT] + GAP
        self.source.spend(size // apis.SEARCHED_BYTES_PER_STEP)
        return separator.join(texts)

    def _text(self, node: Node) -> str:
        match node.type:
            case "string":
                return unescape(node_text(node)[1:-1])
            case "string_fragment" | "escape_sequence":
                return unescape(node_text(node))
            case "number":
                return node_text(node)
            case "template_string" | "template_substitution":
                return self._joined(parts(node))
            case "binary_expression":
                return self._operation(node)
            case "call_expression" | "new_expression":
                return self._result_text(node)
        found = self.literal(node)
        return self.text(found) if found and found != node else GAP

    def _operation(self, node: Node) -> str:
        if node_text(field(node, "operator")) in ("||", "??"):
            # Ignore the default on the right, which applies only if the left is unset.
            left = self.text(field(node, "left"))
            return left if GAP not in left else GAP
        terms = []
        while node.type == "binary_expression" and node_text(field(node, "operator")) == "+":
            terms.append(field(node, "right"))
            node = field(node, "left")
        return self._joined([node, *reversed(terms)]) if terms else GAP

    def elements(self, node: Node) -> list[Node] | None:
        found = self.literal(node)
        return parts(found) if found and found.type == "array" else None

    def _result_text(self, call: Node) -> str:
        function, given = callee(call), arguments(call)
        name = self.name(function)
        if name in _PATH_JOINS:
            return self._joined(given, "/")
        if name.startswith("String.fromC"):
            return self._characters(given)
        if name in DECODERS and given:
            if name == "Buffer.from" and self.elements(given[0]):
                return self._characters(given)
            encoding = self.text(given[1]) if len(given) > 1 else ""
            text = self.text(given[0])
            self.source.spend(len(text) // apis.SEARCHED_BYTES_PER_STEP)
            return (GAP not in text and decode(name, text, encoding)) or GAP
        if name in ("URL", "url.URL", "String") and given:
            return self._joined(given[1::-1])
        if function.type in MEMBERS:
            method, owner = self.key(function), receiver(function)
            if method in _UNCHANGED:
                encodes = given and self.text(given[0]) in ("base64", "hex", "base64url")
                return GAP if encodes else self.text(owner)
            if method == "concat":
                return self._joined([owner, *given])
            if method == "join":
                return self._join(owner, self.text(given[0]) if given else ",")
        local = self.function(function)
        returned = results(local) if local else []
        return self.text(returned[0]) if len(returned) == 1 else GAP

    def _join(self, items: Node, separator: str) -> str:
        if (elements := self.elements(items)) is not None:
            return self._joined(elements, separator)
        if items.type == "call_expression" and last_name(callee(items)) == "reverse":
            inner = receiver(callee(items)) if callee(items).type in MEMBERS else items
            if (elements := self.elements(inner)) is not None:
                return self._joined(elements[::-1], separator)
            split = callee(inner) if inner.type == "call_expression" else inner
            if split.type in MEMBERS and last_name(split) == "split" and not separator:
                return self.text(receiver(split))[::-1]
        return GAP

    def _characters(self, given: list[Node]) -> str:
        if given and given[-1].type != "number":
            inner = parts(given[-1]) if given[-1].type == "spread_element" else given[-1:]
            given = (self.elements(inner[0]) if inner else None) or given
        self.source.spend(len(given) // 8)
        codes = map(integer, given)
        return "".join(chr(code) if code is not None and code < 0xD800 else GAP for code in codes)


def _plain(name: str) -> str:
    name = _PLAIN.sub("", name)
    head, dot, rest = name.partition(".")
    return _SAME.get(name) or (_SAME.get(head, head) + dot + rest)[:200]
