"""The small network that ships, in floating point. `frisk_core.scorer.network` runs it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn

from frisk_core.scorer.features import Role
from frisk_core.scorer.weights import (
    CHANNELS,
    DIMENSIONS,
    HIDDEN,
    OUTPUTS,
    UNKNOWN,
    WIDTH,
    Vocabulary,
)
from training.examples import Example, Sentence
from training.words import Words

# The shares of words, of pretrained numbers and of corrections that each training step leaves out.
_FORGOTTEN_WORDS, _DROPPED_NUMBERS, _DROPPED_CORRECTIONS = 0.04, 0.2, 0.3


class Batch(NamedTuple):
    """All sentences in one row of tokens, with enough padding between them that none mix."""

    entries: Tensor
    roles: Tensor
    is_word: Tensor
    # For each output of the convolution, its sentence.
    sentence: Tensor
    # For each window, its first and its last sentence, and its example.
    first: Tensor
    last: Tensor
    example: Tensor
    targets: Tensor


class Batcher:
    def __init__(self, words: Words) -> None:
        self.entries_of = cache(Vocabulary(words.keys).entries_of)

    def encode(self, sentence: Sentence) -> list[tuple[int, Role]]:
        return [(entry, role) for word, role in sentence for entry in self.entries_of(word)]

    def __call__(self, examples: Sequence[Example]) -> Batch:
        padding = [(-1, Role.PLAIN)] * (WIDTH - 1)
        tokens = list(padding)
        owners: list[int] = []
        windows = []
        count = 0
        for number, example in enumerate(examples):
            for index, sentence in enumerate(example.sentences):
                encoded = self.encode(sentence) + padding
                tokens += encoded
                owners += [count] * len(encoded)
                windows += [(count - back, count, number) for back in range(min(index, 1) + 1)]
                count += 1
        entries, roles = torch.tensor(tokens).T
        targets = torch.tensor([(example.hostile, example.flagged) for example in examples])
        first, last, owner = torch.tensor(windows).T
        sentence_of = torch.tensor(owners)
        return Batch(
            entries.clamp(min=0), roles, entries >= 0, sentence_of, first, last, owner, targets
        )


class Embedding(nn.Module):
    """A learned projection of the pretrained vectors, and a correction for each common word."""

    pretrained: Tensor
    slots: Tensor

    def __init__(self, words: Words, common: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("pretrained", words.vectors * words.vectors.shape[1] ** 0.5)
        self.register_buffer("slots", torch.zeros(len(words.keys), dtype=torch.long))
        self.slots[list(common)] = torch.arange(1, len(common) + 1)
        self.corrections = nn.Embedding(len(common) + 1, DIMENSIONS, padding_idx=0)
        self.projection = nn.Linear(words.vectors.shape[1], DIMENSIONS, bias=False)
        nn.init.zeros_(self.corrections.weight)

    def forward(self, entries: Tensor) -> Tensor:
        distinct, places = entries.unique(return_inverse=True)
        pretrained = nn.functional.dropout(
            self.pretrained[distinct], _DROPPED_NUMBERS, self.training
        )
        slots = self.slots[distinct]
        if self.training:
            # Without this, what is learned of a word would not reach its synonyms and translations.
            slots = slots * (torch.rand(len(slots)) > _DROPPED_CORRECTIONS)
        vectors: Tensor = self.projection(pretrained) + self.corrections(slots)
        return nn.functional.embedding(places, vectors)


class Student(nn.Module):
    def __init__(
        self, embedding: nn.Module, channels: int = CHANNELS, dropout: float = 0.15
    ) -> None:
        super().__init__()
        self.embedding = embedding
        self.roles = nn.Embedding(len(Role), DIMENSIONS, padding_idx=Role.PLAIN)
        self.convolution = nn.Linear(WIDTH * DIMENSIONS, channels)
        self.hidden = nn.Linear(channels, HIDDEN)
        self.output = nn.Linear(HIDDEN, OUTPUTS)
        self.dropout = nn.Dropout(dropout)
        with torch.no_grad():
            self.roles.weight *= 0.3

    def forward(self, batch: Batch) -> Tensor:
        """Return the log-odds of each example: those of its worst window."""
        entries = batch.entries
        if self.training:
            entries = entries.masked_fill(torch.rand(len(entries)) < _FORGOTTEN_WORDS, UNKNOWN)
        vectors = (self.embedding(entries) + self.roles(batch.roles)) * batch.is_word[:, None]
        count = len(batch.sentence)
        channels = self.convolution(torch.cat([vectors[i : i + count] for i in range(WIDTH)], 1))
        pooled = torch.segment_reduce(channels, "max", lengths=batch.sentence.bincount()).relu()
        windows = torch.maximum(pooled[batch.first], pooled[batch.last])
        scores = self.output(self.hidden(self.dropout(windows)).relu())
        return torch.segment_reduce(scores, "max", lengths=batch.example.bincount())


@torch.no_grad()
def predict(student: Student, batcher: Batcher, examples: Sequence[Example]) -> Tensor:
    student.eval()
    starts = range(0, len(examples), 256)
    return torch.cat([student(batcher(examples[start : start + 256])) for start in starts])
