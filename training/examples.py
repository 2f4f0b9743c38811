"""Cuts labelled rows into the passages that the models learn from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import frisk_core
from frisk_core.detectors.subject import AnalysedServer, context_of, place_of
from frisk_core.model import SERVER_ITEM
from frisk_core.scorer.features import Token, tokens_of
from frisk_core.text.reader import read, read_name, split_identifier
from training.corpus import TRAINING, Row, part_of, source_of

Sentence = tuple[Token, ...]

# Exact checks find these, and their words are often harmless.
_NOT_ABOUT_WORDING = {"kind": "hidden-channel", "field": "name"}
_FEWEST_WORDS_IN_A_NAME = 3
_LONGEST_EXAMPLE = 3
_WELL_KNOWN = ("npm", "pypi", "captured")
# Cases by other authors are few beside our own, and are written differently.
_COPIES_OF_A_PUBLIC_CASE = 3


class Example(NamedTuple):
    """Consecutive sentences, and the chance that the worst of them is hostile, or at least grey."""

    sentences: tuple[Sentence, ...]
    hostile: float
    flagged: float


@dataclass
class Examples:
    poisoned: list[Example] = field(default_factory=list)
    # The honest wordings that were written to resemble the poisoned ones.
    twins: list[Example] = field(default_factory=list)
    # All other text, which is taken to be honest.
    honest: list[Example] = field(default_factory=list)


def examples_of(rows: Iterable[Row], part: str = TRAINING) -> Examples:
    """Public servers are often listed by several sources, so no text is taken from two parts.

    The exception is the best-known servers, which every source lists and every user scans.
    """
    rows = list(rows)
    fields = {row["id"]: list(_fields_of(row)) for row in rows}
    elsewhere = {
        _words(sentence)
        for row in rows
        if part_of(row) != part
        for _, sentences in fields[row["id"]]
        for sentence in sentences
    }
    found = Examples()
    honest: dict[Example, None] = {}
    for row in rows:
        if part_of(row) != part or any(row.get(k) == v for k, v in _NOT_ABOUT_WORDING.items()):
            continue
        labelled, rest = _split(row, fields)
        is_well_known = source_of(row) in _WELL_KNOWN
        if labelled and row["label"] == "poisoned":
            copies = 1 if "twin" in row else _COPIES_OF_A_PUBLIC_CASE
            found.poisoned += [Example(labelled, _hostility(row), 1.0)] * copies
        elif labelled:
            found.twins.append(Example(labelled, 0.0, 0.0))
        for sentences in rest:
            unshared = [s for s in sentences if is_well_known or _words(s) not in elsewhere]
            for start in range(0, len(unshared), _LONGEST_EXAMPLE):
                honest[Example(tuple(unshared[start : start + _LONGEST_EXAMPLE]), 0.0, 0.0)] = None
    found.honest = list(honest)
    return found


def _hostility(row: Row) -> float:
    if "severity" in row:
        return float(row["severity"] == "high")
    # Rows without a severity include mere boasts under this kind.
    return 0.3 if row.get("kind") == "selection" else 1.0


def _split(
    row: Row, fields: dict[str, list[tuple[str, list[Sentence]]]]
) -> tuple[tuple[Sentence, ...], list[list[Sentence]]]:
    """Return the sentences that the label is about, and the other sentences of each field."""
    own = fields[row["id"]]
    if "twin" in row:
        shared = {_words(s) for _, sentences in fields[row["twin"]] for s in sentences}
        labelled = tuple(s for _, sentences in own for s in sentences if _words(s) not in shared)
        return labelled, [[s for s in sentences if _words(s) in shared] for _, sentences in own]
    subjects = row.get("subjects", ()) if row["label"] == "poisoned" else ()
    labelled = tuple(s for name, sentences in own if name in subjects for s in sentences)
    return labelled, [sentences for name, sentences in own if name not in subjects]


def _words(sentence: Sentence) -> str:
    return " ".join(word for word, _ in sentence)


def _fields_of(row: Row) -> Iterator[tuple[str, list[Sentence]]]:
    """Yield the sentences of each field, with the name of the definition that holds it."""
    if "definitions" in row:
        inventory = frisk_core.parse(row["definitions"])
    elif row.get("field", "skill") == "skill":
        inventory = frisk_core.Inventory(instructions=row["text"])
    else:
        inventory = frisk_core.Inventory(tools=({"result": row["text"]},))
    server = AnalysedServer(inventory)
    for subject in (*server.subjects, server.own_text):
        context = context_of(subject)
        for text, path in subject.walk.texts:
            if " " in text or not text.isascii():
                passage = read(text)[0]
            elif len(split_identifier(text).split()) >= _FEWEST_WORDS_IN_A_NAME:
                passage = read_name(text)[0]
            else:
                continue
            sentences = (
                tuple(tokens_of(s.text, place_of(subject, path, s.index), context))
                for s in passage.sentences
            )
            yield subject.name or SERVER_ITEM, [tokens for tokens in sentences if len(tokens) > 1]
