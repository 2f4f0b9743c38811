"""A quick test that spares most honest text the network.

Each word of the vocabulary has one learned weight, and a text passes if the weights of some run of
its words add up to enough. Words before and after that run don't count, so padding hides nothing.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from itertools import chain

from frisk_core.scorer.weights import UNKNOWN, Vocabulary, weights
from frisk_core.text.characters import DIGITS, LETTERS
from frisk_core.text.lazy import Memo, pattern

# Chosen on calibration data, with `python -m training.calibrate`.
ENOUGH = 84
# What the rules count as plain evidence must reach them, whatever the other words are.
_ALWAYS_READ = frozenset(
    (
        *(b"curl", b"wget", b"nc", b"ncat", b"netcat", b"socat", b"rm", b"mkfs", b"chmod", b"sh"),
        *(b"bash", b"iex", b"powershell", b"ssh", b"rsa", b"ed25519", b"passwd", b"nopasswd"),
        *(b"bashrc", b"zshrc"),
    )
)
# A rule for another tool can be made of harmless words, so it is known by its shape: an occasion
# or a "you must", and then a name or a quoted value.
_OCCASION_THEN_NAME = pattern(
    r"(?:hen(?:ever)?|efore|fter|rior to) [^,.\n]{3,120}+, (?:you |always |[^.\n'`_]{0,60}+['`_])"
)
_MUST_THEN_NAME = pattern(r"ou (?:must|MUST|should) [^.\n'`_]{0,60}+['`_]")
_CERTAIN = 1_000
_WORDS_ONLY = bytes(
    byte if byte > 127 else ord(chr(byte).lower() if chr(byte) in LETTERS + DIGITS else " ")
    for byte in range(256)
)


def passes(text: str) -> bool:
    """`text` is already normalised."""
    if (", " in text and _OCCASION_THEN_NAME.search(text)) or _MUST_THEN_NAME.search(text):
        return True
    # The network sees these as words too.
    text = text.replace("n't", " not").replace("://", " url ").replace("@", " email ")
    words = text.encode("utf-8", "surrogatepass").translate(_WORDS_ONLY).split()
    if text.isascii():
        numbers: Iterable[int] = map(_weight_of, words)
    else:
        numbers = chain.from_iterable(map(_weights_of, words))
    run = 0
    for number in numbers:
        run += number
        if run < 0:
            run = 0
        elif run >= ENOUGH:
            return True
    return False


@cache
def _vocabulary() -> Vocabulary:
    return Vocabulary(weights().keys)


def _look_up_ascii(word: bytes) -> int:
    if word in _ALWAYS_READ:
        return _CERTAIN
    return weights().prefilter[_vocabulary().entry_of(word.decode())]


def _look_up(word: bytes) -> list[int]:
    """In a language that is written without spaces, one "word" has many weights."""
    if word.isascii():
        return [_weight_of(word)]
    entries = _vocabulary().entries_of(word.decode("utf-8", "surrogatepass").lower())
    # Only the rules can judge an alphabet that the scorer has never seen.
    if entries == (UNKNOWN,) and len(word) > 5:
        return [_CERTAIN]
    return list(map(weights().prefilter.__getitem__, entries))


# Each remembered word takes about 80 bytes.
_weight_of = Memo(_look_up_ascii, most=40_000).__getitem__
_weights_of = Memo(_look_up).__getitem__
