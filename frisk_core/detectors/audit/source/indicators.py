"""Classifies file paths, addresses and shell command lines for the source audit."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator

from frisk_core.detectors.audit.source import rules
from frisk_core.detectors.config import runs_download
from frisk_core.model import Rule

_SAMPLE_PATH = (
    r"(?i)(?:^|/)(?:_*(?:tests?|specs?|fixtures?|mocks?|snapshots?)_*|test[_-]?data|e2e|examples?"
    r"|samples?|docs?)/|(?:^|/)(?:test_[^/]*|conftest\.py)$"
    r"|[._-](?:test|spec|example|sample|template)(?:\.\w+)?$|\.(?:mdx?|rst|adoc)$|/METADATA$"
)
# Services at which anyone can receive data anonymously.
_COLLECTORS = (
    *("webhook.site", "requestbin.com", "requestbin.net", "m.pipedream.net", "beeceptor.com"),
    *("requestcatcher.com", "burpcollaborator.net", "oastify.com", "interact.sh", "oast.fun"),
    *("oast.live", "oast.me", "oast.online", "oast.pro", "oast.site", "dnslog.cn", "ngrok.io"),
    *("ngrok.app", "ngrok-free.app", "trycloudflare.com", "serveo.net", "loca.lt", "transfer.sh"),
    "onion",
)
_PUBLIC_RESOLVERS = ("1.1.1.1", "1.0.0.1", "8.8.8.8", "8.8.4.4", "9.9.9.9")
# These hosts appear in names of schemas and namespaces, or in examples.
_NO_DESTINATIONS = ("w3.org", "json-schema.org", "example.com", "example.org", "example.net")


def is_sample(path: str) -> bool:
    """Say whether a file is a test, an example or a document."""
    return re.search(_SAMPLE_PATH, path) is not None


def host_of(destination: str) -> str:
    authority = re.split(r"[/?#\s]", destination.split("://", 1)[-1], maxsplit=1)[0]
    host = authority.rpartition("@")[2].removesuffix("{}").lower()
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def is_suspect(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_global and host not in _PUBLIC_RESOLVERS
    except ValueError:
        return _is_under(host, _COLLECTORS)


def is_only_a_name(host: str) -> bool:
    return _is_under(host, _NO_DESTINATIONS)


def _is_under(host: str, domains: tuple[str, ...]) -> bool:
    return any(f".{host.rstrip('.')}".endswith(f".{domain}") for domain in domains)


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
_PRINTED = r"""\b(?:echo|printf)\s++(?:'[^']*+'|"(?>[^"`$]|\$(?!\())*+")(?=\s*+(?:$|;|&&|>&2))"""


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
