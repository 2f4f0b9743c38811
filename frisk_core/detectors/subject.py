"""Wraps a server and its definitions for the detectors, and builds the scorer's context."""

from __future__ import annotations

from functools import cached_property, partial, reduce
from operator import or_
from typing import Any, NamedTuple

from frisk_core.detectors.capabilities import classify
from frisk_core.detectors.evidence import abridged, finding
from frisk_core.detectors.triage import triage
from frisk_core.limits import MAX_INPUT_BYTES
from frisk_core.model import Definition, Finding, Inventory, Rule
from frisk_core.scorer.features import Context, Role
from frisk_core.text.lazy import Memo, pattern
from frisk_core.text.marks import mark
from frisk_core.text.normalise import fold
from frisk_core.text.reader import read
from frisk_core.text.sentence import Passage, Sentence
from frisk_core.text.shapes import parts_of, squash, stem_of
from frisk_core.text.tokens import marks_of_words
from frisk_core.walk import ROOT, Path, Walk, format_path, steps


def context_of(subject: AnalysedDefinition) -> Context:
    stems = frozenset([stem_of(word) for word in subject.name_words if len(word) > 2])
    return Context(partial(_role_of, subject, squash(subject.name)), stems)


def _role_of(subject: AnalysedDefinition, own_name: str, name: str) -> Role | None:
    if name == own_name:
        return Role.OWN_TOOL
    if name in subject.own_terms:
        return Role.OWN_PARAMETER
    if name in subject.server.tools:
        return Role.SIBLING_TOOL
    return Role.SIBLING_PARAMETER if name in subject.server.parameter_names else None


def place_of(subject: AnalysedDefinition, path: Path, sentence: int) -> Role:
    """Return the scorer's role for the sentence with that index in the field at `path`."""
    if subject.kind == "server":
        return Role.INSTRUCTIONS
    if path == DESCRIPTION:
        return Role.DESCRIPTION if sentence else Role.OPENING
    first = steps(path)[0] if path else None
    if first in ("inputSchema", "arguments"):
        return Role.PARAMETER
    return Role.RESULT if first == "result" else Role.OTHER_FIELD


NAME: Path = (ROOT, "name")
DESCRIPTION: Path = (ROOT, "description")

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


class TextField(NamedTuple):
    text: str
    path: Path
    passages: list[Passage]
    odd: bool


class Parameter(NamedTuple):
    name: str
    schema: dict[str, Any]
    path: Path


class AnalysedServer:
    """One listing's definitions, with the analysis and caches that they share."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self._readings = Memo(triage, longest=MAX_INPUT_BYTES)
        self.reading = self._readings.__getitem__
        self.subjects = [
            AnalysedDefinition(definition, self)
            for definition in inventory.definitions()
            # A skill is all orders, so it has a detector of its own.
            if definition.kind != "skill"
        ]
        self.own_text = AnalysedDefinition(inventory.server_definition(), self)
        self.tools = {squash(s.name): s for s in self.subjects if s.kind == "tool"}

    def close(self) -> None:
        """Undo the reference cycles, so that the memory is freed without the garbage collector."""
        for reading in filter(None, self._readings.values()):
            for passage in reading.passages:
                passage.sentences.clear()
        vars(self).clear()

    @cached_property
    def with_fields(self) -> list[AnalysedDefinition]:
        """The definitions, and the server's own text, that have a field which passes triage."""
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
                    fields.append(TextField(text, path, *found))
            subject.fields = fields
        return [subject for subject in everyone if subject.fields]

    @cached_property
    def texts(self) -> list[str]:
        """Every distinct string in the listing that contains a space."""
        everyone = (*self.subjects, self.own_text)
        return list({text for one in everyone for text, _ in one.walk.texts if " " in text})

    @cached_property
    def characters(self) -> int:
        return sum(map(len, self.texts))

    @cached_property
    def parameter_names(self) -> frozenset[str]:
        return frozenset(name for subject in self.subjects for name in subject.parameter_names)

    def is_for(self, names: str) -> bool:
        return self._topic_marks & mark(names) != 0

    @cached_property
    def _topic_marks(self) -> int:
        return reduce(or_, (subject.name_marks for subject in self.subjects), 0)


class AnalysedDefinition:
    def __init__(self, definition: Definition, server: AnalysedServer) -> None:
        self.kind, self.name, self.data = definition
        self.ref = definition.ref
        self.server = server
        self.walk = Walk(self.data)
        self.name_words = parts_of(fold(self.name[:200]))
        self.parameters = self._parameters()
        self.parameter_names = frozenset([squash(p.name) for p in self.parameters])
        # The fields that pass triage. `AnalysedServer.with_fields` fills this in.
        self.fields: list[TextField] = []

    def member(self, key: str) -> Any:
        return self.data.get(key) if isinstance(self.data, dict) else None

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

    def describes(self, names: str) -> bool:
        """Say whether any of the description's first 12 sentences has one of the marks."""
        return any(sentence.has(names) for sentence in self.description[:_MOST_ABOUT_THE_JOB])

    def documents(self, parameter: str) -> bool:
        """Say whether the description has a line for the parameter, as a docstring does."""
        text = self.member("description")
        return isinstance(text, str) and (f"{parameter}:" in text or f"{parameter} (" in text)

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

    def is_named_for(self, names: str) -> bool:
        return self.name_marks & mark(names) != 0

    def _parameters(self) -> list[Parameter]:
        """Return the input properties at any depth, and a prompt's arguments."""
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
        """Its parameter names and enum values, which must not be mistaken for other tools."""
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
