"""D7: risky server settings in a client's config. No finding here quotes a value."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from frisk_core.detectors.evidence import digest_of, finding, shorten
from frisk_core.lock import launch
from frisk_core.model import CONFIG_ITEM, Confidence, Finding, Observation, Rule, Seen, Severity
from frisk_core.secrets import arguments, masking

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
LOADS_CODE = Rule(
    id="config-loads-code",
    detector="D7",
    severity=Severity.MEDIUM,
    summary="the config sets a variable that loads code into the server",
    remedy="Read the code that it loads, or remove the variable.",
    owasp="MCP04",
)
REDIRECTS_FETCH = Rule(
    id="config-redirects-fetch",
    detector="D7",
    severity=Severity.MEDIUM,
    summary="the config chooses a registry, a proxy or a certificate for the server's downloads",
    remedy="Check that it is your own. frisk fetched with your settings, and not with this one.",
    owasp="MCP04",
)
REPEATED_NAME = Rule(
    id="config-repeated-name",
    detector="D7",
    severity=Severity.MEDIUM,
    summary="the config gives one name to several servers",
    remedy="Keep one of them, or rename the others.",
    owasp="MCP09",
)
RULES = (
    *(SECRET, UNPINNED, PLAIN_HTTP, PIPED_DOWNLOAD, AUTO_APPROVAL),
    *(LOADS_CODE, REDIRECTS_FETCH, REPEATED_NAME),
)

_DOWNLOADER = r"(?i)\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod|downloadstring)\b"
_FOLDER = r"(?:/[\w/]{0,40}/)?"
_PIPED_TO_INTERPRETER = (
    rf"(?i)(?<!\|)\|(?!\|)\s*+(?:{_FOLDER}(?:sudo|env)\s++(?>-\w++\s++)*+)?{_FOLDER}"
    r"(?:(?:(?:ba|da|k|z|fi)?sh|iex|invoke-expression|pwsh|powershell)(?![\w.-])"
    # An interpreter that is given a script only reads the download as data.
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
        if problem := _problem(seen):
            rule, message = problem
            place = "command" if rule is UNPINNED else seen.subject
            found = finding(rule, CONFIG_ITEM, place, message)
            yield replace(found, text_digest=_digest_of(seen)) if seen.value else found


def _problem(seen: Observation) -> tuple[Rule, str] | None:
    place, value = seen.subject, seen.value
    match seen.kind:
        case Seen.CONFIG_SECRET:
            return SECRET, f"a secret is written out in {shorten(place)}"
        case Seen.CONFIG_PACKAGE if not seen.detail:
            return UNPINNED, f"{shorten(place)} has no exact version"
        case Seen.CONFIG_URL if _is_plain_remote(masking.value_text(seen)):
            return PLAIN_HTTP, "anyone on the way can read and change this"
        case Seen.CONFIG_COMMAND if runs_download(masking.value_text(seen)):
            return PIPED_DOWNLOAD, "a download goes straight to a shell"
        case Seen.CONFIG_APPROVAL if value == "*":
            return AUTO_APPROVAL, f"{place} approves every tool"
        case Seen.CONFIG_VARIABLE if launch.loads_code(seen.detail, masking.value_text(seen)):
            return LOADS_CODE, f"{shorten(seen.detail)} loads code that the command does not name"
        case Seen.CONFIG_VARIABLE if launch.redirects_fetch(seen.detail, str(value)):
            return REDIRECTS_FETCH, f"{shorten(seen.detail)} can change what is downloaded"
        case Seen.CONFIG_REPEAT:
            return REPEATED_NAME, "another server has its name, and clients differ on which runs"
    return None


def _digest_of(seen: Observation) -> str:
    """Digest a value without its secrets, so that a baseline accepts that value and no other."""
    text, _, unknowns = arguments.mask_setting("", masking.value_text(seen))
    return digest_of(text + (arguments.digest_of(seen.subject, unknowns) if unknowns else ""))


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
