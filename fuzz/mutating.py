"""Mutate JSON as a tree, since changed bytes seldom get past its syntax."""

import copy
import json
from collections.abc import Callable
from random import Random
from typing import Any

_ODD: tuple[Any, ...] = (
    *(None, True, False, 0, -1, 0.5, 2**63, 10**400, 1e308, float("inf"), float("nan")),
    *("", " ", "\0", "\ud800", "\x1b[2J", "\u202e", "İß", "²", "9" * 4400, "http://[", "${", "~x"),
    *([], {}, [[]], [None], [{}], [""], {"": {}}),
)


def mutate(data: bytes, most: int, seed: int, bytewise: Callable[[bytes, int], bytes]) -> bytes:
    """The first byte of an input chooses the parser, so the JSON starts at the second."""
    rng = Random(seed)
    try:
        root = [json.loads(data[1:])]
        if rng.random() < 0.75:
            for _ in range(rng.choice((1, 1, 2, 4))):
                _change(root, rng, bytewise)
            if len(changed := data[:1] + json.dumps(root[0]).encode()) <= most:
                return changed
    except (ValueError, RecursionError):
        pass
    return bytewise(data, most)


def _change(root: list[Any], rng: Random, bytewise: Callable[[bytes, int], bytes]) -> None:
    slots: list[tuple[Any, Any]] = [(root, 0)]
    for holder, key in slots:
        if isinstance(value := holder[key], dict | list):
            slots += [(value, k) for k in (value if isinstance(value, dict) else range(len(value)))]
    (holder, key), (other, other_key) = rng.choice(slots), rng.choice(slots)
    value, choice = holder[key], rng.randrange(8)
    if choice == 0 and holder is not root:
        del holder[key]
    elif choice == 1:
        holder[key] = copy.deepcopy(other[other_key])
    elif choice == 2 and isinstance(holder, dict):
        holder[str(other_key)] = copy.deepcopy(other[other_key])
    elif choice in (3, 4, 5) and isinstance(value, str):
        raw = value.encode(errors="replace")
        holder[key] = bytewise(raw, len(raw) + 32).decode(errors="replace")
    else:
        holder[key] = copy.deepcopy(rng.choice(_ODD))
