"""Write a batch's results file, and work out which results a resumed run can keep."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from frisk_core.model import FriskError
from frisk_mcp.batch import lists
from frisk_mcp.batch.job_queue import JobQueue
from frisk_mcp.batch.model import FORMAT_KEY, FORMAT_VERSION, ResultSummary, Settings
from frisk_mcp.batch.summary import Tally
from frisk_system import files


def old_results_path(path: Path) -> Path:
    """Return the path of the file that outdated results are moved to."""
    return path.with_name(f"{path.name}.old")


class Results:
    def __init__(self, path: Path, held: contextlib.ExitStack) -> None:
        self.path = path
        self._real = Path(os.path.realpath(path))
        self._held = held
        with self._naming_failure():
            if path.exists() and not path.is_file():
                raise FriskError(f"{path} is not a regular file, which a run needs to resume from.")
            try:
                held.enter_context(files.locked(path, wait=False))
            except TimeoutError:
                raise FriskError(
                    f"another run is writing {path}. Wait for it, or choose another --output."
                ) from None
            self._file = self._open()

    def lines(self) -> Iterator[bytes]:
        with self._naming_failure(), open(self._real, "rb") as file:
            yield from file

    def append(self, line: bytes) -> None:
        with self._naming_failure():
            while line:
                line = line[self._file.write(line) :]

    def move_aside(self, is_outdated: Callable[[int], bool]) -> None:
        """Move outdated lines to the .old file, and sync it before removing them from this one."""
        with self._naming_failure():
            with (
                files.replacing(self._real) as kept,
                open(old_results_path(self.path), "ab") as old,
            ):
                if not old.tell():
                    shutil.copymode(self._real, old.name)
                for number, line in enumerate(self.lines()):
                    (old if is_outdated(number) else kept).write(line.rstrip(b"\n") + b"\n")
                old.flush()
                os.fsync(old.fileno())
                self._file.close()
            self._file = self._open()

    def sync(self) -> None:
        with self._naming_failure():
            os.fsync(self._file.fileno())

    def _open(self) -> BinaryIO:
        return self._held.enter_context(open(self._real, "ab", buffering=0))

    @contextlib.contextmanager
    def _naming_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as cause:
            raise FriskError(
                f"can't write {self.path}: {cause.strerror}. Put that right and run the same "
                "command, which goes on from the results so far."
            ) from cause


_OPENING = f'{{"{FORMAT_KEY}":'.encode()


def resume(
    results: Results,
    queue: JobQueue,
    settings: Settings,
    note: Callable[[str], None],
    *,
    retry: bool,
    restart: bool,
) -> Tally:
    """Tally the valid results and move the rest aside. An incompatible file is left untouched."""
    tally = Tally(queue.total)

    def why_outdated(line: bytes) -> str:
        if restart:
            return "started over"
        try:
            record = json.loads(line)
            _check_version(record[FORMAT_KEY], results.path)
            brief, stamp, judged = (
                ResultSummary.of(record),
                dict(record["settings"]),
                record["input"],
            )
            job = queue.waiting(brief.id)
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            return "cut short or damaged"
        _check_settings(stamp, settings, results.path)
        if job is None:
            return "repeated or no longer listed"
        if lists.loaded(job).input != judged:
            return "changed since"
        if retry and brief.failure:
            return "to be tried again"
        queue.mark_done(brief.id)
        tally.add(brief)
        return ""

    reasons: Counter[str] = Counter()
    line = b"\n"
    for number, line in enumerate(results.lines()):
        if not number:
            _check_ours(line, results.path)
        if reason := why_outdated(line):
            reasons[reason] += 1
            queue.mark_outdated(number)
    if reasons:
        results.move_aside(queue.is_outdated)
        counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
        note(f"moved results to {old_results_path(results.path)}: {counts}")
    elif not line.endswith(b"\n"):
        results.append(b"\n")
    if tally.done:
        note(f"resuming: {tally.done:,} of {tally.total:,} are already in {results.path}")
    return tally


def _check_ours(first: bytes, path: Path) -> None:
    # The line may be cut short, or another program may have put its keys in another order.
    if not _OPENING.startswith(first) and _OPENING[1:] not in first:
        raise FriskError(
            f"{path} does not hold results as `frisk batch` writes them, so it was left as it is. "
            "Choose another --output."
        )


def _check_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise FriskError(
            f"{path} has format version {version}, and this frisk reads version {FORMAT_VERSION}. "
            "Upgrade frisk, or choose another --output."
        )


def _check_settings(stamp: dict[str, Any], settings: Settings, path: Path) -> None:
    calls = stamp.get("calls")
    if calls != settings.stamp()["calls"]:
        how = f"with --detonate --calls {calls}" if calls else "without --detonate"
    elif stamp != settings.stamp():
        how = "under other rules (another frisk, policy, baseline or --fail-on)"
    else:
        return
    raise FriskError(
        f"the results in {path} were made {how}, and can't be mixed with this run's. Run as "
        f"before, choose another --output, or add --restart to move them to "
        f"{old_results_path(path)}."
    )
