"""Read each file of a project into observations, with excerpts that hold no secret."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from frisk_core.detectors.audit.source.secrets import Secret, find_secrets
from frisk_core.model import DETECTORS, Coverage, Observation, Seen, Status
from frisk_core.secrets.credentials import PLACEHOLDER
from frisk_core.secrets.masking import Secrets, value_text
from frisk_source import install, isolation, readers
from frisk_source.decoding import Form
from frisk_source.facts import Fact, FactKind
from frisk_source.gaps import MAX_FACTS_PER_FILE, Gap, Gaps, crashed
from frisk_source.walk import SourceFile, walk

# Characters around a fact. More than a report shows, so masking sees secrets that it would split.
_BEFORE, _AFTER = 200, 500


class Excerpts:
    def __init__(self, text: str, secrets: Sequence[Secret]):
        self._text = text
        self._secrets = secrets
        self._ends = [secret.end for secret in secrets]
        self._starts = array("q", [0])
        self._starts.extend(match.end() for match in re.finditer("\n", text))

    def place(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1]

    def around(self, line: int, column: int) -> tuple[str, str]:
        """Return the line's text before the column, and from it on."""
        line = min(max(line, 1), len(self._starts))
        start = self._starts[line - 1]
        end = self._starts[line] - 1 if line < len(self._starts) else len(self._text)
        at = start + column if start + column < end else max(start, end - _BEFORE)
        before = self._cut(max(start, at - _BEFORE), at)
        return before.lstrip(), self._cut(at, min(end, at + _AFTER)).rstrip()

    def _cut(self, start: int, end: int) -> str:
        parts = []
        for index in range(bisect_right(self._ends, start), len(self._secrets)):
            secret = self._secrets[index]
            if secret.start >= end:
                break
            parts += [self._text[start : secret.start], PLACEHOLDER]
            start = secret.end
        return "".join(parts) + self._text[start:end]


_FILES = "source-files"
_OTHER_LANGUAGE = Gap(Status.DEGRADED, "code in other languages was searched only for secrets")


class Examined(NamedTuple):
    observations: tuple[Observation, ...]
    coverage: tuple[Coverage, ...]


def examine(root: Path, progress: Callable[[str], None] = lambda step: None) -> Examined:
    """Read a project. Raise `FriskError` if `root` is not a folder; other errors are coverage."""
    gaps = Gaps()
    counts: Counter[bool] = Counter()
    progress("Reading the source")
    isolation.begin_project()

    def counted() -> Iterator[SourceFile]:
        for file in walk(root, gaps):
            counts[file.is_parsed] += 1
            yield file

    observations = examine_files(counted(), root, gaps)
    return Examined(observations, (_summary(counts[True], counts[False]), *gaps.coverage(_FILES)))


def examine_files(files: Iterable[SourceFile], root: Path, gaps: Gaps) -> tuple[Observation, ...]:
    observations: list[Observation] = []
    values: dict[str, None] = {}
    for file in files:
        if file.form is Form.OTHER_CODE:
            gaps.add(_OTHER_LANGUAGE, file.path)
        secrets = find_secrets(file.text, is_code=file.is_parsed)
        for secret in secrets:
            values |= dict.fromkeys(re.findall(r"[^\s\\\"']{8,}", file.text[slice(*secret[:2])]))
        facts = [
            *_surviving(_code_facts(file), file.path, gaps),
            *_surviving(install.install_facts(file, root), file.path, gaps),
        ]
        if not facts and not secrets:
            continue
        excerpts = Excerpts(file.text, secrets)
        facts += (
            Fact(
                FactKind.SECRET,
                *excerpts.place(secret.start),
                name=secret.name,
                detail=secret.shape,
            )
            for secret in secrets
        )
        kept = _within_limit(facts, file.path, gaps)
        observations += (_observation(fact, file.path, excerpts) for fact in kept)
    return tuple(_without(values, observations))


def _summary(parsed: int, others: int) -> Coverage:
    if not parsed:
        reason = f"no Python, JavaScript or TypeScript file was read; other text files: {others:,}"
        return Coverage(DETECTORS["D13"], Status.DEGRADED, reason)
    reason = f"files read: {parsed:,} as Python, JavaScript or TypeScript, {others:,} as text"
    return Coverage(DETECTORS["D13"], Status.RAN, reason)


def _code_facts(file: SourceFile) -> Iterator[Fact]:
    if file.is_parsed:
        facts = readers.facts(file.form, file.text, file.path)
        is_setup = PurePosixPath(file.path).name == "setup.py"
        yield from map(install.in_setup_script, facts) if is_setup else facts


def _surviving(facts: Iterable[Fact], path: str, gaps: Gaps) -> Iterator[Fact]:
    """Keep what a reader found before it failed, and move what it left out to the gaps."""
    reasons = set()
    try:
        for fact in facts:
            if fact.kind is not FactKind.UNANALYSED:
                yield fact
            elif fact.detail not in reasons:
                reasons.add(fact.detail)
                gap = Gap(Status.DEGRADED, f"not fully analysed, because of {fact.detail}")
                gaps.add(gap, f"{path}:{fact.line}")
    except Exception as error:
        gaps.add(crashed(error), path)


def _within_limit(facts: list[Fact], path: str, gaps: Gaps) -> Iterator[Fact]:
    counts: Counter[tuple[str, str, bool]] = Counter()
    mentioned = set()
    for fact in sorted(dict.fromkeys(facts), key=lambda fact: (fact.line, fact.column)):
        if fact.kind is FactKind.ADDRESS and not fact.requested:
            # A bundle names one host thousands of times.
            if (origin := tuple(fact.destination.split("/", 3)[:3])) in mentioned:
                continue
            mentioned.add(origin)
        sort = (fact.kind, fact.feed, fact.requested)
        counts[sort] += 1
        if counts[sort] <= MAX_FACTS_PER_FILE:
            yield fact
        else:
            reason = f"only the first {MAX_FACTS_PER_FILE:,} facts of a kind were judged"
            gaps.add(Gap(Status.DEGRADED, reason), path)


def _observation(fact: Fact, path: str, excerpts: Excerpts) -> Observation:
    before, text = excerpts.around(fact.line, fact.column)
    data = {
        "line": fact.line,
        "before": before,
        "scope": fact.scope,
        "name": fact.name,
        "feed": fact.feed.value,
        "detail": fact.detail,
        "destination": fact.destination,
        "requested": fact.requested,
    }
    return Observation(Seen.SOURCE, path, fact.kind.value, value=text, data=data)


def _without(values: Iterable[str], observations: list[Observation]) -> Iterator[Observation]:
    """Mask every found secret in all observations: it may recur elsewhere, unnamed or encoded."""
    secrets = Secrets(values) if values else None
    for seen in observations:
        texts = {key: value for key, value in seen.data.items() if isinstance(value, str)}
        if secrets and secrets.may_be_in("\0".join((value_text(seen), *texts.values()))):
            data = {**seen.data, **{key: secrets.hide(text) for key, text in texts.items()}}
            yield replace(seen, value=secrets.hide(value_text(seen)), data=data)
        else:
            yield seen
