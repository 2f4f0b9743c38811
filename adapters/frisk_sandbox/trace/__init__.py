"""Observes the programs that a server starts and the files that it writes."""

import threading
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from frisk_core.model import Coverage, Observation, Status
from frisk_sandbox.plan import LaunchPlan
from frisk_sandbox.trace import record, strace
from frisk_sandbox.trace.follow import Follower
from frisk_sandbox.trace.home import Home
from frisk_sandbox.trace.record import TraceRecord

__all__ = ["Trace"]

_CHECK = "trace"
_PAUSE_SECONDS = 0.02
_MISSING = "programs started, refused writes and writes outside the fake home were not seen"


class Trace:
    """Traces sandboxes. `home` is the fake home on the host. Any change in it after the first
    `prepare` is attributed to the server, so fill it first, and close this before removing it.
    """

    def __init__(self, home: Path) -> None:
        self._root = home
        self._record = TraceRecord()
        self._home: Home | None = None
        self._tool: str | None = None
        # A tracer's follower is None while its sandbox is still being set up.
        self._tracers: dict[strace.Strace, Follower | None] = {}
        self._final: tuple[Observation, ...] | None = None
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_reading, name="frisk-trace", daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def prepare(self, plan: LaunchPlan) -> LaunchPlan:
        with self._lock:
            if self._home is None:
                self._home = Home(self._root, self._record)
                self._tool, why_not = strace.find()
                if self._tool:
                    self._thread.start()
                else:
                    self._record.gap(f"{why_not}, so {_MISSING}")
            if self._tool is None:
                return plan
            tracer = strace.Strace(self._tool)
            self._tracers[tracer] = None
        begin = partial(self._begin, tracer, plan)
        return replace(plan, wrapper=tracer.wrapper, on_ready=(*plan.on_ready, begin))

    def observations(self) -> tuple[Observation, ...]:
        with self._lock:
            if self._final is not None:
                return self._final
            self._catch_up()
            seen = [*self._record.spawns, *self._writes()]
            return tuple(sorted(seen, key=lambda observation: observation.at))

    def readers(self) -> list[tuple[float, str, str]]:
        """Return (time, path, program) for each open for reading in the home or of `./.env*`."""
        with self._lock:
            self._catch_up()
            return sorted(self._record.reads)

    def coverage(self) -> tuple[Coverage, ...]:
        with self._lock:
            self._catch_up()
            gaps = tuple(Coverage(_CHECK, Status.DEGRADED, gap) for gap in self._record.gaps)
            if self._home is None:
                return (Coverage(_CHECK, Status.SKIPPED, "no server was started"),)
            return gaps or (Coverage(_CHECK, Status.RAN),)

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()
        with self._lock:
            try:
                self._final = self.observations()
            finally:
                while self._tracers:
                    self._tracers.popitem()[0].close()

    def _begin(self, tracer: strace.Strace, plan: LaunchPlan, first: int) -> None:
        pids = strace.family(first)
        traced = strace.is_traced(first) or tracer.attach(pids)
        with self._lock:
            self._read()
            self._tracers[tracer] = Follower(plan, pids, self._record)
            if not traced:
                self._record.gap(f"strace could not attach to the sandbox, so {_MISSING}")

    def _keep_reading(self) -> None:
        while not self._closing.wait(_PAUSE_SECONDS):
            with self._lock:
                self._read()

    def _read(self) -> None:
        for tracer, follower in self._tracers.items():
            for call in tracer.calls():
                if follower:
                    follower.take(call)

    def _catch_up(self) -> None:
        self._read()
        for follower in filter(None, self._tracers.values()):
            follower.flush()

    def _writes(self) -> list[Observation]:
        if self._home is None:
            return []
        # Diffing the home also finds writes that strace misnames, such as a rename through a link.
        compared = TraceRecord()
        traced = {path for path, seen in self._record.writes if seen.data["ok"]}
        for at, path, operation in self._home.changes():
            if path not in traced:
                compared.write(at, path, operation, place="home", ok=True, program="")
        self._record.gaps |= compared.gaps

        writes, existing = [], set(self._home.before)
        contents: dict[str, bytes] = {}
        room = record.CONTENT_BYTES
        for path, seen in (*self._record.writes, *compared.writes):
            if seen.data["place"] != "home" or not seen.data["ok"]:
                writes.append(seen)
            elif seen.detail == "delete":
                existing.discard(path)
                writes.append(seen)
            else:
                if path not in contents and seen.detail != "chmod":
                    contents[path] = self._home.content(path) if room > 0 else b""
                    room -= len(contents[path])
                is_new = seen.detail == "write" and path not in existing
                operation = "create" if is_new else seen.detail
                existing.add(path)
                writes.append(replace(seen, detail=operation, value=contents.get(path, b"")))
        if room <= 0:
            self._record.gap(f"only {record.CONTENT_BYTES} bytes of written files were read")
        return writes
