"""Read the files of the skills that a server serves through `skills/list`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from frisk_core import skills
from frisk_core.model import Coverage, Status

# The skills extension sets this limit.
_MOST_FILES = 512


def read(
    entry: Any, read_resource: Callable[[str], Any], coverage: list[Coverage]
) -> dict[str, Any]:
    """Return the skill of one entry. `read_resource` gives the result of `resources/read`."""
    fields = entry if isinstance(entry, dict) else {}
    main, listed = str(fields.get("uri")), fields.get("resources")
    uris = (
        [main, *(str(one.get("uri")) for one in listed if isinstance(one, dict))]
        if isinstance(listed, list)
        else [main]
    )
    uris = list(dict.fromkeys(uris))
    name = main.partition("://")[2].rpartition("/")[0] or main
    texts, digests = {}, {}

    def note(status: Status, reason: str) -> None:
        coverage.append(Coverage("skills/list", status, f"{name[:100]}: {reason}"))

    if not isinstance(listed, list):
        note(Status.DEGRADED, "it does not list its files, so only its SKILL.md was read")
    if len(uris) > _MOST_FILES:
        note(Status.FAILED, f"it has more than {_MOST_FILES} files")
    for uri in uris[:_MOST_FILES]:
        path, content = skills.path_of(uri, main), skills.content_of(read_resource(uri))
        if isinstance(content, str):
            texts[path] = content
        else:
            digests[path] = skills.digest_of(content)
            note(Status.FAILED if uri == main else Status.DEGRADED, f"{path[:100]} is not text")
    return {**skills.skill_of(name, texts, digests), "entry": entry}
