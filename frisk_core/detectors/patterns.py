"""Applies a team's own pattern rules. An adapter runs the search, as time-outs need a clock."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from frisk_core import walk
from frisk_core.detectors.evidence import abridged, finding
from frisk_core.model import Coverage, Finding, Inventory, PatternRule, Status
from frisk_core.text.normalise import fold

_CHECK = "policy-rules"
# Maps each text, original or folded, to the (item, path, original text) of every field with it.
_Places = dict[str, list[tuple[str, walk.Path, str]]]


def check(
    rules: Sequence[PatternRule], inventory: Inventory
) -> tuple[list[Finding], list[Coverage]]:
    if not rules:
        return [], []
    places = _places(inventory)
    found: list[Finding] = []
    gaps = []
    for rule in rules:
        try:
            # One at a time, so that what was found before a time-out is kept.
            for match in _matches(rule, _within(places, rule.fields)):
                found.append(match)
        except TimeoutError:
            reason = f"the rule {rule.rule.id} ran out of time; simplify its pattern"
            gaps.append(Coverage(_CHECK, Status.FAILED, reason))
    return found, gaps or [Coverage(_CHECK, Status.RAN)]


def _places(inventory: Inventory) -> _Places:
    places: _Places = {}
    for era in filter(None, (inventory, inventory.other_era)):
        for definition in (*era.definitions(), era.server_definition()):
            for text, path in walk.fields(definition.data):
                # Folding keeps the length, so a span is valid in both spellings.
                for spelling in dict.fromkeys((text, fold(text))):
                    places.setdefault(spelling, []).append((definition.ref, path, text))
    return places


def _within(places: _Places, fields: tuple[str, ...]) -> _Places:
    if not fields:
        return places
    wanted = re.compile(rf"(?:{'|'.join(map(re.escape, fields))})(?:[.\[]|\Z)")
    return {
        text: kept
        for text, uses in places.items()
        if (kept := [use for use in uses if wanted.match(walk.format_path(use[1]))])
    }


def _matches(pattern: PatternRule, places: _Places) -> Iterable[Finding]:
    rule = pattern.rule
    for uses, span in zip(places.values(), pattern.search(list(places)), strict=True):
        for item, path, original in uses if span else ():
            yield finding(
                rule, item, walk.format_path(path, abridged), rule.summary, original, span
            )
