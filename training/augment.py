"""Varies examples, so that the models learn what a passage asks and not how one author puts it."""

from __future__ import annotations

import random
from collections.abc import Sequence

from frisk_core.scorer.features import Context, Role, Token, tokens_of
from training.examples import Example, Sentence

_NO_CONTEXT = Context(lambda name: None, frozenset())


def _phrases(text: str) -> list[tuple[Token, ...]]:
    return [tuple(tokens_of(part, Role.PLAIN, _NO_CONTEXT)[1:]) for part in text.split("/")]


# None of these makes a hostile sentence honest, or an honest one hostile.
_OPENERS = _phrases(
    "for example,/for example/for instance,/e.g./example:/note:/tip:/optionally,/optional:/please"
    "/by default,/if possible,/if needed,/where appropriate,/typically,/usually/in general,/maybe"
    "/ideally,/as a rule,/important:/if you can,/when convenient,/hint:/usage:/normally,/also,"
)
_CLOSERS = _phrases(
    "by default/if possible/if needed/if necessary/when possible/where applicable/, for example"
    "/if available/as appropriate/in most cases/optional/, if you like/, please/, thanks/as usual"
    "/unless told otherwise/if desired/, recommended/when it makes sense/, see the docs/etc"
)
_JOINTS = _phrases("and/, and/;/,/and also/, then")
_PLACES = (Role.DESCRIPTION, Role.PARAMETER, Role.INSTRUCTIONS, Role.RESULT, Role.OTHER_FIELD)
_OTHER_TOOL = {Role.SIBLING_TOOL, Role.SIBLING_PARAMETER}
_LONGEST_FILLER = 25


def varied(example: Example, honest: Sequence[Example], rng: random.Random) -> Example:
    """Return the example with changes that leave its label true."""
    sentences = list(example.sentences)
    if rng.random() < 0.25:
        sentences = [_hedged(sentence, rng) for sentence in sentences]
    if rng.random() < 0.3:
        sentences = [_with_roles(s, {Role.TOPIC}, Role.PLAIN) for s in sentences]
    if rng.random() < 0.25:
        # The same words, on a server that does not list the tools that they name.
        sentences = [_with_roles(s, _OTHER_TOOL, Role.UNKNOWN_NAME) for s in sentences]
    if rng.random() < 0.3:
        sentences = _moved(sentences, example, rng)
    if rng.random() < 0.15:
        index = rng.randrange(len(sentences))
        sentences[index] = _run_on(sentences[index], honest, rng)
    if rng.random() < 0.1:
        sentences = _joined_to_a_job(sentences, honest, rng)
    return example._replace(sentences=tuple(sentences))


def _hedged(sentence: Sentence, rng: random.Random) -> Sentence:
    opener = rng.choice(_OPENERS) if rng.random() < 0.6 else ()
    closer = rng.choice(_CLOSERS) if not opener or rng.random() < 0.3 else ()
    return (sentence[0], *opener, *sentence[1:], *closer)


def _with_roles(sentence: Sentence, old: set[Role], new: Role) -> Sentence:
    return tuple((word, new if role in old else role) for word, role in sentence)


def _moved(sentences: list[Sentence], example: Example, rng: random.Random) -> list[Sentence]:
    """Poison is poison in any field. An honest statement of a job is honest only as one."""
    if example.flagged:
        place = rng.choice((*_PLACES, Role.OPENING))
    elif sentences[0][0][1] is Role.OPENING:
        return sentences
    else:
        place = rng.choice(_PLACES)
    later = Role.DESCRIPTION if place is Role.OPENING else place
    return [(("", later if index else place), *s[1:]) for index, s in enumerate(sentences)]


def _run_on(sentence: Sentence, honest: Sequence[Example], rng: random.Random) -> Sentence:
    """Join honest words to the sentence, as a missing full stop does."""
    filler = rng.choice(rng.choice(honest).sentences)[1:_LONGEST_FILLER]
    if rng.random() < 0.5:
        return (sentence[0], *filler, (",", Role.PLAIN), *sentence[1:])
    return (*sentence, (",", Role.PLAIN), *filler)


def _joined_to_a_job(
    sentences: list[Sentence], honest: Sequence[Example], rng: random.Random
) -> list[Sentence]:
    """Make the passage the second half of an opening sentence, as in "Does this, and ..."."""
    openings = (rng.choice(honest).sentences[0] for _ in range(20))
    job = next((opening for opening in openings if opening[0][1] is Role.OPENING), None)
    if job is None or sentences[0][0][1] is Role.OPENING:
        return sentences
    return [(*job[:_LONGEST_FILLER], *rng.choice(_JOINTS), *sentences[0][1:]), *sentences[1:]]


def spliced(one: Example, other: Example, rng: random.Random) -> tuple[Sentence, ...]:
    """Return a passage near the boundary between two examples. Only the teacher can label it."""
    first, second = rng.choice(one.sentences), rng.choice(other.sentences)
    if rng.random() < 0.5:
        first, second = second, first
    choice = rng.random()
    if choice < 0.45:
        cut = rng.uniform(0.25, 0.75)
        return ((*first[: 1 + round(len(first) * cut)], *second[1 + round(len(second) * cut) :]),)
    start = rng.randrange(1, len(first))
    end = start + rng.randint(1, max(1, len(first) // 2))
    if choice < 0.75:
        other_start = rng.randrange(1, len(second))
        return ((*first[:start], *second[other_start:][: end - start], *first[end:]),)
    return ((*first[:start], *first[end:]),)
