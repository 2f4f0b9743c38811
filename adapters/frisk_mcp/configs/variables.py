"""Find and expand variable references in any client's syntax. No shell, file or env is read."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

# A bare $NAME or %NAME% must stand apart and be in capitals, or passwords and URLs would match.
_REFERENCE = (
    r"\$\{\{ *+(?:secrets|inputs|env)\.(?P<dotted>[\w.-]++) *+\}\}"
    r"|\$?\{(?P<file>file):[^{}]*+\}"
    r"|\$?\{(?:env|input|config|command):(?P<prefixed>[\w.-]++)\}"
    r"|\$\{user_config\.(?P<asked>[\w.-]++)\}"
    r"|\$\{(?P<braced>\w++|/)(?::-(?P<default>[^{}]*+))?\}"
    r"|(?<![^\s=:/\"'])\$(?P<bare>[A-Z_][A-Z0-9_]++)(?![^\s:/@&\\\"'])"
    r"|(?<![\w%])%(?P<windows>[A-Z_]{2}[A-Z0-9_]++)%"
)
# Stands for a file's contents. No variable can have this name.
FILE = "{file}"


class Expansion(NamedTuple):
    text: str
    missing: tuple[str, ...]


def expand(
    text: str, values: Mapping[str, str], stand_in: Callable[[str], str] | None
) -> Expansion:
    """Replace each reference once, by its value, its default or else `stand_in(name)`, if given."""
    missing = []

    def value(match: re.Match[str]) -> str:
        name = _name(match)
        if name in values:
            return values[name]
        if match["default"] is not None:
            return match["default"]
        missing.append(name)
        return stand_in(name) if stand_in else match[0]

    return Expansion(re.sub(_REFERENCE, value, text), tuple(missing))


def names(text: str) -> list[str]:
    return [_name(match) for match in re.finditer(_REFERENCE, text)]


def literal(text: str) -> str:
    """Return the text with each reference replaced by its default, or else by `${VARIABLE}`."""
    return expand(text, {}, lambda name: "${VARIABLE}").text


def with_references_as(text: str, mark: str) -> str:
    return re.sub(_REFERENCE, mark, text)


def respelt(text: str) -> str:
    """Rewrite references to environment variables, in any client's syntax, as ${NAME}."""

    def usual(match: re.Match[str]) -> str:
        is_plain = match["bare"] or match["windows"] or "{env:" in match[0]
        return f"${{{_name(match)}}}" if is_plain and not match["braced"] else match[0]

    return re.sub(_REFERENCE, usual, text)


def tightened(text: str) -> str:
    """Take the spaces out of `${{ secrets.NAME }}`, so that a command isn't split there."""
    return re.sub(_REFERENCE, lambda m: m[0].replace(" ", "") if m["dotted"] else m[0], text)


def _name(match: re.Match[str]) -> str:
    if match["file"]:
        return FILE
    groups = ("dotted", "prefixed", "asked", "braced", "bare", "windows")
    return next(match[group] for group in groups if match[group])
