"""Turns text into a syntax tree, or into the reasons why not."""

from __future__ import annotations

import ast
import re
import sys
import warnings

from frisk_source.facts import Fact, Kind
from frisk_source.python import limits

TOO_DEEP = "code that is nested too deeply"
# Under these encodings, what reads as a comment can be code.
_MASKING_ENCODING = re.compile(
    r"(?:.*\n)?[ \t\f]*#.*?coding[:=][ \t]*(utf.?7|u7|(?:raw.)?unicode.escape)", re.IGNORECASE
)


def parse(text: str) -> tuple[ast.Module | None, list[Fact]]:
    """Return the tree of as much as can be parsed, and a fact for each part left out."""
    if len(text) > limits.FILE_CHARACTERS:
        return None, [_gap(1, f"more than {limits.FILE_CHARACTERS:,} characters of Python")]
    gaps = []
    if encoding := _MASKING_ENCODING.match(text[:1000]):
        gaps.append(_gap(1, f"the encoding {encoding[1]}, which can hide code"))
    if "\0" in text:
        gaps.append(_gap(text.count("\n", 0, text.index("\0")) + 1, "a null byte"))
        text = text.replace("\0", " ")
    errors: list[Fact] = []
    for _ in range(limits.REPAIRS + 1):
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
    return Fact(Kind.UNANALYSED, line, detail=reason)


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
