"""Chooses the scorer's vocabulary, and gives each entry the pretrained encoder's vector."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import torch
import wordfreq
from transformers import AutoModel, AutoTokenizer

from frisk_core.scorer.weights import STEM_LETTERS, key_of, stem_entry
from frisk_core.text.normalise import fold
from frisk_core.text.tokens import is_foreign_script
from training.examples import Example

# It maps words of like meaning to like vectors, across all nine languages.
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_COMMONEST = {
    "en": 25_000,
    **dict.fromkeys(("es", "pt", "fr", "de"), 6_000),
    "ru": 8_000,
    "zh": 12_000,
    "ja": 7_000,
    "ko": 5_000,
}
_FEWEST_USES = 2
_BATCH = 512


class Words(NamedTuple):
    """The entries in the order of their keys. The first stands for every unknown word."""

    keys: list[int]
    vectors: torch.Tensor


def choose_words(examples: Iterable[Example]) -> Words:
    spellings = _spellings(examples)
    vectors = dict(zip(spellings, _embed(list(spellings.values())), strict=True))
    by_stem = defaultdict(list)
    for word, vector in vectors.items():
        if len(word) >= STEM_LETTERS:
            by_stem[stem_entry(word)].append(vector)
    vectors |= {stem: torch.stack(group).mean(0) for stem, group in by_stem.items()}
    # Where two checksums collide, the word that was chosen first keeps the key.
    by_key = {key_of(word): vector for word, vector in reversed(vectors.items())}
    by_key[0] = torch.zeros_like(vectors["the"])
    keys = sorted(by_key)
    return Words(keys, torch.stack([by_key[key] for key in keys]))


def _spellings(examples: Iterable[Example]) -> dict[str, str]:
    """Map each word, as the scorer will see it, to its spelling with accents."""
    spellings: dict[str, str] = {}
    for language, count in _COMMONEST.items():
        for word in wordfreq.top_n_list(language, count):
            if word.isalpha():
                spellings.setdefault(fold(word), word)
    uses = Counter(
        word for example in examples for sentence in example.sentences for word, _ in sentence
    )
    for word, count in uses.most_common():
        is_clause = is_foreign_script(word) and not "а" <= word[0] <= "я"
        if word and count >= _FEWEST_USES and not is_clause:
            spellings.setdefault(word, word)
        # A single character is the last resort for cutting text that has no spaces.
        for character in word if is_clause else ():
            spellings.setdefault(character, character)
    return spellings


@torch.no_grad()
def _embed(words: list[str]) -> torch.Tensor:
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    encoder = AutoModel.from_pretrained(ENCODER).eval()
    lengths = torch.tensor([len(ids) for ids in tokenizer(words)["input_ids"]])
    vectors = torch.zeros(len(words), encoder.config.hidden_size)
    for batch in lengths.argsort(stable=True).split(_BATCH):
        inputs = tokenizer([words[i] for i in batch.tolist()], padding=True, return_tensors="pt")
        mask = inputs["attention_mask"].unsqueeze(-1)
        vectors[batch] = (encoder(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)
    return torch.nn.functional.normalize(vectors - vectors.mean(0))
