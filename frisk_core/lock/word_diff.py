"""A word-level diff for people to read: short, with hidden characters spelled out."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice

from frisk_core.escape import visible
from frisk_core.limits import CONTEXT_CHARS

Run = tuple[str, str]

_MAX_RUNS = 120
_MAX_RUN_CHARS = 2_000
# difflib is worse than quadratic, so it is used only if old tokens × new tokens is at most this.
_MAX_EXACT_CELLS = 20_000


def word_diff(old: str, new: str) -> tuple[Run, ...]:
    """Return ("same" | "removed" | "added", text) runs, long ones cut in the middle."""
    runs = list(islice(full_diff(old, new), _MAX_RUNS + 1))
    shown = [
        (op, visible(_trim(op, text, is_first=at == 0, is_last=at == len(runs) - 1)))
        for at, (op, text) in enumerate(runs[:_MAX_RUNS])
    ]
    if len(runs) > _MAX_RUNS:
        shown.append(("same", " … (more changes follow)"))
    return tuple(shown)


def full_diff(old: str, new: str) -> Iterator[Run]:
    """Yield the untrimmed runs. "same" and "removed" make up `old`; "same" and "added", `new`."""
    split = re.compile(r"\w+|\s+|[^\w\s]+")
    pieces = (run for run in _align(split.findall(old), split.findall(new), True) if run[1])
    for op, group in groupby(pieces, key=lambda run: run[0]):
        yield op, "".join([text for _, text in group])


def _align(old: list[str], new: list[str], may_anchor: bool) -> Iterator[Run]:
    head = _common_length(old, new)
    tail = _common_length(old[head:][::-1], new[head:][::-1])
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    yield "same", "".join(old[:head])
    if before and after and len(before) * len(after) <= _MAX_EXACT_CELLS:
        yield from _align_exactly(before, after)
    elif before and after and may_anchor:
        at_old = at_new = 0
        for to_old, to_new in _anchors(before, after):
            yield from _align(before[at_old:to_old], after[at_new:to_new], False)
            at_old, at_new = to_old, to_new
        yield from _align(before[at_old:], after[at_new:], False)
    else:
        yield "removed", "".join(before)
        yield "added", "".join(after)
    yield "same", "".join(old[len(old) - tail :])


def _align_exactly(old: list[str], new: list[str]) -> Iterator[Run]:
    from difflib import SequenceMatcher

    at_old = at_new = 0
    for to_old, to_new, size in SequenceMatcher(None, old, new, False).get_matching_blocks():
        same = "".join(old[to_old : to_old + size])
        # A shared space between two changed words only makes the change harder to read.
        if same.isspace():
            continue
        yield "removed", "".join(old[at_old:to_old])
        yield "added", "".join(new[at_new:to_new])
        yield "same", same
        at_old, at_new = to_old + size, to_new + size


def _common_length(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(old), len(new)))


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Match the words that occur once on each side, keeping the longest chain in order."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {word: at for at, word in enumerate(new) if new_counts[word] == old_counts[word] == 1}
    matches = [(at, places[word]) for at, word in enumerate(old) if word in places]
    ends: list[int] = []
    lengths = []
    for _, place in matches:
        length = bisect_left(ends, place)
        ends[length : length + 1] = [place]
        lengths.append(length)
    chain: list[tuple[int, int]] = []
    for match, length in zip(reversed(matches), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain.append(match)
    return chain[::-1]


def _trim(op: str, text: str, *, is_first: bool, is_last: bool) -> str:
    if op == "same":
        head, tail = (0 if is_first else CONTEXT_CHARS), (0 if is_last else CONTEXT_CHARS)
        if len(text) <= head + tail + CONTEXT_CHARS:
            return text
        return f"{text[:head]}…{text[len(text) - tail :]}"
    if len(text) <= _MAX_RUN_CHARS:
        return text
    half = _MAX_RUN_CHARS // 2
    return f"{text[:half]} … ({len(text) - 2 * half:,} more characters) … {text[-half:]}"
