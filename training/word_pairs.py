"""Fits the logistic model of words and word pairs, whose log-odds are added to the student's."""

from __future__ import annotations

import random

import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MultiLabelBinarizer
from torch import Tensor

from frisk_core.scorer.word_pairs import SLOTS, slots_of
from training.augment import varied
from training.examples import Examples
from training.student import Batcher


def fit(examples: Examples, batcher: Batcher) -> tuple[Tensor, Tensor]:
    """Return the weights, by output and slot, and each output's bias."""
    rng = random.Random(torch.initial_seed())
    labelled = [*examples.poisoned, *examples.twins, *examples.honest]
    labelled += [varied(example, examples.honest, rng) for example in labelled]
    slots = [set().union(*(slots_of(batcher.encode(s)) for s in one.sentences)) for one in labelled]
    table = MultiLabelBinarizer(classes=range(SLOTS), sparse_output=True).fit_transform(slots)
    models = [
        LogisticRegression(C=0.5, solver="liblinear", random_state=0).fit(table, labels)
        for labels in ([one.hostile > 0.5 for one in labelled], [one.flagged for one in labelled])
    ]
    weights = torch.cat([torch.from_numpy(model.coef_) for model in models])
    return weights, torch.cat([torch.from_numpy(model.intercept_) for model in models])
