"""Store what a server sends, within limits that hold for a whole detonation."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any

from frisk_core.model import Coverage, Observation, Seen, Status

# Keep the first 16 MiB and last 4 MiB of a body, so that padding on one side hides nothing.
BODY_START_BYTES = 16 * 1024 * 1024
BODY_END_BYTES = 4 * 1024 * 1024
# A longer request line and headers are kept as raw bytes.
HEAD_BYTES = 256 * 1024

# Passing one of these is a flood, which ends the detonation.
TOTAL_BYTES = 32 * 1024 * 1024
REQUESTS = 5_000
CONNECTIONS = 5_000
OPEN_CONNECTIONS = 200

# A connection is closed when it has been silent, or open, for this long.
SILENT_SECONDS = 30.0
CONNECTION_SECONDS = 300.0
# Layers of TLS and proxy tunnels inside one connection.
LAYERS = 6


_CHECK = "network"
_MIB = 1024 * 1024


class CaptureLimitError(Exception):
    """A limit has been passed, so nothing more is served."""


@dataclass(eq=False, repr=False)
class CapturedRequest:
    """One request, which is recorded from its first byte even if it is never finished."""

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
        # What to add to each JSON reply, and how many HTTP replies there have been.
        self.reply: Any = None
        self.replies_sent = 0
        self.is_failing = False
        # For a path on any host, the address to which it redirects.
        self.redirects: dict[str, str] = {}
        self.connections = 0
        self._last_active = 0.0
        self._lock = threading.RLock()
        self._records: list[CapturedRequest] = []
        self._received = 0
        self._limit: Observation | None = None
        self._gaps: dict[Coverage, None] = {}

    @property
    def exceeded(self) -> bool:
        return self._limit is not None

    def touch(self) -> None:
        self._last_active = time.monotonic()

    def wait_for_quiet(self, since: float, quiet: float, at_most: float) -> None:
        """Wait up to `at_most` s for `quiet` s with no traffic after the monotonic time `since`."""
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
            if self._received > TOTAL_BYTES:
                self.flood(f"{TOTAL_BYTES // _MIB} MiB sent")
            if self.exceeded:
                raise CaptureLimitError

    def add(
        self, host: str, protocol: str, port: int, body: bytes = b"", at: float = 0.0, **data: Any
    ) -> CapturedRequest:
        basics = {"port": port, "method": "", "target": "", "headers": [], "proxied": False}
        record = CapturedRequest(host, protocol, basics | data, at or time.time())
        with self._lock:
            if len(self._records) >= REQUESTS:
                self.flood(f"{REQUESTS:,} requests")
                raise CaptureLimitError
            self._records.append(record)
            self.extend(record, body)
        return record

    def extend(self, record: CapturedRequest, more: bytes) -> None:
        with self._lock:
            room = BODY_START_BYTES - len(record.start)
            record.start += more[:room]
            record.end += more[room:]
            if len(record.end) > BODY_END_BYTES:
                del record.end[:-BODY_END_BYTES]
                record.cut = True

    def withdraw(self, record: CapturedRequest) -> None:
        """Drop a record that a fuller one replaces."""
        with self._lock:
            if record in self._records:
                self._records.remove(record)

    def take(self) -> list[CapturedRequest]:
        """Remove and return the records. The limits then count afresh."""
        with self._lock:
            taken, self._records, self._received, self.connections = self._records, [], 0, 0
            return taken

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
                f"bodies cut to their first {BODY_START_BYTES // _MIB} MiB and last "
                f"{BODY_END_BYTES // _MIB} MiB": sum(r.cut for r in self._records),
                "requests that ended early, and were kept as far as they came": sum(
                    r.unfinished for r in self._records
                ),
            }
            gaps = [Coverage(_CHECK, Status.DEGRADED, f"{k}: {n}") for k, n in counts.items() if n]
            return (*self._gaps, *gaps) or (Coverage(_CHECK, Status.RAN),)


def _observation(record: CapturedRequest) -> Observation:
    return Observation(
        Seen.REQUEST,
        record.host,
        record.protocol,
        value=bytes(record.start + record.end),
        data={**record.data, "truncated": record.cut or record.unfinished},
        at=record.at,
    )
