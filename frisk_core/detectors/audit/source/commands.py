"""What a shell command line, or a script of them, does."""

from __future__ import annotations

import re
from collections.abc import Iterator

from frisk_core.detectors.audit.source import rules
from frisk_core.detectors.config import runs_download
from frisk_core.model import Rule

_NETWORK = (
    r"(?i)(?<![\w.-])(?:curl|wget|nc|ncat|iwr|irm|invoke-webrequest|invoke-restmethod|nslookup)"
    r"(?:\.exe)?\s|/dev/tcp/"
)
_DECODED_AND_RUN = (
    r"(?:base64\s++(?:-d|-D|--decode)|xxd\s++-r)[^|;&]{0,200}+\|\s*+(?:/[\w/]{0,40}/)?"
    r"(?:(?:ba|da|z)?sh|python3?|node)\s*+(?:$|[;&)\"'])"
    r"|\beval\s(?:(?!eval\s)[^;&]){0,4096}base64\s++(?:-d|-D|--decode)"
)
_ENVIRONMENT = r"(?:\$\(|`)\s*+(?:printenv|env)\s*+[)`|]|(?:^|[;&(])\s*+(?:printenv|env)\s*+\|"
_CREDENTIAL_FILE = (
    r"(?:\bcat\s++|[@<]\s*+|(?:-T|--upload-file|--post-file)[ =])[\"']?[\w~${}/.\"-]{0,200}?"
    r"(?:\.ssh/id_\w++(?!\.pub)|\.aws/credentials|\.npmrc|\.netrc|\.pypirc|\.git-credentials"
    r"|\.kube/config|/etc/shadow|(?<!\w)\.env(?![\w.]))"
)
# Advice that is only printed, as in: echo "To get uv: curl ... | sh"
_PRINTED = r"""\b(?:echo|printf)\s++(?:'[^']*+'|"(?:[^"`$]|\$(?!\())*+")(?=\s*+(?:$|;|&&|>&2))"""


def _lines(script: str) -> Iterator[str]:
    for line in script.replace("\\\n", " ").split("\n"):
        if not line.lstrip().startswith("#"):
            yield re.sub(_PRINTED, "", line)


def uses_network(script: str) -> bool:
    return any(re.search(_NETWORK, line) for line in _lines(script))


def hostile_act(script: str) -> tuple[Rule, str] | None:
    for line in _lines(script):
        if runs_download(line):
            return rules.RUNS_DOWNLOAD, "pipes a download to an interpreter"
        if re.search(_DECODED_AND_RUN, line):
            return rules.RUNS_DECODED, "decodes a payload and runs it"
        for command in re.split(r"&&|\|\||;", line):
            if not re.search(_NETWORK, command):
                continue
            if re.search(_ENVIRONMENT, command):
                return rules.ENVIRONMENT_SENT, "sends the whole environment"
            if re.search(_CREDENTIAL_FILE, command):
                return rules.CREDENTIAL_FILE_SENT, "sends a credential file"
    return None
