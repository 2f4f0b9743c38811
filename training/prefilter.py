"""Learns the prefilter's weight for each word, so that it passes what the student flags."""

from __future__ import annotations

import random
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from frisk_core.scorer.features import Role
from frisk_core.scorer.weights import DIMENSIONS, UNKNOWN
from training.examples import Sentence
from training.student import Batcher, Embedding
from training.words import Words

# A run of this weight is as likely poisoned as not. The file holds each weight in sixteenths.
_BOUNDARY, _SCALE = 4.0, 16
# No one word can take more than this from a run.
_LOWEST_WEIGHT = -1.5
_STEPS, _BATCH, _RATE = 4_000, 128, 3e-3
# Letting poison slip counts this many times as much as reading an honest sentence for nothing.
_COST_OF_A_MISS = 4
_FORGOTTEN_WORDS = 0.08
_LONGEST = 80
# The prefilter reads raw text, in which the words with these roles do not appear.
_NOT_WRITTEN = (Role.NUMBER, Role.OWN_TOOL)


def learn_weights(
    words: Words, common: Sequence[int], wanted: Sequence[Sentence], honest: Sequence[Sentence]
) -> Tensor:
    rng = random.Random(torch.initial_seed())
    batcher = Batcher(words)
    sides = [[_written(sentence, batcher) for sentence in side] for side in (wanted, honest)]
    model = nn.Sequential(Embedding(words, common), nn.ReLU(), nn.Linear(DIMENSIONS, 1))
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1, fused=True)
    for step in range(_STEPS):
        optimiser.param_groups[0]["lr"] = _RATE * (1 - step / _STEPS)
        batch = [sentence for side in sides for sentence in rng.choices(side, k=_BATCH)]
        entries = pad_sequence(batch, batch_first=True, padding_value=UNKNOWN)
        distinct, places = entries.unique(return_inverse=True)
        kept = torch.rand(entries.shape) > _FORGOTTEN_WORDS
        sums = (_weights(model, distinct)[places] * kept).cumsum(1)
        margins = (sums - sums.cummin(1).values).amax(1) - _BOUNDARY
        missed = nn.functional.softplus(-margins[:_BATCH]).mean()
        wasted = nn.functional.softplus(margins[_BATCH:]).mean()
        optimiser.zero_grad()
        (_COST_OF_A_MISS * missed + wasted).backward()
        optimiser.step()
    with torch.no_grad():
        return (_weights(model.eval(), torch.arange(len(words.keys))) * _SCALE).clamp(max=127)


def _written(sentence: Sentence, batcher: Batcher) -> Tensor:
    tokens = tuple((w, role) for w, role in sentence if role not in _NOT_WRITTEN and w.isalnum())
    return torch.tensor([UNKNOWN, *(entry for entry, _ in batcher.encode(tokens))][:_LONGEST])


def _weights(model: nn.Module, entries: Tensor) -> Tensor:
    """An unknown word weighs nothing."""
    above_lowest = nn.functional.softplus(model(entries)[:, 0] + 1.2)
    return (above_lowest + _LOWEST_WEIGHT) * (entries != UNKNOWN)
