"""`frisk detonate`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from frisk_cli import accepting, files, lockfile, options, profiles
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
from frisk_core.phrases import plural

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
    server that passes is locked with its behaviour profile, and a later run is compared with that.
    A PACKAGE is npm:NAME or pypi:NAME.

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
        options.refuse_default_link("capture", capture)
    if not no_lock and not write_baseline:
        options.refuse_default_link("lock_path", lock_path)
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
        reports = alone if approve else profiles.compared(selection, found, alone, policy, lock)
    whole = selection.whole(reports)
    writes = [lambda: _write_capture(capture, found, reporter, named=not selection.server)]
    if write_baseline:
        whole = accepting.all_once_accepted(whole)
        writes.append(lambda: accepting.accept(write_baseline, whole, reporter))
    elif not no_lock:
        writes.append(lambda: profiles.record(lock_path, found, alone, reporter, approve=approve))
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
        reporter.note(f"wrote {plural(len(lines), 'request')} to {path}")
