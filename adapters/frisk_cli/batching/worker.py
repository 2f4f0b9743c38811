"""A worker process. It reads its settings and then jobs, and answers each job with a result."""

from __future__ import annotations

import contextlib
import math
import os
import pickle
import signal
import threading
from queue import Empty, SimpleQueue
from typing import Any, BinaryIO, NoReturn

from frisk_cli import console
from frisk_cli.batching import judging, limits
from frisk_cli.batching.model import Settings


def main() -> NoReturn:
    # A stray print, or a program that inherits the streams, must not touch the messages.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    inbox: SimpleQueue[Any] = SimpleQueue()
    stopping = threading.Event()

    def unwind(*_: object) -> None:
        if not stopping.is_set():
            stopping.set()
            raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt, Empty, BrokenPipeError):
        signal.signal(signal.SIGTERM, unwind)
        threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
        _serve(inbox, answers, stopping)
    # A normal exit would wait for the listener's read.
    os._exit(0)


def _listen(requests: BinaryIO, inbox: SimpleQueue[Any]) -> None:
    """The pipe closes however the parent ends, and this process follows it."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        _die_in(limits.GRACE_SECONDS)
        os.kill(os.getpid(), signal.SIGTERM)


def _serve(inbox: SimpleQueue[Any], answers: BinaryIO, stopping: threading.Event) -> None:
    settings: Settings = inbox.get()
    policy = settings.policy()
    while True:
        job = inbox.get(timeout=limits.IDLE_SECONDS)
        _die_in(settings.seconds_for(job) + 2 * limits.GRACE_SECONDS)
        try:
            result = judging.judge(job, settings, policy)
        except Exception as crash:
            result = judging.failed(job, settings, policy, "worker", console.describe_crash(crash))
        # An event loop may have turned the request to stop into a failure of the target's.
        if stopping.is_set():
            return
        _die_in(0)
        pickle.dump(result, answers)
        answers.flush()


def _die_in(seconds: float) -> None:
    """The kernel ends even a process that is stuck in C code, with no parent left to kill it."""
    if hasattr(signal, "alarm"):
        signal.alarm(math.ceil(seconds))


if __name__ == "__main__":
    main()
