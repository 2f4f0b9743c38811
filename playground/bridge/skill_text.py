"""A skill's files as numbered lines, with the flagged words marked."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from frisk_core import Finding, skills
from frisk_core.escape import visible
from frisk_core.model import Evidence
from frisk_core.render.reveal import reveal
from frisk_core.secrets.masking import mask

# Of a longer file, only the start and the lines around each finding are shown.
MAX_LINES = 80
_AROUND = 3


def path_of(found: Finding) -> str:
    """Return the file that a finding is in. A served skill's findings name it as their field."""
    if found.item.startswith("file:"):
        return found.item.removeprefix("file:")
    return re.sub(r"#\d+$", "", found.field)


def files_of(skill: Any, findings: Sequence[Finding]) -> Iterator[dict[str, Any]]:
    """Yield the SKILL.md, and any other file that has a finding."""
    for path, sent in skills.files_of(skill).items():
        own = [found for found in findings if path_of(found) == path]
        if not own and not skills.is_main(path):
            continue
        text = mask(sent)
        # Masking a key that spans lines would put every later line under the wrong number.
        lines = list(_lines(text, own)) if text.count("\n") == sent.count("\n") else []
        total = sent.removesuffix("\n").count("\n") + 1
        yield {"path": visible(mask(path)[:200]), "lines": lines, "total": total}


def _lines(text: str, findings: Sequence[Finding]) -> Iterator[dict[str, Any]]:
    lines = text.removesuffix("\n").split("\n")
    marks: dict[int, list[Finding]] = {}
    for found in findings:
        for index, evidence in _marks(found, lines):
            marks.setdefault(index, []).append(replace(found, evidence=evidence))
    shown = set(range(MAX_LINES if len(lines) <= MAX_LINES or not marks else _AROUND * 2))
    shown.update(index + step for index in marks for step in range(-_AROUND, _AROUND + 1))
    for index in sorted(shown):
        if 0 <= index < len(lines):
            yield {"number": index + 1, "read": reveal(lines[index], marks.get(index, ())).read}


def _marks(found: Finding, lines: list[str]) -> Iterator[tuple[int, Evidence]]:
    """Find a finding's words, which may be wrapped over lines. Failing that, mark its line."""
    words = found.evidence.snippet.removesuffix("…").split()
    if not words:
        return
    first = found.line - 1 if found.line else 0
    rest = "\n".join(lines[first:])
    match = re.search(r"\s+".join(map(re.escape, words)), rest)
    if match and not (found.line and "\n" in rest[: match.start()]):
        start, end = match.span()
    elif found.line:
        start, end = 0, len(rest.partition("\n")[0])
    else:
        return
    column = start - rest.rfind("\n", 0, start) - 1
    for index, part in enumerate(rest[start:end].split("\n"), first + rest.count("\n", 0, start)):
        yield index, Evidence(part, (column, column + len(part)))
        column = 0
