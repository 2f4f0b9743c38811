"""Watch decoys from outside the sandbox, where the server can't interfere."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from frisk_core.model import Coverage, Observation, Seen, Status
from frisk_sandbox.decoys.files import WORKING_DOTENV, Decoy


class Watch:
    """Reads are seen by inotify, or else by access time. Tampering is seen by content.

    Each decoy is held open from before the watch begins. Checking it therefore opens nothing:
    that would count as a read, and the server may have left a link or a pipe in its place.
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
                # Mapping a file shows only as an open. The dotenv is mounted singly, though,
                # and on older kernels setting up that mount shows as an open too.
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
