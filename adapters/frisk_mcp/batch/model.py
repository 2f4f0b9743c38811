"""A batch's jobs, settings, results and limits."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from frisk_client.tool_calls.plan import CallLimits
from frisk_core.model import Policy, Severity, Verdict
from frisk_core.policy import digest
from frisk_mcp import policies

MAX_ID_CHARS = 300
MAX_JOBS = 256
# The time limit for a saved listing. A live target gets this on top of its other time limits.
JUDGING_SECONDS = 120.0
# If a worker crashes, its target is retried once, as the machine may have been at fault.
ATTEMPTS = 2
# How long a worker has to clear up before it is killed.
GRACE_SECONDS = 3.0
# An idle worker exits after this long, so that a killed client leaves none on a cluster.
IDLE_SECONDS = 60.0
# How many jobs are submitted at a time for each worker slot.
AHEAD = 4
CONNECT_SECONDS = 10.0
NO_WORKER_SECONDS = 120.0

# Limits on the size of a summary.
MAX_ROWS = 100
MAX_CHARTED_RULES = 12
MAX_RULES_IN_ROW = 4
MAX_REASON_CHARS = 300


FORMAT_KEY = "frisk_batch"
FORMAT_VERSION = 1
# The names of the checks that only a batch adds to a report's coverage.
NOT_DETONATED = "detonation"
EXTRA_KEYS = "extra-keys"


class JobKind(StrEnum):
    FILE = "file"
    INLINE = "inline"
    PACKAGE = "package"
    URL = "url"
    # A skill, a plugin or a bundle. The worker reads it, so it must see the same files.
    SKILL = "skill"
    # The job's `text` says why it can't be scanned.
    BROKEN = "broken"


class Job(NamedTuple):
    id: str
    kind: JobKind
    text: str
    # A file's content, once the client has read it.
    data: bytes = b""
    # The unknown keys in the job's JSON line.
    ignored: tuple[str, ...] = ()
    # A digest of what is judged, so that a later run can tell whether it has changed.
    input: str = ""


@dataclass(frozen=True, slots=True)
class Settings:
    """The user's choices. None of them comes from the list."""

    timeout: float
    fetch_timeout: float
    # If this is 0, `seconds_for` works out the limit.
    target_timeout: float
    backend: str | None
    image: str | None
    # The limits on tool calls with --detonate, or None for a plain scan.
    detonation_limits: CallLimits | None
    ruleset: str = ""
    # Compiled rules can't be pickled, so custom rules are sent to workers as their source tables.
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
        """Return the settings that a file's results must share. A retry may raise time limits."""
        return {
            "ruleset": self.ruleset,
            "calls": self.detonation_limits.calls if self.detonation_limits else 0,
        }

    def seconds_for(self, job: Job) -> float:
        steps = self.timeout if job.kind in (JobKind.URL, JobKind.PACKAGE) else 0.0
        if job.kind in (JobKind.PACKAGE, JobKind.SKILL):
            steps += self.fetch_timeout
            steps += (
                self.fetch_timeout + self.detonation_limits.run_timeout
                if self.detonation_limits
                else 0
            )
        return self.target_timeout or steps + JUDGING_SECONDS


class ResultSummary(NamedTuple):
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
    def of(cls, record: dict[str, Any]) -> ResultSummary:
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
            next(failures, "").partition("\n")[0][:MAX_REASON_CHARS],
            tuple(sorted(gaps)),
        )


class Result(NamedTuple):
    line: bytes
    brief: ResultSummary
