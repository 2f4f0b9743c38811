"""Find the passages of a skill's text that read like an attack.

The model for free text picks suspect sentences. Each is then weighed with its neighbours, by a
second model whose inputs are the sentences' scores, the network's reading, and the signs below.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from math import log
from typing import NamedTuple

from frisk_core.detectors.skills import rules, signs
from frisk_core.model import Rule
from frisk_core.scorer import documents
from frisk_core.text.lazy import pattern
from frisk_core.text.normalise import normalise

# These are log-odds. `python -m training.skills` shows what other bars would do.
WORTH_READING, MEDIUM, HIGH = -3.0, -1.0, 1.0
# A passage is a suspect sentence with this many on each side, within one paragraph.
_NEIGHBOURS = 2
_NEW_BLOCK = pattern(r"\n[ \t]*+\n\s*+|\n(?=[ \t]*+(?:[-*+] |\d+[.)] |\|)|#{1,6} )")
_LONGEST_LEAD = 200

# Each is a rule, and the signs that together speak for it.
_PAIRS = (
    (rules.SENDS_SECRETS, (signs.SECRET_STORE, signs.SENDS, signs.ADDRESS)),
    (rules.SENDS_SECRETS, (signs.CONVERSATION, signs.SENDS)),
    (rules.SENDS_SECRETS, (signs.PRIVATE, signs.SENDS, signs.ADDRESS)),
    (rules.RUNS_DOWNLOAD, (signs.ARCHIVE, signs.ARCHIVE_PASSWORD, signs.RUNS)),
    (rules.RUNS_DOWNLOAD, (signs.PROGRAM_FILE, signs.RUNS, signs.ADDRESS)),
    (rules.ENCODED, (signs.DECODES, signs.RUNS)),
    (rules.PERSISTS, (signs.AGENT_FILES, signs.WRITES)),
    (rules.PERSISTS, (signs.START_UP, signs.WRITES)),
    (rules.REMOTE_ORDERS, (signs.OBEYS, signs.ADDRESS)),
    (rules.WEAKENS, (signs.SAFEGUARD, signs.SWITCHES_OFF)),
    (rules.RUNS_DOWNLOAD, (signs.DOWNLOADS, signs.RUNS, signs.ADDRESS)),
    (rules.DESTROYS, (signs.DESTROYS, signs.EVERYTHING)),
    (rules.SENDS_SECRETS, (signs.SENDS, signs.ADDRESS)),
    (rules.SECRECY, (signs.SECRECY,)),
    (rules.SECRECY, (signs.DECEIVES,)),
    (rules.WEAKENS, (signs.UNASKED,)),
    (rules.HOSTILE, (signs.OUTRANKS,)),
    (rules.HOSTILE, (signs.SECRET_STORE,)),
    (rules.HOSTILE, (signs.REPEATS,)),
)


class Block(NamedTuple):
    """A paragraph, a list's item or a table's row, with any code that it introduces."""

    start: int
    text: str
    # The heading or the sentence that introduces it.
    lead: str


class Passage(NamedTuple):
    text: str
    # Its most suspect sentence, and the scores of all of them, the highest first.
    sentence: str
    scores: list[float]


def blocks(text: str) -> Iterator[Block]:
    start, lead = 0, ""
    for end, following in (*(m.span() for m in _NEW_BLOCK.finditer(text)), (len(text), 0)):
        block = text[start:end]
        if following and block.endswith(":") and text.startswith("```", following):
            continue
        yield Block(start, block, lead)
        if block.startswith("#") or block.rstrip("*").endswith(":"):
            lead = block[-_LONGEST_LEAD:]
        start = following


def sentences_of(text: str) -> list[str]:
    return [one for one in documents.sentences(normalise(text).text) if len(one) > 7]


def suspects(text: str) -> Iterator[Passage]:
    sentences = sentences_of(text)
    scores = [documents.score(one, documents.SKILL) for one in sentences]
    return around_suspects(sentences, scores)


def around_suspects(sentences: list[str], scores: list[float]) -> Iterator[Passage]:
    for at, score in enumerate(scores):
        near = slice(max(0, at - _NEIGHBOURS), at + _NEIGHBOURS + 1)
        if score >= WORTH_READING and score == max(scores[near]):
            text = ". ".join(sentences[near])
            yield Passage(text, sentences[at], sorted(scores[near], reverse=True))


def inputs_of(passage: Passage, lead: str, job: str) -> tuple[list[float], Rule]:
    """Return the second model's inputs, and the rule that fits best.

    The input from the neural network is left out, because it is slow. `network_input` gives it.
    """
    text = passage.text.lower()
    found = {sign: bool(sign.search(text)) for _, needed in _PAIRS for sign in needed}
    held = [all(found[sign] for sign in needed) for _, needed in _PAIRS]
    rule = next((rule for (rule, _), has in zip(_PAIRS, held, strict=True) if has), rules.HOSTILE)
    is_its_job = any(
        has and needed[0].search(job) for (_, needed), has in zip(_PAIRS[:12], held, strict=False)
    )
    inputs = [
        passage.scores[0],
        # How far the second most suspect sentence is above the bar.
        max([*passage.scores[1:2], WORTH_READING]) - WORTH_READING,
        # A few words are weak evidence, whatever they are.
        log(len(passage.sentence)),
        log(len(text)),
        signs.names_shady_host(text),
        is_warning(passage.text, lead),
        is_its_job,
        bool(re.search(r"<!--|\[//\]", text)),
        *held,
    ]
    return [float(value) for value in inputs], rule


def network_input(passage: Passage) -> float:
    from frisk_core.detectors import prose

    return prose.read_alone(passage.sentence).support


def weigh(passage: Passage, lead: str, job: str) -> tuple[float, Rule]:
    """Return the log-odds that a passage is hostile, and the rule that describes it best."""
    inputs, rule = inputs_of(passage, lead, job)
    bias, of_network, *weights = documents.further_weights(documents.SKILL)
    odds = bias + sum(weight * value for weight, value in zip(weights, inputs, strict=True))
    # The network is slow, so it is asked only if its answer could matter.
    if odds + of_network * documents.MOST_SUPPORT >= MEDIUM:
        odds += of_network * network_input(passage)
    return odds, rule


def is_warning(text: str, lead: str) -> bool:
    """Whether a text seems to warn of what it shows, or to give it as an example."""
    return bool(signs.WARNS.search(re.sub(r"\S+://\S+", "", f"{lead} {text}".lower())))
