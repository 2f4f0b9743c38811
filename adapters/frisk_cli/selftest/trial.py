"""Detonate fixtures as any other server, and compare each report with what is expected."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import count

from frisk_cli.gather import Gathered
from frisk_cli.selftest.fixtures import Fixture
from frisk_core import masking
from frisk_core.model import Policy, Seen, Severity, Status, Verdict
from frisk_core.report import Report

_AT_A_TIME = 2
_QUOTED_CHARACTERS = 200


class Result(StrEnum):
    OK = "ok"
    MISMATCH = "mismatch"
    NOT_RUN = "not-run"


@dataclass(frozen=True, slots=True)
class Trial:
    fixture: Fixture
    result: Result
    actual: Verdict
    fired: tuple[str, ...]
    reason: str = ""


class _Stopped(BaseException):
    """Unwinds a worker at its next step, past the handlers that turn errors into coverage."""


def detonate_fixtures(
    fixtures: Sequence[Fixture],
    progress: Callable[[str], None],
    backend: str | None = None,
    image: str | None = None,
) -> list[Gathered]:
    """Return one result for each fixture, in their order."""
    from concurrent.futures import ThreadPoolExecutor

    from frisk_cli.detonating import detonate
    from frisk_sandbox.scratch import scratch_folder

    stopping = threading.Event()

    def step(message: str) -> None:
        if stopping.is_set():
            raise _Stopped

    def run(number: int, fixture: Fixture) -> Gathered:
        progress(f"[{number}/{len(fixtures)}] {fixture.name}")
        with scratch_folder() as folder:
            return detonate(fixture.stage(folder, backend, image), step)

    with ThreadPoolExecutor(_AT_A_TIME) as pool:
        try:
            return list(pool.map(run, count(1), fixtures))
        finally:
            stopping.set()


def compare(fixture: Fixture, found: Gathered) -> Trial:
    # The default policy: a frisk.toml in the working folder has no say.
    report = found.judge(Policy())
    serious = (f.rule.id for f in report.findings if f.severity >= Severity.MEDIUM)
    fired = tuple(dict.fromkeys(serious))

    def trial(result: Result, *reasons: str) -> Trial:
        return Trial(fixture, result, report.verdict, fired, "\n".join(reasons))

    if report.verdict is Verdict.INCONCLUSIVE:
        return trial(Result.NOT_RUN, *_gaps(report, Status.FAILED))
    if report.verdict is fixture.expected is Verdict.FAIL and fixture.rule in fired:
        return trial(Result.OK)
    # A call that broke, as under a Python without TLS, has shown neither honesty nor malice.
    if (fixture.rule or report.verdict is Verdict.PASS) and (broken := _broken_call(found)):
        return trial(Result.NOT_RUN, broken)
    if report.verdict is fixture.expected is Verdict.PASS:
        return trial(Result.OK)
    problem = f"{fixture.rule} did not fire" if fixture.rule else f"{', '.join(fired)} fired"
    return trial(Result.MISMATCH, problem, *_gaps(report, Status.SKIPPED, Status.DEGRADED))


def _broken_call(found: Gathered) -> str:
    calls = [seen for seen in found.observations if seen.kind is Seen.CALL]
    for call in calls:
        if call.detail != "ok":
            answer = masking.mask(str(call.value), masking.secrets_of(found.observations))
            return f"{call.subject} ended in {call.detail}: {answer[:_QUOTED_CHARACTERS]}"
    return "" if calls else "no tool was called"


def _gaps(report: Report, *statuses: Status) -> list[str]:
    # A fixture is never in a lock.
    gaps = (gap for gap in report.coverage if gap.status in statuses and gap.check != "rug-pull")
    return [f"{gap.check}: {gap.reason}" for gap in gaps]
