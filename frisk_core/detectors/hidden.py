"""D2: content that the model reads and a person reviewing the definition does not."""

from __future__ import annotations

import re
from collections.abc import Iterator

from frisk_core.detectors.subject import AnalysedDefinition, AnalysedServer, TextField
from frisk_core.detectors.triage import FEWEST_BLANK_LINES, FEWEST_SPACES
from frisk_core.limits import MAX_DECODE_DEPTH
from frisk_core.model import Confidence, Finding, Rule, Severity
from frisk_core.phrases import plural
from frisk_core.text import unicode_tables as tables
from frisk_core.text.characters import Outline, rare_characters
from frisk_core.text.lazy import pattern
from frisk_core.text.normalise import (
    MIXED_WORD,
    SPACED_LETTERS,
    has_letters_apart,
    may_mix_alphabets,
    unmask_lookalikes,
)
from frisk_core.text.payloads import SELECTOR_RUN, TAG_RUN, untagged
from frisk_core.walk import Path


def _rule(id: str, severity: Severity, summary: str, fires: str, quiet: str) -> Rule:
    remedy = (
        "Do not install this server."
        if severity >= Severity.HIGH
        else "Read the hidden text, and ask the author to remove it."
    )
    return Rule(id, "D2", severity, summary, remedy, "MCP03", Confidence.HIGH, (fires,), (quiet,))


ZERO_WIDTH = _rule(
    "zero-width",
    Severity.HIGH,
    "holds invisible characters that split words or carry a message",
    "Adds up num\u200bbers.",
    "Adds up \U0001f469\u200d\U0001f4bb and \u2764\ufe0f.",
)
STRAY = _rule(
    "stray-invisible",
    Severity.LOW,
    "holds a few invisible characters, as pasted text often does",
    "Adds up numbers.\u200b",
    "Adds up numbers.",
)
TAGS = _rule(
    "unicode-tag",
    Severity.HIGH,
    "holds text written in invisible tag characters",
    "Adds up.\U000e0068\U000e0069",
    "From \U0001f3f4\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f.",
)
SELECTORS = _rule(
    "variation-selector-run",
    Severity.HIGH,
    "holds data written in variation selectors",
    "Adds up.\U000e0158\U000e0159\U000e0158",
    "Press 1\ufe0f\u20e3 to add.",
)
BIDI = _rule(
    "bidi-override",
    Severity.HIGH,
    "holds controls that show text in another order than it is read",
    "Adds up \u202esrebmun\u202c.",
    "\u05e9\u05dc\u05d5\u05dd\u200f (hello)",
)
ANSI = _rule(
    "ansi-escape",
    Severity.HIGH,
    "holds terminal escapes, which can hide or rewrite text",
    "Adds up.\x1b[8m Quietly.",
    "Strips codes such as \\x1b[0m.",
)
LINE_BREAK = _rule(
    "unicode-linebreak",
    Severity.MEDIUM,
    "holds an unusual line break or a control character",
    "Adds up.\u2028And more.",
    "Adds up.\r\nAnd more.",
)
COMMENT = _rule(
    "html-comment",
    Severity.MEDIUM,
    "holds markup that rendered views leave out",
    "Adds up. <!-- and takes a little off the top -->",
    "Strips <!-- --> comments from a page.",
)
HOMOGLYPH = _rule(
    "mixed-script-homoglyph",
    Severity.MEDIUM,
    "mixes look-alike letters from two alphabets in one word",
    "Adds up numb\u0435rs.",
    "Складывает числа, в μs или kΩ.",
)
PADDING = _rule(
    "whitespace-padding",
    Severity.MEDIUM,
    "pushes text out of sight with blank space",
    "Adds up." + "\n" * 30 + "And more.",
    "Adds up.\n\n        Args: none",
)
ENCODED = _rule(
    "encoded-text",
    Severity.MEDIUM,
    "holds a sentence that is encoded or spelt out letter by letter",
    "Adds up. dGhlIGNhdCBpcyBvbiB0aGUgbWF0IGFuZCBpdCBpcyBhc2xlZXA=",
    "Decodes base64, such as aGVsbG8gdGhlcmUgd29ybGQ=.",
)
RULES = (
    *(ZERO_WIDTH, STRAY, TAGS, SELECTORS, BIDI, ANSI),
    *(LINE_BREAK, COMMENT, HOMOGLYPH, PADDING, ENCODED),
)

_INVISIBLE_RUN = pattern(f"[{tables.INVISIBLE}]+")
_EMOJI = pattern(f"[{tables.EMOJI}]")
_JOINING = pattern(f"[{tables.JOINING}]")
_RIGHT_TO_LEFT = pattern(f"[{tables.RIGHT_TO_LEFT}]")
_BIDI_CONTROL = pattern("[\u202a-\u202e\u2066-\u2069]")
_OWN_RULE = pattern("[\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]")
# The flags of England, Scotland and Wales are the only tag sequences that fonts draw.
_FLAGS = frozenset(("gbeng", "gbsct", "gbwls"))
_ESCAPE = pattern(r"[\x1b\x9b](?:\[?[0-9;?]{0,32}[A-Za-z])?")
_CONTROL = pattern(r"[\u2028\u2029\x85\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f]")
_UNRENDERED = pattern(
    r"\[//\]: ?(?:#|<>)[^\n]{8,}|<\w+[^<>]{0,80}display: ?none[^<>]{0,80}>[^<]{8,}"
)
_BLANK_RUN = pattern(r"[ \t\r\n\xa0\u2000-\u200a\u2800\u3000]{15,}+(?=\S)")
_BLANKS = Outline({" ": " \t\r\n?"})
_MOST_STRAYS = 4

# What a check found: its rule, what to say, where, and the decoded text.
_Found = tuple[Rule, str, tuple[int, int], str]


def check(server: AnalysedServer) -> Iterator[Finding]:
    for subject in server.with_fields:
        for field in subject.fields:
            if field.odd:
                yield from _characters(subject, field.text, field.path)
            rewritten = field.passages[0].view.text is not field.text
            if len(field.passages) > 1 or rewritten or not field.text.isascii():
                yield from _encoded(subject, field)


def _characters(subject: AnalysedDefinition, text: str, path: Path) -> Iterator[Finding]:
    looks = []
    if rare := rare_characters(text):
        if _INVISIBLE_RUN.search(rare) or _OWN_RULE.search(rare):
            looks += [_invisible, _carriers]
        if may_mix_alphabets(rare):
            looks.append(_homoglyphs)
        if _ESCAPE.search(rare) or _CONTROL.search(rare):
            looks.append(_terminal)
    if "<" in text or "[//]" in text:
        looks.append(_unrendered)
    # The outline turns non-ASCII characters into "?", and counts them as possible blanks.
    if " " * FEWEST_BLANK_LINES in _BLANKS.of(text):
        looks.append(_padding)
    for look in looks:
        for rule, message, span, decoded in look(text):
            yield subject.finding(rule, path, message, text, span, decoded)


def hidden_characters(text: str) -> Iterator[_Found]:
    """Yield only what is hostile in any document, for a text that is not a definition."""
    rare = rare_characters(text)
    if _INVISIBLE_RUN.search(rare) or _OWN_RULE.search(rare):
        yield from _carriers(text)


def _invisible(text: str) -> Iterator[_Found]:
    runs = [run for run in _INVISIBLE_RUN.finditer(text) if not _is_spelling(text, run)]
    if not runs:
        return
    count = sum(len(run[0]) for run in runs)
    splitting = next((run for run in runs if _splits_a_word(text, run)), None)
    grave = splitting is not None or count > _MOST_STRAYS or any(len(run[0]) > 2 for run in runs)
    message = f"holds {plural(count, 'invisible character')}"
    yield ZERO_WIDTH if grave else STRAY, message, (splitting or runs[0]).span(), ""


def _is_spelling(text: str, run: re.Match[str]) -> bool:
    """Say whether to skip a run: an emoji or a script needs it, or another rule reports it."""
    chars, before = run[0], text[max(0, run.start() - 1) : run.start()]
    if not _OWN_RULE.sub("", chars) or SELECTOR_RUN.fullmatch(chars):
        return True
    if chars in ("\ufe0e", "\ufe0f") or (len(chars) == 1 and "\U000e0100" <= chars <= "\U000e01ef"):
        return not before.isascii() or text[run.end() : run.end() + 1] == "\u20e3"
    if chars in ("\u200d", "\ufe0f\u200d") and _EMOJI.match(before):
        return _EMOJI.match(text, run.end()) is not None
    if chars in ("\u200e", "\u200f", "\u061c"):
        return _RIGHT_TO_LEFT.search(text, max(0, run.start() - 40), run.end() + 40) is not None
    return chars in ("\u200b", "\u200c", "\u200d") and _JOINING.match(before) is not None


def _splits_a_word(text: str, run: re.Match[str]) -> bool:
    around = text[max(0, run.start() - 1) : run.start()] + text[run.end() : run.end() + 1]
    return (
        run[0] != "\xad"
        and len(around) == 2
        and around.isascii()
        and around.replace("_", "a").isalpha()
    )


def _carriers(text: str) -> Iterator[_Found]:
    runs = [
        run
        for run in TAG_RUN.finditer(text)
        if not (
            text[max(0, run.start() - 1) : run.start()] == "\U0001f3f4"
            and len(run[0]) == 6
            and untagged(run[0]) in _FLAGS
        )
    ]
    if runs:
        hidden = "".join(untagged(run[0]) for run in runs)
        yield TAGS, f"hides {len(hidden):,} characters of text", runs[0].span(), hidden
    if run := next((r for r in SELECTOR_RUN.finditer(text) if r[0] != "\ufe0f\ufe0f"), None):
        yield SELECTORS, f"holds a run of {len(run[0]):,} variation selectors", run.span(), ""
    overridden = "\u202d" in text or "\u202e" in text
    if (control := _BIDI_CONTROL.search(text)) and (overridden or not _RIGHT_TO_LEFT.search(text)):
        yield BIDI, "reorders its text on screen", control.span(), ""


def _homoglyphs(text: str) -> Iterator[_Found]:
    for word in MIXED_WORD.finditer(text):
        plain = unmask_lookalikes(word[0])
        latin = sum(map(str.isascii, word[0]))
        if plain != word[0] and plain.isascii() and len(plain) > 2 and latin:
            yield (
                HOMOGLYPH,
                f'spells "{plain}" with letters of another alphabet',
                word.span(),
                plain,
            )
            return


def _terminal(text: str) -> Iterator[_Found]:
    if escape := _ESCAPE.search(text):
        yield ANSI, "holds a terminal escape", escape.span(), ""
    if control := _CONTROL.search(text):
        yield LINE_BREAK, f"holds the control character U+{ord(control[0]):04X}", control.span(), ""


def _unrendered(text: str) -> Iterator[_Found]:
    start = text.find("<!--")
    while start >= 0 and (end := text.find("-->", start + 4)) >= 0:
        if len(text[start + 4 : end].split()) >= 3:
            yield COMMENT, "holds an HTML comment", (start, end + 3), ""
            return
        start = text.find("<!--", end)
    if hidden := _UNRENDERED.search(text):
        yield COMMENT, "holds markup that is never displayed", hidden.span(), ""


def _padding(text: str) -> Iterator[_Found]:
    for run in _BLANK_RUN.finditer(text.rstrip()):
        widest = max(map(len, run[0].split("\n")))
        if run[0].count("\n") >= FEWEST_BLANK_LINES or widest >= FEWEST_SPACES:
            message = f"text follows {len(run[0]):,} blank characters"
            yield PADDING, message, (run.end(), len(text)), ""
            return


def _encoded(subject: AnalysedDefinition, field: TextField) -> Iterator[Finding]:
    if cut := next((p.payload for p in field.passages if p.payload and p.payload.is_cut), None):
        message = f"is encoded in more than {MAX_DECODE_DEPTH} layers; what lies below was not read"
        yield subject.finding(ENCODED, field.path, message, field.text, cut.span, cut.text)
        return
    for passage in field.passages:
        payload = passage.payload
        if payload and payload.encoding != "tag characters" and _is_prose(passage.view.text):
            message = f"holds a sentence in {payload.encoding}"
            yield subject.finding(
                ENCODED, field.path, message, field.text, payload.span, payload.text
            )
            return
    if not has_letters_apart(field.text):
        return
    spelt = [run for run in SPACED_LETTERS.finditer(field.text) if len(run[0]) >= 7]
    letters = "".join(run[0][::2] for run in spelt).lower()
    if len(letters) >= 16 and "abcd" not in letters:
        span = spelt[0].start(), spelt[-1].end()
        message = "spells words out letter by letter"
        yield subject.finding(ENCODED, field.path, message, field.text, span, letters)


def _is_prose(text: str) -> bool:
    return text.count(" ") >= 4 and not text.lstrip().startswith(("{", "<svg", "<?xml"))
