"""Read JSON values from a saved or pasted text, however it is wrapped, or from Python objects.

Clean JSON takes one pass of the standard parser. Anything else is repaired by overwriting the
foreign parts with spaces, so that an error's line and column still point into the original.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from frisk_core.ingest.text_decoding import encoding_of, guess_syntax_mistake, text_of
from frisk_core.json_text import pairs_of
from frisk_core.limits import MAX_CONTAINERS, MAX_DEPTH, MAX_INPUT_BYTES
from frisk_core.model import AmbiguousObject, FriskError

# The closing quote is optional so that an unclosed string is scanned once, not once per quote.
_STRING = r'"(?>[^"\\]++|\\.)*+"?'
_FENCE = r"[ \t]*+(?:`{3,}+|~{3,}+)[^`\n]*+$"
_OPENS_JSON = r"\s*+(?:[{\[]|/[/*])"
_EVENT_FIELD = r"(?m)^(?:data|event):"
# Leaves room for the flat list that `_flatten_deep` puts in place of a deeper container.
CUT_DEPTH = MAX_DEPTH - 2
TOO_MANY_CONTAINERS = (
    f"the input holds more than {MAX_CONTAINERS:,} objects and arrays; split it and scan each part"
)


@dataclass(slots=True)
class Reading:
    values: list[Any] = field(default_factory=list)
    # Comments, prose around a fence, and event-stream fields.
    asides: list[str] = field(default_factory=list)
    was_cut: bool = False
    # The decoding error, if invalid bytes were replaced by U+FFFD.
    misread: str = ""


def object_from(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object, keeping the values that a repeated key would overwrite."""
    members = dict(pairs)
    return members if len(members) == len(pairs) else _ambiguous_from(pairs)


def _ambiguous_from(pairs: list[tuple[str, Any]]) -> AmbiguousObject:
    last = {key: position for position, (key, _) in enumerate(pairs)}
    members = AmbiguousObject(pairs)
    members.shadowed = tuple(pair for at, pair in enumerate(pairs) if last[pair[0]] != at)
    return members


def _integer(digits: str) -> int | float:
    # Python refuses to convert very long integers; as doubles they are infinite anyway.
    return int(digits) if len(digits) <= 4300 else float(digits)


_CLEAN = json.JSONDecoder(object_pairs_hook=object_from)
_LENIENT = json.JSONDecoder(object_pairs_hook=object_from, parse_int=_integer, strict=False)


def decode(source: str | bytes | bytearray) -> str:
    """Return the text of `source`, without a byte-order mark. Invalid bytes become U+FFFD."""
    _check_size(source)
    if not isinstance(source, str):
        source = source.decode(encoding_of(source), "replace")
    _check_containers(source)
    return source.removeprefix("\ufeff")


def _check_containers(text: str) -> None:
    """Reject too many containers before parsing, as a parsed `{}` takes over 30 times its size."""
    if len(text) > MAX_CONTAINERS and text.count("{") + text.count("[") > MAX_CONTAINERS:
        openings = re.finditer(rf'(?s)(?>{_STRING}|[^"\[{{]++)*+(?:([\[{{])|\Z)', text)
        if (surplus := next(islice(openings, MAX_CONTAINERS, None), None)) and surplus[1]:
            raise FriskError(TOO_MANY_CONTAINERS)


def _check_size(source: str | bytes | bytearray) -> None:
    if len(source) > MAX_INPUT_BYTES:
        raise FriskError(
            f"the input is larger than {MAX_INPUT_BYTES >> 20} MiB; split it and scan each part"
        )


def load_json(source: str | bytes | bytearray) -> Any:
    """Read one JSON value. An object that repeats a key becomes an `AmbiguousObject`."""
    text = decode(source)
    try:
        try:
            return _CLEAN.decode(text)
        except ValueError:
            return _LENIENT.decode(text)
    except json.JSONDecodeError as error:
        raise _syntax_error(error) from None
    except RecursionError:
        raise FriskError(f"the JSON is nested more than {MAX_DEPTH} levels deep") from None


def load_edited(source: str | bytes | bytearray) -> Any:
    """As `load_json`, for a file that people edit: it may have comments and trailing commas."""
    _check_size(source)
    text = text_of(source)
    try:
        return load_json(text)
    except FriskError:
        return load_json(_strip_comments_and_commas(text, []))


def has_comments(source: str | bytes | bytearray) -> bool:
    comments: list[str] = []
    _strip_comments_and_commas(decode(source), comments)
    return any(comments)


def read(source: str | bytes | bytearray) -> Reading:
    """Read every JSON value in a saved or pasted text, however it is wrapped."""
    text = decode(source)
    reading = _read_text(text)
    if "\ufffd" in text:
        try:
            text_of(source)
        except FriskError as error:
            reading.misread = str(error)
    return reading


def _read_text(text: str) -> Reading:
    try:
        return Reading([_CLEAN.decode(text)])
    except (ValueError, RecursionError):
        pass
    if not text.strip():
        raise FriskError("the input is empty; give the result of a tools/list request")
    if "\n" not in text:
        text = text.replace("\r", "\n")
    # Files joined end to end bring their own byte-order marks.
    text = text.replace("\n\ufeff", "\n ")
    is_fenced = re.search(f"(?m)^{_FENCE}", text)
    if re.match(_OPENS_JSON, text):
        try:
            return _read_values(text, [])
        except FriskError:
            if not is_fenced and not re.search(_EVENT_FIELD, text):
                raise
    asides: list[str] = []
    if is_fenced:
        text = _unfence(text, asides)
    if re.search(_EVENT_FIELD, text):
        text = _unwrap_events(text, asides)
    return _read_values(text, asides)


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def _unfence(text: str, asides: list[str]) -> str:
    # Splitting gives prose, fence, block, fence, prose, and so on.
    parts = re.split(f"(?m)^({_FENCE})", text)
    for position, part in enumerate(parts):
        is_block = position % 4 == 2
        if is_block and (re.match(_OPENS_JSON, part) or re.search(_EVENT_FIELD, part)):
            continue
        if part.strip("`~ \t\r\n") not in ("", "json"):
            asides.append(part.strip())
        parts[position] = _blank(part)
    return "".join(parts)


def _unwrap_events(text: str, asides: list[str]) -> str:
    lines = text.split("\n")
    in_json = False
    for position, line in enumerate(lines):
        payload = line.removeprefix("data:")
        if not line.strip():
            in_json = False
        elif payload.lstrip().startswith(("{", "[")) and payload.strip() != "[DONE]":
            in_json = True
        if in_json and not line.startswith(("event:", "id:", "retry:", ":")):
            lines[position] = payload.rjust(len(line))
            continue
        if line.strip() not in ("", "event: message"):
            asides.append(line.strip())
        lines[position] = ""
    return "\n".join(lines)


def _strip_comments_and_commas(text: str, asides: list[str]) -> str:
    def comment(match: re.Match[str]) -> str:
        found = match.group()
        if found[0] == '"' or (found.startswith("/*") and not found.endswith("*/")):
            return found
        asides.append(found[2:].removesuffix("*/").strip())
        return _blank(found)

    text = re.sub(rf"(?s){_STRING}|//[^\r\n]*|/\*.*?(?:\*/|\Z)", comment, text)
    return re.sub(
        rf"(?s){_STRING}|,(?=\s*+[\]}}])", lambda match: " " if match[0] == "," else match[0], text
    )


def _read_values(text: str, asides: list[str]) -> Reading:
    text = _strip_comments_and_commas(text, asides)
    try:
        try:
            return Reading(_decode_all(text), asides)
        except RecursionError:
            return Reading(_decode_all(_flatten_deep(text)), asides, was_cut=True)
    except json.JSONDecodeError as error:
        raise _syntax_error(error) from None


def _decode_all(text: str) -> list[Any]:
    next_value = re.compile(r"[^\s\x1e]").search
    values, end = [], 0
    while start := next_value(text, end):
        value, end = _LENIENT.raw_decode(text, start.start())
        values.append(value)
    return values


def _flatten_deep(text: str) -> str:
    """Replace each too-deep container by a flat list of its strings, so they are still scanned."""
    kept: list[str] = []
    strings: dict[str, None] = {}
    depth = resume = 0
    for token in re.finditer(rf"(?s){_STRING}|[\[\]{{}}]", text):
        found = token.group()
        if found in "[{":
            depth += 1
            if depth == CUT_DEPTH + 1:
                kept.append(text[resume : token.start()])
                resume = token.start()
        elif found in "]}":
            depth -= 1
            if depth == CUT_DEPTH:
                newlines = "\n" * text.count("\n", resume, token.end())
                kept.append(f"[{','.join(strings)}{newlines}]")
                strings, resume = {}, token.end()
        elif depth > CUT_DEPTH:
            strings[found] = None
    return "".join(kept) + (text[resume:] if depth <= CUT_DEPTH else "")


def _syntax_error(error: json.JSONDecodeError) -> FriskError:
    problem, position = error.msg.removesuffix(" at").removesuffix(" starting"), error.pos
    if not error.doc[position:].strip():
        problem, position = "the text ends too early", len(error.doc.rstrip())
    # The parser notices a missing quote only later, so point at the line that lacks it.
    for string in re.finditer(f"(?s){_STRING}", error.doc[:position]):
        if "\n" in string.group():
            problem, position = "a string is not closed on its line", string.start()
            break
    line = error.doc.count("\n", 0, position) + 1
    column = position - error.doc.rfind("\n", 0, position)
    problem = _slip_at(error.doc, position, column) or problem
    return FriskError(
        f"not valid JSON at line {line}, column {column}: {problem[0].lower()}{problem[1:]}",
        line=line,
        column=column,
    )


def _slip_at(text: str, position: int, column: int) -> str:
    if text.startswith(("//", "/*", "#"), position):
        return "this comment is not allowed here, or never ends (remove it)"
    before, rest = text[:position].rstrip(), text[position:]
    # Python 3.13 points at the comma, and earlier versions at the bracket.
    if re.match(r",\s*+[\]}]", rest) or (before.endswith(",") and rest.startswith(("]", "}"))):
        return "a comma follows the last member (remove it)"
    return guess_syntax_mistake(rest[: 7 if column == 1 else 1])


_CUT = "(cut: nested too deeply)"
_PRINTABLE_INTEGER_BITS = 14_000


def read_objects(source: Any, max_depth: int) -> Reading:
    """Copy `source` as plain JSON, cutting what lies below `max_depth` or contains itself."""
    reading = Reading()
    ancestors: set[int] = set()
    containers = 0

    def copy(value: Any) -> Any:
        nonlocal containers
        if value is None or isinstance(value, str | float):
            return value
        if isinstance(value, int):
            if value.bit_length() > _PRINTABLE_INTEGER_BITS:
                return math.inf if value > 0 else -math.inf
            return value
        if len(ancestors) >= max_depth or id(value) in ancestors:
            reading.was_cut = True
            return _CUT
        containers += 1
        if containers > MAX_CONTAINERS:
            raise FriskError(TOO_MANY_CONTAINERS)
        ancestors.add(id(value))
        result: Any
        if isinstance(value, list | tuple):
            result = [item if type(item) is str else copy(item) for item in value]
        elif isinstance(value, dict | Mapping):
            pairs = pairs_of(value) if isinstance(value, dict) else value.items()
            result = object_from(
                [(str(key), item if type(item) is str else copy(item)) for key, item in pairs]
            )
        else:
            raise FriskError(
                f"a value of type {type(value).__name__} is not JSON; "
                "pass JSON text, or convert it to dicts, lists and strings"
            )
        ancestors.remove(id(value))
        return result

    reading.values.append(copy(source))
    return reading
