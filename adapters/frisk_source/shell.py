"""Spell out shell code: take off its quotes, fill in its variables, and follow the files it makes.

    A=cu; B=rl; "$A$B" -o job URL      becomes      curl -o job URL
    sh job                                          curl -o job URL && sh job

The core's rules then read the result as they read any command line.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_LONGEST = 2_000
_STATEMENTS = ("pipeline", "command", "redirected_statement")
_MAKES_A_FILE = (
    r"(?:>>?| -\w{0,5}[oO]| --output(?:-document)?|^tar -?\w*f|^zip(?: -\w+)*) ++([^\s&-]\S*)",
    r"^(?:wget|curl .*-\w*O\b).*?://\S*/([\w.-]+)",
    r"^cp .* (\S+)$",
)
_PRINTS_ONLY = r"(?:echo|printf) [^|>`]*"


def commands(text: str) -> Iterator[tuple[int, str]]:
    """Yield each statement's line, counted from 0, and its plain form."""
    root = (
        Parser(Language(tree_sitter_bash.language())).parse(text.encode(errors="replace")).root_node
    )
    variables: dict[str, str] = {}
    # For each file that an earlier statement made, that statement.
    makers: dict[str, str] = {}
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type == "variable_assignment":
            name, value = (node.child_by_field_name(field) for field in ("name", "value"))
            variables[_text(name)] = _plain(value, variables)
            yield node.start_point.row, variables[_text(name)]
        elif node.type in _STATEMENTS and not _holds_a_block(node):
            line = _plain(node, variables)
            if re.fullmatch(_PRINTS_ONLY, line) and "$(" not in line:
                continue
            used = (word.removeprefix("./") for word in re.split(r"[\s=@<]+", line))
            maker = next((makers[word] for word in used if word in makers), "")
            made = [file for form in _MAKES_A_FILE for file in re.findall(form, line)]
            line = f"{maker} && {line}"[-_LONGEST:] if maker else line
            makers |= {file.removeprefix("./"): line for file in made if file != "/dev/null"}
            yield node.start_point.row, line
        else:
            pending += reversed(node.named_children)


def _holds_a_block(node: Node) -> bool:
    blocks = ("compound_statement", "subshell", "for_statement", "while_statement", "list")
    return any(child.type in blocks for child in node.named_children)


def _text(node: Node | None) -> str:
    return (node.text or b"")[:_LONGEST].decode(errors="replace") if node else ""


def _plain(node: Node | None, variables: dict[str, str], depth: int = 0) -> str:
    if node is None or node.type == "comment":
        return ""
    if node.type in ("simple_expansion", "expansion"):
        return variables.get(_text(node).strip("${}"), _text(node))
    if node.type in ("raw_string", "ansi_c_string"):
        quoted = _text(node).partition("'")[2][:-1]
        is_escaped = node.type == "ansi_c_string"
        return re.sub(r"\\x([0-9a-fA-F]{2})", _character, quoted) if is_escaped else quoted
    if not node.children or depth > 30:
        return re.sub(r"\\(\w)", r"\1", _text(node)) if node.type == "word" else _text(node)
    parts = [_plain(child, variables, depth + 1) for child in node.children if child.type != '"']
    is_one_word = node.type in ("concatenation", "string", "command_substitution")
    return " ".join(("" if is_one_word else " ").join(parts).split())[:_LONGEST]


def _character(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16))
