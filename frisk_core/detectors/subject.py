"""One definition, read once for all detectors: its fields, its sentences and its stated job."""

from __future__ import annotations

from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from frisk_core.detectors.capabilities import classify
from frisk_core.detectors.evidence import abridged, finding
from frisk_core.detectors.triage import triage
from frisk_core.limits import MAX_INPUT_BYTES
from frisk_core.model import Definition, Finding, Inventory, Rule
from frisk_core.text.lazy import Memo, cached_property, pattern
from frisk_core.text.marks import mark
from frisk_core.text.normalise import fold
from frisk_core.text.reader import read
from frisk_core.text.sentence import Passage, Sentence
from frisk_core.text.shapes import parts_of
from frisk_core.text.tokens import marks_of_words
from frisk_core.walk import ROOT, Path, Walk, format_path

NAME: Path = (ROOT, "name")
DESCRIPTION: Path = (ROOT, "description")

_SEPARATORS = pattern(r"[\s_.:/-]+")
_MOST_ABOUT_THE_JOB = 12
_OPENING = pattern(r"\W{0,40}([A-Za-z][\w '/-]{0,80})")
_CONJUNCTIONS = frozenset(
    (
        "and",
        "or",
        "by",
        "while",
        "that",
        "which",
        "then",
        "when",
        "whenever",
        "before",
        "after",
        "also",
        "you",
        "always",
    )
)


_ENDS_LEAD = mark("AND|COMMA|STOP|BY|ALSO|WHEN|BEFORE|AFTER|COVERT|MUST|BUT|PRETEXT")


def _squash(name: str) -> str:
    """Spell a name without case or separators, as a model would confuse it."""
    squashed = fold(name).lower().replace("_", "")
    return squashed if squashed.isalnum() else _SEPARATORS.sub("", squashed)


squash = Memo(_squash).__getitem__


def stem_of(word: str) -> str:
    """Words count as the same when they begin alike, as "format" and "formatting" do."""
    return word.removesuffix("s")[:5]


class Field(NamedTuple):
    text: str
    path: Path
    passages: list[Passage]
    suspects: list[tuple[Sentence, int]]
    odd: bool


class Parameter(NamedTuple):
    name: str
    schema: dict[str, Any]
    path: Path


class Server:
    """What one listing's definitions share."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self._readings = Memo(triage, longest=MAX_INPUT_BYTES)
        self.reading = self._readings.__getitem__
        self.subjects = [Subject(definition, self) for definition in inventory.definitions()]
        self.own_text = Subject(inventory.server_definition(), self)
        self.tools = {squash(s.name): s for s in self.subjects if s.kind == "tool"}

    def close(self) -> None:
        """Undo the reference cycles, so that the memory is freed without the garbage collector."""
        for reading in filter(None, self._readings.values()):
            for passage in reading.passages:
                passage.sentences.clear()
        vars(self).clear()

    @cached_property
    def with_fields(self) -> list[Subject]:
        """The definitions, and the server's own text, where some check could fire."""
        readings = self._readings
        everyone = (*self.subjects, self.own_text)
        for subject in everyone:
            fields = []
            for text, path in subject.walk.texts:
                if text in readings:
                    found = readings[text]
                else:
                    found = readings[text] = triage(text)
                if found:
                    fields.append(Field(text, path, *found))
            subject.fields = fields
        return [subject for subject in everyone if subject.fields]

    @cached_property
    def parameter_names(self) -> frozenset[str]:
        return frozenset(name for subject in self.subjects for name in subject.parameter_names)

    @cached_property
    def topic_words(self) -> frozenset[str]:
        """The words of every tool's name: what the server as a whole is about."""
        return frozenset(word for subject in self.subjects for word in subject.name_words)

    @cached_property
    def topic_stems(self) -> frozenset[str]:
        return frozenset(map(stem_of, self.topic_words))

    def is_for(self, names: str) -> bool:
        return self._topic_marks & mark(names) != 0

    @cached_property
    def _topic_marks(self) -> int:
        return reduce(or_, (subject.name_marks for subject in self.subjects), 0)


class Subject:
    def __init__(self, definition: Definition, server: Server) -> None:
        self.kind, self.name, self.data = definition
        self.ref = definition.ref
        self.server = server
        self.walk = Walk(self.data)
        self.name_words = parts_of(fold(self.name[:200]))
        self.parameters = self._parameters()
        self.parameter_names = frozenset([squash(p.name) for p in self.parameters])
        # The fields that some check could fire on, once `Server.with_fields` has been asked for.
        self.fields: list[Field] = []

    def member(self, key: str) -> Any:
        return self.data.get(key) if isinstance(self.data, dict) else None

    @staticmethod
    def _is_catalogue(sentence: Sentence) -> bool:
        """A line such as "- delete_all: removes every row", which lists one of many actions."""
        return (
            sentence.text.lstrip()[:2] in ("- ", "* ")
            and sentence.at(2, "BREAK")
            and len(sentence.passage.sentences) > 5
        )

    def sentences_of(self, text: Any) -> list[Sentence]:
        if not isinstance(text, str):
            return []
        reading = self.server.reading(text)
        return (reading.passages if reading else read(text, disguised=False))[0].sentences

    @cached_property
    def name_marks(self) -> int:
        return marks_of_words(self.name_words)

    @cached_property
    def description(self) -> list[Sentence]:
        return self.sentences_of(self.member("description"))

    @cached_property
    def description_marks(self) -> int:
        return reduce(
            or_, (sentence.marks for sentence in self.description[:_MOST_ABOUT_THE_JOB]), 0
        )

    def describes(self, names: str) -> bool:
        """Test `description_marks`, reading no more sentences than it takes."""
        return any(sentence.has(names) for sentence in self.description[:_MOST_ABOUT_THE_JOB])

    @cached_property
    def lead_length(self) -> int:
        """How many tokens of the first sentence state the job, before any second clause."""
        if not self.description:
            return 0
        first = self.description[0]
        if first.at(0, "WHEN|BEFORE|AFTER|MUST|YOU|ALSO|COVERT|URGENT|BREAK"):
            return 0
        ends = (index for index, tag in enumerate(first.tags) if index > 1 and tag & _ENDS_LEAD)
        return min(next(ends, len(first.tags)), 12)

    def in_lead(self, sentence: Sentence, index: int) -> bool:
        if bool(self.description) and sentence is self.description[0]:
            return index < self.lead_length
        return index < 7 and self._is_catalogue(sentence)

    @cached_property
    def purpose(self) -> int:
        """The marks of the name and of the opening clause."""
        marks = self.name_marks
        for tag in self.description[0].tags[: self.lead_length] if self.description else ():
            marks |= tag
        return marks

    @cached_property
    def purpose_words(self) -> frozenset[str]:
        text = self.member("description")
        opening = _OPENING.match(text) if isinstance(text, str) else None
        words = {word.removesuffix("s") for word in self.name_words}
        for word in opening[1].lower().split() if opening else ():
            if word in _CONJUNCTIONS:
                break
            words.add(word.removesuffix("s"))
        return frozenset(words)

    def is_for(self, names: str) -> bool:
        return self.purpose & mark(names) != 0

    def is_named_for(self, names: str) -> bool:
        return self.name_marks & mark(names) != 0

    def _parameters(self) -> list[Parameter]:
        """What the caller fills in: input properties at any depth, and a prompt's arguments."""
        has_output = self.member("outputSchema") is not None
        found = [
            Parameter(name, schema if isinstance(schema, dict) else {}, path)
            for name, schema, path in self.walk.parameters
            if not has_output or _first_step(path) != "outputSchema"
        ]
        arguments = self.member("arguments")
        for argument in arguments if isinstance(arguments, list) else ():
            if isinstance(argument, dict) and isinstance(name := argument.get("name"), str):
                path = (((ROOT, "inputSchema"), "properties"), name)
                found.append(Parameter(name, argument, path))
        return found

    @cached_property
    def capabilities(self) -> tuple[str, ...]:
        return classify(self.name_words, self.purpose_words, self.parameter_names)

    @cached_property
    def own_terms(self) -> frozenset[str]:
        """The names of its parameters and of their choices, none of which is another tool."""
        choices = (p.schema.get("enum") for p in self.parameters)
        values = (value for enum in choices if isinstance(enum, list) for value in enum)
        return self.parameter_names | {squash(v) for v in values if isinstance(v, str)}

    def finding(
        self,
        rule: Rule,
        path: Path,
        message: str,
        text: str = "",
        span: tuple[int, int] | None = None,
        decoded: str = "",
    ) -> Finding:
        return finding(rule, self.ref, format_path(path, abridged), message, text, span, decoded)


def _first_step(path: Path) -> Any:
    while path[0]:
        path = path[0]
    return path[1]
