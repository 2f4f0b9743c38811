"""The Python reader's base state: looks up names and attributes, and writes shared names."""

from __future__ import annotations

import builtins
import re
from abc import ABC, abstractmethod

from frisk_source.python import vocabulary
from frisk_source.python.fact_collector import FactCollector
from frisk_source.python.values import (
    ENVIRON,
    ENVIRONMENT,
    GAP,
    UNKNOWN,
    Class,
    Function,
    Scope,
    Value,
    either,
)
from frisk_source.python.vocabulary import (
    CLIENTS,
    EVALUATORS,
    OBFUSCATOR_NAMES,
    SENDERS,
    SHELLS,
    SPAWNERS,
    SUMMARY_METHODS,
    SYNONYMS,
)

_BUILTINS = {name: Value(name=name) for name in (*dir(builtins), "execfile", *OBFUSCATOR_NAMES)}
_BUILTINS["__builtins__"] = Value(name="builtins")
_ENVIRON = Value(marks=frozenset([ENVIRONMENT]), name=ENVIRON)
_STARRED = {
    *SENDERS,
    *SHELLS,
    *SPAWNERS,
    *EVALUATORS,
    *CLIENTS,
    ENVIRON,
    "os.getenv",
    "base64.b64decode",
}
_ESCAPE_PAIR = re.compile(r"(?=(\\x[2-7][0-9a-fA-F]\\x[2-7][0-9a-fA-F]))")
_LONGEST_NAME = 120


class State(ABC):
    def __init__(self, text: str) -> None:
        self.collector = FactCollector()
        self.module = self.scope = Scope()
        self.escapes = (
            {pair.lower() for pair in _ESCAPE_PAIR.findall(text)} if "\\x" in text else ()
        )
        self.steps = 0
        self.sensitive = False  # of the function being read
        self.stale = False  # whether shared state changed after something had read it

    @abstractmethod
    def summary(self, function: Function) -> Value: ...

    def look_up(self, name: str) -> Value:
        scope = self.scope
        if (value := scope.names.get(name)) is not None:
            return value
        if holder := scope.holder(name):
            holder.read.add(name)
            return holder.names[name]
        return _BUILTINS.get(name, UNKNOWN)

    def imported(self, name: str) -> Value:
        if name in (ENVIRON, "os.environb"):
            return _ENVIRON
        root, dot, rest = name[:_LONGEST_NAME].partition(".")
        return Value(name=(SYNONYMS.get(root, root) + dot + rest).removeprefix("builtins."))

    def import_all(self, module: str) -> None:
        for name in _STARRED:
            parent, _, last = name.rpartition(".")
            if parent == module:
                self.scope.bind(last, self.imported(name))

    def attribute(self, whole: Value, name: str) -> Value:
        if isinstance(whole.code, Class):
            found = self.inherited(whole.code, name)
            if found is None:
                return whole.opaque()
            if isinstance(found.code, Function) and found.code.is_property:
                return self.summary(found.code)
            if whole.marks and found.code is None and not found.name:
                return either(found, whole.opaque())
            return found
        if name in SUMMARY_METHODS:
            return UNKNOWN
        if not whole.name:
            return whole.opaque()
        if "()" not in whole.name and not whole.marks:
            return self.imported(f"{whole.name}.{name}")
        return Value(GAP, False, whole.marks, f"{whole.name}.{name}"[:_LONGEST_NAME])

    def inherited(self, start: Class, name: str) -> Value | None:
        lineage = [start]
        for owner in lineage:
            owner.members.read.add(name)
            if name in owner.members.names:
                return owner.members.names[name]
            if len(lineage) < vocabulary.PARTS:
                lineage += [base.code for base in owner.bases if isinstance(base.code, Class)]
        return None

    def share(self, holder: Scope, name: str, value: Value) -> None:
        """Merge a value into a shared name. It never overwrites: functions run in any order."""
        old = holder.names.get(name)
        new = holder.names[name] = value if old is None else either(old, value)
        old = old or UNKNOWN
        is_client = new.name != old.name and new.name.removesuffix("()") in CLIENTS
        if name in holder.read and (new.marks != old.marks or is_client):
            self.stale = True
