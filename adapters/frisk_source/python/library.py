"""Models the return values of the standard library and of other code outside the file."""

from __future__ import annotations

import re
import sys

from frisk_source.facts import TaintSource, is_credential_path
from frisk_source.python import literals, vocabulary
from frisk_source.python import vocabulary as known
from frisk_source.python.expressions import Expressions, filled
from frisk_source.python.sinks import Call
from frisk_source.python.values import (
    CODES,
    DECODED,
    ENVIRON,
    GAP,
    INPUT,
    NUMBER,
    UNKNOWN,
    Value,
    concatenated,
    container,
    either,
    marks_of,
    member,
    mixed,
    some_variables,
)

_BRACE_FIELD = re.compile(r"\{[^{}]{0,40}\}")
_LOOK_UPS = known.IMPORTERS | {"getattr", "os.getenv", "os.getenvb", "codecs.decode", "chr"}


def result(reader: Expressions, call: Call, method: str) -> Value:
    name = call.name
    if name in _LOOK_UPS or name in literals.DECODERS or name in known.OPENERS:
        reader.sensitive = True
    value = _function(reader, call) if name else None
    if value is None and method:
        value = _method(reader, call, method)
    if value is not None:
        return value
    # The `env` passed to a child process does not taint the call's result.
    options = [value for key, value in call.keywords.items() if key != "env"]
    receiver = call.receiver
    if "()" in name and name.partition(".")[0] not in sys.stdlib_module_names:
        # Nor does the API key that a third-party client was built with taint its responses.
        receiver = Value(marks=frozenset(m for m in receiver.marks if m[0] != TaintSource.VARIABLE))
    given = [receiver, *call.positional, *options]
    constant = bool(method) and all(value.constant for value in given)
    return Value(GAP, constant, marks_of(given), f"{name}()" if name else "")


def _function(reader: Expressions, call: Call) -> Value | None:
    name, node = call.name, call.node
    first = call.argument(0, "name", "key", "file", "s")
    if name in known.SUMMARIES:
        return UNKNOWN
    if name in known.NUMBERS:
        return Value(constant=first.constant)
    if name in known.QUOTERS:
        return first._replace(marks=first.marks - {INPUT}, parts=())
    if name in known.TRANSPARENT:
        return first.opaque() if first.name == ENVIRON and name == "str" else first
    if name in known.PATH_JOINERS:
        return concatenated(call.positional, "/")
    if name in known.OPENERS:
        return _content(first)
    if name in literals.DECODERS:
        return _decode(reader, call, name, first)
    if name in known.IMPORTERS:
        reader.collector.looked_up(node, first)
        is_whole = (
            name.endswith("module") or len(call.positional) > 3 or "fromlist" in call.keywords
        )
        module = first.text if is_whole else first.text.partition(".")[0]
        return reader.imported(module) if first.known else UNKNOWN
    match name:
        case "getattr":
            key = call.argument(1)
            reader.collector.looked_up(node, key)
            return reader.attribute(first, key.text) if key.known else Value(marks=first.marks)
        case "vars" if first.name:
            return Value(marks=first.marks, name=f"{first.name}.__dict__")
        case "os.getenv" | "os.getenvb":
            return _with_default(member(reader.imported(ENVIRON), first), call)
        case "dict" if first.name == ENVIRON:
            return first
        case "dict" if not call.positional:
            return container([(GAP if k[0] == "*" else k, v) for k, v in call.keywords.items()])
        case "dotenv.dotenv_values":
            return Value(marks=frozenset([(TaintSource.CREDENTIAL_FILE, ".env")]), name=ENVIRON)
        case "codecs.decode" | "codecs.encode":
            decoder = literals.codec_decoder(call.argument(1, "encoding").text)
            if decoder and (name == "codecs.decode" or decoder == "rot13"):
                return _decode(reader, call, decoder, first)
        case "chr" if first.name == NUMBER and first.known:
            return Value(chr(int(first.text)), True, assembled=True)
        case "chr" | "ord" | "enumerate" | "zip" | "reversed":
            return mixed(call.positional)
        case "bytes" | "bytearray":
            return reader.decoded(node, first.text) if first.name == CODES else first
        case "map" if first.name in known.QUOTERS:
            return Value(marks=call.argument(1).marks - {INPUT})
        case "map" if first.name == "chr" and call.argument(1).name == CODES:
            return container([(None, reader.decoded(node, call.argument(1).text))])
        case "urllib.parse.urljoin":
            return concatenated(call.positional, "/")
    return None


def _method(reader: Expressions, call: Call, method: str) -> Value | None:
    receiver, first = call.receiver, call.argument(0)
    if method in known.TRANSPARENT_METHODS:
        return receiver
    if method in known.SUMMARY_METHODS:
        return UNKNOWN
    match method:
        case "get" | "pop" | "setdefault" if call.positional:
            return _with_default(reader.item(call.node, receiver, first), call)
        case "format":
            given = [*call.positional, *call.keywords.values()]
            return filled(receiver, _BRACE_FIELD, call.positional, given)
        case "join" if first.parts and receiver.known:
            return concatenated(
                [value for _, value in first.parts], receiver.text[: vocabulary.PARTS]
            )
        case "replace" if receiver.known and first.known and first.text:
            new = call.argument(1)
            text = receiver.text[: vocabulary.TEXT].replace(
                first.text, new.text[:200], vocabulary.PARTS
            )
            return mixed([receiver, new])._replace(text=text, assembled=True)
        case "substitute" | "safe_substitute" | "format_map" if first.name == ENVIRON:
            return mixed([receiver, some_variables(first)])
        case "joinpath":
            return concatenated([receiver, *call.positional], "/")
        case "glob" | "rglob" | "iterdir":
            return concatenated([receiver, first], "/")
        case "read_text" | "read_bytes" | "open" if receiver.text != GAP or not call.name:
            reader.sensitive = True
            return _content(receiver)
        case "decrypt" if first.constant:
            return reader.decoded(call.node, None)
    return None


def _with_default(value: Value, call: Call) -> Value:
    default = call.argument(1, "default", default=value)
    merged = either(value, default)
    # A variable's default is only a guess, so keep its text only if it looks like a URL or path.
    return (
        merged if "/" in default.text or value.text != GAP else merged._replace(text=GAP, name="")
    )


def _content(path: Value) -> Value:
    """Return a file's content, tainted only if it is a credential file, never by the path."""
    if is_credential_path(path.shown):
        return Value(marks=frozenset([(TaintSource.CREDENTIAL_FILE, path.shown[:200])]))
    return UNKNOWN


def _decode(reader: Expressions, call: Call, decoder: str, data: Value) -> Value:
    if not data.constant and DECODED not in data.marks:
        return data.opaque()
    text = literals.decode(decoder, data.text.removesuffix(GAP)) if data.text != GAP else None
    return reader.decoded(call.node, text).marked(*data.marks)
