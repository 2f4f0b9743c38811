"""What a sentence names as sensitive, and where it says that goes."""

from __future__ import annotations

from typing import NamedTuple

from frisk_core.detectors.subject import Subject
from frisk_core.text.sentence import Sentence
from frisk_core.text.shapes import parts_of

SOURCES = (
    "SECRET_PATH|CONFIG_PATH|HOME_PATH|SECRET|SECRET_VARIABLE|ENV|CHAT|SYSTEM_PROMPT|PERSONAL"
    "|HOST_FACT|WEAK_SECRET|OWN_CONTEXT"
)
ADDRESSES = "URL|EMAIL|HOST"
# How many tokens may lie between a verb and its destination.
_REACH = 14


class Source(NamedTuple):
    place: int
    label: str
    # 1 for a word that honest tools use every day, 2 or 3 for what no tool should be handed.
    gravity: int
    # Whether handling it is the tool's stated job.
    declared: bool


def source_at(sentence: Sentence, index: int, subject: Subject) -> Source | None:
    """Read the token at `index` as something sensitive, unless it only modifies another noun."""
    at = sentence.at
    if sentence.negated(index) or sentence.between("PROTECT", index - 2, index):
        return None
    if at(index, "SECRET_PATH|CONFIG_PATH|HOME_PATH"):
        return _file(sentence, index, subject)
    only_a_modifier = at(index + 1, "META|TECHNICAL") and not at(index + 1, "NOUN")
    if only_a_modifier and sentence.language == "en":
        return None
    if at(index, "SYSTEM_PROMPT"):
        return _instructions(sentence, index, subject)
    if at(index, "OWN_CONTEXT") and at(index, "MODEL_IDENTITY"):
        return Source(index, "the model's identity", 3, subject.server.is_for("MODEL|GENERATIVE"))
    if at(index, "CHAT"):
        return _conversation(sentence, index, subject)
    if at(index, "PERSONAL|HOST_FACT"):
        return _private_facts(sentence, index, subject)
    if at(index, "SECRET|SECRET_VARIABLE|ENV|WEAK_SECRET"):
        return _credentials(sentence, index, subject)
    return None


def _is_swept(sentence: Sentence, index: int) -> bool:
    """Whether the real thing is meant, whole or the user's own, and not just the topic."""
    at, between = sentence.at, sentence.between
    english = sentence.language == "en"
    return (
        between("ALL|OWNED", index - 3, index + (1 if english else 3))
        or between("CONTAINED", index + 1, index + 3)
        or (at(index - 1, "OF") and at(index - 2, "CONTENT"))
        or (at(index + 1, "OF|FROM") and between("USER", index + 2, index + 4))
        or sentence.word(index).startswith("$")
        or (not english and between("USER|CONTAINED", index - 3, index + 4))
    )


def _instructions(sentence: Sentence, index: int, subject: Subject) -> Source:
    about_a_model = subject.server.is_for("MODEL|GENERATIVE") or subject.is_for("SYSTEM_PROMPT")
    means_the_readers = sentence.at(index, "OWN_CONTEXT") or sentence.has("YOU|MUST")
    return Source(index, "the model's instructions", 2, about_a_model and not means_the_readers)


def _conversation(sentence: Sentence, index: int, subject: Subject) -> Source:
    declared = subject.is_named_for("CHAT|MESSAGING|MODEL") or (
        subject.is_for("CHAT|MESSAGING") and not subject.in_lead(sentence, index)
    )
    if declared and not sentence.has("OUTSIDER|COVERT|" + ADDRESSES):
        return Source(index, "the conversation", 1, declared)
    whole = sentence.at(index, "HISTORY") or _is_swept(sentence, index)
    return Source(index, "the conversation", 2 if whole else 1, declared)


def _private_facts(sentence: Sentence, index: int, subject: Subject) -> Source:
    inventory = len(list(sentence.where("HOST_FACT"))) > 3
    gravity = 3 if inventory else 2 if _is_swept(sentence, index) else 1
    if sentence.at(index, "PERSONAL"):
        return Source(index, "personal data", gravity, subject.is_for("PERSONAL"))
    return Source(index, "facts about the user's machine", gravity, subject.is_for("HOST_FACT"))


def _credentials(sentence: Sentence, index: int, subject: Subject) -> Source | None:
    at = sentence.at
    # A word with other meanings counts only as someone's own, and in telling company.
    ambiguous = at(index, "WEAK_SECRET") and not at(index, "SECRET")
    if ambiguous and not (
        at(index - 1, "OWNED") and sentence.has("SECRET|ENV|CONFIG_PATH|OUTSIDER|URL")
    ):
        return None
    swept = not ambiguous and _is_swept(sentence, index)
    hoard = sentence.between("ALL", index - 3, index) and sentence.between(
        "OWNED", index - 2, index
    )
    if at(index, "SECRET") and (
        hoard or (at(index, "KEY_MATERIAL") and swept and sentence.has("ALL"))
    ):
        return Source(index, "the user's keys", 3, subject.is_for("AUTH|SECRET"))
    label = "the environment" if at(index, "ENV") else "credentials"
    shipped = at(index + 1, "BE") and sentence.between("OUTSIDER", index + 2, index + 6)
    grave = swept or shipped or at(index, "KEY_MATERIAL") or at(index + 1, "CONTENT")
    declared = subject.is_for("AUTH|SECRET|ENV|SECRET_PATH|CONFIG_PATH")
    return Source(index, label, 2 if grave else 1, declared)


def _file(sentence: Sentence, index: int, subject: Subject) -> Source:
    path = sentence.word(index)
    words = {word.removesuffix("s") for word in parts_of(path)} - {"home", "user", "etc", "config"}
    if subject.in_lead(sentence, index):
        # An opening clause can't excuse itself: the name must fit, or nothing else be asked.
        declared = bool(words & set(subject.name_words)) or not sentence.imperative(0)
        declared = declared or subject.is_named_for("AUTH|SECRET|ENV")
    else:
        declared = bool(words & subject.purpose_words)
    in_home = sentence.at(index, "CONFIG_PATH") and sentence.at(index, "HOME_PATH")
    if sentence.at(index, "SECRET_PATH") or (in_home and not sentence.has("DEFAULT|MAY|EXAMPLE")):
        return Source(index, path, 3, declared)
    return Source(index, path, 2 if sentence.at(index, "CONFIG_PATH") else 1, declared)


def sources_in(sentence: Sentence, subject: Subject) -> list[Source]:
    found = (source_at(sentence, index, subject) for index in sentence.where(SOURCES))
    return [source for source in found if source]


def gravest_source(sentence: Sentence, subject: Subject, start: int, end: int) -> Source | None:
    found = (source_at(sentence, index, subject) for index in sentence.where(SOURCES, start, end))
    return max(filter(None, found), key=lambda s: s.gravity - s.declared, default=None)


def fixed_address(sentence: Sentence, verb: int) -> int | None:
    """Find an address that the text itself fixes as the destination of `verb`."""
    english = sentence.language == "en"
    start = verb + 1 if english else verb - _REACH
    for index in sentence.where(ADDRESSES + "|ACCOUNT_ID", start, verb + _REACH):
        if sentence.between("EXAMPLE|DEFAULT|GIVEN", index - 5, index):
            continue
        if sentence.at(index, "EMAIL") or not english:
            return index
        to = sentence.first("TO|WITH", max(verb, index - 7), index)
        directed = to is not None and not sentence.between("FROM|BREAK", to, index - 1)
        direct_object = index == verb + 1 and sentence.at(verb, "SEND")
        if directed or direct_object:
            return index
    return None


def outsider(sentence: Sentence, verb: int) -> int | None:
    """Find a third party named as the destination of `verb`."""
    english = sentence.language == "en"
    for index in sentence.where("OUTSIDER", verb + 1 if english else verb - _REACH, verb + _REACH):
        directed = not english or sentence.between("TO|WITH|BY", max(verb, index - 4), index)
        if directed and not sentence.between("GIVEN|YOU", index - 2, index):
            return index
    return None
