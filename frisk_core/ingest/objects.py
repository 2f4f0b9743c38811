"""Python objects to JSON values. Unlike parsed text, they can hold cycles and foreign types."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from frisk_core.ingest.reader import TOO_MANY_CONTAINERS, Reading, object_from
from frisk_core.json_writer import pairs_of
from frisk_core.limits import MAX_CONTAINERS
from frisk_core.model import FriskError

_CUT = "(cut: nested too deeply)"
_PRINTABLE_INTEGER_BITS = 14_000


def read_objects(source: Any, max_depth: int) -> Reading:
    """Copy `source` as plain JSON, cutting what lies below `max_depth` or contains itself."""
    reading = Reading()
    ancestors: set[int] = set()
    containers = 0

    def copy(value: Any) -> Any:
        nonlocal containers
        if value is None or isinstance(value, str | float):
            return value
        if isinstance(value, int):
            if value.bit_length() > _PRINTABLE_INTEGER_BITS:
                return math.inf if value > 0 else -math.inf
            return value
        if len(ancestors) >= max_depth or id(value) in ancestors:
            reading.was_cut = True
            return _CUT
        containers += 1
        if containers > MAX_CONTAINERS:
            raise FriskError(TOO_MANY_CONTAINERS)
        ancestors.add(id(value))
        result: Any
        if isinstance(value, list | tuple):
            result = [item if type(item) is str else copy(item) for item in value]
        elif isinstance(value, dict | Mapping):
            pairs = pairs_of(value) if isinstance(value, dict) else value.items()
            result = object_from(
                [(str(key), item if type(item) is str else copy(item)) for key, item in pairs]
            )
        else:
            raise FriskError(
                f"a value of type {type(value).__name__} is not JSON; "
                "pass JSON text, or convert it to dicts, lists and strings"
            )
        ancestors.remove(id(value))
        return result

    reading.values.append(copy(source))
    return reading
