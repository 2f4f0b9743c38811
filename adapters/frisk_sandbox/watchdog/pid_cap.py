"""A bound on a sandbox's processes that the kernel keeps even for root."""

import os
import re
import subprocess
from contextlib import suppress

from frisk_core.limits import SANDBOX_SETUP_SECONDS
from frisk_sandbox.backends.process import script_command

# On an older kernel there is one pid_max, the host's, which must never be written.
_OWN_PID_MAX_SINCE = (6, 14)
_RESERVED_IDS = 300  # the kernel does not use these a second time


def has_own_pid_max(release: str) -> bool:
    return tuple(map(int, re.findall(r"\d+", release)[:2])) >= _OWN_PID_MAX_SINCE


def cap_process_ids(first: int, processes: int) -> None:
    """Where this fails, the watchdog's count is the only bound."""
    if not has_own_pid_max(os.uname().release):
        return
    command = [*script_command("launcher.py"), "cap", str(first), str(processes + _RESERVED_IDS)]
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SANDBOX_SETUP_SECONDS,
            check=False,
        )
