"""Call a server's tools in a sandbox, judge what it did, and keep its behaviour profile."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

from frisk_client.tool_calls import Driver, plan
from frisk_client.tool_calls.plan import CallLimits
from frisk_core.behaviour import Profile
from frisk_core.detectors.behaviour import capture
from frisk_core.detectors.behaviour.proposal import propose
from frisk_core.lock import Approval, Lock
from frisk_core.model import FriskError, Policy, Seen, Verdict
from frisk_core.phrases import plural
from frisk_mcp import approvals, evidence, lock_file, permissions
from frisk_mcp.first_listing import list_server
from frisk_mcp.selection import Result, Selection
from frisk_mcp.server_evidence import ServerEvidence
from frisk_mcp.servers import LocalServer, RemoteServer, SavedListing, Skill
from frisk_system import files

if TYPE_CHECKING:
    from frisk_sandbox.detonation import Detonation


_REMOTE = "a remote server can't be detonated; `frisk scan` checks what it advertises"


def run_detonation(
    selection: Selection,
    policy: Policy,
    lock: Lock,
    limits: CallLimits,
    progress: Callable[[str], None],
) -> Result:
    """Detonate and judge the servers, comparing each with its profile in `lock` if it has one."""
    found = detonate_all(selection, progress, limits)
    reports = shown = selection.judge(found, policy)
    has_profile = [_has_profile(lock, one) for one in found]
    if any(has_profile):
        compared = selection.judge(found, policy, lock, lock_file.today())
        shown = [(compared if has else reports)[n] for n, has in enumerate(has_profile)]
    return Result(found, reports, selection.combine(shown))


def detonate(
    server: LocalServer, progress: Callable[[str], None], *, calls: int = plan.CALLS
) -> ServerEvidence:
    return evidence.collect(server, progress, partial(_visit, CallLimits(calls)))


def detonate_all(
    selection: Selection, progress: Callable[[str], None], limits: CallLimits
) -> list[ServerEvidence]:
    """Detonate the servers one at a time, as load can tie an effect to the wrong call."""
    visit = partial(_visit, limits)
    if selection.server:
        return [evidence.collect(selection.server, progress, visit)]

    def show(number: int, name: str, step: str) -> None:
        count = f"[{number}/{len(selection.entries)} done] " if len(selection.entries) > 1 else ""
        progress(f"{count}{name}: {step}")

    return [
        evidence.collect_entry(entry, partial(show, number, entry.name), visit)
        for number, entry in enumerate(selection.entries)
    ]


def _visit(
    limits: CallLimits, server: LocalServer, found: ServerEvidence, progress: Callable[[str], None]
) -> None:
    from frisk_sandbox import backends

    # On a system that can't start a server, the next import may fail.
    backends.require_starting_servers()
    from frisk_sandbox.detonation import open_detonation

    with evidence.sandboxed(open_detonation, server, found, progress) as stage:
        stage.install(server.fetch_timeout)
        # A server gets the same calls on every run, so that chance can't decide its verdict.
        chance = Random(ascii(found.name))
        supply = partial(_supply, stage, server)
        driver = Driver(stage, limits, supply=supply, chance=chance, progress=progress)
        try:
            progress(f"Listing {found.name}")
            list_server(stage, driver.open, server.timeout, found)
            if not found.unreached:
                driver.drive(found.inventory)
        finally:
            driver.close()
            found.stderr_tail = driver.stderr_tail()
            found.observations += driver.observations()
            found.note(*driver.coverage())


def _supply(stage: Detonation, server: LocalServer, errors: str) -> bool:
    """Supply decoys for the variables that tool errors ask for. Return whether any were added."""
    from frisk_sandbox.decoys.variables import named_in_error

    missing = set(named_in_error(errors)) - server.env.keys()
    if missing:
        missing -= {seen.subject for seen in stage.observations() if seen.kind is Seen.SECRET_GIVEN}
    # Given no new variable, `supply_missing` would withdraw the tokens that it had guessed.
    return bool(missing and stage.supply_missing(errors))


def without_remotes(selection: Selection) -> Selection:
    """Skip a config's remote servers, which can't be put in a sandbox."""
    if isinstance(selection.server, RemoteServer | SavedListing | Skill):
        raise FriskError("only a command or a package can be detonated. Scan this instead.")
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


def write_capture(
    path: Path | None, found: Sequence[ServerEvidence], note: Callable[[str], None], *, named: bool
) -> None:
    """Write each request as a line of JSON. An earlier capture stays if no server ran."""
    if path is None or not any(
        seen.kind is Seen.PHASE for one in found for seen in one.observations
    ):
        return
    lines = [
        json.dumps({**request, "server": one.name} if named else request) + "\n"
        for one in found
        for request in capture(one.observations)
    ]
    files.write(path, "".join(lines))
    if lines:
        note(f"wrote {plural(len(lines), 'request')} to {path}")


def _has_profile(lock: Lock, found: ServerEvidence) -> bool:
    entry = approvals.entry_of(lock, found)
    return entry is not None and entry.profile is not None


def record_profiles(
    path: Path, result: Result, note: Callable[[str], None], *, approve: bool = False
) -> None:
    """Lock profiles. Without `approve`, a server must pass, have none, and be new or unchanged."""
    fit = []
    for one, report in zip(result.evidence, result.reports, strict=True):
        if report.behaviour and (approvals.is_approvable if approve else approvals.passes)(report):
            fit.append((one, report, report.behaviour.profile))
        elif approve:
            note(f"warning: {one.name} was not approved: it fails, or its run was incomplete.")
        elif report.verdict is Verdict.WARN and not _has_profile(lock_file.load_lock(path), one):
            note(
                f"{one.name} warns, so its behaviour was not locked. "
                "If you accept its findings, run again with --approve."
            )
    notes: list[str] = []

    def add(lock: Lock) -> Lock:
        if lock.legacy is not None:
            notes.append(f"warning: {path} is mcp-frisk's. `frisk approve` replaces it.")
            return lock
        before = lock
        for one, report, profile in fit:
            entry = approvals.entry_of(before, one)
            if _has_profile(before, one) and not approve:
                continue
            if approvals.is_current(before, one, report, profile):
                proposed = _with_proposal(lock, one, profile, notes, approve=approve)
                lock = lock if proposed == lock else proposed
                continue
            if approve or entry is None:
                # Keep only the expiry: the old approver and reason don't apply to the new entry.
                renewed = Approval(expires=entry.approval.expires if entry else "")
                lock = approvals.with_approved(lock, one, report, profile, renewed)
            elif approvals.is_unchanged(before, one):
                lock = _with_profile(lock, one, profile)
            else:
                notes.append(
                    f"warning: {one.name} differs from its entry in {path}, which was left as it "
                    "is. `frisk verify` shows what changed; `frisk detonate --approve` accepts it."
                )
                continue
            notes.append(f"locked {one.name} and its behaviour in {path}")
            lock = _with_proposal(lock, one, profile, notes, approve=approve)
        return lock

    if fit:
        lock_file.update_lock(path, add)
    for message in notes:
        note(message)


def _with_profile(lock: Lock, found: ServerEvidence, profile: Profile) -> Lock:
    name = lock.name_for(found.name, found.target)
    assert name is not None
    return lock.with_changes(name, profile=profile)


def _with_proposal(
    lock: Lock, found: ServerEvidence, profile: Profile, notes: list[str], *, approve: bool
) -> Lock:
    """Record what the server needs under `frisk run`. With `approve`, allow it at once."""
    name = lock.name_for(found.name, found.target)
    assert name is not None
    needed = propose(found.observations, profile, is_local=not found.target.package)
    new = needed.minus(lock.servers[name].permissions)
    if new:
        lead = "may now" if approve else "would need to"
        advice = "" if approve else " `frisk approve` on the same target allows that."
        notes.append(f"under `frisk run`, it {lead} {'; '.join(new.in_words())}.{advice}")
    return (
        permissions.with_added(lock, name, new)
        if approve
        else lock.with_changes(name, proposed=new)
    )
