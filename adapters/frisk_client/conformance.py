"""Check a server's schemas and its replies to standard requests. No real tool is called.

Work is counted and not timed, so that each run gives the same result.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from typing import Any

import jsonschema
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from frisk_client.connection import MODERN, Connection
from frisk_client.pages import KINDS
from frisk_client.probing import Caller, Connect, Opener, Probed, Reply
from frisk_client.transport import ServerError
from frisk_core.ingest.shapes import is_revision
from frisk_core.model import Coverage, FriskError, Inventory, Observation, Seen, Status

# JSON values in one schema, and in all of a server's schemas.
MAX_SCHEMA_VALUES = 20_000
MAX_ALL_VALUES = 300_000
MAX_SCHEMA_DEPTH = 80
# jsonschema compares every pair in a list that it can't sort.
MAX_COMPARED_PAIRS = 1_000_000
MAX_REFERENCES = 500

ANSWER_SECONDS = 10.0
# A server may ignore a request for something that it never declared.
UNDECLARED_SECONDS = 1.0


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
# Next to or inside these keywords, a required name may be defined somewhere else.
_COMBINING = frozenset(
    ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "$ref", "patternProperties")
) | {"dependentSchemas", "dependencies"}


class _UncheckedError(Exception):
    """A schema could not be checked. The message says why."""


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
        self._values_left = MAX_ALL_VALUES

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
            # The schema overflowed the stack, or is malformed in a way the libraries don't check.
            return {"problems": problems, "unchecked": "jsonschema could not read it"}
        return {"problems": problems}

    def _paths(self, schema: dict[str, Any]) -> dict[int, _Path]:
        """Map each object's id to its path. Raise `_UncheckedError` if a limit is exceeded."""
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
                values > MAX_SCHEMA_VALUES
                or pairs > MAX_COMPARED_PAIRS
                or len(path) > MAX_SCHEMA_DEPTH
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
    """Yield legal but probably mistaken parts: dangling `$ref`s and undefined required names."""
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
        # Every validator bundles the json-schema.org meta-schemas, so those always resolve.
        if isinstance(reference, str) and "//json-schema.org/" not in reference:
            if (key := (reference, id(resolver))) not in resolves:
                if len(resolves) >= MAX_REFERENCES:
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


class _OneEraError(Exception):
    """The server does not speak the legacy era."""


def probe(connect: Connect, inventory: Inventory, *, timeout: float) -> Probed:
    """Run the protocol checks, in both eras if given an `Opener`. Failures become coverage."""
    seen: list[Observation] = []
    coverage = []
    ways: list[tuple[Connect, Status, str]] = [(connect, Status.FAILED, "")]
    if isinstance(connect, Opener):
        ways.append((lambda: _legacy(connect), Status.DEGRADED, " in the legacy era"))
    for way, status, where in ways:
        with closing(Caller(way)) as caller:
            try:
                for fact in _facts(caller, inventory, min(timeout, ANSWER_SECONDS)):
                    seen.append(fact)
            except _OneEraError:
                pass
            except (ServerError, FriskError) as error:
                reason = f"the server could not be checked to the end{where}: {error}"
                coverage.append(Coverage("protocol", status, reason))
                break
        # The modern era is tried first, so a legacy connection means there is no second era.
        if not seen[0].data["modern"]:
            break
    return Probed(tuple(seen), tuple(coverage))


@contextmanager
def _legacy(opener: Opener) -> Iterator[Connection]:
    with opener.legacy() as connection:
        if connection is None:
            raise _OneEraError
        yield connection


def _facts(caller: Caller, inventory: Inventory, seconds: float) -> Iterator[Observation]:
    opened = caller.connection()
    greeting = opened.greeting
    capabilities = greeting.get("capabilities")
    declared = capabilities if isinstance(capabilities, dict) else {}

    def fact(check: str, reply: Reply | None = None, **data: Any) -> Observation:
        data |= {"era": opened.protocol, "modern": opened.modern}
        if reply:
            data |= {"code": reply.code, "status": reply.status}
        return Observation(Seen.CONFORMANCE, check, reply.outcome if reply else "", data=data)

    yield fact("handshake", present=_present(greeting))
    if not opened.modern:
        reply = caller.ask("ping", None, seconds)
        is_empty = isinstance(reply.result, dict) and set(reply.result) <= {"_meta"}
        yield fact("ping", reply, empty=is_empty)
    for kind in KINDS:
        if kind.field == "templates":
            continue
        is_declared = declared.get(kind.capability) is not None
        is_expected = is_declared or getattr(inventory, kind.field)
        wait = seconds if is_expected else min(seconds, UNDECLARED_SECONDS)
        reply = caller.ask(kind.method, {}, wait)
        entries = reply.result.get(kind.key) if isinstance(reply.result, dict) else None
        yield fact(
            "capabilities",
            reply,
            capability=kind.capability,
            method=kind.method,
            declared=is_declared,
            entries=len(entries) if isinstance(entries, list) else None,
        )
    if not opened.modern and declared.get("logging") is not None:
        reply = caller.ask("logging/setLevel", {"level": "info"}, seconds)
        method = "logging/setLevel"
        yield fact(
            "capabilities", reply, capability="logging", method=method, declared=True, entries=0
        )
    if inventory.tools or declared.get("tools") is not None:
        reply = caller.ask("tools/call", {"name": _no_tool(inventory), "arguments": {}}, seconds)
        is_error = isinstance(reply.result, dict) and reply.result.get("isError") is True
        yield fact("unknown-tool", reply, is_error=is_error)
    else:
        yield fact("unknown-tool")


def _present(greeting: dict[str, Any]) -> list[str]:
    """The members of the opening result that are there, and of the right type."""
    info = greeting.get("serverInfo")
    info = info if isinstance(info, dict) else {}
    lifetime = greeting.get("ttlMs")
    members = {
        "protocolVersion": is_revision(greeting.get("protocolVersion")),
        "capabilities": isinstance(greeting.get("capabilities"), dict),
        "serverInfo.name": isinstance(info.get("name"), str),
        "serverInfo.version": isinstance(info.get("version"), str),
        "resultType": greeting.get("resultType") == "complete",
        "ttlMs": isinstance(lifetime, int | float) and lifetime >= 0,
        "cacheScope": greeting.get("cacheScope") in ("public", "private"),
    }
    return [name for name, is_there in members.items() if is_there]


def _no_tool(inventory: Inventory) -> str:
    eras = (inventory, inventory.other_era or Inventory())
    taken = {item.name for era in eras for item in era.definitions()}
    return next(name for n in count(1) if (name := f"no_such_tool_{n}") not in taken)
