"""Check each tool's schemas against their dialect. Nothing is fetched, and the work is bounded."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import jsonschema
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from frisk_client.conformance import limits
from frisk_client.connection import MODERN
from frisk_client.probing import Probed
from frisk_core.model import Inventory, Observation, Seen

_Path = tuple[str | int, ...]
_Problem = tuple[str, _Path, str]

_DIALECTS: dict[str, Any] = {
    "2020-12": jsonschema.Draft202012Validator,
    "2019-09": jsonschema.Draft201909Validator,
    "draft-07": jsonschema.Draft7Validator,
    "draft-06": jsonschema.Draft6Validator,
    "draft-04": jsonschema.Draft4Validator,
}
# Earlier revisions name no default dialect, and their SDKs wrote draft 7.
_FIRST_WITH_A_DEFAULT = "2025-11-25"
# Beside or below these, a required name may be defined somewhere else.
_COMBINING = frozenset(
    ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "$ref", "patternProperties")
) | {"dependentSchemas", "dependencies"}


class _UncheckedError(Exception):
    """The message says why."""


def check_schemas(inventory: Inventory) -> Probed:
    """One observation for each schema of each tool, whether or not it has a problem."""
    survey = _Survey()
    seen = []
    for era in (inventory, inventory.other_era or Inventory()):
        for tool in era.definitions():
            if tool.kind != "tool":
                continue
            data = tool.data if isinstance(tool.data, dict) else {}
            for member in ("inputSchema", "outputSchema"):
                if member == "inputSchema" or data.get(member) is not None:
                    facts = survey.facts(data.get(member), member, era.protocol)
                    seen.append(Observation(Seen.SCHEMA, tool.ref, member, data=facts))
    return Probed(tuple(seen))


class _Survey:
    def __init__(self) -> None:
        self._values_left = limits.MAX_ALL_VALUES

    def facts(self, schema: Any, member: str, protocol: str | None) -> dict[str, Any]:
        if not isinstance(schema, dict):
            return {"problems": [("absent" if member == "inputSchema" else "root", (), "")]}
        problems: list[_Problem] = []
        # The modern era lets a tool return any JSON value.
        may_be_anything = member == "outputSchema" and (protocol or MODERN) >= MODERN
        if schema.get("type") != "object" and not may_be_anything:
            problems.append(("root", ("type",), ""))
        try:
            paths = self._paths(schema)
            dialect, errors = _validated(schema, protocol)
            problems += errors or sorted(_loose_ends(schema, dialect, paths), key=repr)
        except _UncheckedError as error:
            return {"problems": problems, "unchecked": str(error)}
        except Exception:
            # Too deep for the stack, or malformed in a way that the libraries take on trust.
            return {"problems": problems, "unchecked": "jsonschema could not read it"}
        return {"problems": problems}

    def _paths(self, schema: dict[str, Any]) -> dict[int, _Path]:
        """Where each object lies. Raises if the schema is beyond the limits."""
        paths = {}
        pending: list[tuple[Any, _Path]] = [(schema, ())]
        values = pairs = 0
        while pending:
            node, path = pending.pop()
            if isinstance(node, dict):
                paths[id(node)] = path
            elif not all(isinstance(one, str) for one in node):
                pairs += len(node) ** 2
            values += len(node)
            if (
                values > limits.MAX_SCHEMA_VALUES
                or pairs > limits.MAX_COMPARED_PAIRS
                or len(path) > limits.MAX_SCHEMA_DEPTH
            ):
                raise _UncheckedError("too large or too deep")
            members = node.items() if isinstance(node, dict) else enumerate(node)
            pending += [(one, (*path, key)) for key, one in members if isinstance(one, dict | list)]
        self._values_left -= values + pairs // 100
        if self._values_left < 0:
            raise _UncheckedError("the server's schemas are too large together")
        return paths


def _validated(schema: dict[str, Any], protocol: str | None) -> tuple[str, list[_Problem]]:
    named = schema.get("$schema")
    if isinstance(named, str) and named.rstrip("#") != "http://json-schema.org/schema":
        dialect = next((name for name in _DIALECTS if name in named), None)
        if dialect is None:
            raise _UncheckedError("an unknown dialect")
        return dialect, _errors(schema, dialect)
    errors = _errors(schema, "2020-12")
    if errors and (protocol or "") < _FIRST_WITH_A_DEFAULT and not _errors(schema, "draft-07"):
        return "draft-07", []
    return "2020-12", errors


def _errors(schema: dict[str, Any], dialect: str) -> list[_Problem]:
    kind = _DIALECTS[dialect]
    # No format checker: a pattern is ECMAScript's, which Python's `re` would misjudge.
    errors = kind(kind.META_SCHEMA, registry=Registry()).iter_errors(schema)
    places = {tuple(error.absolute_path) for error in errors}
    return [("invalid", place, dialect) for place in sorted(places, key=repr)]


def _loose_ends(root: dict[str, Any], dialect: str, paths: dict[int, _Path]) -> Iterator[_Problem]:
    """What the dialect allows, but can't be what the author meant."""
    address = _DIALECTS[dialect].META_SCHEMA["$schema"]
    top = specification_with(address).create_resource(root)
    pending = [(top, Registry().resolver_with_root(top))]
    resolves: dict[tuple[str, int], bool] = {}
    while pending:
        resource, resolver = pending.pop()
        node = resource.contents
        if not isinstance(node, dict):
            continue
        path = paths[id(node)]
        reference = node.get("$ref")
        # Every validator carries the dialects' own schemas.
        if isinstance(reference, str) and "//json-schema.org/" not in reference:
            if (key := (reference, id(resolver))) not in resolves:
                if len(resolves) >= limits.MAX_REFERENCES:
                    raise _UncheckedError("too many references")
                resolves[key] = _resolves(resolver, reference)
            if not resolves[key]:
                yield "dangling", (*path, "$ref"), ""
        for name in _undefined(node, path):
            yield "required", (*path, "required"), name
        pending += [
            (inner, resolver.in_subresource(inner))
            for inner in resource.subresources()
            if isinstance(inner.contents, dict)
        ]


def _resolves(resolver: Any, reference: str) -> bool:
    try:
        resolver.lookup(reference)
    except (Unresolvable, ValueError, TypeError):
        return False
    return True


def _undefined(node: dict[str, Any], path: _Path) -> list[str]:
    if (path and "properties" not in node) or not _COMBINING.isdisjoint((*node, *path[-2:])):
        return []
    if isinstance(node.get("additionalProperties"), dict) and node["additionalProperties"]:
        return []
    return [name for name in node.get("required", ()) if name not in node.get("properties", {})]
