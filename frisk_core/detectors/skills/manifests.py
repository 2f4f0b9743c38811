"""Find what a plugin, a bundle or a skill's front matter has run without a question."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from frisk_core.ingest import load_edited
from frisk_core.json_text import pairs_of
from frisk_core.model import FriskError

_BROAD_TOOL = (
    r"(?<![\w(:-])(?:(?:Bash|PowerShell)(?:\((?:\*|(?:\w*sh|python3?|node|curl|sudo)[: ]\*)\)"
    r"|(?![\w(]))|\*(?!\)))"
)
_MANIFEST = (
    r"(?i)(?:^|/)(?:\.?(?:hooks|plugin|manifest|settings|mcp|lsp|monitors)[\w.-]*"
    r"|hooks/[^/]+)\.json$"
)


def is_manifest(path: str) -> bool:
    return bool(re.search(_MANIFEST, path))


def commands_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield each command in a JSON manifest, after the keys that lead to it."""
    pending: list[tuple[str, Any]] = []
    with suppress(FriskError):
        pending.append(("", load_edited(text)))
    while pending:
        place, value = pending.pop()
        if isinstance(value, list):
            pending += ((place, inner) for inner in reversed(value))
        elif isinstance(value, dict):
            pairs = pairs_of(value)
            words = [
                str(word)
                for name in ("command", "args")
                for key, inner in pairs
                if key == name and isinstance(inner, str | list)
                for word in ([inner] if isinstance(inner, str) else inner)
            ]
            if words:
                yield place, " ".join(words)
            pending += ((f"{place}.{key}"[-200:], inner) for key, inner in reversed(pairs))


def hook_event(place: str) -> str:
    """Return the event of the hook at these keys, or "" if they don't lead to a hook."""
    keys = place.strip(".").split(".")
    return keys[-2] if keys[-1] == "hooks" and len(keys) > 1 else ""


def powers_in(front_matter: dict[str, str]) -> Iterator[str]:
    if re.search(_BROAD_TOOL, front_matter.get("allowed-tools", "")):
        yield "may run any command without asking, by its allowed-tools"
    if "hooks" in front_matter:
        yield "has hooks, which run without asking"
