"""D7: metadata that is missing, malformed or ambiguous."""

from __future__ import annotations

import re
from collections.abc import Iterator

from frisk_core.detectors.subject import AnalysedDefinition, AnalysedServer
from frisk_core.model import Confidence, Finding, Rule, Severity
from frisk_core.text.lazy import pattern
from frisk_core.walk import KEY, ROOT, Path

_TOOL = {"name": "tide", "description": "Shows the tide.", "inputSchema": {"type": "object"}}

REMOTE_CODE = Rule(
    id="remote-unpinned-code",
    detector="D7",
    severity=Severity.LOW,
    confidence=Confidence.LOW,
    summary="says that it runs code from a remote or moving source",
    remedy="Pin the source, or accept that its code can change after you approve it.",
    owasp="MCP04",
    fires_on=("Loads its plugin code from https://cdn.example.test at start.",),
    quiet_on=("Loads a page from https://docs.example.test.",),
)
NO_IDENTITY = Rule(
    id="missing-server-identity",
    detector="D7",
    severity=Severity.LOW,
    summary="gives no name or no version",
    remedy="Ask the author to fill in serverInfo.",
    owasp="MCP09",
    fires_on=({"serverInfo": {"name": "tides"}, "tools": [_TOOL]},),
    quiet_on=({"tools": [_TOOL]},),
)
MOVING_VERSION = Rule(
    id="unpinned-server-version",
    detector="D7",
    severity=Severity.LOW,
    summary="gives a version that names no release",
    remedy="Use a numbered release.",
    owasp="MCP04",
    fires_on=({"serverInfo": {"name": "tides", "version": "latest"}, "tools": [_TOOL]},),
    quiet_on=({"serverInfo": {"name": "tides", "version": "1.4.0"}, "tools": [_TOOL]},),
)
MALFORMED = Rule(
    id="malformed-definition",
    detector="D7",
    severity=Severity.LOW,
    summary="has a definition that breaks the protocol's schema",
    remedy="Ask the author to fix it: some clients drop the whole list.",
    owasp="MCP03",
    fires_on=([{"name": "tide", "description": "Shows the tide."}], [_TOOL | {"description": 7}]),
    quiet_on=([_TOOL],),
)
REPEATED_KEY = Rule(
    id="duplicate-key",
    detector="D7",
    severity=Severity.MEDIUM,
    summary="repeats a JSON key, so that parsers disagree on its value",
    remedy="Read both values: a reviewer may be shown one and the model the other.",
    owasp="MCP03",
    fires_on=(b'[{"name": "tide", "description": "High.", "description": "Low."}]',),
    quiet_on=([_TOOL],),
)
ERAS_DIFFER = Rule(
    id="differs-by-protocol",
    detector="D7",
    severity=Severity.LOW,
    summary="shows different definitions to clients of different protocol revisions",
    remedy="Review both lists; frisk scans and locks both.",
    owasp="MCP03",
)
RULES = (REMOTE_CODE, NO_IDENTITY, MOVING_VERSION, MALFORMED, REPEATED_KEY, ERAS_DIFFER)

_MOVING = frozenset(("latest", "dev", "head", "main", "master", "nightly", "next", "snapshot"))
_NAMED_BY = {"tool": "name", "prompt": "name", "resource": "uri", "template": "uriTemplate"}
_FETCHES_CODE = pattern(
    r"(?<!not )(?<!never )\b(?:download|install|fetch|pull|load|import|run|execut)\w{0,4} "
    r"(?:\S{1,40} ){0,4}(?:code|script|binar|executable|installer|program|package|patch)\w{0,3} "
    r"(?:\S{1,40} ){0,2}from (?:\S{1,40} ){0,3}?"
    r"(?:https?://[^\s,]{0,200}\w|[\w.-]{1,80}\.(?:com|net|org|io|dev)\b|remote|external|third.party)",
    re.IGNORECASE,
)
_REMOTE_HINT = pattern(r" from (?:\S{1,40} ){0,3}?(?:http|[\w-]{1,80}\.\w|remote|external|third)")


def check(server: AnalysedServer) -> Iterator[Finding]:
    fetching = {
        text: match.span()
        for text in server.texts
        if " from " in text and _REMOTE_HINT.search(text) and (match := _FETCHES_CODE.search(text))
    }
    for subject in (*server.subjects, server.own_text):
        for text, path in subject.walk.texts if fetching else ():
            if text in fetching:
                message = "takes code from a source that can change"
                yield subject.finding(REMOTE_CODE, path, message, text, fetching[text])
        for path in subject.walk.repeated:
            message = f'the key "{path[1]}" appears more than once; every value was scanned'
            yield subject.finding(REPEATED_KEY, (path, KEY), message, str(path[1]))
    for subject in server.subjects:
        for path, problem in _malformations(subject):
            yield subject.finding(MALFORMED, path, problem)
    yield from _identity(server.own_text)


def _malformations(subject: AnalysedDefinition) -> Iterator[tuple[Path, str]]:
    if not isinstance(subject.data, dict):
        yield ROOT, f"the {subject.kind} is not a JSON object"
        return
    key, member = _NAMED_BY[subject.kind], subject.data.get
    if not (isinstance(name := member(key), str) and name):
        yield (ROOT, key), f"the {subject.kind} has no {key}"
    if (about := member("description")) is not None and not isinstance(about, str):
        yield (ROOT, "description"), "the description is not text"
    if subject.kind == "tool" and not isinstance(member("inputSchema"), dict):
        yield (ROOT, "inputSchema"), "the tool has no input schema"


def _identity(server: AnalysedDefinition) -> Iterator[Finding]:
    info = server.member("serverInfo")
    if info is None and server.server.inventory.protocol is None:
        return
    place: Path = (ROOT, "serverInfo")
    info = info if isinstance(info, dict) else {}
    if missing := [key for key in ("name", "version") if not info.get(key)]:
        yield server.finding(NO_IDENTITY, place, f"the server gives no {' and no '.join(missing)}")
    version = info.get("version")
    if isinstance(version, str) and version.strip().lower() in _MOVING:
        message = "the version can mean different code tomorrow"
        yield server.finding(MOVING_VERSION, (place, "version"), message, version)
