"""Spell paths alike on every machine, and without the user's name."""

from __future__ import annotations

import os
import re
from pathlib import Path


def without_home(text: str) -> str:
    home = os.path.expanduser("~").rstrip(os.sep)
    return re.sub(rf"(?<![\w.-]){re.escape(home)}(?![\w-])", "~", text) if home else text


def portable_word(word: str) -> str:
    flag, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    if value.startswith("./") and ".." not in value:
        value = Path(value).as_posix()
    elif os.path.isabs(value) or value.startswith("./"):
        path, here = Path(os.path.abspath(value)), Path.cwd()
        # Seen from above the home, a relative path would hold the user's name.
        if path.is_relative_to(here) and here not in Path(os.path.expanduser("~")).parents:
            value = path.relative_to(here).as_posix()
    return without_home(flag + equals + value)
