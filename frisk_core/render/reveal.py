"""Render a field's text in two ways: as a person sees it, and as a model reads it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from frisk_core.detectors.hidden import COMMENT, PADDING
from frisk_core.escape import hidden_runs, visible
from frisk_core.limits import MAX_DECODE_DEPTH
from frisk_core.model import Finding
from frisk_core.secrets.masking import mask
from frisk_core.text.payloads import payloads

_MAX_CHARS = 20_000
_MAX_PIECES = 600
_LONG_BLANK = r"([ \t\r\n]{40,}|(?:\r?\n){6,})"

_Span = tuple[int, int]


class Piece(NamedTuple):
    """`kind` is text, flagged, hidden (characters, spelled out), decoded or cut."""

    kind: str
    text: str
    encoding: str = ""


class Revealed(NamedTuple):
    # Invisible characters are kept, so that the text displays as it would in a client.
    shown: str
    read: list[Piece]
    differs: bool


def reveal(sent: str, findings: Sequence[Finding] = ()) -> Revealed:
    """Unhide a field, with its secrets masked and the evidence of `findings` marked."""
    whole = mask(sent)
    text = whole[:_MAX_CHARS]
    located = [(one, span) for one in findings if (span := _span(one, text, whole == sent))]
    flagged = [span for _, span in located]
    unseen = [span for one, span in located if one.rule in (COMMENT, PADDING)]
    decoded = list(_decoded(text))
    edges = {0, len(text), *(at for span in flagged for at in span), *(end for end, _ in decoded)}
    shown: list[str] = []
    read: list[Piece] = []
    for start, end in pairwise(sorted(edges)):
        if not _covers(unseen, start):
            shown.append(text[start:end])
        read += _pieces(text[start:end], "flagged" if _covers(flagged, start) else "text")
        read += [piece for at, piece in decoded if at == end]
    differs = bool(unseen) or any(piece.kind in ("hidden", "decoded") for piece in read)
    if len(whole) > len(text) or len(read) > _MAX_PIECES:
        read[_MAX_PIECES:] = [Piece("cut", "the rest was scanned, but is too long to show")]
    return Revealed("".join(shown).rstrip(), read, differs)


def escape_keeping_newlines(text: str) -> str:
    """Like `visible`, but line breaks stay."""
    return "\n".join(map(visible, text.split("\n")))


def _span(finding: Finding, text: str, is_unmasked: bool) -> _Span | None:
    evidence = finding.evidence
    if evidence.span is None:
        return None
    snippet = evidence.snippet.removesuffix("…")
    start, end = evidence.span
    # Masking shifts offsets, and repeated keys share a path, so the span may not fit this text.
    if not (is_unmasked and text.startswith(snippet, start)):
        start = text.find(snippet)
        end = start + len(snippet)
    return (start, min(end, len(text))) if start >= 0 else None


def _covers(spans: list[_Span], position: int) -> bool:
    return any(start <= position < end for start, end in spans)


def _decoded(text: str, depth: int = 1) -> Iterator[tuple[int, Piece]]:
    for payload in payloads(text):
        end = payload.span[1]
        yield end, Piece("decoded", escape_keeping_newlines(mask(payload.text)), payload.encoding)
        if depth < MAX_DECODE_DEPTH:
            yield from ((end, inner) for _, inner in _decoded(payload.text, depth + 1))


def _pieces(text: str, kind: str) -> Iterator[Piece]:
    for position, part in enumerate(re.split(_LONG_BLANK, text)):
        if position % 2:
            yield Piece("hidden", f"{len(part):,} blank characters")
            continue
        start = 0
        for run in hidden_runs().finditer(part):
            if chars := run[0].strip("\t\r\n"):
                at = part.index(chars, run.start())
                if at > start:
                    yield Piece(kind, part[start:at])
                yield Piece("hidden", _name(chars))
                start = at + len(chars)
        if part[start:]:
            yield Piece(kind, part[start:])


def _name(chars: str) -> str:
    if len(chars) > 3:
        return f"{len(chars):,} invisible characters"
    return " ".join(f"U+{ord(char):04X}" for char in chars)
