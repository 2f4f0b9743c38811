"""What passes between the client and its workers. It is plain data, and names no file to open."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from frisk_cli import policies
from frisk_cli.batching import limits
from frisk_client.driving.plan import Pace
from frisk_core.model import Policy, Severity, Verdict
from frisk_core.policy import digest

FORMAT_KEY = "frisk_batch"
FORMAT_VERSION = 1
# The checks of a batch's own in a report's coverage.
NOT_DETONATED = "detonation"
EXTRA_KEYS = "extra-keys"


class Kind(StrEnum):
    FILE = "file"
    INLINE = "inline"
    PACKAGE = "package"
    URL = "url"
    # Its text says why it can't be scanned.
    BROKEN = "broken"


class Job(NamedTuple):
    id: str
    kind: Kind
    text: str
    # A file's content, once the client has read it.
    data: bytes = b""
    # The keys of its line that mean nothing to frisk.
    ignored: tuple[str, ...] = ()
    # A digest of what is judged, so that a later run can tell whether it has changed.
    input: str = ""


@dataclass(frozen=True, slots=True)
class Settings:
    """The user's choices. None of them comes from the list."""

    timeout: float
    fetch_timeout: float
    # 0 leaves it to `seconds_for`.
    target_timeout: float
    backend: str | None
    image: str | None
    # None for a scan.
    pace: Pace | None
    ruleset: str = ""
    # A compiled pattern can't travel, so the team's rules go as the tables that they came from.
    bare_policy: Policy = Policy()  # noqa: RUF009 (frozen)
    rule_tables: tuple[dict[str, Any], ...] = ()

    def under(self, policy: Policy) -> Settings:
        tables = tuple(
            {
                "id": own.rule.id,
                "pattern": own.pattern,
                "message": own.rule.summary,
                "severity": own.rule.severity.value,
                "remedy": own.rule.remedy,
                "fields": list(own.fields),
            }
            for own in policy.rules
        )
        bare = replace(policy, rules=())
        return replace(self, ruleset=digest(policy), bare_policy=bare, rule_tables=tables)

    def policy(self) -> Policy:
        rules = tuple(policies.pattern_rule(table, table["id"]) for table in self.rule_tables)
        return replace(self.bare_policy, rules=rules)

    def stamp(self) -> dict[str, Any]:
        """What all results in a file share. Time limits may differ, so a retry can raise them."""
        return {"ruleset": self.ruleset, "calls": self.pace.calls if self.pace else 0}

    def seconds_for(self, job: Job) -> float:
        steps = self.timeout if job.kind in (Kind.URL, Kind.PACKAGE) else 0.0
        if job.kind is Kind.PACKAGE:
            steps += self.fetch_timeout
            steps += self.fetch_timeout + self.pace.run_timeout if self.pace else 0
        return self.target_timeout or steps + limits.JUDGING_SECONDS


class Brief(NamedTuple):
    """What a summary needs of one result."""

    id: str
    verdict: Verdict
    exit_code: int
    risk_score: int
    definitions: int
    # Each rule that fired, the gravest first.
    rules: tuple[tuple[str, Severity], ...]
    failure: str
    # The checks that were degraded, or skipped although they were asked for.
    gaps: tuple[str, ...]

    @classmethod
    def of(cls, record: dict[str, Any]) -> Brief:
        report = record["report"]
        rules: dict[str, Severity] = {}
        for finding in report["findings"]:
            rules.setdefault(str(finding["rule"]), Severity(finding["severity"]))
        failures = (
            f"{entry['check']}: {entry['reason']}"
            for entry in report["coverage"]
            if entry["status"] == "failed"
        )
        gaps = {
            f"{entry['check']} {entry['status']}"
            for entry in report["coverage"]
            if entry["status"] == "degraded"
            or (entry["status"] == "skipped" and entry["check"] in (NOT_DETONATED, EXTRA_KEYS))
        }
        if record["exit_code"] not in range(4) or report["risk_score"] not in range(101):
            raise ValueError("out of range")
        return cls(
            str(record["id"]),
            Verdict(report["verdict"]),
            int(record["exit_code"]),
            int(report["risk_score"]),
            int(report["items_scanned"]),
            tuple(rules.items()),
            next(failures, "").partition("\n")[0][: limits.MAX_REASON_CHARS],
            tuple(sorted(gaps)),
        )


class Result(NamedTuple):
    line: bytes
    brief: Brief
