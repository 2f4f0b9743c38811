"""Make one side of a comparison from a report, fresh or saved. A saved one is untrusted."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum
from typing import Any, TypeVar

from frisk_core.behaviour import Behaviour, Event, Profile, ToolRun
from frisk_core.catalogue import RULES
from frisk_core.comparison.model import Side
from frisk_core.detectors.evidence import shorten
from frisk_core.escape import visible
from frisk_core.ingest import load_edited
from frisk_core.json_text import fingerprint
from frisk_core.lock.records import KINDS, records_of
from frisk_core.model import (
    TARGET_TEXTS,
    Coverage,
    Evidence,
    Finding,
    FriskError,
    Rule,
    Severity,
    Status,
    Target,
    Verdict,
)
from frisk_core.report import SCHEMA_VERSION, Report
from frisk_core.report_snapshot import MaskedItem, Package, masked_items
from frisk_core.secrets.masking import mask

_T = TypeVar("_T")
_E = TypeVar("_E", bound=StrEnum)
_NOUNS = {
    str: "text",
    int: "a whole number",
    bool: "true or false",
    list: "an array",
    dict: "an object that has each key once",
}
_SAVE = "save one with `--format json --output FILE` on scan, detonate or audit"


def side_of(report: Report, label: str = "") -> Side:
    return Side(
        mask(label or report.name),
        report.target or Target(),
        report.coverage,
        report.ruleset,
        (*report.findings, *report.accepted),
        report.capabilities,
        report.items_scanned,
        None if report.inventory is None else masked_items(records_of(report.inventory)),
        report.package.masked() if report.package else None,
        report.behaviour,
    )


def read_side(source: str | bytes, label: str = "", server: str = "") -> Side:
    """Read a JSON report. `server` chooses among several. Raises `FriskError` for anything else."""
    report = _chosen(_versioned(load_edited(source)), server)
    coverage = _each(report, "coverage", _coverage)
    verdict = _member(report, "verdict", Verdict)
    is_explained = any(entry.status is Status.FAILED for entry in coverage)
    if verdict in (Verdict.SKIPPED, Verdict.INCONCLUSIVE) and not is_explained:
        coverage += (Coverage("report", Status.FAILED, f"its verdict is {verdict}"),)
    capabilities = _get(report, "capabilities", dict)
    return Side(
        mask(label),
        _optional(report, "target", _target) or Target(),
        coverage,
        _text(report, "ruleset"),
        (*_each(report, "findings", _finding), *_each(report, "accepted", _finding)),
        {mask(item): _texts(capabilities, item) for item in capabilities},
        _get(report, "items_scanned", int),
        _each(report, "items", _kept) if "items" in report else None,
        _optional(report, "package", _package),
        _optional(report, "behaviour", _behaviour),
    )


def _versioned(document: Any) -> dict[str, Any]:
    version = document.get("schema_version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise FriskError(f'this is not a frisk report: it has no "schema_version"; {_SAVE}')
    if version > SCHEMA_VERSION:
        raise FriskError(
            f"this report has format version {version}, and this frisk reads version "
            f"{SCHEMA_VERSION}; upgrade frisk"
        )
    return _typed(document, "the file", dict)


def _chosen(document: dict[str, Any], server: str) -> dict[str, Any]:
    if "servers" not in document:
        return document
    reports = _each(document, "servers", lambda report: report)
    fitting = [report for report in reports if server in ("", _get(report, "name", str))]
    if len(fitting) != 1:
        names = visible(shorten(", ".join(report["name"] for report in reports))) or "none"
        raise FriskError(f"choose one of this report's servers with --server: {names}")
    return fitting[0]


def _coverage(entry: dict[str, Any]) -> Coverage:
    return Coverage(_text(entry, "check"), _member(entry, "status", Status), _text(entry, "reason"))


def _target(target: dict[str, Any]) -> Target:
    texts: dict[str, Any] = {key: _text(target, key) for key in TARGET_TEXTS if key in target}
    return Target(_texts(target, "command") if "command" in target else (), **texts)


def _finding(found: dict[str, Any]) -> Finding:
    rule_id, severity = _text(found, "rule"), _member(found, "severity", Severity)
    # A team's own rule, or one from another release of frisk.
    rule = RULES.get(rule_id) or Rule(
        rule_id, _text(found, "detector"), severity, "a rule of the saved report", "Read it.", ""
    )
    evidence = _get(found, "evidence", dict)
    snippet, decoded = (
        _text(evidence, k) if evidence.get(k) else "" for k in ("snippet", "decoded")
    )
    return Finding(
        rule,
        severity,
        _text(found, "item"),
        _text(found, "field"),
        _text(found, "message"),
        Evidence(snippet, decoded=decoded),
        line=max(_get(found, "line", int), 1) if "line" in found else None,
    )


def _kept(entry: dict[str, Any]) -> MaskedItem:
    item = _text(entry, "item")
    if item.partition(":")[0] not in KINDS or "definition" not in entry:
        raise _damaged('an entry of "items" is not a definition')
    try:
        fingerprint(entry["definition"])
    except FriskError as error:
        raise _damaged(str(error)) from None
    digest = _get(entry, "unmasked_sha256", str) if "unmasked_sha256" in entry else ""
    return MaskedItem(item, entry["definition"], digest)


def _package(package: dict[str, Any]) -> Package:
    tables = (_get(package, key, dict) for key in ("dependencies", "resolved", "install_scripts"))
    direct, tree, scripts = ({name: _get(t, name, str) for name in t} for t in tables)
    return Package(direct, tree, scripts, _get(package, "gap", str)).masked()


def _behaviour(behaviour: dict[str, Any]) -> Behaviour:
    def event(one: dict[str, Any]) -> Event:
        return Event(0, _text(one, "phase"), _text(one, "kind"), _text(one, "text"))

    def tool(one: dict[str, Any]) -> ToolRun:
        calls, ran = _get(one, "calls", int), _get(one, "ran", bool)
        return ToolRun(_text(one, "item"), calls, ran, _text(one, "outcome"))

    profile = _get(behaviour, "profile", dict)
    return Behaviour(
        timeline=_each(behaviour, "timeline", event),
        tools=_each(behaviour, "tools", tool),
        profile=Profile(*(_texts(profile, part) for part in Profile.__slots__)),
    )


def _typed(value: Any, place: str, kind: type[_T]) -> _T:
    if type(value) is not kind:
        raise _damaged(f"{place} must be {_NOUNS[kind]}")
    return value


def _get(parent: dict[str, Any], key: str, kind: type[_T]) -> _T:
    value = parent.get(key)
    return value if type(value) is kind else _typed(value, f'"{visible(shorten(key, 80))}"', kind)


def _text(parent: dict[str, Any], key: str) -> str:
    return mask(_get(parent, key, str))


def _texts(parent: dict[str, Any], key: str) -> tuple[str, ...]:
    return tuple(mask(_typed(one, "a list's entry", str)) for one in _get(parent, key, list))


def _member(parent: dict[str, Any], key: str, members: type[_E]) -> _E:
    try:
        return members(_get(parent, key, str))
    except ValueError:
        raise _damaged(f'"{key}" must be one of {", ".join(members)}') from None


def _each(parent: dict[str, Any], key: str, read: Callable[[dict[str, Any]], _T]) -> tuple[_T, ...]:
    return tuple(read(_typed(one, f'each of "{key}"', dict)) for one in _get(parent, key, list))


def _optional(parent: dict[str, Any], key: str, read: Callable[[dict[str, Any]], _T]) -> _T | None:
    return None if parent.get(key) is None else read(_get(parent, key, dict))


def _damaged(problem: str) -> FriskError:
    return FriskError(f"the report is damaged: {problem}; {_SAVE}")
