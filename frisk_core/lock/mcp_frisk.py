"""Read mcp-frisk's `frisk-lock v1`, which holds only a digest per tool, prompt and resource."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from frisk_core.model import FriskError

HEADER = "frisk-lock "
KINDS = ("tool", "prompt", "resource")
# mcp-frisk's SDK parsed these members into models, dropping nulls. A schema keeps its nulls.
_MODELS = ("annotations", "arguments", "execution", "icons")


class Line(NamedTuple):
    digest: str
    item: str


def is_legacy_lock(text: str) -> bool:
    return bool(re.match(rf"(?>\s|#[^\n]*+)*+{HEADER}", text))


def loads(text: str) -> tuple[Line, ...]:
    numbered = ((number, line.lstrip()) for number, line in enumerate(text.split("\n"), 1))
    (_, header), *rest = (pair for pair in numbered if pair[1][:1] not in ("", "#"))
    if header.rstrip() != f"{HEADER}v1":
        raise FriskError(
            "this lock is in a version of mcp-frisk's format other than v1, which frisk can't "
            "read; move it aside and scan to make a new one"
        )
    lines = []
    for number, line in rest:
        if match := re.fullmatch(rf"([0-9a-fA-F]{{64}})[ \t]++((?:{'|'.join(KINDS)}):.*)", line):
            lines.append(Line(match[1].lower(), match[2].rstrip(" \t")))
        else:
            raise FriskError(
                f"the lock is damaged: line {number} is not a digest and an item; restore it "
                "from version control, or move it aside and scan again",
                line=number,
            )
    return tuple(lines)


def escape_controls(item: str) -> str:
    return re.sub(
        r"[\x00-\x1f\x7f-\x9f]", lambda control: f"\\x{ord(control[0]):02x}", item.rstrip(" ")
    )


def digest(data: Any) -> str:
    """Hash a definition as mcp-frisk did: not as sent, but as its SDK wrote it out again."""
    import hashlib

    text = json.dumps(_as_dumped(data), sort_keys=True, ensure_ascii=False)
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def _as_dumped(data: Any) -> Any:
    if isinstance(data, list):
        return [_as_dumped(entry) for entry in data]
    if not isinstance(data, dict):
        return data
    dumped = {
        key: _as_dumped(value) if key in _MODELS else value
        for key, value in data.items()
        if value is not None
    }
    if "_meta" in dumped and "meta" not in dumped:
        dumped["meta"] = dumped.pop("_meta")
    if isinstance(uri := dumped.get("uri"), str) and re.fullmatch(r"https?://[^/?#]+", uri):
        dumped["uri"] = f"{uri}/"
    return dumped
