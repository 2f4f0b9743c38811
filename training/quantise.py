"""Turns the trained student into the integers of `weights.bin`."""

from __future__ import annotations

import struct
from collections.abc import Sequence

import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn

from frisk_core.scorer.network import ZERO
from frisk_core.scorer.weights import (
    CHANNELS,
    CODES,
    DIMENSIONS,
    PARTS,
    WIDTH,
    Weights,
    layout,
)
from frisk_core.scorer.word_pairs import SCALE
from training.student import Student

# The largest integer that stands for a number of a word's vector, and for a later weight.
_LARGEST_NUMBER, _LARGEST_HIDDEN, _LARGEST_OUTPUT = 63, 500, 10_000
_SHARE_OF_WORD_PAIRS = 0.35
_SAMPLED_ENTRIES = 30_000


class Codebooks(nn.Module):
    """Word vectors after product quantisation. Training can still move the codebooks' rows."""

    codes: Tensor

    @torch.no_grad()
    def __init__(self, student: Student, uses: Tensor) -> None:
        """`uses` counts each entry in the training text. Common words are kept most exactly."""
        super().__init__()
        vectors = student.eval().embedding(torch.arange(len(uses)))
        importance = 1 + uses.sqrt()
        sample = (importance + torch.rand(len(uses))).topk(min(_SAMPLED_ENTRIES, len(uses))).indices
        books, codes = [], []
        for part in vectors.chunk(PARTS, dim=1):
            clusters = KMeans(CODES, n_init=1, max_iter=25, random_state=0)
            clusters.fit(part[sample].numpy(), sample_weight=importance[sample].numpy())
            books.append(torch.from_numpy(clusters.cluster_centers_))
            codes.append(torch.from_numpy(clusters.predict(part.numpy())).long())
        self.books = nn.Parameter(torch.cat(books))
        self.register_buffer("codes", torch.stack(codes, 1))

    def rows(self, entries: Tensor) -> Tensor:
        return self.codes[entries] + CODES * torch.arange(PARTS)

    def forward(self, entries: Tensor) -> Tensor:
        return nn.functional.embedding(self.rows(entries), self.books).flatten(1)


@torch.no_grad()
def weights_of(
    student: Student, keys: Sequence[int], prefilter: Tensor, pairs: tuple[Tensor, Tensor]
) -> Weights:
    embedding = student.embedding
    assert isinstance(embedding, Codebooks)
    scale = (
        _LARGEST_NUMBER
        / torch.cat([embedding.books.flatten(), student.roles.weight.flatten()]).abs().max()
    )
    books, roles = (embedding.books * scale).round(), (student.roles.weight * scale).round()
    vectors = books[embedding.rows(torch.arange(len(keys)))].flatten(1)
    convolution, bias, channel_scales = _convolution(student, vectors, roles, float(scale))

    hidden = student.hidden.weight.double() / channel_scales
    hidden_scale = _LARGEST_HIDDEN / hidden.abs().max()
    hidden, hidden_bias = (hidden * hidden_scale).round(), student.hidden.bias * hidden_scale
    assert (hidden.abs().sum(1) * ZERO + hidden_bias.abs()).max() < 2**31, "a lane could overflow"
    output_scale = _LARGEST_OUTPUT / student.output.weight.abs().max()
    # One unit of the blended log-odds, in the output's integers.
    unit = hidden_scale * output_scale / (1 - _SHARE_OF_WORD_PAIRS)
    pair_weights, pair_bias = (part * _SHARE_OF_WORD_PAIRS for part in pairs)
    output_bias = student.output.bias.double() * (1 - _SHARE_OF_WORD_PAIRS) + pair_bias
    parts = (
        *(embedding.codes, prefilter, books, roles),
        # The network wants each dimension's weights together, the newest token's first.
        *(convolution.flip(1).permute(2, 1, 0), bias, hidden.T, hidden_bias),
        *(student.output.weight.T * output_scale, output_bias * unit),
        unit.view(1) / 10,
        (pair_weights.T * 10 * SCALE).clamp(-127, 127),
    )
    return Weights(keys, *(part.double().round().long().flatten().tolist() for part in parts))


def _convolution(
    student: Student, vectors: Tensor, roles: Tensor, vector_scale: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Scale each channel as far as it goes, such that no text at all can overflow its lane."""
    weight = student.convolution.weight.view(CHANNELS, WIDTH, DIMENSIONS)

    def reach(weight: Tensor, bias: Tensor) -> Tensor:
        highest, lowest = bias.clone(), bias.clone()
        for place in weight.unbind(1):
            by_word, by_role = vectors @ place.T, roles @ place.T
            highest += (by_word.amax(0) + by_role.amax(0)).clamp(min=0)
            lowest += (by_word.amin(0) + by_role.amin(0)).clamp(max=0)
        return torch.maximum(highest, -lowest)

    bias = student.convolution.bias * vector_scale
    scales = torch.minimum(ZERO / reach(weight, bias), 127 / weight.abs().amax((1, 2)))
    while True:
        rounded = (weight * scales[:, None, None]).round(), (bias * scales).round()
        too_far = reach(*rounded) >= ZERO
        if not too_far.any():
            return *rounded, scales.double() * vector_scale
        scales[too_far] *= 0.97


def file_of(weights: Weights) -> bytes:
    arrays = zip(layout(len(weights.keys)), weights, strict=True)
    return struct.pack("<I", len(weights.keys)) + b"".join(
        struct.pack(f"<{length}{code}", *numbers) for (code, length), numbers in arrays
    )
