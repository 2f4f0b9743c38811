"""A skill as an inventory holds it. A plugin or a bundle has the same form.

name     what it is called
files    the text of each file that could be read, by its path
sha256   the digest of every file, by its path
entry    only for a skill that a server serves: its entry in `skills/list`, as sent
"""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Mapping
from typing import Any

from frisk_core.json_text import pairs_of

MAIN_FILE = "SKILL.md"
# These folders are never part of a skill, and are not searched for one.
NOT_ITS_OWN = (".git", "node_modules", ".venv")
_FRONT_MATTER = r"(?s)\A\s*+---[ \t]*+\n(.*?)\n(?:---|\.\.\.)[ \t]*+(?:\n|\Z)"


def skill_of(
    name: str, files: Mapping[str, str], digests: Mapping[str, str] = {}
) -> dict[str, Any]:
    """`digests` are those of the files that have no text in `files`."""
    texts = {path: plain(text) for path, text in sorted(files.items())}
    every = {**digests, **{path: digest_of(text) for path, text in texts.items()}}
    return {"name": name, "files": texts, "sha256": dict(sorted(every.items()))}


def plain(text: str) -> str:
    """Return a file's text as it would be with no byte-order mark, and with Unix line ends."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def digest_of(content: str | bytes) -> str:
    data = plain(content).encode("utf-8", "surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()


def is_main(path: str) -> bool:
    return path.rpartition("/")[2].lower() == MAIN_FILE.lower()


def files_of(skill: Any) -> dict[str, str]:
    """Return a skill's texts. A saved listing may have been edited, so nothing is assumed."""
    files = skill.get("files") if isinstance(skill, dict) else None
    pairs = files.items() if isinstance(files, dict) else ()
    return {path: text for path, text in pairs if isinstance(text, str)}


def as_locked(skill: Any) -> Any:
    """Keep the text of each SKILL.md, for a diff. Other files are held by their digests."""
    if not isinstance(skill, dict) or "sha256" not in skill:
        return skill
    return {**skill, "files": {p: text for p, text in files_of(skill).items() if is_main(p)}}


def looks_like_a_skill(text: str) -> bool:
    return bool(re.match(r"\ufeff?\s*+---[ \t]*+\r?\n", text))


def front_matter(text: str) -> dict[str, str] | None:
    """Return the text under each top-level key, or None if the block is missing or not closed."""
    if not (block := re.match(_FRONT_MATTER, text)):
        return None
    _, *parts = re.split(r"""(?m)^["']?([A-Za-z][\w-]*+)["']?[ \t]*+:""", block[1])
    values = (" ".join(value.split()).strip("\"'>| ") for value in parts[1::2])
    return dict(zip(parts[::2], values, strict=True))


def path_of(uri: str, main_uri: str) -> str:
    """Return the path of a served skill's file. One outside the skill's folder keeps its URI."""
    return uri.removeprefix(main_uri.rpartition("/")[0] + "/")


def content_of(result: Any) -> str | bytes:
    """Return all that a result of `resources/read` holds: as text, if it is text."""
    blocks = result.get("contents") if isinstance(result, dict) else None
    parts: list[bytes] = []
    for block in blocks if isinstance(blocks, list) else [result]:
        fields = block if isinstance(block, dict) else {"text": block}
        texts = (value for key, value in pairs_of(fields) if key == "text")
        parts += (str(text).encode("utf-8", "surrogatepass") for text in texts)
        try:
            parts.append(base64.b64decode(fields.get("blob", "")))
        except (TypeError, ValueError):
            parts.append(str(fields["blob"]).encode("utf-8", "surrogatepass"))
    data = b"".join(parts)
    # Bytes that are not UTF-8 would not stop a model from reading the rest.
    return data if b"\0" in data[:8192] and not _is_utf8(data) else data.decode("utf-8", "replace")


def _is_utf8(data: bytes) -> bool:
    return data.decode("utf-8", "ignore").encode() == data
