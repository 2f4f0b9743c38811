"""Turn one job into one result."""

from __future__ import annotations

import json
from dataclasses import replace

from frisk_cli import gather, identity
from frisk_cli.batching.model import (
    EXTRA_KEYS,
    FORMAT_KEY,
    FORMAT_VERSION,
    NOT_DETONATED,
    Brief,
    Job,
    Kind,
    Result,
    Settings,
)
from frisk_cli.gather import Gathered
from frisk_cli.reasons import make_reasons_safe
from frisk_cli.selection import Selection
from frisk_cli.servers import LocalServer, RemoteServer, SavedListing, command_for
from frisk_core import masking
from frisk_core.ingest import load_json, parse
from frisk_core.model import Coverage, FriskError, Policy, Status, Target


def judge(job: Job, settings: Settings, policy: Policy) -> Result:
    try:
        found = _gather(job, settings)
    except FriskError as error:
        return failed(job, settings, policy, "input", str(error))
    if settings.pace and job.kind is not Kind.PACKAGE:
        reason = "only a package can be run, so its definitions alone were judged"
        found.note(Coverage(NOT_DETONATED, Status.SKIPPED, reason))
    return _result(job, found, settings, policy)


def failed(job: Job, settings: Settings, policy: Policy, check: str, reason: str) -> Result:
    found = Gathered(_target_of(job))
    found.note(Coverage(check, Status.FAILED, reason))
    make_reasons_safe(found)
    return _result(job, found, settings, policy)


def _target_of(job: Job) -> Target:
    if job.kind is Kind.FILE:
        return identity.describe(SavedListing(job.text))
    return identity.describe(RemoteServer(job.text)) if job.kind is Kind.URL else Target()


def _gather(job: Job, settings: Settings) -> Gathered:
    if job.kind is Kind.BROKEN:
        raise FriskError(job.text)
    if job.kind is Kind.FILE:
        return Gathered(_target_of(job), inventory=parse(job.data))
    if job.kind is Kind.INLINE:
        record = load_json(job.text)
        return Gathered(Target(), inventory=parse(record.get("listing", job.text)))
    if job.kind is Kind.URL:
        return gather.gather(RemoteServer(job.text, timeout=settings.timeout), _unheard)
    return _gather_package(job.text, settings)


def _gather_package(package: str, settings: Settings) -> Gathered:
    """It gets no arguments and an empty working folder, which could show it the user's files."""
    from frisk_cli.detonating import detonate_all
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
        if settings.pace is None:
            return gather.gather(server, _unheard)
        return detonate_all(Selection(server), _unheard, settings.pace)[0]


def _unheard(step: str) -> None:
    """A batch shows its progress in targets, not in steps."""


def _result(job: Job, found: Gathered, settings: Settings, policy: Policy) -> Result:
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
    # In ASCII, no reader can take a server's text for the end of a line.
    line = json.dumps(record, separators=(",", ":")) + "\n"
    return Result(line.encode("ascii"), Brief.of(record))
