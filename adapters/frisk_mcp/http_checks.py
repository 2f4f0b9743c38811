"""Check a server's HTTP endpoint: Host and Origin, sessions, and tools that fetch loopback."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from frisk_client.http_checks import SKIPPABLE, Checked, check_http
from frisk_client.http_checks.ssrf import FetchTool
from frisk_core.engine import scan
from frisk_core.model import Coverage, FriskError, Inventory, Outcome, Policy, Status
from frisk_core.report import Report
from frisk_mcp import targets
from frisk_mcp.logins import origin_for
from frisk_mcp.servers import RemoteServer

_NOT_SCANNED = Coverage("definitions", Status.SKIPPED, "not scanned here; `frisk scan URL` does")


def run_http_checks(
    server: RemoteServer,
    policy: Policy,
    progress: Callable[[str], None],
    lifecycle: str = "auto",
    skip: Collection[str] = (),
    tool: FetchTool | None = None,
) -> Report:
    if not set(skip).issubset(SKIPPABLE):
        raise FriskError(f"--skip takes any of {', '.join(SKIPPABLE)}.")
    checked = check_http(
        origin_for(server),
        lifecycle=lifecycle,
        skip=skip,
        tool=tool,
        timeout=server.timeout,
        progress=progress,
    )
    return _report(checked, server, policy)


def _report(checked: Checked, server: RemoteServer, policy: Policy) -> Report:
    target = targets.describe_server(server)
    report = scan(
        Inventory(coverage=(_NOT_SCANNED,)),
        observations=checked.observations,
        policy=policy,
        name=targets.lock_key(target),
        target=target,
    )
    # The other detectors were given nothing, so the report must not say that they ran, or that
    # what a baseline accepts from them is gone.
    ours = {row.check for row in report.checks}
    ran = {row.check for row in report.checks if row.outcome is not Outcome.SKIPPED}
    kept = [c for c in report.coverage if c.check in ours or c.status is Status.FAILED]
    stale = [e for e in report.stale_baseline_entries if e.detector == "D10" and e.field in ran]
    return replace(
        report,
        coverage=(*kept, _NOT_SCANNED),
        stale_baseline_entries=tuple(stale),
        protocol=", ".join(checked.protocols) or None,
    )
