"""Open the user's own folders for writing, but not what in them decides which code runs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from frisk_core.model import FriskError
from frisk_sandbox.mounts import private
from frisk_sandbox.plan import Mode, Mount
from frisk_system.files import without_home

# A client, an editor or git runs what these hold, outside any sandbox.
_RUN_BY_OTHERS = """
    .git/hooks .git/config .husky .vscode .cursor .claude .codex .gemini .zed .cline .continue
    .devin .agents .mcp.json opencode.json opencode.jsonc frisk.lock frisk.toml
"""
# Many programs share these folders of the home, or run what is in them.
_SHARED_SETTINGS = r"\.(?:config|local|cache|npm|nvm|pyenv|cargo|oh-my-zsh|mozilla|codeium)|Library"
_LOGIN_IN_GIT_CONFIG = r"(?i)://[^/\s]*@|extraheader|password|token"


def why_not(real: Path, guarded: Sequence[Path]) -> str:
    """Return why a server can't be given this folder, or "" if it can."""
    folders = private.PrivateFolders()
    is_own_settings = (
        real.parent in folders.homes
        and folders.is_settings(real)
        and not private.is_secret(real)
        and not re.fullmatch(_SHARED_SETTINGS, real.name)
        and real.name not in _RUN_BY_OTHERS.split()
    )
    if real in folders and not is_own_settings:
        return "it is a home, holds one, or is a shared, system or settings folder"
    return "frisk keeps its own files there" if any(map(real.is_relative_to, guarded)) else ""


def writable(real: Path, guarded: Sequence[Path], warn: list[str]) -> Iterator[Mount]:
    """Yield the mounts that open one folder. `guarded` are frisk's own files and folders."""
    if reason := why_not(real, guarded):
        raise FriskError(
            f"the server can't be confined with {without_home(str(real))}: {reason}. "
            "Give it a folder inside that one, and approve it again."
        )
    yield Mount(real, real, Mode.WRITABLE)
    secrets = private.secrets_in(real)
    if secrets is None:
        warn.append(f"{real} is too large to search, so the server can read any secret file in it")
    fixed = [real / name for name in _RUN_BY_OTHERS.split()]
    fixed = [Path(os.path.realpath(path)) for path in fixed if os.path.exists(path)]
    fixed = [path for path in (*fixed, *guarded) if real in path.parents and path.exists()]
    for path in fixed:
        # If a folder on the way could be renamed, another file could take this one's place.
        between = (folder for folder in path.parents if real in folder.parents)
        yield from (Mount(folder, folder, Mode.WRITABLE) for folder in between)
    yield from (Mount(path, path) for path in fixed)
    for path in secrets or ():
        yield Mount(path, path, Mode.READ_ONLY if _is_plain_git_config(path) else Mode.MASKED)


def _is_plain_git_config(path: Path) -> bool:
    is_config = path.name == "config" and path.is_file() and os.access(path, os.R_OK)
    return is_config and not re.search(_LOGIN_IN_GIT_CONFIG, path.read_text("latin-1"))
