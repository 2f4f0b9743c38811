"""The report as SARIF 2.1.0, with a code flow for each unexpected flow of a detonation."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from frisk_core.behaviour import Behaviour
from frisk_core.escape import visible
from frisk_core.json_text import write_json
from frisk_core.model import DETECTORS, SCAN_ITEM, Finding, Rule, Severity, Status, Verdict
from frisk_core.render import behaviour_outline, wording
from frisk_core.report import MultiReport, Report
from frisk_core.version import __version__

_MAX_ENTRIES = 1_000
_MAX_CODE_FLOWS = 10


def properties(behaviour: Behaviour) -> dict[str, Any]:
    """Return the behaviour as in the JSON report, with hidden characters escaped and lists cut."""
    document = behaviour.to_dict()
    left_out = {}
    for key in ("flows", "timeline"):
        if len(document[key]) > _MAX_ENTRIES:
            left_out[key] = len(document[key]) - _MAX_ENTRIES
            del document[key][_MAX_ENTRIES:]
    return {**_spelled(document), **({"left_out": left_out} if left_out else {})}


def code_flows(
    routes: list[behaviour_outline.Route],
    finding: Finding,
    location: dict[str, Any],
    message: Callable[[str], dict[str, str]],
) -> list[dict[str, Any]]:
    """Show each unexpected flow that a finding is about as a path from source to destination."""
    flows = []
    for route in [one for one in routes if _is_about(finding, one)][:_MAX_CODE_FLOWS]:
        steps = (f"From {route.flow.source}", f"To {route.end}")
        places = [{"location": location | {"message": message(step)}} for step in steps]
        flows.append({"message": message(route.manner), "threadFlows": [{"locations": places}]})
    return flows


def _is_about(finding: Finding, route: behaviour_outline.Route) -> bool:
    if route.flow.expected or finding.rule.detector not in ("D8", "D9"):
        return False
    said = f"{finding.item} › {finding.field} {finding.message}"
    source = route.flow.source
    is_named = source in said or source.startswith(f"{finding.item} › ")
    return is_named and route.flow.destination in said


def _spelled(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _spelled(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_spelled, value))
    return visible(value) if isinstance(value, str) else value


_MAX_RESULTS = 25_000
_MAX_MESSAGE_CHARS = 4_000
_DEFAULT_ANCHOR = "frisk.lock"
_OUTSIDE = r"[/~]|[A-Za-z]:|\.\./"
_LEVELS = {
    Severity.INFO: ("note", None),
    Severity.LOW: ("note", "2.0"),
    Severity.MEDIUM: ("warning", "5.5"),
    Severity.HIGH: ("error", "8.0"),
    Severity.CRITICAL: ("error", "9.5"),
}
_INCONCLUSIVE = Rule(
    id="scan-inconclusive",
    detector="",
    severity=Severity.HIGH,
    summary="part of the scan could not be carried out",
    remedy="Fix the cause that the message names and scan again. This is not a pass.",
    owasp="",
)


def render_sarif(report: Report | MultiReport, anchors: Mapping[str, tuple[str, int]]) -> str:
    servers = wording.servers_of(report)
    found = [(server, one) for server in servers for one in (*_failures(server), *server.findings)]
    found.sort(key=lambda row: (row[1].rule is not _INCONCLUSIVE, -row[1].severity.rank))
    left_out = max(0, len(found) - _MAX_RESULTS)
    del found[_MAX_RESULTS:]
    rules = {_INCONCLUSIVE.id: _INCONCLUSIVE} | {one.rule.id: one.rule for _, one in found}
    indexes = {rule_id: index for index, rule_id in enumerate(rules)}
    seen: Counter[str] = Counter()
    routes = {
        id(one): behaviour_outline.routes_of(one.behaviour) for one in servers if one.behaviour
    }
    results = []
    for server, finding in found:
        seen[finding.fingerprint] += 1
        location = _location(server, finding, anchors)
        results.append(
            {
                "ruleId": finding.rule.id,
                "ruleIndex": indexes[finding.rule.id],
                "level": _LEVELS[finding.severity][0],
                "message": _message(_describe(server, finding)),
                "locations": [location],
                # GitHub's uploader adds its own key, and warns if a tool has set that one.
                "partialFingerprints": {
                    "frisk/v1": f"{finding.fingerprint}:{seen[finding.fingerprint]}"
                },
                "properties": {"severity": finding.severity.value}
                | ({"drift": finding.drift.value} if finding.drift else {}),
            }
        )
        if flows := code_flows(routes.get(id(server), []), finding, location, _message):
            results[-1]["codeFlows"] = flows
    notices = [one for s in servers for one in (*_gaps(s), *_stale(s), *_accepted(s))]
    if left_out:
        text = f"The {left_out:,} least severe results were left out; see the JSON report"
        notices.append({"level": "warning", "message": _message(text)})
    driver = {"name": "frisk", "version": __version__, "rules": list(map(_rule, rules.values()))}
    invocation = {
        "executionSuccessful": not any(map(_failures, servers)),
        "exitCode": report.exit_code,
        "toolExecutionNotifications": notices,
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": results,
        "properties": {"verdict": report.verdict.value, "servers": list(map(_server, servers))},
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return write_json({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _failures(server: Report) -> list[Finding]:
    failed = [(c.check, c.reason) for c in server.coverage if c.status is Status.FAILED]
    if not failed and server.verdict is Verdict.INCONCLUSIVE:
        failed = [("scan", "")]
    base = Finding(_INCONCLUSIVE, Severity.HIGH, SCAN_ITEM, "", "", server=server.name)
    return [replace(base, field=check, message=why or base.rule.summary) for check, why in failed]


def _gaps(server: Report) -> list[dict[str, Any]]:
    levels = {Status.SKIPPED: "note", Status.DEGRADED: "warning", Status.FAILED: "error"}
    name = wording.title_of(server)
    return [
        {
            "level": levels[entry.status],
            "message": _message(f"Server {name}: {entry.check} {entry.status}: {entry.reason}"),
        }
        for entry in server.coverage
        if entry.status in levels
    ]


def _stale(server: Report) -> list[dict[str, Any]]:
    lead = f"Server {wording.title_of(server)}: stale baseline entry"
    return [
        {"level": "warning", "message": _message(f"{lead}: {wording.stale_of(entry)}")}
        for entry in server.stale_baseline_entries
    ]


def _accepted(server: Report) -> list[dict[str, Any]]:
    """These are not results, because GitHub opens an alert even for a suppressed result."""
    return [
        {
            "level": "note",
            "message": _message(
                f"{one.rule.id}, {wording.waiver_of(one)}. {_describe(server, one)}"
            ),
        }
        for one in server.accepted[:_MAX_ENTRIES]
    ]


def _server(server: Report) -> dict[str, Any]:
    # The command line is left out, as it may hold a home path.
    facts = {key: visible(value) for key, value in wording.facts_of(server) if key != "target"}
    summary = {"verdict": server.verdict.value, "riskScore": server.risk_score}
    observed: dict[str, Any] = {}
    if server.behaviour:
        observed["behaviour"] = properties(server.behaviour)
    if server.checks:
        observed["checks"] = [
            {"check": visible(check), "outcome": outcome.value, "evidence": visible(evidence)}
            for check, outcome, evidence in server.checks
        ]
    if server.scores:
        observed["scores"] = dict(server.scores)
    return {"name": visible(server.name), **summary, "ruleset": server.ruleset, **facts, **observed}


def _rule(rule: Rule) -> dict[str, Any]:
    level, score = _LEVELS[rule.severity]
    summary = rule.summary[:1].upper() + rule.summary[1:1024]
    properties: dict[str, Any] = {"precision": rule.confidence.value}
    if rule is not _INCONCLUSIVE:
        tags = ("security", DETECTORS.get(rule.detector), rule.owasp and f"owasp-{rule.owasp}")
        properties["tags"] = list(filter(None, tags))
        properties |= {"security-severity": score} if score else {}
    return {
        "id": rule.id,
        "name": rule.id.title().replace("-", "")[:255],
        "shortDescription": {"text": summary},
        "fullDescription": {"text": f"{summary}. {rule.remedy}"[:1024]},
        "help": {"text": rule.remedy},
        "defaultConfiguration": {"level": level},
        "properties": properties,
    }


def _describe(server: Report, finding: Finding) -> str:
    parts = [f"Server {wording.title_of(server)}, {wording.place_of(finding)}: {finding.message}"]
    if sent := wording.input_of(finding):
        parts.append(f"Input: {sent}")
    elif finding.evidence.snippet:
        parts.append(f"Text: “{finding.evidence.snippet}”")
    if finding.evidence.decoded:
        parts.append(f"Decodes to: “{finding.evidence.decoded}”")
    if finding.drift:
        parts.append(f"Drift: {finding.drift}")
    for field, runs in finding.diff:
        changed = [f"{op} “{text}”" for op, text in runs if op != "same"]
        parts.append(f"In {field}: {', '.join(changed) or ''.join(text for _, text in runs)}")
    return ". ".join(parts)


def _message(text: str) -> dict[str, str]:
    if len(text) > _MAX_MESSAGE_CHARS:
        text = text[:_MAX_MESSAGE_CHARS] + "…"
    # Viewers read plain messages as Markdown, and SARIF reads single braces as placeholders.
    escaped = wording.as_markdown(text)
    return {"text": escaped.replace("{", "{{").replace("}", "}}")}


def _below(folder: str, path: str) -> str:
    """A source file's path from the repository's root, if the audited folder lies inside it."""
    folder = folder.replace("\\", "/")
    if folder and not re.match(_OUTSIDE, f"{folder}/"):
        return "/".join([*(part for part in folder.split("/") if part not in ("", ".")), path])
    return path


def _location(
    server: Report, finding: Finding, anchors: Mapping[str, tuple[str, int]]
) -> dict[str, Any]:
    scanned_file = server.target.file if server.target else None
    if scanned_file in ("-", "stdin"):
        scanned_file = None
    path, line = anchors.get(server.name) or (scanned_file or _DEFAULT_ANCHOR, 1)
    if source := wording.path_of(finding):
        path, line = _below(scanned_file or "", source), finding.line or 1
    path = path.replace("\\", "/").removeprefix("./")
    if re.match(_OUTSIDE, path):
        # GitHub can't show a file outside the repository, and its path may name the user.
        path = path.rpartition("/")[2]
    line = max(line, 1)
    return {
        "physicalLocation": {
            "artifactLocation": {"uri": quote(path.encode("utf-8", "replace")) or _DEFAULT_ANCHOR},
            "region": {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2},
        },
        "logicalLocations": [{"name": visible(finding.item)}],
    }
