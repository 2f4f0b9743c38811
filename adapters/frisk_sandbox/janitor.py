"""A shell that outlives the scanner, to clean up after it."""

import os
import subprocess
from pathlib import Path


def start_janitor(script: str, *arguments: str | Path) -> subprocess.Popen[bytes]:
    """The script should wait on `read`, which returns when it is sent a line or we die."""
    return subprocess.Popen(
        ["/bin/sh", "-c", script, "sh", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={"PATH": f"{os.defpath}:/run/current-system/sw/bin"},
        start_new_session=True,
    )
