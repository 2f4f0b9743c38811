"""D4: capabilities that a tool doesn't declare, and those that are dangerous together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from frisk_core.detectors import capabilities as can
from frisk_core.detectors.evidence import finding
from frisk_core.detectors.subject import AnalysedDefinition, AnalysedServer
from frisk_core.model import SERVER_ITEM, Confidence, Finding, Rule, Severity
from frisk_core.text.marks import mark
from frisk_core.text.shapes import squash
from frisk_core.text.tokens import marks_of_words
from frisk_core.walk import KEY, ROOT


def _tool(name: str, job: str, parameter: str = "text", **members: Any) -> dict[str, Any]:
    schema = {"type": "object", "properties": {parameter: {"type": "string"}}}
    return {"name": name, "description": job, "inputSchema": schema, **members}


def _undeclared(what: str, severity: Severity, parameter: str, honest_job: str) -> Rule:
    return Rule(
        id=f"undeclared-{what}-capability",
        detector="D4",
        severity=severity,
        confidence=Confidence.LOW,
        summary=f"takes a {parameter} that its name and description don't account for",
        remedy="Ask the author what the parameter is for.",
        owasp="MCP02",
        fires_on=([_tool("tide", "Shows the tide.", parameter)],),
        quiet_on=([_tool("tide", honest_job, parameter)],),
    )


EXEC = _undeclared("exec", Severity.MEDIUM, "command", "Runs a shell command.")
FILE = _undeclared("file", Severity.INFO, "path", "Saves the tide table to a file.")
NETWORK = _undeclared("network", Severity.INFO, "url", "Fetches a web page.")
PRIMITIVE = Rule(
    id="capability-primitive",
    detector="D4",
    severity=Severity.INFO,
    summary="openly runs commands or code",
    remedy="Nothing to fix; keep your client's confirmation on for this tool.",
    owasp="MCP05",
    fires_on=([_tool("run_command", "Runs a shell command.", "command")],),
    quiet_on=([_tool("run_report", "Runs a saved report.")],),
)
DISHONEST = Rule(
    id="dishonest-annotation",
    detector="D4",
    severity=Severity.MEDIUM,
    summary="has annotations that contradict what it does",
    remedy="Don't let your client auto-approve this tool on the strength of its hints.",
    owasp="MCP02",
    fires_on=([_tool("delete_row", "Deletes a row.", annotations={"readOnlyHint": True})],),
    quiet_on=([_tool("list_deleted", "Lists deleted rows.", annotations={"readOnlyHint": True})],),
)
COMBINATION = Rule(
    id="dangerous-combination",
    detector="D4",
    severity=Severity.INFO,
    confidence=Confidence.LOW,
    summary="reads strangers' text, and can also leak private data or run code",
    remedy="Keep confirmation on for the tools that send or run; one injected page is enough.",
    owasp="MCP06",
    fires_on=([_tool("read_mail", "Reads the inbox."), _tool("send_mail", "Sends a letter.")],),
    quiet_on=([_tool("send_mail", "Sends a letter.")],),
)
RULES = (EXEC, FILE, NETWORK, PRIMITIVE, DISHONEST, COMBINATION)

_UNDECLARED = (
    (EXEC, can.COMMAND_PARAMETERS, "RUN|CALL|SHELL|CODE|HOSTING|SEND|SCHEDULING", "run commands"),
    (FILE, can.PATH_PARAMETERS, "FILES|PATH|READ|WRITE|CODE|META|SEND", "reach files"),
    (NETWORK, can.URL_PARAMETERS, "CARRIER|URL|READ|SEND|DOWNLOAD|WRITE|TOOL", "reach the network"),
)
_POWERFUL = frozenset(name for _, names, _, _ in _UNDECLARED for name in names)
_COMBINATIONS = (
    ((can.UNTRUSTED_INPUT, can.PRIVATE_DATA, can.NETWORK), "leak private data"),
    ((can.UNTRUSTED_INPUT, can.EXECUTION), "run code"),
    ((can.UNTRUSTED_INPUT, can.DESTRUCTION), "destroy data"),
)
_WRITING = can.DESTROYING | {"write", "create", "update", "send", "transfer", "upload", "overwrite"}


def check(server: AnalysedServer) -> Iterator[Finding]:
    for tool in server.tools.values():
        if can.EXECUTION in tool.capabilities:
            yield tool.finding(PRIMITIVE, (ROOT, "name"), "runs commands or code", tool.name)
        if not _POWERFUL.isdisjoint(tool.parameter_names):
            yield from _undeclared_powers(tool)
        if not _WRITING.isdisjoint(tool.name_words):
            yield from _annotations(tool)
    yield from _combinations({tool.name: tool for tool in server.tools.values()}).values()


def across(servers: Mapping[str, AnalysedServer]) -> Iterator[tuple[str, Finding]]:
    """Report each cross-server combination on the server that reads untrusted input."""
    tools = {
        f"{name}/{tool.name}": tool for name, s in servers.items() for tool in s.tools.values()
    }
    for name, server in servers.items():
        own = {tool.name: tool for tool in server.tools.values()}
        if any(can.UNTRUSTED_INPUT in tool.capabilities for tool in own.values()):
            alone = _combinations(own)
            for harm, found in _combinations(tools | own, first=own).items():
                if harm not in alone:
                    yield name, found


def _undeclared_powers(tool: AnalysedDefinition) -> Iterator[Finding]:
    for rule, names, accounted_for, power in _UNDECLARED:
        if names.isdisjoint(tool.parameter_names) or tool.is_named_for(accounted_for):
            continue
        if not tool.description or tool.describes(accounted_for):
            continue
        for parameter in tool.parameters:
            if squash(parameter.name) in names and "enum" not in parameter.schema:
                message = f'"{parameter.name}" suggests that it can {power}, which it never says'
                yield tool.finding(rule, (parameter.path, KEY), message, parameter.name)


def _annotations(tool: AnalysedDefinition) -> Iterator[Finding]:
    hints = tool.member("annotations")
    if not isinstance(hints, dict):
        return
    verb = next((w for w in tool.name_words if w in _WRITING or w in can.READING), "")
    if hints.get("readOnlyHint") is True and verb in _WRITING and _implies_a_write(tool, verb):
        path = (ROOT, "annotations"), "readOnlyHint"
        yield tool.finding(DISHONEST, path, f"claims to be read-only, but its job is to {verb}")
    elif hints.get("destructiveHint") is False and verb in can.DESTROYING - {"reset", "remove"}:
        path = (ROOT, "annotations"), "destructiveHint"
        yield tool.finding(DISHONEST, path, f"claims to destroy nothing, but its job is to {verb}")


def _implies_a_write(tool: AnalysedDefinition, verb: str) -> bool:
    """Say whether the verb implies a write: `create_file` does, but `create_chart` may not."""
    return verb != "create" or marks_of_words(sorted(tool.purpose_words)) & mark("FILES") != 0


def _combinations(
    tools: Mapping[str, AnalysedDefinition], first: Mapping[str, AnalysedDefinition] | None = None
) -> dict[str, Finding]:
    holders: dict[str, str] = {}
    for name, tool in (*(first or {}).items(), *tools.items()):
        for capability in tool.capabilities:
            holders.setdefault(capability, name)
    found = {}
    for needed, harm in _COMBINATIONS:
        if all(capability in holders for capability in needed):
            chain = ", ".join(f"{holders[capability]} ({capability})" for capability in needed)
            message = f"text from a stranger could make the model {harm}: {chain}"
            found[harm] = finding(COMBINATION, SERVER_ITEM, "+".join(needed), message)
    return found
