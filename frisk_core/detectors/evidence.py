"""Builds a finding, with a short masked excerpt of the text that it is about."""

from __future__ import annotations

from functools import lru_cache

from frisk_core.limits import CONTEXT_CHARS, MAX_PLACE_CHARS, MAX_SNIPPET_CHARS
from frisk_core.model import TEAM_DETECTOR, Evidence, Finding, Rule
from frisk_core.secrets.masking import mask

# Masking looks this far past an excerpt, so that a cut never leaves half of a secret readable.
_MARGIN = 4096
# Only these detectors' findings get a text digest: what the others quote varies between runs.
_READ_DEFINITIONS = ("D1", "D2", "D3", "D4", "D5", "D7", TEAM_DETECTOR)


def finding(
    rule: Rule,
    item: str,
    field: str,
    message: str,
    text: str = "",
    span: tuple[int, int] | None = None,
    decoded: str = "",
) -> Finding:
    evidence = _excerpt(text, span or (0, len(text)), decoded) if text else Evidence()
    item, field = mask(abridged(item)), mask(abridged(field))
    digest = digest_of(text) if text and rule.detector in _READ_DEFINITIONS else ""
    return Finding(rule, rule.severity, item, field, mask(message), evidence, text_digest=digest)


# Cached because consecutive findings often share one long text.
@lru_cache(maxsize=1)
def digest_of(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def abridged(place: str) -> str:
    """Return a name or path. One over MAX_PLACE_CHARS is cut, and a digest keeps it unique."""
    return place if len(place) <= MAX_PLACE_CHARS else _with_digest(place)


@lru_cache(maxsize=256)
def _with_digest(place: str) -> str:
    return shorten(place) + digest_of(place)[:16]


def shorten(text: str, limit: int = MAX_SNIPPET_CHARS) -> str:
    masked = mask(text[: limit + _MARGIN])
    return masked if len(masked) <= limit else masked[: limit - 1] + "…"


def _excerpt(text: str, span: tuple[int, int], decoded: str) -> Evidence:
    start, end = span
    offset = _utf8_length(text[:start])
    head = text[max(0, start - _MARGIN) : start]
    body = text[start : min(end, start + _MARGIN)]
    tail = text[end : end + _MARGIN]
    parts = head and mask(head), mask(body), tail and mask(tail)
    if (head or tail) and "".join(parts) != mask(head + body + tail):
        parts = "", _masked_across(head, body, tail), ""
    return Evidence(
        snippet=shorten(parts[1]),
        span=span,
        byte_span=(offset, offset + _utf8_length(text[start:end])),
        before=parts[0][-CONTEXT_CHARS:].rpartition("\n")[2],
        after=parts[2][:CONTEXT_CHARS].partition("\n")[0],
        decoded=decoded and shorten(decoded),
    )


def _masked_across(head: str, body: str, tail: str) -> str:
    """Mask a span whose edge cuts a secret: mask it in context, then trim the unchanged context."""
    whole = mask(head + body + tail)
    first = next(
        (i for i, (a, b) in enumerate(zip(head, whole, strict=False)) if a != b), len(head)
    )
    pairs = zip(reversed(tail), reversed(whole), strict=False)
    last = next((i for i, (a, b) in enumerate(pairs) if a != b), len(tail))
    return whole[first : len(whole) - last]


def _utf8_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "surrogatepass"))
