"""Extracts tool definitions from the source, for a server that won't start."""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from frisk_core.detectors.audit.source.indicators import is_sample
from frisk_core.detectors.audit.source.secrets import find_secrets
from frisk_core.model import Coverage, Inventory, Observation, Seen, Status
from frisk_core.secrets.masking import redact
from frisk_source import isolation, readers
from frisk_source.gaps import Gap, Gaps, crashed
from frisk_source.walk import walk

_CHECK = "definitions"
_SAMPLES = Gap(Status.SKIPPED, "tools in tests and examples were left out")


def extract_definitions(root: Path) -> Inventory:
    gaps = Gaps()
    by_file: dict[str, list[dict[str, Any]]] = {}
    secrets = []
    isolation.begin_project()
    # `examine` reports what the walk leaves out.
    for file in walk(root, Gaps()):
        secrets += [
            Observation(Seen.SECRET_GIVEN, "secret", value=file.text[secret.start : secret.end])
            for secret in find_secrets(file.text, is_code=file.is_parsed)
        ]
        try:
            if file.is_parsed and (tools := readers.tools(file.form, file.text, file.path, gaps)):
                by_file[file.path] = tools
        except Exception as error:
            gaps.add(crashed(error), file.path)
    own = [path for path in by_file if not is_sample(path)]
    for path in sorted(by_file.keys() - own):
        gaps.add(_SAMPLES, path)
    by_name: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for path in own:
        for tool in by_file[path]:
            by_name[str(tool.get("name"))].append(tool)
    merged = tuple(_merged(copies) for copies in by_name.values())
    coverage = (_summary(len(merged)), *gaps.coverage(_CHECK))
    return redact(Inventory(tools=merged, coverage=coverage), secrets)


def _merged(copies: list[dict[str, Any]]) -> dict[str, Any]:
    """Merge a tool's copies. The longest wins; differences go in `otherCopies` to be scanned."""
    distinct = {json.dumps(tool, sort_keys=True, default=str): tool for tool in copies}
    fullest, *rest = (distinct[text] for text in sorted(distinct, key=len, reverse=True))
    differences = [
        changed
        for tool in rest
        if (changed := {key: value for key, value in tool.items() if fullest.get(key) != value})
    ]
    return {**fullest, "otherCopies": differences} if differences else fullest


def _summary(count: int) -> Coverage:
    if not count:
        reason = "no tool definition could be lifted from the source; start the server to list them"
        return Coverage(_CHECK, Status.FAILED, reason)
    reason = (
        f"tools lifted from the source, not listed by a running server: {count:,}; "
        "prompts, resources and whatever is built at run time are missing"
    )
    return Coverage(_CHECK, Status.DEGRADED, reason)
