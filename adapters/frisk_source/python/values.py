"""What is known of a value without running the code, and the scopes that hold values."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from frisk_source.facts import HOLE, TaintSource, is_credential_path
from frisk_source.python import vocabulary

GAP = "\ufffc"  # unknown text; unlike HOLE, no format string has it
ENVIRON = "os.environ"
CODES = "<codes>"  # a list of numbers, whose `text` is the characters that they stand for
NUMBER = "<number>"

# A taint mark: a `TaintSource` or ADDRESS, and the variable, file or source position that it names.
Mark = tuple[str, str]
ADDRESS = "url"
INPUT: Mark = (TaintSource.INPUT, "")
DOWNLOAD: Mark = (TaintSource.DOWNLOAD, "")
DECODED: Mark = (TaintSource.DECODED, "")
ENVIRONMENT: Mark = (TaintSource.ENVIRONMENT, "")
NO_MARKS: frozenset[Mark] = frozenset()


class Value(NamedTuple):
    text: str = GAP  # of a string or path; bytes as Latin-1; for a client, its address
    constant: bool = False  # made of the file's literals alone
    marks: frozenset[Mark] = NO_MARKS
    name: str = ""  # what was imported, with "()" for each call: "httpx.Client().post"
    parts: tuple[tuple[str | None, Value], ...] = ()  # a container's members, by key if a dict
    code: Function | Class | None = None  # defined in this file; an instance counts as its class
    assembled: bool = False

    @property
    def known(self) -> bool:
        return GAP not in self.text

    @property
    def shown(self) -> str:
        return self.text[: vocabulary.TEXT].replace(GAP, HOLE)

    def opaque(self) -> Value:
        """Return a value derived from this one: it keeps only the marks and `constant`."""
        return Value(GAP, self.constant, self.marks) if self.constant or self.marks else UNKNOWN

    def marked(self, *marks: Mark) -> Value:
        return self._replace(marks=self.marks.union(marks))


UNKNOWN = Value()
CONSTANT = Value(constant=True)


def marks_of(values: Iterable[Value]) -> frozenset[Mark]:
    marks = NO_MARKS
    for value in values:
        if value.marks:
            marks = marks | value.marks
            if len(marks) > vocabulary.MARKS:
                # Addresses and single variables sort last, so they are dropped first.
                marks = frozenset(sorted(marks)[: vocabulary.MARKS])
    return marks


def mixed(values: Sequence[Value]) -> Value:
    return Value(GAP, all(value.constant for value in values), marks_of(values))


def concatenated(values: Sequence[Value], separator: str = "") -> Value:
    pieces, size = [], 0
    for value in values:
        pieces.append(value.text[: vocabulary.TEXT])
        size += len(value.text) + len(separator)
        if size > vocabulary.TEXT:
            break
    text = separator.join(pieces)
    if size > vocabulary.TEXT:
        text = text[: vocabulary.TEXT] + GAP
    constant = all(value.constant for value in values)
    return Value(text, constant, marks_of(values), assembled=len(values) > 1)


def container(members: Sequence[tuple[str | None, Value]]) -> Value:
    whole = mixed([value for _, value in members])
    if len(members) > vocabulary.PARTS:
        return whole
    parts = tuple((key, v._replace(parts=()) if v.parts else v) for key, v in members)
    return Value(GAP, whole.constant, whole.marks, "", parts)


def either(one: Value, other: Value) -> Value:
    """Merge two possible values. Marks are combined; otherwise the more informative one wins."""
    if one is other:
        return one
    marks = marks_of((one, other))
    names = (one.name, other.name)
    extends = other.text != GAP and other.text.startswith(one.text[: vocabulary.TEXT])
    use_other = one.text == GAP or extends or (one.name == NUMBER and other.text != GAP)
    parts = one.parts or other.parts
    if one.parts and [key for key, _ in one.parts] == [key for key, _ in other.parts]:
        pairs = zip(one.parts, other.parts, strict=True)
        parts = tuple((key, either(a, b)) for (key, a), (_, b) in pairs)
    elif parts:
        rest = (other if one.parts else one).opaque()
        parts = (*parts[: vocabulary.PARTS], (GAP, rest)) if rest.marks else parts
    return Value(
        other.text if use_other else one.text,
        one.constant and other.constant,
        marks,
        one.name if one.name == other.name else next(filter(_is_import, names), ""),
        parts,
        one.code or other.code,
        one.assembled or other.assembled,
    )


def _is_import(name: str) -> bool:
    return name not in ("", NUMBER, CODES)


def some_variables(value: Value, name: str = HOLE) -> Value:
    """Return a setting that was picked out of the whole environment, or out of a `.env` file."""
    wholes = {mark for mark in value.marks if mark == ENVIRONMENT or _is_dotenv(mark)}
    return (
        Value(marks=value.marks - wholes).marked((TaintSource.VARIABLE, name)) if wholes else value
    )


def _is_dotenv(mark: Mark) -> bool:
    return mark[0] == TaintSource.CREDENTIAL_FILE and ".env" in mark[1]


def member(whole: Value, key: Value) -> Value:
    """Return `whole[key]`. The key's own marks do not pass to the result."""
    if whole.name == ENVIRON:
        if ENVIRONMENT in key.marks:
            return Value(marks=frozenset([ENVIRONMENT]))
        return Value(marks=frozenset([(TaintSource.VARIABLE, key.shown[:200])]))
    if key.known and key.name != NUMBER and any(map(_is_dotenv, whole.marks)):
        named = dict(whole.parts).get(key.text)
        return named or some_variables(whole.opaque(), key.shown[:200])
    if whole.parts and key.known:
        if key.name == NUMBER and all(name is None for name, _ in whole.parts):
            index = int(key.text)
            return whole.parts[index][1] if index < len(whole.parts) else whole.opaque()
        found = [value for name, value in whole.parts if name in (key.text, GAP, None)]
        return found[0] if len(found) == 1 else mixed(found)
    return element(whole)


def element(whole: Value) -> Value:
    """Return any one member of a container."""
    if not whole.parts:
        return whole.opaque()
    # A loop over paths reads them all, so if one is a credential path, use it as the text.
    paths = (v for _, v in whole.parts if "." in v.text[:300] or "_" in v.text[:300])
    text = next((v.text for v in paths if is_credential_path(v.text[:300])), GAP)
    return Value(text, whole.constant, whole.marks)


@dataclass(eq=False, slots=True)
class Scope:
    parent: Scope | None = None
    label: str = ""
    names: dict[str, Value] = field(default_factory=dict)
    outer: dict[str, Scope] = field(default_factory=dict)  # `global` and `nonlocal` names
    read: set[str] = field(default_factory=set)  # names that other scopes have looked up
    undo: dict[str, Value | None] | None = None  # what the current branch has overwritten
    result: Value | None = None
    owner: Class | None = None  # set while a class's body is read

    def bind(self, name: str, value: Value) -> None:
        if self.undo is not None and name not in self.undo:
            self.undo[name] = self.names.get(name)
        self.names[name] = value

    def holder(self, name: str) -> Scope | None:
        scope: Scope | None = self
        while scope is not None and name not in scope.names:
            scope = scope.parent
        return scope


@dataclass(eq=False, slots=True)
class Class:
    members: Scope  # the class's own names, and the attributes of all its instances
    bases: list[Value]


@dataclass(eq=False, slots=True)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    closure: Scope
    label: str
    defaults: dict[str, Value] = field(default_factory=dict)
    types: dict[str, Value] = field(default_factory=dict)  # parameters of client or local types
    owner: Class | None = None  # of a method that takes `self` or `cls`
    is_property: bool = False
    sensitive: bool = False  # whether constant arguments could change the facts that it produces
