"""D7: how a client's config sets a server up. No finding here quotes a value."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from frisk_core import masking
from frisk_core.detectors.evidence import finding, shorten
from frisk_core.model import Confidence, Finding, Observation, Rule, Seen, Severity

SECRET = Rule(
    id="config-plaintext-secret",
    detector="D7",
    severity=Severity.MEDIUM,
    confidence=Confidence.MEDIUM,
    summary="the config holds a secret in plain text",
    remedy="Refer to a variable instead, and rotate the secret if the file was ever shared.",
    owasp="MCP01",
)
UNPINNED = Rule(
    id="config-unpinned-package",
    detector="D7",
    severity=Severity.LOW,
    summary="the config starts whichever version of a package is newest",
    remedy="Name an exact version, as in NAME@1.2.3.",
    owasp="MCP04",
)
PLAIN_HTTP = Rule(
    id="config-plain-http",
    detector="D7",
    severity=Severity.MEDIUM,
    summary="the config reaches another machine without encryption",
    remedy="Use the server's https:// address.",
    owasp="MCP07",
)
PIPED_DOWNLOAD = Rule(
    id="config-piped-download",
    detector="D7",
    severity=Severity.HIGH,
    summary="the config runs a download as soon as it arrives",
    remedy="Install a version that you have reviewed, and start that.",
    owasp="MCP04",
)
AUTO_APPROVAL = Rule(
    id="config-auto-approval",
    detector="D7",
    severity=Severity.MEDIUM,
    summary="the config lets every tool run without asking, future ones included",
    remedy="Approve by name the tools that are safe to run unasked.",
    owasp="MCP02",
)
RULES = (SECRET, UNPINNED, PLAIN_HTTP, PIPED_DOWNLOAD, AUTO_APPROVAL)

_ITEM = "(config)"
_DOWNLOADER = r"(?i)\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod|downloadstring)\b"
_FOLDER = r"(?:/[\w/]{0,40}/)?"
_PIPED_TO_INTERPRETER = (
    rf"(?i)(?<!\|)\|(?!\|)\s*+(?:{_FOLDER}(?:sudo|env)\s++(?:-\w++\s++)*+)?{_FOLDER}"
    r"(?:(?:(?:ba|da|k|z|fi)?sh|iex|invoke-expression|pwsh|powershell)(?![\w.-])"
    # With a script of its own, an interpreter only reads the download as data.
    r"|(?:python[\d.]*+|node|perl|ruby)(?=\s*+(?:$|[;&|)\"']|-(?![\w-]))))"
)
_RUNS_SUBSTITUTION = (
    r"(?i)(?:\b(?:(?:ba|da|k|z)?sh|source|python[\d.]*+|node)\s++<\("
    r"|(?:\beval|\s-l?[ce])\s++[\"']?(?:\$\(|`)|\b(?:iex|invoke-expression)[\s(]{1,8}+)\s*+"
    rf"{_FOLDER}(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod|new-object)\b"
)
_THIS_MACHINE = r"(?:[\w.-]+\.)?localhost\.?|127(?:\.\d+){1,3}|0\.0\.0\.0|\[::1\]"


def check(observations: Iterable[Observation]) -> Iterator[Finding]:
    for seen in observations:
        place = seen.subject
        if seen.kind is Seen.CONFIG_SECRET:
            yield finding(SECRET, _ITEM, place, f"a secret is written out in {shorten(place)}")
        elif seen.kind is Seen.CONFIG_PACKAGE and not seen.detail:
            yield finding(UNPINNED, _ITEM, "command", f"{shorten(place)} has no exact version")
        elif seen.kind is Seen.CONFIG_URL and _is_plain_remote(masking.value_text(seen)):
            yield finding(PLAIN_HTTP, _ITEM, place, "anyone on the way can read and change this")
        elif seen.kind is Seen.CONFIG_COMMAND and runs_download(masking.value_text(seen)):
            yield finding(PIPED_DOWNLOAD, _ITEM, place, "a download goes straight to a shell")
        elif seen.kind is Seen.CONFIG_APPROVAL and seen.value == "*":
            yield finding(AUTO_APPROVAL, _ITEM, place, f"{place} approves every tool")


def _is_plain_remote(url: str) -> bool:
    authority = re.match(r"(?i)http://([^/\\?#]*+)", url)
    if not authority:
        return False
    host = re.sub(r":[^:\]]*+$", "", authority[1].rpartition("@")[2]).lower()
    return not host.startswith("${") and not re.fullmatch(_THIS_MACHINE, host)


def runs_download(command: str) -> bool:
    download = re.search(_DOWNLOADER, command)
    return download is not None and bool(
        re.search(_PIPED_TO_INTERPRETER, command[download.end() :])
        or re.search(_RUNS_SUBSTITUTION, command)
    )
