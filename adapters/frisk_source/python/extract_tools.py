"""Finds the tool definitions in a file."""

from __future__ import annotations

import ast
from collections import ChainMap, deque

from frisk_source.facts import HOLE
from frisk_source.python.literals import Json, Names, Resolver, camel, docstring
from frisk_source.python.parsing import is_context, last_name

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SCOPES = (*_FUNCTIONS, ast.ClassDef)
_KEYS: dict[str, type] = {
    **dict.fromkeys(("name", "title", "description"), str),
    **dict.fromkeys(("inputSchema", "outputSchema", "annotations"), dict),
}


def lift(tree: ast.Module, size: int) -> tuple[list[Json], bool]:
    """Return the definitions, and whether a limit left anything out."""
    resolver = Resolver(size)
    found: list[tuple[int, Json]] = []
    scopes: deque[tuple[ast.AST, Names]] = deque([(tree, ChainMap())])
    while scopes:
        scope, outer = scopes.popleft()
        nodes = _own_nodes(scope)
        names = outer.new_child(_bindings(nodes))
        for node in nodes:
            if isinstance(node, _SCOPES):
                scopes.append((node, names))
            if isinstance(node, (*_FUNCTIONS, ast.Call, ast.Dict)):
                tool = _well_formed(_definition(node, resolver, names))
                if tool.get("name", HOLE) != HOLE:
                    found.append((node.lineno, tool))
    return [tool for _, tool in sorted(found, key=lambda pair: pair[0])], resolver.is_cut


def _own_nodes(scope: ast.AST) -> list[ast.AST]:
    """Return a scope's nodes in source order, without the insides of the scopes in it."""
    nodes, stack = [], [*ast.iter_child_nodes(scope)][::-1]
    while stack:
        nodes.append(node := stack.pop())
        if not isinstance(node, _SCOPES):
            stack += [*ast.iter_child_nodes(node)][::-1]
    return nodes


def _bindings(nodes: list[ast.AST]) -> dict[str, ast.AST]:
    names: dict[str, ast.AST] = {}
    for node in nodes:
        match node:
            case ast.arg(name):
                names[name] = node
            case ast.Assign([ast.Name(name), *_], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ):
                names[name] = value
            case ast.AugAssign(ast.Name(name), ast.Add(), value):
                if isinstance(earlier := names.get(name), ast.expr):
                    names[name] = ast.BinOp(earlier, ast.Add(), value)
            case ast.Assign([ast.Attribute(ast.Name(name), "__doc__")], value):
                names[f"{name}.__doc__"] = value
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                names[name] = node
            case ast.ClassDef(name):
                names[name] = node
                members = _bindings(list(node.body))
                names |= {f"{name}.{key}": v for key, v in members.items() if "." not in key}
    names.pop("self", None)
    names.pop("cls", None)
    return names


def _definition(node: ast.AST, resolver: Resolver, names: Names) -> Json:
    if isinstance(node, _FUNCTIONS):
        for decorator in node.decorator_list:
            if last_name(decorator) == "tool":
                return _from_function(node, decorator, resolver, names)
    elif isinstance(node, ast.Dict):
        keys = {key.value for key in node.keys if isinstance(key, ast.Constant)}
        if "name" in keys and keys & {"inputSchema", "input_schema"}:
            return _camel_keys(resolver.json(node, names))
    elif isinstance(node, ast.Call):
        name = last_name(node)
        keywords = {keyword.arg: keyword.value for keyword in node.keywords}
        if name in ("tool", "add_tool", "from_function"):
            given = node.args[0] if node.args else keywords.get("fn")
            function = resolver.definition(given, names)
            if isinstance(function, _FUNCTIONS):
                options = node.func if isinstance(node.func, ast.Call) else node
                return _from_function(function, options, resolver, names)
        has_schema = keywords.keys() & {"inputSchema", "input_schema"}
        if name == "Tool" or (has_schema and name.endswith(("Tool", "dict"))):
            return _camel_keys(resolver.keywords(node, names))
    return {}


def _from_function(
    function: ast.FunctionDef | ast.AsyncFunctionDef,
    options: ast.expr,
    resolver: Resolver,
    names: Names,
) -> Json:
    if not resolver.afford(function):
        return {}
    spec = function.args
    positional = [*spec.posonlyargs, *spec.args]
    defaults = [*[None] * (len(positional) - len(spec.defaults)), *spec.defaults, *spec.kw_defaults]
    fields = [
        (parameter.arg, parameter.annotation, default)
        for parameter, default in zip([*positional, *spec.kwonlyargs], defaults, strict=True)
        if not is_context(parameter)
    ]
    assigned = names.get(f"{function.name}.__doc__")
    tool = {
        "name": function.name,
        "description": resolver.text(assigned, names) if assigned else docstring(function),
        "inputSchema": resolver.parameters(fields, names),
    }
    if isinstance(options, ast.Call):
        if options.args and isinstance(name := resolver.json(options.args[0], names), str):
            tool["name"] = name
        tool |= _well_formed(_camel_keys(resolver.keywords(options, names)), complete=False)
    return tool


def _camel_keys(given: object) -> Json:
    return {camel(key): value for key, value in given.items()} if isinstance(given, dict) else {}


def _well_formed(tool: Json, complete: bool = True) -> Json:
    kept = {key: tool[key] for key, kind in _KEYS.items() if isinstance(tool.get(key), kind)}
    if complete:
        kept.setdefault("inputSchema", {"type": "object"})
    return kept
