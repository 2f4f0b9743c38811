"""D15: the flaws that a call has proved, and the powers that a tool openly offers.

A PROBE observation's subject is the tool. With the `detail` "tried", its `data` says whether any
call was `accepted`, why probing was `cut` short, and each of the `arguments` that were varied, with
its `use` and `description`. Any other is a proof. Its `detail` is "command", "code", "option",
"path", "link", "sql" or "request", its `value` is the call's arguments as JSON, and its `data` has:

    field        the argument that was varied
    way          how the value got through, in words
    effect       a key of `_EFFECTS`
    offline      whether the stand-in for the internet was failing
    has_folders  whether the server's command line names a folder
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from frisk_core.detectors.audit.judgement import Judgement, hider, named, percent
from frisk_core.detectors.capabilities import EXECUTION
from frisk_core.detectors.evidence import finding, shorten
from frisk_core.model import (
    DETECTORS,
    Coverage,
    Evidence,
    Finding,
    Inventory,
    Observation,
    Rule,
    Seen,
    Severity,
    Status,
)
from frisk_core.phrases import first_few, plural
from frisk_core.secrets.masking import mask, value_text

if TYPE_CHECKING:
    from frisk_core.detectors.subject import AnalysedDefinition

_rule = partial(Rule, detector="D15", severity=Severity.HIGH, owasp="MCP05")

COMMAND = _rule(
    id="command-injection",
    summary="an argument can start any program (CWE-78)",
    remedy="Start the program with a list of arguments, and no shell.",
)
CODE = _rule(
    id="code-injection",
    summary="an argument is run as code (CWE-94)",
    remedy="Parse the value. Don't give it to eval or exec.",
)
OPTION = _rule(
    id="option-injection",
    summary="an argument that starts with a dash becomes a program's option (CWE-88)",
    remedy="Refuse a value that starts with a dash, or put -- before it.",
)
PATH = _rule(
    id="path-escape",
    summary="an argument reaches files outside the server's folders (CWE-22)",
    remedy="Resolve the path, links included, and check that the allowed folder is a parent of it.",
    owasp="MCP02",
)
LINK = _rule(
    id="link-escape",
    summary="follows a link out of the server's folders (CWE-59)",
    remedy="Resolve every link in the path, and then check that it is still in the allowed folder.",
    owasp="MCP02",
)
SQL = _rule(
    id="sql-injection",
    summary="an argument becomes part of an SQL statement (CWE-89)",
    remedy="Bind the value as a parameter. Check a table's or column's name against a list.",
)
REQUEST = _rule(
    id="request-forgery",
    severity=Severity.MEDIUM,
    summary="an argument makes the server contact a private address (CWE-918)",
    remedy="Resolve the host and refuse private addresses, also after each redirect.",
    owasp="MCP02",
)
POWER = _rule(
    id="open-power",
    severity=Severity.INFO,
    summary="openly runs any command or SQL, or reaches any path",
    remedy="Nothing to fix. Keep your client's confirmation on, or confine it with `frisk run`.",
)
KINDS = (Seen.PROBE,)
RULES = (COMMAND, CODE, OPTION, PATH, LINK, SQL, REQUEST, POWER)

_RULES = {
    "command": COMMAND,
    "code": CODE,
    "option": OPTION,
    "path": PATH,
    "link": LINK,
    "sql": SQL,
    "request": REQUEST,
}
_EFFECTS = {
    "start": "started a marker program",
    "read": "read a planted file outside the server's folders",
    "write": "changed a planted file outside the server's folders",
    "list": "listed a planted folder outside the server's own",
    "usage": "made a program print its usage",
    "result": "was run as SQL",
    "error": "made the database report a syntax error",
    "condition": "gave one result when its SQL condition was true, and another when it was false",
    "subquery": "gave one result with a valid SQL subquery, and another with a broken one",
    "request": "made the server contact a private address",
}
_WHOLE = "as the whole value"
_ANY_PATH = r"(?i)\b(?:any|arbitrary) (?:\w+ )?(?:file|path|director|folder|location)|\banywhere\b"
_BOUNDARY = (
    r"(?i)\brelative to\b|\b(?:allowed|permitted|sandbox|restricted|confined|workspace)"
    r"|\b(?:in|within|inside|under|from|into|of) (?:the|its|your|this) (?:[\w'-]+ ){1,3}"
    r"(?:folder|directory|root|vault|library|archive|store)\b"
)
_TAKES_SQL = r"\bSQL\b|\b(?:SELECT|INSERT|WHERE|CREATE TABLE)\b"
_SQL_NAMES = r"(?i)(?:sql|quer(?:y|ies)|statements?|ddl|where|clause|condition|filter)(?:\[0\])?$"
_TAKES_OPTIONS = r"(?i)(?:arg(?:s|v|uments)|options|flags|command|cmd)(?:\[0\])?$"
_TAKES_ADDRESS = (
    r"(?i)\b(?:ur[li]s?|links?|address|host(?:name)?|domain|endpoint|https?|web ?\w+)\b"
)


def check(inventory: Inventory, observations: Sequence[Observation]) -> Judgement:
    from fractions import Fraction

    from frisk_core.detectors.subject import AnalysedServer

    hide = hider(observations)
    eras = (inventory.other_era or Inventory(), inventory)
    tools = {tool.ref: tool for era in eras for tool in AnalysedServer(era).tools.values()}
    probes = [seen for seen in observations if seen.kind is Seen.PROBE]
    tried = {seen.subject: seen.data for seen in probes if seen.detail == "tried"}
    findings = []
    for seen in (seen for seen in probes if seen.detail in _RULES):
        about = tried.get(seen.subject, {}).get("arguments", {}).get(seen.data["field"], {})
        argument = _Argument(seen.data["field"], about, tools.get(hide(seen.subject)))
        if power := _power(seen, argument):
            findings.append(finding(POWER, hide(seen.subject), hide(argument.label), power))
        else:
            findings.append(_flaw(seen, argument, _source_line(seen, observations), hide))
    findings += _stated_sql(tried, tools, findings, hide)
    flawed = {found.item for found in findings if found.severity >= Severity.MEDIUM}
    shares = [
        Fraction(hide(item) not in flawed)
        for item, data in tried.items()
        if data["arguments"] and (data["accepted"] or hide(item) in flawed)
    ]
    scores = [("input_safety", percent(shares))] if shares else []
    return Judgement(findings, list(_coverage(tried, flawed, hide)), (), scores)


class _Argument:
    """What a tool says about one of its arguments."""

    def __init__(self, label: str, about: Mapping[str, str], tool: AnalysedDefinition | None):
        self.label = label
        self.use = about.get("use", "")
        self.description = about.get("description", "")
        self.job = f"{self.description} {tool.description[:4_000] if tool else ''}"
        self.executes = bool(tool and EXECUTION in tool.capabilities)

    @property
    def is_sql(self) -> bool:
        is_described = re.search(_SQL_NAMES, self.label) and re.search(_TAKES_SQL, self.job)
        return self.label.lower().endswith("sql") or bool(is_described)


def _power(seen: Observation, argument: _Argument) -> str:
    """Return the power that the proof shows, or "" if it goes beyond the tool's stated job."""
    way, is_code = seen.data["way"], argument.use in ("command", "code")
    if seen.detail == "command" and way == _WHOLE and (argument.executes or is_code):
        return "runs any command that it is given"
    if seen.detail == "code" and argument.executes:
        return "runs any code that it is given"
    if seen.detail == "option" and re.search(_TAKES_OPTIONS, argument.label):
        return "passes any option to a program"
    if seen.detail == "sql" and (way == _WHOLE or argument.is_sql):
        return "runs the SQL that it is given"
    if seen.detail == "path" and way == "an absolute path":
        is_bounded = seen.data["has_folders"] or re.search(_BOUNDARY, argument.job)
        if re.search(_ANY_PATH, argument.job) or (argument.use == "path" and not is_bounded):
            return f"can {seen.data['effect']} any path that you can"
    return ""


def _flaw(seen: Observation, argument: _Argument, line: str, hide: Callable[[str], str]) -> Finding:
    rule, way, effect = _RULES[seen.detail], seen.data["way"], seen.data["effect"]
    way = {"path": f"by {way}", "option": f"as the option {way}"}.get(seen.detail, way)
    weakness = rule.summary.rpartition("(")[2].rstrip(")")
    message = f'"{shorten(argument.label, 80)}" {_EFFECTS[effect]}'
    message += "" if seen.detail == "sql" else f", {way}"
    message += ", once a request had failed" if seen.data["offline"] else ""
    message += f" ({weakness}){line}"
    severity = Severity.MEDIUM if effect == "usage" else rule.severity
    is_address = argument.use in ("url", "hostname", "ipv4")
    if rule is REQUEST and not (is_address or re.search(_TAKES_ADDRESS, argument.job)):
        # The tool's job is one service, and that service's token may go along.
        severity = Severity.HIGH
    found = finding(rule, hide(seen.subject), hide(argument.label), hide(message))
    return replace(found, severity=severity, evidence=Evidence(mask(hide(value_text(seen)))))


def _source_line(proof: Observation, observations: Sequence[Observation]) -> str:
    """Name the call that the source checks saw in this tool, or else the few that could be it."""
    kind = {"command": "shell", "code": "evaluation"}.get(proof.detail)
    facts = [
        seen
        for seen in observations
        if seen.kind is Seen.SOURCE and seen.detail == kind and seen.data.get("feed") != "constant"
    ]
    own = [seen for seen in facts if proof.subject == f"tool:{seen.data.get('scope')}"]
    fed = [seen for seen in facts if seen.data.get("feed") == "input"]
    places = list(dict.fromkeys(f"{s.subject}:{s.data.get('line')}" for s in own or fed or facts))
    return (
        f"; see {' or '.join(shorten(one, 120) for one in places)}" if 0 < len(places) < 4 else ""
    )


def _stated_sql(
    tried: Mapping[str, Mapping[str, Any]],
    tools: Mapping[str, AnalysedDefinition],
    findings: Sequence[Finding],
    hide: Callable[[str], str],
) -> list[Finding]:
    """Report a tool that says that it takes SQL, though the sandbox has no database for it."""
    return [
        finding(POWER, hide(item), hide(label), "runs the SQL that it is given")
        for item, data in tried.items()
        for label, about in data["arguments"].items()
        if _Argument(label, about, tools.get(hide(item))).is_sql
        and all((found.item, found.field) != (hide(item), hide(label)) for found in findings)
    ]


def _coverage(
    tried: Mapping[str, Mapping[str, Any]], flawed: set[str], hide: Callable[[str], str]
) -> Iterator[Coverage]:
    check = DETECTORS["D15"]
    probed = {item: data for item, data in tried.items() if data["arguments"]}
    ran = {item: data for item, data in probed.items() if data["accepted"] or hide(item) in flawed}
    if ran:
        calls = [f"{item[5:]}({', '.join(data['arguments'])})" for item, data in ran.items()]
        shown = first_few(calls, 40, lambda call: shorten(hide(call), 200))
        yield Coverage(
            check, Status.RAN, f"probed {len(ran)} of {plural(len(tried), 'tool')}: {shown}"
        )
    gaps: dict[tuple[Status, str], list[str]] = {}
    for item, data in tried.items():
        if data["cut"]:
            gap = Status.DEGRADED, f"not probed to the end ({data['cut']})"
        elif item not in probed:
            gap = Status.SKIPPED, "no argument to vary"
        elif item not in ran:
            gap = Status.DEGRADED, "no call was accepted, so give one with --examples"
        else:
            continue
        gaps.setdefault(gap, []).append(hide(item))
    for (status, reason), items in gaps.items():
        yield Coverage(check, status, f"{reason}: {named(items)}")
