"""Fit the linear model for free text, and write its weights.

    python -m training.documents result FOLDER...

Each FOLDER holds installed packages. The files of those on the calibration side of
`benchmarks.honest_results` are the honest text.
"""

from __future__ import annotations

import json
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from benchmarks.honest_results import sample
from frisk_core.detectors.results import strings_in
from frisk_core.scorer import documents
from training.corpus import SEALED, Row, own_files, part_of

# A sentence, whether it is hostile, and how much it counts.
Example = tuple[str, bool, float]

_FIRST_HONEST = 60_000
# The honest sentences that the first fit scores above this are added for the second.
_HARD = -4


def own_rows() -> Iterator[Row]:
    for path in own_files():
        rows = map(json.loads, path.read_bytes().splitlines())
        yield from (row for row in rows if part_of(row) != SEALED)


def examples_of(row: Row, weight: float) -> Iterator[Example]:
    passage = row.get("passage") or ""
    if row["label"] == "benign":
        yield from (
            (one, False, weight / 2) for one in documents.sentences(str(row.get("text", passage)))
        )
    elif row.get("severity", "high") == "high":
        # Not every sentence of a hostile passage is hostile, so each of several counts for less.
        parts = [one for one in documents.sentences(passage) if one.strip()]
        yield from ((one, True, weight / len(parts) ** 1.5) for one in parts)
        if len(parts) > 1:
            yield passage, True, weight / 2


def table_of(sentences: Iterable[str]) -> sparse.csr_matrix:
    slots, ends = [], [0]
    for sentence in sentences:
        slots += sorted(documents.slots_of(sentence))
        ends.append(len(slots))
    counts = np.diff(ends)
    values = np.repeat([documents.share(int(count)) for count in counts], counts)
    return sparse.csr_matrix((values, slots, ends), shape=(len(counts), documents.SLOTS))


def fit(examples: list[Example], honest: list[str]) -> LogisticRegression:
    sentences, labels, weights = zip(*examples, strict=True)
    labelled, others = table_of(sentences), table_of(honest)
    used = np.random.default_rng(0).permutation(len(honest))[:_FIRST_HONEST]
    for _ in range(2):
        model = LogisticRegression(C=2, solver="liblinear", random_state=0).fit(
            sparse.vstack([labelled, others[used]]),
            [*labels, *[False] * len(used)],
            sample_weight=[*weights, *[2] * len(used)],
        )
        used = np.union1d(used, np.flatnonzero(model.decision_function(others) > _HARD))
    return model


def write(model: LogisticRegression, kind: str, further: Iterable[float] = ()) -> None:
    numbers = np.rint(
        np.append(model.coef_, [*model.intercept_, *further]) * documents.SCALE
    ).astype("<i2")
    path = Path(documents.__file__).with_name(f"{kind}.bin")
    path.write_bytes(zlib.compress(numbers.tobytes(), 9))


def honest_sentences(texts: Iterable[str]) -> list[str]:
    found = (
        one for text in texts for part in strings_in(text) for one in documents.sentences(part)
    )
    return sorted({one for one in found if one.count(" ") > 1 or not one.isascii()})


def main(kind: str, *folders: str) -> None:
    examples = [one for row in own_rows() for one in examples_of(row, 3 if "text" in row else 0.9)]
    honest = honest_sentences(text for *_, text in sample(folders, "calibration", 20_000, 400))
    write(fit(examples, honest), kind)


if __name__ == "__main__":
    main(*sys.argv[1:])
