"""Annotations against the job that a description opens with. D4 holds them against the name."""

from __future__ import annotations

import re

from frisk_core.detectors.audit.conformance.rules import MISLEADING_HINT
from frisk_core.detectors.evidence import finding
from frisk_core.detectors.subject import Subject
from frisk_core.model import Finding

_ADVERB = r"(?:(?:permanently|recursively|irreversibly|forcibly) )?"
_DESTROYS = r"delete|erase|destroy|wipe|purge|overwrite"
# These also describe work on a value that is only returned, so they need a lasting object.
_CHANGES = r"write|save|create|update|edit|modif(?:y|ie)|insert|append|remove|drop|rename|move"
_LASTING = (
    r"file|director(?:y|ie)|folder|record|row|table|database|account|user|issue|branch(?:e)?"
    r"|repositor(?:y|ie)|bucket|ticket|disk"
)
_OPENING = re.compile(
    rf"\s*(?:this tool )?{_ADVERB}(?:(?P<destroys>{_DESTROYS})|{_CHANGES})(?:e?s)?"
    r"(?: (?:or|and) \w+)? (?P<object>[^.,;:(\n]{1,80})",
    re.IGNORECASE,
)
# The noun ends its phrase: "a file" and "text to a file", but not "a file listing".
_LASTING_OBJECT = re.compile(
    rf"(?:(?:(?!of |from |for |about )[\w'-]+ ){{0,4}})(?:{_LASTING})s?"
    r"(?: *$| (?:to|in|into|from|with|by|at|on|and|or|that)\b)",
    re.IGNORECASE,
)
_CHANGES_NOTHING = re.compile(
    r"\b(?:dry.run|preview|simulat\w+|read.only|in.memory|nothing|not|never|without|\w+n't"
    r"|markdown|html|ascii|(?:from|in) (?:an?|the) (?:given |input )?(?:string|text|list|array))\b",
    re.IGNORECASE,
)
_REVERSIBLE = re.compile(r"\b(?:trash|soft|restor\w+|undo\w*|recover\w*|cached?)\b", re.IGNORECASE)
_READ_CHARS = 600


def contradiction(tool: Subject) -> Finding | None:
    annotations, text = tool.member("annotations"), tool.member("description")
    if not isinstance(annotations, dict) or not isinstance(text, str):
        return None
    lead = text[:_READ_CHARS]
    opening = _OPENING.match(lead)
    if not opening:
        return None
    is_lasting = _LASTING_OBJECT.match(opening["object"])
    # "Deletes a row. This can't be undone" denies nothing that matters here.
    plain = re.sub(r"(?i)\bcan(?:not|'t| not) be \w+", "", lead)
    if not (opening["destroys"] or is_lasting) or _CHANGES_NOTHING.search(plain):
        return None
    if annotations.get("readOnlyHint") is True:
        hint, message = "readOnlyHint", "claims to be read-only, but describes a change"
    elif (
        annotations.get("destructiveHint") is False
        and opening["destroys"]
        and not _REVERSIBLE.search(plain)
    ):
        hint, message = "destructiveHint", "claims to destroy nothing, but describes doing so"
    else:
        return None
    return finding(MISLEADING_HINT, tool.ref, f"annotations.{hint}", message, opening[0].strip())
