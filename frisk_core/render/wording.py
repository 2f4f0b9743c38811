"""Wording shared by the report formats. Only `as_markdown` escapes the text that it returns."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Iterable

from frisk_core.escape import visible
from frisk_core.lock import NOT_STARTED
from frisk_core.lock.baseline import is_waivable
from frisk_core.model import (
    DETECTORS,
    SERVER_ITEM,
    BaselineEntry,
    Coverage,
    DriftClass,
    FieldDiff,
    Finding,
    Outcome,
    Policy,
    Severity,
    Status,
    Target,
    Verdict,
)
from frisk_core.phrases import first_few, plural
from frisk_core.report import MultiReport, Report

_GAPS = (Status.DEGRADED, Status.FAILED)
_MEANINGS = {
    Verdict.PASS: "No problem was found in what was checked.",
    Verdict.WARN: "A person should read these findings before trusting it.",
    Verdict.FAIL: "Do not trust it as it is.",
    Verdict.INCONCLUSIVE: "Something could not be assessed, so this is not a pass.",
    Verdict.SKIPPED: "Nothing was assessed, so this is not a pass.",
}
# What starts Markdown, HTML, a mention or an automatic link. An underscore in a word does not.
_MARKUP = r"[\\`*\[\]<>&~|#@$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=[wW]{3})\."
_FILES_NAMED = 4
_FILE = "file:"
# The detectors whose evidence is a call that frisk made.
_CALLING = ("D12", "D15")
# These rules state what a server openly does. For one item, a later rule says it better.
_POWERS = ("capability-primitive", "open-power", "skill-power")
POWERS = "Powers"
SCORES = "Scores, where higher is better"
STALE = "Stale baseline entries, which accept nothing and can be removed"


def count_of(report: MultiReport) -> str:
    skipped = sum(server.verdict is Verdict.SKIPPED for server in report.servers)
    return plural(len(report.servers), "server") + (f", {skipped:,} skipped" if skipped else "")


def servers_of(report: Report | MultiReport) -> tuple[Report, ...]:
    return report.servers if isinstance(report, MultiReport) else (report,)


def title_of(report: Report) -> str:
    target = report.target or Target()
    return report.name or report.server_info.get("name") or target.file or "listing"


def facts_of(report: Report) -> list[tuple[str, str]]:
    target = report.target or Target()
    facts = {
        "server": _joined(report.server_info.get("name"), report.server_info.get("version")),
        "target": target.url or shlex.join(target.command) or target.file,
        "settings": ", ".join(f"{name}={value}" for name, value in (target.settings or {}).items()),
        "code": first_few(list(target.code), _FILES_NAMED),
        "package": target.package and _joined(target.ecosystem, target.package, target.version),
        "integrity": target.integrity,
        "protocol": report.protocol,
        "sandbox": target.sandbox,
        "policy": _policy_of(report.policy),
    }
    return [(label, value) for label, value in facts.items() if value]


def _policy_of(policy: Policy) -> str:
    """Say what a policy file does, since one in a stranger's folder may weaken the scan."""
    settings = [
        policy.fail_on and f"fails on {policy.fail_on.lower()}",
        policy.allow and f"allows {', '.join(sorted(policy.allow))}",
        *(f"{rule} is {level.lower()}" for rule, level in sorted(policy.severities.items())),
        policy.rules and f"adds {plural(len(policy.rules), 'rule')}",
    ]
    return policy.file and "; ".join(str(part) for part in (policy.file, *settings) if part)


def waiver_of(finding: Finding) -> str:
    return "allowed drift" if finding.drift else "accepted in the baseline"


def stale_of(entry: BaselineEntry) -> str:
    return f"{entry.detector} {entry.category} at {entry.item} › {entry.field}"


def meaning_of(report: Report) -> str:
    meaning = _MEANINGS[report.verdict]
    if report.verdict is Verdict.PASS and report.accepted:
        meaning = "Apart from what was accepted, nothing serious was found."
    elif report.verdict is Verdict.PASS and report.risk_score:
        meaning = "Nothing serious was found in what was checked."
    if reason := _why_approval_is_needed(report):
        return reason
    if not _is_as_approved(report):
        return meaning
    if report.verdict is Verdict.WARN and not report.exit_code:
        meaning = "Approving it accepted these findings."
    if NOT_STARTED in report.coverage:
        return f"Its launch is as it was approved. {meaning}"
    return f"Nothing has changed since it was approved. {meaning}"


def reason_of(report: Report) -> str:
    """Say what decided the verdict: the gravest finding, the first failure, or that none did."""
    failed = [entry for entry in report.coverage if entry.status is Status.FAILED]
    if report.verdict is Verdict.INCONCLUSIVE and failed:
        return f"{failed[0].check}: {failed[0].reason}"
    grave = split_notes(report)[0]
    is_settled = report.verdict is not Verdict.FAIL and _is_as_approved(report)
    if not grave or is_settled or _why_approval_is_needed(report):
        return meaning_of(report)
    others = f" (and {plural(len(grave) - 1, 'more finding')})" if len(grave) > 1 else ""
    # What it does wrong says more than that it has changed.
    first = max(grave, key=lambda finding: (finding.severity.rank, not finding.drift))
    return f"{item_of(first)}: {first.message}{others}"


def next_step_of(report: Report) -> str:
    """Say what to do about the verdict, or "" if there is nothing to do."""
    target = report.target or Target()
    # An audit and a check of HTTP have no approval.
    can_approve = not (report.scores or report.checks)
    is_unobserved = target.sandbox and not report.behaviour
    if report.verdict is Verdict.INCONCLUSIVE:
        return "This is not a pass. Fix the cause, and run again."
    if _why_approval_is_needed(report):
        how = ": `frisk detonate` shows what it does" if is_unobserved else ""
        return f"Review it first{how}. If you trust it, run `frisk approve` on the same target."
    if report.verdict is Verdict.FAIL:
        grave = [finding for finding in report.findings if finding.severity >= Severity.HIGH]
        step = " If a finding is wrong, accept it in a baseline."
        return f"Do not trust it as it is.{step if all(is_waivable(f.rule) for f in grave) else ''}"
    if report.verdict is Verdict.WARN and not _is_as_approved(report):
        step = " If you accept them, run `frisk approve` on the same target."
        return f"Read the findings.{step if can_approve else ''}"
    if report.verdict is Verdict.PASS and is_unobserved and not _is_as_approved(report):
        if not can_approve:
            return "To see where its tools send your data, run `frisk detonate` on its command."
        return "No tool was called. To see what they do, run `frisk detonate` on the same target."
    return ""


def _why_approval_is_needed(report: Report) -> str:
    """Return the reason if the report fails only for lack of a current approval, or else ""."""
    grave = {finding.rule.id for finding in report.findings if finding.severity >= Severity.HIGH}
    if grave == {"server-not-approved"}:
        return "It is new: the lock has no approval for it."
    if grave == {"approval-expired"}:
        return "Its approval has expired."
    return "It has changed since it was approved." if _fails_by_drift_alone(report) else ""


def _fails_by_drift_alone(report: Report) -> bool:
    grave = {finding.drift for finding in report.findings if finding.severity >= Severity.HIGH}
    hostile = {None, DriftClass.SUSPICIOUS_INJECTION}
    return report.verdict is Verdict.FAIL and bool(grave) and grave.isdisjoint(hostile)


def _is_as_approved(report: Report) -> bool:
    return (
        Coverage(DETECTORS["D6"], Status.RAN) in report.coverage
        and not any(finding.drift for finding in (*report.findings, *report.accepted))
        and all(entry.status is not Status.FAILED for entry in report.coverage)
        and report.warnings_approved
    )


def tally_of(report: Report) -> str:
    if report.verdict is Verdict.SKIPPED:
        return "not scanned"
    counts = Counter(finding.severity for finding in report.findings)
    found = [f"{counts[level]} {level.lower()}" for level in reversed(Severity) if counts[level]]
    parts = [
        f"risk {report.risk_score}/100",
        plural(report.items_scanned, "definition"),
        ", ".join(found) or "no findings",
    ]
    if behaviour := report.behaviour:
        parts.insert(2, f"{behaviour.tools_ran:,} of {plural(len(behaviour.tools), 'tool')} ran")
    if report.checks:
        outcomes = Counter(result.outcome for result in report.checks)
        tried = len(report.checks) - outcomes[Outcome.SKIPPED]
        parts.insert(2, f"{outcomes[Outcome.PASS]:,} of {plural(tried, 'check')} passed")
        if not report.items_scanned:
            del parts[1]
    if report.verdict is Verdict.INCONCLUSIVE and not (report.items_scanned or report.checks):
        # A risk of 0 would look like good news.
        parts = ["nothing was read", *found]
    if report.accepted:
        parts.append(f"{len(report.accepted):,} accepted")
    if report.stale_baseline_entries:
        parts.append(f"{len(report.stale_baseline_entries):,} stale in the baseline")
    if gaps := sum(entry.status in _GAPS for entry in report.coverage):
        parts.append(f"{plural(gaps, 'gap')} in coverage")
    return " · ".join(parts)


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: -finding.severity.rank)


def split_notes(report: Report) -> tuple[list[Finding], list[list[Finding]]]:
    """Return the findings to show in full, and the notes grouped by rule."""
    full = []
    notes: dict[tuple[Severity, str], list[Finding]] = {}
    for finding in gravest_first(report.findings):
        # Any finding that can affect the exit code is shown in full.
        if finding.severity >= min(Severity.MEDIUM, report.fail_on):
            full.append(finding)
        elif finding.rule.id not in _POWERS:
            notes.setdefault((finding.severity, finding.rule.id), []).append(finding)
    return full, list(notes.values())


def powers_of(report: Report) -> dict[str, list[str]]:
    """Return each power, in words, with the items that have it."""
    by_item: dict[str, set[str]] = {}
    for rule in _POWERS:
        own = [finding for finding in report.findings if finding.rule.id == rule]
        by_item |= {one.item: {f.message for f in own if f.item == one.item} for one in own}
    items: dict[str, list[str]] = {}
    for item, powers in by_item.items():
        for power in sorted(powers):
            items.setdefault(power, []).append(item.removeprefix("tool:"))
    return items


def items_by_capability(report: Report) -> dict[str, list[str]]:
    items: dict[str, list[str]] = {}
    for item, kinds in report.capabilities.items():
        for kind in kinds:
            items.setdefault(kind, []).append(item.removeprefix("tool:"))
    return dict(sorted(items.items()))


def place_of(finding: Finding) -> str:
    item = item_of(finding)
    return f"{item} › {finding.field}" if finding.field not in ("", "raw") else item


def item_of(finding: Finding) -> str:
    """Return the item's name, or PATH:LINE for a source file, which editors can open."""
    path = path_of(finding)
    return f"{path}:{finding.line}" if path and finding.line else finding.item


def subject_of(finding: Finding) -> str:
    """Return the label for a note within its rule's group: its item, or a server-level field."""
    is_whole_server = finding.item == SERVER_ITEM and finding.field not in ("", "raw")
    return finding.field if is_whole_server else item_of(finding)


def path_of(finding: Finding) -> str:
    return finding.item.removeprefix(_FILE) if finding.item.startswith(_FILE) else ""


def input_of(finding: Finding) -> str:
    """Return the arguments that frisk sent to cause a finding, or "" for other findings."""
    return finding.evidence.snippet if finding.rule.detector in _CALLING else ""


def scores_of(report: Report) -> list[tuple[str, int]]:
    return [(name.replace("_", " "), score) for name, score in report.scores.items()]


def sides_of(diff: FieldDiff) -> list[tuple[str, list[tuple[str, bool]]]]:
    """Split a diff into its old and new text, each as (text, is_changed) pieces."""
    if all(op == "same" for op, _ in diff.runs):
        return [("same", [(text, False) for _, text in diff.runs])]
    sides = [
        (side, [(text, op == side) for op, text in diff.runs if op in (side, "same")])
        for side in ("removed", "added")
    ]
    return [(side, pieces) for side, pieces in sides if pieces]


def as_markdown(text: str) -> str:
    return re.sub(_MARKUP, r"\\\g<0>", visible(text))


def _joined(*parts: str | None) -> str:
    return " ".join(filter(None, parts))
