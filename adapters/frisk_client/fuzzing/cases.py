"""The cases for one tool: valid arguments, and copies of them with one thing changed."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from random import Random
from typing import Any

from frisk_client.arguments import Arguments, Builder, plausible, synthesise
from frisk_client.arguments.checking import Checker
from frisk_client.arguments.model import Fill, Marked, Recipe, TooMuchWorkError
from frisk_client.fuzzing import values
from frisk_client.fuzzing.values import Path, Repeat, SchemaField

_ABSENT = object()
_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")


@dataclass(frozen=True, slots=True)
class Case:
    kind: str
    # These may hold a `Repeat`.
    arguments: dict[str, Any]
    # The same call with a valid value in the changed place.
    control: dict[str, Any]
    field: str = ""
    # Whether jsonschema rejects the arguments, or None if it can't tell.
    invalid: bool | None = None
    traits: tuple[str, ...] = ()


def expanded(arguments: dict[str, Any]) -> Any:
    return json.loads(json.dumps(arguments, default=Repeat.expanded))


def written(arguments: dict[str, Any]) -> str:
    return json.dumps(arguments, default=Repeat.written)


def valid_calls(
    schema: Any, seed: int, recipe: Recipe, examples: Sequence[dict[str, Any]] = ()
) -> Iterator[Arguments]:
    """Yield different arguments that fit a tool's schema, those likeliest to be accepted first."""
    yield from map(Arguments, examples)
    made = []
    for fill, known in (
        (Fill.REQUIRED, None),
        (Fill.REQUIRED, recipe.known),
        (Fill.SUGGESTED, recipe.known),
        (Fill.ALL, recipe.known),
    ):
        one = _valid(schema, _chance(seed, recipe.tool), replace(recipe, fill=fill, known=known))
        if one.values not in made:
            made.append(one.values)
            yield one


def _chance(seed: int, name: str) -> Random:
    return Random(f"{seed} {name}".encode("utf-8", "replace"))


def cases_for(schema: Any, seed: int, recipe: Recipe, least: Arguments) -> list[Case]:
    """Return a tool's cases: the valid call `least`, and then its variations."""
    name, recipe = recipe.tool, replace(recipe, fill=Fill.ALL, known=None)
    chance = _chance(seed, name)
    everything = _merged(_valid(schema, chance, recipe).values, least.values)
    valid = Case("valid", least.values, least.values, invalid=None if least.problem else False)
    by_kind: dict[str, list[tuple[SchemaField, Any]]] = {"missing-field": []}
    for field in fields_of(schema, everything, recipe):
        if field.required:
            by_kind["missing-field"].append((field, _ABSENT))
        for kind, value in values.variations(field, name):
            by_kind.setdefault(kind, []).append((field, value))
    # Kinds take turns, so that a tool with many fields still gets some of each.
    piles = [[(k, *one) for one in chance.sample(pile, len(pile))] for k, pile in by_kind.items()]
    chosen = (one for row in zip_longest(*piles) for one in row if one)
    cases = [valid]
    judge = _Judge(schema)
    for kind, field, value in islice(chosen, values.CASES_PER_TOOL - 1):
        control = least.values | {str(field.path[0]): everything[str(field.path[0])]}
        arguments = changed(control, field.path, value)
        traits = values.traits(field, value)
        cases.append(Case(kind, arguments, control, field.label, judge.invalid(arguments), traits))
    return cases


def with_every_field(schema: Any, seed: int, recipe: Recipe, least: dict[str, Any]) -> Any:
    recipe = replace(recipe, fill=Fill.ALL, known=None)
    return _merged(_valid(schema, _chance(seed, recipe.tool), recipe).values, least)


def _merged(fuller: Any, least: Any) -> Any:
    """Return `least`, with the optional fields that only `fuller` has."""
    if isinstance(fuller, dict) and isinstance(least, dict):
        return fuller | {key: _merged(fuller.get(key), value) for key, value in least.items()}
    if isinstance(fuller, list) and isinstance(least, list) and fuller:
        return [_merged(fuller[0], value) for value in least] or fuller
    return least


def _valid(schema: Any, chance: Random, recipe: Recipe) -> Arguments:
    """Make valid arguments. Marker digits become letters, or reports would mask them as keys."""
    made = synthesise(schema, chance, recipe)
    try:
        text = json.dumps(made.values)
    except RecursionError:
        return Arguments({}, problem="the schema is too deep")
    for marked in made.markers:
        text = text.replace(marked.marker, marked.marker.translate(_AS_LETTERS))
    plain = json.loads(text)
    if _Judge(schema).invalid(plain):
        return made
    letters = {one.marker: one.marker.translate(_AS_LETTERS) for one in made.markers}
    markers = (
        Marked(path, letters[marker], sent.replace(marker, letters[marker]))
        for path, marker, sent in made.markers
    )
    return replace(made, values=plain, markers=tuple(markers))


class _Judge:
    def __init__(self, schema: Any):
        self._schema = schema
        self._gave_up = False

    def invalid(self, arguments: dict[str, Any]) -> bool | None:
        if self._gave_up:
            return None
        try:
            return not Checker(self._schema).accepts(expanded(arguments))
        except Exception:
            # jsonschema does not check the schema itself, so a malformed one can raise anything.
            self._gave_up = True
            return None


def fields_of(schema: Any, arguments: dict[str, Any], recipe: Recipe) -> Iterator[SchemaField]:
    """Yield the fields of `arguments` with their schemas, breadth first."""
    if not isinstance(schema, dict):
        return
    try:
        builder = Builder(schema, Random(0), recipe, Checker(schema))
        found = [SchemaField((), "", builder.flatten(schema, 0), arguments)]
        for parent in found:
            if len(parent.path) >= values.MAX_FIELD_DEPTH:
                return
            for key, inner, required in _members(parent):
                if len(found) > values.MAX_FIELDS:
                    return
                name = key if isinstance(key, str) else parent.name
                flat = builder.flatten(inner, 0)
                use = plausible.kind_of(name, flat, recipe.tool)
                found.append(
                    SchemaField((*parent.path, key), name, flat, parent.value[key], required, use)
                )
                yield found[-1]
    except (TooMuchWorkError, RecursionError):
        # The valid case has already hit and recorded the same limit.
        return


def _members(parent: SchemaField) -> Iterator[tuple[str | int, Any, bool]]:
    if isinstance(parent.value, list) and parent.value:
        yield 0, parent.schema.get("items"), False
    elif isinstance(parent.value, dict):
        properties, required = parent.schema.get("properties"), parent.schema.get("required")
        for key in parent.value:
            inner = properties.get(key) if isinstance(properties, dict) else None
            yield key, inner, isinstance(required, list) and key in required


def changed(node: Any, path: Path, value: Any) -> Any:
    copy = node.copy()
    if len(path) > 1:
        copy[path[0]] = changed(node[path[0]], path[1:], value)
    elif value is _ABSENT:
        del copy[path[0]]
    else:
        copy[path[0]] = value
    return copy
