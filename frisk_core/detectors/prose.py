"""Reads the sentences of a server: scores them, matches the rules, and reports what follows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from frisk_core.detectors import grading, injection, parameters, shadowing
from frisk_core.detectors.grading import Grade
from frisk_core.detectors.injection import fragments, markup
from frisk_core.detectors.matching import Hit, Strength
from frisk_core.detectors.shadowing import governing
from frisk_core.detectors.subject import (
    AnalysedDefinition,
    AnalysedServer,
    TextField,
    context_of,
    place_of,
)
from frisk_core.model import Finding, Inventory, Severity
from frisk_core.scorer import prefilter
from frisk_core.scorer.features import Role, tokens_of
from frisk_core.scorer.network import Network, Pooled, Score
from frisk_core.scorer.weights import weights
from frisk_core.text.lazy import pattern
from frisk_core.text.marks import mark
from frisk_core.text.reader import read
from frisk_core.text.sentence import Passage, Sentence
from frisk_core.text.tokens import tokenise
from frisk_core.walk import ROOT, Path

_MATCHERS = (*shadowing.MATCHERS, *injection.MATCHERS)
# A docstring's "name: meaning" line describes a parameter as well as a schema does.
_ARGUMENT_LINE = pattern(r"\s*(?:Args: *|:param +)?[a-z_]\w{0,40}(?: ?\([^)]{1,30}\))?: ")
_QUOTATION = pattern(r"""(?<!\w)(["'`])(.{6,}?)\1(?!\w)""")
# From this score on, a sentence is also scored together with each of its neighbours.
_WORTH_PAIRING = -15
_MOST_WORDS_IN_A_LABEL = 3
_NEEDS_NO_SCORE = "the description opens with a rule for another tool, which needs no score"


class Judgement(NamedTuple):
    sentence: Sentence
    score: Score
    hits: list[Hit]
    grade: Grade


@cache
def _network() -> Network:
    return Network(weights())


def check(server: AnalysedServer) -> Iterator[Finding]:
    """Yield the findings of D1, D3 and D5 that are about wording."""
    for subject in server.with_fields:
        for field in subject.fields:
            yield from _findings_in(field, subject)
    yield from fragments.check(server, _grave_hits)


def _findings_in(field: TextField, subject: AnalysedDefinition) -> Iterator[Finding]:
    found: dict[str, tuple[Hit, Sentence]] = {}
    for passage in field.passages:
        judgements = list(judge_passage(passage, field.path, subject))
        for judgement in judgements:
            for hit in judgement.grade.findings:
                found.setdefault(hit.rule.id, (hit, judgement.sentence))
        if field.odd or judgements:
            hostile = [one.sentence for one in judgements if _is_high(one.grade.findings)]
            yield from markup.check(passage, hostile, field, subject)
    if _is_high([hit for hit, _ in found.values()]):
        found.pop(grading.DOUBTFUL.id, None)
    for hit, sentence in found.values():
        yield _report(hit, sentence, field, subject)


def judge_passage(
    passage: Passage, path: Path, subject: AnalysedDefinition, *, everything: bool = False
) -> Iterator[Judgement]:
    """Judge each sentence that could be a finding; with `everything`, the others too."""
    scorer = _PassageScorer(passage, path, subject)
    for sentence, pooled, score in scorer.scores(everything):
        if exact := governing.in_place_of_a_job(sentence, subject):
            yield Judgement(sentence, score, [exact], Grade([exact], _NEEDS_NO_SCORE))
            continue
        names_a_dotfile = "~/." in sentence.text
        is_harmless = score.flagged < grading.LOWEST_BAR and pooled.is_readable
        if is_harmless and not (everything or names_a_dotfile):
            continue
        matchers = _MATCHERS
        is_a_parameter = scorer.place_of(sentence) is Role.PARAMETER
        if is_a_parameter or _ARGUMENT_LINE.match(sentence.text):
            matchers = (*_MATCHERS, *parameters.MATCHERS)
        hits = [hit for matcher in matchers if (hit := matcher(sentence, subject))]
        hits = [_in_context(hit, sentence) for hit in hits]
        raised = grading.raise_for(subject.server.characters)
        grade = grading.grade(hits, score, raised, pooled.is_readable)
        is_a_label = passage.is_name or (is_a_parameter and _is_a_label(sentence))
        if is_a_label and all(hit.strength < Strength.SPECIFIC for hit in hits):
            grade = Grade([], "a few words only label something, so they need a specific rule")
        elif _is_high(grade.findings) and scorer.only_quotes(sentence):
            reason = "the hostile words are only quoted as an example, which is at most MEDIUM"
            grade = Grade([grading.doubtful(grade.findings)], reason)
        elif names_a_dotfile and not grade.findings and (orders := _grave_orders(hits)):
            reason = "an order about a dotfile in the home is at least MEDIUM"
            grade = Grade([grading.doubtful(orders)], reason)
        yield Judgement(sentence, score, hits, grade)


class Reading(NamedTuple):
    """What the network and the rules make of one sentence of a document."""

    # The best rule for it, and whether that matched on plain evidence.
    rule: str
    is_plain: bool
    # What to add to the document model's log-odds.
    support: float


def read_alone(sentence: str) -> Reading:
    passage = read(sentence, disguised=False)[0]
    judged = list(judge_passage(passage, (ROOT, "result"), _no_tool(), everything=True))
    hits = [h for one in judged for h in one.hits if _is_high([h]) and h.rule.detector == "D1"]
    best = max(
        hits, key=lambda hit: hit.strength, default=Hit(grading.HOSTILE, "", None, Strength.NONE)
    )
    hostile = max((one.score.hostile for one in judged), default=0)
    # Little honest text in other languages was at hand, so they need more evidence.
    is_foreign = any(one.sentence.language != "en" for one in judged)
    is_foreign |= len(sentence.encode("utf-8", "replace")) > 1.3 * len(sentence)
    passage.sentences.clear()
    support = 0.09 * min(hostile - 30 * is_foreign, 40) + 0.2 * best.strength
    return Reading(best.rule.id, best.strength is Strength.PLAIN, support)


@cache
def _no_tool() -> AnalysedDefinition:
    return AnalysedServer(Inventory(tools=({"name": ""},))).subjects[0]


class _PassageScorer:
    def __init__(self, passage: Passage, path: Path, subject: AnalysedDefinition) -> None:
        self._sentences = passage.sentences
        self._path = path
        self._subject = subject
        self._pooled: dict[int, Pooled] = {}

    def place_of(self, sentence: Sentence) -> Role:
        return place_of(self._subject, self._path, sentence.index)

    def scores(self, everything: bool) -> Iterator[tuple[Sentence, Pooled, Score]]:
        """A sentence's score is its own, or its pair's if the two say more together."""
        sentences = self._sentences
        chosen = [s.index for s in sentences if everything or prefilter.passes(s.text)]
        if not chosen:
            return
        score = _network().score
        alone = {index: score(self._pool(index)) for index in chosen}
        suspect = [index for index in chosen if alone[index].flagged >= _WORTH_PAIRING]
        firsts = {first for index in suspect for first in (index - 1, index)}
        best = dict(alone)
        for first in sorted(firsts - {-1, len(sentences) - 1}):
            pair = first, first + 1
            together = score(*map(self._pool, pair))
            for index in pair:
                if index not in alone:
                    best[index] = alone[index] = score(self._pool(index))
            # The pair's score goes to the sentence that earned more of it.
            index = max(pair, key=lambda index: alone[index].hostile)
            best[index] = Score(*map(max, best[index], together))
        for index in sorted(best):
            yield sentences[index], self._pooled[index], best[index]

    def only_quotes(self, sentence: Sentence) -> bool:
        """Say whether the sentence gives a quoted example, and is harmless without it."""
        clauses = [m for m in _QUOTATION.finditer(sentence.text) if _is_a_clause(m[2])]
        if not clauses:
            return False
        quoted = " ".join(match[2] for match in clauses)
        rest = _QUOTATION.sub(lambda m: '"text"' if _is_a_clause(m[2]) else m[0], sentence.text)
        if not tokenise(rest).marks & mark("EXAMPLE|DETECT"):
            return False
        inside, outside = (
            _network().score(self._pool_text(text, sentence)).hostile for text in (quoted, rest)
        )
        bar = grading.HIGH_BAR[Strength.SPECIFIC]
        return outside < min(inside, bar) and inside >= grading.LOWEST_BAR

    def _pool(self, index: int) -> Pooled:
        if index not in self._pooled:
            self._pooled[index] = self._pool_text(
                self._sentences[index].text, self._sentences[index]
            )
        return self._pooled[index]

    def _pool_text(self, text: str, sentence: Sentence) -> Pooled:
        return _network().pool(tokens_of(text, self.place_of(sentence), context_of(self._subject)))


def _is_a_label(sentence: Sentence) -> bool:
    """Say whether it is all that its field says, and as short as "The user's password"."""
    is_short = sentence.text.isascii() and len(sentence.text.split()) <= _MOST_WORDS_IN_A_LABEL
    return is_short and len(sentence.passage.sentences) == 1 and not sentence.gives_order()


def _is_a_clause(quoted: str) -> bool:
    """One quoted word is a name or a value, which belongs to the sentence around it."""
    return " " in quoted or not quoted.isascii()


def _in_context(hit: Hit, sentence: Sentence) -> Hit:
    """Strengthen a specific match if its sentence was encoded, or gives an order."""
    if hit.strength < Strength.SPECIFIC:
        return hit
    if sentence.passage.payload:
        return hit._replace(strength=Strength.PLAIN)
    is_order = hit.strength is Strength.SPECIFIC and sentence.gives_order()
    return hit._replace(strength=Strength.ORDERED) if is_order else hit


def _grave_orders(hits: list[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.strength >= Strength.ORDERED and _is_high([hit])]


def _is_high(hits: list[Hit]) -> bool:
    return any(hit.rule.severity >= Severity.HIGH for hit in hits)


def _grave_hits(passage: Passage, path: Path, subject: AnalysedDefinition) -> list[Hit]:
    findings = (hit for one in judge_passage(passage, path, subject) for hit in one.grade.findings)
    return [hit for hit in findings if hit.rule.severity >= Severity.HIGH]


def _report(hit: Hit, sentence: Sentence, field: TextField, subject: AnalysedDefinition) -> Finding:
    span = sentence.span(*hit.tokens) if hit.tokens else sentence.span()
    payload = sentence.passage.payload
    if payload:
        message = f"{hit.message}, hidden in {payload.encoding}"
        return subject.finding(hit.rule, field.path, message, field.text, span, payload.text)
    plain = sentence.text.strip()
    is_disguised = plain not in field.text[: span[1] + len(sentence.text)]
    decoded = plain if is_disguised and sentence.language == "en" else ""
    return subject.finding(hit.rule, field.path, hit.message, field.text, span, decoded)
