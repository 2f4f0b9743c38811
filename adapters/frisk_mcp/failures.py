"""Say what to do about a local server that failed, from the last things that it printed."""

from __future__ import annotations

import re
from collections.abc import Sequence

from frisk_core.escape import visible

_TAIL_LINES = 10
_TAIL_COLUMNS = 200
# The first that matches is given.
_NEXT_STEPS = (
    (
        r"\.node'|bindings file|NODE_MODULE_VERSION",
        "It needs a native module that an install script builds or downloads, and a scan runs no "
        "such script. Install it on a throw-away machine, and scan its command there.",
    ),
    (
        r"ERR_MODULE_NOT_FOUND|Cannot find (?:module|package)|ModuleNotFoundError",
        "It imports a module that is not there. If it is a published package, try another "
        "version or tell its maker. Otherwise install its dependencies, or show them with --mount.",
    ),
    (
        r"(?i)docker(?:\.sock| socket| daemon)",
        "It needs Docker's socket, which would lead out of any sandbox. Scan it with --no-sandbox "
        "on a throw-away machine.",
    ),
    (
        r"(?im)^\W*usage: |(?:required|missing|first) (?:\w+ )?(?:argument|option)"
        r"|arguments? \w+ required",
        "It seems to need an argument: add it after the command, as its README shows.",
    ),
    (
        r"(?i)(?:listening|running|started|available) (?:\w+ )?(?:on|at):? (?:port|http)",
        "It seems to serve HTTP. Add the option for stdio that its README names, or scan its URL.",
    ),
    (
        r"(?m)^timed out after .* only slow$",
        "If it serves HTTP unless told otherwise, add the option for stdio that its README names.",
    ),
)


def last_words(stderr: str, other_signs: str, wanted: Sequence[str]) -> list[str]:
    """Return the next step, if one is known, and the end of the server's standard error.

    `other_signs` is more text to find a cause in, which is never quoted.
    """
    lines = [line.rstrip() for line in stderr.splitlines() if line.strip()]
    # Node prints its stack after the error, and would push the error out.
    lines = [line for line in lines if not line.startswith("    at ")] or lines
    tail = [visible(line) for line in lines[-_TAIL_LINES:]]
    tail = [line[:_TAIL_COLUMNS] + "…" * (len(line) > _TAIL_COLUMNS) for line in tail]
    steps = [step for sign, step in _NEXT_STEPS if re.search(sign, f"{stderr}\n{other_signs}")][:1]
    if wanted:
        flags = " ".join(f"--env {name}" for name in wanted)
        steps.append(f"It seems to need a real value: pass yours with {flags}.")
    quoted = ["Its standard error ended:", *(f"  {line}" for line in tail)] if tail else []
    return steps + quoted
