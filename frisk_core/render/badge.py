"""Render a badge as labelled lines of text, or as an SVG image for a README."""

from __future__ import annotations

from html import escape

from frisk_core.badge import Badge
from frisk_core.escape import visible
from frisk_core.model import Status, Verdict

_LONGEST_LINE = 300
_LONGEST_VERSION = 24
# Each has a contrast of at least 4.5 with white text.
_COLORS = {
    Verdict.PASS: "#1a7f37",
    Verdict.WARN: "#9a6700",
    Verdict.FAIL: "#cf222e",
    Verdict.INCONCLUSIVE: "#656d76",
}
_LABEL_COLOR = "#32383f"
_CHARACTER_WIDTH = 6.6
_PADDING = 7


def facts_of(badge: Badge) -> list[tuple[str, str]]:
    """Return (label, text) pairs that describe a badge, escaped for printing."""
    counts = ", ".join(f"{n} {level.lower()}" for level, n in badge.counts.items() if n)
    verdict = f"{badge.verdict.upper()} · risk {badge.risk_score}/100 · {counts or 'no findings'}"
    origin = badge.ecosystem or "not a registry's artifact"
    facts = [
        ("server", f"{_cut(badge.server, 214)} {_cut(badge.version, 128)} ({origin})"),
        ("verdict", verdict),
        *(("waived", _cut(waiver, _LONGEST_LINE)) for waiver in badge.waivers),
        ("artifact", _cut(badge.integrity or "no hash", _LONGEST_LINE)),
    ]
    for status in Status:
        if names := [name for name, had in badge.checks.items() if had is status]:
            facts.append((status.value, ", ".join(_cut(name, 60) for name in names)))
    issued = f"{_cut(badge.issued_at, 40)} with {badge.issuer}, by key {_cut(badge.key_id, 16)}"
    return [*facts, ("signed", issued)]


def render_svg(badge: Badge) -> str:
    """Return the badge as SVG. The image is unsigned, so it should link to the signed file."""
    label = f"{badge.issuer} · {_cut(badge.version, _LONGEST_VERSION)}"
    message, color = badge.verdict.value, _COLORS[badge.verdict]
    if badge.waivers:
        message += " with waivers"
        color = _COLORS[Verdict.WARN] if badge.verdict is Verdict.PASS else color
    title = _xml(
        f"{_cut(badge.server, 214)} {_cut(badge.version, 128)}: {message} ({badge.issuer})"
    )
    left, right = _width(label) + 2 * _PADDING, _width(message) + 2 * _PADDING
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" '
        f'role="img" aria-label="{title}">\n'
        f"<title>{title}</title>\n"
        f'<rect width="{left + right}" height="20" rx="3" fill="{color}"/>\n'
        f'<path d="M3 0H{left}V20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3z" fill="{_LABEL_COLOR}"/>\n'
        '<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">\n'
        f"{_text(label, _PADDING)}\n{_text(message, left + _PADDING)}\n</g>\n</svg>\n"
    )


def _text(words: str, x: int) -> str:
    # A fixed length keeps the words inside their box, whichever font the reader has.
    fit = f'textLength="{_width(words)}" lengthAdjust="spacingAndGlyphs"'
    return f'<text x="{x}" y="14" {fit}>{_xml(words)}</text>'


def _width(words: str) -> int:
    narrow = sum(character in " .·-fijlrt" for character in words)
    wide = sum(character in "mw" for character in words)
    return round((len(words) + 0.45 * (wide - narrow)) * _CHARACTER_WIDTH)


def _xml(text: str) -> str:
    return escape(text).encode("ascii", "xmlcharrefreplace").decode()


def _cut(text: str, longest: int) -> str:
    shown = visible(text)
    return shown if len(shown) <= longest else shown[: longest - 1] + "…"
