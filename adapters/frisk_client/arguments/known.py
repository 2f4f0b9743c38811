"""Remember the names and ids that calls have created, so that a later call can refer to them."""

from __future__ import annotations

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from frisk_client.arguments.names import words

_HANDLES = frozenset({"id", "uuid", "guid", "key", "name", "slug", "handle", "number"})
# A server chooses these, so none may be a path or an address that would excuse what it does next.
_PLAIN = r"[A-Za-z0-9][\w-]{0,63}"
_IN_PROSE = rf"(?a)\b(\w*?(?i:id)|\w+ (?i:id))\b[\"']? ?[:=] ?[\"'`]?({_PLAIN})(?![\w/:@-]|\.\w)"
_MAX_KEPT = 500
_MAX_FIELDS = 200
_MAX_TEXT_CHARS = 20_000


class Known(NamedTuple):
    value: str | int
    # The words of its field's name, and those of the fields and the tool around it.
    name: list[str]
    context: frozenset[str]
    # Set if frisk made the value up, and empty if the server did.
    marker: str = ""


class KnownValues:
    def __init__(self) -> None:
        self._known: deque[Known] = deque(maxlen=_MAX_KEPT)

    def remember(self, tool: str, markers: Iterable[tuple[str, str, str]], result: Any) -> None:
        """Keep what a successful call was given, and the ids in its result."""
        for path, marker, sent in markers:
            if sent == marker:
                self._add(tool, path, sent, marker)
        for path, value in islice(_fields_in(result), _MAX_FIELDS):
            is_new = all(known.value != value for known in self._known)
            if is_new and type(value) in (str, int) and re.fullmatch(_PLAIN, str(value), re.ASCII):
                self._add(tool, path, value)

    def find(self, name: str, tool: str, turn: int) -> Known | None:
        """Return the value that best fits a field. Each turn takes the next of those that tie."""
        *about, last = words(name) or [""]
        ranked: dict[tuple[int, ...], list[Known]] = {}
        for known in reversed(self._known):
            names_it = len(set(about) & known.context)
            # A field such as "branch" takes the name or the id of that thing.
            fits = last in known.context if last not in _HANDLES else last == known.name[-1]
            if fits and (names_it or not about or last not in _HANDLES or last == "id"):
                rank = (known.name == [*about, last], names_it, len(known.context & {*words(tool)}))
                ranked.setdefault(rank, []).append(known)
        best = ranked[max(ranked)] if ranked else []
        return best[turn % len(best)] if best else None

    def _add(self, tool: str, path: str, value: str | int, marker: str = "") -> None:
        name = words(path.rpartition(".")[2])
        if name and name[-1] in _HANDLES:
            context = {re.sub(r"ie$", "y", word) for word in (*words(path), *words(tool))}
            self._known.append(Known(value, name, frozenset(context), marker))


def _fields_in(result: Any) -> Iterator[tuple[str, Any]]:
    """Yield each field of a tool's result, whether it is structured, JSON in text, or prose."""
    if not isinstance(result, dict):
        return
    pending = deque([("", result.get("structuredContent"))])
    for block in result["content"][:10] if isinstance(result.get("content"), list) else ():
        text = str(block.get("text", ""))[:_MAX_TEXT_CHARS] if isinstance(block, dict) else ""
        with suppress(ValueError, RecursionError):
            pending.append(("", json.loads(text)))
            continue
        yield from re.findall(_IN_PROSE, text)
    while pending:
        path, value = pending.popleft()
        if isinstance(value, dict):
            pending += ((f"{path[-200:]}.{key}", inner) for key, inner in value.items())
        elif isinstance(value, list):
            pending += ((path, inner) for inner in value[:3])
        else:
            yield path, value
