"""Recognises the tests and annotations that make a value harmless."""

from __future__ import annotations

import ast

from frisk_source.python.parsing import last_name
from frisk_source.python.vocabulary import HARMLESS_TYPES

_CHARACTER_TESTS = ("isalnum", "isalpha", "isdigit", "isdecimal", "isnumeric", "isidentifier")


def vetted(test: ast.expr, outcome: bool) -> list[tuple[str, ast.expr | None]]:
    """Return the names that `outcome` vouches for, each with what must be constant for that."""
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return vetted(operand, not outcome)
        case ast.BoolOp(operator, tests) if isinstance(operator, ast.And) == outcome:
            return [found for each in tests for found in vetted(each, outcome)]
        case ast.Compare(ast.Name(name), [operator], [allowed]):
            if isinstance(operator, (ast.In, ast.Eq) if outcome else (ast.NotIn, ast.NotEq)):
                return [(name, allowed)]
        case ast.Call(ast.Attribute(ast.Name(name), method), []) if method in _CHARACTER_TESTS:
            return [(name, None)] if outcome else []
        case ast.Call(ast.Attribute(_, "fullmatch"), [*_, ast.Name(name)]) if outcome:
            return [(name, None)]
        case ast.Call(ast.Attribute(_, "match"), [ast.Constant(str(pattern)), ast.Name(name)]):
            return [(name, None)] if outcome and pattern.endswith(("$", "\\Z")) else []
    return []


def selects(test: ast.expr, outcome: bool = True) -> bool:
    """Say whether a filter picks variables by name or prefix, as configuration code does."""
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return selects(operand, not outcome)
        case ast.BoolOp(operator, tests):
            combine = any if isinstance(operator, ast.And) == outcome else all
            return combine(selects(each, outcome) for each in tests)
        case ast.Call(ast.Attribute(_, "startswith")):
            return outcome
    return bool(vetted(test, outcome))


def loop_selects(body: list[ast.stmt]) -> bool:
    match body:
        case [ast.If(test, [ast.Continue()]), *_]:
            return selects(test, False)
        case [ast.If(test, _, [])]:
            return selects(test)
    return False


def is_harmless_type(annotation: ast.expr | None) -> bool:
    """Say whether a framework that validates this annotation lets no free text through."""
    match annotation:
        case ast.Constant(None):
            return True
        case ast.BinOp(left, _, right):
            return is_harmless_type(left) and is_harmless_type(right)
        case ast.Subscript(_, inner) if last_name(annotation) in ("Annotated", "Optional", "list"):
            return is_harmless_type(inner.elts[0] if isinstance(inner, ast.Tuple) else inner)
    return last_name(annotation) in HARMLESS_TYPES
