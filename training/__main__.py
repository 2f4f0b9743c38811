"""Rebuild the scorer's weights from a corpus folder: `make train CORPUS=DIR`.

The slow stages are cached under `.cache/training`, so a stopped run goes on from there. Delete
that folder after changing the teacher or the vocabulary.
"""

from __future__ import annotations

import argparse
import logging
import sys
from pathlib import Path

import joblib
import torch

from frisk_core import FriskError
from training import stages
from training.corpus import read_rows
from training.examples import Examples, examples_of
from training.quantise import file_of, weights_of

ROOT = Path(__file__).resolve().parents[1]
WEIGHTS = ROOT / "frisk_core" / "scorer" / "weights.bin"
MOST_BYTES = 3_000_000


def _digest(examples: Examples) -> str:
    """The examples are slow to pickle, so the cache knows them by this instead."""
    return str(joblib.hash(repr(examples)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="DIR", help="a folder of JSON Lines files")
    parser.add_argument("--output", type=Path, default=WEIGHTS, metavar="FILE")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("training").setLevel(logging.INFO)
    # Sums of floats depend on their order, which depends on the number of threads.
    torch.set_num_threads(1)
    cached = joblib.Memory(ROOT / ".cache" / "training", verbose=0).cache

    examples = examples_of(read_rows(options.corpus))
    key = _digest(examples)
    words = cached(stages.vocabulary, ignore=["examples"])(key, examples)
    assistant = cached(stages.assistant, ignore=["examples", "words"])(key, examples, words)
    hard = cached(stages.hard_examples, ignore=["examples"])(key, examples)
    teacher = cached(stages.teacher, ignore=["examples", "hard"])(key, examples, hard)
    label = cached(stages.taught, ignore=["examples", "hard", "model"])
    taught = label(key, examples, hard, teacher)
    taught = stages.blended(taught, words, assistant)
    student = stages.student(examples, words, taught)
    prefilter = stages.prefilter(examples, words, taught, student)

    data = file_of(weights_of(student, words.keys, prefilter, stages.pairs(examples, words)))
    if len(data) > MOST_BYTES:
        raise FriskError(f"the weights take {len(data):,} bytes. Choose fewer words in words.py.")
    options.output.write_bytes(data)
    print(f"Wrote {options.output}, {len(data):,} bytes. Next: python -m training.calibrate DIR")


if __name__ == "__main__":
    try:
        main()
    except (FriskError, OSError) as error:
        sys.exit(f"error: {error}")
