"""SARIF results must point at a file, also those about the whole of a folder."""

from __future__ import annotations

import os

_MAIN_FILES = (
    "package.json",
    "pyproject.toml",
    "manifest.json",
    "server.py",
    "main.py",
    "README.md",
)


def main_file(folder: str | None) -> str | None:
    if not folder:
        return None
    paths = (f"{folder}/{name}" for name in _MAIN_FILES)
    return next((path for path in paths if os.path.isfile(os.path.expanduser(path))), None)
