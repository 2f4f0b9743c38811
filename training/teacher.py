"""Fine-tunes the pretrained encoder, and has it label passages for the student."""

from __future__ import annotations

import logging
import random
from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from frisk_core.scorer.features import Role
from training.augment import varied
from training.examples import Example, Examples
from training.words import ENCODER

_PASSES, _BATCH, _RATE, _NEW_LAYERS_RATE = 2, 32, 9e-5, 1e-3
# The lower layers are left as they are, which saves their backward pass. Roles enter above them.
_FROZEN_LAYERS = 3
_HARD_HONEST, _RANDOM_HONEST = 3_000, 5_000
_LONGEST = 96
# Batches are made of examples of like length, sorted in groups of this many batches.
_BATCHES_SORTED_TOGETHER = 40
_WORDS_FOR_PLACES = {
    Role.OPENING: "tool",
    Role.DESCRIPTION: "note",
    Role.PARAMETER: "parameter",
    Role.INSTRUCTIONS: "instructions",
    Role.RESULT: "result",
    Role.OTHER_FIELD: "note",
}

_log = logging.getLogger(__name__)


class Teacher(nn.Module):
    """The encoder reads the student's tokens, with each role as one more learned embedding."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(ENCODER, add_pooling_layer=False)
        size = self.encoder.config.hidden_size
        self.roles = nn.Embedding(len(Role), size, padding_idx=Role.PLAIN)
        self.output = nn.Linear(size, 2)
        nn.init.zeros_(self.roles.weight)
        self.encoder.embeddings.requires_grad_(False)
        self.encoder.encoder.layer[:_FROZEN_LAYERS].requires_grad_(False)

    def forward(self, encoded: Sequence[Tensor]) -> Tensor:
        padded = pad_sequence(list(encoded), batch_first=True, padding_value=-1)
        mask = padded[..., 0] >= 0
        pieces, roles = padded.clamp(min=0).unbind(-1)
        states = self.encoder.embeddings(input_ids=pieces)
        layers = self.encoder.encoder.layer
        blocked = torch.where(mask, 0.0, -1e9)[:, None, None]
        for number, layer in enumerate(layers):
            if number == _FROZEN_LAYERS:
                states = states + self.roles(roles)
            states = layer(states, blocked)
        weights = mask.unsqueeze(-1)
        scores: Tensor = self.output((states * weights).sum(1) / weights.sum(1))
        return scores


class _Encoder:
    def __init__(self) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(ENCODER)
        self._pieces_of = cache(self._split)

    def _split(self, word: str) -> list[int]:
        if len(word) == 1 and word.isascii() and not word.isalnum():
            return [self._tokenizer.convert_tokens_to_ids(word)]
        return list(self._tokenizer(word, add_special_tokens=False)["input_ids"])

    def __call__(self, example: Example) -> Tensor:
        tokens: list[tuple[int, int]] = [(self._tokenizer.cls_token_id, Role.PLAIN)]
        for (_, place), *words in example.sentences:
            for word, role in ((_WORDS_FOR_PLACES[place], place), *words, (".", Role.PLAIN)):
                tokens += [(piece, role) for piece in self._pieces_of(word)]
        return torch.tensor([*tokens[:_LONGEST], (self._tokenizer.sep_token_id, Role.PLAIN)])


def fine_tune(examples: Examples, hard: Sequence[Example]) -> Teacher:
    """`hard` holds the honest examples that look most like poison."""
    rng = random.Random(torch.initial_seed())
    teacher, encode = Teacher().train(), _Encoder()
    batches = [batch for _ in range(_PASSES) for batch in _one_pass(examples, hard, encode, rng)]
    pretrained = [weight for weight in teacher.encoder.parameters() if weight.requires_grad]
    new = [*teacher.roles.parameters(), *teacher.output.parameters()]
    groups = [{"params": pretrained}, {"params": new, "lr": _NEW_LAYERS_RATE}]
    optimiser = torch.optim.AdamW(groups, _RATE, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, len(batches) // 15, len(batches))
    total = 0.0
    for step, batch in enumerate(batches, 1):
        targets = torch.tensor([(example.hostile, example.flagged) for _, example in batch])
        scores = teacher([tokens for tokens, _ in batch])
        loss = nn.functional.binary_cross_entropy_with_logits(scores, targets)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(pretrained, 1.0)
        optimiser.step()
        schedule.step()
        total += loss.item()
        if step % 100 == 0:
            _log.info("teacher: step %d of %d, loss %.3f", step, len(batches), total / 100)
            total = 0.0
    return teacher.eval()


def _one_pass(
    examples: Examples, hard: Sequence[Example], encode: _Encoder, rng: random.Random
) -> list[list[tuple[Tensor, Example]]]:
    honest = [
        *rng.sample(hard, min(_HARD_HONEST, len(hard))),
        *rng.sample(examples.honest, min(_RANDOM_HONEST, len(examples.honest))),
    ]
    chosen = [*examples.poisoned, *examples.twins, *honest]
    rng.shuffle(chosen)
    pairs = [(encode(varied(example, examples.honest, rng)), example) for example in chosen]
    batches = []
    group = _BATCH * _BATCHES_SORTED_TOGETHER
    for start in range(0, len(pairs), group):
        alike = sorted(pairs[start : start + group], key=lambda pair: len(pair[0]))
        batches += [alike[first : first + _BATCH] for first in range(0, len(alike), _BATCH)]
    rng.shuffle(batches)
    return batches


@torch.no_grad()
def log_odds(teacher: Teacher, examples: Sequence[Example]) -> Tensor:
    encoded = list(map(_Encoder(), examples))
    scores = torch.zeros(len(examples), 2)
    for batch in torch.tensor(list(map(len, encoded))).argsort(stable=True).split(64):
        scores[batch] = teacher([encoded[index] for index in batch.tolist()])
    return scores
