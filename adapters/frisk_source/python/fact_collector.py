"""Collects facts. One place in the source may be read many times, with different arguments."""

from __future__ import annotations

import ast
from dataclasses import replace

from frisk_source.facts import Fact, FactKind, Obfuscation, TaintSource, remote_host
from frisk_source.python.literals import readable
from frisk_source.python.values import ADDRESS, GAP, Value
from frisk_source.python.vocabulary import DANGEROUS_NAMES

Node = ast.expr | ast.stmt
_GRAVEST_FIRST = (
    TaintSource.DOWNLOAD,
    TaintSource.DECODED,
    TaintSource.INPUT,
    TaintSource.UNKNOWN,
    TaintSource.CONSTANT,
)
_PRIVATE = (TaintSource.ENVIRONMENT, TaintSource.CREDENTIAL_FILE, TaintSource.VARIABLE)
SHORTEST_ENCODED_TEXT = 16


def feed_of(value: Value) -> TaintSource:
    for feed in _GRAVEST_FIRST[:3]:
        if (feed, "") in value.marks:
            return feed
    return TaintSource.CONSTANT if value.constant else TaintSource.UNKNOWN


class FactCollector:
    def __init__(self) -> None:
        self.scope = ""
        self._facts: dict[tuple[object, ...], Fact] = {}
        self._addresses: dict[str, Fact] = {}
        self._requested: set[str] = set()

    def facts(self) -> list[Fact]:
        addresses = [
            replace(fact, requested=place in self._requested)
            for place, fact in self._addresses.items()
        ]
        # Drop a flow with no destination if the same flow was also seen with one.
        placed = {replace(f, destination="") for f in self._facts.values() if f.destination}
        others = [fact for fact in self._facts.values() if fact not in placed]
        return sorted(others + addresses, key=lambda fact: (fact.line, fact.column))

    def run(self, kind: FactKind, node: Node, name: str, value: Value) -> None:
        """Record an evaluation or shell call: its worst taint, and each constant command line."""
        feed = feed_of(value)
        detail = value.shown[:2000] if kind is FactKind.SHELL else ""
        key = (kind, node.lineno, node.col_offset, detail if feed is TaintSource.CONSTANT else "")
        old = self._facts.get(key)
        if old is None or _weight(feed, detail) > _weight(old.feed, old.detail):
            self._facts[key] = replace(self._fact(kind, node, name, detail), feed=feed)

    def request(self, node: Node, name: str, address: Value, sent: Value) -> None:
        self._requested.update(place for origin, place in address.marks if origin == ADDRESS)
        destination = address.shown[:2000] if address.text.strip(GAP) else ""
        for origin, detail in sorted(sent.marks):
            if origin in _PRIVATE:
                fact = self._fact(FactKind.FLOW, node, name, detail)
                self._add(replace(fact, feed=TaintSource(origin), destination=destination))

    def address(self, node: Node, value: Value) -> Value:
        """Record a literal if it is a remote address, and mark it so that its use is noticed."""
        if "://" not in value.text[:10] or not remote_host(value.shown):
            return value
        place = f"{node.lineno}:{node.col_offset}"
        fact = replace(self._fact(FactKind.ADDRESS, node), destination=value.shown[:2000])
        self._addresses.setdefault(place, fact)
        return value.marked((ADDRESS, place))

    def encoded(self, node: Node, text: str) -> None:
        if len(text) >= SHORTEST_ENCODED_TEXT and (plain := readable(text)):
            self._add(self._fact(FactKind.OBFUSCATION, node, Obfuscation.ENCODED_TEXT, plain))

    def looked_up(self, node: Node, name: Value) -> None:
        if name.assembled and name.text in DANGEROUS_NAMES:
            self._add(self._fact(FactKind.OBFUSCATION, node, Obfuscation.HIDDEN_NAME, name.text))

    def obfuscator(self, node: Node, detail: str) -> None:
        fact = self._fact(FactKind.OBFUSCATION, node, Obfuscation.OBFUSCATOR, detail)
        self._facts.setdefault((Obfuscation.OBFUSCATOR,), fact)

    def unanalysed(self, node: Node, reason: str) -> None:
        self._facts.setdefault((reason,), self._fact(FactKind.UNANALYSED, node, detail=reason))

    def _add(self, fact: Fact) -> None:
        self._facts[(fact,)] = fact

    def _fact(self, kind: FactKind, node: Node, name: str = "", detail: str = "") -> Fact:
        return Fact(kind, node.lineno, node.col_offset, self.scope, name, detail=detail)


def _weight(feed: TaintSource, detail: str) -> tuple[int, int]:
    return -_GRAVEST_FIRST.index(feed), len(detail)
