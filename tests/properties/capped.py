"""Run a function in a child that may use only so much memory and CPU time."""

import os
import pickle
import re
import resource
import traceback
from pathlib import Path

CPU_SECONDS = 60


def capped(work, megabytes=256):
    """Return what `work` returns. The memory is on top of what this process already has."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            held = int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1])
            resource.setrlimit(resource.RLIMIT_DATA, ((held << 10) + (megabytes << 20),) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            try:
                outcome = (work(), "")
            except BaseException:
                outcome = (None, traceback.format_exc())
            with open(writer, "wb") as pipe:
                pickle.dump(outcome, pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        said = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert said, f"the child ended with status {status}: it passed a cap"
    result, failure = pickle.loads(said)
    assert not failure, failure
    return result
