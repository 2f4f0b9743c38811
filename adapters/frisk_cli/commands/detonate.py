"""`frisk detonate`."""

from __future__ import annotations

from pathlib import Path

import click

from frisk_cli import options
from frisk_cli.options.servers import calls_option, examples_option
from frisk_cli.reporting import Reporter
from frisk_cli.signing import Signer, sign_options
from frisk_client.arguments.examples import Examples
from frisk_client.tool_calls import plan
from frisk_client.tool_calls.plan import CallLimits
from frisk_core.lock import Lock
from frisk_core.model import FriskError, Policy
from frisk_mcp import baselines, lock_file
from frisk_mcp.selection import Selection

_CAPTURE = "network.jsonl"


@click.command("detonate", cls=options.TargetCommand)
@options.report_options
@options.policy_options
@options.allow_option
@options.local_target_options
@calls_option
@examples_option
@options.seconds_option("--call-timeout", plan.CALL_SECONDS, "Limit on one call.")
@options.seconds_option(
    "--run-timeout", plan.RUN_SECONDS, "Limit on one server's run, once it is installed."
)
@options.seconds_option(
    "--watch", plan.WATCH_SECONDS, "How long to watch it idle, before and after a restart."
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
    examples: Examples,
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
    from frisk_mcp.detonation import record_profiles, run_detonation, without_remotes, write_capture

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
    selection = without_remotes(selection)
    signer.refuse_clashes(
        selection,
        lock=lock_path,
        output=reporter.output,
        capture=capture,
        write_baseline=write_baseline,
    )
    reporter = reporter.about(selection, lock_path)
    try:
        lock = Lock() if no_lock else lock_file.load_lock(lock_path)
    except FriskError as error:
        reason = f"{error}\nUse --lock FILE for another, or --no-lock."
        return reporter.finish(selection.not_started("lock", reason, policy).report)
    limits = CallLimits(calls, call_timeout, run_timeout, watch, examples)
    with reporter.progress() as progress:
        result = run_detonation(selection, policy, Lock() if approve else lock, limits, progress)
    report, note = result.report, reporter.note
    writes = [lambda: write_capture(capture, result.evidence, note, named=not selection.server)]
    if write_baseline:
        report = baselines.with_baseline_exit_code(report)
        writes.append(lambda: baselines.accept(write_baseline, report, note))
    elif not no_lock:
        writes.append(lambda: record_profiles(lock_path, result, note, approve=approve))
    return reporter.finish(report, *writes, lambda: signer.finish(report, reporter))


def _beside(output: Path | None) -> Path:
    is_a_device = output and output.exists() and not output.is_file()
    return output.parent / _CAPTURE if output and not is_a_device else Path(_CAPTURE)
