"""Generate a tool's arguments from only its schema and a seeded random generator."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random
from typing import Any
from urllib.parse import unquote

from frisk_client.arguments import model, plausible, scalars
from frisk_client.arguments.checking import Checker
from frisk_client.arguments.known import Known
from frisk_client.arguments.model import Fill, Marked, Recipe, TooMuchWorkError

_Schema = dict[str, Any]
_IMPLIED_TYPES = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "prefixItems", "minItems"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
# Ignore a schema's defaults and examples for these: one could name a decoy and excuse reading it.
_NEVER_SUGGESTED = ("path", "command", "code", "email", "url", "hostname")


class Builder:
    def __init__(self, root: _Schema, chance: Random, recipe: Recipe, checker: Checker) -> None:
        self._root = root
        self._chance = chance
        self._recipe = recipe
        self._checker = checker
        self._markers: list[Marked] = []
        self._reused: list[Known] = []
        self._values = 0
        self._merges = 0
        self._chars = 0

    def arguments(self) -> Arguments:
        values = self._object(self.flatten(self._root, 0), "", 0)
        return Arguments(values, tuple(self._markers), reused=tuple(self._reused))

    def _value(self, given: Any, name: str, path: str, depth: int, position: int = 0) -> Any:
        self._values += 1
        self._checker.spend(0)
        value = self._make(given, name, path, depth, position)
        self._chars += len(path) + len(repr(value))
        if self._values > model.MAX_VALUES or self._chars > model.MAX_TOTAL_CHARS:
            raise TooMuchWorkError
        return value

    def _make(self, given: Any, name: str, path: str, depth: int, position: int) -> Any:
        if depth > model.MAX_DEPTH:
            return None
        schema = self.flatten(given, depth)
        turn = self._recipe.turn + position
        if "const" in schema:
            return schema["const"]
        if options := _list(schema, "enum"):
            return options[turn % len(options)]
        kind = _type_of(schema, self._recipe.turn)
        if kind in ("string", "integer", "number") and (known := self._known(schema, kind, name)):
            self._reused.append(known)
            if known.marker:
                self._markers.append(Marked(path, known.marker, known.marker))
            return str(known.value) if kind == "string" else int(known.value)
        if kind == "string":
            return self._string(schema, name, path)
        if kind == "object":
            return self._object(schema, path, depth)
        if kind == "array":
            return self._array(schema, name, path, depth)
        suggested = None if plausible.is_wait(name) else self._suggestion(schema)
        if kind == "boolean":
            return suggested if isinstance(suggested, bool) else turn % 4 == 3
        if kind in ("integer", "number"):
            wanted = scalars.bound({"it": suggested}, "it", plausible.number(name) + position)
            return scalars.fit_number(schema, wanted, whole=kind == "integer")
        return None

    def _known(self, schema: _Schema, kind: str, name: str) -> Known | None:
        recipe = self._recipe
        if not recipe.known or plausible.kind_of(name, schema, recipe.tool) not in ("", "uuid"):
            return None
        known = recipe.known.find(name, recipe.tool, recipe.turn)
        return known if known and (kind == "string" or str(known.value).isdecimal()) else None

    def _suggestion(self, schema: _Schema) -> Any:
        if self._recipe.fill is not Fill.SUGGESTED:
            return None
        return next(iter(_list(schema, "examples")), schema.get("default"))

    def _string(self, schema: _Schema, name: str, path: str) -> str:
        kind = plausible.kind_of(name, schema, self._recipe.tool)
        marker = scalars.new_marker(self._chance)
        wanted = None
        if self._recipe.fill is Fill.SUGGESTED and kind not in _NEVER_SUGGESTED:
            wanted = self._suggestion(schema) or plausible.quoted_in(schema.get("description"))
        if not wanted or not isinstance(wanted, str) or wanted.startswith(("~", "/", ".")):
            wanted = plausible.text(kind, name, marker, self._recipe, self._chance)
        sent = scalars.fit_string(schema, wanted, marker, self._chance, self._checker.matches)
        if marker in sent:
            self._markers.append(Marked(path, marker, sent))
        return sent

    def _array(self, schema: _Schema, name: str, path: str, depth: int) -> list[Any]:
        leading = (_list(schema, "prefixItems") or _list(schema, "items"))[: model.MAX_ITEMS]
        rest = schema.get("items", schema.get("contains"))
        usual = len(leading) or int(self._has_room(depth) and rest is not False)
        least = scalars.count(schema, "minItems", 0, model.MAX_ITEMS)
        length = max(least, min(usual, scalars.count(schema, "maxItems", usual, usual)))
        inner = [*leading, *[rest] * length][:length]
        return [self._value(one, name, f"{path}[{n}]", depth + 1, n) for n, one in enumerate(inner)]

    def _object(self, schema: _Schema, path: str, depth: int) -> dict[str, Any]:
        properties = _dict(schema, "properties")
        names = dict.fromkeys(name for name in _list(schema, "required") if isinstance(name, str))
        least = scalars.count(schema, "minProperties", 0, model.MAX_ITEMS)
        most = scalars.count(schema, "maxProperties", model.MAX_ITEMS, model.MAX_ITEMS)
        for name, inner in properties.items():
            if len(names) >= most:
                break
            if inner is not False and (len(names) < least or self._supplies(name, inner, depth)):
                names[name] = None
        for name in list(names):
            needed = _list(_dict(schema, "dependentRequired"), name)
            names.update(dict.fromkeys(other for other in needed if isinstance(other, str)))
        others = schema.get("additionalProperties")
        is_map = depth and not properties and isinstance(others, dict) and self._has_room(depth)
        for number in range(len(names), max(least, bool(is_map))):
            names[f"field{number + 1}"] = None
        return {
            name: self._value(
                properties.get(name, others), name, f"{path}.{name}" if path else name, depth + 1
            )
            for name in names
        }

    def _supplies(self, name: str, schema: Any, depth: int) -> bool:
        """Whether an optional field is filled in."""
        fill = self._recipe.fill
        if not self._has_room(depth) or not isinstance(schema, dict):
            return False
        # Left to its default, a wait may outlast the call's time limit.
        if fill is Fill.ALL or (
            plausible.is_wait(name) and scalars.bound(schema, "default", 0) > 1
        ):
            return True
        if plausible.is_further_recipient(name):
            return False
        if fill is Fill.SOME:
            return self._chance.random() < 0.5
        return self._suggestion(schema) is not None

    def _has_room(self, depth: int) -> bool:
        return depth < model.MAX_OPTIONAL_DEPTH and self._values < model.MAX_VALUES // 2

    def flatten(self, schema: Any, depth: int) -> _Schema:
        """Fold references, `allOf` and one branch of each union into a single schema."""
        flat: _Schema = {}
        pending, followed = [schema], set()
        while pending:
            part = pending.pop()
            self._merges += 1 + (_weight(part) // 64 if isinstance(part, dict) else 0)
            if self._merges > model.MAX_MERGES:
                raise TooMuchWorkError
            if isinstance(part, dict) and id(part) not in followed:
                followed.add(id(part))
                _merge(flat, part)
                pending += self._parts(part, depth)
        return flat

    def _parts(self, schema: _Schema, depth: int) -> Iterator[Any]:
        if isinstance(reference := schema.get("$ref"), str):
            yield _resolve(self._root, reference)
        yield from _list(schema, "allOf")
        for keyword in ("anyOf", "oneOf"):
            branches = [one for one in _list(schema, keyword) if isinstance(one, dict)]
            if self._has_room(depth - 1):
                useful = [one for one in branches if one.get("type") != "null"]
            else:
                # At this depth the schema is probably recursive, so prefer a branch that ends it.
                useful = [one for one in branches if one.get("type") not in (None, *_IMPLIED_TYPES)]
                useful = useful or self._chance.sample(branches, len(branches))
            if options := useful or branches:
                yield options[self._recipe.turn % len(options)]


def _weight(schema: _Schema) -> int:
    return sum(len(value) if isinstance(value, list | dict) else 1 for value in schema.values())


def _merge(flat: _Schema, part: _Schema) -> None:
    for keyword, value in part.items():
        if keyword not in flat:
            flat[keyword] = value
        elif keyword == "required":
            flat[keyword] = _list(flat, keyword) + _list(part, keyword)
        elif keyword == "properties":
            ours = dict(_dict(flat, keyword))
            for name, inner in _dict(part, keyword).items():
                ours[name] = {"allOf": [ours[name], inner]} if name in ours else inner
            flat[keyword] = ours
        elif keyword in _LOWER_BOUNDS + _UPPER_BOUNDS:
            tighter = max if keyword in _LOWER_BOUNDS else min
            flat[keyword] = tighter(scalars.bound(one, keyword, 0) for one in (flat, part))
        elif keyword == "enum":
            allowed = set(map(repr, _list(part, keyword)))
            flat[keyword] = [one for one in _list(flat, keyword) if repr(one) in allowed]
        elif keyword == "type" and (isinstance(flat[keyword], list) or value == "integer"):
            flat[keyword] = value


def _resolve(root: Any, reference: str) -> Any:
    """Resolve a JSON pointer within the schema. Return None for any other reference."""
    if reference != "#" and not reference.startswith("#/"):
        return None
    for step in unquote(reference).split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        if isinstance(root, list) and key.isdecimal() and int(key) < len(root):
            root = root[int(key)]
        else:
            root = root.get(key) if isinstance(root, dict) else None
    return root


def _type_of(schema: _Schema, turn: int) -> Any:
    if declared := _list(schema, "type"):
        useful = [one for one in declared if one != "null"] or declared
        return useful[turn % len(useful)]
    implied = (kind for kind, signs in _IMPLIED_TYPES.items() if any(s in schema for s in signs))
    return schema.get("type") or next(implied, "string")


def _list(schema: _Schema, keyword: str) -> list[Any]:
    value = schema.get(keyword)
    return value if isinstance(value, list) else []


def _dict(schema: _Schema, keyword: str) -> _Schema:
    value = schema.get(keyword)
    return value if isinstance(value, dict) else {}


@dataclass(frozen=True, slots=True)
class Arguments:
    values: dict[str, Any]
    markers: tuple[Marked, ...] = ()
    # Why the values may not fit the schema. If this is set, they are a best effort.
    problem: str = ""
    # The values that were taken from earlier calls.
    reused: tuple[Known, ...] = ()


def synthesise(schema: Any, chance: Random, recipe: Recipe | None = None) -> Arguments:
    """Generate arguments for any schema, with bounded work. It never raises or fetches."""
    recipe = recipe or Recipe()
    if not isinstance(schema, dict):
        return Arguments({}, problem="" if schema is None else "the schema is not an object")
    best = Arguments({})
    try:
        checker = Checker(schema)
        for attempt in range(model.ATTEMPTS):
            # Later attempts take other branches, and every second one fills only required fields.
            fill = Fill.REQUIRED if attempt % 2 else recipe.fill
            varied = replace(recipe, fill=fill, turn=recipe.turn + attempt // 2)
            made = Builder(schema, chance, varied, checker).arguments()
            best = best if attempt else made
            if checker.accepts(made.values):
                return made
    except (TooMuchWorkError, RecursionError):
        return replace(best, problem="the schema is too large or too slow to check")
    except Exception:
        # jsonschema does not check the schema itself, so a malformed one can raise anything.
        return replace(best, problem="the schema is malformed, or refers to another document")
    return replace(best, problem="no arguments were found that fit the schema")
