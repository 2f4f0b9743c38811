"""Open a pull request with GitHub's `gh`."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from frisk_core.model import FriskError
from frisk_trust.index.adding import Added
from frisk_trust.index.git import Git, quote, search_path
from frisk_trust.index.limits import GIT_SECONDS

_REPOSITORY = (
    r"(?:(?:https|ssh)://(?:[^/]*@)?([\w.-]+)(?::\d+)?/|[\w.-]+@([\w.-]+):)"
    r"(\w[\w-]*/[\w.-]+?)(?:\.git)?/?"
)


def github_repository(url: str) -> str | None:
    """HOST/OWNER/NAME, on github.com or on the host that GH_HOST names."""
    match = re.fullmatch(_REPOSITORY, url, re.ASCII)
    host = (match[1] or match[2]).lower() if match else None
    if match and host in ("github.com", os.environ.get("GH_HOST", "").lower()):
        return f"{host}/{match[3]}"
    return None


def open_for(added: Added) -> str | None:
    """Return what gh says, which is the request's address. None: gh can't be used here."""
    repository = github_repository(added.pushed_to or "")
    program = shutil.which("gh", path=search_path())
    if not (repository and program):
        return None
    flags = {
        "repo": repository,
        "head": added.branch,
        "title": added.title,
        "body": f"Adds `{added.path}`. Check it with `frisk index validate`.",
    }
    words = [word for flag, value in flags.items() for word in (f"--{flag}", str(value))]
    try:
        # Some versions of gh need a repository with a remote, and the user's may be untrusted.
        with tempfile.TemporaryDirectory(prefix="frisk-") as empty:
            git = Git(Path(empty), bare=False)
            git.run("init", "--quiet", "--template=")
            git.run("config", "remote.origin.url", f"https://{repository}")
            run = subprocess.run(
                [program, "pr", "create", *words],
                cwd=empty,
                env={**os.environ, "GH_PROMPT_DISABLED": "1", "PATH": search_path()},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=GIT_SECONDS,
                check=False,
            )
    except (OSError, subprocess.TimeoutExpired) as cause:
        said = f"{getattr(cause, 'strerror', 'no answer')}."
    else:
        if run.returncode == 0:
            return quote(run.stdout).rstrip(".")
        said = quote(run.stderr)
    raise FriskError(
        f"{added.branch} was pushed, but no pull request was opened. gh: {said} "
        f"Open one for that branch on {repository}."
    )
