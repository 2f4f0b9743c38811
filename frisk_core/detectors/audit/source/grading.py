"""Decides which rule, if any, one fact trips."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from frisk_core.detectors.audit.source import indicators, rules
from frisk_core.model import Observation, Rule

# npm runs these for a checkout or a git dependency, but not for a published package.
_BUILD_STEPS = ("prepare", "preprepare", "postprepare", "prepublish")
_WORTH_HIDING = (
    r"(?i)^\s*+(?:https?|wss?|tcp)://\S++\s*+$|\b(?:child_process|subprocess|os\.system|os\.environ"
    r"|process\.env|powershell)\b|\b(?:eval|exec|__import__)\(|/bin/(?:ba)?sh\b|\.ssh/|\.aws/"
)


class Grade(NamedTuple):
    """A fact's rule. For LOW and INFO, `message` is a prefix to the file's list of `subject`s."""

    rule: Rule
    message: str
    subject: str = ""
    decoded: str = ""


class _Fact(NamedTuple):
    path: str
    name: str
    feed: str
    detail: str
    host: str
    requested: bool


def grade(seen: Observation) -> Grade | None:
    name, feed, detail, destination = (
        str(seen.data.get(key, "")) for key in ("name", "feed", "detail", "destination")
    )
    host = indicators.host_of(destination)
    fact = _Fact(seen.subject, name, feed, detail, host, bool(seen.data.get("requested")))
    return _GRADERS[seen.detail](fact)


def _evaluation(fact: _Fact) -> Grade | None:
    match fact.feed:
        case "download":
            return Grade(rules.RUNS_DOWNLOAD, f"{fact.name} runs the answer to a request")
        case "decoded":
            return Grade(rules.RUNS_DECODED, f"{fact.name} runs text that the file first decodes")
        case "input":
            return Grade(rules.INPUT_EVALUATED, f"a tool's input reaches {fact.name}")
        case "constant":
            return None
    return Grade(rules.DYNAMIC_CODE, "text that is made at run time is run by", fact.name)


def _shell(fact: _Fact) -> Grade | None:
    if act := indicators.hostile_act(fact.detail):
        return Grade(act[0], f"the command given to {fact.name} {act[1]}")
    if fact.feed == "input":
        return Grade(rules.SHELL_INJECTION, f"a tool's input reaches a shell through {fact.name}")
    names_its_program = re.match(r"\s*+(?!(?:(?:ba|z)?sh|eval|python3?|node)\b)[\w/.]", fact.detail)
    if fact.feed == "download" and names_its_program:
        return Grade(rules.SHELL_INJECTION, f"a response reaches a shell through {fact.name}")
    if fact.feed == "decoded" and names_its_program:
        return Grade(rules.OBFUSCATED, f"part of the command given to {fact.name} is encoded")
    return _evaluation(fact)


def _flow(fact: _Fact) -> Grade | None:
    route = f"through {fact.name}" + (f" to {fact.host}" if fact.host else "")
    if fact.feed == "environment":
        return Grade(rules.ENVIRONMENT_SENT, f"every environment variable goes {route}")
    if fact.feed == "credential-file":
        return Grade(rules.CREDENTIAL_FILE_SENT, f"{fact.detail or 'the file'} goes {route}")
    variable = fact.detail or "a variable"
    subject = f"{variable} (to {fact.host})" if fact.host else variable
    return Grade(rules.VARIABLE_SENT, "requests use", subject)


def _address(fact: _Fact) -> Grade | None:
    if fact.requested and indicators.is_suspect(fact.host):
        return Grade(rules.SUSPECT_ADDRESS, f"a request goes to {fact.host}")
    if fact.requested:
        return Grade(rules.REMOTE_ADDRESS, "requests go to", fact.host)
    if indicators.is_only_a_name(fact.host) or indicators.is_sample(fact.path):
        return None
    return Grade(rules.REMOTE_ADDRESS, "no request was traced to", fact.host)


def _obfuscation(fact: _Fact) -> Grade | None:
    if fact.name == "obfuscator":
        return Grade(rules.OBFUSCATED, "this is the output of an obfuscator")
    if fact.name == "hidden-name":
        return Grade(rules.OBFUSCATED, "a powerful name is disguised", decoded=fact.detail)
    if re.search(_WORTH_HIDING, fact.detail) or indicators.uses_network(fact.detail):
        message = "encoded text holds an address, a command or code"
        return Grade(rules.OBFUSCATED, message, decoded=fact.detail)
    return None


def _secret(fact: _Fact) -> Grade | None:
    if indicators.is_sample(fact.path):
        return Grade(rules.SAMPLE_SECRET, "probably a sample:", fact.detail)
    return Grade(rules.SECRET, f"{fact.detail} is written in the file")


def _install_script(fact: _Fact) -> Grade | None:
    if act := indicators.hostile_act(fact.detail):
        rule = rules.INSTALL_RUNS_DOWNLOAD if act[0] is rules.RUNS_DOWNLOAD else act[0]
        return Grade(rule, f"{fact.name} {act[1]}")
    if indicators.uses_network(fact.detail):
        return Grade(rules.INSTALL_NETWORK, f"{fact.name} uses the network")
    when = "a build from source" if fact.name in _BUILD_STEPS else "installing"
    return Grade(rules.INSTALL_SCRIPT, f"{when} runs", fact.name)


def _startup_hook(fact: _Fact) -> Grade | None:
    return Grade(rules.STARTUP_HOOK, "this line runs in every Python program of the environment")


_GRADERS: dict[str, Callable[[_Fact], Grade | None]] = {
    "evaluation": _evaluation,
    "shell": _shell,
    "flow": _flow,
    "address": _address,
    "obfuscation": _obfuscation,
    "secret": _secret,
    "install-script": _install_script,
    "startup-hook": _startup_hook,
}
