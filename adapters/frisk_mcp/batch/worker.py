"""A worker process. It reads its settings and then jobs, and answers each job with a result."""

from __future__ import annotations

import contextlib
import json
import math
import os
import pickle
import signal
import threading
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, BinaryIO, NoReturn

from frisk_core.ingest import load_json, parse
from frisk_core.model import Coverage, FriskError, Policy, Status, Target
from frisk_core.secrets import masking
from frisk_mcp import evidence, targets
from frisk_mcp.batch import model
from frisk_mcp.batch.model import (
    EXTRA_KEYS,
    FORMAT_KEY,
    FORMAT_VERSION,
    NOT_DETONATED,
    Job,
    JobKind,
    Result,
    ResultSummary,
    Settings,
)
from frisk_mcp.evidence import mask_coverage
from frisk_mcp.selection import Selection
from frisk_mcp.server_evidence import ServerEvidence
from frisk_mcp.servers import (
    LocalServer,
    RemoteServer,
    SavedListing,
    ServerOptions,
    Skill,
    command_for,
)
from frisk_system.crashes import describe_crash


def run_job(job: Job, settings: Settings, policy: Policy) -> Result:
    try:
        found = _collect(job, settings)
    except FriskError as error:
        return failed_result(job, settings, policy, "input", str(error))
    if settings.detonation_limits and job.kind is not JobKind.PACKAGE:
        reason = "only a package can be run, so its definitions alone were judged"
        found.note(Coverage(NOT_DETONATED, Status.SKIPPED, reason))
    return _result(job, found, settings, policy)


def failed_result(job: Job, settings: Settings, policy: Policy, check: str, reason: str) -> Result:
    found = ServerEvidence(_target_of(job))
    found.note(Coverage(check, Status.FAILED, reason))
    mask_coverage(found)
    return _result(job, found, settings, policy)


def _target_of(job: Job) -> Target:
    if job.kind is JobKind.FILE:
        return targets.describe_server(SavedListing(job.text))
    return targets.describe_server(RemoteServer(job.text)) if job.kind is JobKind.URL else Target()


def _collect(job: Job, settings: Settings) -> ServerEvidence:
    if job.kind is JobKind.BROKEN:
        raise FriskError(job.text)
    if job.kind is JobKind.FILE:
        return ServerEvidence(_target_of(job), inventory=parse(job.data))
    if job.kind is JobKind.INLINE:
        record = load_json(job.text)
        return ServerEvidence(Target(), inventory=parse(record.get("listing", job.text)))
    if job.kind is JobKind.URL:
        return evidence.collect(RemoteServer(job.text, timeout=settings.timeout), _unheard)
    if job.kind is JobKind.SKILL:
        return _collect_skill(Path(job.text), settings)
    return _collect_package(job.text, settings)


def _collect_skill(path: Path, settings: Settings) -> ServerEvidence:
    from frisk_mcp import skills

    if path.is_dir() and not skills.is_whole(path):
        raise FriskError("this folder is not a skill or a plugin. Give it to `frisk batch` itself.")
    options = ServerOptions(
        backend=settings.backend,
        image=settings.image,
        timeout=settings.timeout,
        fetch_timeout=settings.fetch_timeout,
    )
    found = evidence.collect(Skill(path, options=options), _unheard)
    if path.is_dir() and skills.servers_of(path, ""):
        reason = "a batch does not start a plugin's servers; `frisk scan` on its folder does"
        found.note(Coverage("launch", Status.DEGRADED, reason))
    return found


def _collect_package(package: str, settings: Settings) -> ServerEvidence:
    """Run a package with no arguments in an empty folder, so that it sees no user files."""
    from frisk_mcp.detonation import detonate_all
    from frisk_sandbox.scratch import scratch_folder

    with scratch_folder() as folder:
        server = LocalServer(
            command_for((package,)),
            backend=settings.backend,
            image=settings.image,
            timeout=settings.timeout,
            fetch_timeout=settings.fetch_timeout,
            cwd=folder,
        )
        if settings.detonation_limits is None:
            return evidence.collect(server, _unheard)
        return detonate_all(Selection(server), _unheard, settings.detonation_limits)[0]


def _unheard(step: str) -> None:
    """Ignore a progress message. A batch reports progress by target, not by step."""


def _result(job: Job, found: ServerEvidence, settings: Settings, policy: Policy) -> Result:
    if job.ignored:
        keys = masking.mask(", ".join(job.ignored))
        reason = f"a list only names targets, so these keys were ignored: {keys}"
        found.note(Coverage(EXTRA_KEYS, Status.SKIPPED, reason))
    report = replace(found, given_name=job.id).judge(policy)
    record = {
        FORMAT_KEY: FORMAT_VERSION,
        "id": job.id,
        "verdict": report.verdict.value,
        "exit_code": report.exit_code,
        "input": job.input,
        "settings": settings.stamp(),
        "report": report.to_dict(),
    }
    # The JSON is pure ASCII, so a server's Unicode line separators can't split the line.
    line = json.dumps(record, separators=(",", ":")) + "\n"
    return Result(line.encode("ascii"), ResultSummary.of(record))


def main() -> NoReturn:
    # Move the message pipes off fds 0 and 1, so a stray print or child can't corrupt them.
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
    """Queue the parent's requests. Stop this process when the pipe closes, as on a parent crash."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        _die_in(model.GRACE_SECONDS)
        os.kill(os.getpid(), signal.SIGTERM)


def _serve(inbox: SimpleQueue[Any], answers: BinaryIO, stopping: threading.Event) -> None:
    settings: Settings = inbox.get()
    policy = settings.policy()
    while True:
        job = inbox.get(timeout=model.IDLE_SECONDS)
        _die_in(settings.seconds_for(job) + 2 * model.GRACE_SECONDS)
        try:
            result = run_job(job, settings, policy)
        except Exception as crash:
            result = failed_result(job, settings, policy, "worker", describe_crash(crash))
        # Discard the result: an event loop may have turned SIGTERM into a failure of the target.
        if stopping.is_set():
            return
        _die_in(0)
        pickle.dump(result, answers)
        answers.flush()


def _die_in(seconds: float) -> None:
    """Schedule a fatal SIGALRM, or cancel it with 0. It kills even an orphan stuck in C code."""
    if hasattr(signal, "alarm"):
        signal.alarm(math.ceil(seconds))


if __name__ == "__main__":
    main()
