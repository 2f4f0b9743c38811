"""Find the places in which a launch tells a server to keep its data."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

_DATABASE = r"(?i).*\.(?:db|sqlite3?|duckdb|jsonl|ndjson)"
_ABOUT_STORAGE = (
    r"(?i)(?:^|[_-])(?:memory|db|database|data|stor\w+|state|output|cache|vault)(?:$|[_-])"
)


def data_folders(argv: Sequence[str], env: Mapping[str, str], folder: Path) -> list[Path]:
    """Return the folders of the databases in the arguments, and of the data in the variables."""
    found = []
    named = [("", word.rpartition("=")[2]) for word in argv[1:]] + list(env.items())
    for name, text in named:
        path = folder / os.path.expanduser(re.sub(r"^sqlite:///|^file:(?://)?", "", text))
        is_data = re.search(_ABOUT_STORAGE, name) and re.match(r"[~.]?\.?/", text)
        if "://" in text.removeprefix("sqlite:///").removeprefix("file://") or "\0" in text:
            continue
        if is_data and os.path.isdir(path):
            found.append(path)
        elif (is_data or re.fullmatch(_DATABASE, text)) and os.path.isdir(path.parent):
            # A path below `~` that is not there yet will be made in the server's private home.
            found += [path.parent] if os.path.exists(path) or text[0] != "~" else []
    return list(dict.fromkeys(Path(os.path.realpath(path)) for path in found))
