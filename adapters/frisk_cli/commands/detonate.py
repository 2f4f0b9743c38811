"""`frisk detonate`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from frisk_cli import accepting, approval, files, lockfile, options
from frisk_cli.gather import Gathered
from frisk_cli.options.driving import calls_option
from frisk_cli.reporting import Reporter
from frisk_cli.selection import Selection
from frisk_cli.servers import RemoteServer
from frisk_cli.signing import Signer, sign_options
from frisk_client.driving import limits
from frisk_client.driving.plan import Pace
from frisk_core.lock import Lock
from frisk_core.model import FriskError, Policy, Seen
from frisk_core.report import Report

_CAPTURE = "network.jsonl"
_REMOTE = "a remote server can't be detonated; `frisk scan` checks what it advertises"


@click.command("detonate", cls=options.TargetCommand)
@options.report_options
@options.policy_options
@options.allow_option
@options.local_target_options
@calls_option
@options.seconds_option("--call-timeout", limits.CALL_SECONDS, "Limit on one call.")
@options.seconds_option(
    "--run-timeout", limits.RUN_SECONDS, "Limit on one server's run, once it is installed."
)
@options.seconds_option(
    "--watch", limits.WATCH_SECONDS, "How long to watch it idle, before and after a restart."
)
@click.option(
    "--capture",
    type=options.OUTPUT_PATH,
    help=f"Where to write its requests.  [default: {_CAPTURE}, beside --output or here]",
)
@click.option("--no-capture", is_flag=True, help="Don't write its requests to a file.")
@options.lock_option
@options.no_lock_option
@click.option("--approve", is_flag=True, help="Replace its entry in the lock, unless it fails.")
@options.write_baseline_option
@sign_options
def command(
    selection: Selection,
    reporter: Reporter,
    policy: Policy,
    signer: Signer,
    calls: int,
    call_timeout: float,
    run_timeout: float,
    watch: float,
    capture: Path | None,
    no_capture: bool,
    lock_path: Path,
    no_lock: bool,
    approve: bool,
    write_baseline: Path | None,
) -> int:
    """Call a server's tools in a sandbox, and judge what it does.

    Its requests go to an offline stand-in for the internet, and its home is full of decoys. A new
    server is locked with its behaviour profile, and a later run is compared with that. A PACKAGE is
    npm:NAME or pypi:NAME.

    \b
      frisk detonate npx -y @modelcontextprotocol/server-memory
      frisk detonate --format html --output report.html python server.py
      frisk detonate --config .mcp.json --server mail
    """
    from frisk_cli.detonating import detonate_all

    if capture and no_capture:
        raise click.UsageError("choose --capture or --no-capture, not both.")
    if approve and no_lock:
        raise click.UsageError("--approve writes the lock, so it can't go with --no-lock.")
    options.refuse_unused(("approve",) if write_baseline else (), "with --write-baseline")
    if not no_capture:
        capture = capture or _beside(reporter.output)
    selection = _without_remotes(selection)
    signer.refuse_clashes(
        selection,
        lock=lock_path,
        output=reporter.output,
        capture=capture,
        write_baseline=write_baseline,
    )
    reporter = reporter.about(selection, lock_path)
    try:
        lock = Lock() if no_lock else lockfile.load(lock_path)
    except FriskError as error:
        found = selection.not_started(
            "lock", f"{error}\nUse --lock FILE for another, or --no-lock."
        )
        return reporter.finish(selection.whole(selection.judge(found, policy)))
    with reporter.progress() as progress:
        found = detonate_all(selection, progress, Pace(calls, call_timeout, run_timeout, watch))
        alone = selection.judge(found, policy)
        reports = alone if approve else _compared(selection, found, alone, policy, lock)
    whole = selection.whole(reports)
    writes = [lambda: _write_capture(capture, found, reporter, named=not selection.server)]
    if write_baseline:
        whole = selection.whole([accepting.once_accepted(report) for report in reports])
        writes.append(lambda: accepting.accept(write_baseline, whole, reporter))
    elif not no_lock:
        writes.append(lambda: _lock(lock_path, found, alone, reporter, approve=approve))
    return reporter.finish(whole, *writes, lambda: signer.finish(whole, reporter))


def _beside(output: Path | None) -> Path:
    is_a_device = output and output.exists() and not output.is_file()
    return output.parent / _CAPTURE if output and not is_a_device else Path(_CAPTURE)


def _without_remotes(selection: Selection) -> Selection:
    if selection.server:
        return selection
    entries = [
        replace(entry, server=None, skipped=_REMOTE)
        if isinstance(entry.server, RemoteServer)
        else entry
        for entry in selection.entries
    ]
    local = Selection.of_entries([*entries, *selection.disabled])
    if selection.entries and not local.entries:
        raise FriskError(f"there is no local server to run, and {_REMOTE}.")
    return local


def _has_profile(lock: Lock, name: str) -> bool:
    return name in lock.servers and lock.servers[name].profile is not None


def _compared(
    selection: Selection, found: Sequence[Gathered], alone: list[Report], policy: Policy, lock: Lock
) -> list[Report]:
    """Hold each server that has an approved profile to its entry."""
    if not any(_has_profile(lock, one.name) for one in found):
        return alone
    held = selection.judge(found, policy, lock)
    return [held[n] if _has_profile(lock, one.name) else alone[n] for n, one in enumerate(found)]


def _write_capture(
    path: Path | None, found: Sequence[Gathered], reporter: Reporter, *, named: bool
) -> None:
    # An earlier capture is not replaced by that of a server which never ran.
    if path is None or not any(
        seen.kind is Seen.PHASE for one in found for seen in one.observations
    ):
        return
    from frisk_core.detectors.behaviour import capture

    lines = [
        json.dumps({**request, "server": one.name} if named else request) + "\n"
        for one in found
        for request in capture(one.observations)
    ]
    files.write(path, "".join(lines))
    if lines:
        reporter.note(f"wrote {len(lines)} request{'s' * (len(lines) != 1)} to {path}")


def _lock(
    path: Path,
    found: Sequence[Gathered],
    reports: Sequence[Report],
    reporter: Reporter,
    *,
    approve: bool,
) -> None:
    """Without `approve`, only add what the lock lacks: a server, or an unchanged one's profile."""
    fit = []
    for one, report in zip(found, reports, strict=True):
        if report.behaviour and approval.is_approvable(report):
            fit.append((one, report.behaviour.profile))
        elif approve:
            reporter.warn(f"{one.name} was not approved: it fails, or its run was incomplete.")
    notes: list[str] = []

    def add(lock: Lock) -> Lock:
        if lock.legacy is not None:
            notes.append(f"warning: {path} is mcp-frisk's. `frisk approve` replaces it.")
            return lock
        for one, profile in fit:
            if approval.is_current(lock, one, profile) or (
                _has_profile(lock, one.name) and not approve
            ):
                continue
            if approve or one.name not in lock.servers or approval.is_current(lock, one):
                lock = approval.approve(lock, one, profile)
                notes.append(f"locked {one.name} and its behaviour in {path}")
            else:
                notes.append(
                    f"warning: {one.name} differs from its entry in {path}, which was left as it "
                    "is. `frisk verify` shows what changed; `frisk detonate --approve` accepts it."
                )
        return lock

    if fit:
        lockfile.update(path, add)
    for note in notes:
        reporter.note(note)
