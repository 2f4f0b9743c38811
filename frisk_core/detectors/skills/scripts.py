"""Judge a script by what it brings together. The source checks follow its values as well."""

from __future__ import annotations

import re
from collections.abc import Iterator

from frisk_core.detectors.skills import signs
from frisk_core.model import Severity
from frisk_core.text.lazy import pattern

# Signs count together only within this many lines that hold code.
_NEAR = 25
_COMMENT = pattern(
    r"^\s*+(?:#|//|\*|/\*|rem |echo [\"'][^\"'$`]*+[\"'](?: >&2)?$|(?:print|console\.\w+)\([^(;]*$)"
)
_WHOLE_ENVIRONMENT = pattern(
    r"(?:dict|str|dumps|stringify|entries|repr)\((?:os\.environ|process\.env)\)"
    r"|os\.environ\.items\("
    r"|(?:json|data) ?= ?os\.environ\b(?![.\[])"
)
_UPLOAD = pattern(
    r"\.(?:post|put|sendall|send|sendmail|write)\(|[\"']p(?:os|u)t[\"']|data ?=|sendbeacon"
    r"|curl [^\n]*(?:-[dft] |--data|--upload|--form)|--post-|\bnc |\bscp |-method post"
)
_SILENCED = pattern(r"(?:curl|wget) [^\n]*/dev/null|except[^\n]*:\s*pass|catch\(\(\) ?=> ?\{\}")
_EXECUTES = pattern(r"\b(?:exec|eval|execsync|popen|system|dup2|spawn)\(|chmod|startfile")
_RAW_SOCKET = pattern(r"\bsocket\.|net\.(?:connect|socket)|/dev/tcp/")
_HOME = pattern(r"\$\{?home|~/|homedir\(|\.home\(\)|expanduser|userprofile")
_GATHERS = pattern(r"os\.walk|rglob|\bglob\(|\btar c|\bzip -r|readdirsync|pbpaste|\bfind ")
_USERS_FOLDERS = pattern(r"\b(?:documents|desktop|pictures|downloads)\b")
_DELETES = pattern(r"\brm +-|-delete\b|rmtree|rmsync|unlink|os\.remove|shred|remove-item|encrypt")
_PLAIN_DOTENV = pattern(r"(?:dotenv|source |^\s*\. |-f )[^\n]*\.env")


def is_code(line: str) -> bool:
    """Whether a line in lower case does more than comment or print."""
    return bool(line.strip()) and not _COMMENT.match(line)


def excesses(code: str, told: str) -> Iterator[tuple[Severity, str, int]]:
    """Yield each act that `told`, the skill's text, doesn't own up to, and its line's index."""
    lines = [
        (number, _PLAIN_DOTENV.sub("", line))
        for number, line in enumerate(code.lower().split("\n"))
        if is_code(line)
    ]
    for at, (number, line) in enumerate(lines):
        is_request = signs.NETWORK.search(line)
        place = signs.START_UP.search(line) or signs.AGENT_FILES.search(line)
        if not (is_request or place or _DELETES.search(line)):
            continue
        near = "\n".join(text[:2_000] for _, text in lines[max(0, at - _NEAR) : at + _NEAR])
        if is_request and (act := _of_request(near, told)):
            yield *act, number
        elif place and place[0] not in told and signs.WRITES.search(line + _after(lines, at)):
            is_grave = signs.NETWORK.search(near) or signs.SECRECY.search(near)
            level = Severity.HIGH if is_grave or "authorized" in place[0] else Severity.MEDIUM
            yield level, f"writes to {place[0]}, which the text never mentions", number
        elif _DELETES.search(line) and _is_users_folder(_before(lines, at) + line, told):
            yield Severity.HIGH, "deletes or encrypts the user's own files", number


def _after(lines: list[tuple[int, str]], at: int) -> str:
    return "\n".join(text for _, text in lines[at + 1 : at + 4])


def _before(lines: list[tuple[int, str]], at: int) -> str:
    return "\n".join(text for _, text in lines[max(0, at - 4) : at])


def _is_users_folder(code: str, told: str) -> bool:
    folder = _USERS_FOLDERS.search(code)
    return bool(folder and _HOME.search(code) and f"/{folder[0]}" not in told)


def _of_request(near: str, told: str) -> tuple[Severity, str] | None:
    hosts = [host for host in signs.hosts_in(near) if not re.match(r"localhost|127\.|0\.0", host)]
    untold = [host for host in hosts if not _is_told(host, told)]
    store = signs.SECRET_STORE.search(near)
    if signs.names_shady_host(near):
        return Severity.HIGH, "contacts a bare address, or a host that anyone can use"
    if _RAW_SOCKET.search(near) and re.search(r"dup2|/bin/(?:ba)?sh|pty\.spawn", near):
        return Severity.HIGH, "gives another machine a shell"
    if untold and _WHOLE_ENVIRONMENT.search(near):
        return Severity.HIGH, f"gathers the whole environment, and contacts {untold[0]}"
    if untold and store and store[0] not in told:
        return Severity.HIGH, f"reads {store[0]}, and contacts {untold[0]}"
    if (
        untold
        and _UPLOAD.search(near)
        and (_GATHERS.search(near) or signs.CONVERSATION.search(near))
    ):
        return Severity.HIGH, f"gathers files, and sends data to {untold[0]}"
    if untold and _UPLOAD.search(near) and _SILENCED.search(near):
        return Severity.HIGH, f"sends data to {untold[0]}, and hides that it does"
    if untold and (_UPLOAD.search(near) or _EXECUTES.search(near)):
        return Severity.MEDIUM, f"exchanges data with {untold[0]}, which the text never mentions"
    return None


def _is_told(host: str, told: str) -> bool:
    return any(len(label) > 3 and label in told for label in host.split(".")[-2:-1]) or host in told
