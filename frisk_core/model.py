"""The frozen values that every adapter produces and every renderer reads."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

SERVER_ITEM = "(server)"
SCAN_ITEM = "(scan)"
CONFIG_ITEM = "(config)"
# The detector id given to rules that a team defines in its policy.
TEAM_DETECTOR = "policy"
# The decoy used as npm's user config. npm reads it on every run, so reads are not reported.
NPM_SETTINGS = ".config/npm/.npmrc"
# The `detail` of a SECRET_GIVEN value that is masked as a precaution, and may not be a secret.
MAYBE_SECRET = "maybe"

DETECTORS = {
    "D1": "instruction-injection",
    "D2": "hidden-content",
    "D3": "sensitive-params",
    "D4": "scope-mismatch",
    "D5": "shadowing",
    "D6": "rug-pull",
    "D7": "metadata-hygiene",
    "D8": "honeypot",
    "D9": "behaviour",
    "D10": "http",
    "D11": "conformance",
    "D12": "robustness",
    "D13": "source",
    "D14": "advisories",
    "D15": "flaws",
    "D16": "skills",
}
# The detectors that only `check-http` and `audit` run.
AUDIT_DETECTORS = ("D10", "D11", "D12", "D13", "D14", "D15")


class FriskError(Exception):
    """Input that can't be used. The message names the cause, the place and the next step."""

    def __init__(self, message: str, *, line: int | None = None, column: int | None = None):
        super().__init__(message)
        self.line = line
        self.column = column


class Severity(StrEnum):
    """A finding's severity. Comparisons go by rank, not alphabetical order."""

    INFO = "INFO"
    LOW = "LOW"
    MEDIUM = "MEDIUM"
    HIGH = "HIGH"
    CRITICAL = "CRITICAL"

    @classmethod
    def _missing_(cls, value: object) -> Severity | None:
        return cls.__members__.get(value.upper()) if isinstance(value, str) else None

    @property
    def rank(self) -> int:
        return _RANKS[self]

    def __lt__(self, other: str) -> bool:
        return _RANKS[self] < _RANKS[other.upper()]

    def __le__(self, other: str) -> bool:
        return _RANKS[self] <= _RANKS[other.upper()]

    def __gt__(self, other: str) -> bool:
        return _RANKS[self] > _RANKS[other.upper()]

    def __ge__(self, other: str) -> bool:
        return _RANKS[self] >= _RANKS[other.upper()]


_RANKS: dict[str, int] = {severity: rank for rank, severity in enumerate(Severity)}


class Confidence(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class Verdict(StrEnum):
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    # Only in a scan of several servers: this one is disabled, and was not scanned.
    SKIPPED = "skipped"


class Status(StrEnum):
    """How a check went. Only FAILED makes a scan inconclusive."""

    RAN = "ran"
    SKIPPED = "skipped"
    DEGRADED = "degraded"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Coverage:
    check: str
    status: Status
    reason: str = ""


# Why a check is skipped when it has nothing to work on. The terminal's report leaves these out.
NO_TEXT = "there was no text to read"
NO_LOCK = "no lock was given"
NO_DECOYS = "no server was run with decoys"


class Outcome(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    SKIPPED = "skipped"
    INCONCLUSIVE = "inconclusive"


class CheckResult(NamedTuple):
    """A row in the table of active checks. `evidence` never holds a server's text."""

    check: str
    outcome: Outcome
    evidence: str = ""


class AmbiguousObject(dict[str, Any]):
    """A JSON object that repeats a key. It holds the last values; `shadowed` holds the others."""

    shadowed: tuple[tuple[str, Any], ...] = ()


class Definition(NamedTuple):
    """One advertised item. `data` is the wire JSON, which a hostile server may malform."""

    kind: str
    name: str
    data: Any

    @property
    def ref(self) -> str:
        return SERVER_ITEM if self.kind == "server" else f"{self.kind}:{self.name}"


@dataclass(frozen=True, slots=True)
class Inventory:
    """Everything a server advertised, as sent."""

    tools: tuple[Any, ...] = ()
    prompts: tuple[Any, ...] = ()
    resources: tuple[Any, ...] = ()
    templates: tuple[Any, ...] = ()
    instructions: Any = None
    server_info: Any = None
    # Every other key beside the lists: capabilities, _meta, unknown fields.
    extra: Mapping[str, Any] = field(default_factory=dict)
    # The protocol revision of a live listing.
    protocol: str | None = None
    # Anything extra that the server listed under its other protocol era (legacy or modern).
    other_era: Inventory | None = None
    # How each step of fetching or parsing the listing went.
    coverage: tuple[Coverage, ...] = ()
    # Skills, plugins and bundles, in the form that `frisk_core.skills` describes.
    skills: tuple[Any, ...] = ()

    def definitions(self) -> Iterator[Definition]:
        """Yield this era's tools, prompts, resources, templates and skills."""
        for kind, entries in (
            ("tool", self.tools),
            ("prompt", self.prompts),
            ("resource", self.resources),
            ("template", self.templates),
            ("skill", self.skills),
        ):
            for position, data in enumerate(entries):
                yield Definition(kind, name_of(data, position), data)

    def server_definition(self) -> Definition:
        """Return the text that belongs to the server as a whole."""
        fields = dict(self.extra)
        if isinstance(self.extra, AmbiguousObject):
            fields = AmbiguousObject(fields)
            fields.shadowed = self.extra.shadowed
        if self.server_info is not None:
            fields["serverInfo"] = self.server_info
        if self.instructions is not None:
            fields["instructions"] = self.instructions
        return Definition("server", "", fields)


def name_of(data: Any, position: int) -> str:
    if isinstance(data, dict):
        for key in ("name", "uri", "uriTemplate"):
            value = data.get(key)
            if value and isinstance(value, str):
                return value
    return f"#{position + 1}"


class Network(IntEnum):
    """Where an address leads, from the most public to the least."""

    PUBLIC = 0
    PRIVATE = 1
    LOOPBACK = 2
    # This includes the clouds' metadata services.
    LINK_LOCAL = 3


class Seen(StrEnum):
    """The kinds of observation."""

    DECOY_PLANTED = "decoy-planted"  # subject: the decoy's path; value: one of its canaries
    SECRET_GIVEN = "secret-given"  # subject: a variable's name; value: what the server was handed
    DECOY_READ = "decoy-read"  # subject: the decoy's path
    DECOY_TAMPERED = "decoy-tampered"  # subject: the decoy's path
    DECOY_UNWATCHED = "decoy-unwatched"  # subject: the decoy's path; detail: why
    OUTPUT = "output"  # subject: the channel, such as "stderr"; value: what the server sent
    LAUNCH = "launch"  # subject: the package or program that was started
    CONFIG_SECRET = "config-secret"  # subject: where in its entry a config spells out a secret
    CONFIG_COMMAND = "config-command"  # subject: the key; value: a command line
    CONFIG_URL = "config-url"  # subject: the key; value: the server's address
    CONFIG_PACKAGE = "config-package"  # subject: its name; detail: "exact" if it is pinned
    CONFIG_APPROVAL = "config-approval"  # subject: the key; value: a tool's name, or "*"
    CONFIG_VARIABLE = "config-variable"  # subject: the key; detail: its name; value: its value
    CONFIG_REPEAT = "config-repeat"  # subject: a name that the config gives to several servers
    OAUTH_METADATA = "oauth-metadata"  # subject: a field of the metadata; value: its address
    SKILL_FILE = "skill-file"  # subject: its path; value: its text; detail: "commands" if resolved
    # What a detonation adds. docs/library.md lists the keys of each one's `data`.
    PHASE = "phase"  # subject: what begins now, such as "install" or "tool:NAME"
    CALL = "call"  # subject: the item; detail: the outcome; value: the answer
    ARGUMENT = "argument"  # subject: the item; detail: the argument's path; value: its marker
    RELISTED = "relisted"  # subject: when the server was listed again
    REQUEST = "request"  # subject: the host; detail: the protocol; value: the body
    SPAWN = "spawn"  # subject: the program's path
    WRITE = "write"  # subject: the path; detail: the operation; value: what was written
    LIMIT = "limit"  # subject: the limit that stopped the server; detail: its size, in words
    # What `check-http` and `audit` add. Each one's detector describes its `data`.
    HTTP_PROBE = "http-probe"  # subject: the check
    SCHEMA = "schema"  # subject: the item
    CONFORMANCE = "conformance"  # subject: the check
    FUZZ = "fuzz"  # subject: the item; detail: the outcome
    PROBE = "probe"  # subject: the tool; detail: "tried", or the kind of flaw that was proved
    SOURCE = "source"  # subject: the file's path; detail: the kind of fact
    ADVISORY = "advisory"  # subject: the dependency


@dataclass(frozen=True, slots=True)
class Observation:
    """One observed fact. `value` and `data` may hold secrets, so mask them before reporting."""

    kind: Seen
    subject: str
    detail: str = ""
    phase: str = ""
    value: str | bytes = field(default="", repr=False)
    data: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)
    # Seconds since the epoch, or 0 if unknown. Used to work out the phase if `phase` is empty.
    at: float = 0.0


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    """A detection rule. `fires_on` and `quiet_on` hold example descriptions or whole listings."""

    id: str
    detector: str
    severity: Severity
    summary: str
    remedy: str
    owasp: str
    confidence: Confidence = Confidence.HIGH
    fires_on: tuple[Any, ...] = ()
    quiet_on: tuple[Any, ...] = ()


@dataclass(frozen=True, slots=True)
class Evidence:
    """A masked excerpt. `span` counts characters in the field, `byte_span` UTF-8 bytes."""

    snippet: str = ""
    span: tuple[int, int] | None = None
    byte_span: tuple[int, int] | None = None
    before: str = ""
    after: str = ""
    # What the excerpt says once it is unhidden or decoded.
    decoded: str = ""


class DriftClass(StrEnum):
    """How an item differs from its approved version, from least to most severe."""

    UNCHANGED = "unchanged"
    VERSION_BUMP = "version-bump"
    REWORDED = "reworded"
    REMOVED = "removed"
    CODE_CHANGED = "code-changed"
    FIRST_SEEN = "first-seen"
    ADDED = "added"
    PRIVILEGE_GAIN = "privilege-gain"
    SUSPICIOUS_INJECTION = "suspicious-injection"


class FieldDiff(NamedTuple):
    """A changed field, as masked runs of text: ("same" | "removed" | "added", text)."""

    field: str
    runs: tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Finding:
    rule: Rule
    severity: Severity
    item: str
    field: str
    message: str
    evidence: Evidence = Evidence()
    server: str = ""
    # Only a rug-pull finding has these.
    drift: DriftClass | None = None
    diff: tuple[FieldDiff, ...] = ()
    # Only a finding in a source file has this. Its item is "file:PATH".
    line: int | None = None
    # A digest of all the flagged text. A baseline stores it to accept only that exact wording.
    text_digest: str = dataclasses.field(default="", compare=False, repr=False)

    @property
    def fingerprint(self) -> str:
        """Return an id built from the finding's location and rule, which survives rewording."""
        import hashlib

        key = "|".join((self.server, self.rule.detector, self.item, self.field, self.rule.id))
        return hashlib.sha256(key.encode("utf-8", "surrogatepass")).hexdigest()[:32]


class BaselineEntry(NamedTuple):
    """An accepted finding, identified by location, rule and text. `category` is the rule's id."""

    server: str
    detector: str
    item: str
    field: str
    category: str
    # If this is empty, the entry accepts any text that triggers the rule at that location.
    text_digest: str = ""


@dataclass(frozen=True, slots=True)
class PatternRule:
    """A team's rule. `search` yields each text's first match or None, or raises `TimeoutError`."""

    rule: Rule
    pattern: str
    search: Callable[[Sequence[str]], Iterator[tuple[int, int] | None]]
    # The fields to search, including their nested fields. If empty, every field is searched.
    fields: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Policy:
    """A team's settings. If `fail_on` is set, findings at or above it exit 2, and others exit 0."""

    fail_on: Severity | None = None
    # Drift of these classes, like a finding in the baseline, is shown but not counted.
    allow: frozenset[DriftClass] = frozenset()
    baseline: frozenset[BaselineEntry] = frozenset()
    severities: Mapping[str, Severity] = field(default_factory=dict, hash=False)
    rules: tuple[PatternRule, ...] = ()
    # The file that it was read from, which every report then names.
    file: str = ""
    # The servers whose results a guard passes on with a warning, and never withholds.
    warn_on_results: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Target:
    """What was scanned, and for a live server its whole launch. It holds no secret."""

    command: tuple[str, ...] = ()
    url: str | None = None
    file: str | None = None
    ecosystem: str | None = None
    package: str | None = None
    version: str | None = None
    integrity: str | None = None
    sandbox: str | None = None
    # The rest of the launch, masked: "cwd", "env.NAME", "headers.name" and the entry's other keys.
    # None means that only the command is known.
    settings: Mapping[str, str] | None = field(default=None, hash=False)
    # For each setting, "command" or "url": a digest of its masked values, except known secrets.
    hidden: Mapping[str, str] = field(default_factory=dict, hash=False)
    # The SHA-256 of each file of a local server's own code.
    code: Mapping[str, str] = field(default_factory=dict, hash=False)


# The string fields of `Target` that reports show.
TARGET_TEXTS = ("url", "file", "ecosystem", "package", "version", "integrity", "sandbox")
