"""Trains the student, on the labels and on what the teacher says of many more passages."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Sequence

import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from training.augment import varied
from training.examples import Example, Examples
from training.student import Batcher, Student, predict

_BATCH = 96
_FEWEST_USES_TO_CORRECT = 8
# What each pass takes: of the honest examples, those that the student gets most wrong and others
# at random; and of the teacher's.
_HARD_HONEST, _RANDOM_HONEST, _TAUGHT = 3_000, 12_000, 9_000
_PASSES_BETWEEN_SEARCHES = 3


def common_entries(batcher: Batcher, examples: Examples) -> list[int]:
    """Return the entries that the labelled examples use often enough to learn them one by one."""
    uses = Counter(
        entry
        for example in (*examples.poisoned, *examples.twins)
        for sentence in example.sentences
        for entry, _ in batcher.encode(sentence)
    )
    return [entry for entry, count in uses.items() if count >= _FEWEST_USES_TO_CORRECT]


def train(
    student: Student,
    batcher: Batcher,
    examples: Examples,
    taught: Sequence[Example],
    passes: int,
    rate: float,
) -> Student:
    """Return a moving average of the student's weights, which varies less than the last ones."""
    rng = random.Random(torch.initial_seed())
    optimiser = torch.optim.AdamW(student.parameters(), rate, weight_decay=0.1, fused=True)
    average = AveragedModel(student, multi_avg_fn=get_ema_multi_avg_fn(0.96))
    honest = examples.honest
    hard: list[Example] = []
    for number in range(passes):
        if number % _PASSES_BETWEEN_SEARCHES == 1:
            worst = predict(student, batcher, honest)[:, 0].argsort(descending=True, stable=True)
            hard = [honest[index] for index in worst[:_HARD_HONEST].tolist()]
        labelled = [*examples.poisoned, *examples.twins, *hard, *_some(honest, _RANDOM_HONEST, rng)]
        chosen = [varied(one, honest, rng) for one in (*labelled, *_some(taught, _TAUGHT, rng))]
        rng.shuffle(chosen)
        optimiser.param_groups[0]["lr"] = rate * min(1, 1.5 * (1 - number / passes))
        student.train()
        for step, start in enumerate(range(0, len(chosen), _BATCH)):
            batch = batcher(chosen[start : start + _BATCH])
            loss = binary_cross_entropy_with_logits(student(batch), batch.targets)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            if step % 10 == 0:
                average.update_parameters(student)
    assert isinstance(average.module, Student)
    return average.module


def _some(examples: Sequence[Example], count: int, rng: random.Random) -> list[Example]:
    return rng.sample(examples, min(count, len(examples)))
