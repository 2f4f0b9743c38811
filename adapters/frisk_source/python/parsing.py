"""Parse a file, and recognise shapes in its tree, such as a test that makes a value harmless."""

from __future__ import annotations

import ast
import re
import sys
import warnings

from frisk_source.facts import Fact, FactKind
from frisk_source.python import vocabulary
from frisk_source.python.vocabulary import HARMLESS_TYPES

TOO_DEEP = "code that is nested too deeply"
# Under these encodings, what reads as a comment can be code.
_MASKING_ENCODING = re.compile(
    r"(?:.*\n)?[ \t\f]*#.*?coding[:=][ \t]*(utf.?7|u7|(?:raw.)?unicode.escape)", re.IGNORECASE
)


def parse(text: str) -> tuple[ast.Module | None, list[Fact]]:
    """Return the tree of as much as can be parsed, and a fact for each part left out."""
    if len(text) > vocabulary.FILE_CHARACTERS:
        return None, [_gap(1, f"more than {vocabulary.FILE_CHARACTERS:,} characters of Python")]
    gaps = []
    if encoding := _MASKING_ENCODING.match(text[:1000]):
        gaps.append(_gap(1, f"the encoding {encoding[1]}, which can hide code"))
    if "\0" in text:
        gaps.append(_gap(text.count("\n", 0, text.index("\0")) + 1, "a null byte"))
        text = text.replace("\0", " ")
    errors: list[Fact] = []
    for _ in range(vocabulary.REPAIRS + 1):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(text), gaps + errors
        except (RecursionError, MemoryError):
            return None, [*gaps, _gap(1, TOO_DEEP)]
        except ValueError:
            return None, [*gaps, _gap(1, "text that is not valid Unicode")]
        except SyntaxError as error:
            errors.append(_gap(error.lineno or 1, _reason(error)))
            repaired = _without_line(text, error.lineno or 1)
            if repaired == text:
                break
            text = repaired
    return None, [*gaps, _gap(errors[0].line, f"{errors[0].detail}, so none of the file was read")]


def _reason(error: SyntaxError) -> str:
    if error.msg.startswith("too many"):
        return TOO_DEEP
    return "a syntax error, or syntax newer than Python {}.{}".format(*sys.version_info)


def _without_line(text: str, number: int) -> str:
    lines = text.split("\n")
    if number <= len(lines):
        line = lines[number - 1]
        indent = line[: len(line) - len(line.lstrip())]
        lines[number - 1] = indent + ("if ...:" if line.rstrip().endswith(":") else "...")
    return "\n".join(lines)


def _gap(line: int, reason: str) -> Fact:
    return Fact(FactKind.UNANALYSED, line, detail=reason)


def last_name(node: ast.AST | None) -> str:
    """Return "tool" for `tool`, `mcp.tool`, `mcp.tool(...)` and `tool[...]`."""
    if isinstance(node, ast.Call):
        node = node.func
    if isinstance(node, ast.Subscript):
        node = node.value
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def is_context(parameter: ast.arg) -> bool:
    """Say whether the framework, not the client, supplies a handler's parameter."""
    annotation = parameter.annotation
    if annotation is None:
        return parameter.arg in ("self", "cls", "ctx")
    if isinstance(annotation, ast.BinOp):
        annotation = annotation.left
    if isinstance(annotation, ast.Subscript) and last_name(annotation) == "Optional":
        annotation = annotation.slice
    quoted = annotation.value if isinstance(annotation, ast.Constant) else None
    name = quoted if isinstance(quoted, str) else last_name(annotation)
    return name.endswith(("RequestContext", ".Context")) or name == "Context"


_CHARACTER_TESTS = ("isalnum", "isalpha", "isdigit", "isdecimal", "isnumeric", "isidentifier")


def vetted(test: ast.expr, outcome: bool) -> list[tuple[str, ast.expr | None]]:
    """Return each name that `test` validates on `outcome`, with its allowed values, if any."""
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
