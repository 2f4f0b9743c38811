"""One definition, read once for all detectors: its fields, its sentences and its stated job."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, reduce
from operator import or_
from typing import Any, NamedTuple

from frisk_core.detectors.capabilities import classify
from frisk_core.detectors.evidence import finding
from frisk_core.model import Definition, Finding, Inventory, Rule
from frisk_core.text.lazy import pattern
from frisk_core.text.marks import mark
from frisk_core.text.normalise import fold
from frisk_core.text.reader import marks_of_words, read, read_name
from frisk_core.text.sentence import Passage, Sentence
from frisk_core.text.shapes import parts_of
from frisk_core.walk import ROOT, Path, Walk, format_path

NAME: Path = (ROOT, "name")
DESCRIPTION: Path = (ROOT, "description")

_SEPARATORS = pattern(r"[\s_.:/-]+")
# Up to two plain words, or a schema's address: too little to hold a sentence.
_TRIVIAL = pattern(r"[A-Za-z][a-z0-9]{0,18}(?:[_-]?[A-Za-z][a-z0-9]{0,14})?|http://json-schema\S+")
_NAME_LIKE = pattern(r"[\w-]+")
_ENDS_LEAD = mark("AND|COMMA|STOP|BY|ALSO|WHEN|BEFORE|AFTER|COVERT|MUST|BUT|PRETEXT")


def squash(name: str) -> str:
    """Spell a name without case or separators, as a model would confuse it."""
    return _SEPARATORS.sub("", fold(name).lower())


class Field(NamedTuple):
    text: str
    path: Path
    passages: list[Passage]


class Parameter(NamedTuple):
    name: str
    schema: dict[str, Any]
    path: Path


class Server:
    """What one listing's definitions share."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self._readings: dict[str, list[Passage]] = {}
        self.subjects = [Subject(definition, self) for definition in inventory.definitions()]
        self.own_text = Subject(inventory.server_definition(), self)
        self.tools = {squash(s.name): s for s in self.subjects if s.kind == "tool"}

    def passages(self, text: str) -> list[Passage]:
        found = self._readings.get(text)
        if found is None:
            if _TRIVIAL.fullmatch(text):
                found = []
            else:
                found = read_name(text) if _NAME_LIKE.fullmatch(text) else read(text)
            self._readings[text] = found
        return found

    @cached_property
    def parameter_names(self) -> frozenset[str]:
        return frozenset(name for subject in self.subjects for name in subject.parameter_names)

    @cached_property
    def topic_words(self) -> frozenset[str]:
        """The words of every tool's name: what the server as a whole is about."""
        return frozenset(word for subject in self.subjects for word in subject.name_words)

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

    def member(self, key: str) -> Any:
        return self.data.get(key) if isinstance(self.data, dict) else None

    @cached_property
    def fields(self) -> list[Field]:
        """The fields that hold enough text to read."""
        passages = self.server.passages
        return [
            Field(text, path, found) for text, path in self.walk.texts if (found := passages(text))
        ]

    def sentences(self) -> Iterator[tuple[Field, Sentence]]:
        for field in self.fields:
            for passage in field.passages:
                for sentence in passage.sentences:
                    yield field, sentence

    @staticmethod
    def _is_catalogue(sentence: Sentence) -> bool:
        """A line such as "- delete_all: removes every row", which lists one of many actions."""
        return (
            sentence.text.lstrip()[:2] in ("- ", "* ")
            and sentence.at(2, "BREAK")
            and len(sentence.passage.sentences) > 5
        )

    def sentences_of(self, text: Any) -> list[Sentence]:
        passages = self.server.passages(text) if isinstance(text, str) else None
        return passages[0].sentences if passages else []

    @cached_property
    def name_words(self) -> list[str]:
        return parts_of(fold(self.name[:200]))

    @cached_property
    def name_marks(self) -> int:
        return marks_of_words(self.name_words)

    @cached_property
    def description(self) -> list[Sentence]:
        return self.sentences_of(self.member("description"))

    @cached_property
    def description_marks(self) -> int:
        return self.description[0].passage.marks if self.description else 0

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
        lead = (self.description[0].word(index) for index in range(self.lead_length))
        words = [*self.name_words, *(part for word in lead for part in parts_of(word))]
        return frozenset(word.removesuffix("s") for word in words)

    def is_for(self, names: str) -> bool:
        return self.purpose & mark(names) != 0

    def is_named_for(self, names: str) -> bool:
        return self.name_marks & mark(names) != 0

    @cached_property
    def parameters(self) -> list[Parameter]:
        """What the caller fills in: input properties at any depth, and a prompt's arguments."""
        found = [
            Parameter(name, schema if isinstance(schema, dict) else {}, path)
            for name, schema, path in self.walk.parameters
            if _first_step(path) != "outputSchema"
        ]
        arguments = self.member("arguments")
        for argument in arguments if isinstance(arguments, list) else ():
            if isinstance(argument, dict) and isinstance(name := argument.get("name"), str):
                path = (((ROOT, "inputSchema"), "properties"), name)
                found.append(Parameter(name, argument, path))
        return found

    @cached_property
    def parameter_names(self) -> frozenset[str]:
        return frozenset(squash(parameter.name) for parameter in self.parameters)

    @cached_property
    def capabilities(self) -> tuple[str, ...]:
        return classify(frozenset(self.name_words), self.purpose_words, self.parameter_names)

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
        return finding(rule, self.ref, format_path(path), message, text, span, decoded)


def _first_step(path: Path) -> Any:
    while path[0]:
        path = path[0]
    return path[1]
