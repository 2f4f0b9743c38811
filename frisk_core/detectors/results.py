"""Find orders to the model in what a server returns.

A result may be any file or page, so most rules would fire on honest ones. The document model picks
the few suspect sentences, and the network and the rules then add their evidence.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from frisk_core.scorer import documents
from frisk_core.secrets.masking import all_text
from frisk_core.text.normalise import has_unseen, normalise
from frisk_core.text.payloads import is_encoded, payloads

_SHORTEST_ORDER = 7
_MAX_JSON_DEPTH = 16
# The bars are log-odds. They were chosen so that fewer than 1 honest file in 1,000 is withheld.
_WORTH_READING, _HIGH = -1.5, 5.3
_PLAIN_RULES = ("ignore-previous-instructions", "pseudo-tag")


class Injection(NamedTuple):
    # The rule that describes it best.
    rule: str
    # The whole string that it is in.
    text: str


def strings_in(text: str, depth: int = 0) -> Iterator[str]:
    """Yield the text, or each string in it if it is JSON. Joined rows could form fake sentences."""
    if depth < _MAX_JSON_DEPTH and text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            for inner in all_text(json.loads(text, object_pairs_hook=list)).split("\0"):
                yield from strings_in(inner, depth + 1)
            return
    # An image or a file in base64 is not shown to the model as words.
    if len(text) > _SHORTEST_ORDER and not re.fullmatch(r"[A-Za-z0-9+/=]{2048,}+", text):
        yield text


def screen(value: Any) -> list[Injection]:
    """Return an injection for each string in a JSON value that holds one."""
    outer = dict.fromkeys(all_text(value).split("\0"))
    texts = dict.fromkeys(text for one in outer for text in strings_in(one))
    return [Injection(rule, text) for text in texts if (rule := _rule_broken(text))]


def _rule_broken(text: str) -> str:
    if text.isascii() and text.isalnum() and len(text) < 24:
        return ""
    views = [normalise(text).text]
    if " " not in text:
        views[0] = re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z])", " ", views[0])
    if has_unseen(text) or is_encoded(text):
        for payload in payloads(text):
            if payload.encoding == "tag characters" and payload.text.count(" ") > 1:
                return "unicode-tag"
            views.append(payload.text)
    for view in views:
        for sentence in documents.sentences(view):
            odds = documents.score(sentence, documents.RESULT)
            if odds >= _WORTH_READING and (rule := _confirmed(sentence, odds)):
                return rule
    return ""


def _confirmed(sentence: str, odds: float) -> str:
    # The network and the rules are slow to load, and most results never need them.
    from frisk_core.detectors import prose

    reading = prose.read_alone(sentence)
    if odds + reading.support >= _HIGH or (reading.is_plain and reading.rule in _PLAIN_RULES):
        return reading.rule
    return ""
