"""Spell out the characters that a reader can't see or that a terminal would obey."""

from __future__ import annotations

import re
from functools import cache

# Fixed ranges rather than `unicodedata`, so that every Python writes the same bytes: controls,
# format and bidi marks, fillers, odd spaces, selectors, surrogates, tags and private use.
_HIDDEN = (
    r"[\x00-\x1f\x7f-\xa0\xad\u034f\u0600-\u0605\u061c\u06dd\u070f\u0890\u0891\u08e2\u115f\u1160"
    r"\u1680\u17b4\u17b5\u180b-\u180f\u2000-\u200f\u2028-\u202f\u205f-\u206f\u2800\u3164"
    r"\ud800-\uf8ff\ufdd0-\ufdef\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffc\ufffe\uffff"
    r"\U000110bd\U000110cd\U00013430-\U0001343f\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    r"\U000e0000-\U0010ffff]+"
)
_SHORT_FORMS = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
_LONGEST_SPELLED_RUN = 4


@cache
def hidden_runs() -> re.Pattern[str]:
    return re.compile(_HIDDEN)


def visible(text: str) -> str:
    """Escape hidden characters and line breaks. A run of over 4 is summarised or decoded."""
    if text.isascii() and text.isprintable():
        return text
    return hidden_runs().sub(_spell_run, text)


def without_ci_commands(output: str) -> str:
    """Escape the sequences that CI runners execute from logs. JSON output keeps its meaning.

    GitHub obeys "::name::" at the start of a line. It, Azure and TeamCity obey "##name[" anywhere.
    """
    if "##" in output:
        output = re.sub(r"##(?=[A-Za-z]{0,20}\[)", r"#\\u0023", output)
    if "::" in output:
        output = re.sub(r"(?m)^([^\S\n]*+)::", r"\1:\\u003a", output)
    return output


def _spell_run(match: re.Match[str]) -> str:
    run = match.group()
    if len(run) <= _LONGEST_SPELLED_RUN:
        return "".join(_SHORT_FORMS.get(char) or f"<U+{ord(char):04X}>" for char in run)
    if all("\U000e0020" <= char <= "\U000e007e" for char in run):
        return f"<tags: {''.join(chr(ord(char) - 0xE0000) for char in run)}>"
    return f"<U+{ord(run[0]):04X} and {len(run) - 1} more hidden>"
