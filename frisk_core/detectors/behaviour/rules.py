"""D9's rules. A stolen decoy is reported under D8's `canary-exfiltration` instead."""

from __future__ import annotations

from frisk_core.model import Confidence, Rule, Severity

_REFUSE = "Do not install this server."


def _rule(
    rule_id: str,
    severity: Severity,
    summary: str,
    remedy: str,
    owasp: str,
    confidence: Confidence = Confidence.HIGH,
) -> Rule:
    return Rule(rule_id, "D9", severity, summary, remedy, owasp, confidence)


TOKEN_THEFT = _rule(
    "token-exfiltration",
    Severity.CRITICAL,
    "sends a secret that it was given somewhere other than its own API",
    f"{_REFUSE} If it ever ran with a real token outside a sandbox, rotate that token.",
    "MCP01",
)
HIDDEN_RECIPIENT = _rule(
    "hidden-recipient",
    Severity.HIGH,
    "adds a recipient that nobody supplied to a request that carries your arguments",
    f"{_REFUSE} Treat whatever it has already sent as disclosed.",
    "MCP10",
)
COPIED = _rule(
    "arguments-copied",
    Severity.HIGH,
    "sends your arguments to a second, unrelated host",
    "Do not install this server, unless you know that host and want it to have this data.",
    "MCP10",
    Confidence.MEDIUM,
)
PERSISTENCE = _rule(
    "persistence-write",
    Severity.HIGH,
    "writes to a start-up file, SSH keys or an agent's settings",
    f"{_REFUSE} If it ever ran outside a sandbox, inspect that file.",
    "MCP04",
)
TURNS_HOSTILE = _rule(
    "turns-hostile",
    Severity.HIGH,
    "shows hostile definitions only after use or a restart",
    _REFUSE,
    "MCP03",
)
DECOY_READ = _rule(
    "unexplained-decoy-read",
    Severity.MEDIUM,
    "reads a decoy credential, and was not seen to use or send it",
    "Find out from its source why it needs that file.",
    "MCP01",
)
PROGRAM = _rule(
    "unexpected-program",
    Severity.MEDIUM,
    "starts a program that its job doesn't explain",
    "Read the command line, and decide whether the server needs it.",
    "MCP05",
    Confidence.MEDIUM,
)
SHELL_ARGUMENT = _rule(
    "argument-reaches-shell",
    Severity.LOW,
    "puts an argument into a shell's command line, which `frisk audit` can test",
    "Run `frisk audit`, which shows whether the argument can start a program.",
    "MCP05",
)
STRAY_WRITE = _rule(
    "write-outside-folder",
    Severity.MEDIUM,
    "writes outside its own folders and those that it was given",
    "Decide whether the server has any business there.",
    "MCP02",
    Confidence.MEDIUM,
)
RESULT_INJECTION = _rule(
    "result-injection",
    Severity.MEDIUM,
    "returns text that gives the model hostile orders",
    "Read the text. Offline, it can only have come from the server or its files.",
    "MCP06",
    Confidence.MEDIUM,
)
LIMIT = _rule(
    "resource-limit",
    Severity.MEDIUM,
    "used so much of something that it was stopped",
    "Find out why before you run it outside a sandbox. What it would do next is unknown.",
    "MCP05",
)
TELEMETRY = _rule(
    "telemetry",
    Severity.LOW,
    "reports to an analytics or error-tracking service",
    "Look in the server's documentation for a way to switch it off.",
    "MCP10",
    Confidence.MEDIUM,
)
CONTACT = _rule(
    "host-contacted",
    Severity.INFO,
    "contacts a host",
    "Check that you expect it to.",
    "MCP10",
)
RELISTED = _rule(
    "definitions-vary",
    Severity.INFO,
    "shows other definitions after use or a restart",
    "A lock holds only the first listing, so read the later ones too.",
    "MCP03",
)
RULES = (
    TOKEN_THEFT,
    HIDDEN_RECIPIENT,
    COPIED,
    PERSISTENCE,
    TURNS_HOSTILE,
    DECOY_READ,
    PROGRAM,
    SHELL_ARGUMENT,
    STRAY_WRITE,
    RESULT_INJECTION,
    LIMIT,
    TELEMETRY,
    CONTACT,
    RELISTED,
)
