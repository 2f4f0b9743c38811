"""Plays a server that leaves children behind. Each has the test's marker on its command line."""

import os
import signal
import sys
import time
from pathlib import Path

signal.signal(signal.SIGTERM, signal.SIG_IGN)
ready, say_ready = os.pipe()
for orphaned in (False, True) if sys.platform == "linux" else (False,):
    if os.fork() == 0:
        os.setsid()
        if orphaned and os.fork():
            os._exit(0)
        os.write(say_ready, b".")
        time.sleep(60)
        os._exit(0)
    os.read(ready, 1)

locked = Path.home() / "locked"
(locked / "inner").mkdir(parents=True)
locked.chmod(0)
print("lingering", flush=True)
if sys.argv[2] == "exit":
    sys.stdin.read()
else:
    time.sleep(60)
