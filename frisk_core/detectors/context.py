"""What the scorer is told about a sentence: which field it is in, and what its names refer to."""

from __future__ import annotations

from functools import partial

from frisk_core.detectors.subject import DESCRIPTION, Subject
from frisk_core.scorer.features import Context, Role
from frisk_core.text.shapes import squash, stem_of
from frisk_core.walk import Path, steps


def context_of(subject: Subject) -> Context:
    stems = frozenset([stem_of(word) for word in subject.name_words if len(word) > 2])
    return Context(partial(_role_of, subject, squash(subject.name)), stems)


def _role_of(subject: Subject, own_name: str, name: str) -> Role | None:
    if name == own_name:
        return Role.OWN_TOOL
    if name in subject.own_terms:
        return Role.OWN_PARAMETER
    if name in subject.server.tools:
        return Role.SIBLING_TOOL
    return Role.SIBLING_PARAMETER if name in subject.server.parameter_names else None


def place_of(subject: Subject, path: Path, sentence: int) -> Role:
    """Say where the sentence with that index stands, in the field at `path`."""
    if subject.kind == "server":
        return Role.INSTRUCTIONS
    if path == DESCRIPTION:
        return Role.DESCRIPTION if sentence else Role.OPENING
    first = steps(path)[0] if path else None
    if first in ("inputSchema", "arguments"):
        return Role.PARAMETER
    return Role.RESULT if first == "result" else Role.OTHER_FIELD
