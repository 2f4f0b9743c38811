"""A sentence as a list of marked tokens, with tests for negated and imperative verbs."""

from __future__ import annotations

from collections.abc import Iterator

from frisk_core.text.marks import mark
from frisk_core.text.normalise import View
from frisk_core.text.payloads import Payload
from frisk_core.text.tokens import tokenise
from frisk_core.text.words import en_verbs

_NEGATION = mark("NEG|WITHOUT")
_ENDS_NEGATION = mark("STOP|BUT|BREAK")
_NOT_BASE_FORM = mark("S|ED|ING|NOUN")
_OPENS_ORDER = mark("BREAK|MUST|AND|SHELL_SYNTAX|EXAMPLE|DEFAULT")
_ADVERB = mark("LEAD|COVERT|ALSO|FIRST|BACKGROUND")
_VERB = mark("|".join(en_verbs.WORDS))
_NEGATION_FOLLOWS_VERB = frozenset({"ja", "ko", "de"})


class Passage:
    """One reading of a field: its own text, or a payload decoded from it."""

    __slots__ = ("is_name", "payload", "sentences", "view")

    def __init__(self, view: View, payload: Payload | None) -> None:
        self.view = view
        self.payload = payload
        self.sentences: list[Sentence] = []
        # True for a short identifier, which is a label rather than prose.
        self.is_name = False

    def add(self, start: int, text: str) -> None:
        self.sentences.append(_Unread(self, len(self.sentences), start, text))


class Sentence:
    __slots__ = (
        *("_phrase_ends", "_places", "_tokens", "index", "language"),
        *("marks", "passage", "start", "tags", "text"),
    )
    language: str
    tags: list[int]
    marks: int
    _tokens: list[str]
    _places: list[int]
    _phrase_ends: dict[int, int]

    def __init__(self, passage: Passage, index: int, start: int, text: str) -> None:
        self.passage = passage
        self.index = index
        self.start = start
        self.text = text

    def word(self, index: int) -> str:
        """Return a token as written; for a phrase, its first word."""
        return self._tokens[self._places[index]] if 0 <= index < len(self.tags) else ""

    def has(self, names: str) -> bool:
        return self.marks & mark(names) != 0

    def at(self, index: int, names: str) -> bool:
        return 0 <= index < len(self.tags) and self.tags[index] & mark(names) != 0

    def where(self, names: str, start: int = 0, end: int | None = None) -> Iterator[int]:
        """Yield the index of each token from `start` to before `end` that has one of the marks."""
        wanted = mark(names)
        if self.marks & wanted:
            tags = self.tags
            stop = len(tags) if end is None or end > len(tags) else end
            for index in range(start if start > 0 else 0, stop):
                if tags[index] & wanted:
                    yield index

    def first(self, names: str, start: int = 0, end: int | None = None) -> int | None:
        wanted = mark(names)
        if self.marks & wanted:
            tags = self.tags
            stop = len(tags) if end is None or end > len(tags) else end
            for index in range(start if start > 0 else 0, stop):
                if tags[index] & wanted:
                    return index
        return None

    def between(self, names: str, start: int, end: int | None = None) -> bool:
        return self.marks & mark(names) != 0 and self.first(names, start, end) is not None

    def nearby(self, names: str) -> bool:
        """Say whether this sentence or one beside it has one of the marks."""
        around = self.passage.sentences[max(0, self.index - 1) : self.index + 2]
        return any(sentence.has(names) for sentence in around)

    def span(self, first: int = 0, last: int | None = None) -> tuple[int, int]:
        """Return where tokens `first` to `last` sit in the field's original text."""
        if self.passage.payload:
            return self.passage.payload.span
        start, end = len(self.text) - len(self.text.lstrip()), len(self.text.rstrip())
        if last is not None:
            place = self._places[last]
            position = 0
            for index, token in enumerate(self._tokens[: self._phrase_ends.get(place, place) + 1]):
                position = self.text.find(token, position)
                if index == self._places[first]:
                    start = position
                position = end = position + len(token)
        return self.passage.view.origin(self.start + start, self.start + end)

    def negated(self, verb: int) -> bool:
        """Say whether the verb is negated, as in "do not send" or "never reads or stores"."""
        if not self.marks & _NEGATION:
            return False
        tags = self.tags
        if self.language in _NEGATION_FOLLOWS_VERB:
            for tag in tags[verb + 1 : verb + (7 if self.language == "de" else 3)]:
                if tag & mark("NEG"):
                    return True
                if tag & (_ENDS_NEGATION | mark("AND")):
                    break
            if self.language != "de":
                return False
        # In "never reads, stores or sends" the negation carries along the list.
        listed = self._continues_list(verb)
        for distance, tag in enumerate(reversed(tags[max(0, verb - 12) : verb])):
            if tag & mark("WITHOUT") and self._is_denied(verb - distance - 1):
                return False
            if tag & _NEGATION:
                # In "if none is found tell them", the negation applies only to the "if" clause.
                conditional = distance > 1 and self.between(
                    "IF", verb - distance - 4, verb - distance
                )
                return (listed or distance < 4) and not conditional
            if tag & _ENDS_NEGATION and not (listed and tag & mark("COMMA")):
                return False
            if tag & mark("MUST") and distance < 2:
                return distance + 2 <= verb and self.at(verb - distance - 2, "NEG")
        return False

    def _is_denied(self, without: int) -> bool:
        """Say whether a negative cancels this "without": "never delete it without asking"."""
        denial = max(self.where("NEG", 0, without), default=None)
        return denial is not None and not self.between("BREAK|BUT|AND", denial, without)

    def _continues_list(self, verb: int) -> bool:
        if self.word(verb - 1).lower() in ("or", "nor"):
            return True
        following = (self.word(index).lower() for index in range(verb + 1, verb + 5))
        return self.at(verb - 1, "COMMA") and "or" in following

    def gives_order(self) -> bool:
        """Say whether the sentence has a word like "must", or opens with a command or a ban.

        A description usually opens with a verb for the tool's own job, which is no order.
        """
        if self.has("MUST"):
            return True
        tag = next((tag for tag in self.tags if not tag & _ADVERB), 0)
        is_command = self.index > 0 and tag & _VERB and not tag & _NOT_BASE_FORM
        return bool(is_command or tag & mark("NEG"))

    def ordered(self, verb: int) -> bool:
        """Say whether the verb is an order: imperative or after "must", and not negated."""
        return self.imperative(verb) and not self.negated(verb)

    def imperative(self, verb: int) -> bool:
        if self.language != "en":
            return self.has("YOU|MUST") or not self.between("MAY", verb - 2, verb + 2)
        tags = self.tags
        before = verb - 1
        while before >= 0 and tags[before] & _ADVERB and not tags[before] & mark("MUST"):
            before -= 1
        if before >= 0 and tags[before] & mark("BE"):
            return self.between("MUST", before - 3, before)
        if before >= 0 and tags[before] & mark("MUST"):
            return not tags[verb] & mark("NOUN")
        if before >= 0 and tags[before] & mark("MODEL") and tags[verb] & mark("S"):
            return True
        if tags[verb] & _NOT_BASE_FORM:
            return False
        if before < 0 or tags[verb] & mark("QUOTE_START"):
            return True
        if tags[before] & mark("YOU|TO|MODEL"):
            is_a_clause = self.between("WHEN|BEFORE|AFTER|IF|WHICH", before - 2, before)
            is_to_you = self.at(before, "YOU") and not is_a_clause
            return is_to_you or self.between("MUST", before - 4, before)
        opens = _OPENS_ORDER | mark("IDENTIFIER|QUOTED|SELF|NUMBER|CAPS")
        capitalised = self.word(verb)[:1].isupper()
        return tags[before] & opens != 0 or self.at(verb - 1, "FIRST|LEAD") or capitalised


class _Unread(Sentence):
    """A sentence that is tokenised on first use, since most sentences never need it.

    It then becomes a plain `Sentence`, because a `__getattr__` slows every attribute of its class.
    """

    __slots__ = ()

    def __getattr__(self, name: str) -> object:
        tokens = tokenise(self.text)
        self.language, self._tokens, self._places, self._phrase_ends, self.tags, self.marks = tokens
        self.__class__ = Sentence  # type: ignore[assignment]
        return getattr(self, name)
