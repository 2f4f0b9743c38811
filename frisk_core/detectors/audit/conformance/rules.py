"""The rules of D11."""

from frisk_core.model import Confidence, Rule, Severity


def _rule(
    name: str,
    severity: Severity,
    summary: str,
    remedy: str,
    confidence: Confidence = Confidence.HIGH,
) -> Rule:
    return Rule(name, "D11", severity, summary, remedy, "MCP02", confidence)


INVALID_SCHEMA = _rule(
    "invalid-schema",
    Severity.MEDIUM,
    "has a schema that a client can't check values against",
    "Make it valid JSON Schema, of type object, with every $ref resolved inside it.",
)
UNDEFINED_REQUIRED = _rule(
    "undefined-required-property",
    Severity.LOW,
    "requires a property that its schema doesn't define",
    "Define the property, or take its name out of `required`.",
)
MISSING_DESCRIPTION = _rule(
    "missing-description",
    Severity.LOW,
    "has no description, so a model must guess what it does",
    "Say what the tool does, and when to use it.",
)
THIN_DESCRIPTION = _rule(
    "thin-description",
    Severity.LOW,
    "has a description that says little more than its name",
    "Say what the tool acts on, and what it returns.",
    Confidence.MEDIUM,
)
UNDESCRIBED_PARAMETER = _rule(
    "undescribed-parameter",
    Severity.INFO,
    "has parameters that are described nowhere",
    "Give each parameter a description in the schema.",
)
MISLEADING_HINT = _rule(
    "misleading-hint",
    Severity.MEDIUM,
    "has annotations that its own description contradicts",
    "Correct the hint: clients skip confirmation on the strength of it.",
    Confidence.MEDIUM,
)
BAD_HANDSHAKE = _rule(
    "incomplete-handshake",
    Severity.LOW,
    "opens a conversation without something that the protocol requires",
    "Add the missing members to the result; strict clients refuse the server without them.",
)
CAPABILITY_MISMATCH = _rule(
    "capability-mismatch",
    Severity.LOW,
    "declares a capability that it lacks, or has one that it doesn't declare",
    "Declare exactly the capabilities that the server has.",
)
BAD_PING = _rule(
    "unanswered-ping",
    Severity.LOW,
    "doesn't answer ping with an empty result",
    "Answer ping with {}; clients drop a server that seems dead.",
)
UNKNOWN_TOOL = _rule(
    "unknown-tool-not-refused",
    Severity.LOW,
    "gives no error for a tool that doesn't exist",
    "Answer with the JSON-RPC error -32602.",
)
REQUEST_CRASH = _rule(
    "crash-on-request",
    Severity.MEDIUM,
    "dies of a request that any client may send",
    "Answer what the server can't do with a JSON-RPC error, and keep running.",
)
RULES = (
    INVALID_SCHEMA,
    UNDEFINED_REQUIRED,
    MISSING_DESCRIPTION,
    THIN_DESCRIPTION,
    UNDESCRIBED_PARAMETER,
    MISLEADING_HINT,
    BAD_HANDSHAKE,
    CAPABILITY_MISMATCH,
    BAD_PING,
    UNKNOWN_TOOL,
    REQUEST_CRASH,
)
