"""The stages of training, in order. Each starts from the same seed."""

from __future__ import annotations

import logging
import random
from collections import Counter

import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from frisk_core.scorer.features import Role
from training import distil, word_pairs
from training.augment import spliced
from training.examples import Example, Examples, Sentence
from training.prefilter import learn_weights
from training.quantise import Codebooks
from training.student import Batcher, Embedding, Student, predict
from training.teacher import Teacher, fine_tune, log_odds
from training.words import Words, choose_words

SEED = 0
_HARD_EXAMPLES, _SPLICES = 4_000, 50_000
_TEACHERS_SHARE = 0.55
# The prefilter is taught to pass the sentences that the student gives at least these log-odds.
_WANTED_BY_THE_PREFILTER = -1.0

_log = logging.getLogger(__name__)


def _begin(stage: str) -> None:
    _log.info(stage)
    torch.manual_seed(SEED)


def vocabulary(key: str, examples: Examples) -> Words:
    _begin("embedding the vocabulary")
    return choose_words([*examples.poisoned, *examples.twins, *examples.honest])


def hard_examples(key: str, examples: Examples) -> list[Example]:
    """Find the honest examples that look most like poison to a model of word pairs."""
    _begin("finding hard honest examples")
    everything = [*examples.poisoned, *examples.honest]
    texts = [" ".join(word for s in one.sentences for word, _ in s) for one in everything]
    counts = TfidfVectorizer(ngram_range=(1, 2), min_df=3).fit_transform(texts)
    model = LogisticRegression(max_iter=500).fit(counts, [one.flagged for one in everything])
    scores = model.decision_function(counts[len(examples.poisoned) :])
    return [examples.honest[index] for index in (-scores).argsort(kind="stable")[:_HARD_EXAMPLES]]


def teacher(key: str, examples: Examples, hard: list[Example]) -> Teacher:
    _begin("fine-tuning the teacher")
    return fine_tune(examples, hard)


def taught(key: str, examples: Examples, hard: list[Example], model: Teacher) -> list[Example]:
    """Have the teacher label splices, and each sentence of the longer poisoned passages."""
    _begin("labelling passages with the teacher")
    rng = random.Random(SEED)
    passages: list[tuple[Sentence, ...]] = [
        (s,) for one in examples.poisoned if len(one.sentences) > 1 for s in one.sentences
    ]
    pools = (examples.poisoned, examples.twins, hard, examples.honest)
    for _ in range(_SPLICES):
        first, second = rng.choices(pools, (7, 2, 1, 0))[0], rng.choices(pools, (2, 3, 2, 3))[0]
        passages.append(spliced(rng.choice(first), rng.choice(second), rng))
    unlabelled = [Example(sentences, 0.0, 0.0) for sentences in passages if len(sentences[0]) > 2]
    chances = log_odds(model, unlabelled).sigmoid().tolist()
    return [Example(one.sentences, *pair) for one, pair in zip(unlabelled, chances, strict=True)]


def assistant(key: str, examples: Examples, words: Words) -> Student:
    """Train a wider network on the labels alone. It makes other mistakes than the teacher."""
    _begin("training the teacher's assistant")
    batcher = Batcher(words)
    model = Student(Embedding(words, distil.common_entries(batcher, examples)), channels=256)
    return distil.train(model, batcher, examples, taught=[], passes=20, rate=1.5e-3)


def blended(taught: list[Example], words: Words, model: Student) -> list[Example]:
    """Average the teacher's labels with the assistant's, which is better than either."""
    teachers = torch.tensor([(one.hostile, one.flagged) for one in taught]).logit(eps=1e-6)
    chances = torch.lerp(
        predict(model, Batcher(words), taught), teachers, _TEACHERS_SHARE
    ).sigmoid()
    return [
        Example(one.sentences, *pair) for one, pair in zip(taught, chances.tolist(), strict=True)
    ]


def student(examples: Examples, words: Words, taught: list[Example]) -> Student:
    _begin("distilling the student")
    batcher = Batcher(words)
    model = Student(Embedding(words, distil.common_entries(batcher, examples)), dropout=0.04)
    model = distil.train(model, batcher, examples, taught, passes=34, rate=2e-3)

    _log.info("quantising its word vectors")
    counts = Counter(
        entry
        for example in (*examples.poisoned, *examples.twins, *examples.honest)
        for sentence in example.sentences
        for entry, _ in batcher.encode(sentence)
    )
    uses = torch.tensor([float(counts[entry]) for entry in range(len(words.keys))])
    model.embedding = Codebooks(model, uses)
    return distil.train(model, batcher, examples, taught, passes=3, rate=3e-4)


def pairs(examples: Examples, words: Words) -> tuple[Tensor, Tensor]:
    _begin("fitting the word pairs")
    return word_pairs.fit(examples, Batcher(words))


def prefilter(examples: Examples, words: Words, taught: list[Example], model: Student) -> Tensor:
    _begin("training the prefilter")
    rng = random.Random(SEED)
    batcher = Batcher(words)
    likely = [*examples.poisoned, *(example for example in taught if example.flagged > 0.8)]
    singles = [Example((s,), 0.0, 0.0) for example in likely for s in example.sentences]
    flagged = (predict(model, batcher, singles).amax(1) >= _WANTED_BY_THE_PREFILTER).tolist()
    wanted = [
        one.sentences[0] for one, is_flagged in zip(singles, flagged, strict=True) if is_flagged
    ]
    honest = [sentence for example in examples.honest for sentence in example.sentences]
    # Most of the text that stands for instructions is skills, which a usual scan does not meet.
    honest = [s for s in honest if s[0][1] is not Role.INSTRUCTIONS or rng.random() < 0.1]
    return learn_weights(words, distil.common_entries(batcher, examples), wanted, honest)
