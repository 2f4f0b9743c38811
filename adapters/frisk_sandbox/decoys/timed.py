"""Watch decoys for each touch and its time, so that it can be tied to the call that caused it."""

from __future__ import annotations

import os
import select
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from frisk_core.model import Coverage, Observation, Seen, Status
from frisk_sandbox.decoys.files import WORKING_DOTENV, Decoy
from frisk_sandbox.decoys.watch import Watch

MAX_TOUCHES_OF_A_DECOY = 100
_TOUCHES = (Seen.DECOY_READ, Seen.DECOY_TAMPERED)


class TimedWatch(Watch):
    """The plain watch stays on underneath, so a flood can cost a touch its time but not hide it."""

    def __init__(self, decoys: Sequence[Decoy]) -> None:
        super().__init__(decoys)
        self._lock = threading.RLock()
        self._touches: list[Observation] = []
        self._counts: Counter[Decoy] = Counter()
        self._opened: set[Decoy] = set()
        self._followed: dict[int, Decoy] = {}
        self._thread: threading.Thread | None = None
        self._untimed = ""
        try:
            self._start()
        except (ImportError, OSError) as error:
            self._untimed = getattr(error, "strerror", None) or "not on this system"

    def observations(self) -> list[Observation]:
        with self._lock:
            self._drain()
            timed = {(touch.kind, touch.subject) for touch in self._touches}
            rest = [o for o in super().observations() if (o.kind, o.subject) not in timed]
            # What was only noticed afterwards is put at the end.
            now = time.time()
            self._touches += [replace(o, at=now) for o in rest if o.kind in _TOUCHES]
            return [o for o in rest if o.kind not in _TOUCHES] + self._touches

    def coverage(self) -> list[Coverage]:
        notes = []
        if self._untimed:
            notes.append(f"no inotify ({self._untimed}): touches of decoys have no exact time")
        with self._lock:
            capped = [d.subject for d, n in self._counts.items() if n >= MAX_TOUCHES_OF_A_DECOY]
        if capped:
            names = ", ".join(capped)
            notes.append(f"only the first {MAX_TOUCHES_OF_A_DECOY} touches of {names} are listed")
        return super().coverage() + [Coverage("decoy-watch", Status.DEGRADED, n) for n in notes]

    def close(self) -> None:
        if self._thread:
            os.close(self._stop)
            self._thread.join()
            self._drain()
            self._thread = None
            self._events.close()
        super().close()

    def _start(self) -> None:
        from inotify_simple import INotify, flags  # type: ignore[import-untyped]

        self._flags, self._events = flags, INotify()
        changes = flags.CLOSE_WRITE | flags.ATTRIB | flags.MOVE_SELF
        try:
            for decoy in self._decoys:
                more = flags.ACCESS if decoy.subject == WORKING_DOTENV else changes
                self._followed[self._events.add_watch(decoy.path, flags.OPEN | more)] = decoy
            stopped, self._stop = os.pipe()
        except OSError:
            self._events.close()
            raise
        self._thread = threading.Thread(target=self._follow, args=(stopped,), daemon=True)
        self._thread.start()

    def _follow(self, stopped: int) -> None:
        poller = select.poll()
        poller.register(stopped, select.POLLIN)
        poller.register(self._events.fileno(), select.POLLIN)
        while stopped not in dict(poller.poll()):
            self._drain()
        os.close(stopped)

    def _drain(self) -> None:
        with self._lock:
            if self._thread:
                now = time.time()
                for event in self._events.read(timeout=0):
                    if event.wd in self._followed:
                        self._note(event.wd, event.mask, now)

    def _note(self, watch: int, mask: int, at: float) -> None:
        decoy = self._followed[watch]
        opened = mask & self._flags.OPEN
        if decoy.subject == WORKING_DOTENV:
            # Mounting it may open it, so it counts as read at the first access after an open.
            read = mask & self._flags.ACCESS and decoy in self._opened
            (self._opened.add if opened else self._opened.discard)(decoy)
            if not read:
                return
            touch = Observation(Seen.DECOY_READ, decoy.subject, at=at)
        elif opened:
            touch = Observation(Seen.DECOY_READ, decoy.subject, at=at)
        elif change := self._change(decoy):
            touch = Observation(Seen.DECOY_TAMPERED, decoy.subject, change, at=at)
        else:
            return
        self._touches.append(touch)
        self._counts[decoy] += 1
        if self._counts[decoy] >= MAX_TOUCHES_OF_A_DECOY:
            del self._followed[watch]
            self._events.rm_watch(watch)
