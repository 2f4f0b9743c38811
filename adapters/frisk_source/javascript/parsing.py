"""Gives a file to tree-sitter, and takes it back if that goes on too long.

It can be stopped only between its steps, and one step of recovery from an error can be long.
`frisk_source.isolation` bounds that.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from time import monotonic, thread_time

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Language, Parser

from frisk_source.javascript import limits
from frisk_source.javascript.scopes import Source

_FIRST_CHUNK_BYTES = 128


class OutOfTime(Exception):
    """The parser has had its share of CPU time."""


def parse(data: bytes, path: str) -> Source:
    parser = Parser(_language(path.rpartition(".")[2].lower()))
    seconds = limits.PARSE_SECONDS + limits.PARSE_SECONDS_PER_BYTE * len(data)
    earliest, deadline = monotonic() + seconds, thread_time() + seconds

    def is_late(*_: object) -> bool:
        # The wall clock is far cheaper to read, and CPU time can't outrun it.
        return monotonic() > earliest and thread_time() > deadline

    try:
        # Progress is reported only for text that is read through a function.
        tree = parser.parse(_chunks(data), progress_callback=is_late)
    except ValueError:
        raise OutOfTime from None
    # A sound tree is reused at no cost, and its text is then sliced, not read through Python.
    return Source(data, tree if tree.root_node.has_error else parser.parse(data, tree))


def _chunks(data: bytes) -> Callable[[int, object], bytes]:
    """`Node.text` reads through this too, and joins by copying. So chunks start small and grow."""
    end = size = -1

    def read(offset: int, _: object) -> bytes:
        nonlocal end, size
        size = min(2 * size, len(data)) if offset == end else _FIRST_CHUNK_BYTES
        end = offset + size
        return data[offset:end]

    return read


@cache
def _language(suffix: str) -> Language:
    if suffix == "tsx":
        return Language(tree_sitter_typescript.language_tsx())
    if suffix in ("ts", "mts", "cts"):
        return Language(tree_sitter_typescript.language_typescript())
    return Language(tree_sitter_javascript.language())
