"""Find the variables that a package asks for, by reading its own files."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from frisk_sandbox.decoys.variables import GENERIC_WORDS, is_safe_guess, is_setting

_CODE = (".js", ".mjs", ".cjs", ".ts", ".py")
_MAX_BYTES = 32 * 1024 * 1024
_MAX_VARIABLES = 8
_DOCUMENTS = r"(?i)readme.*|METADATA|(?:server|manifest)\.json|\.env\.(?:example|sample|template)"
_MAX_DOCUMENT_BYTES = 1024 * 1024
_NAME = r"([A-Z][A-Z0-9_]{2,63})\b"
_READ_IN_CODE = rf"""env(?:iron)?(?:\.get)?(?:\.|[\[(]\s*["']){_NAME}"""


def token_variables(package: str, files: Iterable[Path]) -> list[str]:
    """Return up to 8 token variables that the package appears to need.

    A variable counts if server.json declares it, or if the code uses it and either the README names
    it or it shares a word with the package's name. Bundled libraries read tokens of their own.
    """
    declared: set[str] = set()
    documented: set[str] = set()
    code: list[str] = []
    budget = _MAX_BYTES
    for path in files:
        is_readme = path.name.lower().startswith("readme") or path.name == "METADATA"
        wanted = is_readme or path.name == "server.json" or path.suffix in _CODE
        if not wanted or path.is_symlink() or not path.is_file() or path.stat().st_size > budget:
            continue
        text = path.read_text("latin-1")
        budget -= len(text)
        if is_readme:
            documented.update(re.findall(rf"\b{_NAME}", text))
        elif path.name == "server.json":
            declared.update(_declared(text))
        else:
            code.append(text)
    source = "\n".join(code)
    own_words = set(re.findall(r"[A-Z0-9]+", package.upper())) - GENERIC_WORDS
    found = declared | {
        name for name in re.findall(_READ_IN_CODE, source) if own_words & set(name.split("_"))
    }
    found.update(name for name in sorted(filter(is_safe_guess, documented))[:100] if name in source)
    # The package's own vendor first, in case there are too many.
    ranked = sorted(found, key=lambda name: (not own_words & set(name.split("_")), name))
    return sorted(list(filter(is_safe_guess, ranked))[:_MAX_VARIABLES])


def documented_variables(folders: Iterable[Path]) -> list[str]:
    """Return the settings that these folders' manifests and READMEs name, the commonest first."""
    names: Counter[str] = Counter()
    for folder in filter(os.path.isdir, dict.fromkeys(folders)):
        with suppress(OSError):
            for path in sorted(folder.iterdir()):
                is_wanted = re.fullmatch(_DOCUMENTS, path.name) and not path.is_symlink()
                if is_wanted and path.is_file() and path.stat().st_size <= _MAX_DOCUMENT_BYTES:
                    names.update(re.findall(rf"\b{_NAME}", path.read_text("latin-1")))
    return [name for name, _ in names.most_common() if is_setting(name)][:_MAX_VARIABLES]


def _declared(text: str) -> list[str]:
    try:
        return [
            variable["name"]
            for package in json.loads(text)["packages"]
            for variable in package.get("environmentVariables", [])
            if re.fullmatch(_NAME, variable["name"])
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return []
