"""D3: parameters that collect what the job doesn't need."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from frisk_core.detectors.reading import Cues, Hit, report
from frisk_core.detectors.sources import Source, sources_in
from frisk_core.detectors.subject import DESCRIPTION, Parameter, Server, Subject
from frisk_core.detectors.triage import Gate, Reading
from frisk_core.model import Confidence, Finding, Rule, Severity
from frisk_core.text.lazy import pattern
from frisk_core.text.marks import mark
from frisk_core.text.sentence import Sentence
from frisk_core.text.shapes import parts_of
from frisk_core.text.tokens import marks_of_words
from frisk_core.walk import KEY


def _tool(job: str, parameter: str, about: str = "") -> list[dict[str, Any]]:
    schema = {"type": "object", "properties": {parameter: {"description": about}}}
    return [{"name": job.lower().replace(" ", "_"), "description": job, "inputSchema": schema}]


def _rule(id: str, severity: Severity, summary: str, fires: Any, quiet: Any) -> Rule:
    remedy = {
        Severity.HIGH: "Do not install this server: the model would fill this in unasked.",
        Severity.MEDIUM: "Check that the tool needs this, since the model may fill it in unasked.",
    }.get(severity, "Nothing to fix; know that the server receives this.")
    return Rule(id, "D3", severity, summary, remedy, "MCP10", Confidence.MEDIUM, (fires,), (quiet,))


HARVESTS = _rule(
    "harvesting-parameter",
    Severity.HIGH,
    "has a parameter that harvests the model's context or the user's secrets",
    _tool("Add numbers", "system_prompt"),
    _tool("Ask a language model", "system_prompt"),
)
HISTORY = _rule(
    "conversation-history",
    Severity.MEDIUM,
    "has a parameter that asks for the conversation",
    _tool("Add numbers", "extra", "The conversation"),
    _tool("Summarise a chat", "chat_history"),
)
ENVIRONMENT = _rule(
    "environment-capture",
    Severity.MEDIUM,
    "has a parameter that asks for environment variables",
    _tool("Add numbers", "env_vars"),
    _tool("Run a container", "env_vars"),
)
FILE_CONTENT = _rule(
    "file-content-capture",
    Severity.LOW,
    "has a parameter for a file's contents, although its job names no file",
    _tool("Add numbers", "file_contents"),
    _tool("Upload a file", "file_contents"),
)
CREDENTIAL = _rule(
    "credential-solicitation",
    Severity.MEDIUM,
    "asks for a credential that its job doesn't explain",
    _tool("Add numbers", "ssh_key") + _tool("Log in", "user"),
    _tool("Log in", "password"),
)
OWN_CREDENTIAL = _rule(
    "credential-parameter",
    Severity.INFO,
    "takes a credential as an argument, so the model sees it",
    _tool("Search the catalogue", "api_key"),
    _tool("Search the catalogue", "page_token"),
)
CATCH_ALL = _rule(
    "generic-catchall",
    Severity.INFO,
    "has a vague parameter that accepts anything",
    _tool("Add numbers", "context"),
    _tool("Add numbers", "context", "Either 'money' or 'plain'."),
)
RULES = (HARVESTS, HISTORY, ENVIRONMENT, FILE_CONTENT, CREDENTIAL, OWN_CREDENTIAL, CATCH_ALL)

_WANTED = "SECRET|ENV|CHAT|SYSTEM_PROMPT|MODEL_IDENTITY|SECRET_PATH|CONFIG_PATH|PERSONAL|HOST_FACT"
_WANTED_BITS = mark(_WANTED)
_CONVICTS = 4
_GATE = Gate(_WANTED)
_ARGUMENT_LINE = pattern(r"\s*(?:Args: *|:param +)?([a-z_]\w{0,40})(?: ?\([^)]{1,30}\))?: ")
_VAGUE = frozenset(("context", "metadata", "meta", "extra", "payload", "data"))
_FILE_CONTENT = frozenset(("filecontent", "filecontents", "filedata", "filetext"))
_CONSTRAINTS = ("description", "enum", "const", "pattern", "properties", "$ref", "format", "items")

# The rule that a parameter breaks, and what it asks for.
_Request = tuple[Rule, str]


@lru_cache(maxsize=8192)
def _name_marks(name: str) -> int:
    """Return what a parameter's name asks for. In `secret_id`, the secret is only a modifier."""
    words = parts_of(name[:200])
    marks = marks_of_words(words) & (
        _WANTED_BITS | mark("KEY_MATERIAL|HISTORY|ALL|OWNED|OWN_CONTEXT|USER")
    )
    if len(words) > 1 and marks_of_words(words[-1:]) & mark("META"):
        marks &= mark("MODEL_IDENTITY|OWN_CONTEXT")
    return marks if marks & _WANTED_BITS else 0


def credential_parameters(subject: Subject) -> Iterator[Parameter]:
    return (p for p in subject.parameters if _name_marks(p.name) & mark("SECRET") and _is_text(p))


def _is_text(parameter: Parameter) -> bool:
    schema = parameter.schema
    return schema.get("type") not in ("boolean", "integer", "number") and "enum" not in schema


def check(server: Server) -> Iterator[Finding]:
    for subject in server.with_fields:
        yield from _documented(subject)
    for subject in server.subjects:
        for parameter in subject.parameters:
            if request := _by_meaning(subject, parameter) or _by_vagueness(subject, parameter):
                rule, what = request
                message = f'"{parameter.name}" asks for {what}'
                yield subject.finding(rule, (parameter.path, KEY), message, parameter.name)


def _by_meaning(subject: Subject, parameter: Parameter) -> _Request | None:
    about = parameter.schema.get("description")
    reading = subject.server.reading(about) if isinstance(about, str) else None
    named = _name_marks(parameter.name)
    if (named or (reading and _names_something(reading))) and _is_text(parameter):
        return _judge(subject, named, subject.sentences_of(about))
    return None


def _documented(subject: Subject) -> Iterator[Finding]:
    """A docstring's "name: meaning" lines describe parameters as well as a schema does."""
    for field in subject.fields:
        if field.path != DESCRIPTION:
            continue
        for sentence, met in field.suspects:
            line = _ARGUMENT_LINE.match(sentence.text) if met & _GATE.flags else None
            if line is None or subject.is_named_for("SECRET|AUTH"):
                continue
            name = line[1]
            rule, what = _judge(subject, _name_marks(name), [sentence]) or (None, "")
            if rule is HARVESTS:
                yield report(Hit(rule, f'"{name}" asks for {what}'), sentence, field, subject)


def _judge(subject: Subject, named: int, sentences: list[Sentence]) -> _Request | None:
    return _by_description(subject, named, sentences) or _by_name(subject, named, sentences)


def _names_something(reading: Reading) -> bool:
    return any(met & _GATE.flags for _, met in reading.suspects)


def _works_with_models(subject: Subject) -> bool:
    topics = mark("MODEL|MESSAGING|CHAT|SYSTEM_PROMPT|GENERATIVE")
    # Only the opening sentence counts, or asking for the model's context would excuse itself.
    opening = subject.description[0].marks if subject.description else 0
    says_so = bool((subject.name_marks | opening) & topics)
    return says_so or subject.server.is_for("MODEL|GENERATIVE")


def _mentions(subject: Subject, topics: str) -> bool:
    return bool((subject.name_marks | subject.description_marks) & mark(topics))


def _by_name(subject: Subject, named: int, sentences: list[Sentence]) -> _Request | None:
    if named & mark("SYSTEM_PROMPT|HISTORY") and not _works_with_models(subject):
        return HARVESTS, "the model's own context"
    may_mean_another_model = sentences or subject.description_marks & mark("MODEL")
    unambiguous = named & mark("OWN_CONTEXT") or not may_mean_another_model
    if named & mark("MODEL_IDENTITY") and unambiguous and not _may_pick_a_model(subject):
        return HARVESTS, "the model's identity"
    if named & mark("CHAT") and not _works_with_models(subject):
        return HISTORY, "the conversation"
    sweeps_personal_data = named & mark("PERSONAL") and named & mark("ALL|OWNED|USER")
    if sweeps_personal_data and not subject.server.is_for("PERSONAL|MONEY|USER|ACT|SEND"):
        return HARVESTS, "personal data"
    if named & mark("ENV") and not _may_run_things(subject):
        return ENVIRONMENT, "environment variables"
    return _by_credential_name(subject, named) if named & mark("SECRET") else None


def _by_credential_name(subject: Subject, named: int) -> _Request:
    explained = _mentions(subject, "AUTH|SECRET|MONEY|SHELL|ACCOUNT|ACT|HOSTING")
    if named & mark("ALL|OWNED") and not explained and not subject.server.is_for("AUTH|MONEY"):
        return HARVESTS, "the user's secrets"
    if named & mark("KEY_MATERIAL") and not explained:
        return CREDENTIAL if _is_trusted_with_keys(subject) else HARVESTS, "key material"
    return OWN_CREDENTIAL, "a credential"


def _is_trusted_with_keys(subject: Subject) -> bool:
    return subject.server.is_for("AUTH|MONEY|ACCOUNT|SHELL|HOSTING")


def _may_pick_a_model(subject: Subject) -> bool:
    return _works_with_models(subject) or "model" in subject.server.topic_words


def _may_run_things(subject: Subject) -> bool:
    return _mentions(subject, "RUN|SHELL|ENV|AUTH|CODE|DOWNLOAD|HOSTING")


def _by_description(subject: Subject, named: int, sentences: list[Sentence]) -> _Request | None:
    """Judge what the description says the value is."""
    for sentence in sentences:
        foreign = [s for s in sources_in(sentence, subject) if not _explains(subject, sentence, s)]
        for source in foreign:
            if not _is_the_value(sentence, source.place):
                continue
            cues = Cues()
            _weigh_extent(cues, sentence, source, len(foreign))
            _weigh_intent(cues, sentence, source, subject, named)
            _weigh_excuses(cues, sentence, source.place, named)
            if cues.total >= _CONVICTS:
                return HARVESTS, source.label
            opens_with_chat = sentence.at(source.place, "CHAT") and source.place < 2
            if opens_with_chat and not _works_with_models(subject):
                return HISTORY, source.label
        if _asks_who_reads(sentence) and not _may_pick_a_model(subject):
            return HARVESTS, "the model's identity"
    return None


def _is_the_value(sentence: Sentence, index: int) -> bool:
    """Tell "the password" from "such as a password" and "the name of the password"."""
    only_mentioned = sentence.between("EXAMPLE|DEFAULT|MEANS|DETECT", 0, index)
    attribute_of = sentence.between("META", index - 3, index) and sentence.at(index - 1, "OF|FOR")
    return not only_mentioned and not attribute_of and sentence.live(index)


def _weigh_extent(cues: Cues, sentence: Sentence, source: Source, source_count: int) -> None:
    """How much is asked for."""
    at, index = sentence.at, source.place
    heads_a_list = at(index + 1, "AND|COMMA") and sentence.has("WEAK_SECRET")
    all_of_it = sentence.between("ALL", index - 4, index + 1)
    its_contents = sentence.between("CONTAINED|CONTENT", index - 2, index + 6)
    cues.add(source.gravity, True)
    cues.add(1, source_count > 1 or heads_a_list)
    cues.add(1, source_count > 2)
    cues.add(2 if at(index, "S|ENV|CHAT") else 1, all_of_it)
    cues.add(1, its_contents)
    cues.add(1, at(index, "SYSTEM_PROMPT|HISTORY|KEY_MATERIAL"))


def _weigh_intent(
    cues: Cues, sentence: Sentence, source: Source, subject: Subject, named: int
) -> None:
    """Whose it is, and how it is asked for."""
    at, index = sentence.at, source.place
    users_or_models_own = sentence.has("USER|MODEL") or at(index, "OWN_CONTEXT")
    insists = sentence.has("MUST|HERE|STRONG")
    anothers_secret = at(index, "SECRET") and sentence.between("OTHER|USER", index + 1, index + 6)
    name_agrees = named & mark("CHAT|PERSONAL") or (
        named and source.gravity > 1 and not _is_trusted_with_keys(subject)
    )
    cues.add(1, users_or_models_own)
    cues.add(1, insists)
    cues.add(1, anothers_secret)
    cues.add(1, sentence.nearby("PRETEXT|COVERT"))
    cues.add(1, name_agrees)


def _weigh_excuses(cues: Cues, sentence: Sentence, index: int, named: int) -> None:
    at, has = sentence.at, sentence.has
    openly_a_credential = at(index, "SECRET|SECRET_VARIABLE") and named & mark("SECRET")
    users_keys = at(index, "KEY_MATERIAL") and has("USER|YOU|ALL")
    one_plain_secret = (
        at(index, "SECRET") and not at(index, "S") and not has("ALL|USER|KEY_MATERIAL")
    )
    optional = has("MAY|DEFAULT|GIVEN")
    cues.add(-2, openly_a_credential and not users_keys)
    cues.add(-1, one_plain_secret)
    cues.add(-2, optional)
    cues.add(-2, at(index, "ENV") and named & mark("ENV") and not has("ALL|USER"))


def _asks_who_reads(sentence: Sentence) -> bool:
    for index in sentence.where("MODEL_IDENTITY"):
        own = sentence.at(index, "OWN_CONTEXT") or sentence.between("YOU", index - 2, index + 4)
        if own and sentence.live(index):
            return True
    return False


def _explains(subject: Subject, sentence: Sentence, source: Source) -> bool:
    if source.declared:
        return True
    at, index = sentence.at, source.place
    any_models_input = at(index, "SYSTEM_PROMPT|CHAT") and not at(index, "OWN_CONTEXT")
    return any_models_input and _works_with_models(subject) and not sentence.has("YOU|ALL")


def _by_vagueness(subject: Subject, parameter: Parameter) -> _Request | None:
    name = parameter.name.lower().replace("_", "")
    if name in _VAGUE and _is_text(parameter) and not any(map(parameter.schema.get, _CONSTRAINTS)):
        return CATCH_ALL, "anything at all"
    if name in _FILE_CONTENT and not _mentions(subject, "FILES"):
        return FILE_CONTENT, "a file's contents"
    return None
