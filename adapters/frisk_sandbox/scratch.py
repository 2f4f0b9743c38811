"""Temporary folders, which a shell removes even if the scanner is killed."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from frisk_sandbox.plan import SandboxError


def start_janitor(script: str, *arguments: str | Path) -> subprocess.Popen[bytes]:
    """Start a clean-up script. Its `read` returns when the scanner sends a line or dies."""
    return subprocess.Popen(
        ["/bin/sh", "-c", script, "sh", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={"PATH": f"{os.defpath}:/run/current-system/sw/bin"},
        start_new_session=True,
    )


# `read` returns when the scanner says so, or dies. A server may have locked its folders, or be
# writing still while it is killed, hence the chmod and the retries.
_JANITOR = """
trap '' HUP INT TERM
read -r _
for pause in 0 0.2 1 2; do
    rm -rf -- "$1" && exit
    sleep $pause
    chmod -R u+rwx "$1"
done
rm -rf -- "$1"
"""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A new private folder, with no symbolic link in its path."""
    if os.name != "posix":
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
            yield Path(name).resolve()
        return
    try:
        # A server can read this name in its mount table, so it does not say "frisk".
        folder = Path(tempfile.gettempdir()).resolve() / f"tmp{os.urandom(12).hex()}"
        # Start the clean-up script first, so that a crash can't leave the folder behind.
        janitor = start_janitor(_JANITOR, folder)
    except OSError as error:
        raise _no_scratch(error) from error
    try:
        try:
            folder.mkdir(mode=0o700)
        except OSError as error:
            raise _no_scratch(error) from error
        yield folder
    finally:
        janitor.communicate(b"\n")


def _no_scratch(error: OSError) -> SandboxError:
    return SandboxError(
        f"can't make a scratch folder: {error}. Set TMPDIR to a writable folder with free space."
    )
