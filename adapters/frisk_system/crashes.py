"""Describe a bug in frisk without repeating anything that it was working on."""

from __future__ import annotations

import os


def describe_crash(crash: BaseException) -> str:
    """Return the exception's type and location, but not its message, which may hold a secret."""
    import traceback

    while isinstance(crash, BaseExceptionGroup):
        crash = crash.exceptions[0]
    frames = traceback.extract_tb(crash.__traceback__)
    place = f" at {os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""
    cause = f": {crash.strerror}" if isinstance(crash, OSError) and crash.strerror else ""
    return (
        f"internal error ({type(crash).__name__}{cause}{place}). "
        "Please report it; FRISK_DEBUG=1 shows the details."
    )
