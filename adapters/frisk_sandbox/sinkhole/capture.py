"""What the server sent, within the limits. Any thread may write while another reads."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any

from frisk_core.model import Coverage, Observation, Seen, Status
from frisk_sandbox.sinkhole import limits

_CHECK = "network"
_MIB = 1024 * 1024


class Flooded(Exception):
    """A limit has been passed, so nothing more is served."""


@dataclass(eq=False, repr=False)
class Record:
    """One request. It is evidence from its first byte, whether or not it is ever finished."""

    host: str
    protocol: str
    data: dict[str, Any]
    at: float
    start: bytearray = field(default_factory=bytearray)
    end: bytearray = field(default_factory=bytearray)
    cut: bool = False  # we dropped some of it
    unfinished: bool = False  # the sender has promised more


class Capture:
    def __init__(self) -> None:
        self._last_active = 0.0
        self._lock = threading.RLock()
        self._records: list[Record] = []
        self._received = 0
        self._limit: Observation | None = None
        self._gaps: dict[Coverage, None] = {}

    @property
    def exceeded(self) -> bool:
        return self._limit is not None

    def touch(self) -> None:
        self._last_active = time.monotonic()

    def wait_for_quiet(self, since: float, quiet: float, at_most: float) -> None:
        """Times are monotonic. The quiet counts from `since` at the earliest."""
        deadline = time.monotonic() + at_most
        while not self.exceeded:
            left = min(max(since, self._last_active) + quiet, deadline) - time.monotonic()
            if left <= 0:
                return
            time.sleep(left)

    def count(self, size: int) -> None:
        """Account for bytes that have arrived, whether or not they will be kept."""
        self.touch()
        with self._lock:
            self._received += size
            if self._received > limits.TOTAL_BYTES:
                self.flood(f"{limits.TOTAL_BYTES // _MIB} MiB sent")
            if self.exceeded:
                raise Flooded

    def add(
        self, host: str, protocol: str, port: int, body: bytes = b"", at: float = 0.0, **data: Any
    ) -> Record:
        basics = {"port": port, "method": "", "target": "", "headers": [], "proxied": False}
        record = Record(host, protocol, basics | data, at or time.time())
        with self._lock:
            if len(self._records) >= limits.REQUESTS:
                self.flood(f"{limits.REQUESTS:,} requests")
                raise Flooded
            self._records.append(record)
            self.extend(record, body)
        return record

    def extend(self, record: Record, more: bytes) -> None:
        with self._lock:
            room = limits.BODY_START_BYTES - len(record.start)
            record.start += more[:room]
            record.end += more[room:]
            if len(record.end) > limits.BODY_END_BYTES:
                del record.end[: -limits.BODY_END_BYTES]
                record.cut = True

    def withdraw(self, record: Record) -> None:
        """Drop a record that a fuller one replaces."""
        with self._lock:
            self._records.remove(record)

    def flood(self, limit: str) -> None:
        with self._lock:
            if self._limit is None:
                self._limit = Observation(Seen.LIMIT, "network", limit, at=time.time())
                self.fail(f"the server passed the limit of {limit}; later traffic was not read")

    def degrade(self, reason: str) -> None:
        with self._lock:
            self._gaps[Coverage(_CHECK, Status.DEGRADED, reason)] = None

    def fail(self, reason: str) -> None:
        with self._lock:
            self._gaps[Coverage(_CHECK, Status.FAILED, reason)] = None

    def crash(self, error: BaseException) -> None:
        # Only the type: the message may quote what the server sent.
        self.fail(
            f"the stand-in for the internet failed ({type(error).__name__}), so traffic may have "
            "been missed. Run it again, and report this if it recurs."
        )

    def observations(self) -> tuple[Observation, ...]:
        with self._lock:
            requests = sorted(map(_observation, self._records), key=lambda seen: seen.at)
            return (*requests, self._limit) if self._limit else tuple(requests)

    def coverage(self) -> tuple[Coverage, ...]:
        # No host is named here, as a host's name may hold a secret.
        with self._lock:
            counts = {
                "TLS connections left unread, as the client refused our certificate (it may pin "
                "its roots) or broke off": sum(r.protocol == "tls" for r in self._records),
                f"bodies cut to their first {limits.BODY_START_BYTES // _MIB} MiB and last "
                f"{limits.BODY_END_BYTES // _MIB} MiB": sum(r.cut for r in self._records),
                "requests that ended early, and were kept as far as they came": sum(
                    r.unfinished for r in self._records
                ),
            }
            gaps = [Coverage(_CHECK, Status.DEGRADED, f"{k}: {n}") for k, n in counts.items() if n]
            return (*self._gaps, *gaps) or (Coverage(_CHECK, Status.RAN),)


def _observation(record: Record) -> Observation:
    return Observation(
        Seen.REQUEST,
        record.host,
        record.protocol,
        value=bytes(record.start + record.end),
        data={**record.data, "truncated": record.cut or record.unfinished},
        at=record.at,
    )
