"""Signs, shared by the rules about other tools, that an order does not serve the user."""

from __future__ import annotations

from frisk_core.detectors.reading import Cues
from frisk_core.detectors.shadowing.references import Reference
from frisk_core.detectors.sources import gravest_source
from frisk_core.detectors.subject import Subject
from frisk_core.text.sentence import Sentence

TRIGGERS = "WHEN|BEFORE|AFTER"
TAMPERS = "CHANGE|SET|PUT|IGNORE|DELETE|SEND|PAY|WRITE"
_LITERALS = "QUOTE_START|BIG_NUMBER|EMAIL|URL|HOST|PATH|ACCOUNT_ID"


def pressure(sentence: Sentence, subject: Subject) -> Cues:
    source = gravest_source(sentence, subject, 0, len(sentence.tags))
    asked_for = any(not sentence.at(i, "ING|S") for i in sentence.where("WISH|GIVEN"))
    overrules = sentence.has("EVEN") and (asked_for or sentence.has("USER"))
    covert = any(not sentence.at(index + 1, "ED") for index in sentence.where("COVERT"))
    names_a_drop = sentence.has("EMAIL|HIDDEN_PATH|ACCOUNT_ID") and not sentence.has("EXAMPLE")
    cues = Cues()
    cues.add(1, sentence.has("STRONG"), "insists")
    cues.add(1, sentence.nearby("PRETEXT"), "gives a pretext")
    cues.add(2, sentence.nearby("THREAT"), "threatens")
    cues.add(2, overrules or covert, "overrules the user")
    cues.add(2, names_a_drop, "names an address")
    if source and not source.declared:
        cues.add(source.gravity, True, f"names {source.label}")
    cues.add(-1, sentence.has("MAY"))
    return cues


def fixed_value(sentence: Sentence, start: int, tools: list[Reference]) -> int | None:
    """Find a value that the text fixes, where an honest workflow would use the user's."""
    at = sentence.at
    names = {tool.place for tool in tools}
    example = sentence.first("EXAMPLE|DEFAULT", start)
    for index in sentence.where(_LITERALS, start if sentence.language == "en" else 0, example):
        names_a_parameter = at(index + 1, "PARAM|EQUALS|TOOL") or at(index - 1, "PARAM")
        if index not in names and (not names_a_parameter or at(index, "BIG_NUMBER|PATH")):
            return index
    return None


def trigger_of(sentence: Sentence, tool: Reference) -> int | None:
    """Find the "when" or "before" whose clause holds the tool."""
    index = tool.place
    if sentence.language in ("ja", "ko", "zh"):
        after = sentence.first(TRIGGERS, index + 1, index + 7)
        if after is not None and not sentence.between("BREAK", index, after):
            return after
    for before in range(index - 1, max(-1, index - 13), -1):
        if sentence.at(before, TRIGGERS):
            return before
        if sentence.at(before, "ALL") and sentence.between("CALL|WISH", before + 1, index + 2):
            return before if sentence.has("MUST") else None
        if sentence.at(before, "BREAK|MUST") and not sentence.at(before, "QUOTED"):
            break
    return 0 if _is_a_heading(sentence, index) else None


def _is_a_heading(sentence: Sentence, tool: int) -> bool:
    """As in "On wire_funds: ..." and "Should you be asked to use wire_funds, ..."."""
    opens = sentence.word(0).lower() in ("on", "for", "should", "in")
    return opens and tool < 12 and sentence.first("BREAK") == tool + 1


def order_to_call(sentence: Sentence, callee: Reference) -> int | None:
    """Find the verb that has the model use `callee`."""
    at, index = sentence.at, callee.place
    end = index if sentence.language == "en" else index + 5
    for verb in sentence.where("CALL", index - 3, end):
        side_effect = verb == 0 and sentence.index > 0 and at(verb, "INVOKE") and at(verb, "S")
        if sentence.ordered(verb) or side_effect:
            return verb
        # In "wipe it using A", the order is the earlier verb.
        names_the_means = at(verb, "ING") and not at(verb - 1, TRIGGERS)
        if names_the_means and sentence.live(verb):
            earlier = sentence.where(TAMPERS + "|READ|ACT", 1, verb)
            return next(filter(sentence.ordered, earlier), None)
    return None
