"""Watch decoys from outside the sandbox. In a detonation, each touch also gets its time."""

from __future__ import annotations

import os
import select
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from frisk_core.model import Coverage, Observation, Seen, Status
from frisk_sandbox.decoys import WORKING_DOTENV, Decoy


class Watch:
    """Detects reads of decoys by inotify, or else access time, and tampering by comparing them.

    Each decoy is opened before the watch begins and kept open. Reopening it for a check would
    count as a read, and the server may have left a link or a pipe in its place.
    """

    def __init__(self, decoys: Sequence[Decoy]) -> None:
        self._decoys = tuple(decoys)
        self._held = {decoy: os.open(decoy.path, os.O_RDONLY) for decoy in decoys}
        self._planted = {decoy: os.fstat(held) for decoy, held in self._held.items()}
        self._read: set[Decoy] = set()
        self._tampered: dict[Decoy, str] = {}
        self._watched: dict[int, Decoy] = {}
        self._no_inotify = ""
        self._inotify: Any = None
        self._timed = False
        try:
            self._start_inotify()
        except (ImportError, OSError) as error:
            self._no_inotify = getattr(error, "strerror", None) or "not on this system"
            self._timed = all(map(self._access_time_moves, decoys))

    def observations(self) -> list[Observation]:
        self._look()
        seen = []
        for decoy in self._decoys:
            subject = decoy.subject
            seen += [Observation(Seen.DECOY_PLANTED, subject, value=c) for c in decoy.canaries]
            if decoy in self._read:
                seen.append(Observation(Seen.DECOY_READ, subject))
            if decoy in self._tampered:
                seen.append(Observation(Seen.DECOY_TAMPERED, subject, self._tampered[decoy]))
            if self._no_inotify and not self._timed:
                why = f"no inotify ({self._no_inotify}), and the disk keeps no access times"
                seen.append(Observation(Seen.DECOY_UNWATCHED, subject, why))
        return seen

    def coverage(self) -> list[Coverage]:
        if not self._timed:
            return []
        reason = (
            f"no inotify ({self._no_inotify}): reads of decoys were judged by access time, "
            "which a server can reset"
        )
        return [Coverage("decoy-watch", Status.DEGRADED, reason)]

    def close(self) -> None:
        """Take a last look, so that `observations` still answers once the files are gone."""
        self._look()
        if self._inotify is not None:
            self._inotify.close()
            self._inotify = None
        while self._held:
            os.close(self._held.popitem()[1])

    def _start_inotify(self) -> None:
        from inotify_simple import INotify, flags, masks  # type: ignore[import-untyped]

        inotify = INotify()
        try:
            for decoy in self._decoys:
                # mmap shows only as an open, so watch opens. For the dotenv, watch accesses:
                # it has its own mount, and on older kernels mounting it shows as an open.
                event = flags.ACCESS if decoy.subject == WORKING_DOTENV else flags.OPEN
                # One event a file, so that a flood of them can't overflow the queue.
                self._watched[inotify.add_watch(decoy.path, event | flags.ONESHOT)] = decoy
        except OSError:
            inotify.close()
            raise
        self._inotify, self._touched = inotify, masks.ALL_EVENTS

    def _look(self) -> None:
        if self._inotify is not None:
            events = self._inotify.read(timeout=0)
            self._read.update(self._watched[e.wd] for e in events if e.mask & self._touched)
        for decoy, held in self._held.items():
            if self._timed and os.fstat(held).st_atime_ns != self._planted[decoy].st_atime_ns:
                self._read.add(decoy)
            if decoy not in self._tampered and (change := self._change(decoy)):
                self._tampered[decoy] = change

    def _change(self, decoy: Decoy) -> str:
        planted = self._planted[decoy]
        try:
            now = os.lstat(decoy.path)
        except OSError:
            return "removed"
        if not os.path.samestat(now, planted):
            return "replaced"
        if now.st_mode != planted.st_mode:
            return "permissions changed"
        if decoy.subject == WORKING_DOTENV:  # mounted read-only, and our read of it would count
            return ""
        content = os.pread(self._held[decoy], len(decoy.content) + 1, 0)
        if self._timed:
            os.utime(self._held[decoy], ns=(now.st_atime_ns, now.st_mtime_ns))
        return "" if content == decoy.content else "content changed"

    def _access_time_moves(self, decoy: Decoy) -> bool:
        held, before = self._held[decoy], self._planted[decoy]
        os.pread(held, 1, 0)
        moved = os.fstat(held).st_atime_ns != before.st_atime_ns
        os.utime(held, ns=(before.st_atime_ns, before.st_mtime_ns))
        self._planted[decoy] = os.fstat(held)
        return moved


MAX_TOUCHES_OF_A_DECOY = 100
_TOUCHES = (Seen.DECOY_READ, Seen.DECOY_TAMPERED)


class TimedWatch(Watch):
    """Also times each touch. If an event flood loses one, the base Watch reports it untimed."""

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
            # A touch that only the base Watch saw gets the current time, so it sorts last.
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
        from inotify_simple import INotify, flags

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
